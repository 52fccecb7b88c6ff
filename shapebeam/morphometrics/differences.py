"""Whether groups differ: all together, and pair by pair."""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.permutations import (
    TIE,
    TINY,
    Effect,
    Shuffles,
    group_means,
    group_sums,
    main_columns,
    squared,
    sum_of_squares,
    tested,
)


def anova(values: Array, groups: Array, shuffles: Shuffles) -> Effect:
    """Goodall's F, by shuffling the groups, which are numbered from 0."""
    sizes, centred = np.bincount(groups), values - values.mean(0)

    def squares(columns: Array, orders: Array) -> tuple[Array, Array]:
        between = (squared(group_sums(columns, groups, orders)) / sizes).sum(1)
        return between, sum_of_squares(columns) - between

    return tested(centred, squares, (len(sizes) - 1, len(values) - len(sizes)), sum_of_squares(centred), shuffles)


@dataclass(frozen=True)
class Pairs:
    first: Array
    second: Array
    distances: Array
    """Between the two means."""
    r2: Array
    f: Array
    p: Array
    p_adjusted: Array


def pairwise(values: Array, groups: Array, shuffles: Shuffles) -> Pairs:
    """Each pair's own F, with Westfall and Young's step-down correction for testing them all.

    The residuals from the groups' means are shuffled, so that one distant group does not hide how others differ.
    """
    first, second = np.triu_indices(groups.max() + 1, 1)
    unshuffled, centred = np.arange(len(values))[None], values - values.mean(0)
    main = main_columns(centred)
    observed = _pair_ratios(main, groups, unshuffled)[0]
    residuals = main - group_means(main, groups)[groups] if len(first) > 1 else main
    weakest_first = np.argsort(observed)
    reached, reached_by_any = np.ones(len(first)), np.ones(len(first))
    for orders in shuffles.orders(len(values)):
        shuffled = _pair_ratios(residuals, groups, orders)
        reached += (shuffled >= TIE * observed).sum(0)
        greatest = np.maximum.accumulate(shuffled[:, weakest_first], axis=1)
        reached_by_any[weakest_first] += (greatest >= TIE * observed[weakest_first]).sum(0)
    strongest_first = weakest_first[::-1]
    reached_by_any[strongest_first] = np.maximum.accumulate(reached_by_any[strongest_first])

    means, sizes = group_means(centred, groups), np.bincount(groups)
    f = _pair_ratios(centred, groups, unshuffled)[0]
    r2 = f / (f + sizes[first] + sizes[second] - 2)
    distances = np.sqrt(squared(means[first] - means[second]))
    return Pairs(first, second, distances, r2, f, reached / (shuffles.count + 1), reached_by_any / (shuffles.count + 1))


def _pair_ratios(values: Array, groups: Array, orders: Array) -> Array:
    """(orders, pairs). Each is the F that the two groups would give by themselves."""
    sizes, lengths = np.bincount(groups), squared(values)
    a, b = np.triu_indices(len(sizes), 1)
    means = group_sums(values, groups, orders) / sizes[:, None]
    products, own = means @ means.transpose(0, 2, 1), squared(means)
    within = group_sums(lengths[:, None], groups, orders)[..., 0] - sizes * own
    between = (own[:, a] + own[:, b] - 2 * products[:, a, b]).clip(0) / (1 / sizes[a] + 1 / sizes[b])
    spread = (within[:, a] + within[:, b]) / (sizes[a] + sizes[b] - 2)
    ratios: Array = between / np.maximum(spread, 1e-12 * lengths.sum() + TINY)
    return ratios
