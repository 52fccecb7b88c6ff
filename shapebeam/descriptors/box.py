"""The box descriptor: ten measures of a shape that stands on its longest chord, cut into three boxes."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.raster import fill
from shapebeam.geometry.shapes import Shapes

_POINTS = 512
_ROWS = 72  # Of the picture that areas and the skeleton are measured on. Three divides it.
_LEAST = 0.01  # Of the height: keeps the ratios of lines and empty boxes finite.


def box_descriptor(shapes: Shapes) -> Array:
    """Each feature f is brought into (0, 1) on its own, as f / (1 + f).

    Scaling the ten together within a shape would let its largest ratio rule all the others.
    """
    features = np.maximum(box_features(shapes), 1e-6)
    scaled: Array = features / (1 + features)
    return scaled


def box_features(shapes: Shapes) -> Array:
    """Before they are scaled. The area is divided by (w + h)², so that it too is free of scale."""
    features = np.empty((len(shapes), 10))
    for contour, values in zip(shapes.contours(_POINTS), features, strict=True):
        _measure(_upright(contour), values)
    return features


@compiled
def _upright(contour: Array) -> Array:
    """The contour with its longest chord running from (0, 0) to (0, 1), and most of its points in the top half."""
    count = len(contour)
    first = second = 0
    longest = 0.0
    reach = contour[0, 0] ** 2 + contour[0, 1] ** 2  # It starts at its farthest point.
    for i in range(count):
        radius = contour[i, 0] ** 2 + contour[i, 1] ** 2
        if 4 * radius >= longest and radius >= reach / 4:  # The end that is farther out must pass both.
            square = 0.0
            for j in range(count):
                square = max(square, (contour[i, 0] - contour[j, 0]) ** 2 + (contour[i, 1] - contour[j, 1]) ** 2)
            if square > longest:
                first, longest = i, square
    longest = 1e-300
    for j in range(count):
        square = (contour[first, 0] - contour[j, 0]) ** 2 + (contour[first, 1] - contour[j, 1]) ** 2
        if square > longest:
            second, longest = j, square
    dx, dy = (contour[second, 0] - contour[first, 0]) / longest, (contour[second, 1] - contour[first, 1]) / longest
    upright = np.empty((count, 2))
    depth = 0.0
    for i in range(count):
        x, y = contour[i, 0] - contour[first, 0], contour[i, 1] - contour[first, 1]
        upright[i, 0], upright[i, 1] = x * dy - y * dx, min(max(x * dx + y * dy, 0.0), 1.0)
        depth += upright[i, 1] / count
    if depth > 0.5:
        for i in range(count):
            upright[i, 0], upright[i, 1] = -upright[i, 0], 1 - upright[i, 1]
    return upright


@compiled
def _measure(points: Array, values: Array) -> None:
    lefts, rights = np.full(3, np.inf), np.full(3, -np.inf)
    length = side = 0.0
    for i in range(len(points)):
        third = min(int(3 * points[i, 1]), 2)
        lefts[third], rights[third] = min(lefts[third], points[i, 0]), max(rights[third], points[i, 0])
        length += np.sqrt((points[i, 0] - points[i - 1, 0]) ** 2 + (points[i, 1] - points[i - 1, 1]) ** 2)
        side += points[i, 0]
    left, right = min(lefts[0], lefts[1], lefts[2]), max(rights[0], rights[1], rights[2])
    width = max(right - left, _LEAST)
    for i in range(len(points)):  # Thinning is not symmetric, so the heavier side always goes left.
        points[i, 0] = (right - points[i, 0] if side > 0 else points[i, 0] - left) * _ROWS + 1
        points[i, 1] = points[i, 1] * _ROWS + 1
    picture = np.empty((_ROWS + 2, int(width * _ROWS) + 3), np.uint8)
    fill(points, np.array([0, len(points)]), picture)
    areas = np.zeros(3)
    for row in range(_ROWS):
        for column in range(picture.shape[1]):
            areas[3 * row // _ROWS] += picture[row + 1, column] / (255 * _ROWS**2)
    half_perimeter, top_area = width + 1, max(areas[0], _LEAST**2)  # The whole box is 1 high.
    values[0] = length / half_perimeter
    values[1] = 1 / width
    for third in range(3):  # Each box's height over its width.
        values[2 + third] = 1 / 3 / max(rights[third] - lefts[third], _LEAST)
    values[5] = areas[2] / top_area
    values[6] = areas[1] / top_area
    values[7] = (areas[0] + areas[1] + areas[2]) / half_perimeter**2
    values[8] = 1 / half_perimeter
    values[9] = _skeleton_length(picture) / _ROWS / half_perimeter


def _removable() -> Array:
    """Zhang and Suen's two rules, for each pattern of eight neighbours, clockwise from the north."""
    bits = (np.arange(256)[:, None] >> np.arange(8)) & 1
    north, east, south, west = bits[:, ::2].T
    simple = (bits.sum(1) >= 2) & (bits.sum(1) <= 6) & ((bits < np.roll(bits, -1, 1)).sum(1) == 1)
    return np.stack([simple & (east * south * (north + west) == 0), simple & (north * west * (east + south) == 0)])


_REMOVABLE = _removable()


@compiled
def _skeleton_length(picture: Array) -> int:
    """Pixels left after thinning. Only those next to the background are looked at."""
    width = picture.shape[1]
    ink = picture.ravel() >> 7
    around = (-width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1)
    front, doomed = np.empty(len(ink), np.int64), np.empty(len(ink), np.int64)
    queued = np.zeros(len(ink), np.uint8)
    waiting = left = 0
    for at in range(width, len(ink) - width):
        left += ink[at]
        if ink[at] and not ink[at - 1] & ink[at + 1] & ink[at - width] & ink[at + width]:
            front[waiting], queued[at] = at, 2
            waiting += 1
    rule = 0
    while waiting:
        kept = removed = 0
        for i in range(waiting):
            at, pattern = front[i], 0
            for bit in range(8):
                pattern |= ink[at + around[bit]] << bit
            if _REMOVABLE[rule, pattern]:
                doomed[removed] = at
                removed += 1
            else:
                queued[at] -= 1  # It rests once both rules have spared it.
                if queued[at]:
                    front[kept] = at
                    kept += 1
        for i in range(removed):
            ink[doomed[i]] = 0
        for i in range(removed):
            for bit in range(8):
                at = doomed[i] + around[bit]
                if ink[at]:
                    if not queued[at]:
                        front[kept] = at
                        kept += 1
                    queued[at] = 2
        waiting, left, rule = kept, left - removed, 1 - rule
    return left
