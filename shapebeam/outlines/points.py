"""Tables of x and y: one outline, many with a column that tells them apart, or one on each line."""

import csv
import re
from collections.abc import Iterator

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.base.number_columns import matching
from shapebeam.outlines.curves import comes_round
from shapebeam.outlines.grouping import groups_of, is_id
from shapebeam.outlines.numbers import Points, numbers
from shapebeam.outlines.outline import Outline, bad_outline, crossings
from shapebeam.outlines.table import Column, Table, read_table, words_of
from shapebeam.outlines.wide import paired_columns, read_wide

_ORDER = re.compile(r"(point|pt|vertex|landmark|lm|node|coord).*|.*(order|seq).*|index|idx|i|n|no|nr|t")
_FILLER = re.compile(r"(v|x|var|col|column|dim|axis|coord)?[\W\d_]*")
_OF_OBJECTS = {"area", "perim", "perimeter", "feret", "major", "width", "height", "weight", "label", "class", "site"}
"""Headings of what a whole object has. Where they change from line to line, the lines are objects and not points."""


def read_points(text: str) -> Iterator[Outline]:
    """Nothing if the text is some other table, or no table."""
    try:
        table = read_table(text)
    except csv.Error:
        return
    if table is None:
        return
    if wide := read_wide(table, paired_columns(table)):
        yield from wide
    elif axes := table.axes or _unnamed_axes(table):
        yield from _long(_without_remarks(table, axes), axes)


def _unnamed_axes(table: Table) -> tuple[int, int] | None:
    """Without names, x and y are the two columns of numbers that neither count nor group the rows."""
    columns = table.columns
    if len(columns) > 1 and not all(_FILLER.fullmatch(column.name.lower()) for column in columns[-2:]):
        return None  # The headings are of some other table, and not a program's fillers.
    numeric = [i for i, column in enumerate(columns) if column.is_number.mean() >= 0.8]
    if 2 < len(numeric) < 10:
        numeric = [i for i in numeric if not columns[i].counts_up and np.bincount(columns[i].codes).min() < 3]
    if len(numeric) == 3:
        raise bad_outline(f"it has {len(columns)} columns and no header; add one that names x and y")
    return (numeric[0], numeric[1]) if len(numeric) == 2 else None


def _without_remarks(table: Table, axes: tuple[int, int]) -> Table:
    """Without the lines that hold nothing but one word or sentence that comes nowhere else."""
    filled = sum(column.is_filled.astype(int) for column in table.columns)
    is_remark = np.asarray(filled) == 0
    for number, column in enumerate(table.columns):
        if number not in axes and (alone := column.is_filled & (filled == 1)).any():
            is_remark |= alone & ~column.is_number & (np.bincount(column.codes)[column.codes] == 1)
    if not is_remark.any() or is_remark.all():
        return table
    columns = [Column(column.name, column.cells.filter(~is_remark)) for column in table.columns]
    return Table(columns, table.lines[~is_remark], table.too_long[~is_remark], table.axes)


def _long(table: Table, axes: tuple[int, int]) -> Iterator[Outline]:
    count = len(table.lines)
    others = [column for i, column in enumerate(table.columns) if i not in axes and column.is_filled.any()]
    ordering = _ordering(others, count)
    describing = [column for column in others if column not in ordering]
    order = numbers(ordering[0].cells, table.lines) if ordering else None
    points = Points(table.columns[axes[0]].cells, table.columns[axes[1]].cells, table.lines)
    groups, ids = groups_of(describing, points.values, order)
    if _lists_objects(others, groups, points):
        return
    for rows in groups:
        name = " ".join(filter(None, (column.usual_value(rows) for column in ids))) or None
        notes = table.notes(describing, rows)
        for part in _parts(rows, order, points):
            try:
                if problem := table.problem_with(part):
                    raise bad_outline(problem)
                if order is None:
                    yield from (Outline([ring], name, notes) for ring in _closed_rings(points.take(part)))
                else:
                    yield Outline([points.take(_in_order(part, order, table.lines))], name, notes)
            except BadInput as error:
                yield Outline([], name, notes, problem=str(error))


def _ordering(columns: list[Column], count: int) -> list[Column]:
    """The columns that number the points. Their values come in runs only where the outlines are interleaved."""
    named = [column for column in columns if _ORDER.fullmatch(column.name.lower()) and column.is_number.mean() > 0.9]
    ids = [column for column in columns if is_id(column) or not column.is_number.any()]
    is_interleaved = any(not column.is_in_runs and column.distinct <= count / 2 for column in ids)
    named = [column for column in named if is_interleaved or not column.is_in_runs or column.distinct > count / 3]
    return [
        *sorted(named, key=lambda column: not column.counts_up),
        *(column for column in columns if column.counts_up),
    ]


def _lists_objects(others: list[Column], groups: list[Array], points: Points) -> bool:
    """Whether each line is an object and x and y are where it lies, as in a catalogue or a table of measurements."""
    rows = max(groups, key=len)
    varying = [column for column in others if len(np.unique(column.codes[rows])) > min(2, len(rows) / 2)]
    texts = [column for column in varying if column.is_number.mean() < 0.5]
    if any(matching(column.cells.take(rows), r"\.[a-zA-Z]{3,4}$").mean() > 0.5 for column in texts):
        return True
    of_objects = [column for column in varying if _OF_OBJECTS & {*words_of(column.name)}]
    if len(rows) > 20 and np.isfinite(own := points.values[rows]).all() and comes_round(own) and not crossings(own):
        return False
    if any("area" in words_of(column.name) for column in of_objects) or len(of_objects) > 1:
        return True
    # Landmarks may have a name each too, but they go round in order.
    names = [column for column in varying if is_id(column) and len(np.unique(column.codes[rows])) == len(rows)]
    if not (of_objects or names):
        return False
    if any(column in texts for column in names) and any(c.usual_value(rows) is None for c in others if c not in names):
        return not any(column.counts_up for column in others) or bool(of_objects)
    try:
        return crossings(points.take(rows)) > len(rows) // 30
    except BadInput:
        return bool(of_objects)


def _parts(rows: Array, order: Array | None, points: Points) -> list[Array]:
    """Outlines without ids are parted where the numbers of their points start again, or at empty lines."""
    if order is None:
        parts = np.split(rows, np.flatnonzero(np.diff(points.lines[rows]) > np.diff(rows)) + 1)
        return parts if len(parts) > 1 and all(comes_round(points.values[part]) for part in parts) else [rows]
    if len(np.unique(own := order[rows])) == len(rows):
        return [rows]
    starts = np.flatnonzero(np.diff(own) < 0) + 1
    parts = np.split(rows, starts) if (own[starts] == own[0]).all() else [rows]
    runs_past_start = len(parts) == 2 and np.array_equal(points.values[parts[1]], points.values[rows[: len(parts[1])]])
    return parts[:1] if runs_past_start else parts


def _in_order(rows: Array, order: Array, lines: Array) -> Array:
    own = order[rows]
    if not (np.diff(own[np.isfinite(own)]) < 0).any():
        return rows
    if len(np.unique(own)) < len(rows) or not np.isfinite(own).all():
        raise bad_outline(f"point numbers repeat or are missing from line {lines[rows[0]]} on; add a column of ids")
    ordered: Array = rows[own.argsort()]
    return ordered


def _closed_rings(points: Array) -> list[Array]:
    """Outlines without ids or numbers are parted where each comes back to its start, if all of them do."""
    if not (points[3:-1] == points[0]).all(1).any():
        return [points]
    rings, start, seen = [], 0, set[tuple[float, ...]]()
    rows = list(map(tuple, points.tolist()))
    for i, point in enumerate(rows):
        seen.add(point)
        if point == rows[start] and len(seen) >= 3:
            rings.append(points[start : i + 1])
            start, seen = i + 1, set()
    return rings if start == len(points) else [points]
