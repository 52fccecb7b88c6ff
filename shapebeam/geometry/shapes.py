"""A batch of shapes, packed as the table stores them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.geometry import signatures
from shapebeam.geometry.contour import normalised
from shapebeam.geometry.rings import Shape
from shapebeam.schemas.tables import SHAPE


@dataclass(frozen=True, eq=False)
class Shapes:
    """Descriptors, views and embeddings are computed from this record alone.

    What several of them need is worked out once and kept.
    """

    points: Array
    ring_starts: Array
    """Where each ring starts in `points`, and where the last ends."""
    shape_starts: Array
    """Where each shape starts in `ring_starts`, and where the last ends."""
    _contours: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, shapes: Sequence[Shape]) -> "Shapes":
        rings = [ring for shape in shapes for ring in shape]
        points = np.concatenate([np.empty((0, 2)), *rings], dtype=np.float32)
        return cls(points, np.cumsum([0, *map(len, rings)]), np.cumsum([0, *map(len, shapes)]))

    @classmethod
    def from_arrow(cls, column: pa.Array | pa.ChunkedArray) -> "Shapes":
        shapes = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        rings = shapes.flatten()
        starts = [(offsets := level.offsets.to_numpy()) - np.int64(offsets[0]) for level in (rings, shapes)]
        return cls(rings.flatten().flatten().to_numpy().reshape(-1, 2), *starts)

    def to_arrow(self) -> pa.Array:
        points = pa.FixedSizeListArray.from_arrays(self.points.ravel(), 2)
        rings = pa.ListArray.from_arrays(self.ring_starts.astype(np.int32), points)
        return pa.ListArray.from_arrays(self.shape_starts.astype(np.int32), rings).cast(SHAPE)

    def __len__(self) -> int:
        return len(self.shape_starts) - 1

    def __getitem__(self, index: int) -> Shape:
        rings = range(self.shape_starts[index], self.shape_starts[index + 1])
        # Copies, as Numba would compile everything a second time for a table's read-only memory.
        return [self.points[self.ring_starts[ring] : self.ring_starts[ring + 1]].copy() for ring in rings]

    def __iter__(self) -> Iterator[Shape]:
        return map(self.__getitem__, range(len(self)))

    def take(self, rows: Array) -> "Shapes":
        return Shapes.of([self[row] for row in rows.tolist()])

    def contours(self, count: int) -> Array:
        """The normalised outer contour of each shape's largest part: (shapes, count, 2)."""
        if count not in self._contours:
            contours = np.empty((len(self), count, 2))
            points, outer = self.points.astype(np.float64), self.shape_starts[:-1]
            for i, (start, end) in enumerate(zip(*self.ring_starts[[outer, outer + 1]].tolist(), strict=True)):
                contours[i] = normalised(points[start:end], count)
            self._contours[count] = contours
        return self._contours[count]

    def complex_contours(self, count: int) -> Array:
        """The same points as x + iy: (shapes, count)."""
        return self.contours(count).view(np.complex128)[..., 0]

    def packed(self, index: int) -> tuple[Array, Array]:
        """One shape as `rings.packed` gives it."""
        starts = self.ring_starts[self.shape_starts[index] : self.shape_starts[index + 1] + 1]
        return self.points[starts[0] : starts[-1]].astype(np.float64), starts - starts[0]

    @cached_property
    def signatures(self) -> Array:
        return signatures.signatures(self.contours(4 * signatures.POINTS))
