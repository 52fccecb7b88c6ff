"""ImageJ's selections, as it saves them in `.roi` files."""

import struct

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.outlines.outline import Outline, bad_outline

_OPEN = 0.25  # Of a line's size. One whose ends are further apart was not meant as an outline.


def read_roi(data: bytes) -> Outline:
    import roifile

    try:
        roi = roifile.ImagejRoi.frombytes(data)
        kind = roi.roitype.name.lower()
        if kind in ("point", "line", "angle", "noroi") or roi.subtype.name in ("TEXT", "IMAGE"):
            raise bad_outline(f"the selection is of the kind {kind if not roi.subtype else 'overlay'}, not an outline")
        if kind == "oval" and not roi.composite:
            corners = (roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd) if roi.widthd else None
            rings = [ellipse(*(corners or (roi.left, roi.top, roi.right, roi.bottom)))]
        else:
            rings = [np.asarray(ring, float).reshape(-1, 2) for ring in roi.coordinates(multi=True)]
    except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError, struct.error) as error:
        raise bad_outline(f"it is not an ImageJ selection, or is damaged: {str(error)[:80]}") from None
    if not rings or not all(len(ring) and (np.abs(ring) < 1e7).all() for ring in rings):
        raise bad_outline("the selection has no points, or is damaged")
    if kind.endswith("line") and np.linalg.norm(rings[0][-1] - rings[0][0]) > _OPEN * np.ptp(rings[0], axis=0).max():
        raise bad_outline("the selection is an open line, not an outline")
    if roi.options & roifile.ROI_OPTIONS.SPLINE_FIT:
        rings = list(map(_spline, rings))
    return Outline(rings, roi.name.encode(errors="replace").decode() or None)


def position_of(data: bytes) -> tuple[int, int, int] | None:
    """The channel, slice and frame that a sound selection lies on, from 0. None if it is for all."""
    import roifile

    roi = roifile.ImagejRoi.frombytes(data)
    places = roi.c_position, roi.z_position, roi.t_position
    if any(places):
        return max(places[0] - 1, 0), max(places[1] - 1, 0), max(places[2] - 1, 0)
    return (roi.position - 1, 0, 0) if roi.position > 0 else None  # The channel changes fastest, as pages do.


def ellipse(left: float, top: float, right: float, bottom: float) -> Array:
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    shares = np.c_[1 + np.cos(angles), 1 + np.sin(angles)] / 2
    points: Array = (left, top) + shares * (right - left, bottom - top)
    return points


def _spline(knots: Array) -> Array:
    """ImageJ shows a smooth curve, and stores only the points that it passes through."""
    from scipy.interpolate import CubicSpline

    knots = np.asarray(knots[np.linalg.norm(knots - np.roll(knots, 1, 0), axis=1) > 1e-6])
    if len(knots) < 3:
        return knots
    closed = np.r_[knots, knots[:1]]
    along = np.r_[0, np.cumsum(np.sqrt(np.linalg.norm(np.diff(closed, axis=0), axis=1)))]
    places = np.linspace(0, along[-1], 8 * len(knots), endpoint=False)
    return np.asarray(CubicSpline(along, closed, bc_type="periodic")(places))
