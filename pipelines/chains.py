"""The pipelines that make a collection. Each takes a PCollection of tasks and leaves their receipts.

Beam and PyTorch are imported only when a pipeline is built: workers start meanwhile, and a night without
changes needs neither.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shapebeam.collection.known import Known
from shapebeam.collection.parts import Revision, write_part
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.shards import ShardTask
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Receipt, Recipe
from shapebeam.sources.read import read_unit


@dataclass(frozen=True)
class Chains:
    store: Store
    receipts: Receipts
    recipe: Recipe
    device: str
    known: Known | None = None

    def ingest(self, units: Any) -> Any:
        import apache_beam as beam

        from shapebeam.transforms import ExtractSilhouettes

        batches = units | "Read" >> beam.Map(read_unit)
        if self.known:
            batches |= "Reuse" >> beam.Map(self.known.reuse)
        return self._compute(batches | ExtractSilhouettes(self.device))

    def recompute(self, revisions: Any) -> Any:
        return self._compute(self._read(revisions))

    def rewrite(self, revisions: Any) -> Any:
        import apache_beam as beam

        return self._read(revisions) | "Write" >> beam.Map(write_part, self.store, self.receipts)

    def index(self, tasks: Any) -> Any:
        import apache_beam as beam

        return tasks | "BuildShards" >> beam.Map(_build_shard, self.store, self.receipts)

    def _read(self, revisions: Any) -> Any:
        import apache_beam as beam

        return revisions | "ReadParts" >> beam.Map(Revision.read, self.store)

    def _compute(self, batches: Any) -> Any:
        from shapebeam.transforms import AugmentRotations, DescribeShapes, RunSCN, WriteFeatures

        return (
            batches
            | DescribeShapes(["none", *self.recipe.descriptors])
            | AugmentRotations(self.recipe.views)
            | RunSCN(self.store.model_folder(self.recipe.model), self.device)
            | WriteFeatures(self.store.location, self.receipts)
        )


def _build_shard(task: ShardTask, store: Store, receipts: Receipts) -> None:
    receipts.leave(task.name, Receipt(shard=task.run(store)))


def extraction(store: Store, receipts: Receipts, device: str) -> Callable[[Any], Any]:
    """The first stages of `Chains.ingest`, for shapes without vectors."""

    def apply(units: Any) -> Any:
        import apache_beam as beam

        from shapebeam.transforms import ExtractSilhouettes, WriteFeatures

        return (
            units | "Read" >> beam.Map(read_unit) | ExtractSilhouettes(device) | WriteFeatures(store.location, receipts)
        )

    return apply
