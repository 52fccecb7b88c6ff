"""The shapes on which a classifier's settings are chosen, and its probabilities calibrated."""

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.splitting.splits import sample

_MOST_CLASSES = 200
_HELD_OUT = 500


def tuning_sample(labels: Array, most: int) -> tuple[Array, Array]:
    """Up to `most` rows, and their labels numbered anew.

    Of very many classes only some are taken. With all of them, each would have a single shape, and no fold could
    test a class that it has been trained on.
    """
    sizes = np.bincount(labels)
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    # Classes of one shape come last, as they cannot be tested.
    chosen = shuffled[np.argsort(sizes[shuffled] < 2, kind="stable")][:_MOST_CLASSES]
    among = np.flatnonzero(np.isin(labels, chosen))
    renumbered = np.searchsorted(np.sort(chosen), labels[among])
    rows = sample(renumbered, most)
    return among[rows], renumbered[rows]


def held_out_rows(labels: Array, groups: Array) -> Array:
    """Which rows to test on: some hundreds, in whole groups, that leave every class something to train on."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    candidates = shuffled[np.bincount(labels)[labels[shuffled]] > 1]
    chosen = np.isin(groups, groups[candidates[: min(_HELD_OUT, len(candidates) // 5)]])
    is_class_emptied = ~np.isin(labels, labels[~chosen])
    held_out: Array = chosen & ~np.isin(groups, groups[is_class_emptied])
    return held_out
