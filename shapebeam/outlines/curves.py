"""Closing what was digitised by hand: curves that belong together, and a line that runs past its start."""

import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.base.errors import BadInput
from shapebeam.base.limits import CURVES
from shapebeam.base.reasons import Reason

_NEAR = 0.04  # Of the outline's size: how far a second pass may stray from the first.


def joined(curves: list[Array]) -> list[Array]:
    """One ring, each curve's end followed by the nearest end of another. A curve that closes by itself needs none."""
    if len(curves) > CURVES:
        raise BadInput(Reason.TOO_LARGE, f"it has more than {CURVES} curves")
    if _is_closed(max(curves, key=lambda curve: _steps(curve).sum())):
        return list(filter(_is_closed, curves))
    ends = np.array([curve[[0, -1]] for curve in curves])
    chain = [curves[0]]
    ends[0] = np.inf
    for _ in curves[1:]:
        number, is_reversed = divmod(int(np.linalg.norm(ends - chain[-1][-1], axis=2).argmin()), 2)
        chain.append(curves[number][::-1] if is_reversed else curves[number])
        ends[number] = np.inf
    return [np.concatenate(chain)]


def _steps(curve: Array) -> Array:
    steps: Array = np.linalg.norm(np.diff(curve, axis=0), axis=1)
    return steps


def _is_closed(curve: Array) -> bool:
    steps, gap = _steps(curve), np.linalg.norm(curve[-1] - curve[0])
    return len(curve) > 3 and bool(gap <= min(2 * np.median(steps), 0.03 * steps.sum()))


def comes_round(points: Array) -> bool:
    """Whether a line ends near its start after going a long way, as a whole outline does and a stretch of one not."""
    points = points[np.isfinite(points).all(1)]
    if len(points) < 4:
        return False
    steps, gap = _steps(points), np.linalg.norm(points[-1] - points[0])
    return bool(gap <= 0.3 * steps.sum() and gap <= max(2.5 * np.median(steps), 0.1 * steps.sum()) and steps.sum() > 0)


@compiled
def first_round(points: Array) -> int:
    """How many points come before the line passes its start and goes on along itself. Neighbours must differ."""
    line = points[:, 0] + 1j * points[:, 1]
    size = max(np.ptp(points[:, 0]), np.ptp(points[:, 1]))
    along = np.zeros(len(line))
    along[1:] = np.cumsum(np.abs(line[1:] - line[:-1]))
    tries = 0
    for i in range(2, len(line) - 1):
        edge = line[i + 1] - line[i]
        share = ((line[0] - line[i]) / edge).real
        gap = abs(line[i] + max(share, 0.0) * edge - line[0])
        if share < 1 and gap < _NEAR * size and along[i] > size and tries < 100:
            passed = along[i] + max(share, 0.0) * abs(edge)
            again = along[i + 1 :] - passed
            # A line that comes back along the other side of a thin stalk soon parts from the first pass.
            strays = np.abs(line[i + 1 :] - np.interp(again, along, line))
            if (strays <= np.minimum(gap + 0.5 * again, _NEAR * size)).all():
                return i + 1
            tries += 1
    return len(line)
