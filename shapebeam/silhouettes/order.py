"""The order in which a reader takes the objects of a plate: row by row, from left to right."""

import numpy as np

from shapebeam.base.arrays import Array

_SHARED = 0.45  # Of the shorter one's height. Two objects that share this much stand in one row.
_MEMORY = 3  # A row's level is that of its last few objects, so a tall one does not lead into the next row.


def reading_order(boxes: Array) -> list[int]:
    """The places of boxes (left, top, width, height). Rows may slope, and be aligned at the top, middle or foot."""
    left, top, right, bottom = boxes[:, 0], boxes[:, 1], boxes[:, 0] + boxes[:, 2], boxes[:, 1] + boxes[:, 3]
    middle, free, rows = (left + right) / 2, np.ones(len(boxes), bool), list[list[int]]()

    def follow(first: int, near: Array, direction: int) -> list[int]:
        """The rest of a row, to one side of its first object."""
        row = [first]
        while True:
            last, near = row[-1], near[free[near]]
            high, low = (np.sort(edge[row[-_MEMORY:]])[min(len(row), _MEMORY) // 2] for edge in (top, bottom))
            shared = np.minimum(bottom[near], low) - np.maximum(top[near], high)
            level = shared / np.minimum(bottom[near] - top[near], low - high)
            onward = direction * (middle[near] - middle[last])
            beside = near[(level > _SHARED) & (onward > 0.4 * (right[last] - left[last]))]
            if not len(beside):
                return row[1:]
            # Of two that are stacked, the upper one is of this row.
            nearest = beside[np.argmin(direction * middle[beside])]
            stacked = beside[(left[beside] < middle[nearest]) & (right[beside] > middle[nearest])]
            row.append(int(min([nearest, *stacked], key=top.__getitem__)))
            free[row[-1]] = False

    def fills_gaps(row: list[int], above: list[int]) -> bool:
        """Whether these only hang a little lower than the row before, between its objects."""
        under = (left[above] < middle[row, None]) & (right[above] > middle[row, None])
        return bool(not under.any() and np.median((top + bottom)[row]) / 2 < np.percentile(bottom[above], 90))

    for first in np.lexsort((left, top + bottom)).tolist():
        if free[first]:
            free[first] = False
            near = np.flatnonzero(free & (top < bottom[first] + 3 * boxes[first, 3]))
            row = [*follow(first, near, -1)[::-1], first, *follow(first, near, 1)]
            if rows and fills_gaps(row, rows[-1]):
                row = sorted(rows.pop() + row, key=middle.__getitem__)
            rows.append(row)
    return [place for row in rows for place in row]
