"""Finding the evenly spaced ticks of a ruler, or the marks at the ends of a line."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array

_ROWS = 24  # The strip is read along about this many lines.
_LEAST_DEPTH = 25  # Levels of 255 by which a tick stands out.


def tick_span(strip: Array, first: float, last: float, fewest: int) -> float | None:
    """From the middle of the first tick to that of the last, in a level grey strip.

    There are at least `fewest`, which lie between the columns `first` and `last` and span most of that.
    """
    widest = max(int(0.075 * (last - first)), 5) | 1
    lines = cv2.blur(strip.astype(np.float32), (1, 2))[:: max(len(strip) // _ROWS, 1)]
    found = []
    for operation in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT):
        depths = cv2.morphologyEx(lines, operation, np.ones((1, widest), np.uint8))
        runs = [_even_run(_ticks(depth, first, last)) for depth in depths]
        found.append([run for run in runs if len(run) >= fewest and run[-1] - run[0] > 0.6 * (last - first)])
    # Ticks are narrower than the gaps between them, so of dark and light ones they span the more.
    spans = [_agreed(runs) for runs in found]
    return max(spans, key=lambda pair: pair[1])[0]


def _ticks(depth: Array, first: float, last: float) -> Array:
    """The middles of the narrow marks along one line."""
    level = max(_LEAST_DEPTH, 0.4 * depth[max(int(first), 0) : int(last) + 1].max())
    starts, ends = np.flatnonzero(np.diff(np.r_[False, depth > level, False])).reshape(-1, 2).T
    weights, moments = np.r_[0, depth.cumsum()], np.r_[0, (depth * np.arange(len(depth))).cumsum()]
    middles = (moments[ends] - moments[starts]) / (weights[ends] - weights[starts])
    return np.asarray(middles[(middles >= first) & (middles <= last)])


def _even_run(ticks: Array) -> Array:
    """The longest run of them at even steps. The edges of a card and stray marks fall outside it."""
    if len(ticks) < 3:
        return ticks
    steps = np.diff(ticks)
    step = np.median(steps)
    widths = np.clip(np.round(steps / step), 1, 2 if len(ticks) > 12 else 1)  # Of many fine ticks, one may be faint.
    even = np.abs(steps - widths * step) < 0.08 * step + 0.8
    starts, ends = np.flatnonzero(np.diff(np.r_[False, even, False])).reshape(-1, 2).T
    if not len(starts):
        return ticks[:0]
    best = np.argmax(ends - starts)
    return ticks[starts[best] : ends[best] + 1]


def _agreed(runs: list[Array]) -> tuple[float | None, float]:
    """The span on which the most lines agree, and a score for it. Numbers on a ruler differ from line to line."""
    if not runs:
        return None, 0.0
    ends = np.array([(run[0], run[-1]) for run in runs])
    weights = np.array([min(len(run), 4) for run in runs])
    agree = np.abs(ends[:, None] - ends).max(2) < 1 + 0.004 * np.ptp(ends)
    support = agree @ weights * np.diff(ends)[:, 0] ** 3
    best = agree[np.argmax(support)]
    if best.sum() < 2:
        return None, 0.0
    return float(np.median(np.diff(ends[best]))), float(support.max())
