"""Shape against size, and what is left of the groups' differences when size is allowed for."""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.permutations import (
    TINY,
    Effect,
    Shuffles,
    group_means,
    group_sums,
    squared,
    sum_of_squares,
    tested,
)


@dataclass(frozen=True)
class Allometry:
    """The model shape ~ log(size) * group. Each term is tested after those before it."""

    size: Effect
    groups: Effect
    slopes: Effect
    slope: Array
    """The change of the values for each unit of log size, over all specimens."""
    scores: Array
    """Each specimen's place along that direction."""


class _Design:
    """The sums of squares that three nested models explain, for any order of the rows."""

    def __init__(self, log_sizes: Array, groups: Array) -> None:
        self.groups, self.counts = groups, np.bincount(groups)
        self.centred = log_sizes - log_sizes.mean()
        self.group_centres = np.bincount(groups, self.centred) / self.counts
        self.within = self.centred - self.group_centres[groups]
        self.spreads = np.bincount(groups, self.within**2)

    def explained(self, values: Array, orders: Array) -> Array:
        """(4, orders): by nothing, by size, by size and groups, and by a slope for each group."""
        sums, products = (group_sums(values, self.groups, orders, weights) for weights in (None, self.within))
        by_groups = (squared(sums) / self.counts).sum(1)
        by_size = squared(products.sum(1) + self.group_centres @ sums) / sum_of_squares(self.centred)
        by_common_slope = squared(products.sum(1)) / self.spreads.sum()
        by_own_slopes = (squared(products) / (self.spreads + TINY)).sum(1)
        return np.array([np.zeros(len(orders)), by_size, by_groups + by_common_slope, by_groups + by_own_slopes])


def varies_within_groups(log_sizes: Array, groups: Array) -> bool:
    return bool((_Design(log_sizes, groups).spreads > 1e-10).all())


def allometry(values: Array, log_sizes: Array, groups: Array, shuffles: Shuffles) -> Allometry:
    """Freedman and Lane's test, which shuffles the residuals of the model without the term."""
    design, centred = _Design(log_sizes, groups), values - values.mean(0)
    count, total = len(design.counts), sum_of_squares(centred)

    def term(number: int, residuals: Array, df: int) -> Effect:
        def squares(columns: Array, orders: Array) -> tuple[Array, Array]:
            explained = design.explained(columns, orders)
            return explained[number] - explained[number - 1], sum_of_squares(columns) - explained[-1]

        return tested(residuals, squares, (df, len(values) - 2 * count), total, shuffles)

    slope = design.centred @ centred / sum_of_squares(design.centred)
    return Allometry(
        size=term(1, centred, 1),
        groups=term(2, _without(centred, design.centred), count - 1),
        slopes=term(3, _without(centred - group_means(centred, groups)[groups], design.within), count - 1),
        slope=slope,
        scores=centred @ slope / (np.linalg.norm(slope) + TINY),
    )


def _without(values: Array, predictor: Array) -> Array:
    """The residuals of a regression on a centred predictor."""
    residuals = np.outer(predictor, -(predictor @ values) / sum_of_squares(predictor))
    residuals += values
    return residuals
