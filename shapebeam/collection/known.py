"""Finding the rows of content that the collection has already, under whatever name."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import safetensors.numpy

from shapebeam.arrays import Array
from shapebeam.batch import Batch
from shapebeam.collection.census import Census
from shapebeam.collection.store import Store
from shapebeam.labels import labelled
from shapebeam.schemas.manifest import Manifest, Part
from shapebeam.schemas.tables import ORIGIN
from shapebeam.silhouettes.extract import origin_of
from shapebeam.storage import Folder, read_bytes


@dataclass(frozen=True)
class Known:
    """Small enough to travel in a transform. Each worker fetches the keys once."""

    store: Store
    version: int
    keys: str

    @classmethod
    def of(cls, store: Store, base: Manifest, census: Census, spool: Folder) -> "Known":
        """Files that also have a failure are left out, as reuse would lose it."""
        failed = store.table(base.failures, ["source", "member"])
        places = set(zip(*failed.to_pydict().values(), strict=True))
        usable = np.ones(len(census.rows), bool)
        if places:
            tables = store.tables(census.parts, ["source", "member"])
            for some, table in zip(census.by_part(usable), tables, strict=True):
                some[:] = [place not in places for place in zip(*table.to_pydict().values(), strict=True)]
        parts = np.arange(len(census.parts), dtype=np.int32).repeat([part.rows for part in census.parts])
        keys, first = np.unique(census.rows["content"][usable], return_index=True)
        spool.write("known", safetensors.numpy.save({"keys": keys, "parts": parts[usable][first]}))
        return cls(store, base.version, spool / "known")

    def reuse(self, batch: Batch) -> Batch:
        keys, places, parts = _load(self)
        wanted = np.array([entry.content_key for entry in batch.entries], np.int64)
        at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        found = keys[at] == wanted if len(keys) else np.zeros(len(wanted), bool)
        if not found.any():
            return batch
        tables = []
        for place in np.unique(places[at[found]]):
            table = self.store.table(parts[place])
            mine = wanted[found & (places[at] == place)]
            origins, rows, rows_of = [], [], _rows_by_content(table, set(mine.tolist()))
            for entry, key in zip(batch.entries, wanted.tolist(), strict=True):
                for (page, number), row in rows_of.get(key, {}).items():
                    origins.append(origin_of(entry, page, number))
                    rows.append(row)
            table = table.take(rows)
            for i, (field, values) in enumerate(zip(ORIGIN, zip(*origins, strict=True), strict=True)):
                table = table.set_column(i, field.name, pa.array(values, field.type))
            tables.append(table)
        rest = tuple(entry for entry, known in zip(batch.entries, found, strict=True) if not known)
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
def _load(known: Known) -> tuple[Array, Array, tuple[Part, ...]]:
    arrays = safetensors.numpy.load(read_bytes(known.keys))
    return arrays["keys"], arrays["parts"], known.store.manifest(known.version).features
