"""Numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from itertools import filterfalse

import numpy as np

from shapebeam.arrays import Array
from shapebeam.outlines.outline import bad_outline

_SIGNS = str.maketrans("\N{MINUS SIGN}", "-", "'\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE} ")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+|\d{1,3}(,\d{3})+(\.\d*)?|\d{1,3}(\.\d{3})+(,\d*)?)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?(\d{1,3}|[1-9]\d{0,2}([.,]\d{3})+)")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or (_NUMBER.fullmatch(cell.translate(_SIGNS)) and " " not in cell))


def numbers(cells: Sequence[str], lines: Sequence[int]) -> Array:
    """The cells of one file, which all use one decimal mark. `lines` says where each is."""
    for cell in filterfalse(is_number, filterfalse(_NUMBER.fullmatch, cells)):
        line = lines[cells.index(cell)]
        raise bad_outline(f"line {line}: {cell!r} is not a number" if cell else f"line {line} lacks a coordinate")
    cells = "\n".join(cells).translate(_SIGNS).splitlines()
    marks = {cell[max(cell.rfind("."), cell.rfind(","))] for cell in filterfalse(_GROUPED.fullmatch, cells)} & {
        ".",
        ",",
    }
    unclear = [i for i, cell in enumerate(cells) if "," in cell or "." in cell] if not marks else []
    if len(marks) == 2:
        i = next(i for i, cell in enumerate(cells) if "," in cell)
        raise bad_outline(f"line {lines[i]}: {cells[i]!r} has a comma, but other numbers have decimal points")
    if unclear:  # Every mark has three digits after it.
        marks = {"," if "," in cells[unclear[0]] else "."}
        whole = [abs(int(cell)) for cell in cells if cell.lstrip("+-").isdigit()]
        if whole and max(whole) > 10 * max(abs(float(re.split("[.,]", cells[i])[0])) for i in unclear) + 100:
            where = f"line {lines[unclear[0]]}: {cells[unclear[0]]!r}"
            raise bad_outline(f"{where} may be thousands or decimals; save it without thousands separators")
    mark = next(iter(marks), ".")
    try:
        values = np.array([cell.replace("," if mark == "." else ".", "").replace(",", ".") for cell in cells], float)
    except ValueError as error:
        raise bad_outline(str(error)) from None
    if not np.isfinite(values).all():
        raise bad_outline(f"line {lines[int(np.isfinite(values).argmin())]}: the number is too large")
    return values
