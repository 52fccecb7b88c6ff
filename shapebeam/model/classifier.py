"""A fitted classifier as plain arrays, so that using one needs no pickle and no scikit-learn."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.model.features import Features

_STEP = 1024
_VOTES = 1 << 23  # An SVM has one for each shape and pair of classes, which would soon fill the memory.


@dataclass(frozen=True)
class Classifier:
    """Scores are `kernel((x * scale + shift) @ axes, centres) @ weights + bias`, less the steps it has no arrays for.

    With `counts`, the scores are those of one class against another, as an SVM has them.
    """

    inputs: tuple[str, ...]
    arrays: dict[str, Array]

    def scores_of(self, x: Array) -> Array:
        x = x * self.arrays["scale"] + self.arrays["shift"]
        step = _STEP
        if "counts" in self.arrays:
            step = int(np.clip(_VOTES // len(self.arrays["counts"]) ** 2, 1, _STEP))
        return np.concatenate([self._scores(x[start : start + step]) for start in range(0, max(len(x), 1), step)])

    def _scores(self, x: Array) -> Array:
        arrays = self.arrays
        if "axes" in arrays:
            x = x @ arrays["axes"]
        if "centres" in arrays:
            x = kernel(x, arrays["centres"])
        if "counts" in arrays:
            return _votes(x, arrays["weights"], arrays["bias"], arrays["counts"])
        scores: Array = x @ arrays["weights"] + arrays["bias"]
        return scores

    def probabilities(self, features: Features) -> Array:
        return softmax(self.scores_of(features.joined(self.inputs)) * self.arrays["sharpness"])


def squared_distances(a: Array, b: Array) -> Array:
    distances: Array = np.maximum(np.square(a).sum(1)[:, None] + np.square(b).sum(1) - 2 * (a @ b.T), 0)
    return distances


def kernel(a: Array, b: Array) -> Array:
    values: Array = np.exp(-squared_distances(a, b))
    return values


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(1, keepdims=True))
    shares: Array = odds / odds.sum(1, keepdims=True)
    return shares


def _votes(similarities: Array, duals: Array, bias: Array, counts: Array) -> Array:
    """libsvm's one-against-one decisions, as each class's soft count of wins. `counts` are of support vectors."""
    classes, ends = len(counts), np.cumsum(counts)
    sums = np.stack(
        [similarities[:, end - n : end] @ duals[:, end - n : end].T for n, end in zip(counts, ends, strict=True)], 1
    )
    first, second = np.triu_indices(classes, 1)
    margins = np.zeros((len(similarities), classes, classes))
    margins[:, first, second] = sums[:, first, second - 1] + sums[:, second, first] + bias
    losses: Array = np.logaddexp(0, -8 * (margins - margins.transpose(0, 2, 1))).sum(2)
    return -losses


def sharpness(scores: Array, labels: Array) -> Array:
    """The factor that makes scores into calibrated probabilities. They must be of shapes not trained on."""
    scores = scores - scores.max(1, keepdims=True)
    factors = np.geomspace(0.05, 60, 50) / (np.median(-np.partition(scores, -2)[:, -2]) + 1e-9)
    # As if one more shape had been wrong, so that a flawless sample does not teach certainty.
    doubt = 1 / (len(labels) + 2)

    @cache
    def loss(place: int) -> float:
        logs = np.log(softmax(factors[place] * scores) + 1e-12)
        return float(-(1 - doubt) * logs[np.arange(len(labels)), labels].mean() - doubt * logs.mean())

    # The loss falls and then rises, so bisection finds where it turns.
    best = bisect_left(range(len(factors) - 1), True, key=lambda place: loss(place + 1) >= loss(place))
    return np.array([factors[best]], np.float32)


def nearest_example(arrays: dict[str, Array], embedding: Array) -> Array:
    """Each shape's cosine to the nearest of the training shapes that a model keeps."""
    cosines: Array = (embedding @ arrays["examples"].T.astype(np.float32)).max(1)
    return cosines


def is_familiar(arrays: dict[str, Array], embedding: Array) -> Array:
    """Whether each shape is as near to a training shape as those mostly are to one of their own class."""
    return nearest_example(arrays, embedding) >= arrays["familiar"]
