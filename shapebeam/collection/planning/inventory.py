"""Where each row of some parts came from and what it holds: enough to work out what a run changes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from shapebeam.collection.planning.database import BATCH, Database
from shapebeam.collection.registers import Registers
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.tables import ROWS

_COLUMNS = ["id", "content_key", "extraction", "source", "file", "member", "repeat", "page", "object"]
_SCHEMA = pa.schema([*map(ROWS.field, _COLUMNS), ("part", pa.int32()), ("serial", pa.int64())])


class Inventory:
    """The table `inventory`. A row's `part` is its place in `parts`, and its `serial` counts through all of them."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.parts: list[Part] = []
        self.starts = [0]
        """The serial of each part's first row, and of the next row to come."""
        database.run("CREATE TABLE inventory AS FROM nothing", nothing=_SCHEMA.empty_table())

    def rows_by_source(self, parts: int) -> dict[str, int]:
        """In the first so many parts."""
        return dict(self.database.run(f"SELECT source, count(*) FROM inventory WHERE part < {parts} GROUP BY source"))

    def add(self, parts: Sequence[Part], registers: Registers) -> None:
        first, waiting = len(self.parts), list[pa.Table]()
        for part in parts:
            self.parts.append(part)
            self.starts.append(self.starts[-1] + part.rows)
        starts = np.array(self.starts)
        for table in registers.read(parts, _COLUMNS):
            numbers = table["part"].to_numpy() + np.int32(first)
            serials = starts[numbers] + table["row"].to_numpy()
            waiting.append(pa.table([*table.select(_COLUMNS).columns, numbers, serials], schema=_SCHEMA))
            if sum(map(len, waiting)) >= BATCH:
                self._insert(waiting)
                waiting = []
        self._insert(waiting)

    def _insert(self, tables: list[pa.Table]) -> None:
        if tables:
            self.database.run("INSERT INTO inventory FROM counted", counted=pa.concat_tables(tables))
