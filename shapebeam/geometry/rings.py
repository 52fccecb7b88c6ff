"""A shape is a list of rings: closed polygons of (x, y) points, with y pointing down.

Parts have a positive signed area and holes a negative one. The largest part comes first.
"""

import numpy as np

from shapebeam.base.arrays import Array, compiled

Shape = list[Array]


@compiled
def signed_area(ring: Array) -> float:
    # Measured from the first point, so that a small ring far from the origin keeps its digits.
    x, y = float(ring[0, 0]), float(ring[0, 1])
    total = 0.0
    for i in range(1, len(ring) - 1):
        total += (ring[i, 0] - x) * (ring[i + 1, 1] - y) - (ring[i + 1, 0] - x) * (ring[i, 1] - y)
    return total / 2


def packed(shape: Shape) -> tuple[Array, Array]:
    """All its points in float64, and where each ring starts and the last ends, as compiled loops take them."""
    return np.concatenate(shape, dtype=np.float64), np.cumsum([0, *map(len, shape)])


def polygon(points: Array) -> Shape:
    """The shape inside one outline, whichever way round the outline runs."""
    ring = np.ascontiguousarray(points, np.float32)
    return [ring if signed_area(ring) >= 0 else ring[::-1].copy()]


def transformed(shape: Shape, linear: Array, shift: Array | float = 0.0) -> Shape:
    """The shape under an affine map. Parts stay parts when the map mirrors."""
    step = 1 if np.linalg.det(linear) > 0 else -1
    return [(ring[::step] @ linear.T + shift).astype(np.float32) for ring in shape]


def rotation(degrees: float) -> Array:
    """The matrix that turns a shape counter-clockwise as seen on a screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def fitted(shape: Shape, size: float, margin: float = 0.0) -> Shape:
    """The shape scaled and moved to the middle of a square."""
    points = np.concatenate(shape).astype(np.float64)
    low, high = points.min(0), points.max(0)
    scale = (size - 2 * margin) / max((high - low).max(), 1e-30)
    return transformed(shape, scale * np.eye(2), size / 2 - scale * (low + high) / 2)
