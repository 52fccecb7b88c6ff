"""Comparing the text of fields as numbers, however the numbers were typed."""

import logging
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.number_columns import PLAIN, matching
from shapebeam.base.numbers import parse_number, plain_number

_log = logging.getLogger("shapebeam")


def numbers_in(column: pa.Array) -> Array:
    """NaN, which fails every comparison, for what is not a number. UsageError for one that could be either of two."""
    if column.type != pa.string():
        return np.asarray(column.to_numpy(zero_copy_only=False))
    is_plain = pc.match_substring_regex(column, PLAIN)
    others = column.filter(pc.invert(is_plain)).unique()
    try:
        parsed = pa.array(map(parse_number, others.to_pylist()), pa.float64())
    except ValueError as error:
        raise UsageError(str(error)) from None
    plain = pc.if_else(is_plain, column, None).cast(pa.float64())
    return np.asarray(pc.coalesce(plain, parsed.take(pc.index_in(column, others))).to_numpy(zero_copy_only=False))


def equal_to(column: pa.Array, value: str) -> Array:
    """The cells that have this text, or this number in another spelling."""
    spellings = [value]
    if readings := _readings(value):
        cells = column.unique()
        # Only cells with the number's leading digits are parsed, since a field may have millions of values.
        digits = "".join(map(str, readings[0].normalize().as_tuple().digits))
        for cell in cells.filter(matching(pc.replace_substring_regex(cells, r"\D", ""), f"^0*{digits}")).to_pylist():
            if cell != value and set(readings) & set(own := _readings(cell)):
                if len(own) + len(readings) > 2:
                    unclear = cell if len(own) > 1 else value
                    raise UsageError(f"the comma in {unclear!r} may be a thousands separator or a decimal mark")
                spellings.append(cell)
    return np.asarray(pc.is_in(column.fill_null(""), pa.array(spellings)).to_numpy(zero_copy_only=False))


def _readings(text: str) -> list[Decimal]:
    """The numbers that it may be. They are exact, as long ids differ in digits that a float lacks."""
    if len(text) > 28 or "e" in text.lower():  # Such as the grid square 12E4.
        return []
    try:
        number = plain_number(text)
    except ValueError:
        return [*_readings(text.replace(",", "")), *_readings(text.replace(",", "."))]
    return [] if number is None else [Decimal(number)]


def check_numbers(name: str, columns: Sequence[pa.Array]) -> None:
    """Say why a range leaves values of a field out. It is an error if it would leave out all, or misread some."""
    cells = pa.chunked_array([column.unique() for column in columns], pa.string()).unique().drop_null()
    is_number = ~np.isnan(numbers_in(cells))
    if len(cells) and not is_number.any():
        raise UsageError(f"{name} holds no numbers to compare, but text such as {cells[0].as_py()[:40]!r}")
    numbers = cells.filter(is_number)
    grouped = numbers.filter(matching(numbers, r"^[-+]?[1-9]\d{0,2}\.\d{3}$"))
    if len(grouped) and len(with_comma := numbers.filter(matching(numbers, r",\d*$") & ~matching(numbers, ",.*,"))):
        raise UsageError(
            f"{name} has decimal commas, as in {with_comma[0].as_py()!r}, "
            f"so the point in {grouped[0].as_py()!r} may be a thousands separator; write it without"
        )
    if len(others := cells.filter(~is_number & matching(cells, r"\d"))):
        _log.warning("%s: values that are not plain numbers, such as %r, are left out", name, others[0].as_py()[:40])
