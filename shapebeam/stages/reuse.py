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
    """The keys in order, each with the number of a part that has it."""

    @classmethod
    def of(cls, inventory: Inventory, failures: Sequence[Failure], spool: Folder) -> "Known | None":
        """Older rows are left out, and so are files that also have a failure, as reuse would lose it."""
        members = table_of([(failure.source, failure.member) for failure in failures], _MEMBERS)
        inventory.database.run("CREATE TABLE failed AS FROM members", members=members)
        query = f"""
            SELECT content_key, part FROM inventory ANTI JOIN failed USING (source, member)
            WHERE extraction = {EXTRACTION} ORDER BY ALL
        """
        files: list[str] = []
        for batch in inventory.database.batches(query, 1 << 19):
            name = f"known-{len(files)}"
            spool.write(name, np.rec.fromarrays([column.to_numpy() for column in batch.columns], _KEY).tobytes())
            files.append(spool / name)
        spool.write("parts", _PARTS.dump_json(inventory.parts), durable=False)
        return cls(inventory.store, spool / "parts", tuple(files)) if files else None

    def reuse(self, batch: Batch) -> Batch:
        known, parts = _load(self)
        wanted = np.array([entry.content_key for entry in batch.entries], np.int64)
        nearest = known[np.searchsorted(known["key"], wanted).clip(max=len(known) - 1)]
        found, places = nearest["key"] == wanted, nearest["part"]
        if not found.any():
            return batch
        tables = []
        for place in np.unique(places[found]):
            table = self.store.table(parts[place])
            mine = wanted[found & (places == place)]
            origins, rows, rows_of = [], [], _rows_by_content(table, set(mine.tolist()))
            for entry, key in zip(batch.entries, wanted.tolist(), strict=True):
                for (page, number), row in rows_of.get(key, {}).items():
                    origins.append(origin_of(entry, page, number))
                    rows.append(row)
            table = table.take(rows).replace_schema_metadata()
            for i, (field, values) in enumerate(zip(ORIGIN, zip(*origins, strict=True), strict=True)):
                table = table.set_column(i, field.name, pa.array(values, field.type))
            tables.append(table)
        rest = tuple(entry for entry, reused in zip(batch.entries, found, strict=True) if not reused)
        return replace(batch, entries=rest, reused=labelled(pa.concat_tables(tables), batch.sources))


def _rows_by_content(table: pa.Table, keys: set[int]) -> dict[int, dict[tuple[int, int], int]]:
    """A row for each page and object of each content, however many copies there are."""
    rows: dict[int, dict[tuple[int, int], int]] = defaultdict(dict)
    columns = table.select(["content_key", "page", "object"]).to_pydict().values()
    for row, (key, page, number) in enumerate(zip(*columns, strict=True)):
        if key in keys:
            rows[key][page, number] = row
    return rows


@lru_cache(maxsize=1)
def _load(known: Known) -> tuple[Array, list[Part]]:
    with tempfile.TemporaryFile() as copy:
        copy.writelines(map(read_bytes, known.files))
        copy.flush()
        return np.memmap(copy, _KEY, "r"), _PARTS.validate_json(read_bytes(known.parts))
