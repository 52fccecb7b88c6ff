"""Drawing shapes, with the exact share of each pixel that they cover."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.rings import Shape, fitted, packed


def draw(shape: Shape, width: int, height: int) -> Array:
    """A uint8 picture of the shape where it lies, white on black. What is outside is cut off."""
    points, starts = packed(shape)
    picture = np.empty((height, width), np.uint8)
    fill(points.clip(0, (width, height)), starts, picture)
    return picture


def portrait(shape: Shape, size: int, margin: float = 2.0) -> Array:
    """A square picture that the shape just fits."""
    return draw(fitted(shape, size, margin), size, size)


@compiled
def fill(points: Array, starts: Array, picture: Array) -> None:
    """Draw the rings `points[starts[i]:starts[i + 1]]`, which must lie within the picture.

    Each piece of an edge within a pixel adds its height to everything on its right, so a running sum
    along a row gives the coverage.
    """
    height, width = picture.shape
    steps = np.zeros((height, width + 2), np.float32)
    for ring in range(len(starts) - 1):
        before = starts[ring + 1] - 1
        for i in range(starts[ring], starts[ring + 1]):
            x0, y0, x1, y1, sign = points[before, 0], points[before, 1], points[i, 0], points[i, 1], 1.0
            before = i
            if y0 > y1:
                x0, y0, x1, y1, sign = x1, y1, x0, y0, -1.0
            if y1 - y0 < 1e-9:
                continue
            slope = (x1 - x0) / (y1 - y0)
            for row in range(int(y0), min(int(y1) + 1, height)):
                top, bottom = max(y0, row), min(y1, row + 1)
                a, b = x0 + (top - y0) * slope, x0 + (bottom - y0) * slope
                low = min(max(min(a, b), 0.0), width)
                high = min(max(a, b, low), width) + 1e-6
                for column in range(int(low), int(high) + 1):
                    left, right = max(low, column), min(high, column + 1)
                    rise = sign * (bottom - top) * (right - left) / (high - low)
                    beyond = (left + right) / 2 - column
                    steps[row, column] += rise * (1 - beyond)
                    steps[row, column + 1] += rise * beyond
    for row in range(height):
        cover = 0.0
        for column in range(width):
            cover += steps[row, column]
            picture[row, column] = int(min(abs(cover), 1.0) * 255 + 0.5)
