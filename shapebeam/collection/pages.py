"""Pages: the rows that search needs, in files that are mapped into memory and reached by position.

A page is a safetensors file of `ids`, float16 `vectors`, and `rows`, the bytes of an Arrow record batch.
It holds nothing that the table does not, so it can always be made again.
"""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import safetensors.numpy

from shapebeam.arrays import Array, runs
from shapebeam.collection.store import Store
from shapebeam.collection.upgrade import upgraded
from shapebeam.geometry.shapes import Shapes
from shapebeam.schemas.manifest import Page, Part
from shapebeam.schemas.tables import ROWS, vectors_of
from shapebeam.sizes.columns import SIZES

PAGE_ROWS = 8192
COLUMNS = [name for name in ROWS.names if name not in ("sidecar", "notes", "label_from", "content_key", "own_scale")]
_REVISED = ["id", "source", "label", "fields", "extraction", *SIZES]
"""The columns that may change while a row keeps its shape."""
_TYPES = {"I64": np.int64, "F16": np.float16, "U8": np.uint8}


def write_page(store: Store, parts: Sequence[Part]) -> tuple[Page, Array, Array]:
    """The page, its ids and its vectors."""
    table = pa.concat_tables(store.tables(parts, [*COLUMNS, "embedding"]))
    vectors = vectors_of(table["embedding"]).astype(np.float16)
    return _stored(store, table.select(COLUMNS), vectors, parts), table["id"].to_numpy(), vectors


def trim_page(store: Store, page: Page, parts: Sequence[Part]) -> tuple[Page, Array]:
    """The page of `parts`, which hold some of the rows of `page`, perhaps renamed; and the ids that it loses.

    Shapes and vectors come from the old page, which is several times faster than from Parquet.
    """
    old, names = OpenPage(store.buffer(page)), pa.concat_tables(store.tables(parts, _REVISED))
    kept = np.isin(old.ids, names["id"].to_numpy())
    rows = pa.Table.from_batches(old.rows[run] for run in runs(kept))
    rows = pa.table({name: (names if name in _REVISED else rows)[name] for name in COLUMNS})
    return _stored(store, rows, old.vectors[kept], parts), old.ids[~kept]


def _stored(store: Store, rows: pa.Table, vectors: Array, parts: Sequence[Part]) -> Page:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows.combine_chunks())
    arrays = {"ids": rows["id"].to_numpy(), "vectors": vectors, "rows": np.frombuffer(sink.getvalue(), np.uint8)}
    stored = store.put("pages", "safetensors", safetensors.numpy.save(arrays))
    return Page(**dict(stored), rows=len(rows), parts=tuple(part.path for part in parts))


class OpenPage:
    def __init__(self, data: pa.Buffer) -> None:
        # The library would copy each array, and a query needs a few rows of it.
        start = 8 + int.from_bytes(data[:8].to_pybytes(), "little")
        arrays = {
            name: np.frombuffer(data[start:][slice(*place["data_offsets"])], _TYPES[place["dtype"]]).reshape(
                place["shape"]
            )
            for name, place in json.loads(data[8:start].to_pybytes()).items()
        }
        self.ids: Array = arrays["ids"]
        self.vectors: Array = arrays["vectors"]
        self.rows: pa.RecordBatch = pa.ipc.open_stream(pa.py_buffer(arrays["rows"])).read_next_batch()

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes.from_arrow(self.rows["shape"])

    def having(self, columns: Iterable[str]) -> pa.RecordBatch:
        """The rows, with at least these of `COLUMNS`. A page of format 1 works out the later ones when first asked."""
        return self.rows if set(columns) <= set(self.rows.schema.names) else self._upgraded

    @cached_property
    def _upgraded(self) -> pa.RecordBatch:
        (rows,) = upgraded(pa.table(self.rows)).combine_chunks().to_batches()
        return rows
