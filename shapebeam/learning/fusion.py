"""The default classifier: kernel ridge regression on the embedding and the contour's signatures together.

The inputs' shares, the metric and the kernel are chosen, and its probabilities calibrated, on folds of
the training shapes.
"""

from functools import cache
from itertools import product
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import scipy.linalg

from shapebeam.base.arrays import Array
from shapebeam.base.threads import in_threads
from shapebeam.learning.ridge import fit_ridge, solve
from shapebeam.learning.sampling import held_out_rows, tuning_sample
from shapebeam.model.classifier import Classifier, sharpness, softmax, squared_distances
from shapebeam.model.features import Features
from shapebeam.splitting.splits import folds

INPUTS = ("embedding", "signatures")
_TUNING_ROWS = 1500
_SHARES = (0.4, 0.05, 1.2)  # Of each further input, beside the first.
_SHRINKAGES = (1.0, 1e3, 0.15)
_WIDTHS, _RIDGES = (0.25, 1.0), (1e-3, 3e-2)


class _Trial(NamedTuple):
    error: float
    share: float
    shrinkage: float
    width: float
    ridge: float
    sharpness: Array


def fit_fusion(features: Features, labels: Array, groups: Array, inputs: tuple[str, ...] = INPUTS) -> Classifier:
    joined, blocks = features.joined(inputs), [features[name] for name in inputs]
    mean, classes = joined.mean(0), labels.max() + 1
    rows, tuning_labels = tuning_sample(labels, _TUNING_ROWS)
    tests = folds(tuning_labels, groups[rows], 5)

    def scale_for(share: float) -> Array:
        spreads = [
            np.full(b.shape[1], (share if i else 1) / np.sqrt(b.var(0).sum() + 1e-12)) for i, b in enumerate(blocks)
        ]
        return np.concatenate(spreads, dtype=np.float32)

    @cache
    def trial(share: float, shrinkage: float) -> _Trial:
        return _tried((joined[rows] - mean) * scale_for(share), tuning_labels, tests, share, shrinkage)

    best = min((trial(_SHARES[0], shrinkage) for shrinkage in _SHRINKAGES), key=attrgetter("error"))
    if len(inputs) > 1:
        best = min((trial(share, best.shrinkage) for share in _SHARES), key=attrgetter("error"))
    scale = scale_for(best.share)
    x = (joined - mean) * scale
    axes = _metric(x, labels, best.shrinkage) * np.float32(np.sqrt(best.width))
    # If only some classes were tuned on, a shape now has more rivals, and its probabilities need calibrating again.
    held_out = held_out_rows(labels, groups) if tuning_labels.max() + 1 < classes else np.zeros(len(x), bool)
    centres, weights, scores = fit_ridge(x @ axes, labels, best.ridge, held_out)
    factor = sharpness(scores, labels[held_out]) if held_out.any() else best.sharpness
    arrays = {"scale": scale, "shift": -mean * scale, "axes": axes, "centres": centres, "weights": weights}
    return Classifier(inputs, arrays | {"bias": np.zeros(classes), "sharpness": factor})


def _tried(x: Array, labels: Array, tests: list[Array], share: float, shrinkage: float) -> _Trial:
    """With the kernel whose calibrated probabilities have the least squared error on the folds."""
    targets = np.eye(labels.max() + 1)[labels]
    splits = [(~test, test) for test in tests] or [(np.ones(len(x), bool),) * 2]

    def scores_by_kernel(split: tuple[Array, Array]) -> list[Array]:
        train, test = split
        mapped = x @ _metric(x[train], labels[train], shrinkage)
        distances = squared_distances(mapped, mapped[train])
        kernels = (np.exp(-width * distances) for width in _WIDTHS)
        return [near[test] @ solve(near[train], ridge, targets[train]) for near in kernels for ridge in _RIDGES]

    scores = np.concatenate(list(in_threads(scores_by_kernel, splits)), axis=1)
    tested, trials = np.concatenate([np.flatnonzero(test) for _, test in splits]), []
    for key, held_out in zip(product(_WIDTHS, _RIDGES), scores, strict=True):
        factor = sharpness(held_out, labels[tested])
        error = np.square(softmax(held_out * factor) - targets[tested]).sum()
        trials.append(_Trial(error, share, shrinkage, *key, factor))
    return min(trials, key=attrgetter("error"))


def _metric(x: Array, labels: Array, shrinkage: float) -> Array:
    """A map that plays down the ways in which members of a class differ; the less so, the more it is shrunk."""
    means = np.zeros((labels.max() + 1, x.shape[1]), np.float32)
    np.add.at(means, labels, x)
    within = x - (means / np.maximum(np.bincount(labels), 1)[:, None].astype(np.float32))[labels]
    spread = (within.T @ within / len(x)).astype(np.float64)
    spread += (shrinkage * spread.diagonal().mean() + 1e-9) * np.eye(len(spread))
    axes = scipy.linalg.lapack.dtrtri(np.linalg.cholesky(spread), lower=1)[0].T.astype(np.float32)
    scaled: Array = axes / np.sqrt(2 * np.square(x @ axes).sum(1).mean() + 1e-12)
    return scaled
