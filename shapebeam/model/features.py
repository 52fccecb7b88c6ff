"""Shapes together with whichever of their vectors are asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from shapebeam import descriptors
from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.methods import VECTORS

Embed = Callable[[Shapes], dict[str, Array]]
"""Gives each of VECTORS."""


@dataclass
class Features:
    shapes: Shapes
    embed: Embed
    known: dict[str, Array] = field(default_factory=dict)
    """Descriptors by their spec, as the table has them, and VECTORS. The rest is computed when needed."""

    def __len__(self) -> int:
        return len(self.shapes)

    def raw(self, name: str) -> Array:
        if name not in self.known:
            self.known |= self.embed(self.shapes) if name in VECTORS else {name: descriptors.compute(name, self.shapes)}
        return self.known[name]

    def __getitem__(self, name: str) -> Array:
        """In the form that Euclidean distance suits."""
        values = self.raw(name)
        return values if name in VECTORS else descriptors.REGISTRY[descriptors.column_of(name)].comparable(values)

    def joined(self, names: Sequence[str]) -> Array:
        return np.concatenate([self[name] for name in names], axis=1, dtype=np.float32)

    def take(self, rows: Array) -> "Features":
        return Features(self.shapes.take(rows), self.embed, {name: values[rows] for name, values in self.known.items()})
