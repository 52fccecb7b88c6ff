"""Tables of x and y: one outline, many with a column that tells them apart, or one on each line."""

import csv
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.base.number_columns import matching
from shapebeam.outlines.grouping import groups_of, is_id, usual_value
from shapebeam.outlines.numbers import Points, numbers
from shapebeam.outlines.outline import Outline, bad_outline, crossings
from shapebeam.outlines.table import Column, Table, read_table, words_of

_ORDER = re.compile(r"(point|pt|vertex|landmark|lm|node|coord).*|.*(order|seq).*|index|idx|i|n|no|nr|t")
_FILLER = re.compile(r"(v|x|var|col|column|dim|axis|coord)?[\W\d_]*")
_OF_OBJECTS = {"area", "perim", "perimeter", "feret", "major", "width", "height", "weight", "label", "class", "site"}
"""Headings of what a whole object has. Where they change from line to line, the lines are objects and not points."""
_NUMBERED_AXIS = re.compile(r"([xy])\W?_?(\d+)|(?:lm|pt|p)?(\d+)\W?_?([xy])")


def read_points(text: str) -> Iterator[Outline]:
    """Nothing if the text is some other table, or no table."""
    try:
        table = read_table(text)
    except csv.Error:
        return
    if table is None:
        return
    if pairs := _numbered_pairs(table):
        yield from _wide(table, pairs)
    elif axes := table.axes or _unnamed_axes(table):
        yield from _long(_without_remarks(table, axes), axes)


def _numbered_pairs(table: Table) -> list[tuple[Column, Column]]:
    """The columns x1 and y1, x2 and y2 and so on, if there are more than the four corners of a box."""
    axes: dict[str, dict[int, Column]] = {"x": {}, "y": {}}
    for column in table.columns:
        if found := _NUMBERED_AXIS.fullmatch(column.name.lower()[:20]):
            axes[found[1] or found[4]][int(found[2] or found[3])] = column
    pairs = [(axes["x"][number], axes["y"][number]) for number in sorted(axes["x"].keys() & axes["y"].keys())]
    return pairs if len(pairs) > 4 else []


def _wide(table: Table, pairs: list[tuple[Column, Column]]) -> Iterator[Outline]:
    xs, ys = (pa.concat_arrays([pair[axis].cells for pair in pairs]) for axis in (0, 1))
    points, count = Points(xs, ys, np.tile(table.lines, len(pairs))), len(table.lines)
    used = {column for pair in pairs for column in pair}
    others = [column for column in table.columns if column not in used and column.is_filled.any()]
    names = [column for column in others if column.distinct == count]
    for row in range(count):
        notes = _notes(table, others, np.array([row]))
        name = max(names, key=is_id).cells[row].as_py() if names else None
        try:
            _check_width(table, np.array([row]))
            yield Outline([points.take(np.arange(row, len(xs), count))], name, notes)
        except BadInput as error:
            yield Outline([], name, notes, problem=str(error))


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
    named = [c for c in others if _ORDER.fullmatch(c.name.lower()) and c.is_number.mean() > 0.9]
    ordering = [*named, *(column for column in others if column.counts_up)]
    describing = [column for column in others if column not in ordering]
    order = numbers(ordering[0].cells, table.lines) if ordering else None
    groups, ids = groups_of(describing, count, order)
    points = Points(table.columns[axes[0]].cells, table.columns[axes[1]].cells, table.lines)
    if _lists_objects(others, groups, points):
        return
    for rows in groups:
        name = " ".join(filter(None, (usual_value(column, rows) for column in ids))) or None
        notes = _notes(table, describing, rows)
        for part in _parts(rows, order, points):
            try:
                _check_width(table, part)
                if order is None:
                    yield from (Outline([ring], name, notes) for ring in _closed_rings(points.take(part)))
                else:
                    yield Outline([points.take(_in_order(part, order, table.lines))], name, notes)
            except BadInput as error:
                yield Outline([], name, notes, problem=str(error))


def _notes(table: Table, columns: list[Column], rows: Array) -> dict[str, str]:
    values = ((column, usual_value(column, rows)) for column in columns)
    return {column.name or f"column {table.columns.index(column) + 1}": value for column, value in values if value}


def _lists_objects(others: list[Column], groups: list[Array], points: Points) -> bool:
    """Whether each line is an object and x and y are where it lies, as in a catalogue or a table of measurements."""
    rows = max(groups, key=len)
    varying = [column for column in others if len(np.unique(column.codes[rows])) > min(2, len(rows) / 2)]
    texts = [column for column in varying if column.is_number.mean() < 0.5]
    if any(matching(column.cells.take(rows), r"\.[a-zA-Z]{3,4}$").mean() > 0.5 for column in texts):
        return True
    of_objects = [column for column in varying if _OF_OBJECTS & {*words_of(column.name)}]
    if any("area" in words_of(column.name) for column in of_objects) or len(of_objects) > 1:
        return True
    # Landmarks may have a name each too, but they go round in order.
    names = [column for column in varying if is_id(column) and len(np.unique(column.codes[rows])) == len(rows)]
    if not (of_objects or names):
        return False
    if any(column in texts for column in names) and any(usual_value(c, rows) is None for c in others if c not in names):
        return not any(column.counts_up for column in others) or bool(of_objects)
    try:
        return crossings(points.take(rows)) > len(rows) // 30
    except BadInput:
        return bool(of_objects)


def _check_width(table: Table, rows: Array) -> None:
    if table.too_long[rows].any():
        line, hint = table.lines[rows[table.too_long[rows].argmax()]], "separate the columns by semicolons"
        raise bad_outline(f"line {line} has more values than there are columns; with decimal commas, {hint}")


def _parts(rows: Array, order: Array | None, points: Points) -> list[Array]:
    """Outlines without ids are parted where the numbers of their points start again."""
    if order is None or len(np.unique(own := order[rows])) == len(rows):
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
