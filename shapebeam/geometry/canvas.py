"""The small picture of a shape from which its views are turned."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.centroid import centroid_and_gyration
from shapebeam.geometry.raster import fill
from shapebeam.geometry.shapes import Shapes

CANVAS = 64


def canvases(shapes: Shapes, size: int = CANVAS) -> Array:
    """uint8 pictures (shapes, size, size), each centred on its centroid so that no turn clips it."""
    pictures = np.empty((len(shapes), size, size), np.uint8)
    for index, picture in enumerate(pictures):
        draw_turned(*shapes.packed(index), 0.0, False, picture)
    return pictures


@compiled
def draw_turned(points: Array, starts: Array, degrees: float, mirror: bool, picture: Array) -> None:
    """Draw rings on a square picture: mirrored left to right if asked, then turned counter-clockwise."""
    x, y, radius = frame(points, starts)
    half = len(picture) / 2
    cos, sin = np.cos(np.radians(degrees)) * half / radius, np.sin(np.radians(degrees)) * half / radius
    moved = np.empty((len(points), 2))
    for i in range(len(points)):
        dx, dy = x - points[i, 0] if mirror else points[i, 0] - x, points[i, 1] - y
        moved[i, 0], moved[i, 1] = half + cos * dx + sin * dy, half - sin * dx + cos * dy
    fill(moved, starts, picture)


@compiled
def frame(points: Array, starts: Array) -> tuple[float, float, float]:
    """The centroid, and half the side of the square about it that a canvas shows."""
    x, y, _ = centroid_and_gyration(points, starts)
    radius = 1e-60
    for i in range(len(points)):
        radius = max(radius, (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2)
    return x, y, np.sqrt(radius) * 32 / 31
