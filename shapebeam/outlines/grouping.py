"""Which rows of a long table belong to one outline, whatever stray cells it has."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.outlines.curves import comes_round
from shapebeam.outlines.table import Column

_ID = re.compile(r"(\b|_)(id|name|file|specimen|outline|shape|object)")
_OF_POINT = re.compile(r"(\b|_)(landmark|lm|point|pt|vertex|node)(\b|_|id|name)")
_LEAST_RUN = 3  # An outline has three points or more, so a value on fewer lines is a slip.


def is_id(column: Column) -> bool:
    return bool(_ID.search(name := column.name.lower())) and not _OF_POINT.search(name)


def groups_of(columns: Sequence[Column], points: Array, order: Array | None) -> tuple[list[Array], list[Column]]:
    """The rows of each outline, and the columns that it takes to tell the outlines apart.

    `order` is the number of each point, if they have numbers.
    """
    rows = len(points)
    columns = [column for column in columns if not _OF_POINT.search(column.name.lower()) or column.is_in_runs]
    ids = [column for column in columns if is_id(column) and column.distinct <= rows / 2]
    is_interleaved = any(not column.is_in_runs and column.distinct > 1 for column in ids)
    steady = [column for column in columns if column not in ids and _is_steady(column) and not is_interleaved]
    steady.sort(key=lambda column: -len(np.unique(_without_slips(column.codes))))
    in_runs = [column for column in columns if column.is_in_runs and column.is_filled.mean() > 0.8]
    repeating = [column for column in columns if order is not None and _all_repeat(column)]
    groups, used = np.zeros(rows, np.int64), list[Column]()
    for column in dict.fromkeys([*ids, *steady, *in_runs, *repeating]):
        if column in ids or (column in steady and not used):
            codes = _ids(column, order)
        elif column.is_in_runs:
            codes = _filled(column.codes, column.is_filled & (_run_lengths(column.codes) >= _LEAST_RUN), groups)
        else:
            codes = column.codes
        finer = np.unique(groups * (rows + 1) + codes + 1, return_inverse=True)[1]
        if column in ids:
            # Beside an outline's id, a second that leaves groups of one or two lines names the points.
            is_key = not used or groups.max() < finer.max() < rows / _LEAST_RUN
        elif finer.max() == groups.max():
            is_key = False
        elif order is not None and not _repeats(order, finer) and _repeats(order, groups):
            is_key = True
        else:
            # A column such as `side` may tell outlines apart, or the stretches of one. Only whole ones come round.
            after, before = _share_round(finer, points), _share_round(groups, points)
            is_whole = after > 0.6 or (column in steady and before < 0.5)
            is_key = is_whole and (column.is_in_runs or column in steady)
        if is_key:
            groups = finer
            used.append(column)
    return _rows_of(groups), used


def _repeats(order: Array, groups: Array) -> bool:
    """Whether many numbers of points come twice in a group."""
    return bool(len(np.unique(groups + 1j * order)) < 0.8 * len(order))


def _rows_of(groups: Array) -> list[Array]:
    by_group = np.argsort(groups, kind="stable")
    return sorted(np.split(by_group, np.flatnonzero(np.diff(groups[by_group])) + 1), key=lambda rows: rows[0])


def _share_round(groups: Array, points: Array) -> float:
    some = _rows_of(groups)[:100]
    return sum(comes_round(points[rows]) for rows in some) / len(some)


def _ids(column: Column, order: Array | None) -> Array:
    if column.is_filled.mean() < 0.5:  # The id stands only on each outline's first line.
        return _filled(column.codes, column.is_filled, np.zeros(len(column.codes)))
    values, lengths = _runs(_without_slips(column.codes))
    starts = np.cumsum(lengths) - lengths
    is_lone = (np.bincount(values, lengths)[values] < _LEAST_RUN) | ~column.is_filled[starts]
    sizes = Counter(lengths[~is_lone].tolist())
    # A slip on an outline's first or last line lies between two ids. The points' numbers or count show whose it is.
    if min(sizes, default=0) >= _LEAST_RUN:
        for run in np.flatnonzero(is_lone & (lengths < _LEAST_RUN)):
            for other in (other for other in (run - 1, run + 1) if 0 <= other < len(values) and not is_lone[other]):
                seam = starts[max(run, other)]
                completes = sizes[lengths[other] + lengths[run]] >= sizes[lengths[other]]
                if completes if order is None else order[seam] == order[seam - 1] + 1:
                    values[run] = values[other]
    return np.repeat(values, lengths)


def _all_repeat(column: Column) -> bool:
    return bool(np.bincount(column.codes).min() >= _LEAST_RUN)


def _is_steady(column: Column) -> bool:
    """Whether each value keeps to one stretch of the table, as against a measure of each point or a rare remark."""
    codes = _without_slips(column.codes)
    stretches = np.count_nonzero(np.diff(codes)) + 1
    return bool(column.is_filled.mean() > 0.8 and stretches == len(np.unique(codes)) <= len(codes) / _LEAST_RUN)


def _runs(codes: Array) -> tuple[Array, Array]:
    """The value and the length of each stretch of equal codes."""
    starts = np.r_[0, np.flatnonzero(np.diff(codes)) + 1]
    return codes[starts], np.diff(np.r_[starts, len(codes)])


def _run_lengths(codes: Array) -> Array:
    lengths = _runs(codes)[1]
    return np.repeat(lengths, lengths)


def _without_slips(codes: Array) -> Array:
    """A line or two with another value, amid lines that agree, take their value. Interleaved outlines stay so."""
    values, lengths = _runs(codes)
    is_slip = (lengths[1:-1] < _LEAST_RUN) & (values[:-2] == values[2:])
    is_slip &= lengths[:-2] + lengths[2:] > _LEAST_RUN * lengths[1:-1]
    values[1:-1][is_slip] = values[:-2][is_slip]
    return np.repeat(values, lengths)


def _filled(codes: Array, is_valid: Array, groups: Array) -> Array:
    """Each cell that is not valid takes the nearest valid one above it in its group, or else the one below."""
    rows = np.arange(len(codes))
    above = np.maximum.accumulate(np.where(is_valid, rows, 0))
    below = np.minimum.accumulate(np.where(is_valid, rows, rows[-1])[::-1])[::-1]
    fits = [is_valid[near] & (groups[near] == groups) for near in (above, below)]
    return np.select(fits, [codes[above], codes[below]], -1)
