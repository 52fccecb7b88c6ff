"""Permutation tests of linear models, on a matrix with a row for each specimen.

Every statistic is a function of sums within groups, so a shuffle costs one pass over the matrix, and no matrix of
distances between specimens is ever made.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from shapebeam.base.arrays import Array, compiled

_CHUNK, _REMEMBERED = 32, 4_000_000
_HELD = 0.999
TINY = 1e-300
TIE = 1 - 1e-9
"""A shuffle that repeats the groups gives the observed statistic, but for rounding."""


@dataclass(frozen=True)
class Shuffles:
    count: int
    seed: int
    _known: dict[int, list[Array]] = field(default_factory=dict, init=False, repr=False)

    def orders(self, rows: int) -> Iterator[Array]:
        """A few at a time. An order gives each row the place, and so the group, of another."""
        if rows * self.count > _REMEMBERED:
            return self._drawn(rows)
        if rows not in self._known:  # Drawing them takes longer than most of the tests that use them.
            self._known[rows] = list(self._drawn(rows))
        return iter(self._known[rows])

    def _drawn(self, rows: int) -> Iterator[Array]:
        generator = np.random.default_rng(self.seed)
        for done in range(0, self.count, _CHUNK):
            yield generator.permuted(np.tile(np.arange(rows), (min(_CHUNK, self.count - done), 1)), axis=1)


@dataclass(frozen=True)
class Effect:
    """A line of an analysis of variance."""

    df: int
    residual_df: int
    squares: float
    r2: float
    """Its share of the total sum of squares."""
    f: float
    z: float
    """How many standard deviations log F lies above the mean of the shuffles."""
    p: float


Squares = Callable[[Array, Array], tuple[Array, Array]]
"""From centred values and some orders, a term's sums of squares and those that the model leaves."""


def tested(values: Array, squares: Squares, dfs: tuple[int, int], total: float, shuffles: Shuffles) -> Effect:
    """`values` are the residuals of the model without the term, which are what is shuffled."""

    def ratios(columns: Array, orders: Array) -> Array:
        explained, left = squares(columns, orders)
        f: Array = explained.clip(0) / dfs[0] / np.maximum(left / dfs[1], 1e-12 * total + TINY)
        return f

    unshuffled, main = np.arange(len(values))[None], main_columns(values)
    shuffled = np.concatenate([ratios(main, orders) for orders in shuffles.orders(len(values))])
    p, z = standing(float(ratios(main, unshuffled)[0]), shuffled)
    explained = max(float(squares(values, unshuffled)[0][0]), 0)
    return Effect(*dfs, explained, explained / (total + TINY), float(ratios(values, unshuffled)[0]), z, p)


def standing(observed: float, shuffled: Array) -> tuple[float, float]:
    """The p-value and the Z of a statistic among those of the shuffles."""
    logs = np.log(shuffled + 1e-12)
    z = (np.log(observed + 1e-12) - logs.mean()) / max(logs.std(), 1e-9)
    return (1 + int(np.count_nonzero(shuffled >= TIE * observed))) / (1 + len(shuffled)), float(z)


def main_columns(values: Array) -> Array:
    """Those that hold 99.9% of the squares. Of principal components they are few, so shuffles are much quicker.

    Shuffling does not change the choice, so a test on these columns keeps its level.
    """
    squares = np.einsum("ij,ij->j", values, values)
    largest_first = np.argsort(-squares)
    count = np.searchsorted(squares[largest_first].cumsum(), _HELD * squares.sum()) + 1
    return np.take(values, largest_first[:count], axis=1)


def sum_of_squares(values: Array) -> float:
    return float(np.vdot(values, values))


def squared(vectors: Array) -> Array:
    """Their squared lengths, along the last axis."""
    lengths: Array = np.einsum("...i,...i->...", vectors, vectors)
    return lengths


def group_sums(values: Array, groups: Array, orders: Array | None = None, weights: Array | None = None) -> Array:
    """(orders, groups, columns), or (groups, columns) without orders. Weights are shuffled with the groups."""
    weights = np.ones(len(values)) if weights is None else weights
    places = np.arange(len(values))[None] if orders is None else orders
    sums = _sums(np.ascontiguousarray(values, np.float64), groups.astype(np.int64), places, weights, groups.max() + 1)
    return sums[0] if orders is None else sums


def group_means(values: Array, groups: Array) -> Array:
    means: Array = group_sums(values, groups) / np.bincount(groups)[:, None]
    return means


@compiled
def _sums(values: Array, groups: Array, orders: Array, weights: Array, count: int) -> Array:
    sums = np.zeros((len(orders), count, values.shape[1]))
    for row in range(len(values)):  # Outermost, so that a large matrix is read once for all the orders.
        for shuffle in range(len(orders)):
            place = orders[shuffle, row]
            group, weight = groups[place], weights[place]
            for column in range(values.shape[1]):
                sums[shuffle, group, column] += weight * values[row, column]
    return sums
