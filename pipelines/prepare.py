"""From sources or a collection to a data set of turned views, split without leaks."""

import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Unpack, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors.numpy
import xxhash
from pydantic import ValidationError

from shapebeam.arrays import Array
from shapebeam.collection.reader import Collection
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.store import Store, parquet_bytes
from shapebeam.datasets import card, formats, record
from shapebeam.datasets.photos import BUNDLE, Crops
from shapebeam.datasets.placing import Placing, place
from shapebeam.datasets.views import draw_views, stretch
from shapebeam.descriptors import choose_descriptors
from shapebeam.embedding.files import ModelFiles
from shapebeam.errors import ShapebeamError, UsageError, bad_setting
from shapebeam.learning.data import COLUMNS
from shapebeam.learning.splits import parse_split
from shapebeam.outputs import mark_folder, own_file, own_folder, png_bytes
from shapebeam.pipelines.ingest import IngestOptions, add
from shapebeam.pipelines.runner import Runner, RunOptions
from shapebeam.progress import Progress, silent
from shapebeam.schemas.dataset import SIDES, Dataset, SplitSettings, ViewSettings
from shapebeam.schemas.manifest import Receipt
from shapebeam.sources.options import Locations, ReadOptions, locations, read_options
from shapebeam.storage import Folder, Location

_OWN_COLLECTION, _WORK, _UNFINISHED = ".shapebeam/collection", ".shapebeam/work", "UNFINISHED"
_SHARD_PIXELS = 1 << 25


class PrepareOptions(RunOptions, ReadOptions, total=False):
    pass


@dataclass(frozen=True)
class _Job:
    """What every task of one run shares. `work` is named after all of it, so a second run finds the first's shards."""

    collection: str
    version: int
    work: Folder
    views: ViewSettings
    seed: int
    classes: tuple[str, ...]

    @property
    def crops(self) -> Crops | None:
        return Crops(Folder(self.work / "crops"), self.views.size) if self.views.photos else None


@dataclass(frozen=True)
class _Task:
    """A shard of a split or, without a split, a bundle of photos to cut out."""

    split: str
    number: int
    seconds: float
    start: int = 0
    stop: int = 0

    @property
    def name(self) -> str:
        return f"{self.split}-{self.number}"

    def run(self, job: _Job) -> None:
        collection, plan = _opened(job)
        if self.split:
            positions, labels = plan[self.split], plan[f"{self.split} labels"]
            shapes, views = stretch(len(positions), job.views.views, job.seed, self.start, self.stop)
            drawn = draw_views(collection, positions[shapes], labels[shapes], views, job.views, job.crops)
            for path, data in formats.WRITERS[job.views.format](drawn, job.classes, self.number):
                job.work.write(f"{self.split}/{path}", data, durable=job.views.format != "folders")
        elif job.crops:
            job.crops.cut(collection, self.number)
        Receipts(job.work).leave(self.name, Receipt())


@lru_cache(maxsize=1)
def _opened(job: _Job) -> tuple[Collection, dict[str, Array]]:
    return Collection(job.collection, job.version), safetensors.numpy.load(job.work.read("plan"))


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
    _check_replaceable(folder)
    with Runner(options) as runner:
        reading = cast(IngestOptions, {**options, "descriptors": "none", "keep_days": 0, "progress": progress})
        collection = _collection(named, folder, runner, reading)
        placing = place(collection, splitting, earlier)
        work, files = _write_shards(collection, placing, folder, views, splitting, runner, progress)
    result = card.describe(collection, placing, views, splitting, files)
    _publish(folder, work, result, collection, placing, earlier)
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


def _check_replaceable(folder: Folder) -> None:
    for name in ("README.md", "sheet.png"):
        own_file(folder / name)
    for file in (file for name in SIDES[3] for file in folder.files(f"{name}/")):
        if not re.fullmatch(formats.OURS, file.path.partition("/")[2]) and not file.path.endswith("/.DS_Store"):
            raise ShapebeamError(
                f"{folder / file.path} is not shapebeam's, and its folder would be replaced; move it away"
            )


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
            Store(folder / _OWN_COLLECTION),
            runner,
            options,
            within=folder.location,
            before_writing=lambda: _begin(folder),
        )
        collection = Collection(folder / _OWN_COLLECTION)
    if not len(collection):
        raise ShapebeamError(f"there are no shapes to prepare; `shapebeam status {collection.store.location}` says why")
    _begin(folder)
    return collection


def _begin(folder: Folder) -> None:
    mark_folder(folder, "prepare")
    if not folder.exists(record.RECORD):
        folder.write(_UNFINISHED, b"Run the same `shapebeam prepare` again to finish this data set.\n")


def _write_shards(
    collection: Collection,
    placing: Placing,
    folder: Folder,
    views: ViewSettings,
    splitting: SplitSettings,
    runner: Runner,
    progress: Progress,
) -> tuple[Folder, dict[str, int]]:
    """The folder that the splits were written to, and the number of shards in each."""
    plan, shards, order = {}, list[_Task](), np.lexsort((collection.ids, placing.order))
    labels = np.where(placing.labels < len(placing.classes), placing.labels, -1)
    for side, name in enumerate(SIDES[len(splitting.split)]):
        plan[name] = order[placing.sides[order] == side]
        plan[f"{name} labels"] = labels[plan[name]]
        total = len(plan[name]) * views.views
        count = -(-total // min(_SHARD_PIXELS // views.size**2, 16_384))
        cost = (1e-4 + 1.5e-8 * views.size**2) * (1 + 4 * views.photos + 3 * bool(views.descriptors))
        shards += [
            _Task(name, i, cost * total / count, total * i // count, total * (i + 1) // count) for i in range(count)
        ]
    data = safetensors.numpy.save(plan)
    name = xxhash.xxh3_128_hexdigest(data + repr((collection.manifest, views, splitting)).encode())
    job = _Job(
        collection.store.location,
        collection.manifest.version,
        Folder(folder / f"{_WORK}/{name}"),
        views,
        splitting.seed,
        placing.classes,
    )
    job.work.write("plan", data)

    def apply(tasks: Any) -> Any:
        import apache_beam as beam

        return tasks | "WriteViews" >> beam.Map(_Task.run, job)

    bundles = [_Task("", i, 0.02 * BUNDLE) for i in range(-(-len(collection) // BUNDLE) * views.photos)]
    for title, tasks in (("Cutting out photos", bundles), ("Writing views", shards)):
        runner.run_all(title, tasks, apply, Receipts(job.work), progress)
    return job.work, {name: sum(task.split == name for task in shards) for name in SIDES[len(splitting.split)]}


def _publish(
    folder: Folder,
    work: Folder,
    result: Dataset,
    collection: Collection,
    placing: Placing,
    earlier: pa.Table | None,
) -> None:
    """The splits appear only now, each by one rename on disk, and the record last."""
    model = ModelFiles(collection.model_folder())
    model.copy_to(Folder(folder / f"{record.MODEL}/{model.fingerprint}"))
    table = collection.table(COLUMNS).append_column("split", [np.array(list(result.shapes))[placing.sides]])
    table = table.append_column("current", [np.ones(len(table), bool)]).filter(placing.sides >= 0)
    if earlier is not None:
        gone = earlier.filter(pc.invert(pc.is_in(earlier["id"], table["id"].combine_chunks())))
        gone = gone.drop_columns("current").append_column("current", [np.zeros(len(gone), bool)])
        table = pa.concat_tables([table, gone.replace_schema_metadata().cast(table.schema)])
    notes = {"model": model.fingerprint, "splitting": result.splitting.model_dump_json()}
    folder.delete([record.RECORD, "README.md"])
    _begin(folder)
    folder.write(record.SHAPES, parquet_bytes(table.replace_schema_metadata(notes)).to_pybytes())
    # Once shards start to move, their receipts no longer say that they are in `work`.
    Folder(work / "store").clear()
    for name in SIDES[3]:
        folder.move_folder(name, f"{_WORK}/{uuid.uuid4().hex}")
    for name in result.shapes:
        folder.move_folder(f"{work.location.removeprefix(folder.location + '/')}/{name}", name)
    folder.write("sheet.png", png_bytes(card.sample_sheet(collection, placing, result.views)))
    folder.write("README.md", card.data_card(result).encode())
    folder.write(record.RECORD, result.model_dump_json(indent=1).encode())
    folder.delete([_UNFINISHED])
    Folder(folder / _WORK).clear()
