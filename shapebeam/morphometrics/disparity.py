"""How much each group varies, and whether some vary more than others."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.differences import anova
from shapebeam.morphometrics.permutations import Effect, Shuffles, squared

_FEWEST_FOR_AN_INTERVAL = 8
_MOST_ROUNDS, _SETTLED = 100, 1e-7


@dataclass(frozen=True)
class Disparity:
    variances: Array
    """Each group's Procrustes variance: the squared distances from its mean, over its size less one."""
    intervals: Array
    """(groups, 2), at 95%. NaN for a group that is too small."""
    distances: Array
    """Each specimen's from its group's spatial median, enlarged by as much as that leans toward it."""
    effect: Effect


def disparity(values: Array, groups: Array, shuffles: Shuffles) -> Disparity:
    """With Anderson's test of equal dispersion. On distances from the means it would reject skewed data too often."""
    variances, intervals, distances = [], [], np.empty(len(values))
    for group, size in enumerate(np.bincount(groups)):
        offsets = values[groups == group]
        offsets -= offsets.mean(0)
        squares = squared(offsets) * size / (size - 1)
        variances.append(squares.mean())
        intervals.append(_interval(squares, shuffles.seed))
        distances[groups == group] = _from_the_median(offsets) * np.sqrt(size / (size - 1))
    return Disparity(np.array(variances), np.array(intervals), distances, anova(distances[:, None], groups, shuffles))


def _from_the_median(offsets: Array) -> Array:
    """Distances from the point that makes their sum least, by Weiszfeld's method."""
    squares = squared(offsets)
    distances: Array = np.sqrt(squares)
    for _ in range(_MOST_ROUNDS):
        weights = 1 / (distances + 1e-12)
        median = weights @ offsets / weights.sum()
        before, distances = distances, np.sqrt((squares - 2 * (offsets @ median) + median @ median).clip(0))
        if np.abs(distances - before).max() <= _SETTLED * distances.mean():
            break
    return distances


def _interval(squares: Array, seed: int) -> tuple[float, float]:
    if len(squares) < _FEWEST_FOR_AN_INTERVAL:
        return np.nan, np.nan
    batch = 1_000_000 // len(squares) + 1
    found = stats.bootstrap([squares], np.mean, n_resamples=999, batch=batch, method="percentile", rng=seed)
    return found.confidence_interval.low, found.confidence_interval.high
