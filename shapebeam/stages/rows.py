"""A batch's rows as plain values, and choosing among them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.errors import UsageError
from shapebeam.stages.batch import Batch

Row = dict[str, Any]
Condition: TypeAlias = pc.Expression | Callable[[Row], object]
_INTERNAL = (
    *("file", "repeat", "label_from", "sidecar", "notes", "content_key", "extraction", "appearance", "own_scale"),
    *("correction", "uncorrected", "uncorrected_box", "scn"),
)
"""Columns that are given only when they are named."""


def plain_rows(batch: Batch, columns: Sequence[str] | None, failures: bool) -> Iterator[Row]:
    """With `failures`, each of those is a row too, and every row has an `error`."""
    table = _chosen(batch.rows(), columns)
    for row in table.to_pylist(maps_as_pydicts="lossy"):
        yield row | {"error": None} if failures else row
    if failures:
        for failure in batch.failures:
            known = {"source": failure.source, "member": failure.member}
            yield {name: known.get(name) for name in table.column_names} | {"error": failure.reason}


def filtered(batch: Batch, condition: Condition) -> Batch:
    if not isinstance(condition, pc.Expression):
        return batch.filter([bool(condition(row)) for row in plain_rows(batch, None, failures=False)])
    places = np.arange(len(batch.table))
    try:
        kept = batch.table.append_column("_place", pa.array(places)).filter(condition)["_place"]
    except pa.ArrowException as error:
        raise UsageError(f"cannot filter by {condition}: {str(error).splitlines()[0][:100]}") from None
    return batch.filter(np.isin(places, kept))


def _chosen(table: pa.Table, columns: Sequence[str] | None) -> pa.Table:
    usual = [name for name in table.column_names if name not in _INTERNAL]
    if missing := [name for name in columns or () if name not in table.column_names]:
        raise UsageError(f"no stage so far has made the column {missing[0]!r}; there are {', '.join(usual)}")
    return table.select(columns or usual)
