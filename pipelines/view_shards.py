"""Drawing a data set's views into shards, on the workers."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash

from shapebeam.base.arrays import Array
from shapebeam.base.progress import Progress
from shapebeam.base.storage import Folder
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.snapshot import Collection
from shapebeam.datasets import formats
from shapebeam.datasets.folder import WORK
from shapebeam.datasets.photos import BUNDLE, Crops
from shapebeam.datasets.placing import Placing
from shapebeam.datasets.views import draw_views, stretch
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.schemas.dataset import SIDES, SplitSettings, ViewSettings
from shapebeam.schemas.manifest import Receipt

_SHARD_PIXELS = 1 << 25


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


def write_shards(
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
    effort = 1 + (4 if views.photos else 0) + (3 if views.descriptors else 0)
    cost = effort * (1e-4 + 1.5e-8 * views.size**2)  # Seconds for a view.
    for side, name in enumerate(SIDES[len(splitting.split)]):
        plan[name] = order[placing.sides[order] == side]
        plan[f"{name} labels"] = labels[plan[name]]
        total = len(plan[name]) * views.views
        count = math.ceil(total / min(_SHARD_PIXELS // views.size**2, 16_384))
        shards += [
            _Task(name, i, cost * total / count, total * i // count, total * (i + 1) // count) for i in range(count)
        ]
    data = safetensors.numpy.save(plan)
    name = xxhash.xxh3_128_hexdigest(data + repr((collection.manifest, views, splitting)).encode())
    job = _Job(
        collection.store.location,
        collection.manifest.version,
        Folder(folder / f"{WORK}/{name}"),
        views,
        splitting.seed,
        placing.classes,
    )
    job.work.write("plan", data)

    def apply(tasks: Any) -> Any:
        import apache_beam as beam

        return tasks | "WriteViews" >> beam.Map(_Task.run, job)

    photos = len(collection) if views.photos else 0
    bundles = [_Task("", i, 0.02 * BUNDLE) for i in range(math.ceil(photos / BUNDLE))]
    for title, tasks in (("Cutting out photos", bundles), ("Writing views", shards)):
        runner.run_all(title, tasks, apply, Receipts(job.work), progress)
    return job.work, {name: sum(task.split == name for task in shards) for name in SIDES[len(splitting.split)]}
