"""Registers: the names and keys of many parts' rows, in one file.

Every commit needs those columns of all the rows, and opening thousands of parts would take most of its time.
A register holds nothing that its parts do not, so it can always be made again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array, runs
from shapebeam.collection.receipts import NamedByWork
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Part, Register
from shapebeam.schemas.tables import ORIGIN

COLUMNS = [
    *ORIGIN.names,
    *("sha256", "content_key", "extraction", "page", "object", "object_name", "notes"),
    *("method", "confidence", "box", "unit", "correction", "uncorrected_box"),
]
FEWEST_PARTS = 64
_MOST_PARTS = 256


@dataclass(frozen=True)
class Registration(NamedByWork):
    """A task: write a register."""

    parts: tuple[Part, ...]

    @property
    def seconds(self) -> float:
        return 0.003 * len(self.parts)

    def run(self, store: Store) -> Register:
        table = pa.concat_tables(store.tables(self.parts, COLUMNS)).replace_schema_metadata()
        parts = {part.path: part.rows for part in self.parts}
        return Register(**dict(store.put_table("registers", table)), parts=parts)


@dataclass(frozen=True)
class Registers:
    store: Store
    files: tuple[Register, ...] = ()

    def read(self, parts: Sequence[Part], columns: Sequence[str]) -> Iterator[pa.Table]:
        """Some of `COLUMNS` for all the rows of `parts`, in no fixed order.

        The added column `part` is a place in `parts`, and `row` is a place in that part.
        """
        places, unread = {part.path: place for place, part in enumerate(parts)}, set(range(len(parts)))
        for register in self.files:
            own = np.array([places.pop(path, -1) for path in register.parts])
            if (own >= 0).any():
                unread -= set(own.tolist())
                table = _numbered(self.store.table(register, columns), own, np.array([*register.parts.values()]))
                yield pa.concat_tables([table[:0], *(table[run] for run in runs(table["part"].to_numpy() >= 0))])
        rest = sorted(unread)
        for place, table in zip(rest, self.store.tables([parts[place] for place in rest], columns), strict=True):
            yield _numbered(table, np.array([place]), np.array([len(table)]))

    def worth_keeping(self, parts: Sequence[Part]) -> "Registers":
        """Those of whose parts at least half are among these."""
        paths = {part.path for part in parts}
        kept = (file for file in self.files if 2 * len(paths & file.parts.keys()) >= len(file.parts))
        return Registers(self.store, tuple(kept))

    def lacking(self, parts: Sequence[Part]) -> list[Registration]:
        """The tasks that register the other parts, if those are many."""
        covered = {path for file in self.files for path in file.parts}
        others = list({part.path: part for part in parts if part.path not in covered}.values())
        if len(others) < FEWEST_PARTS:
            return []
        groups = np.array_split(np.arange(len(others)), -(-len(others) // _MOST_PARTS))
        return [Registration(tuple(others[place] for place in group)) for group in groups]


def _numbered(table: pa.Table, places: Array, sizes: Array) -> pa.Table:
    rows = np.arange(len(table)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return table.append_column("part", [np.repeat(places, sizes).astype(np.int32)]).append_column("row", [rows])
