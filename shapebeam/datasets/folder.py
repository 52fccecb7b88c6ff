"""A data set's folder, which is marked unfinished until all its splits are in place."""

import uuid

import numpy as np
import pyarrow as pa

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.outputs import png_bytes
from shapebeam.base.ownership import foreign_file, mark_folder, own_file
from shapebeam.base.storage import Folder
from shapebeam.collection.snapshot import Collection
from shapebeam.collection.store import parquet_bytes
from shapebeam.datasets import card, formats, record
from shapebeam.datasets.placing import Placing
from shapebeam.datasets.remembered import remember
from shapebeam.datasets.shapes import shapes_table
from shapebeam.model.files import ModelFiles
from shapebeam.schemas.dataset import SIDES, Dataset

COLLECTION, WORK = ".shapebeam/collection", ".shapebeam/work"
_UNFINISHED = "UNFINISHED"


def check_replaceable(folder: Folder) -> None:
    for name in ("README.md", "sheet.png"):
        own_file(folder / name)
    for split in SIDES[3]:
        if path := foreign_file(folder, f"{split}/({formats.OURS})", f"{split}/"):
            raise ShapebeamError(f"{folder / path} is not shapebeam's, and its folder would be replaced; move it away")


def begin(folder: Folder) -> None:
    mark_folder(folder, "prepare")
    if not folder.exists(record.RECORD):
        folder.write(_UNFINISHED, b"Run the same `shapebeam prepare` again to finish this data set.\n")


def publish(
    folder: Folder, work: Folder, result: Dataset, collection: Collection, placing: Placing, earlier: pa.Table | None
) -> None:
    """The splits appear only now, each by one rename on disk, and the record last."""
    model = ModelFiles(collection.model_folder())
    model.copy_to(Folder(folder / f"{record.MODEL}/{model.fingerprint}"))
    table = shapes_table(collection, np.array(list(result.shapes))[placing.sides], result.splitting, earlier)
    is_own = collection.store.location == folder / COLLECTION
    notes = {"model": model.fingerprint, "splitting": result.splitting.model_dump_json()}
    notes |= {"reading": remember(collection.manifest.sources)} if is_own else {}
    folder.delete([record.RECORD, "README.md"])
    begin(folder)
    folder.write(record.SHAPES, parquet_bytes(table.replace_schema_metadata(notes)).to_pybytes())
    # Once shards start to move, their receipts no longer say that they are in `work`.
    Folder(work / "store").clear()
    for name in SIDES[3]:
        folder.move_folder(name, f"{WORK}/{uuid.uuid4().hex}")
    for name in result.shapes:
        folder.move_folder(f"{work.location.removeprefix(folder.location + '/')}/{name}", name)
    folder.write("sheet.png", png_bytes(card.sample_sheet(collection, placing, result.views)))
    folder.write("README.md", card.data_card(result))
    # These hold paths of this machine, so they go before the data set counts as whole.
    folder.move_folder(COLLECTION, f"{WORK}/{uuid.uuid4().hex}")
    Folder(folder / WORK).clear()
    folder.write(record.RECORD, result.model_dump_json(indent=1).encode())
    folder.delete([_UNFINISHED])
