"""Conditions on rows: a label, a source, a field's value, or a range of sizes."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.numbers import plain_number
from shapebeam.base.storage import locate
from shapebeam.collection.comparing import check_numbers, equal_to, numbers_in

_CONDITION = re.compile(r"\s*(.+?)\s*(<=|>=|!=|=|<|>)\s*(.*?)\s*", re.DOTALL)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COLUMNS = {name: name for name in ("label", "source", "member", "method", "confidence")}
_SIZES = ("length", "width", "area")
_COLUMNS |= {name: f"shape_{name}" for name in _SIZES} | {"size_unit": "unit"}


@dataclass(frozen=True)
class Filter:
    """Every condition must hold, except that several `=` on one name are alternatives."""

    conditions: tuple[tuple[str, str, str], ...]

    @classmethod
    def parse(cls, where: Iterable[str] | str | None) -> "Filter | None":
        conditions = []
        for text in [where] if isinstance(where, str) else where or []:
            if not (found := _CONDITION.fullmatch(text)):
                raise UsageError(f"{text!r} is not a condition such as label=vase, site=north or length>=20")
            name, test, value = found.groups()
            value = _limit(text, value) if test in _ORDER else value
            conditions.append((name, test, locate(value) if name == "source" else value))
        return cls(tuple(conditions)) if conditions else None

    def check_names(self, pages: Sequence[pa.RecordBatch], known: Sequence[str]) -> None:
        """A mistyped name would quietly find nothing. `known` are some of the fields."""
        for name, _, _ in self.conditions:
            if name not in (*_COLUMNS, *known) and all(
                column_or_field(rows, name).null_count == len(rows) for rows in pages
            ):
                raise UsageError(f"no shape has the field {name!r}; there are {', '.join([*known[:30], *_COLUMNS])}")

    @property
    def columns(self) -> list[str]:
        """Those of the table that it reads, besides the fields."""
        names = [name for name, _, _ in self.conditions if name in _COLUMNS]
        return [_COLUMNS[name] for name in names] + (["unit"] if set(names) & set(_SIZES) else [])

    def check_units(self, pages: Sequence[pa.RecordBatch]) -> None:
        """A size means nothing among shapes that are measured in different units."""
        others = Filter(tuple(condition for condition in self.conditions if condition[0] not in _SIZES))
        if others == self:
            return
        units = {
            unit for rows in pages for unit in rows["unit"].filter(others.passes(rows)).unique().to_pylist() if unit
        }
        if len(units) > 1:
            named = " and ".join(sorted(units))
            raise UsageError(f"these shapes are measured in {named}; add a condition such as size_unit={min(units)}")

    def check_ranges(self, pages: Sequence[pa.RecordBatch]) -> None:
        for name in {name for name, test, _ in self.conditions if test in _ORDER}:
            columns = [column_or_field(rows, name) for rows in pages]
            if columns and columns[0].type == pa.string():
                check_numbers(name, columns)

    def passes(self, rows: pa.RecordBatch) -> Array:
        passed = np.ones(len(rows), bool)
        for name, test, value in self.conditions:
            column = column_or_field(rows, name)
            if test in _ORDER:
                passed &= _ORDER[test](numbers_in(column), float(value))
                continue
            values = [other for n, t, other in self.conditions if (n, t) == (name, test)]
            equal = _equal(column, name, values)
            passed &= equal if test == "=" else ~equal
        return passed


def column_or_field(rows: pa.RecordBatch | pa.Table, name: str) -> pa.Array:
    """`fields.NAME` reaches a field that shares its name with a column."""
    if name in _COLUMNS:
        return rows[_COLUMNS[name]]
    return pc.map_lookup(rows["fields"], pa.scalar(name.removeprefix("fields.")), "first")


def _limit(condition: str, value: str) -> str:
    try:
        number = plain_number(value)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if number is None:
        raise UsageError(f"{condition!r} compares with something that is not a number")
    return number


def _equal(column: pa.Array, name: str, values: list[str]) -> Array:
    if column.type != pa.string():
        numbers = numbers_in(column)
        wanted = [float(_limit(f"{name}={value}", value)) for value in values if value]
        return np.isin(numbers, np.array(wanted, numbers.dtype)) | (np.isnan(numbers) & ("" in values))
    if name in _COLUMNS:  # The classes 1.1 and 1.10 are two.
        return np.asarray(pc.is_in(column.fill_null(""), pa.array(values)).to_numpy(zero_copy_only=False))
    return np.asarray(np.any([equal_to(column, value) for value in values], axis=0))
