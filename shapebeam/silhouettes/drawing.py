"""Drawings, whose shape is what their lines enclose."""

from itertools import combinations

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.silhouettes.cutout import above, disc, touching, without_holes
from shapebeam.silhouettes.parts import thickness
from shapebeam.silhouettes.pictures import in_grey, resized, shrunk

_STROKE = 0.035  # The widest line, as a share of the drawing's size. A wider ring is a shape with a hole.
_GAPS = (0, 0.008, 0.02)  # Half the gaps that are bridged, likewise.
_WIDEST_GAP = 0.25  # Between two ends of a line that are joined.
_MOST_ENDS = 16
_LEAST_FIGURE = 100  # Pixels. In a smaller one, no gap is told from a notch.
_SIDE = 500


def is_thin(shape: Shape) -> bool:
    """Whether all of it is lines, on average."""
    return bool(shape) and thickness(shape) < _STROKE


def may_be_drawing(shape: Shape) -> bool:
    """A quick test that solid silhouettes fail: it is thin, or a good deal hollow."""
    areas = list(map(signed_area, shape))
    hollow = -sum(area for area in areas if area < 0)
    return hollow > 0.15 * (sum(areas) + hollow) or is_thin(shape)


def is_outlined(ink: Array, inside: Array) -> bool:
    """Whether much of the edge of the filled mask `inside` is a line with paper behind it, and little is bare."""
    left, top, width, height = cv2.boundingRect(inside)
    window = np.s_[top : top + height, left : left + width]
    if not width or cv2.mean(ink[window], inside[window])[0] > 0.88:
        return False
    outlines, _ = cv2.findContours(inside[window], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    size = max(cv2.boundingRect(max(outlines, key=len))[2:])
    to_paper = cv2.distanceTransform(ink[window] | (1 - inside[window]), cv2.DIST_L2, 3)
    columns, rows = np.concatenate(outlines)[:, 0].T
    to_ink = cv2.distanceTransform(1 - ink[window], cv2.DIST_L2, 3)
    is_line, is_bare = to_paper[rows, columns] < _STROKE * size + 1, to_ink[rows, columns] > _STROKE * size + 1
    return bool(is_line.mean() > 0.4 and is_bare.mean() < 0.15)


def ink_of(pixels: Array) -> Array:
    """The dark lines on unevenly lit paper."""
    grey = in_grey(pixels)
    paper = resized(cv2.blur(cv2.dilate(shrunk(grey, 100), disc(6)), (7, 7)), grey.shape)
    return cv2.threshold(cv2.divide(grey, paper, scale=255), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]


def filled_by_map(ink: Array, log_odds: Array) -> Array:
    """What the lines enclose. Where they are dashed, broken or missing, the network's map closes them."""
    size, closed = ink.shape[::-1], _with_pockets(without_holes(ink))
    # The map is coarser than the lines, so it counts only where they leave room.
    gaps = cv2.erode(above(log_odds), disc(2)) & above(255 - resized(closed * np.uint8(255), log_odds.shape), 127)
    if not cv2.countNonZero(gaps):
        return closed
    bridge = above(cv2.resize(np.where(cv2.dilate(gaps, disc(4)), log_odds, -8), size))
    return _with_pockets(closed | bridge)


def _with_pockets(closed: Array) -> Array:
    """With the rooms that only a tiny gap in a line keeps open. Each figure is taken alone, so that none are joined."""
    filled = closed.copy()
    for outline in cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        if max(width, height) >= _LEAST_FIGURE:
            figure = np.zeros((height, width), np.uint8)
            cv2.drawContours(figure, [outline], 0, (255,), cv2.FILLED, offset=(-left, -top))
            if (pockets := _pockets(above(shrunk(figure, _SIDE), 40))).any():
                filled[top : top + height, left : left + width] |= above(resized(pockets * 255, figure.shape), 127)
    return without_holes(filled)


def _pockets(figure: Array) -> Array:
    reach = round(_GAPS[1] * max(figure.shape))
    margin = reach + 1
    bridged = cv2.dilate(np.pad(figure, margin), disc(reach))
    rooms = cv2.subtract(without_holes(bridged), bridged)
    # A room is clearly wider than its mouth, which a slit between two limbs is not.
    wide = touching(rooms, cv2.erode(rooms, disc(max(reach // 2, 1))))
    return cv2.dilate(wide, disc(reach + 1))[margin:-margin, margin:-margin]


def filled_by_rule(ink: Array, forced: bool = False) -> Array | None:
    """The mask with what its lines enclose once their gaps are bridged, or None if they enclose little."""
    left, top, width, height = cv2.boundingRect(ink)
    small = above(shrunk(ink[top : top + height, left : left + width] * 255, _SIDE), 40)
    margin = 12
    small = cv2.copyMakeBorder(small, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    side, inked = min(max(width, height), _SIDE), cv2.countNonZero(small)
    enclosed = [_closed(small, disc(round(gap * side))) for gap in _GAPS]
    joined = _ends_joined(small, side, np.inf if forced else _WIDEST_GAP * side)
    enclosed.append(_closed(joined, disc(round(_GAPS[1] * side))))
    areas = list(map(cv2.countNonZero, enclosed))
    best = next(i for i, area in enumerate(areas) if area > 0.8 * max(areas))
    # Bridging also fills the slits between thin limbs, but opens no room as an outline does.
    room = cv2.distanceTransform(cv2.subtract(enclosed[best], small), cv2.DIST_L2, 3).max()
    bridged = 2 * _GAPS[min(best, len(_GAPS) - 1)]
    if not forced and (areas[best] < 2.2 * inked or room < (0.015 + bridged) * side):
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
