"""Line drawings, whose shape is what the lines enclose."""

from itertools import combinations

import cv2
import numpy as np

from shapebeam.arrays import Array
from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.silhouettes.cutout import disc, without_holes
from shapebeam.silhouettes.decode import shrunk

_STROKE = 0.035  # The widest line, as a share of the drawing's size. A wider ring is a shape with a hole.
_GAPS = (0, 0.008, 0.02)  # Half the gaps that are bridged, likewise.
_WIDEST_GAP = 0.25  # Between two ends of a line that are joined.
_MOST_ENDS = 16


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
    enclosed = [_closed(small, disc(round(gap * side))) for gap in _GAPS]
    enclosed.append(
        _closed(_ends_joined(small, side, np.inf if forced else _WIDEST_GAP * side), disc(round(_GAPS[1] * side)))
    )
    areas = list(map(cv2.countNonZero, enclosed))
    best = next(i for i, area in enumerate(areas) if area > 0.8 * max(areas))
    # Bridging also fills the slits between thin limbs, but opens no room as an outline does.
    room = cv2.distanceTransform(cv2.subtract(enclosed[best], small), cv2.DIST_L2, 3).max()
    if not forced and (areas[best] < 2.2 * inked or room < (0.015 + 2 * (*_GAPS, _GAPS[-1])[best]) * side):
        return None
    if not best:
        return without_holes(ink)
    inside = cv2.resize(enclosed[best][margin:-margin, margin:-margin] * 255, (width, height)) > 200
    result = ink.copy()
    result[top : top + height, left : left + width] |= inside
    return without_holes(result)


def _closed(lines: Array, brush: Array) -> Array:
    return cv2.erode(without_holes(cv2.dilate(lines, brush)), brush)


def _ends_joined(lines: Array, side: int, widest: float) -> Array:
    """With a straight stroke between each two loose ends that lie near each other, the nearest first."""
    ends, reach = list[complex](), max(round(0.05 * side), 3)
    for outline in cv2.findContours(lines, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if len(outline) > 4 * reach:
            # At the end of a line, its outline comes back the way it went.
            points = outline[:, 0] @ np.array([1, 1j])
            before, after = np.roll(points, reach), np.roll(points, -reach)
            back = np.abs(points - (before + after) / 2) - np.abs(before - after)
            for at in np.argsort(-back)[: np.count_nonzero(back > 0.2 * reach)]:
                if len(ends) < _MOST_ENDS and all(abs(points[at] - end) > 0.4 * reach for end in ends):
                    ends.append(points[at])
    joined, loose = lines.copy(), set(ends)
    for a, b in sorted(combinations(ends, 2), key=lambda pair: abs(pair[0] - pair[1])):
        if {a, b} <= loose and abs(a - b) <= widest:
            cv2.line(joined, (int(a.real), int(a.imag)), (int(b.real), int(b.imag)), (1,), 2)
            loose -= {a, b}
    return joined
