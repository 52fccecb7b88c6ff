"""Writing a batch as a part of the features table, and reading parts back to revise them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shapebeam.arrays import Array, runs
from shapebeam.batch import Batch
from shapebeam.collection.receipts import NamedByWork, Receipts
from shapebeam.collection.store import Store
from shapebeam.descriptors import column_of
from shapebeam.geometry.shapes import Shapes
from shapebeam.labels import labelled
from shapebeam.schemas.manifest import Part, Receipt, Recipe
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import MODEL_COLUMNS, ROWS


def write_part(batch: Batch, store: Store, receipts: Receipts, standalone: bool = False) -> Receipt:
    """A `standalone` receipt also says what its rows are from, as no driver knows."""
    rows = batch.rows()
    order = [*ROWS.names, *map(column_of, batch.descriptors), *MODEL_COLUMNS]
    rows = rows.select([name for name in order if name in rows.column_names])
    receipt = Receipt(
        part=store.put_table("features", rows) if len(rows) else None,
        read=batch.read,
        reused=len(rows) - len(batch.table),
        skipped=batch.skipped,
        failures=batch.failures,
    )
    if standalone:
        if batch.model is None or batch.views is None:
            raise ValueError("WriteFeatures must come after RunSCN")
        recipe = Recipe(model=batch.model[1], descriptors=batch.descriptors, views=batch.views.count)
        receipt = receipt.replaced(sources=batch.sources, recipe=recipe, model_location=batch.model[0])
    receipts.leave(batch.name, receipt)
    return receipt


class Piece(NamedTuple):
    """What remains of a part."""

    part: Part
    dropped: bytes = b""
    """A bit for each row, or nothing if all remain."""

    @classmethod
    def without(cls, part: Part, positions: Array) -> "Piece":
        return cls(part, np.packbits(np.bincount(positions, minlength=part.rows)).tobytes())

    @property
    def rows(self) -> int:
        return self.part.rows - int.from_bytes(self.dropped).bit_count()

    def read(self, store: Store) -> list[pa.Table]:
        dropped = np.unpackbits(np.frombuffer(self.dropped or b"\0", np.uint8), count=self.part.rows)
        table = store.table(self.part)
        return [table[run] for run in runs(dropped == 0)]


@dataclass(frozen=True)
class Revision(NamedByWork):
    """A task: make one part out of stored ones, without their sources."""

    pieces: tuple[Piece, ...]
    recipe: Recipe
    sources: tuple[tuple[str, Source], ...] = ()
    """For naming the rows anew: each source by the location that the rows have now."""
    stale: tuple[str, ...] = ()
    """Columns to leave out, for later stages to compute again."""
    compute: bool = False

    @property
    def seconds(self) -> float:
        cost = 0.002 if "embedding" in self.stale else 3e-4 if self.compute else 2e-5
        return cost * sum(piece.part.rows for piece in self.pieces)

    @property
    def continues(self) -> Part | None:
        """The one part whose place in a shard this takes, if its vectors stay the same."""
        return self.pieces[0].part if len(self.pieces) == 1 and "embedding" not in self.stale else None

    def read(self, store: Store) -> Batch:
        table = pa.concat_tables(some for piece in self.pieces for some in piece.read(store)).combine_chunks()
        table = table.drop_columns([name for name in self.stale if name in table.column_names])
        if sources := dict(self.sources):
            locations = pa.array([sources[old].location for old in table["source"].to_pylist()], pa.string())
            table = labelled(table.set_column(ROWS.names.index("source"), "source", locations), sources.values())
        batch = Batch(self.name, table=table, descriptors=self.recipe.descriptors)
        return replace(batch, shapes=Shapes.from_arrow(table["shape"])) if self.compute else batch
