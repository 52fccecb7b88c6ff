"""Where each row of some parts came from and what it holds: enough to work out what a run changes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from shapebeam.collection.planning.database import BATCH, Database
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.tables import ROWS

_COLUMNS = ["id", "content_key", "extraction", "source", "file", "member", "repeat", "page", "object"]
_SCHEMA = pa.schema([*map(ROWS.field, _COLUMNS), ("part", pa.int32()), ("serial", pa.int64())])


class Inventory:
    """The table `inventory`. A row's `part` is its place in `parts`, and its `serial` counts through all of them."""

    def __init__(self, database: Database, store: Store) -> None:
        self.database, self.store = database, store
        self.parts: list[Part] = []
        self.starts = [0]
        """The serial of each part's first row, and of the next row to come."""
        database.run("CREATE TABLE inventory AS FROM nothing", nothing=_SCHEMA.empty_table())

    def rows_by_source(self, parts: int) -> dict[str, int]:
        """In the first so many parts."""
        return dict(self.database.run(f"SELECT source, count(*) FROM inventory WHERE part < {parts} GROUP BY source"))

    def add(self, parts: Sequence[Part]) -> None:
        waiting, flushed = [], self.starts[-1]
        for left, (part, table) in enumerate(zip(parts, self.store.tables(parts, _COLUMNS), strict=True), -len(parts)):
            numbers = np.full(part.rows, len(self.parts), np.int32), self.starts[-1] + np.arange(part.rows)
            waiting.append(pa.table([*table.columns, *numbers], schema=_SCHEMA))
            self.parts.append(part)
            self.starts.append(self.starts[-1] + part.rows)
            if self.starts[-1] - flushed >= BATCH or left == -1:
                self.database.run("INSERT INTO inventory FROM counted", counted=pa.concat_tables(waiting))
                waiting, flushed = [], self.starts[-1]
