"""Finding a picture within the flat margins that turning or padding has put around it."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.cutout import disc
from shapebeam.silhouettes.pictures import in_colour, shrunk

_SIDE = 160
_FLAT = 5  # Levels of 255 by which JPEG may change a flat colour.


def within_margins(pixels: Array) -> Array | None:
    """The corners of the picture proper, in shares of the width and height. None if it has no such margins."""
    small = in_colour(shrunk(pixels, _SIDE))
    corners = in_colour(pixels[np.ix_([0, -1], [0, -1])]).reshape(4, 3).astype(int)
    agreeing = (np.abs(corners[:, None] - corners).max(2) <= _FLAT).sum(1)
    if agreeing.max() < 2 or min(small.shape[:2]) < 16:
        return None
    difference = cv2.absdiff(small, np.full_like(small, corners[agreeing.argmax()])).max(2)
    marks: Array = cv2.morphologyEx((difference > _FLAT).view(np.uint8), cv2.MORPH_OPEN, disc(1))
    # JPEG leaves faint echoes beside a strong edge.
    marks &= difference >= cv2.dilate(difference, np.ones((9, 9), np.uint8)) // 4
    if (points := cv2.findNonZero(marks)) is None:
        return None
    hull = cv2.convexHull(points)
    inside = cv2.fillConvexPoly(np.zeros_like(marks), hull, (1,))
    if not 0.15 < inside.mean() < 0.985 or not _is_ruled_off(hull, inside, difference):
        return None
    return np.asarray((hull[:, 0] + 0.5) / small.shape[1::-1])


def _is_ruled_off(hull: Array, inside: Array, difference: Array) -> bool:
    """Whether it has a few straight sides with a step along them. An object on a plain backdrop has not."""
    sides = cv2.approxPolyDP(hull, 0.004 * cv2.arcLength(hull, True), True)
    if len(sides) > 12:
        return False
    rim = (cv2.erode(inside, disc(1)) > cv2.erode(inside, disc(2))).astype(bool)
    return bool(rim.any() and np.mean(difference[rim] > 2 * _FLAT) > 0.6)
