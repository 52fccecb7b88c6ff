"""Tables of x and y: one outline, or many with a column that tells them apart."""

import csv
import re
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.delimited import Row, separator_of, split
from shapebeam.base.numbers import is_number
from shapebeam.outlines.numbers import numbers
from shapebeam.outlines.outline import Outline, bad_outline

_ORDER = re.compile(r"(point|pt|vertex|landmark|lm|node|coord).*|.*(order|seq).*|index|idx|i|n|no|nr|t")
_FILLER = re.compile(r"(v|x|var|col|column|dim|axis|coord)?[\W\d_]*")
_Columns = dict[str, list[str]]


def read_points(text: str) -> list[Outline]:
    try:
        separator = separator_of(text, "\t;|, ", _numeric_share, lines=24)
        rows = [row for row in split(text, separator) if not _is_comment(row[1])]
    except csv.Error:
        return []
    head = next((i for i, (_, cells) in enumerate(rows[:50]) if _axes(cells)), None)
    start = next((i for i, (_, cells) in enumerate(rows) if sum(map(is_number, cells)) >= 2), len(rows))
    if head is not None:
        names, body = rows[head][1], [row for row in rows[head + 1 :] if row[1] != rows[head][1]]
    else:
        names, body = rows[start - 1][1] if start else [], rows[start:]
        names = [] if separator == " " and all(len(cells) == 2 for _, cells in body[:3]) else names  # A title.
    # Notes and totals below the table.
    while body and not is_number(body[-1][1][0]) and sum(map(is_number, body[-1][1])) < 1 + (separator == " "):
        body.pop()
    if body and not any(map(is_number, body[0][1])):  # Units.
        body.pop(0)
    if body and re.fullmatch(r"(grand )?totals?:?|sum:?", body[-1][1][0].lower()):
        body.pop()
    if not body or (
        head is None and sum(sum(map(is_number, cells)) >= 2 for _, cells in body) < max(3, 0.8 * len(body))
    ):
        return []
    return _outlines(*_columns(names, body, head is not None), [line for line, _ in body])


def _is_comment(cells: list[str]) -> bool:
    """A header may be written as one. A spreadsheet's #DIV/0! or an id such as #12 is not one."""
    if not cells[0].startswith("#"):
        return False
    return (cells[0] == "#" or cells[0].startswith("# ") or not any(map(is_number, cells))) and not _axes(cells)


def _numeric_share(lines: list[Row]) -> tuple[int, float]:
    rows = [list(map(is_number, cells)) for _, cells in lines]
    return sum(sum(row) >= 2 for row in rows), sum(map(sum, rows)) / (sum(map(len, rows)) + 1)


def _axes(names: list[str]) -> tuple[int, int] | None:
    """The columns named as x and y are: X, x_mm, "x (px)", coord.x, xCoord."""
    words = [re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) for name in names]
    found = [
        min(
            (i for i, word in enumerate(words) if {axis, f"{axis}coord", f"{axis}pos"} & {*word}),
            default=None,
            key=lambda i: len(words[i]),
        )
        for axis in "xy"
    ]
    return None if found[0] is None or found[1] is None or found[0] == found[1] else (found[0], found[1])


def _columns(names: list[str], body: list[Row], named: bool) -> tuple[list[str], list[str], _Columns]:
    """The cells of x, of y, and of every other column that holds anything."""
    width = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    if named and len(names) == width - 1 and len({cells[0] for _, cells in body}) == len(body):
        names = ["", *names]  # R leaves its row names without a heading.
    if names[:1] == ["#"]:
        names = names[len(names) > width :]
    names = names if named or len(names) == width else [""] * width
    if long := next((row for row in body if len(row[1]) > len(names)), None):
        hint = "; with decimal commas, separate the columns by semicolons"
        raise bad_outline(f"line {long[0]} has {len(long[1])} values for {len(names)} columns{hint}")
    columns = [[cells[i] if i < len(cells) else "" for _, cells in body] for i in range(len(names))]
    filled = [i for i, column in enumerate(columns) if any(column)]
    axes = _axes(names) if named else _unnamed_axes({i: columns[i] for i in filled}, _say_otherwise(names))
    if axes is None:
        return [], [], {}
    others = {names[i] or f"column {i + 1}": columns[i] for i in filled if i not in axes}
    return columns[axes[0]], columns[axes[1]], others


def _say_otherwise(names: list[str]) -> bool:
    """Whether headings are of some other table, such as widths and heights, rather than a program's fillers."""
    return len(names) > 1 and not all(_FILLER.fullmatch(name.lower()) for name in names[-2:])


def _unnamed_axes(columns: dict[int, list[str]], has_header: bool) -> tuple[int, int] | None:
    """Without names, x and y are the two columns of numbers that neither count nor group the rows."""
    numeric = [i for i, cells in columns.items() if sum(map(is_number, cells)) >= 0.8 * len(cells)]
    if len(numeric) > 2:
        numeric = [i for i in numeric if not (_counts(columns[i]) or _groups(columns[i]))]
    if has_header or len(numeric) < 2:
        return None
    if len(numeric) == 2:
        return numeric[0], numeric[1]
    raise bad_outline(f"it has {len(columns)} columns and no header; add one that names x and y")


def _counts(cells: list[str]) -> bool:
    """Whether the cells go 1, 2, 3, perhaps starting again."""
    steps = pairwise(map(int, cells)) if all(map(str.isdecimal, cells)) else [(2, 2)]
    return all(after == before + 1 or after <= 1 < before for before, after in steps)


def _groups(cells: list[str]) -> bool:
    return min(Counter(cells).values()) >= 3


def _outlines(xs: list[str], ys: list[str], others: _Columns, lines: list[int]) -> list[Outline]:
    texts = [cells for cells in others.values() if not all(map(is_number, cells))]
    # A catalogue with the places of finds has a name, often a file's, on each line.
    if not xs or any(
        sum(bool(re.search(r"\.[a-zA-Z]{3,4}$", cell)) for cell in set(cells)) > len(xs) / 2 for cells in texts
    ):
        return []
    points = numbers(xs + ys, lines + lines).reshape(2, -1).T
    ordering = [name for name, cells in others.items() if _ORDER.fullmatch(name.lower()) and all(map(is_number, cells))]
    ordering += [name for name, cells in others.items() if _counts(cells)]
    numbers_repeat = bool(ordering) and len(set(others[ordering[0]])) < len(xs)
    keys = _identifying({name: cells for name, cells in others.items() if name not in ordering}, numbers_repeat)
    rows_of = defaultdict(list)
    for row in range(len(points)):
        rows_of[tuple(others[name][row] for name in keys)].append(row)
    outlines = []
    for rows in rows_of.values():
        same = {name: cells[rows[0]] for name, cells in others.items() if len({cells[row] for row in rows}) == 1}
        notes = {name: value for name, value in same.items() if value}
        order = numbers([others[ordering[0]][row] for row in rows], [lines[row] for row in rows]) if ordering else None
        outlines += [Outline([ring], notes) for ring in _rings(points[rows], order, lines[rows[0]])]
    return outlines


def _identifying(columns: _Columns, numbers_repeat: bool) -> list[str]:
    """The columns that are the same along an outline, as against measures of each point."""
    named = [name for name in columns if re.search(r"(\b|_)(id|name|file|specimen|outline|shape|object)", name.lower())]
    many = [name for name in named if len(set(columns[name])) <= len(columns[name]) / 2]
    in_runs = [
        name
        for name, cells in columns.items()
        if sum(a != b for a, b in pairwise(cells)) + 1 == len(set(cells)) <= len(cells) / 3
    ]
    texts = [name for name, cells in columns.items() if _groups(cells) and not any(map(is_number, cells))]
    # Words that alternate tell kinds of point apart, unless each point's number comes several times.
    return list(dict.fromkeys(many + in_runs)) or texts * numbers_repeat


def _rings(points: Array, order: Array | None, line: int) -> list[Array]:
    """One group's points in order. Outlines without ids are parted where their numbers restart or they close."""
    if order is not None and len(set(order)) == len(order):
        return [points[order.argsort()]]
    if order is not None:
        starts = np.flatnonzero(np.diff(order) < 0) + 1
        if (order[starts] != order[0]).any():
            raise bad_outline(f"point numbers repeat in the outline at line {line}; add a column of outline ids")
        return np.split(points, starts)
    rings, start, rows = [], 0, list(map(tuple, points.tolist()))
    for i, point in enumerate(rows):
        if i >= start + 3 and point == rows[start] and len(set(rows[start:i])) >= 3:
            rings.append(points[start : i + 1])
            start = i + 1
    return rings if start == len(points) else [points]
