"""From sources or a collection to a data set of turned views, split without leaks."""

from collections.abc import Iterable
from typing import Unpack, cast

import pyarrow as pa
from pydantic import ValidationError

from shapebeam.collection.reader import Collection
from shapebeam.collection.store import Store
from shapebeam.datasets import card, record
from shapebeam.datasets.folder import COLLECTION, begin, check_replaceable, publish
from shapebeam.datasets.placing import place
from shapebeam.descriptors import choose_descriptors
from shapebeam.errors import ShapebeamError, UsageError, bad_setting
from shapebeam.learning.splits import parse_split
from shapebeam.outputs import own_folder
from shapebeam.pipelines.ingest import IngestOptions, add
from shapebeam.pipelines.runner import Runner, RunOptions
from shapebeam.pipelines.view_shards import write_shards
from shapebeam.progress import Progress, silent
from shapebeam.schemas.dataset import Dataset, SplitSettings, ViewSettings
from shapebeam.sources.options import Locations, ReadOptions, locations, read_options
from shapebeam.storage import Folder, Location


class PrepareOptions(RunOptions, ReadOptions, total=False):
    pass


def prepare(
    sources: Locations,
    out: Location,
    *,
    split: str | None = None,
    seed: int | None = None,
    group: str | None = None,
    identical_only: bool | None = None,
    rotations: int = 36,
    size: int = 64,
    mirror: bool = False,
    format: str = "parquet",
    descriptors: Iterable[str] | str | None = None,
    view_descriptors: bool = False,
    embeddings: bool = False,
    photos: bool = False,
    progress: Progress = silent,
    **options: Unpack[PrepareOptions],
) -> Dataset:
    """Write every shape of `sources`, or of one collection, as turned views into the folder `out`.

    The `split` is 70/30 unless given. Run again with more images, it leaves the earlier ones in their splits.
    """
    folder, named = own_folder(out, "prepare"), locations(sources)
    earlier = record.placed_shapes(folder)
    wanted = [descriptors] if isinstance(descriptors, str) else list(descriptors or ["default"] * view_descriptors)
    specs = choose_descriptors(["none"] * ("default" not in wanted) + wanted)
    try:
        splitting = _splitting(earlier, split, seed=seed, group=group, identical_only=identical_only)
        views = ViewSettings.model_validate(
            {"rotations": rotations, "size": size, "mirror": mirror, "format": format, "descriptors": specs}
            | {"view_descriptors": view_descriptors, "embeddings": embeddings, "photos": photos}
        )
    except ValidationError as error:
        raise bad_setting(error) from None
    if format == "folders" and (specs or embeddings or photos):
        raise UsageError("image folders hold silhouettes only; choose parquet or webdataset for the rest")
    check_replaceable(folder)
    with Runner(options) as runner:
        reading = cast(IngestOptions, {**options, "descriptors": "none", "keep_days": 0, "progress": progress})
        collection = _collection(named, folder, runner, reading)
        placing = place(collection, splitting, earlier)
        work, files = write_shards(collection, placing, folder, views, splitting, runner, progress)
    result = card.describe(collection, placing, views, splitting, files)
    publish(folder, work, result, collection, placing, earlier)
    return result


def _splitting(earlier: pa.Table | None, split: str | None, **given: object) -> SplitSettings:
    given["split"] = split and tuple(parse_split(split).round(6))
    changes = {name: value for name, value in given.items() if value is not None}
    if earlier is None:
        return SplitSettings(split=(0.7, 0.3)).replaced(**changes)
    recorded = SplitSettings.model_validate_json(earlier.schema.metadata[b"splitting"])
    if recorded.replaced(**changes) != recorded:
        raise ShapebeamError(f"this data set was made with {recorded}, which cannot change; choose another --out")
    return recorded


def _collection(named: list[str], folder: Folder, runner: Runner, options: IngestOptions) -> Collection:
    if len(named) == 1 and Store(named[0]).is_claimed():
        if given := [
            name
            for name, value in read_options(options, RunOptions).items()
            if value and name in ReadOptions.__annotations__
        ]:
            raise UsageError(f"--{given[0].replace('_', '-')} is for reading images, and {named[0]} is a collection")
        collection = Collection(named[0])
    else:
        add(
            named,
            Store(folder / COLLECTION),
            runner,
            options,
            within=folder.location,
            before_writing=lambda: begin(folder),
        )
        collection = Collection(folder / COLLECTION)
    if not len(collection):
        raise ShapebeamError(f"there are no shapes to prepare; `shapebeam status {collection.store.location}` says why")
    begin(folder)
    return collection
