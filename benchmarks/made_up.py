"""Jobs whose workers make rows up instead of computing them, so that very large collections take minutes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pyarrow as pa

from shapebeam.collection.receipts import Receipts
from shapebeam.collection.registers import Registration
from shapebeam.generated import generate
from shapebeam.geometry.shapes import Shapes
from shapebeam.pipelines.chains import Chains
from shapebeam.schemas.manifest import Receipt, Shard
from shapebeam.schemas.tables import EXTRACTION, ROWS, hash63
from shapebeam.sources.stored_units import StoredUnit
from shapebeam.sources.units import UNIT_FILES, Unit
from shapebeam.stages.extract import origin_of

_DIMENSIONS = 256
_IDLE_STAGES = 8  # So that the driver builds as long a pipeline as it does for real pictures.


@dataclass(frozen=True)
class _MadeUp(Chains):
    is_searchable: bool = True

    def ingest(self, units: Any) -> Any:
        import apache_beam as beam

        for stage in range(_IDLE_STAGES):
            units |= f"Idle {stage}" >> beam.Map(lambda unit: unit)
        return units | beam.Map(self._write_rows)

    def store_files(self, tasks: Any) -> Any:
        import apache_beam as beam

        return super().store_files(tasks) if self.is_searchable else tasks | beam.Map(self._store_no_shard)

    def _write_rows(self, unit: Unit | StoredUnit) -> None:
        entries = [replace(entry, sha256=f"{hash63(entry.member):064x}") for entry in unit.loaded().entries]
        origins = [origin_of(entry, 0, 0) for entry in entries]
        known: dict[str, Any] = {name: [origin[name] for origin in origins] for name in origins[0]}
        known |= {"sha256": [e.sha256 for e in entries], "content_key": [e.content_key for e in entries]}
        known["label"] = [f"class {identity % 70}" for identity in known["id"]]
        same = {"extraction": EXTRACTION, "confidence": 1.0, "method": "mask", "page": 0, "object": 0, "box": [0] * 4}
        known |= {name: [value] * len(entries) for name, value in same.items()}
        if self.is_searchable:
            known["shape"] = _shapes()[: len(entries)]
        table = pa.table(
            {field.name: known.get(field.name, pa.nulls(len(entries), field.type)) for field in ROWS}, ROWS
        )
        if self.is_searchable:
            table = table.append_column("embedding", _embeddings(len(entries), known["id"][0]))
        part = self.store.put_table("features", table)
        receipt = Receipt(part=part, read=len(entries), sources=(entries[0].source,), recipe=self.recipe)
        Receipts(self.store).leave(unit.name, receipt)

    def _store_no_shard(self, task: Any) -> None:
        if isinstance(task, Registration):
            receipt = Receipt(new_register=task.run(self.store))
        else:
            index = self.store.put("shards", "faiss", task.name.encode())
            receipt = Receipt(shard=Shard(index=index, pages=(), kind="Flat", recall=1, oversampling=1, built=0))
        Receipts(self.store).leave(task.name, receipt)


@cache
def _shapes() -> pa.Array:
    return Shapes.of([generate(species, 0, 160) for species in range(UNIT_FILES)]).to_arrow()


def _embeddings(count: int, seed: int) -> pa.Array:
    """Like real ones, they vary most in their first components."""
    vectors = np.random.default_rng(seed).normal(size=(count, _DIMENSIONS)) / np.arange(1, _DIMENSIONS + 1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), _DIMENSIONS)


@contextmanager
def making_rows_up(is_searchable: bool) -> Iterator[None]:
    """Archives are listed as ever, but no picture is read. Unless it `is_searchable`, rows have only their names."""
    with (
        mock.patch("shapebeam.pipelines.work.Chains", partial(_MadeUp, is_searchable=is_searchable)),
        mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])),  # The workers import this module.
    ):
        yield


def linked_archives(archive: Path, folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:05}.tar").symlink_to(archive)
    return folder
