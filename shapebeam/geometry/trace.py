"""From a mask to its rings.

Rings run along the edges of pixels, where pixel (x, y) covers [x, x + 1] by [y, y + 1]. Rings through
pixel centres, as OpenCV traces them, would shrink small shapes and leave thin lines without area.
"""

import cv2
import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.rings import Shape

SPECK_SHARE = 1e-3
"""A part or hole is a speck below this share of the largest part's area..."""
SPECK_PIXELS = 8
"""...or below this many pixels."""
_TOLERANCE = 0.45  # Pixels that a simplified ring may stray: about the height of a stair step.


def trace(mask: Array) -> Shape:
    """Every part and hole of a uint8 mask, less the specks. Empty if nothing else is there."""
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return []
    padded = cv2.copyMakeBorder(mask[top : top + height, left : left + width], 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    cv2.threshold(padded, 0, 1, cv2.THRESH_BINARY, padded)
    points, ends, areas = _follow_edges(padded, SPECK_PIXELS)
    if not len(ends):
        return []
    tolerance = max(_TOLERANCE, max(width, height) / 2000)
    corner = np.array([left - 1, top - 1], np.float32)
    shape = []
    for index in np.argsort(-areas, kind="stable"):
        if abs(areas[index]) >= SPECK_SHARE * areas.max():
            ring = _smoothed(points[ends[index - 1] if index else 0 : ends[index]])
            simple = cv2.approxPolyDP(ring, tolerance, True)[:, 0]
            shape.append((simple if len(simple) >= 8 else ring) + corner)
    return shape


@compiled
def _follow_edges(mask: Array, least_area: int) -> tuple[Array, Array, Array]:
    """Walk each boundary with the object on the right, and note the middle of every pixel edge."""
    edges = 0
    for y in range(1, mask.shape[0]):
        for x in range(1, mask.shape[1]):
            edges += (mask[y, x] ^ mask[y - 1, x]) + (mask[y, x] ^ mask[y, x - 1])
    points = np.empty((edges, 2), np.float32)
    ends, areas = np.empty(edges // 4, np.int64), np.empty(edges // 4, np.int64)
    count = rings = 0
    for top in range(1, mask.shape[0]):
        for left in range(1, mask.shape[1]):
            if mask[top, left] != 1 or mask[top - 1, left]:
                continue
            x, y, dx, dy, area, first = left, top, 1, 0, 0, count
            while count == first or x != left or y != top or dx != 1:
                if dx == 1:
                    mask[y, x] = 2  # This top edge starts no other ring.
                points[count, 0], points[count, 1] = x + dx / 2, y + dy / 2
                count += 1
                area += x * dy
                x, y = x + dx, y + dy
                if mask[y + ((dy - dx) >> 1), x + ((dx + dy) >> 1)]:
                    dx, dy = dy, -dx
                elif not mask[y + ((dy + dx) >> 1), x + ((dx - dy) >> 1)]:
                    dx, dy = -dy, dx
            if abs(area) < least_area:
                count = first
            else:
                ends[rings], areas[rings] = count, area
                rings += 1
    return points, ends[:rings], areas[:rings]


@compiled
def _smoothed(ring: Array) -> Array:
    """Take the stairs out of a ring."""
    count = len(ring)
    smooth = np.empty((count, 2), np.float32)
    for i in range(count):
        for axis in range(2):
            near = ring[i - 1, axis] + ring[i + 1 - count, axis]
            far = ring[i - 2, axis] + ring[i + 2 - count, axis]
            smooth[i, axis] = (6 * ring[i, axis] + 4 * near + far) / 16
    return smooth
