"""Checking that points make a shape."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.geometry.rings import Shape, fitted, polygon, signed_area


def bad_outline(reason: str) -> BadInput:
    return BadInput(Reason.BAD_OUTLINE, reason)


@dataclass(frozen=True)
class Outline:
    rings: list[Array]
    notes: dict[str, str] = field(default_factory=dict)
    y_up: bool = False
    scale: float | None = None

    def shape(self, y_up: bool | None) -> Shape:
        """In the file's own coordinates, with y negated if it points up."""
        rings = [ring * (1, -1 if (self.y_up if y_up is None else y_up) else 1) for ring in self.rings]
        rings = [ring[(ring != np.roll(ring, 1, 0)).any(1)] for ring in rings]
        if not rings or min(map(len, rings)) < 3:
            raise bad_outline("an outline needs three different points or more")
        points = np.concatenate(rings)
        extent = np.ptp(points, axis=0).max()
        if not 1e-15 < extent < 1e15:
            raise bad_outline("the coordinates are too large or too small")
        # Map coordinates would lose the shape in the rounding of 32-bit numbers.
        origin = points.min(0) if np.abs(points).max() > 1000 * extent else 0
        parts = sorted((polygon(ring - origin)[0] for ring in rings), key=signed_area, reverse=True)
        _check_order(parts[0])
        shape = parts[:1]
        for i, ring in enumerate(parts[1:], 1):
            depth = sum(cv2.pointPolygonTest(outer, ring[0].tolist(), False) > 0 for outer in parts[:i])
            shape.append(ring[::-1].copy() if depth % 2 else ring)
        return shape


def _check_order(ring: Array) -> None:
    """Digitised outlines have a stray loop or two. Points out of order make a tangle."""
    (small,) = fitted([ring], 200, 2)
    if signed_area(small) < 1e-2:
        raise bad_outline("the points enclose no area: they lie on a line, or are out of order")
    if _crossings(small) > min(len(ring), 400) // 12:
        raise bad_outline("the outline crosses itself often: its points are out of order, or it is several outlines")


def _crossings(ring: Array) -> int:
    points = ring[:: len(ring) // 400 + 1].astype(np.float64).view(np.complex128)[:, 0]
    edges = np.roll(points, -1) - points
    sides = ((points - points[:, None]) * edges.conj()[:, None]).imag
    straddles = sides * np.roll(sides, -1, 1) < -1e-9
    return int(np.count_nonzero(straddles & straddles.T)) // 2
