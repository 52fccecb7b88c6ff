"""Writing batches into a collection."""

import apache_beam as beam

from shapebeam.base.storage import Location
from shapebeam.collection.receipts import Receipts, pending
from shapebeam.collection.store import Store
from shapebeam.stages.write import write_part


class WriteFeatures(beam.PTransform):
    """Writes each batch as a Parquet file. `shapebeam.commit(collection)` then indexes and publishes them."""

    def __init__(self, collection: Location, receipts: Receipts | None = None) -> None:
        super().__init__()
        self.store, self.receipts = Store.at(collection), receipts

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        self.store.check_free()
        self.store.claim()
        return batches | beam.Map(write_part, self.store, self.receipts or pending(self.store))
