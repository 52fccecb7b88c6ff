"""Where a data set keeps what it knows of itself."""

import json
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shapebeam.errors import ShapebeamError
from shapebeam.schemas.dataset import FORMAT, Dataset
from shapebeam.storage import Folder

RECORD = ".shapebeam/dataset.json"
"""Written last, so only a whole data set has one."""
SHAPES = ".shapebeam/shapes.parquet"
"""Every shape that has ever been placed, with its `split` and whether it is `current`."""
MODEL = ".shapebeam/models"
_MARKER = ".shapebeam/prepare"


def read_record(folder: Folder) -> Dataset:
    try:
        data = folder.read(RECORD)
    except (FileNotFoundError, NotADirectoryError):
        why = "is unfinished; run `shapebeam prepare` again" if folder.exists(_MARKER) else "is not a prepared data set"
        raise ShapebeamError(f"{folder.location} {why}") from None
    if (found := json.loads(data)["format"]) > FORMAT:
        raise ShapebeamError(f"{folder.location} has format {found}, and this shapebeam reads up to format {FORMAT}")
    return Dataset.model_validate_json(data)


def placed_shapes(folder: Folder) -> pa.Table | None:
    with suppress(FileNotFoundError):
        return pq.read_table(pa.BufferReader(folder.read(SHAPES)))
    return None


def current_shapes(location: str, splits: Sequence[str]) -> tuple[pa.Table, str] | None:
    """The shapes in some of a data set's splits, and its model's folder. None for anything but a data set."""
    if not (folder := Folder(location)).exists(_MARKER):
        return None
    read_record(folder)
    table = placed_shapes(folder)
    assert table is not None
    model = folder / f"{MODEL}/{table.schema.metadata[b'model'].decode()}"
    return table.filter(pc.and_(table["current"], pc.is_in(table["split"], pa.array(splits)))), model
