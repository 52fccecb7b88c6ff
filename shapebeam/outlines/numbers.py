"""The coordinates of one file, which all use one decimal mark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.base.number_columns import PLAIN, are_numbers, matching, tidied_column
from shapebeam.base.numbers import GROUPED, is_number
from shapebeam.outlines.outline import bad_outline

_MISSING = ("", "na", "nan", "n/a", "#n/a", "?", "null", "none", ".", "-")
_MARKERS = (0, -1, -9, -99, -999, -9999)
"""What programs write as both x and y of a point that is missing."""


class Points:
    """Every point of a file. A cell that is no coordinate spoils only the outline that takes it."""

    def __init__(self, xs: pa.Array, ys: pa.Array, lines: Array) -> None:
        self._cells, self.lines = pa.concat_arrays([xs, ys]), lines
        self.values = numbers(self._cells, np.r_[lines, lines]).reshape(2, -1).T

    def take(self, rows: Array | slice) -> Array:
        """Raises BadInput if one of these points is missing or is no pair of numbers."""
        points = self.values[rows]
        if not np.isfinite(points).all():
            place, axis = np.argwhere(~np.isfinite(points))[0]
            raise self._unreadable(self._row(rows, place), axis)
        if (place := _marked_missing(points)) is not None:
            marker = f"{points[place, 0]:g}"
            raise bad_outline(f"line {self.lines[self._row(rows, place)]}: a point is missing ({marker} {marker})")
        return points

    def _row(self, rows: Array | slice, place: int) -> int:
        return int(rows.start + place if isinstance(rows, slice) else rows[place])

    def _unreadable(self, row: int, axis: int) -> BadInput:
        line, cell = self.lines[row], self._cells[int(axis * len(self.lines) + row)].as_py()
        if cell.lower() in _MISSING:
            return bad_outline(f"line {line} lacks a coordinate" + (f" ({cell})" if cell else ""))
        if not is_number(cell):
            return bad_outline(f"line {line}: {cell[:40]!r} is not a number")
        if np.isinf(self.values[row, axis]):
            return bad_outline(f"line {line}: the number is too large")
        mark, others = ("comma", "points") if "," in cell else ("point", "commas")
        return bad_outline(f"line {line}: {cell!r} has a {mark}, but other numbers have decimal {others}")


def _marked_missing(points: Array) -> int | None:
    """The first point that is a marker. Among centred coordinates it may be real, unless it lies far from the rest."""
    equal = np.flatnonzero((points[:, 0] == points[:, 1]) & (points[:, 0] <= 0))
    marked = equal[np.isin(points[equal, 0], _MARKERS)] if len(equal) else equal
    if not len(marked):
        return None
    others = np.delete(points, marked, axis=0)
    if points[marked[0], 0] == 0 and len(others) < 10:  # A small figure may well have a far corner there.
        return None
    if points[marked[0], 0] < 0 and (len(others) < 2 or (others >= 0).all()):
        return int(marked[0])
    step = np.median(np.linalg.norm(np.diff(others, axis=0), axis=1))
    far = 3 * step if points[marked[0], 0] else max(3 * step, 0.5 * np.ptp(others, axis=0).max())
    return int(marked[0]) if np.linalg.norm(others - points[marked[0]], axis=1).min() > far else None


def numbers(cells: pa.Array, lines: Array) -> Array:
    """NaN for a cell that is no number, or has the other decimal mark. `lines` says where each cell is."""
    usable = are_numbers(cells)
    if not matching(cells.filter(usable), r"[^-+.\deE]|\..*\.").any() and matching(cells, r"\.(\d{0,2}|\d{4,})$").any():
        return _parsed(cells, usable)  # The usual file, which is spared the searches below.
    cells = tidied_column(cells)
    unclear = matching(cells, f"^{GROUPED}$") & ~matching(cells, r"\..*,|,.*\.")
    shown = {mark: usable & ~unclear & matching(cells, rf"[{mark}][^.,]*$") for mark in ".,"}
    if shown["."].any() or shown[","].any():
        mark = max(shown, key=lambda mark: int(shown[mark].sum()))
    else:
        mark = _unshown_mark(cells.filter(usable), lines[usable])
    other = "," if mark == "." else "."
    cells = pc.replace_substring(pc.replace_substring(cells, other, ""), ",", ".")
    return _parsed(cells, usable & ~shown[other] & matching(cells, PLAIN))


def _parsed(cells: pa.Array, usable: Array) -> Array:
    values = np.full(len(cells), np.nan)
    values[usable] = cells.filter(usable).cast(pa.float64()).to_numpy()
    return values


def _unshown_mark(cells: pa.Array, lines: Array) -> str:
    """Every mark has three digits after it. It is a decimal mark, unless the whole numbers are far larger."""
    marked = matching(cells, "[.,]")
    if not marked.any():
        return "."
    first = int(marked.argmax())
    sizes = np.abs(pc.replace_substring_regex(cells, "[.,].*", "").cast(pa.float64()).to_numpy())
    if sizes[~marked].max(initial=0) > 10 * sizes[marked].max() + 100:
        where = f"line {lines[first]}: {cells[first].as_py()!r}"
        raise bad_outline(f"{where} may be thousands or decimals; save it without thousands separators")
    return "," if "," in cells[first].as_py() else "."
