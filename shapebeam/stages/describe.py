"""Adding descriptors and views to a batch."""

from dataclasses import replace

from shapebeam.descriptors import column_of, compute
from shapebeam.geometry.canvas import canvases
from shapebeam.model.views import Views
from shapebeam.schemas.tables import vector_column
from shapebeam.stages.batch import Batch


def describe(batch: Batch, specs: tuple[str, ...]) -> Batch:
    """Add the columns that the batch lacks."""
    batch = batch.in_step()
    missing = [spec for spec in specs if column_of(spec) not in batch.table.column_names]
    columns = {column_of(spec): vector_column(compute(spec, batch.shapes)) for spec in missing}
    return replace(batch.with_columns(columns), descriptors=specs)


def with_views(batch: Batch, count: int) -> Batch:
    batch = batch.in_step()
    return replace(batch, views=Views(canvases(batch.shapes), count))
