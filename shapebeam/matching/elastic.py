"""Elastic matching of contours, which lets limbs swing and stretch."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.matching.cyclic import align, backwards

BAND = 8
SKIP, STRETCH = 0.05, 0.6


def elastic_distances(query: Array, candidates: Array) -> Array:
    """Between shapes given as a unit vector for each contour point, which mirroring only reverses."""
    return _aligned(candidates @ query.T, backwards(len(query)), BAND, SKIP, STRETCH)


@compiled
def _aligned(cosines: Array, reverse: Array, band: int, skip: float, stretch: float) -> Array:
    count = cosines.shape[1]
    distances = np.empty(len(cosines))
    forward, backward = np.empty((count, count), np.float32), np.empty((count, count), np.float32)
    for pair in range(len(cosines)):
        for i in range(count):
            for j in range(count):
                cost = np.sqrt(max(np.float32(1) - cosines[pair, i, j], np.float32(0)))
                forward[i, j] = backward[reverse[i], j] = cost
        distances[pair] = min(align(forward, band, skip, stretch)[0], align(backward, band, skip, stretch)[0])
    return distances
