"""Telling a cell that someone changed from one that a spreadsheet only wrote in its own way."""

import math
import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta

from shapebeam.base.numbers import GROUPED, plain_number

_DATE = re.compile(r"(\d{1,4})([-./])(\d{1,2})\2(\d{1,4})(?:[ T]0?0:00(?::00)?)?")
_SHORT_DATE = re.compile(r"\d{1,4}[-/]\d{1,4}|\d{1,2}\.\d{1,4}")
_WITH_MONTH = re.compile(r"\d{1,2}[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3,4}[-. ]+\d{2,4}")
_TIME = re.compile(r"(\d{1,2}):(\d\d)(?::00)?")
_GROUPED = re.compile(GROUPED)
_PADDED = re.compile(r"[-+]?0\d.*|.*[.,]\d+0")
_ROUNDED = re.compile(r"\d(?:[.,](\d+))?E[-+]\d+", re.IGNORECASE)
_DIGITS_KEPT = 15
_DAY_ZERO = datetime(1899, 12, 30)
_TRUTHS = {"true": ("true", "wahr", "vrai", "verdadero"), "false": ("false", "falsch", "faux", "falso")}


def is_same(value: str, cell: str) -> bool:
    """Whether a spreadsheet that was given `value` may save it as `cell`. It turns 007 into 7, but never 7 into 007."""
    value, cell = _tidied(value), _tidied(cell)
    if value == cell or cell.lower() in _TRUTHS.get(value.lower(), ()):
        return True
    return any(test(value, cell) for test in (_is_same_number, _is_same_date, _became_a_date, _is_same_time))


def has_lost_letters(value: str, cell: str) -> bool:
    """Whether `cell` differs from `value` only in letters beyond ASCII, as after saving in an old encoding."""
    value, cell = _tidied(value), _tidied(cell)
    if len(value) != len(cell) or value == cell:
        return False
    return all(before == after or not before.isascii() for before, after in zip(value, cell, strict=True))


def _tidied(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _numbers(text: str) -> list[float]:
    """What it may stand for: nothing, one number, or two if its comma may set thousands apart."""
    if text.endswith("%"):
        return [number / 100 for number in _numbers(text[:-1].rstrip("%"))]
    try:
        number = plain_number(text)
    except ValueError:
        return [float(number or "nan") for number in (plain_number(text.replace(",", mark)) for mark in (".", ""))]
    return [] if number is None else [float(number)]


def _is_same_number(value: str, cell: str) -> bool:
    if _GROUPED.fullmatch(cell) and re.sub("[.,]", "", cell) == value:
        return True
    if _PADDED.fullmatch(cell):  # Zeros that were not there before are someone's work.
        return cell.replace(",", ".") == value.replace(",", ".")
    if value.isdecimal() and cell.isdecimal():
        value = value.lstrip("0") or "0"
        cut = value[:_DIGITS_KEPT].ljust(len(value), "0")
        return cell in (value, cut)
    rounded = _ROUNDED.fullmatch(cell)
    tolerance = 10.0 ** -len(rounded[1] or "") if rounded else 1e-14
    return any(math.isclose(a, b, rel_tol=tolerance) for a in _numbers(value) for b in _numbers(cell))


def _is_same_date(value: str, cell: str) -> bool:
    before = _DATE.fullmatch(value)
    after = before and (_DATE.fullmatch(cell) or _DATE.fullmatch(_in_digits(cell)))
    if not (before and after):
        return False
    (year, *rest), (new_year, *new_rest) = _year_first(before), _year_first(after)
    is_same_year = year == new_year or (min(year, new_year) < 100 and year % 100 == new_year % 100)
    # Only a date that is written in another style may have its day and month the other way round.
    is_same_style = before[2] == after[2] and (len(before[1]) == 4) == (len(after[1]) == 4)
    return is_same_year and (rest == new_rest or (not is_same_style and rest == new_rest[::-1]))


def _in_digits(cell: str) -> str:
    """A date that is written with its month's name, or as a spreadsheet's count of days. Otherwise empty."""
    if re.fullmatch(r"\d{5}", cell):
        return f"{_DAY_ZERO + timedelta(int(cell)):%Y-%m-%d}"
    for form in ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"):
        with suppress(ValueError):
            return f"{datetime.strptime(re.sub('[-,. ]+', ' ', cell), form):%Y-%m-%d}"
    return ""


def _year_first(date: re.Match[str]) -> list[int]:
    first, second, third = (int(date[group]) for group in (1, 3, 4))
    return [first, second, third] if len(date[1]) == 4 else [third, first, second]


def _became_a_date(value: str, cell: str) -> bool:
    """As 3-4 becomes 04-Mar, or 2027-03-04."""
    if not _SHORT_DATE.fullmatch(value):
        return False
    before, after = ({int(number) % 100 for number in re.findall(r"\d+", text)} for text in (value, cell))
    if _WITH_MONTH.fullmatch(cell):
        return after <= before
    return bool(_DATE.fullmatch(cell)) and before <= after


def _is_same_time(value: str, cell: str) -> bool:
    before, after = _TIME.fullmatch(value), _TIME.fullmatch(cell)
    return bool(before and after and (int(before[1]), before[2]) == (int(after[1]), after[2]))
