"""Where a data set keeps what it knows of itself."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.formats import check_format
from shapebeam.base.ownership import is_marked
from shapebeam.base.storage import Folder
from shapebeam.schemas.dataset import FORMAT, Dataset

RECORD = ".shapebeam/dataset.json"
"""Written last, so only a whole data set has one."""
SHAPES = ".shapebeam/shapes.parquet"
"""Every shape that has ever been placed, with its `split` and whether it is `current`."""
MODEL = ".shapebeam/models"


def read_record(folder: Folder) -> Dataset:
    try:
        data = folder.read(RECORD)
    except (FileNotFoundError, NotADirectoryError):
        why = (
            "is unfinished; run `shapebeam prepare` again"
            if is_marked(folder, "prepare")
            else "is not a prepared data set"
        )
        raise ShapebeamError(f"{folder.location} {why}") from None
    check_format(data, FORMAT, folder.location)
    return Dataset.model_validate_json(data)


def placed_shapes(folder: Folder) -> pa.Table | None:
    with suppress(FileNotFoundError):
        return pq.read_table(pa.BufferReader(folder.read(SHAPES)))
    return None


def current_shapes(location: str, splits: Sequence[str]) -> tuple[pa.Table, str] | None:
    """The shapes in some of a data set's splits, and its model's folder. None for anything but a data set."""
    if not is_marked(folder := Folder(location), "prepare"):
        return None
    read_record(folder)
    table = placed_shapes(folder)
    assert table is not None
    model = folder / f"{MODEL}/{table.schema.metadata[b'model'].decode()}"
    return table.filter(pc.and_(table["current"], pc.is_in(table["split"], pa.array(splits)))), model
