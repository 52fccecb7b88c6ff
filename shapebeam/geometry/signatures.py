"""Multiscale signatures: what a contour looks like from each of its points.

No channel changes when the shape is turned, moved or rescaled. Mirroring only reverses the points.
"""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.contour import normalised

POINTS = 128
_DENSE = 4 * POINTS
_REACHES = (1, 2, 4, 6, 9, 13, 19, 28, 42)  # Points from the middle of an arc to either end.
_ROUND_REACHES = (3, 9, 24)
_AROUND = 6
_PLAIN = _AROUND + 2 * len(_REACHES)
CHANNELS = _PLAIN + _AROUND + 2 * len(_ROUND_REACHES)


def signatures(dense: Array) -> Array:
    """Signatures (shapes, channels, points) of normalised contours of four times as many points.

    The last channels see the shape with its elongation taken out, as a slanted view would change it.
    """
    result = np.empty((len(dense), CHANNELS, POINTS), np.float32)
    reaches, round_reaches = np.array(_REACHES), np.array(_ROUND_REACHES)
    for contour, channels in zip(dense, result, strict=True):
        _measure(_thinned(contour), reaches, channels[:_PLAIN])
        _measure(_thinned(normalised(_rounded(contour), _DENSE)), round_reaches, channels[_PLAIN:])
    return result


@compiled
def _thinned(dense: Array) -> Array:
    """Every fourth point, averaged with its neighbours so that finer detail does not alias: (2, points)."""
    points = np.zeros((2, POINTS), np.float32)
    for i in range(POINTS):
        for step in range(-3, 4):
            for axis in range(2):
                points[axis, i] += dense[4 * i + step, axis] * (4 - abs(step)) / 16
    return points


@compiled
def _rounded(contour: Array) -> Array:
    """The contour stretched until its area spreads equally in all directions."""
    area = x = y = xx = xy = yy = 0.0
    for i in range(len(contour)):
        x0, y0, x1, y1 = contour[i - 1, 0], contour[i - 1, 1], contour[i, 0], contour[i, 1]
        cross = x0 * y1 - x1 * y0
        area += cross / 2
        x += cross * (x0 + x1) / 6
        y += cross * (y0 + y1) / 6
        xx += cross * (x0 * x0 + x0 * x1 + x1 * x1) / 12
        yy += cross * (y0 * y0 + y0 * y1 + y1 * y1) / 12
        xy += cross * (2 * x0 * y0 + x0 * y1 + x1 * y0 + 2 * x1 * y1) / 24
    if area < 1e-6:
        return contour
    floor = 2e-3  # Without it, the pixel stairs of a needle would become its shape.
    xx, yy = max(xx - x * x / area, 0.0) / area + floor, max(yy - y * y / area, 0.0) / area + floor
    xy = (xy - x * y / area) / area
    root = np.sqrt(max(xx * yy - xy * xy, 0.0))
    stretched = np.empty_like(contour)
    for i in range(len(contour)):
        stretched[i, 0] = (yy + root) * contour[i, 0] - xy * contour[i, 1]
        stretched[i, 1] = (xx + root) * contour[i, 1] - xy * contour[i, 0]
    return stretched


@compiled
def _measure(points: Array, reaches: Array, channels: Array) -> None:
    xs, ys = points[0], points[1]
    zero, tiny = np.float32(0), np.float32(1e-4)
    bends = np.empty((2, POINTS), np.float32)
    bits = bends.view(np.int32)
    step = 1e-9
    for i in range(POINTS):
        step += np.sqrt((xs[i] - xs[i - 1]) ** 2 + (ys[i] - ys[i - 1]) ** 2) / POINTS
    for i in range(POINTS):
        x, y = xs[i], ys[i]
        for scale in range(len(reaches)):
            before, after = i - reaches[scale], i + reaches[scale] - POINTS
            dx, dy, arc = xs[after] - xs[before], ys[after] - ys[before], 2 * reaches[scale] * step
            chord = np.sqrt(dx * dx + dy * dy)
            height = (dy * (x - xs[before]) - dx * (y - ys[before])) / (chord + 0.05 * arc)
            channels[_AROUND + 2 * scale, i] = 2 * height / arc
            channels[_AROUND + 2 * scale + 1, i] = chord / arc

        nx, ny = ys[i + 1 - POINTS] - ys[i - 1], xs[i - 1] - xs[i + 1 - POINTS]
        length = np.sqrt(nx * nx + ny * ny) + tiny
        nx, ny = nx / length, ny / length
        # The largest discs that touch here, inside and out: the thickness of a limb, the width of a gap.
        distance = squares = zero
        for j in range(POINTS):
            ox, oy = xs[j] - x, ys[j] - y
            square = ox * ox + oy * oy
            bend = (nx * ox + ny * oy) / (square + np.float32(0.004))
            bends[0, j], bends[1, j] = -bend, bend
            distance += np.sqrt(square)
            squares += np.float32(1) / (np.float32(1) + np.float32(16) * square)
        # Positive floats sort as their bits do, and only a maximum of integers is vectorised.
        most_in = most_out = np.int32(0)
        for j in range(POINTS):
            most_in, most_out = max(most_in, bits[0, j]), max(most_out, bits[1, j])
        bits[0, 0], bits[1, 0] = most_in, most_out
        inner, outer = bends[0, 0], bends[1, 0]
        channels[0, i] = np.sqrt(x * x + y * y)
        channels[1, i] = nx * x + ny * y
        channels[2, i] = 1 / (0.5 + 2 * inner)
        channels[3, i] = outer / (1 + outer)
        channels[4, i] = distance / POINTS
        channels[5, i] = 4 * squares / POINTS
