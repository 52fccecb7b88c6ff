"""The tables and outlines that are written for other programs."""

import codecs
import io
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.outputs import csv_bytes
from shapebeam.morphometrics.points import flat

_STEP = 4096


def table_csv(table: pa.Table) -> bytes:
    """With a column for each field. Spreadsheets would round ids as numbers, so they start with #."""
    own = [name for name in table.column_names if name != "fields"]
    fields = []
    if "fields" in table.column_names:
        fields = list(dict.fromkeys(name for chunk in table["fields"].chunks for name in chunk.keys.unique().tolist()))
    columns = {name: table[name] for name in own}
    for name in fields:
        values = pc.map_lookup(table["fields"], pa.scalar(name), "first")
        if values.null_count < len(values):
            columns[f"fields.{name}" if name in own else name] = values

    def rows() -> Iterator[tuple[object, ...]]:
        for start in range(0, len(table), _STEP):
            yield from zip(
                *(_cells(name, column[start : start + _STEP]) for name, column in columns.items()), strict=True
            )

    return csv_bytes(list(columns), rows())


def _cells(name: str, column: pa.ChunkedArray) -> list[object]:
    if name == "id":
        return [f"#{identity}" for identity in column.to_pylist()]
    is_score = name.startswith("pc") and pa.types.is_floating(column.type)
    cells: list[object] = column.to_numpy().round(7).tolist() if is_score else column.to_pylist()
    return cells


def means_csv(names: Sequence[object], means: Array) -> bytes:
    rows = (
        (name, number, point.real, point.imag)
        for name, mean in zip(names, means, strict=True)
        for number, point in enumerate(np.round(mean, 6).tolist(), 1)
    )
    return csv_bytes(["group", "point", "x", "y"], rows)


def outlines_csv(names: Sequence[str], outlines: Array) -> memoryview:
    """A line for each. The names must need no quoting."""
    points = outlines.shape[1]
    heading = ",".join(["specimen", *(f"{axis}{number}" for number in range(1, points + 1) for axis in "xy")])
    buffer, line = io.BytesIO(), "%s" + ",%.6f" * (2 * points) + "\r\n"
    buffer.write(codecs.BOM_UTF8 + f"{heading}\r\n".encode())
    for name, outline in zip(names, flat(outlines), strict=True):
        buffer.write((line % (name, *outline.tolist())).encode())
    return buffer.getbuffer()


def outlines_tps(names: Sequence[str], outlines: Array) -> memoryview:
    """As landmarks, which every reader of the format takes. The names must hold no space or equals sign."""
    points = outlines.shape[1]
    buffer, block = io.BytesIO(), f"LM={points}\r\n" + "%.6f %.6f\r\n" * points + "ID=%s\r\n"
    for name, outline in zip(names, flat(outlines), strict=True):
        buffer.write((block % (*outline.tolist(), name)).encode())
    return buffer.getbuffer()
