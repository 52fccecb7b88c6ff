"""The coordinates of one file, which all use one decimal mark."""

import re
from collections.abc import Sequence
from itertools import filterfalse

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.numbers import decimal_mark, is_number, tidied, with_point
from shapebeam.outlines.outline import bad_outline


def numbers(cells: Sequence[str], lines: Sequence[int]) -> Array:
    """`lines` says where each cell is."""
    for cell in filterfalse(is_number, cells):
        line = lines[cells.index(cell)]
        raise bad_outline(f"line {line}: {cell!r} is not a number" if cell else f"line {line} lacks a coordinate")
    text = tidied("\n".join(cells))
    cells = text.splitlines()
    try:
        values = np.array(with_point(text, _mark_of(cells, lines)).splitlines(), float)
    except ValueError as error:
        raise bad_outline(str(error)) from None
    if not np.isfinite(values).all():
        raise bad_outline(f"line {lines[int(np.isfinite(values).argmin())]}: the number is too large")
    return values


def _mark_of(cells: Sequence[str], lines: Sequence[int]) -> str:
    marks = set(filter(None, map(decimal_mark, cells)))
    if len(marks) == 2:
        i = next(i for i, cell in enumerate(cells) if "," in cell)
        raise bad_outline(f"line {lines[i]}: {cells[i]!r} has a comma, but other numbers have decimal points")
    if marks:
        return marks.pop()
    # Every mark has three digits after it. It is a decimal mark, unless the whole numbers are far larger.
    marked = [i for i, cell in enumerate(cells) if "," in cell or "." in cell]
    whole = [abs(int(cell)) for cell in cells if cell.lstrip("+-").isdigit()]
    if marked and whole and max(whole) > 10 * max(abs(float(re.split("[.,]", cells[i])[0])) for i in marked) + 100:
        where = f"line {lines[marked[0]]}: {cells[marked[0]]!r}"
        raise bad_outline(f"{where} may be thousands or decimals; save it without thousands separators")
    return "," if marked and "," in cells[marked[0]] else "."
