"""Matching shape contexts point to point, in contour order."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.descriptors.context import POINTS, SECTORS
from shapebeam.matching.cyclic import align, backwards

_BAND = 18
_UNMATCHED = 0.3  # For a point of each contour that is left out, as in Ling and Jacobs.


def context_distances(query: Array, candidates: Array) -> Array:
    histograms = query.reshape(POINTS, -1, SECTORS)
    # In a mirror the contour runs the other way, so the tangent turns round and the angles change sign.
    mirrored = histograms[backwards(POINTS)][:, :, (SECTORS // 2 - np.arange(SECTORS)) % SECTORS]
    sides = [np.ascontiguousarray(side.reshape(POINTS, -1)) for side in (histograms, mirrored)]
    distances = np.empty(len(candidates))
    for i, candidate in enumerate(candidates):
        by_bin = np.ascontiguousarray(candidate.reshape(POINTS, -1).T)
        costs = np.stack([_chi_square(side, by_bin) for side in sides], 2)
        distances[i] = align(costs, np.arange(POINTS), _BAND, _UNMATCHED, 0.0).min()
    return distances


@compiled
def _chi_square(histograms: Array, by_bin: Array) -> Array:
    """½ Σ (a - b)² / (a + b) for all pairs. It equals 1 - 2 Σ ab / (a + b), which empty bins add nothing to."""
    costs = np.ones((len(histograms), by_bin.shape[1]), np.float32)
    for i in range(len(histograms)):
        row = costs[i]
        for bin_ in range(len(by_bin)):
            a, others = histograms[i, bin_], by_bin[bin_]
            if a > 0:
                for j in range(len(row)):
                    row[j] -= (a + a) * others[j] / (a + others[j])
    return costs
