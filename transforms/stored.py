"""The transforms that shapebeam's own jobs add, which work on what a collection has stored."""

import apache_beam as beam

from shapebeam.collection.index.shards import ShardTask
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.registers import Registration
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Receipt, Shard
from shapebeam.stages.batch import Batch
from shapebeam.stages.reuse import Known
from shapebeam.stages.revise import read_revision


class ReuseRows(beam.PTransform):
    """Takes the files whose content the collection has already out of each batch, and adds their rows."""

    def __init__(self, known: Known) -> None:
        super().__init__()
        self.known = known

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | beam.Map(self.known.reuse)


class PostponeExcess(beam.PTransform):
    """Sets the rows of very large batches aside, for the commit to have them computed by all workers."""

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | beam.Map(Batch.postponing_excess)


class ReadParts(beam.PTransform):
    """A batch of stored rows for each revision."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store

    def expand(self, revisions: beam.PCollection) -> beam.PCollection:
        return revisions | beam.Map(read_revision, self.store)


class StoreFiles(beam.PTransform):
    """Runs the tasks that make shards and registers."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store

    def expand(self, tasks: beam.PCollection) -> beam.PCollection:
        return tasks | beam.Map(_run, self.store)


def _run(task: ShardTask | Registration, store: Store) -> None:
    made = task.run(store)
    Receipts(store).leave(task.name, Receipt(shard=made) if isinstance(made, Shard) else Receipt(new_register=made))
