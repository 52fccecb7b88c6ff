"""Giving each shape of a collection its split, so that nothing leaks from one to another."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError
from shapebeam.collection.snapshot import Collection
from shapebeam.copies.grouping import find_copies
from shapebeam.schemas.dataset import SIDES, SplitSettings
from shapebeam.schemas.tables import hash63
from shapebeam.splitting.groups import group_keys, image_keys
from shapebeam.splitting.splits import connected, split_groups

KEYS = ["id", "member", "label", "fields", "sha256", "page", "object", "method"]
_MOST = 0.75  # Of a group's earlier shapes. If fewer lie on one side, the group goes where it is needed.


@dataclass(frozen=True)
class Placing:
    """Arrays with a value for each position of the collection."""

    classes: tuple[str, ...]
    labels: Array
    """The number of classes stands for no label."""
    groups: Array
    sides: Array
    moved: Array
    """Whether an earlier run had it on another side, where it would leak now."""
    order: Array
    """Seeded, and made of the content alone, so that it is the same wherever the files lie."""


def place(collection: Collection, settings: SplitSettings, earlier: pa.Table | None) -> Placing:
    table = collection.table(KEYS)
    names = pc.drop_null(pc.unique(table["label"])).sort()
    labels = pc.index_in(table["label"], names).fill_null(len(names)).to_numpy()
    images = _hashed(table, settings.seed)
    shared = [group_keys(table, settings.group)] if settings.group else []
    copies = None if settings.identical_only else find_copies(collection, cautious=True).pairs()
    groups = connected(len(table), [images, *shared], copies)
    before = np.full(len(table), -1) if earlier is None else _earlier_sides(table, images, earlier, settings)
    order = np.array(
        [hash63(*key) for key in zip(images, table["object"].to_numpy(), table["member"].to_numpy(), strict=True)]
    )
    sides = split_groups(labels, groups, np.array(settings.split), order, _kept(before, groups, len(settings.split)))
    return Placing(tuple(names.to_pylist()), labels, groups, sides, (before >= 0) & (sides != before), order)


def _hashed(table: pa.Table, seed: int) -> list[int]:
    return [hash63(seed, *key) for rows in table.to_batches(8192) for key in image_keys(rows)]


def _earlier_sides(table: pa.Table, images: list[int], earlier: pa.Table, settings: SplitSettings) -> Array:
    """-1 for a new shape. A shape is known again whether its file has since been renamed or retouched."""
    sides = list(map(SIDES[len(settings.split)].index, earlier["split"].to_pylist()))
    # The shapes that are gone come last in the table, and count least.
    by_id = dict(zip(earlier["id"].to_pylist()[::-1], sides[::-1], strict=True))
    by_image = dict(zip(_hashed(earlier, settings.seed)[::-1], sides[::-1], strict=True))
    found = np.array(
        [by_image.get(image, by_id.get(i, -1)) for i, image in zip(table["id"].to_pylist(), images, strict=True)]
    )
    if (found < 0).all():
        raise ShapebeamError(
            "none of the data set's shapes is in these sources, so all would be replaced; "
            "name its earlier sources too, or choose another --out"
        )
    return found


def _kept(before: Array, groups: Array, count: int) -> Array:
    """The earlier sides that stay, or -1. A group that lay on several sides cannot keep them all."""
    votes = np.zeros((groups.max() + 1, count), int)
    np.add.at(votes, (groups[before >= 0], before[before >= 0]), 1)
    is_clear = votes.max(1) >= _MOST * votes.sum(1)
    return np.where(is_clear[groups] & (before >= 0), votes.argmax(1)[groups], -1)
