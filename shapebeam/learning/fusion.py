"""The default classifier: kernel ridge regression on the embedding and the contour's signatures together.

Its metric, width and ridge are chosen, and its probabilities calibrated, on folds of the training shapes.
"""

from itertools import product

import numpy as np
import scipy.linalg

from shapebeam.arrays import Array
from shapebeam.learning.classifier import Classifier, kernel, sharpness, softmax, squared_distances
from shapebeam.learning.features import Features
from shapebeam.learning.splits import folds, sample

INPUTS = ("embedding", "signatures")
_TUNING_ROWS = 1500
_CENTRES = 3000
_SHRINKAGES, _WIDTHS, _RIDGES = (1e3, 1.0, 0.2), (0.25, 1.0), (1e-3, 3e-2)


def fit_fusion(
    features: Features, labels: Array, groups: Array, inputs: tuple[str, ...] = INPUTS
) -> Classifier:
    blocks = [features[name] for name in inputs]
    scale = np.concatenate(
        [np.full(block.shape[1], (block.var(0).sum() + 1e-12) ** -0.5) for block in blocks]
    )
    shift = -features.joined(inputs).mean(0) * scale
    x = (features.joined(inputs) * scale + shift).astype(np.float32)
    targets = np.eye(labels.max() + 1, dtype=np.float32)

    rows = sample(labels, _TUNING_ROWS)
    tests = folds(labels[rows], groups[rows], 5) or [np.ones(len(rows), bool)]
    scores: dict[tuple[float, float, float], list[Array]] = {
        key: [] for key in product(_SHRINKAGES, _WIDTHS, _RIDGES)
    }
    for test in tests:
        train = rows[~test] if not test.all() else rows
        for shrinkage, axes in zip(_SHRINKAGES, _metrics(x[train], labels[train], _SHRINKAGES), strict=True):
            distances = squared_distances(x[rows] @ axes, x[train] @ axes)
            for width, ridge in product(_WIDTHS, _RIDGES):
                near = np.exp(-width * distances)
                weights = _solve(near[np.isin(rows, train)], ridge, targets[labels[train]])
                scores[shrinkage, width, ridge].append(near[test] @ weights)
    truths = np.concatenate([labels[rows[test]] for test in tests])
    held_out = {key: np.concatenate(parts) for key, parts in scores.items()}
    factors = {key: sharpness(values, truths) for key, values in held_out.items()}
    best = min(
        factors, key=lambda key: np.square(softmax(held_out[key] * factors[key]) - targets[truths]).sum()
    )

    shrinkage, width, ridge = best
    axes = _metrics(x, labels, [shrinkage])[0] * np.float32(np.sqrt(width))
    centres, weights = _fit(x @ axes, labels, targets, ridge)
    arrays = {"scale": scale, "shift": shift, "axes": axes, "centres": centres, "weights": weights}
    return Classifier(inputs, arrays | {"bias": np.zeros(len(targets)), "sharpness": factors[best]})


def _metrics(x: Array, labels: Array, shrinkages: tuple[float, ...] | list[float]) -> list[Array]:
    """Maps that play down the ways in which members of a class differ; the less so, the more they are shrunk."""
    means = np.zeros((labels.max() + 1, x.shape[1]), np.float32)
    np.add.at(means, labels, x)
    within = x - (means / np.maximum(np.bincount(labels), 1)[:, None].astype(np.float32))[labels]
    variances, axes = np.linalg.eigh(within.T @ within / len(x))
    spread = np.square(x @ axes).mean(0)
    scales = [(variances.clip(0) + shrinkage * variances.mean() + 1e-9) ** -0.5 for shrinkage in shrinkages]
    return [axes * scale / np.sqrt(2 * spread @ scale**2 + 1e-12) for scale in scales]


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
