"""Cleaning pictures of two levels: captions, scale bars and frames go, and drawings are filled."""

import math

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.rings import Shape, signed_area
from shapebeam.geometry.trace import trace
from shapebeam.silhouettes.cutout import Cutout, above, chosen_regions, disc, touching, without_holes
from shapebeam.silhouettes.drawing import filled_by_map, filled_by_rule, is_outlined, is_thin, may_be_drawing
from shapebeam.silhouettes.maps import SIDE, Look, Maps, chance
from shapebeam.silhouettes.pictures import FINEST, shrunk


def unframed(mask: Array, shape: Shape) -> tuple[Array, Shape]:
    """The mask and its traced shape, without a thin rectangle that is ruled around the picture."""
    if len(shape) < 3 or (outer := signed_area(shape[0])) < 0.7 * mask.size:
        return mask, shape
    hole = min(shape, key=signed_area)
    if outer < 0.98 * math.prod(cv2.boundingRect(shape[0])[2:]) or -signed_area(hole) < 0.85 * outer:
        return mask, shape
    left, top, width, height = cv2.boundingRect(hole)
    inner, within = np.zeros_like(mask), np.s_[top + 3 : top + height - 3, left + 3 : left + width - 3]
    inner[within] = mask[within]
    framed = trace(inner)
    return (inner, framed) if framed else (mask, shape)


def needs_network(shape: Shape) -> bool:
    """Whether marks lie beside the largest one that rules cannot judge. Most masks are spared the network's time."""
    if len(shape) == 1:
        return False
    hull = cv2.convexHull(shape[0])
    outside = [ring for ring in shape[1:] if cv2.pointPolygonTest(hull, ring[0].tolist(), False) < 0]
    return bool(outside) and (any(map(_may_be_furniture, [shape[0], *outside])) or may_be_drawing(shape))


def _may_be_furniture(ring: Array) -> bool:
    """Whether it is a straight bar, or is made of strokes as a letter is."""
    area, (short, long) = abs(signed_area(ring)), sorted(cv2.minAreaRect(ring)[1])
    return bool(long > 2.5 * short or area < 0.72 * cv2.contourArea(cv2.convexHull(ring)) or signed_area(ring) < 0)


def at_most(ink: Array, side: int) -> Array:
    """The mask with at most `side` pixels a side, and without gaps in its thin lines."""
    return ink if max(ink.shape) <= side else above(shrunk(ink * np.uint8(255), side), 64)


def look_at_ink(ink: Array, shape: Shape) -> Look:
    """Black on white, whatever the file's colours were. Small finds on a plate need a closer look."""
    pixels, largest = (1 - ink) * np.uint8(255), max(cv2.boundingRect(shape[0])[2:])
    return Look(pixels) if largest > 0.3 * max(ink.shape) else Look.in_detail(pixels, 2 * SIDE)


def without_furniture(ink: Array, maps: Maps) -> Array:
    """Marks go as a whole, and only where the network takes them for a bar or for writing rather than for a find."""
    count, numbers = cv2.connectedComponents(ink)
    columns, rows = cv2.findNonZero(ink).reshape(-1, 2).T.astype(np.intp)
    marks = numbers[rows, columns]

    def mean_chance(log_odds: Array) -> Array:
        values = chance(log_odds)[rows * log_odds.shape[0] // ink.shape[0], columns * log_odds.shape[1] // ink.shape[1]]
        return np.asarray(np.bincount(marks, values, count) / np.bincount(marks, minlength=count).clip(1))

    kept = mean_chance(maps.furniture) < np.maximum(2 * mean_chance(maps.subject), 0.15)
    return chosen_regions(numbers, kept) if kept[1:].any() else ink


def cleaned(cutout: Cutout, shape: Shape, maps: Maps | None, several: bool, forced: bool) -> Cutout:
    """`shape` is the cut-out's. `several` objects may be wanted, and it may be `forced` to be a drawing."""
    if not (maps or forced or may_be_drawing(shape)):
        return cutout
    ink = at_most(cutout.mask, FINEST)
    if maps:
        ink = without_furniture(ink, maps)
        shape = trace(ink)
        if not (forced or (shape and may_be_drawing(shape))):
            return cutout._replace(mask=ink)
    inside = _finds(ink, maps) if maps else without_holes(ink)
    is_filled = is_outlined(ink, inside)
    has_gaps = _has_loose_lines(inside) if is_filled else is_thin(shape)
    if not several and (forced or has_gaps):
        by_rule = filled_by_rule(ink & inside if is_filled else ink, forced)
        if by_rule is not None and (forced or is_outlined(ink, by_rule)):
            inside, is_filled = without_holes(by_rule | inside) if is_filled else by_rule, True
    if not (is_filled or forced):
        return cutout._replace(mask=ink) if maps else cutout
    confidence = 0.4 if _has_loose_lines(inside) else 0.9
    return Cutout(inside if several else _without_sections(ink, inside), "drawing", confidence)


def _finds(ink: Array, maps: Maps) -> Array:
    """The filled drawing, without what the network takes for no find, unless that is most of it."""
    inside = filled_by_map(ink, maps.subject)
    finds = touching(inside, above(cv2.resize(maps.subject, ink.shape[::-1]), 1))
    return finds if cv2.countNonZero(finds) > 0.5 * cv2.countNonZero(inside) else inside


def _without_sections(ink: Array, inside: Array) -> Array:
    """A small part in solid ink beside an outlined find is a section through it, and no piece of it."""
    outlines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    least, kept = 0.05 * max(map(cv2.contourArea, outlines), default=0), inside.copy()
    for outline in outlines:
        left, top, width, height = cv2.boundingRect(outline)
        box = np.s_[top : top + height, left : left + width]
        if cv2.contourArea(outline) < least and cv2.countNonZero(ink[box]) > 0.8 * cv2.countNonZero(inside[box]):
            cv2.drawContours(kept, [outline], 0, (0,), cv2.FILLED)
    return kept


def _has_loose_lines(inside: Array) -> bool:
    """Whether much of a filled drawing's edge is still bare line, as it is where the filling has leaked."""
    inside = at_most(inside, 1200)
    body = cv2.morphologyEx(inside, cv2.MORPH_OPEN, disc(max(round(max(inside.shape) / 300), 2)))
    whole, solid = (
        sum(map(len, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])) for mask in (inside, body)
    )
    return bool(whole > 1.35 * solid)
