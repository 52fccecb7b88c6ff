"""Entries for what a program holds in memory, which needs no file and no decoding."""

from dataclasses import dataclass, field

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.outlines.outline import Outline
from shapebeam.silhouettes.pictures import Picture
from shapebeam.sources.entries import Entry


class Rings(list[Array]):
    """One shape's parts and holes. Its type tells it from a list of several outlines."""


@dataclass(frozen=True, slots=True)
class Decoded(Entry):
    """Its `content` is empty, and `value` takes that place."""

    value: Picture | Outline | Rings = field(kw_only=True)

    @property
    def arrays(self) -> list[Array]:
        if isinstance(self.value, Picture):
            layers = self.value.pixels, self.value.alpha, self.value.values
            return [layer for layer in layers if layer is not None]
        return self.value.rings if isinstance(self.value, Outline) else self.value

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def as_bytes(self) -> bytes:
        """What stands for its file in a row's hash."""
        is_mask = isinstance(self.value, Picture) and self.value.is_mask
        header = repr((type(self.value).__name__, is_mask, [array.shape for array in self.arrays]))
        return b"".join([header.encode(), *(np.ascontiguousarray(array).data for array in self.arrays)])
