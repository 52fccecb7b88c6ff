"""The Arrow schemas of a collection's tables. docs/tables.md describes each column."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from shapebeam.base.reasons import Reason

SHAPE = pa.list_(pa.list_(pa.list_(pa.float32(), 2)))
RINGS = pa.list_(pa.list_(pa.list_(pa.float32())))
"""A shape where it may be null, which Parquet cannot store for lists of a fixed size."""
TEXT_MAP = pa.map_(pa.string(), pa.string())

ORIGIN = pa.schema(
    {
        "id": pa.int64(),
        "source": pa.string(),
        "file": pa.string(),
        "member": pa.string(),
        "repeat": pa.int32(),
        "label": pa.string(),
        "label_from": pa.string(),
        "fields": TEXT_MAP,
        "sidecar": TEXT_MAP,
    }
)
"""Where a row came from. These columns change when a file is renamed."""

CONTENT = pa.schema(
    {
        "sha256": pa.string(),
        "content_key": pa.int64(),
        "bytes": pa.int64(),
        "page": pa.int32(),
        "object": pa.int32(),
        "object_name": pa.string(),
        "notes": TEXT_MAP,
        "width": pa.int32(),
        "height": pa.int32(),
        "method": pa.string(),
        "extraction": pa.int32(),
        "confidence": pa.float32(),
        "appearance": pa.binary(),
        "box": pa.list_(pa.float32(), 4),
        "shape_length": pa.float64(),
        "shape_width": pa.float64(),
        "shape_area": pa.float64(),
        "scale": pa.float64(),
        "unit": pa.string(),
        "own_scale": pa.struct({"amount": pa.float64(), "unit": pa.string()}),
        "correction": pa.int64(),
        "uncorrected": pa.struct(
            {
                "label": pa.string(),
                "label_from": pa.string(),
                "fields": TEXT_MAP,
                "shape": RINGS,
                "confidence": pa.float32(),
            }
        ),
        "uncorrected_box": pa.list_(pa.float32()),
        "shape": SHAPE,
    }
)
"""What was found in the file. Descriptors and the model's columns follow these."""

ROWS = pa.unify_schemas([ORIGIN, CONTENT])
MODEL_COLUMNS = ("scn", "embedding", "predicted_label", "probability")
EXTRACTION = 2
"""The version of the code and weights that cut shapes out. It rises when the same file would give a better shape."""
DOUBTFUL = 0.5
"""A silhouette of lower confidence should be checked by eye."""


class Failure(NamedTuple):
    source: str
    file: str
    member: str
    stage: str
    code: Reason
    reason: str


FAILURES = pa.schema(dict.fromkeys(Failure._fields, pa.string()))
LEDGER = pa.schema(dict.fromkeys(("source", "file", "stamp"), pa.string()))
"""Each file that has been read, with what it looked like from outside."""


def hash63(*parts: object) -> int:
    return xxhash.xxh3_64_intdigest("\0".join(map(str, parts)).encode()) >> 1


def row_id(source_key: str, member: str, repeat: int, page: int, number: int) -> int:
    return hash63(source_key, member, repeat, page, number)


def vector_column(vectors: NDArray[np.floating]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(np.ascontiguousarray(vectors, np.float32).ravel(), vectors.shape[1])


def vectors_of(column: pa.ChunkedArray) -> NDArray[np.float32]:
    """A column of vectors as a read-only matrix."""
    values: NDArray[np.float32] = column.combine_chunks().flatten().to_numpy()
    return values.reshape(-1, column.type.list_size)
