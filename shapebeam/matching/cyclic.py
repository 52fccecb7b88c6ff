"""Aligning two closed contours by dynamic programming, from every start point and both ways round."""

import numpy as np

from shapebeam.base.arrays import Array, compiled


@compiled
def align(costs: Array, order: Array, band: int, skip: float, stretch: float) -> Array:
    """The least mean cost of pairing points in order: (the other contour's point that comes first, pairs).

    `costs[i, j, pair]` is that of pairing i with j, and the points i are taken in `order`. A step along one contour
    alone costs `skip` and `stretch` times the pair's cost, and the pairing strays no more than `band` points from even.
    The innermost loop runs over all start points and pairs at once, which is what makes trying them all cheap.
    """
    count, _, pairs = costs.shape
    size = count * pairs
    totals = np.full((2 * band + 3, size), np.float32(1e9))  # A row for each distance from even, and two to spare.
    totals[band + 1] = 0
    twice = np.empty(2 * size, np.float32)
    penalty, share = np.float32(skip), np.float32(stretch)
    for i in range(count):
        own = costs[order[i]].ravel()
        for k in range(size):
            twice[k] = twice[size + k] = own[k]
        for lane in range(2 * band + 1):
            row = twice[(i + lane - band) % count * pairs :]
            behind, even, ahead = totals[lane], totals[lane + 1], totals[lane + 2]
            for k in range(size):
                even[k] = min(even[k] + row[k], min(ahead[k], behind[k]) + penalty + share * row[k])
    means: Array = totals[band + 1].reshape(count, pairs) / count
    return means


def backwards(count: int) -> Array:
    """The order of a mirrored contour's points, which keeps its start."""
    return -np.arange(count) % count
