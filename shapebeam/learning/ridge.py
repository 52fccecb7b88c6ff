"""Kernel ridge regression onto classes."""

from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from shapebeam.base.arrays import Array
from shapebeam.model.classifier import kernel
from shapebeam.splitting.splits import sample

_CENTRES = 3000
_STEP = 4096
_JITTER = 1e-6


class Ridge(NamedTuple):
    centres: Array
    weights: Array
    held_out_scores: Array
    """What a fit to the other rows gives those that were named."""


def fit_ridge(x: Array, labels: Array, ridge: float, held_out: Array) -> Ridge:
    """Fitted to all the rows. Beyond some thousands that is through a sample of them, so time grows only linearly."""
    targets = scipy.sparse.eye_array(labels.max() + 1, format="csr")[labels]
    train, test = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    scores = np.empty((0, targets.shape[1]))
    if len(x) <= _CENTRES:
        gram = _gram(x)
        if len(test):
            scores = solve(gram[np.ix_(train, train)], ridge, gram[np.ix_(train, test)]).T @ targets[train]
        return Ridge(x, solve(gram, ridge, targets.toarray()), scores)

    centres = x[train[sample(labels[train], _CENTRES)]]
    normal, moments = ridge * _gram(centres), np.zeros((targets.shape[1], len(centres)))

    def add(rows: Array) -> None:
        for start in range(0, len(rows), _STEP):
            some = rows[start : start + _STEP]
            near = kernel(x[some], centres).astype(np.float64)
            normal[:] += near.T @ near
            moments[:] += targets[some].T @ near

    add(train)
    if len(test):
        scores = (moments @ solve(normal, _JITTER, kernel(centres, x[test]))).T
        add(test)
    return Ridge(centres, solve(normal, _JITTER, moments.T), scores)


def solve(gram: Array, ridge: float, targets: Array) -> Array:
    factor = scipy.linalg.cho_factor(gram + ridge * np.eye(len(gram)), check_finite=False)
    weights: Array = scipy.linalg.cho_solve(factor, targets, check_finite=False)
    return weights


def _gram(centres: Array) -> Array:
    exact = centres.astype(np.float64)
    return kernel(exact, exact)
