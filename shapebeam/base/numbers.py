"""Numbers as people write them: with a decimal point or comma, and perhaps with their thousands set apart."""

import re

SEPARATORS = "'\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
NUMBER = r"[-+]?(\d+([.,]\d*)?|[.,]\d+|\d{1,3}(,\d{3})+(\.\d*)?|\d{1,3}(\.\d{3})+(,\d*)?)([eE][-+]?\d+)?"
GROUPED = r"[-+]?(\d{1,3}|[1-9]\d{0,2}([.,]\d{3})+)"
"""A number whose marks may all be between thousands."""
_SIGNS = str.maketrans("\N{MINUS SIGN}", "-", SEPARATORS + " ")
_NUMBER = re.compile(NUMBER, re.ASCII)
_GROUPED = re.compile(GROUPED)
_SPACED = re.compile(r"[-+]?\d{1,3}( \d{3})+([.,]\d+)?")


def is_number(cell: str) -> bool:
    """A plain space may part two numbers, so a cell with one is none."""
    return bool(_NUMBER.fullmatch(cell) or (_NUMBER.fullmatch(cell.translate(_SIGNS)) and " " not in cell))


def tidied(text: str) -> str:
    """With a plain minus sign, and without the spaces and apostrophes that set thousands apart."""
    return text.translate(_SIGNS)


def decimal_mark(number: str) -> str | None:
    """None if a tidied number does not show it: it has no mark, or three digits after each."""
    mark = number[max(number.rfind("."), number.rfind(","))]
    if "." in number and "," in number:
        return mark
    return mark if mark in ".," and not _GROUPED.fullmatch(number) else None


def with_point(number: str, mark: str) -> str:
    """A tidied number as Python reads it."""
    return number.replace("," if mark == "." else ".", "").replace(",", ".")


def parse_number(text: str) -> float | None:
    """One number by itself. None if it is no number; ValueError if it could be either of two."""
    number = plain_number(text)
    return None if number is None else float(number)


def plain_number(text: str) -> str | None:
    """The same number, as Python would write it."""
    text = text.strip()
    if not (is_number(text) or _SPACED.fullmatch(text)):
        return None
    number = tidied(text)
    mark = decimal_mark(number)
    if mark is None and number.count(",") == 1:
        raise ValueError(f"the comma in {text!r} may be a thousands separator; write it without, or with a point")
    return with_point(number, mark or ("," if number.count(".") > 1 else "."))
