"""The one record that passes through every stage."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from shapebeam.base.errors import UsageError
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.views import Views
from shapebeam.schemas.manifest import ReadFile
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import ROWS, Failure
from shapebeam.sources.entries import Entry

_MOST_ROWS = 2048


@dataclass(frozen=True)
class Batch:
    """Some hundreds of files on their way to becoming rows.

    Failures travel with the batch, because Beam's Dask runner mixes up tagged outputs.
    """

    name: str
    entries: tuple[Entry, ...] = ()
    """The files, until their silhouettes are extracted."""
    table: pa.Table = field(default_factory=ROWS.empty_table)
    """A row a shape. Each stage adds its columns."""
    shapes: Shapes = field(default_factory=lambda: Shapes.of([]))
    """The table's shapes, ready to compute with."""
    views: Views | None = None
    reused: pa.Table | None = None
    """Further rows, whose content was known already and is complete."""
    postponed: pa.Table = field(default_factory=ROWS.empty_table)
    """Further rows, which are too many for one worker to compute."""
    failures: tuple[Failure, ...] = ()
    read: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    sources: tuple[Source, ...] = ()
    files: tuple[ReadFile, ...] = ()
    """The files on storage that it was read from."""
    relabelled: int = 0
    """Stored rows whose label, fields or sizes have changed."""
    uncatalogued: Counter[str] = field(default_factory=Counter)
    """Of those, by source, the rows that have lost their catalogue's label or all their fields."""
    descriptors: tuple[str, ...] = ()
    model: tuple[str, str] | None = None
    """The folder and fingerprint of the model that made the embeddings."""

    def with_columns(self, columns: dict[str, pa.Array]) -> "Batch":
        kept = {name: self.table[name] for name in self.table.column_names}
        return replace(self, table=pa.table(kept | columns))

    def filter(self, keep: ArrayLike) -> "Batch":
        """The rows for which `keep` is true, with their shapes and views. Those left out are counted as skipped."""
        if self.entries:
            raise UsageError("a batch has no rows to filter before ExtractSilhouettes")
        chosen = np.asarray(keep)
        if chosen.shape != (len(self.table),):
            raise UsageError(f"a filter needs one truth value for each of the batch's {len(self.table)} rows")
        rows, batch = np.flatnonzero(chosen), self.in_step()
        views = batch.views and replace(batch.views, canvases=batch.views.canvases[rows])
        skipped = self.skipped + Counter({"filtered out": len(chosen) - len(rows)})
        return replace(self, table=self.table.take(rows), shapes=batch.shapes.take(rows), views=views, skipped=skipped)

    def in_step(self) -> "Batch":
        """With the shapes and views of its table, in case a user's own step has changed that."""
        shapes = Shapes.from_arrow(self.table["shape"]) if len(self.table) else Shapes.of([])
        if shapes.to_arrow().equals(self.shapes.to_arrow()):
            return self
        return replace(self, shapes=shapes, views=self.views and Views(canvases(shapes), self.views.count))

    def postponing_excess(self) -> "Batch":
        """One file may hold thousands of shapes. Those are stored as they are, to be shared among the workers."""
        if len(self.table) <= _MOST_ROWS:
            return self
        return replace(self, table=ROWS.empty_table(), shapes=Shapes.of([]), postponed=self.table)

    def rows(self) -> pa.Table:
        """The new rows and the reused ones."""
        if self.reused is None:
            return self.table
        return pa.concat_tables([self.table, self.reused.select(self.table.column_names).cast(self.table.schema)])
