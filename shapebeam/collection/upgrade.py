"""Reading rows that were stored in format 1 as if they were of today's format."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from shapebeam.base.arrays import Array
from shapebeam.geometry.rings import signed_area
from shapebeam.geometry.shapes import Shapes
from shapebeam.schemas.tables import ROWS
from shapebeam.schemas.units import COORDINATE, PIXEL, UNNAMED, Scale

_SCALES = ("scale", "unit", "own_scale")
LEFT_EMPTY = ("bytes", "object_name", "correction", "uncorrected", "uncorrected_box")
"""Later columns that stay null until the file is read again, or the row corrected."""
_ADDED = ("extraction", *LEFT_EMPTY, *_SCALES)


def read_format_1(file: pq.ParquetFile, columns: Sequence[str] | None) -> pa.Table:
    """These columns of a part, or all of them."""
    if "shape" not in file.schema_arrow.names:  # Only the table of shapes has changed.
        return file.read(columns, use_threads=False)
    if columns is None:
        return upgraded(file.read(use_threads=False))
    needed = ["method", "shape", "shape_area"] if set(columns) & set(_SCALES) else ["id"]
    stored = list(dict.fromkeys([*(name for name in columns if name not in _ADDED), *needed]))
    table = upgraded(file.read(stored, use_threads=False))
    return table.select([name for name in columns if name in table.column_names])


def upgraded(table: pa.Table) -> pa.Table:
    """The table with each later column that follows from those it has."""
    columns = {name: table[name] for name in table.column_names}
    columns["extraction"] = pa.array(np.ones(len(table), np.int32))
    columns |= {name: pa.nulls(len(table), ROWS.field(name).type) for name in LEFT_EMPTY}
    if {"method", "shape", "shape_area"} <= columns.keys():
        scales = _scales(table)
        values = [scale.amount for scale in scales], [scale.unit for scale in scales], scales
        columns |= {name: pa.array(some, ROWS.field(name).type) for name, some in zip(_SCALES, values, strict=True)}
    order = [*(name for name in ROWS.names if name in columns), *(name for name in columns if name not in ROWS.names)]
    return pa.table({name: columns[name] for name in order})


def _scales(table: pa.Table) -> list[Scale]:
    """Format 1 applied a scale without storing it, so it is found from the area. It had no units."""
    scales = []
    stored = zip(table["method"].to_pylist(), table["shape_area"].to_pylist(), strict=True)
    for shape, (method, area) in zip(Shapes.from_arrow(table["shape"]), stored, strict=True):
        amount = float(f"{abs(area / (sum(map(signed_area, shape)) or area or 1)) ** 0.5:.6g}")
        unscaled = COORDINATE if method == "outline" else PIXEL
        scales.append(unscaled if amount == 1 else Scale(amount, UNNAMED))
    return scales


def format_1_page(data: pa.Buffer) -> tuple[pa.RecordBatch, Array]:
    """The rows and vectors of a safetensors file, without the copy that the library would make."""
    start = 8 + int.from_bytes(data[:8].to_pybytes(), "little")
    header = json.loads(data[8:start].to_pybytes())
    rows, vectors = (data[start:][slice(*header[name]["data_offsets"])] for name in ("rows", "vectors"))
    batch = pa.ipc.open_stream(rows).read_next_batch()
    return batch, np.frombuffer(vectors, np.float16).reshape(header["vectors"]["shape"])
