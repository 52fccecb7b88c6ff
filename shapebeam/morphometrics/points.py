"""Evenly spaced points along the outer outlines of shapes."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.rings import Shape, polygon
from shapebeam.geometry.shapes import Shapes


def even_points(shapes: Shapes, count: int, starts: Array | None = None) -> tuple[Array, Array]:
    """Outlines of `count` points, and their centroid sizes. `starts` are shares of each perimeter."""
    outer = shapes.shape_starts[:-1]
    vertices = shapes.points.astype(np.float64).view(np.complex128)[:, 0].conj()
    first, last = shapes.ring_starts[outer].astype(np.int64), shapes.ring_starts[outer + 1].astype(np.int64)
    starts = np.zeros(len(shapes)) if starts is None else np.asarray(starts, np.float64) % 1
    outlines = _resampled(vertices, first, last, starts, count)
    outlines -= outlines.mean(1, keepdims=True)
    sizes = np.linalg.norm(outlines.view(np.float64), axis=1)
    outlines /= sizes[:, None]
    return outlines, sizes


@compiled
def _resampled(vertices: Array, first: Array, last: Array, starts: Array, count: int) -> Array:
    outlines = np.empty((len(first), count), np.complex128)
    for row in range(len(first)):
        ring = vertices[first[row] : last[row]]
        size = len(ring)
        passed = np.zeros(size + 1)
        for i in range(size):
            step = ring[i + 1 - size] - ring[i]
            passed[i + 1] = passed[i] + np.sqrt(step.real**2 + step.imag**2)
        edge = 0
        for point in range(count):
            share = starts[row] + point / count
            wanted = passed[size] * (share if share < 1 else share - 1)
            if wanted < passed[edge]:  # The points have come round to the first vertex.
                edge = 0
            while edge < size - 1 and passed[edge + 1] < wanted:
                edge += 1
            along = (wanted - passed[edge]) / max(passed[edge + 1] - passed[edge], 1e-300)
            outlines[row, point] = ring[edge] + along * (ring[edge + 1 - size] - ring[edge])
    return outlines


def reflected(outlines: Array) -> Array:
    """Mirrored top to bottom. They keep their first point, and still run clockwise."""
    return np.roll(outlines[..., ::-1], 1, axis=-1).conj()


def flat(outlines: Array) -> Array:
    """The same memory as x1, y1, x2, y2 and so on."""
    return np.ascontiguousarray(outlines).view(np.float64)


def as_shape(outline: Array) -> Shape:
    """As the rest of the package has shapes, with y down."""
    return polygon(np.c_[outline.real, -outline.imag])
