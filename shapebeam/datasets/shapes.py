"""The table of a data set's shapes, which `train` reads and the next run of `prepare` follows."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.schemas.dataset import SplitSettings
from shapebeam.schemas.tables import TEXT_MAP, hash63
from shapebeam.splitting.groups import COLUMNS

_FOLDERS = r"^(\w+:)?[/\\].*[/\\]"  # Of an absolute path.


def shapes_table(collection: Collection, splits: Array, splitting: SplitSettings, earlier: pa.Table | None) -> pa.Table:
    """It may be published with the views, so it names no folder outside the sources, and no field but the group's.

    Of a shape that is gone, only the hashes stay by which it would get its split back.
    """
    table = collection.table(COLUMNS).append_column("split", [splits])
    name = (splitting.group or "").removeprefix("fields.")
    values = pc.map_lookup(table["fields"], pa.scalar(name), "first").to_pylist()
    public = {
        "source": pc.replace_substring_regex(table["source"], "^.*/", ""),
        "fields": pa.array([{name: _without_folders(value)} if value else {} for value in values], TEXT_MAP),
        "object_name": pc.replace_substring_regex(table["object_name"], _FOLDERS, ""),
    }
    table = pa.table({column: public.get(column, table[column]) for column in table.column_names})
    table = table.append_column("current", [np.ones(len(table), bool)])
    if earlier is None:
        return table
    gone = earlier.filter(pc.invert(pc.is_in(earlier["id"], table["id"].combine_chunks())))
    gone = gone.select(["id", "sha256", "page", "object", "method", "split"]).replace_schema_metadata()
    gone = gone.append_column("current", [np.zeros(len(gone), bool)])
    return pa.concat_tables([table, gone], promote_options="default")


def _without_folders(value: str) -> str:
    return f"{hash63(value):x}" if re.match(_FOLDERS, value) else value
