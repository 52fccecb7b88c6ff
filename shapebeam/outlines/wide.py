"""Tables with several columns of x and y: an outline on each line, or outlines side by side."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.outlines.curves import comes_round
from shapebeam.outlines.grouping import is_id
from shapebeam.outlines.numbers import Points
from shapebeam.outlines.outline import Outline
from shapebeam.outlines.table import Column, Table

Pairs = dict[str, tuple[Column, Column]]
_AXIS = re.compile(r"(.*)(?<![a-z])([xy])(?![a-z])(.*)")
_OF_ONE_OUTLINE = re.compile(r"px|pix|[mcuµ]m\b|norm|raw|scale|cent|align|smooth|^$")
"""Headings by which one outline comes twice, in other units."""


def paired_columns(table: Table) -> Pairs:
    """By what their headings share: x1 and y1, `LM_1_x` and `LM_1_y`, `A.x` and `A.y`."""
    axes: dict[str, dict[str, Column]] = {"x": {}, "y": {}}
    for column in table.columns:
        if found := _AXIS.fullmatch(column.name[:80].lower()):
            start, end = found.start(2), found.end(2)
            axes[found[2]][(column.name[:start] + column.name[end:]).strip(" ._-")] = column
    return {name: (x, axes["y"][name]) for name, x in axes["x"].items() if name in axes["y"]}


def read_wide(table: Table, pairs: Pairs) -> Iterator[Outline] | None:
    """None if the pairs are neither the points of an outline nor outlines."""
    if len(pairs) < 2 or any(_OF_ONE_OUTLINE.search(name.lower()) for name in list(pairs)[:2]):
        return None
    xs, ys = (pa.concat_arrays([pair[axis].cells for pair in pairs.values()]) for axis in (0, 1))
    points = Points(xs, ys, np.tile(table.lines, len(pairs)))
    rows = np.arange(len(xs)).reshape(len(pairs), -1)
    is_filled = np.array([x.is_filled | y.is_filled for x, y in pairs.values()])
    if _step(points.values[rows]) < min(_step(points.values[rows.T]), 0.15 * _size(points.values[rows[0]])):
        columns = [own[: _length(filled)] for own, filled in zip(rows, is_filled, strict=True)]
        if comes_round(points.values[columns[0]]):
            return (_outline(points, own, name, {}) for own, name in zip(columns, pairs, strict=True))
    return _on_each_line(table, pairs, points, rows.T, is_filled.T) if len(pairs) > 4 else None  # Four make a box.


def _step(outlines: Array) -> float:
    """The usual distance from one point to the next."""
    steps = np.abs(np.diff(outlines, axis=1)).max(2)
    return float(np.median(steps[np.isfinite(steps)])) if np.isfinite(steps).any() else np.inf


def _size(points: Array) -> float:
    points = points[np.isfinite(points).all(1)]
    return float(np.ptp(points, axis=0).max()) if len(points) else 0


def _length(is_filled: Array) -> int:
    """Shorter outlines leave the last cells empty."""
    return int(np.flatnonzero(is_filled).max(initial=-1)) + 1


def _on_each_line(table: Table, pairs: Pairs, points: Points, rows: Array, is_filled: Array) -> Iterator[Outline]:
    used = {column for pair in pairs.values() for column in pair}
    others = [column for column in table.columns if column not in used and column.is_filled.any()]
    unique = [column for column in others if column.distinct == len(rows)]
    names = [column for column in unique if is_id(column)] or [c for c in unique if not c.is_number.all()]
    for line, (own, filled) in enumerate(zip(rows, is_filled, strict=True)):
        name, notes = names[0].cells[line].as_py() if names else None, table.notes(others, np.array([line]))
        if problem := table.problem_with(np.array([line])):
            yield Outline([], name, notes, problem=problem)
        else:
            yield _outline(points, own[: _length(filled)], name, notes)


def _outline(points: Points, rows: Array, name: str | None, notes: dict[str, str]) -> Outline:
    try:
        return Outline([points.take(rows)], name, notes)
    except BadInput as error:
        return Outline([], name, notes, problem=str(error))
