"""The shapes of a collection that a study is about."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.storage import Location
from shapebeam.collection.filters import Filter, column_or_field
from shapebeam.collection.snapshot import Collection
from shapebeam.geometry.rings import transformed
from shapebeam.geometry.shapes import Shapes
from shapebeam.morphometrics.alignment import LIMITS
from shapebeam.schemas.captions import PLACE

IDENTITY = ["id", "source", *PLACE, "label"]
SIZES = ["shape_length", "shape_width", "shape_area", "unit"]
_MIRRORS = ("auto", "never", "best")
_STEP = 4096


def sampled(positions: Array, most: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(positions)[:most])


@dataclass(frozen=True)
class Selection:
    collection: Collection
    positions: Array
    turn: str
    mirror: str
    """As the user gave it: a word, or a condition."""
    flipped: Array
    """The shapes that meet that condition. They are mirrored as they are read."""

    @classmethod
    def of(cls, collection: Location, where: Iterable[str] | str | None, turn: str, mirror: str) -> "Selection":
        if turn != "auto" and turn not in LIMITS:
            raise UsageError("--turn is auto, none, slight or any")
        if not isinstance(mirror, str) or (mirror not in _MIRRORS and not set(mirror) & set("=<>")):
            raise UsageError("--mirror is auto, never, best, or a condition such as side=left")
        opened = Collection(collection)
        positions = _matching(opened, Filter.parse(where))
        # In the order of their ids, so that how the collection is stored has no bearing on the results.
        positions = positions[np.argsort(opened.ids[positions])]
        flipped = np.zeros(len(positions), bool)
        if mirror not in _MIRRORS:
            flipped = np.isin(positions, _matching(opened, Filter.parse(mirror)))
        return cls(opened, positions, turn, mirror, flipped)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def fitted_mirror(self) -> str:
        """What is left for the alignment to do."""
        return self.mirror if self.mirror in _MIRRORS else "never"

    def only(self, rows: Array) -> "Selection":
        return Selection(self.collection, self.positions[rows], self.turn, self.mirror, self.flipped[rows])

    def shapes(self, most: int) -> Shapes:
        """All of them, or a random sample."""
        rows = sampled(np.arange(len(self)), most)
        shapes = self.collection.shapes(self.positions[rows])
        if not self.flipped[rows].any():
            return shapes
        left_right, pairs = np.diag([-1.0, 1.0]), zip(shapes, self.flipped[rows], strict=True)
        return Shapes.of([transformed(shape, left_right) if is_flipped else shape for shape, is_flipped in pairs])

    def batches(self) -> Iterator[tuple[slice, Shapes]]:
        for start in range(0, len(self), _STEP):
            rows = slice(start, start + _STEP)
            yield rows, self.only(np.arange(len(self))[rows]).shapes(_STEP)

    def table(self, columns: list[str]) -> pa.Table:
        return self.collection.table(columns).take(self.positions)

    def values(self, name: str) -> pa.ChunkedArray:
        """Of a field, or of anything else that `--where` knows. A name that no shape has is an error."""
        wanted = Filter(((name, "!=", ""),))
        pages = self.collection.table(["fields", *wanted.columns]).to_batches()
        wanted = wanted.with_known_names(pages, self.collection.manifest.labels.fields)
        table = self.table(["fields", *wanted.columns])
        return column_or_field(table, wanted.conditions[0][0])


def _matching(collection: Collection, where: Filter | None) -> Array:
    if where is None:
        return np.arange(len(collection))
    if not len(positions := collection.matching(where)):
        raise ShapebeamError(collection.why_none(where))
    return positions
