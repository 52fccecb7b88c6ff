"""Aligning two closed contours by dynamic programming, from every start point and both ways round."""

import numpy as np

from shapebeam.base.arrays import Array, compiled


@compiled
def align(costs: Array, band: int, skip: float, stretch: float) -> tuple[float, int]:
    """The least mean cost of pairing points in order, and the other contour's point that the first goes with.

    `costs[i, j]` is that of pairing i with j. A step along one contour alone costs `skip` and `stretch`
    times the pair's cost, and the pairing strays no more than `band` points from even. The innermost loops
    run over all start points at once, which is what makes trying them all cheap.
    """
    count, width = len(costs), 2 * band + 1
    before = np.full((width + 2, count), np.float32(1e9))
    now = before.copy()
    before[band + 1] = 0
    wrapped = np.empty(3 * count, np.float32)
    penalty, share = np.float32(skip), np.float32(stretch)
    for i in range(count):
        for j in range(count):
            wrapped[j] = wrapped[count + j] = wrapped[2 * count + j] = costs[i, j]
        for lane in range(1, width + 1):
            at = (i + lane - 1 - band) % count
            row, even, ahead, behind, out = (
                wrapped[at : at + count],
                before[lane],
                before[lane + 1],
                now[lane - 1],
                now[lane],
            )
            for start in range(count):
                out[start] = min(
                    even[start] + row[start], min(ahead[start], behind[start]) + penalty + share * row[start]
                )
        before, now = now, before
    best = int(np.argmin(before[band + 1]))
    return before[band + 1, best] / count, best


def backwards(count: int) -> Array:
    """The order of a mirrored contour's points, which keeps its start."""
    return -np.arange(count) % count
