"""Finding groups of points that have gaps between them, and measuring how real they are.

K-means cuts any cloud into as many parts as it is asked for. So parts with no gap between them are joined again.
"""

from dataclasses import dataclass

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.selection import sampled
from shapebeam.typology.borders import Borders

_CHOICES = range(2, 13)
_RESAMPLES, _SCORED = 20, 2000
STABLE = 0.75


@dataclass(frozen=True)
class Grouping:
    centres: Array
    """Those of k-means."""
    groups: Array
    """The group of each centre, numbered from 0."""
    borders: Borders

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
    borders = Borders.of(points, members)
    groups = np.arange(len(used))
    while len(borders.depths) > fewest and not borders.is_gap.all():
        nearest = np.where(borders.is_gap, np.inf, borders.distances).argmin()
        first, second = sorted(divmod(int(nearest), len(borders.depths)))
        borders = borders.joining(first, second)
        groups = np.where(groups == second, first, groups - (groups > second))
    return Grouping(model.cluster_centers_[used], groups, borders)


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
