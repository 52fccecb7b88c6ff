"""Shape context and inner-distance shape context: where the rest of the contour lies, from each point.

Angles are measured from the contour's tangent, which makes both independent of rotation.
"""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.descriptors.distances import pairwise_distances
from shapebeam.geometry.shapes import Shapes

POINTS = 100
SECTORS = 12
# The borders between a histogram's rings, in mean distances between points.
_RINGS = np.geomspace(1 / 8, 1, 4) * 1.5
_INNER_RINGS = np.geomspace(1 / 6, 2, 7)
_BLOCKED = 1e9


def shape_context(shapes: Shapes) -> Array:
    """Histograms by point, 5 rings and 12 sectors."""
    return _contexts(shapes, _RINGS, inner=False)


def inner_distance_context(shapes: Shapes) -> Array:
    """Histograms by point, 8 rings and 12 sectors, of paths that stay within the shape (Ling and Jacobs)."""
    return _contexts(shapes, _INNER_RINGS, inner=True)


def _contexts(shapes: Shapes, rings: Array, inner: bool) -> Array:
    histograms = np.zeros((len(shapes), POINTS, len(rings) + 1, SECTORS), np.float32)
    for contour, histogram in zip(shapes.contours(POINTS), histograms, strict=True):
        distances, first_steps = pairwise_distances(contour), np.tile(np.arange(POINTS, dtype=np.int32), (POINTS, 1))
        if inner:
            _block_lines_that_leave(contour, distances)
            _shortest_paths(distances, first_steps)
        points = contour.view(np.complex128)[:, 0]
        tangents = np.roll(points, -1) - np.roll(points, 1)
        # Bins are centred on the tangent, along which a straight edge puts many points.
        sectors = np.angle((points[first_steps] - points[:, None]) * tangents.conj()[:, None]) * SECTORS / (2 * np.pi)
        in_rings = np.searchsorted(rings * distances.mean(), distances)
        _count(in_rings, np.rint(sectors).astype(np.int64) % SECTORS, histogram)
    return histograms.reshape(len(shapes), POINTS * (len(rings) + 1) * SECTORS)


@compiled
def _count(rings: Array, sectors: Array, histogram: Array) -> None:
    for i in range(POINTS):
        for j in range(POINTS):
            if i != j:
                histogram[i, rings[i, j], sectors[i, j]] += 1 / (POINTS - 1)


@compiled
def _block_lines_that_leave(contour: Array, distances: Array) -> None:
    """A line between two points stays in the polygon if it starts inward and crosses no edge."""
    xs, ys = np.empty(POINTS + 1, np.float32), np.empty(POINTS + 1, np.float32)
    for i in range(POINTS):
        for k in range(POINTS + 1):  # As seen from point i.
            xs[k], ys[k] = contour[k - POINTS, 0] - contour[i, 0], contour[k - POINTS, 1] - contour[i, 1]
        ax, ay, bx, by = xs[i + 1], ys[i + 1], xs[(i - 1) % POINTS], ys[(i - 1) % POINTS]
        for j in range(i + 2, POINTS - (i == 0)):
            x, y = xs[j], ys[j]
            past, before = ax * y - ay * x >= -1e-6, x * by - y * bx >= -1e-6
            inward = (past and before) if ax * by - ay * bx >= 0 else (past or before)
            crossings = 0
            for k in range(POINTS if inward else 0):
                straddles = (x * ys[k] > y * xs[k]) != (x * ys[k + 1] > y * xs[k + 1])
                near = xs[k] * ys[k + 1] - ys[k] * xs[k + 1]
                far = (xs[k] - x) * (ys[k + 1] - y) - (ys[k] - y) * (xs[k + 1] - x)
                crossings += straddles & (near * far < np.float32(-1e-8))
            if crossings or not inward:
                distances[i, j] = distances[j, i] = _BLOCKED


@compiled
def _shortest_paths(distances: Array, first_steps: Array) -> None:
    """Floyd and Warshall's, in place. `first_steps` gets the point that each path heads for."""
    for k in range(POINTS):
        onward = distances[k].copy()
        for i in range(POINTS):
            there, step = distances[i, k], first_steps[i, k]
            for j in range(POINTS):
                shorter = there + onward[j] < distances[i, j] - np.float32(1e-5)
                first_steps[i, j] = step if shorter else first_steps[i, j]
                distances[i, j] = there + onward[j] if shorter else distances[i, j]
