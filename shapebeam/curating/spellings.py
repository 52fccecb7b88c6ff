"""Telling a cell that someone changed from one that a spreadsheet only wrote in its own way.

An exported line carries a mark for each of its values, so a change is known however long ago the export was.
"""

import re
import unicodedata
from collections.abc import Mapping

import xxhash

from shapebeam.base.numbers import plain_number

_NAME, _VALUE = 4, 6  # Digits of a mark.
_DATE = re.compile(r"(\d{1,4})[-./](\d{1,2})[-./](\d{1,4})(?:[ T]0?0:00(?::00)?)?")
_SHORT_DATE = re.compile(r"\d{1,4}[-/]\d{1,4}")
_WITH_MONTH = re.compile(r"\d{1,2}[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3,4}[-. ]+\d{2,4}")


def marks_of(values: Mapping[str, str | None]) -> str:
    return "".join(_mark(name, form) for name, value in values.items() if value for form in _as_exported(value))


def is_changed(marks: str, name: str, cell: str) -> bool:
    own = {marks[i : i + _NAME + _VALUE] for i in range(0, len(marks), _NAME + _VALUE)}
    if not cell:
        return any(mark[:_NAME] == _mark(name, "")[:_NAME] for mark in own)
    return not any(_mark(name, form) in own for form in _as_read(cell))


def _mark(name: str, form: str) -> str:
    return xxhash.xxh32_hexdigest(name.casefold().encode())[:_NAME] + xxhash.xxh32_hexdigest(form.encode())[:_VALUE]


def _as_exported(value: str) -> list[str]:
    """Its plain form, and what a spreadsheet may make of it by losing digits or by taking it for a date."""
    forms = _plain_forms(value)
    if re.fullmatch(r"\d{12,}|\d+[eE]\d{1,2}", value):
        forms += [f"about {float(value):.{digits}e}" for digits in (2, 5)] + [f"{float(value):.14e}"]
    return [*forms, "a date"] if _SHORT_DATE.fullmatch(value) else forms


def _as_read(cell: str) -> list[str]:
    forms = _plain_forms(cell)
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell, re.IGNORECASE):
        number = float(cell.replace(",", "."))
        forms += [f"about {number:.{digits}e}" for digits in (2, 5)] + [f"{number:.14e}"]
    elif re.fullmatch(r"\d{15}0+", cell):
        forms.append(f"{float(cell):.14e}")
    return [*forms, "a date"] if _DATE.fullmatch(cell) or _WITH_MONTH.fullmatch(cell) else forms


def _plain_forms(text: str) -> list[str]:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if date := _DATE.fullmatch(text):
        return [str(sorted(int(part) % 100 for part in date.groups()))]
    try:
        numbers = [plain_number(text)]
    except ValueError:
        numbers = [text.replace(",", "."), text.replace(",", "")]
    if numbers[0] is None or len(text) > 15:
        return [text.lower() if text.lower() in ("true", "false") else text]
    return [repr(float(number or 0)) for number in numbers]
