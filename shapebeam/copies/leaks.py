"""Auditing splits that someone else made."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError
from shapebeam.collection.snapshot import Collection
from shapebeam.copies.grouping import Copies
from shapebeam.splitting.groups import group_values
from shapebeam.splitting.splits import connected

_WORDS = "train|training|test|testing|val|valid|validation|eval|dev|holdout"
_SPLIT = rf"(?i)(?:^|/)(?P<split>(?:[^/]*[^a-z/])?(?:{_WORDS}))(?:[^a-z/][^/]*)?/"
"""A folder or an archive with such a word in its name."""


def splits_of(collection: Collection, across: str) -> pa.Array:
    """The split of each position, or null. Raises ShapebeamError unless there are two or more."""
    table = collection.table(["source", "member", "label", "fields"])
    if across == "folder":
        splits = _folders(table["source"].combine_chunks(), table["member"].combine_chunks())
    else:
        splits = pa.array(group_values(table, across), pa.string())
    if pc.count_distinct(splits).as_py() < 2:
        only = pc.drop_null(splits)[:1].to_pylist()
        found = f"all shapes are in {only[0]!r}" if only else "no shape is in a folder"
        raise ShapebeamError(f"--across {across} finds no splits to compare: {found}; name a field, or `source`")
    return splits


def _folders(sources: pa.Array, members: pa.Array) -> pa.Array:
    """The first of these that tells shapes apart: a folder called train or the like, the source, the top folder."""
    names = pc.replace_substring_regex(sources, "^.*/", "")
    named = (_captured(paths, _SPLIT) for paths in (members, pc.binary_join_element_wise(names, "", "/")))
    choices = [pc.coalesce(*named), sources, _captured(members, "^(?P<split>[^/]+)/")]
    return next((splits for splits in choices if pc.count_distinct(splits).as_py() > 1), choices[-1])


def _captured(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(texts, pattern), "split")


def leaking_groups(copies: Copies, ranked: list[Array], splits: pa.Array) -> list[Array]:
    """The groups of sure and possible copies that lie in more than one split. `ranked` gives their order within."""
    count = len(splits)
    groups = connected(count, [], copies.pairs())
    codes = splits.dictionary_encode().indices.fill_null(-1).to_numpy()
    sides = np.unique((groups.astype(np.int64) * count + codes)[codes >= 0]) // count
    leaking = np.flatnonzero((np.bincount(sides, minlength=count) > 1)[groups])
    rank, in_order = np.arange(count, 2 * count), np.concatenate([np.empty(0, np.int64), *ranked])
    rank[in_order] = np.arange(len(in_order))
    leaking = leaking[np.lexsort((rank[leaking], groups[leaking]))]
    found = np.split(leaking, np.flatnonzero(np.diff(groups[leaking])) + 1) if len(leaking) else []
    return sorted(found, key=len, reverse=True)
