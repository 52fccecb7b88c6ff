"""Finding the rows of content that the collection has already, under whatever name."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from shapebeam.base.arrays import Array
from shapebeam.base.storage import Folder, read_bytes
from shapebeam.collection.planning.database import table_of
from shapebeam.collection.planning.inventory import Inventory
from shapebeam.collection.store import Store
from shapebeam.labels import labelled
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.tables import EXTRACTION, ORIGIN, Failure
from shapebeam.stages.batch import Batch
from shapebeam.stages.extract import origin_of

_KEY = np.dtype([("key", "i8"), ("part", "i8")])
_PARTS = TypeAdapter(list[Part])
_MEMBERS = pa.schema({"source": pa.string(), "member": pa.string()})


@dataclass(frozen=True)
class Known:
    """Small enough to travel in a transform. Each worker fetches the keys once, to its own disk."""

    store: Store
    parts: str
    """A file that lists the table's parts."""
    files: tuple[str, ...]
    """The keys in order, each with the numbers of the parts that have its rows."""

    @classmethod
    def of(cls, store: Store, inventory: Inventory, failures: Sequence[Failure], spool: Folder) -> "Known | None":
        """Older rows are left out, and so are files that also have a failure, as reuse would lose it."""
        members = table_of([(failure.source, failure.member) for failure in failures], _MEMBERS)
        inventory.database.run("CREATE TABLE failed AS FROM members", members=members)
        # The parts of one copy of each content are enough.
        query = f"""
            SELECT DISTINCT content_key, part FROM (
                FROM inventory ANTI JOIN failed USING (source, member) WHERE extraction = {EXTRACTION}
                QUALIFY row_number() OVER (PARTITION BY content_key, page, object ORDER BY part) = 1
            )
            ORDER BY ALL
        """
        files: list[str] = []
        for batch in inventory.database.batches(query, 1 << 19):
            name = f"known-{len(files)}"
            spool.write(name, np.rec.fromarrays([column.to_numpy() for column in batch.columns], _KEY).tobytes())
            files.append(spool / name)
        spool.write("parts", _PARTS.dump_json(inventory.parts), durable=False)
        return cls(store, spool / "parts", tuple(files)) if files else None

    def reuse(self, batch: Batch) -> Batch:
        known, parts = _load(self)
        wanted = np.array([entry.content_key for entry in batch.entries], np.int64)
        starts, ends = (np.searchsorted(known["key"], wanted, side) for side in ("left", "right"))
        found = ends > starts
        if not found.any():
            return batch
        # A file's rows may be spread over several parts, and any of them may hold those of its copies too.
        entries, needed = defaultdict(list), defaultdict(set)
        for i in np.flatnonzero(found):
            entries[key := int(wanted[i])].append(batch.entries[i])
            for place in known["part"][starts[i] : ends[i]]:
                needed[int(place)].add(key)
        tables, taken = [], set[tuple[int, int, int]]()
        for place in sorted(needed):
            table = self.store.table(parts[place])
            own = {shape: row for shape, row in _rows_by_content(table, needed[place]).items() if shape not in taken}
            taken |= own.keys()
            rows = [(row, origin_of(entry, *shape)) for (key, *shape), row in own.items() for entry in entries[key]]
            if rows:
                tables.append(_renamed(table, rows))
        rest = tuple(entry for entry, reused in zip(batch.entries, found, strict=True) if not reused)
        return replace(batch, entries=rest, reused=labelled(pa.concat_tables(tables), batch.sources))


def _rows_by_content(table: pa.Table, keys: set[int]) -> dict[tuple[int, int, int], int]:
    """A row for each content, page and object, however many copies there are."""
    shapes = zip(*table.select(["content_key", "page", "object"]).to_pydict().values(), strict=True)
    return {shape: row for row, shape in enumerate(shapes) if shape[0] in keys}


def _renamed(table: pa.Table, rows: list[tuple[int, dict[str, object]]]) -> pa.Table:
    """These rows, each with the values of the ORIGIN columns that stand beside its number."""
    table = table.take([row for row, _ in rows]).replace_schema_metadata()
    for i, field in enumerate(ORIGIN):
        table = table.set_column(i, field.name, pa.array([origin.get(field.name) for _, origin in rows], field.type))
    return table


@lru_cache(maxsize=1)
def _load(known: Known) -> tuple[Array, list[Part]]:
    with tempfile.TemporaryFile() as copy:
        copy.writelines(map(read_bytes, known.files))
        copy.flush()
        return np.memmap(copy, _KEY, "r"), _PARTS.validate_json(read_bytes(known.parts))
