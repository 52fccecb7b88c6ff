"""Checking that points make a shape."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from shapebeam.base import limits
from shapebeam.base.arrays import Array, compiled
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.geometry.rings import Shape, polygon, signed_area
from shapebeam.outlines.curves import first_round

_CHECKED_POINTS = 400


def bad_outline(reason: str) -> BadInput:
    return BadInput(Reason.BAD_OUTLINE, reason)


@dataclass(frozen=True)
class Outline:
    rings: list[Array]
    name: str | None = None
    """What its file calls it."""
    notes: dict[str, str] = field(default_factory=dict)
    y_up: bool = False
    scale: float | None = None
    problem: str | None = None
    """Why its points could not be read."""

    def shape(self, y_up: bool | None) -> Shape:
        """In the file's own coordinates, with y negated if it points up."""
        if self.problem:
            raise bad_outline(self.problem)
        if len(self.rings) > limits.CURVES:
            raise BadInput(Reason.TOO_LARGE, f"it has more than {limits.CURVES} parts")
        flip = 1.0, -1.0 if (self.y_up if y_up is None else y_up) else 1.0
        rings = [_once_round(ring * flip) for ring in self.rings]
        if not rings or min(map(len, rings)) < 3:
            raise bad_outline("an outline needs three different points or more")
        points = np.concatenate(rings)
        extent = np.ptp(points, axis=0).max()
        if not 1e-15 < extent < 1e15:
            raise bad_outline("the coordinates are too large or too small")
        # Map coordinates would lose the shape in the rounding of 32-bit numbers.
        origin = points.min(0) if np.abs(points).max() > 1000 * extent else 0
        parts = sorted((polygon(ring - origin)[0] for ring in rings), key=signed_area, reverse=True)
        _check_order(parts[0], extent)
        shape = parts[:1]
        for i, ring in enumerate(parts[1:], 1):
            depth = sum(cv2.pointPolygonTest(outer, ring[0].tolist(), False) > 0 for outer in parts[:i])
            shape.append(ring[::-1].copy() if depth % 2 else ring)
        return shape


def _once_round(ring: Array) -> Array:
    """Without repeated points, and without what runs past the start."""
    if len(ring) < 3:
        return ring
    if not np.abs(ring).max() < 1e30:
        raise bad_outline("the coordinates are too large or too small")
    ring = np.ascontiguousarray(ring[np.concatenate(([True], (ring[1:] != ring[:-1]).any(1)))])
    ring = ring[: first_round(ring)]
    return ring[:-1] if (ring[0] == ring[-1]).all() else ring


def _check_order(ring: Array, extent: float) -> None:
    """Digitised outlines have a stray loop or two. Points out of order make a tangle."""
    if signed_area(ring) < 2.5e-7 * extent**2:
        raise bad_outline("the points enclose no area: they lie on a line, or are out of order")
    if signed_area(ring) > 1.1 * cv2.contourArea(cv2.convexHull((ring - ring[0]) / np.float32(extent))) * extent**2:
        raise bad_outline("the outline goes round more than once: it is several outlines without ids")
    if crossings(ring) > min(len(ring), _CHECKED_POINTS) // 12:
        raise bad_outline("the outline crosses itself often: its points are out of order, or it is several outlines")


def crossings(ring: Array) -> int:
    """How often a ring crosses itself, judged by some hundreds of its points."""
    points = ring[:: len(ring) // _CHECKED_POINTS + 1].astype(np.float64)
    return _crossings((points - points[0]) / (np.ptp(points) or 1))


@compiled
def _crossings(points: Array) -> int:
    line = points[:, 0] + 1j * points[:, 1]
    ends = np.roll(line, -1)
    count = 0
    for i in range(len(line)):
        for j in range(i):
            count += _straddles(line[i], ends[i], line[j], ends[j]) and _straddles(line[j], ends[j], line[i], ends[i])
    return count


@compiled
def _straddles(start: complex, end: complex, one: complex, other: complex) -> bool:
    """Whether two points lie on opposite sides of the line through an edge."""
    edge = (end - start).conjugate()
    return ((one - start) * edge).imag * ((other - start) * edge).imag < -1e-18
