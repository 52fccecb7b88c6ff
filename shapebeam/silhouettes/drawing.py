"""Line drawings, whose shape is what the lines enclose."""

import cv2

from shapebeam.arrays import Array
from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.silhouettes.cutout import disc, without_holes
from shapebeam.silhouettes.decode import shrunk

_STROKE = 0.035  # The widest line, as a share of the drawing's size. A wider ring is a shape with a hole.
_GAPS = (0, 0.008, 0.02)  # Half the gaps that are bridged, likewise.


def is_thin(shape: Shape) -> bool:
    """Whether all of it is lines, on average."""
    size = max(cv2.boundingRect(shape[0])[2:])
    return 2 * sum(map(signed_area, shape)) < _STROKE * size * sum(cv2.arcLength(ring, True) for ring in shape)


def filled(ink: Array, forced: bool = False) -> Array | None:
    """The mask with what its lines enclose, or None if they are not lines or enclose little."""
    left, top, width, height = cv2.boundingRect(ink)
    size = max(width, height)
    small = (shrunk(ink[top : top + height, left : left + width] * 255, 500) > 40).view("u1")
    margin = 12
    small = cv2.copyMakeBorder(small, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    side, inked = min(size, 500), cv2.countNonZero(small)
    solid = cv2.distanceTransform(small, cv2.DIST_L2, 3) > _STROKE * side * 0.7 + 1
    if not forced and solid.sum() > 0.02 * inked:
        return None
    enclosed = []
    for gap in _GAPS:
        brush = disc(round(gap * side))
        enclosed.append(cv2.erode(without_holes(cv2.dilate(small, brush)), brush))
    areas = list(map(cv2.countNonZero, enclosed))
    best = next(i for i, area in enumerate(areas) if area > 0.8 * max(areas))
    # Bridging also fills the slits between thin limbs, but opens no room as an outline does.
    room = cv2.distanceTransform(cv2.subtract(enclosed[best], small), cv2.DIST_L2, 3).max()
    if not forced and (areas[best] < 2.2 * inked or room < (0.015 + 2 * _GAPS[best]) * side):
        return None
    if not best:
        return without_holes(ink)
    inside = cv2.resize(enclosed[best][margin:-margin, margin:-margin] * 255, (width, height)) > 200
    result = ink.copy()
    result[top : top + height, left : left + width] |= inside
    return without_holes(result)
