"""A query as the fragment search sees it: a closed piece with a break somewhere, or an open curve."""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.fragments import arcs
from shapebeam.geometry.contour import resample
from shapebeam.geometry.rings import Shape

POINTS = 1024
_GAP = 4  # A closing step that is this many times as long as most steps was not meant as an edge.
_THIN = 0.025  # A line that was drawn is no wider than this share of its size.


@dataclass(frozen=True)
class Piece:
    points: Array
    """Even points as complex numbers, where the query has them."""
    is_open: bool

    @classmethod
    def of(cls, shape: Shape, is_outline: bool) -> "Piece":
        """An outline whose ends lie far apart is an open curve, and so is a picture of one thin line."""
        ring = shape[0].astype(np.float64)
        line = ring[:, 0] + 1j * ring[:, 1]
        if is_outline and abs(line[-1] - line[0]) > _GAP * np.quantile(np.abs(np.diff(line)), 0.9):
            return cls(_evened(line, POINTS), True)
        dense = resample(ring, POINTS, 0).view(np.complex128)[:, 0]
        middle = _middle_of_stroke(dense)
        return cls(dense, False) if middle is None else cls(_evened(middle, POINTS), True)

    def ways(self) -> tuple[Array, Array]:
        """Its points with a radius of 1, in each way that it may lie, and which of these are mirrored.

        Outlines run one way round, and nothing says which side of an open curve is the outside.
        """
        centred = self.points - self.points.mean()
        plain = centred / np.sqrt(np.mean(np.abs(centred) ** 2))
        lines = [plain, -plain[::-1].conj(), plain[::-1], -plain.conj()][: 4 if self.is_open else 2]
        return np.stack(lines), np.arange(len(lines)) % 2 == 1

    def smoothed(self, lines: Array) -> Array:
        """As the stored outlines are for their arcs."""
        if self.is_open:
            return np.stack([_evened(line.reshape(-1, 8).mean(1), arcs.POINTS) for line in lines])
        return np.stack([arcs.smoothed(np.c_[line.real, line.imag]) for line in lines])


def _evened(line: Array, count: int) -> Array:
    along = np.r_[0, np.abs(np.diff(line)).cumsum()]
    return np.asarray(np.interp(np.linspace(0, along[-1], count), along, line))


def _middle_of_stroke(ring: Array) -> Array | None:
    """From one end of a thin line, its two sides run together all the way to the other end."""
    steps = np.arange(0, len(ring) // 2 + 1, 4)
    ends = np.arange(0, len(ring) // 2, 2)[:, None]
    one, other = ring[(ends + steps) % len(ring)], ring[ends - steps]
    best = np.abs(one - other).sum(1).argmin()
    # One side of a bend is longer than the other, so each point looks for the nearest of the other side.
    widths = np.abs(one[best, :, None] - ring[ends[best] - np.arange(len(ring) // 2)]).min(1)
    size = max(np.ptp(ring.real), np.ptp(ring.imag))
    return (one[best] + other[best]) / 2 if widths.max() < _THIN * size else None
