"""Writing a batch as a part of the features table, with its receipt."""

import uuid

import pyarrow as pa

from shapebeam.collection.receipts import Receipts
from shapebeam.collection.store import Store
from shapebeam.descriptors import column_of
from shapebeam.schemas.manifest import Receipt, Recipe
from shapebeam.schemas.tables import MODEL_COLUMNS, ROWS
from shapebeam.stages.batch import Batch

_PART_ROWS = 512


def write_part(batch: Batch, store: Store, receipts: Receipts) -> Receipt:
    name, rows = batch.name, batch.rows()
    order = [*ROWS.names, *map(column_of, batch.descriptors), *MODEL_COLUMNS]
    rows = rows.select([name for name in order if name in rows.column_names])
    recipe = None
    if batch.model and batch.views:
        recipe = Recipe(model=batch.model[1], descriptors=batch.descriptors, views=batch.views.count)
    if receipts.are_pending:
        if recipe is None:
            raise ValueError("WriteFeatures must come after RunSCN")
        # A user's pipeline holds no lease. Its files are made unique, so that none passes for an expired one.
        name = uuid.uuid4().hex
        rows = rows.replace_schema_metadata({"receipt": name})
    starts, accounted = range(0, len(batch.postponed), _PART_ROWS), _files_among(rows) + _files_among(batch.postponed)
    receipt = Receipt(
        part=store.put_table("features", rows) if len(rows) else None,
        postponed=tuple(store.put_table("features", batch.postponed.slice(start, _PART_ROWS)) for start in starts),
        read=batch.read,
        reused=len(rows) - len(batch.table),
        unaccounted=max(batch.read - accounted - len(batch.failures), 0) if batch.read else 0,
        relabelled=batch.relabelled,
        uncatalogued=batch.uncatalogued,
        skipped=batch.skipped,
        failures=batch.failures,
        sources=batch.sources,
        stamps=batch.files if receipts.are_pending else (),
        recipe=recipe,
        model_location=batch.model[0] if batch.model else None,
    )
    receipts.leave(name, receipt)
    return receipt


def _files_among(rows: pa.Table) -> int:
    return len(set(zip(*rows.select(["source", "member", "repeat"]).to_pydict().values(), strict=True)))
