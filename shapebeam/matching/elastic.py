"""Elastic matching of contours, which lets limbs swing and stretch."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.matching.cyclic import align, backwards

BAND = 8
SKIP, STRETCH = 0.05, 0.6
_AT_ONCE = 8  # Candidates. More would not fit the first cache, and fewer make short loops.


def elastic_distances(query: Array, candidates: Array) -> Array:
    """Between shapes given as a unit vector for each contour point, which mirroring only reverses."""
    count, orders = len(query), (np.arange(len(query)), backwards(len(query)))
    distances, cosines = np.empty(len(candidates)), np.zeros((_AT_ONCE * count, count), np.float32)
    for start in range(0, len(candidates), _AT_ONCE):
        some = candidates[start : start + _AT_ONCE]
        np.matmul(some.reshape(len(some) * count, -1), query.T, out=cosines[: len(some) * count])
        costs = _costs(cosines.reshape(_AT_ONCE, -1)).reshape(count, count, _AT_ONCE)
        totals = np.minimum(*(align(costs, order, BAND, SKIP, STRETCH) for order in orders))
        distances[start : start + _AT_ONCE] = totals.min(0)[: len(some)]
    return distances


@compiled
def _costs(cosines: Array) -> Array:
    """From (candidates, pairs of points) to (pairs of points, candidates)."""
    costs = np.empty((cosines.shape[1], _AT_ONCE), np.float32)
    for pair in range(cosines.shape[1]):
        for candidate in range(_AT_ONCE):
            costs[pair, candidate] = np.sqrt(max(np.float32(1) - cosines[candidate, pair], np.float32(0)))
    return costs
