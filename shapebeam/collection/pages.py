"""Pages: the rows that search needs, in files that are mapped into memory and reached by position.

A page is a safetensors file of `ids`, float16 `vectors`, and `rows`, the bytes of an Arrow record batch.
It holds nothing that the table does not, so it can always be made again.
"""

import json
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import safetensors.numpy

from shapebeam.arrays import Array
from shapebeam.collection.store import Store
from shapebeam.geometry.shapes import Shapes
from shapebeam.schemas.manifest import Page, Part
from shapebeam.schemas.tables import ROWS, vectors_of

PAGE_ROWS = 8192
COLUMNS = [name for name in ROWS.names if name not in ("sidecar", "notes", "label_from", "content_key")]
_TYPES = {"I64": np.int64, "F16": np.float16, "U8": np.uint8}


def write_page(store: Store, parts: Sequence[Part]) -> tuple[Page, Array, Array]:
    """The page, its ids and its vectors."""
    table = pa.concat_tables(store.table(part, [*COLUMNS, "embedding"]) for part in parts)
    rows, sink = table.select(COLUMNS).combine_chunks(), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    ids, vectors = table["id"].to_numpy(), vectors_of(table["embedding"]).astype(np.float16)
    arrays = {"ids": ids, "vectors": vectors, "rows": np.frombuffer(sink.getvalue(), np.uint8)}
    stored = store.put("pages", "safetensors", safetensors.numpy.save(arrays))
    return Page(**dict(stored), rows=len(ids), parts=tuple(part.path for part in parts)), ids, vectors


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
