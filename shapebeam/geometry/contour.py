"""Evenly spaced points along a ring."""

import numpy as np

from shapebeam.base.arrays import Array, compiled


@compiled
def resample(ring: Array, count: int, start: int) -> Array:
    """`count` points at equal steps along a float64 ring, from its vertex `start`."""
    size = len(ring)
    lengths = np.empty(size)
    total = 0.0
    for i in range(size):
        dx, dy = ring[i + 1 - size, 0] - ring[i, 0], ring[i + 1 - size, 1] - ring[i, 1]
        lengths[i] = np.sqrt(dx * dx + dy * dy)
        total += lengths[i]
    points = np.empty((count, 2))
    edge, passed, left = start, 0.0, size - 1
    for i in range(count):
        wanted = total * i / count
        while left and passed + lengths[edge] < wanted:
            passed += lengths[edge]
            edge = edge + 1 if edge + 1 < size else 0
            left -= 1
        share = (wanted - passed) / max(lengths[edge], 1e-300)
        for axis in range(2):
            points[i, axis] = ring[edge, axis] + share * (ring[edge + 1 - size, axis] - ring[edge, axis])
    return points


@compiled
def normalised(ring: Array, count: int) -> Array:
    """Even points that do not depend on where the ring lies, how large it is or where it starts.

    They start at the vertex farthest from the boundary's centre, have that centre at the origin, and
    a root-mean-square radius of 1.
    """
    size = len(ring)
    x = y = total = 0.0
    for i in range(size):
        length = np.sqrt((ring[i, 0] - ring[i - 1, 0]) ** 2 + (ring[i, 1] - ring[i - 1, 1]) ** 2) + 1e-300
        x += length * (ring[i, 0] + ring[i - 1, 0]) / 2
        y += length * (ring[i, 1] + ring[i - 1, 1]) / 2
        total += length
    x, y = x / total, y / total
    start, farthest = 0, 0.0
    for i in range(size):
        distance = (ring[i, 0] - x) ** 2 + (ring[i, 1] - y) ** 2
        if distance > farthest:
            start, farthest = i, distance
    points = resample(ring, count, start)
    spread = 0.0
    for i in range(count):
        spread += (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2
    scale = 1 / np.sqrt(spread / count) if spread > 0 else 0.0
    for i in range(count):
        points[i, 0], points[i, 1] = (points[i, 0] - x) * scale, (points[i, 1] - y) * scale
    return points
