"""Finding groups of points that have gaps between them, and measuring how real they are.

K-means cuts any cloud into as many parts as it is asked for. So parts with no gap between them are joined again.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.permutations import group_means
from shapebeam.morphometrics.selection import sampled

_CHOICES = range(2, 13)
_RESAMPLES, _SCORED = 20, 2000
_DEEP, _SURE = 0.5, 0.02
"""A gap holds at most half as many points as the places on either side, and chance seldom leaves so few."""
STABLE = 0.75


@dataclass(frozen=True)
class Grouping:
    centres: Array
    """Those of k-means."""
    groups: Array
    """The group of each centre, numbered from 0."""

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1

    def predict(self, points: Array) -> Array:
        found: Array = self.groups[(np.square(self.centres).sum(1) - 2 * points @ self.centres.T).argmin(1)]
        return found


def find_groups(points: Array, count: int | None) -> Grouping:
    """`count` groups, or else as many as have gaps between them, which may be one."""
    distinct = len(np.unique(points.round(4), axis=0))
    if count:
        return _joined(points, min(count, distinct), fewest=count)
    tried = [_joined(points, parts) for parts in _CHOICES if parts <= distinct]
    return max(tried, key=lambda grouping: grouping.count) if tried else _joined(points, 1)


def _joined(points: Array, parts: int, fewest: int = 1, seed: int = 0) -> Grouping:
    """Cut the points into parts, and join those without a gap, the nearest first."""
    from sklearn.cluster import KMeans

    model = KMeans(parts, n_init=4, random_state=seed).fit(points)
    used, members = np.unique(model.labels_, return_inverse=True)
    groups = np.arange(len(used))
    while groups.max() + 1 > fewest:
        centres = group_means(points, groups[members])
        _, is_gap = gaps(points, groups[members])
        if is_gap.all():
            break
        apart = np.where(is_gap, np.inf, cdist(centres, centres))
        first, second = np.unravel_index(apart.argmin(), apart.shape)
        groups = np.unique(np.where(groups == second, first, groups), return_inverse=True)[1]
    return Grouping(model.cluster_centers_[used], groups)


def gaps(points: Array, groups: Array) -> tuple[Array, Array]:
    """For each pair of groups, how empty it is between them, from 0 to 1, and whether that counts as a gap.

    Along the line between two centres, the points about the middle are set against those about the sparser centre. In
    one cloud, however skewed, the middle has no fewer.
    """
    centres = group_means(points, groups)
    products = centres @ centres.T
    lengths = np.diag(products)[:, None] + np.diag(products) - 2 * products
    at_home, half_way = np.zeros((2, len(centres), len(centres)))
    for group, centre in enumerate(centres):
        # 0 is this group's centre and 1 is each other's.
        places = (points[groups == group] - centre) @ (centres - centre).T / np.maximum(lengths[group], 1e-30)
        at_home[group], half_way[group] = (np.abs(places) < 0.25).sum(0), (places >= 0.25).sum(0)
    ends, middle = np.minimum(at_home, at_home.T), half_way + half_way.T
    depths = (1 - middle / np.maximum(ends, 1)).clip(0)
    by_chance = special.bdtr(middle, (middle + ends).astype(int), 0.5)
    np.fill_diagonal(depths, 1)
    return depths, ((depths >= _DEEP) & (by_chance <= _SURE)) | np.eye(len(centres), dtype=bool)


def stability(points: Array, grouping: Grouping) -> Array:
    """Hennig's measure: each group's mean Jaccard overlap with its best match, when resamples are grouped anew."""
    if grouping.count == 1:
        return np.ones(1)
    generator, found = np.random.default_rng(0), grouping.predict(points)
    overlaps = np.full((_RESAMPLES, grouping.count), np.nan)
    for trial in range(_RESAMPLES):
        rows = np.unique(generator.integers(len(points), size=len(points)))
        parts = min(len(grouping.centres), len(np.unique(points[rows].round(4), axis=0)))
        again = _joined(points[rows], parts, grouping.count, trial).predict(points[rows])
        shared = np.zeros((grouping.count, again.max() + 1))
        np.add.at(shared, (found[rows], again), 1)
        either = shared.sum(1, keepdims=True) + shared.sum(0) - shared
        overlaps[trial] = np.where(shared.any(1), (shared / np.maximum(either, 1)).max(1), np.nan)
    means: Array = np.nanmean(overlaps, axis=0)
    return means


def silhouettes(points: Array, groups: Array) -> Array:
    """Rousseeuw's mean width for each group. NaN where there is none."""
    from sklearn.metrics import silhouette_samples

    count, rows = groups.max() + 1, sampled(np.arange(len(points)), _SCORED)
    if not 1 < len(np.unique(groups[rows])) < len(rows):
        return np.full(count, np.nan)
    sizes = np.bincount(groups[rows], minlength=count)
    widths = np.bincount(groups[rows], silhouette_samples(points[rows], groups[rows]), count)
    return widths / np.where(sizes > 0, sizes, np.nan)
