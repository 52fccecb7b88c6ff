"""The `duplicates` command's function."""

import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.outputs import marked_parquet, png_bytes
from shapebeam.base.ownership import mark_folder, own_file, own_folder
from shapebeam.base.storage import Location
from shapebeam.collection.snapshot import Collection
from shapebeam.rendering import originals
from shapebeam.rendering.sheets import Tile, contact_sheet, outlined_image, silhouette_image
from shapebeam.schemas.captions import PLACE, caption
from shapebeam.typology.copies import find_copies

_SHEET_GROUPS, _SHEET_MEMBERS = 40, 10


def copy_groups(collection: Collection) -> list[Array]:
    """The positions in each group, the original first. The largest groups come first."""
    originals = find_copies(collection)
    order = np.lexsort((originals != np.arange(len(originals)), originals))
    order = order[np.bincount(originals)[originals[order]] > 1]
    groups = np.split(order, np.flatnonzero(np.diff(originals[order])) + 1) if len(order) else []
    return sorted(groups, key=len, reverse=True)


def duplicates(collection: Location, out: Location | None = None) -> pa.Table:
    """A row for each shape that has copies: its `group`, and whether it is the `original`, the largest copy.

    `out` names a folder for `duplicates.parquet` and a contact sheet.
    """
    folder = own_folder(out, "duplicates") if out else None
    opened = Collection(collection)
    groups = copy_groups(opened)
    positions = np.concatenate([np.empty(0, np.int64), *groups])
    numbers = np.arange(len(groups)).repeat(list(map(len, groups)) or 0)
    table = opened.table(["id", "source", *PLACE, "label"]).take(positions)
    table = table.add_column(0, "group", [numbers + 1]).add_column(1, "original", [np.diff(numbers, prepend=-1) > 0])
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
    for row, shape in zip(collection.rows(shown, [*originals.COLUMNS, *PLACE]), collection.shapes(shown), strict=True):
        picture = originals.original_picture(row)
        tiles.append(Tile(outlined_image(picture, []) if picture else silhouette_image(shape), caption(row)))
    return tiles
