"""Splitting labelled shapes so that nothing on one side gives away something on another."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError


def parse_split(split: str) -> Array:
    """`70/30` or `80/10/10` as shares."""
    if not re.fullmatch(r"\d*\.?\d+(/\d*\.?\d+){0,2}", split.replace(" ", "")):
        raise UsageError(f"{split!r} is not a split such as 70/30 or 80/10/10")
    shares = np.array(split.split("/"), float)
    if not shares.all():
        raise UsageError(f"a side of the split {split} is empty")
    normalised: Array = shares / shares.sum()
    return normalised


def connected(count: int, keys: Iterable[Sequence[Hashable | None]], pairs: Array | None = None) -> Array:
    """A group number for each row. Rows are joined by sharing any of the `keys`, and by `pairs`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = [np.empty((0, 2), np.int64) if pairs is None else pairs]
    for column in keys:
        first: dict[Hashable, int] = {}
        earlier = [row if key is None else first.setdefault(key, row) for row, key in enumerate(column)]
        links.append(np.c_[np.arange(count), np.array(earlier, np.int64)])
    edges = np.concatenate(links).T
    groups: Array = connected_components(
        coo_array((np.ones(edges.shape[1], bool), edges), (count, count)), directed=False
    )[1]
    return groups


def split_groups(labels: Array, groups: Array, shares: Array, order: Array, fixed: Array | None = None) -> Array:
    """A side for each row, in the same shares within each class, with whole groups on one side.

    Groups are placed by size and then by their least `order`. Rows with a `fixed` side, 0 or more, keep
    it and take their group with them.
    """
    sides = np.full(len(labels), -1) if fixed is None else fixed.copy()
    wanted = np.outer(np.bincount(labels), shares)
    placed = np.zeros_like(wanted)
    np.add.at(placed, (labels[sides >= 0], sides[sides >= 0]), 1)
    members = defaultdict(list)
    for row in np.argsort(order, kind="stable").tolist():
        members[groups[row]].append(row)
    for rows in sorted(members.values(), key=lambda rows: (sides[rows].max() < 0, -len(rows))):
        side, free = sides[rows].max(), [row for row in rows if sides[row] < 0]
        classes = Counter(labels[free].tolist())
        if side < 0:
            # Sainte-Laguë's rule, but a class's first group trains, and its next ones go where it has none.
            fullness = sum((placed[label] + count / 2) / wanted[label] * count for label, count in classes.items())
            lacking = np.array(list(classes.values()), int) @ (placed[list(classes)] == 0) > len(free) / 2
            side = np.argmax(lacking) if lacking.any() else np.argmin(fullness)
        sides[free] = side
        for label, count in classes.items():
            placed[label, side] += count
    return sides


def folds(labels: Array, groups: Array, count: int) -> list[Array]:
    """Which rows each fold tests. Folds that would leave fewer than two classes to train on are left out."""
    sides = split_groups(labels, groups, np.full(count, 1 / count), np.random.default_rng(0).random(len(labels)))
    return [sides == side for side in np.unique(sides) if len(np.unique(labels[sides != side])) > 1]


def sample(labels: Array, most: int) -> Array:
    """Up to `most` rows, from all classes as evenly as their sizes allow."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    place_in_class = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return np.sort(by_class[np.argsort(place_in_class, kind="stable")[: max(most, labels.max() + 1)]])
