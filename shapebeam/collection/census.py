"""A few numbers for every row of some parts: enough to work out what a run changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from shapebeam.arrays import Array
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Part

_ROW = np.dtype([("id", "i8"), ("content", "i8"), ("source", "i8"), ("place", "i8")])


def codes(values: Iterable[object]) -> Array:
    """Stand-ins for a source's location, or for a pair of location and file. They last for one process."""
    return np.fromiter(map(hash, values), np.int64)


@dataclass(frozen=True)
class Census:
    parts: tuple[Part, ...]
    rows: Array

    @classmethod
    def of(cls, store: Store, parts: Sequence[Part]) -> "Census":
        rows, done = np.empty(sum(part.rows for part in parts), _ROW), 0
        for table in store.tables(parts, ["id", "content_key", "source", "file"]):
            some, done = rows[done : done + len(table)], done + len(table)
            sources, files = table["source"].to_pylist(), table["file"].to_pylist()
            some["id"], some["content"] = table["id"].to_numpy(), table["content_key"].to_numpy()
            some["source"], some["place"] = codes(sources), codes(zip(sources, files, strict=True))
        return cls(tuple(parts), rows)

    def __add__(self, other: "Census") -> "Census":
        return Census(self.parts + other.parts, np.concatenate([self.rows, other.rows]))

    def by_part(self, values: Array) -> list[Array]:
        return np.split(values, np.cumsum([part.rows for part in self.parts]))[:-1]
