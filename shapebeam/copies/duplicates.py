"""The `duplicates` command's function."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.outputs import marked_parquet, png_bytes
from shapebeam.base.ownership import mark_folder, own_file, own_folder
from shapebeam.base.storage import Location
from shapebeam.collection.snapshot import Collection
from shapebeam.copies.grouping import find_copies
from shapebeam.copies.leaks import leaking_groups, splits_of
from shapebeam.copies.masters import ranked_groups
from shapebeam.rendering import originals
from shapebeam.rendering.sheets import Tile, contact_sheet, outlined_image, silhouette_image
from shapebeam.schemas.captions import PLACE, caption, file_size

_SHEET_GROUPS, _SHEET_MEMBERS = 40, 10
_COLUMNS = ["id", "source", *PLACE, "label", "width", "height", "bytes"]


def copy_groups(collection: Collection) -> list[Array]:
    """The positions in each group, the best file first. The largest groups come first."""
    return ranked_groups(collection, find_copies(collection))


def duplicates(collection: Location, out: Location | None = None, *, across: str | None = None) -> pa.Table:
    """A row for each shape that has copies: its `group`, its size, and whether it is the `original`, the best file.

    `across` is `folder`, `source` or a field, and says which split a shape is in. Then only the groups that lie in
    several splits are listed, each row with its `split`, and whether it is `sure` to be a copy of the first.
    `out` names a folder for `duplicates.parquet` and a contact sheet.
    """
    folder = own_folder(out, "duplicates") if out else None
    opened = Collection(collection)
    splits = None if across is None else splits_of(opened, across)
    copies = find_copies(opened, cautious=splits is not None)
    groups = ranked_groups(opened, copies)
    if splits is not None:
        groups = leaking_groups(copies, groups, splits)
    positions = np.concatenate([np.empty(0, np.int64), *groups])
    numbers = np.arange(len(groups)).repeat(list(map(len, groups)) or 0)
    is_first = np.diff(numbers, prepend=-1) > 0
    table = opened.table(_COLUMNS).take(positions)
    table = table.add_column(0, "group", [numbers + 1]).add_column(1, "original", [is_first])
    if splits is not None:
        leaders = copies.leaders[positions]
        table = table.append_column("split", pc.take(splits, positions))
        table = table.append_column("sure", [leaders == leaders[is_first][numbers]])
    if folder:
        for name in ("duplicates.parquet", "sheet.png"):
            own_file(folder / name)
        mark_folder(folder, "duplicates")
        folder.write("duplicates.parquet", marked_parquet(table))
        folder.delete(["sheet.png"])
        if groups:
            folder.write("sheet.png", png_bytes(contact_sheet([_tiles(opened, g) for g in groups[:_SHEET_GROUPS]])))
    return table


def _tiles(collection: Collection, group: Array) -> list[Tile]:
    shown, tiles = group[:_SHEET_MEMBERS], []
    for row, shape in zip(
        collection.rows(shown, [*originals.COLUMNS, *_COLUMNS]), collection.shapes(shown), strict=True
    ):
        picture = originals.original_picture(row)
        image = outlined_image(picture, []) if picture else silhouette_image(shape)
        tiles.append(Tile(image, f"{caption(row)}\n{file_size(row)}"))
    return tiles
