"""Giving each shape of a collection its split, so that nothing leaks from one to another."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.copies.grouping import find_copies
from shapebeam.schemas.dataset import SIDES, SplitSettings
from shapebeam.schemas.tables import hash63
from shapebeam.splitting.groups import group_values, image_keys
from shapebeam.splitting.splits import connected, split_groups

KEYS = ["id", "member", "label", "fields", "sha256", "page", "object", "method"]


@dataclass(frozen=True)
class Placing:
    """Arrays with a value for each position of the collection."""

    classes: tuple[str, ...]
    labels: Array
    """The number of classes stands for no label."""
    groups: Array
    sides: Array
    """-1 for a new shape that would have joined two splits."""
    order: Array
    """Seeded, and made of the content alone, so that it is the same wherever the files lie."""


def place(collection: Collection, settings: SplitSettings, earlier: pa.Table | None) -> Placing:
    table = collection.table(KEYS)
    names = pc.drop_null(pc.unique(table["label"])).sort()
    labels = pc.index_in(table["label"], names).fill_null(len(names)).to_numpy()
    images = _hashed(table, settings.seed)
    shared = [group_values(table, settings.group)] if settings.group else []
    found = find_copies(collection, cautious=True)
    copies = None if settings.identical_only else np.r_[np.c_[np.arange(len(table)), found.leaders], found.possible]
    groups = connected(len(table), [images, *shared], copies)
    fixed = np.full(len(table), -1) if earlier is None else _earlier_sides(table, images, earlier, settings)

    lowest, highest = np.full(groups.max() + 1, 9), np.full(groups.max() + 1, -1)
    np.minimum.at(lowest, groups[fixed >= 0], fixed[fixed >= 0])
    np.maximum.at(highest, groups, fixed)
    usable = (highest <= lowest)[groups]
    if earlier is not None:
        usable |= np.isin(collection.ids, earlier["id"])
    order = np.array(
        [hash63(*key) for key in zip(images, table["object"].to_numpy(), table["member"].to_numpy(), strict=True)]
    )
    sides = np.full(len(table), -1)
    sides[usable] = split_groups(labels[usable], groups[usable], np.array(settings.split), order[usable], fixed[usable])
    return Placing(tuple(names.to_pylist()), labels, groups, sides, order)


def _hashed(table: pa.Table, seed: int) -> list[int]:
    return [hash63(seed, *key) for rows in table.to_batches(8192) for key in image_keys(rows)]


def _earlier_sides(table: pa.Table, images: list[int], earlier: pa.Table, settings: SplitSettings) -> Array:
    """A shape stays where it was, whether its file has since been renamed or retouched."""
    sides = list(map(SIDES[len(settings.split)].index, earlier["split"].to_pylist()))
    by_id = dict(zip(earlier["id"].to_pylist(), sides, strict=True))
    by_image = dict(zip(_hashed(earlier, settings.seed), sides, strict=True))
    return np.array(
        [by_image.get(image, by_id.get(i, -1)) for i, image in zip(table["id"].to_pylist(), images, strict=True)]
    )
