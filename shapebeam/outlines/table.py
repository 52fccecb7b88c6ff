"""Finding the header and the columns of a text that may be a table of points."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base import limits
from shapebeam.base.arrays import Array
from shapebeam.base.delimited import Row, separator_of, split
from shapebeam.base.errors import BadInput
from shapebeam.base.number_columns import are_numbers, matching
from shapebeam.base.numbers import is_number
from shapebeam.base.reasons import Reason

_TITLE_LINES = 50
_CHUNK = 250  # Rows. Holding more would set Python's garbage collector off, which takes longer than the parsing.


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.Array

    @cached_property
    def is_number(self) -> Array:
        return are_numbers(self.cells)

    @cached_property
    def is_filled(self) -> Array:
        return matching(self.cells, ".")

    @cached_property
    def codes(self) -> Array:
        """A number from 0 for each different value, in the order in which they first come."""
        codes: Array = self.cells.dictionary_encode().indices.to_numpy()
        return codes

    @property
    def distinct(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def is_in_runs(self) -> bool:
        return bool(np.count_nonzero(np.diff(self.codes)) < len(self.codes) / 3)

    def usual_value(self, rows: Array) -> str | None:
        """The value that it has along an outline, but for empty cells and a slip or two."""
        rows = rows[self.is_filled[rows]]
        if len(rows):
            for row in rows[[len(rows) // 2, 0]]:
                if np.count_nonzero(self.codes[rows] != self.codes[row]) <= min(2, len(rows) / 4):
                    return str(self.cells[int(row)].as_py())
        return None

    @cached_property
    def counts_up(self) -> bool:
        """Whether the cells go 1, 2, 3, perhaps starting again. A few gaps are allowed."""
        whole = matching(self.cells, r"^\d{1,15}$")
        values = self.cells.filter(whole).cast(pa.int64()).to_numpy()
        before, after = values[:-1], values[1:]
        follows = (after == before + 1) | ((after <= 1) & (before > 1))
        return bool(follows.sum() >= max(0.95 * (len(whole) - 1), 1))


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    """Without a header, their names are empty."""
    lines: Array
    too_long: Array
    """The rows that have numbers beyond the last column."""
    axes: tuple[int, int] | None
    """The columns that the header calls x and y."""

    def notes(self, columns: list[Column], rows: Array) -> dict[str, str]:
        values = ((column, column.usual_value(rows)) for column in columns)
        return {column.name or f"column {self.columns.index(column) + 1}": value for column, value in values if value}

    def problem_with(self, rows: Array) -> str | None:
        if not self.too_long[rows].any():
            return None
        line = self.lines[rows[self.too_long[rows].argmax()]]
        return f"line {line} has more values than there are columns; with decimal commas, separate them by semicolons"


def read_table(text: str) -> Table | None:
    """None if the text is no table of numbers."""
    separator = separator_of(text, "\t;|, ", _numeric_share, lines=24)
    rows = (row for row in split(text, separator) if not (row[1][0].startswith("#") and _is_comment(row[1])))
    top = list(islice(rows, _TITLE_LINES))
    head = next((i for i, (_, cells) in enumerate(top) if axes_of(cells)), None)
    if head is not None:
        names, start = top[head][1], head + 1
    else:
        start = next((i for i, (_, cells) in enumerate(top) if sum(map(is_number, cells)) >= 2), len(top))
        is_title = separator == " " and all(len(cells) == 2 for _, cells in top[start : start + 3])
        names = top[start - 1][1] if start and not is_title else []
    if top[start:] and not any(map(is_number, top[start][1])) and head is not None:  # Units.
        start += not re.search(r"(?i)\bna[n]?\b", " ".join(top[start][1]))
    lines, body = _packed(row for row in chain(top[start:], rows) if row[1] != names)
    end = _end_of(body, separator)
    lines, body = lines[:end], body[:end]
    if not end or (head is None and np.count_nonzero(_numbers_in_rows(body) >= 2) < max(3, 0.8 * end)):
        return None
    return _table(names, lines, body, head is not None)


def _packed(rows: Iterator[Row]) -> tuple[Array, pa.Array]:
    """The line numbers, and the cells as Arrow's lists, which take a tenth of the memory of Python's."""
    kind = pa.list_(pa.string())
    lines, cells = [np.zeros(0, int)], [pa.array([], kind)]
    while chunk := list(islice(rows, _CHUNK)):
        lines.append(np.array([line for line, _ in chunk]))
        cells.append(pa.array([row for _, row in chunk], kind))
    return np.concatenate(lines), pa.concat_arrays(cells)


def _numbers_in_rows(body: pa.Array) -> Array:
    owners = np.repeat(np.arange(len(body)), body.value_lengths())
    return np.bincount(owners[are_numbers(body.flatten())], minlength=len(body))


def _end_of(body: pa.Array, separator: str) -> int:
    """How many rows come before the notes and totals below the table."""
    last = body[-_TITLE_LINES:].to_pylist()
    start = len(body) - len(last)

    def is_note(cells: list[str]) -> bool:
        lacks_point = any(cell.lower() in ("na", "nan") for cell in cells)
        return not (is_number(cells[0]) or lacks_point) and sum(map(is_number, cells)) < 1 + (separator == " ")

    while last and is_note(last[-1]):
        last.pop()
    if last and re.fullmatch(r"(grand )?totals?:?|sum:?", last[-1][0].lower()):
        last.pop()
    return start + len(last)


def _table(names: list[str], lines: Array, body: pa.Array, has_axes: bool) -> Table:
    lengths, cells = body.value_lengths().to_numpy(), body.flatten()
    starts, width = np.cumsum(lengths) - lengths, int(np.bincount(lengths).argmax())
    if max(width, len(names)) * len(body) > limits.CELLS:
        raise BadInput(Reason.TOO_LARGE, f"the table has more than {limits.CELLS // 10**6} million cells")

    def column(number: int) -> pa.Array:
        return cells.take(pa.array(starts + number, mask=lengths <= number)).fill_null("")

    if has_axes and len(names) == width - 1 and pc.count_distinct(column(0)).as_py() == len(body):
        names = ["", *names]  # R leaves its row names without a heading.
    if names[:1] == ["#"]:
        names = names[len(names) > width :]
    if not has_axes and len(names) < width:
        names = [""] * width
    columns = [Column(name, column(number)) for number, name in enumerate(names)]
    return Table(columns, lines, are_numbers(column(len(names))), axes_of(names) if has_axes else None)


def _is_comment(cells: list[str]) -> bool:
    """A header may be written as one. A spreadsheet's #DIV/0! or an id such as #12 is not one."""
    return (cells[0] == "#" or cells[0].startswith("# ") or not any(map(is_number, cells))) and not axes_of(cells)


def _numeric_share(lines: list[Row]) -> tuple[int, float]:
    rows = [list(map(is_number, cells)) for _, cells in lines]
    return sum(sum(row) >= 2 for row in rows), sum(map(sum, rows)) / (sum(map(len, rows)) + 1)


def words_of(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def axes_of(names: list[str]) -> tuple[int, int] | None:
    """The columns named as x and y are: X, x_mm, "x (px)", coord.x, xCoord."""
    words = list(map(words_of, names))
    x, y = (
        min(
            (i for i, word in enumerate(words) if {axis, f"{axis}coord", f"{axis}pos"} & {*word}),
            default=None,
            key=lambda i: ("cent" in names[i].lower(), len(words[i]), words[i][-1] != axis),
        )
        for axis in "xy"
    )
    return None if x is None or y is None or x == y else (x, y)
