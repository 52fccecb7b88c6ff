"""Pages: the rows that search needs, in files that are mapped into memory and reached by position.

A page is an Arrow IPC file of one record batch, with some of the table's columns and a float16 `vector`.
It holds nothing that the table does not, so it can always be made again.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array, runs
from shapebeam.collection.store import Store
from shapebeam.collection.upgrade import LEFT_EMPTY, format_1_page, upgraded
from shapebeam.geometry.shapes import Shapes
from shapebeam.geometry.sizes import SIZES
from shapebeam.schemas.manifest import Page, Part
from shapebeam.schemas.tables import ROWS, vectors_of

PAGE_ROWS = 8192
_LEFT_OUT = (
    "sidecar",
    "notes",
    "label_from",
    "content_key",
    "own_scale",
    "correction",
    "uncorrected",
    "uncorrected_box",
)
COLUMNS = [name for name in ROWS.names if name not in _LEFT_OUT]
_REVISED = ["id", "source", "label", "fields", "extraction", "confidence", "bytes", "object_name", *SIZES]
"""The columns that may change while a row keeps its shape."""
_MAGIC = b"ARROW1"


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
    rows = rows.append_column("vector", pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, rows.schema) as writer:
        writer.write_table(rows.combine_chunks())
    stored = store.put("pages", "arrow", memoryview(sink.getvalue()).cast("B"))
    return Page(**dict(stored), rows=len(rows), parts=tuple(part.path for part in parts))


class OpenPage:
    def __init__(self, data: pa.Buffer) -> None:
        self.rows: pa.RecordBatch
        self.vectors: Array
        if data[: len(_MAGIC)].to_pybytes() == _MAGIC:
            self.rows = pa.ipc.open_file(data).get_batch(0)
            self.vectors = self.rows["vector"].flatten().to_numpy().reshape(len(self.rows), -1)
        else:
            self.rows, self.vectors = format_1_page(data)
        self._names = set(self.rows.schema.names)
        self.ids: Array = self.rows["id"].to_numpy()

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes.from_arrow(self.rows["shape"])

    def cell(self, name: str, row: int) -> Any:
        if name in LEFT_EMPTY and name not in self._names:
            return None
        cell = (self.rows if name in self._names else self._upgraded)[name][row]
        return dict(cell.as_py() or []) if isinstance(cell, pa.MapScalar) else cell.as_py()

    def having(self, columns: Iterable[str]) -> pa.RecordBatch:
        """The rows, with at least these of `COLUMNS`. A page of format 1 works out the later ones when first asked."""
        return self.rows if set(columns) <= self._names else self._upgraded

    @cached_property
    def _upgraded(self) -> pa.RecordBatch:
        (rows,) = upgraded(pa.table(self.rows)).combine_chunks().to_batches()
        return rows
