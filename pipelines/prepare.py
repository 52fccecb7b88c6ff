"""From sources or a collection to a data set of turned views, split without leaks."""

from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from shapebeam.base.errors import ShapebeamError, UsageError, bad_setting
from shapebeam.base.ownership import own_folder
from shapebeam.base.progress import Progress, silent
from shapebeam.base.storage import Folder, Location
from shapebeam.collection.snapshot import Collection
from shapebeam.collection.store import Store
from shapebeam.datasets import card, record
from shapebeam.datasets.folder import COLLECTION, begin, check_replaceable, publish
from shapebeam.datasets.placing import place
from shapebeam.datasets.remembered import recalled
from shapebeam.descriptors import only_descriptors
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.ingest import add
from shapebeam.pipelines.view_shards import write_shards
from shapebeam.schemas.dataset import Dataset, SplitSettings, ViewSettings
from shapebeam.schemas.options import DatasetOptions, Locations, ReadOptions, RunOptions, check_keywords
from shapebeam.splitting.splits import parse_split
from shapebeam.stages.sources import locations


def prepare(sources: Locations, out: Location, *, progress: Progress = silent, **options: Any) -> Dataset:
    """Write every shape of `sources`, or of one collection, as turned views into the folder `out`.

    The `split` is 70/30 unless given. A rerun has what the sources have then, and earlier shapes keep their splits.
    `options` are the fields of `DatasetOptions`, `ReadOptions` and `RunOptions`.
    """
    check_keywords(options, DatasetOptions, ReadOptions, RunOptions)
    folder, named, wanted = own_folder(out, "prepare"), locations(sources), DatasetOptions.among(options)
    earlier = record.placed_shapes(folder)
    try:
        splitting, views = _splitting(earlier, wanted), _views(wanted)
    except ValidationError as error:
        raise bad_setting(error) from None
    check_replaceable(folder)
    with Runner(RunOptions.among(options)) as runner:
        collection = _collection(named, folder, runner, ReadOptions.among(options), earlier, progress)
        try:
            placing = place(collection, splitting, earlier)
        except ShapebeamError:
            if earlier is not None:  # The data set stays as it was, fit to publish.
                Folder(folder / COLLECTION).clear()
            raise
        work, files = write_shards(collection, placing, folder, views, splitting, runner, progress)
    result = card.describe(collection, placing, views, splitting, files)
    publish(folder, work, result, collection, placing, earlier)
    return result


def _views(options: DatasetOptions) -> ViewSettings:
    descriptors = only_descriptors(options.descriptors or ("default" if options.view_descriptors else "none"))
    given = {name: value for name, value in options.given().items() if name in ViewSettings.model_fields}
    views = ViewSettings.model_validate(given | {"descriptors": descriptors})
    if views.format == "folders" and (views.descriptors or views.embeddings or views.photos):
        raise UsageError("image folders hold silhouettes only; choose parquet or webdataset for the rest")
    return views


def _splitting(earlier: pa.Table | None, options: DatasetOptions) -> SplitSettings:
    changes = {name: value for name, value in options.given().items() if name in SplitSettings.model_fields}
    if options.split is not None:
        changes["split"] = tuple(parse_split(options.split).round(6))
    if earlier is None:
        return SplitSettings(split=(0.7, 0.3)).replaced(**changes)
    recorded = SplitSettings.model_validate_json(earlier.schema.metadata[b"splitting"])
    if recorded.replaced(**changes) != recorded:
        raise ShapebeamError(f"this data set was made with {recorded}, which cannot change; choose another --out")
    return recorded


def _collection(
    named: list[str], folder: Folder, runner: Runner, options: ReadOptions, earlier: pa.Table | None, progress: Progress
) -> Collection:
    if len(named) == 1 and Store(named[0]).is_claimed():
        if given := [name for name, value in options.given().items() if value]:
            raise UsageError(f"--{given[0].replace('_', '-')} is for reading images, and {named[0]} is a collection")
        collection = Collection(named[0])
    else:
        settings = recalled(earlier, options.given(), named) | {
            "descriptors": "none",
            "keep_days": 0,
            "allow_drop": True,
        }
        add(named, Store(folder / COLLECTION), runner, settings, progress, folder.location, lambda: begin(folder))
        collection = Collection(folder / COLLECTION)
    if not len(collection):
        raise ShapebeamError(f"there are no shapes to prepare; `shapebeam status {collection.store.location}` says why")
    begin(folder)
    return collection
