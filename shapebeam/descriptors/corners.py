"""Corners: the peaks of the arch height over a chord that slides along the contour."""

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes

MOST = 24
_POINTS = 512
_REACH = 12  # Points from the middle of the chord's arc to either end.
_LEAST_HEIGHT = 0.12  # Of half the arc. A circle's is 0.07.


def corners(shapes: Shapes) -> Array:
    """Up to 24 corners of each shape in contour order, as complex numbers about its centre. Zeros follow."""
    points = shapes.complex_contours(_POINTS).astype(np.complex64)
    before, after = np.roll(points, _REACH, 1), np.roll(points, -_REACH, 1)
    half_arc = _REACH * np.abs(np.diff(points)).mean(1, keepdims=True)
    heights = np.abs(points - (before + after) / 2) / np.maximum(half_arc, 1e-12)
    threshold = np.maximum(heights.mean(1, keepdims=True) + 0.5 * heights.std(1, keepdims=True), _LEAST_HEIGHT)
    highest = heights
    for step in (1, 2, 4):
        highest = np.maximum(highest, np.maximum(np.roll(highest, step, 1), np.roll(highest, -step, 1)))
    peaks = np.where((heights == highest) & (heights > np.roll(heights, 1, 1)) & (heights > threshold), heights, 0)
    best = np.argpartition(-peaks, MOST)[:, :MOST]
    # Counting from a little before the start keeps a corner at the start first, whichever side it falls.
    places = np.sort(np.where(np.take_along_axis(peaks, best, 1) > 0, (best + _REACH) % _POINTS, _POINTS))
    return np.take_along_axis(points, (places - _REACH) % _POINTS, 1) * (places < _POINTS)


def corner_column(shapes: Shapes) -> Array:
    """Pairs of radius and angle. Both are measured against the contour's farthest point."""
    farthest = shapes.complex_contours(_POINTS)[:, :1]
    relative = corners(shapes) / np.where(farthest == 0, 1, farthest) + 0  # Adding 0 turns -0 into 0.
    return np.stack([np.abs(relative), np.angle(relative) * (relative != 0)], 2).reshape(len(shapes), 2 * MOST)
