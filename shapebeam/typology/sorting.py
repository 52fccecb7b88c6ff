"""Giving every point a group, and saying what the groups are worth."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from shapebeam.base.arrays import Array
from shapebeam.morphometrics.selection import sampled
from shapebeam.morphometrics.sizes import with_nulls
from shapebeam.typology import grouping

_FITTED, _STEP = 5000, 16_384
_FEW = 20


@dataclass(frozen=True)
class Sorting:
    numbers: Array
    """Each point's group, from 0, the largest first."""
    distances: Array
    """From that group's centre."""
    measures: pa.Table
    verdict: str


def sort(points: Array, count: int | None) -> Sorting:
    import sklearn.cluster  # noqa: F401 - loads the pool of threads that is limited next

    some = points[sampled(np.arange(len(points)), max(_FITTED, count or 0))].astype(np.float64)
    with threadpool_limits(1):  # These fits are too small to gain from threads.
        found = grouping.find_groups(some, count)
        stability = grouping.stability(some, found)
    groups = found.predict(some)
    depths, is_gap = found.borders.depths, found.borders.is_gap
    centres = np.array([some[groups == group].mean(0) for group in range(found.count)])

    numbers, distances = np.empty(len(points), int), np.empty(len(points))
    for start in range(0, len(points), _STEP):
        rows = slice(start, start + _STEP)
        numbers[rows] = found.predict(points[rows])
        distances[rows] = np.linalg.norm(points[rows] - centres[numbers[rows]], axis=1)
    largest_first = np.argsort(-np.bincount(numbers), kind="stable")

    alone = np.nan if found.count == 1 else 1  # One group has nothing to stand apart from.
    widths, is_distinct = grouping.silhouettes(some, groups), is_gap.all(1) & (found.count > 1)
    measures = {"silhouette": widths, "gap": alone * depths.min(1), "stability": alone * stability}
    table = pa.table(
        {name: with_nulls(values.round(3)) for name, values in measures.items()} | {"distinct": is_distinct}
    )
    verdict = _verdict(is_gap, stability, len(points))
    if found.count > 1 and not np.isnan(widths).all():
        known = ~np.isnan(widths)
        verdict += f" The mean silhouette width is {np.average(widths[known], weights=np.bincount(groups)[known]):.2f}."
    return Sorting(np.argsort(largest_first)[numbers], distances, table.take(largest_first), verdict)


def _verdict(is_gap: Array, stability: Array, shapes: int) -> str:
    count, distinct = len(is_gap), int(is_gap.all(1).sum())
    doubt = f" A gap can hardly show among so few as {shapes} shapes." if shapes < _FEW else ""
    if count == 1:
        return f"No distinct groups were found: no gap parts the shapes.{doubt} --groups cuts them up all the same."
    if distinct == count:
        apart = f"The {count} groups are distinct: gaps lie between them."
    elif doubt:
        apart = f"No clear gap parts some of the {count} groups.{doubt}"
    elif connected_components(~is_gap)[0] == 1:
        apart = f"The {count} groups are not distinct: they are slices of one continuous range of shapes."
    else:
        apart = f"Of the {count} groups, {count - distinct} run into a neighbour without a gap."
    stable = np.count_nonzero(stability >= grouping.STABLE)
    return f"{apart} Groups that come back when the shapes are resampled: {stable} of {count}."
