"""Reading stored parts back into a batch, to be written again without their sources."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa

from shapebeam.collection.planning.revisions import Revision
from shapebeam.collection.store import Store
from shapebeam.geometry.shapes import Shapes
from shapebeam.labels import NAMES, labelled
from shapebeam.labels.corrected import with_own_names
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import ROWS
from shapebeam.stages.batch import Batch


def read_revision(task: Revision, store: Store) -> Batch:
    tables = (some.replace_schema_metadata() for remnant in task.remnants for some in remnant.read(store))
    table = pa.concat_tables(tables).combine_chunks()
    table = table.drop_columns([name for name in task.stale if name in table.column_names])
    batch = Batch(task.name, table=table, descriptors=task.recipe.descriptors)
    if task.sources:
        batch = _relabelled(batch, dict(task.sources))
    return replace(batch, shapes=Shapes.from_arrow(table["shape"])) if task.compute else batch


def _relabelled(batch: Batch, sources: dict[str, Source]) -> Batch:
    locations = [sources[old].location for old in batch.table["source"].to_pylist()]
    moved = batch.table.set_column(ROWS.names.index("source"), "source", pa.array(locations, pa.string()))
    table = labelled(moved, sources.values())
    changed, uncatalogued = 0, Counter[str]()
    before, after = (rows.select([*NAMES, "scale"]).to_pylist() for rows in (with_own_names(batch.table), table))
    for location, old, new in zip(locations, before, after, strict=True):
        changed += old != new
        lost_label = old["label_from"] == "catalogue" and new["label_from"] != "catalogue"
        if lost_label or (old["fields"] and not new["fields"]):
            uncatalogued[location] += 1
    return replace(batch, table=table, relabelled=changed, uncatalogued=uncatalogued)
