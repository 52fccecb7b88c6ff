"""Conditions on rows: a label, a source, a field's value, or a range of sizes."""

import operator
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
from shapebeam.collection.hints import conditions_in, nearest, spellings_of

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COLUMNS = {
    name: name for name in ("label", "source", "member", "method", "confidence", "predicted_label", "probability")
}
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
            for name, test, value in conditions_in(text):
                value = _limit(text, value) if test in _ORDER else value
                conditions.append((name, test, _located(value) if name == "source" else value))
        return cls(tuple(conditions)) if conditions else None

    def with_known_names(self, pages: Sequence[pa.RecordBatch], fields: Sequence[str]) -> "Filter":
        """A mistyped name would quietly find nothing. `fields` are some of those that there are."""
        known, conditions = [*_COLUMNS, *fields], []
        for name, test, value in self.conditions:
            if name not in known and all(column_or_field(rows, name).null_count == len(rows) for rows in pages):
                (name, *_) = spellings_of(name, pa.array(known))
                if name not in known:
                    hint = nearest(name, known) or f"; there are {', '.join([*fields[:30], *_COLUMNS])}"
                    raise UsageError(f"no shape has the field {name!r}{hint}")
            conditions.append((name, test, value))
        return Filter(tuple(conditions))

    def with_known_values(self, pages: Sequence[pa.RecordBatch]) -> "Filter":
        """A value that no shape has stands for those that differ from it only in spelling."""
        conditions = []
        for name, test, value in self.conditions:
            is_text = test not in _ORDER and value and pages and column_or_field(pages[0], name).type == pa.string()
            values = spellings_of(value, _values(pages, name)) if is_text else [value]
            conditions += [(name, test, one) for one in values]
        return Filter(tuple(conditions))

    def why_none(self, pages: Sequence[pa.RecordBatch]) -> str:
        """For a filter that no row passes."""
        for name, test, value in self.conditions:
            if not any(Filter(((name, test, value),)).passes(rows).any() for rows in pages):
                if test == "!=":
                    return f"every shape has {name}={value}" if value else f"no shape has a value for {name}"
                if test == "=" and not value:
                    return f"every shape has a value for {name}"
                if test in _ORDER:
                    numbers = np.concatenate([numbers_in(column_or_field(rows, name)) for rows in pages])
                    known = numbers[~np.isnan(numbers)]
                    hint = f"; it runs from {known.min():.4g} to {known.max():.4g}" if len(known) else ""
                else:
                    hint = nearest(value, _values(pages, name).cast(pa.string())[:20_000].to_pylist())
                return f"no shape has {name}{test}{value}{hint}"
        return "no shape meets all the conditions at once"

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


def _values(pages: Sequence[pa.RecordBatch], name: str) -> pa.Array:
    return pa.chunked_array([column_or_field(rows, name) for rows in pages]).unique().drop_null()


def _located(source: str) -> str:
    try:
        return locate(source)
    except (RuntimeError, ValueError) as error:  # Such as the home of a user who does not exist.
        raise UsageError(f"the source {source!r} is no path: {error}") from None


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
