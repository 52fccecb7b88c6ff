"""The Fourier paper's search: an SVM picks the class, and that class's self-organising map orders its members."""

from collections.abc import Callable

import numpy as np
from minisom import MiniSom

from shapebeam.base.arrays import Array
from shapebeam.model.classifier import Classifier
from shapebeam.model.features import Features


class Cascade:
    def __init__(self, classifier: Classifier, members: Callable[[int], tuple[Array, Array]]) -> None:
        """`members` gives the positions and Fourier descriptors of a class's shapes."""
        self._classifier, self._members = classifier, members
        self._maps: dict[int, tuple[Array, Array, Array]] = {}

    def rank(self, query: Features, k: int, step: int = 0) -> tuple[Array, Array]:
        """Hits from the most likely class, or from the class `step` places after it."""
        order = np.argsort(-self._classifier.probabilities(query)[0])
        positions, descriptors, cells = self._map(int(order[step % len(order)]))
        if not len(positions):
            return positions, np.empty(0)
        errors = np.square(descriptors - query.raw("fourier")).mean(1)
        hits = np.lexsort((errors, np.abs(cells - cells[errors.argmin()]).max(1)))[:k]
        return positions[hits], 1 / (1 + np.sqrt(errors[hits]))

    def _map(self, label: int) -> tuple[Array, Array, Array]:
        if label not in self._maps:
            positions, descriptors = self._members(label)
            cells = np.zeros((len(positions), 2))
            if len(positions) > 1:
                side = int(np.clip(len(positions) ** 0.25 * 2, 2, 20))
                som = MiniSom(side, side, descriptors.shape[1], sigma=side / 3, random_seed=0)
                som.random_weights_init(descriptors)
                som.train(descriptors, min(20 * len(positions), 5000), random_order=True)
                cells = np.array([som.winner(descriptor) for descriptor in descriptors])
            self._maps[label] = positions, descriptors, cells
        return self._maps[label]
