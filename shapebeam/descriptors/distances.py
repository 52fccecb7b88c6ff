"""Statistics of the distances between contour points."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.base.errors import UsageError
from shapebeam.geometry.shapes import Shapes

_POINTS = 64


def distance_statistics(shapes: Shapes, arrangement: tuple[int, ...] = (1,) * 8) -> Array:
    """Six values for each band of the distance matrix. `arrangement` gives the bands' relative heights.

    Each column is sorted first, so a band is "the nearest points" or "the farthest" wherever the contour starts.
    """
    edges = np.round(np.cumsum([0, *arrangement]) / sum(arrangement) * (_POINTS - 1)).astype(np.int64) + 1
    if (np.diff(edges) < 1).any():
        raise UsageError(f"each band of distance_statistics needs one of the {_POINTS - 1} rows at least")
    statistics = np.empty((len(shapes), len(arrangement), 3, 2), np.float32)
    for contour, values in zip(shapes.contours(_POINTS), statistics, strict=True):
        distances = pairwise_distances(contour)
        distances.sort()
        _summarise(distances, edges, values)
    return statistics.reshape(len(shapes), 6 * len(arrangement))


@compiled
def pairwise_distances(points: Array) -> Array:
    xs, ys = points[:, 0].astype(np.float32), points[:, 1].astype(np.float32)
    distances = np.empty((len(points), len(points)), np.float32)
    for i in range(len(points)):
        for j in range(len(points)):
            distances[i, j] = np.sqrt((xs[i] - xs[j]) ** 2 + (ys[i] - ys[j]) ** 2)
    return distances


@compiled
def _summarise(distances: Array, edges: Array, values: Array) -> None:
    count = len(distances)
    for band in range(len(edges) - 1):
        sums = np.zeros((3, 2))
        for point in range(count):
            total = squares = 0.0
            for rank in range(edges[band], edges[band + 1]):
                total += distances[point, rank]
                squares += np.float64(distances[point, rank]) ** 2
            height = edges[band + 1] - edges[band]
            mean = total / height
            spread = np.sqrt(max(squares / height - mean * mean, 0.0))
            for kind, value in enumerate((mean, spread, np.float64(distances[point, edges[band]]))):
                sums[kind, 0] += value / count
                sums[kind, 1] += value * value / count
        for kind in range(3):
            values[band, kind, 0] = sums[kind, 0]
            values[band, kind, 1] = np.sqrt(max(sums[kind, 1] - sums[kind, 0] ** 2, 0.0))
