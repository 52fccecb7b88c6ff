"""The driver's notes on files and rows. DuckDB holds them in a fixed amount of memory, and the rest on disk."""

import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb
import pyarrow as pa

BATCH = 1 << 15
"""Rows that go in at a time."""
_SETTINGS: dict[str, Any] = {
    "memory_limit": "256MB",
    "threads": 2,  # Each needs its share of the memory.
    "preserve_insertion_order": False,
    "allocator_flush_threshold": "16MB",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


class Database:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="shapebeam-")
        self._connection = duckdb.connect(config=_SETTINGS | {"temp_directory": self._folder.name})
        self.run("SET enable_progress_bar = false")

    def close(self) -> None:
        self._connection.close()
        self._folder.cleanup()

    def run(self, statements: str, **tables: pa.Table) -> list[tuple[Any, ...]]:
        """The last statement's few rows. Each of `tables` is there under its name meanwhile."""
        for name, table in tables.items():
            self._connection.register(name, table)
        try:
            return self._connection.execute(statements).fetchall()
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise OSError(f"no room in {self._folder.name} (see TMPDIR): {str(error).splitlines()[0]}") from None
        finally:
            for name in tables:
                self._connection.unregister(name)

    def batches(self, query: str, size: int) -> Iterator[pa.RecordBatch]:
        with self._connection.cursor() as cursor:
            yield from cursor.sql(query).to_arrow_reader(size)

    def rows(self, query: str) -> Iterator[tuple[Any, ...]]:
        for batch in self.batches(query, 2048):
            yield from zip(*batch.to_pydict().values(), strict=True)


def table_of(rows: Sequence[Sequence[object]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()
