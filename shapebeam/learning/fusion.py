"""The default classifier: kernel ridge regression on the embedding and the contour's signatures together.

The inputs' shares, the metric and the kernel are chosen, and its probabilities calibrated, on folds of
the training shapes.
"""

from functools import cache
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import scipy.linalg

from shapebeam.base.arrays import Array, one_blas_thread
from shapebeam.model.classifier import Classifier, kernel, sharpness, softmax, squared_distances
from shapebeam.model.features import Features
from shapebeam.splitting.splits import folds, sample

INPUTS = ("embedding", "signatures")
_TUNING_ROWS = 1500
_CENTRES = 3000
_SHARES = (0.4, 0.05, 1.2)  # Of each further input, beside the first.
_SHRINKAGES = (1.0, 1e3, 0.15)
_KERNELS = tuple(product((0.25, 1.0), (1e-3, 3e-2)))  # Width and ridge.


class _Trial(NamedTuple):
    error: float
    share: float
    shrinkage: float
    width: float
    ridge: float
    sharpness: Array


def fit_fusion(features: Features, labels: Array, groups: Array, inputs: tuple[str, ...] = INPUTS) -> Classifier:
    joined, blocks = features.joined(inputs), [features[name] for name in inputs]
    mean, rows = joined.mean(0), sample(labels, _TUNING_ROWS)
    tests = folds(labels[rows], groups[rows], 5)

    def scale_for(share: float) -> Array:
        spreads = [
            np.full(b.shape[1], (share if i else 1) / np.sqrt(b.var(0).sum() + 1e-12)) for i, b in enumerate(blocks)
        ]
        return np.concatenate(spreads, dtype=np.float32)

    @cache
    def trial(share: float, shrinkage: float) -> _Trial:
        with one_blas_thread():
            return _tried((joined[rows] - mean) * scale_for(share), labels[rows], tests, share, shrinkage)

    best = min((trial(_SHARES[0], shrinkage) for shrinkage in _SHRINKAGES), key=itemgetter(0))
    best = min((trial(share, best.shrinkage) for share in _SHARES[: 3 if inputs[1:] else 1]), key=itemgetter(0))
    scale = scale_for(best.share)
    x = (joined - mean) * scale
    axes = _metric(x, labels, best.shrinkage) * np.float32(np.sqrt(best.width))
    centres, weights = _fit(x @ axes, labels, np.eye(labels.max() + 1), best.ridge)
    arrays = {"scale": scale, "shift": -mean * scale, "axes": axes, "centres": centres, "weights": weights}
    return Classifier(inputs, arrays | {"bias": np.zeros(labels.max() + 1), "sharpness": best.sharpness})


def _tried(x: Array, labels: Array, tests: list[Array], share: float, shrinkage: float) -> _Trial:
    """With the kernel whose calibrated probabilities have the least squared error on the folds."""
    targets = np.eye(labels.max() + 1)[labels]
    scores: dict[tuple[float, float], list[Array]] = {key: [] for key in _KERNELS}
    splits = [(~test, test) for test in tests] or [(np.ones(len(x), bool),) * 2]
    for train, test in splits:
        mapped = x @ _metric(x[train], labels[train], shrinkage)
        distances = squared_distances(mapped, mapped[train])
        for width, ridge in _KERNELS:
            near = np.exp(-width * distances)
            scores[width, ridge].append(near[test] @ _solve(near[train], ridge, targets[train]))
    tested, trials = np.concatenate([np.flatnonzero(test) for _, test in splits]), []
    for key, parts in scores.items():
        factor = sharpness(held_out := np.concatenate(parts), labels[tested])
        error = np.square(softmax(held_out * factor) - targets[tested]).sum()
        trials.append(_Trial(error, share, shrinkage, *key, factor))
    return min(trials, key=itemgetter(0))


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


def _solve(gram: Array, ridge: float, targets: Array) -> Array:
    factor = scipy.linalg.cho_factor(gram + ridge * np.eye(len(gram)), check_finite=False)
    weights: Array = scipy.linalg.cho_solve(factor, targets, check_finite=False)
    return weights


def _fit(x: Array, labels: Array, targets: Array, ridge: float) -> tuple[Array, Array]:
    """Beyond some thousands of rows, all are fitted through a sample of them, so time grows only linearly."""
    centres = x[sample(labels, _CENTRES)]
    gram = kernel(centres.astype(np.float64), centres.astype(np.float64))
    if len(centres) == len(x):
        return centres, _solve(gram, ridge, targets[labels])
    normal, moments = ridge * gram, np.zeros((len(centres), len(targets)))
    for start in range(0, len(x), 4096):
        near = kernel(x[start : start + 4096], centres).astype(np.float64)
        normal += near.T @ near
        moments += near.T @ targets[labels[start : start + 4096]]
    return centres, _solve(normal, 1e-6, moments)
