"""Which separate parts belong to a shape, and which are dust."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.rings import Shape, signed_area

_LARGE = 0.02  # Of the largest part. Such a part stays wherever it lies.
_CLOSE = 0.025  # Of the shape's size. A smaller part stays if it is this close, or no further than it is long.


def without_dust(shape: Shape) -> Shape:
    """The shape without the parts that are both small and far from the rest."""
    areas = [signed_area(ring) for ring in shape]
    kept = [i for i, area in enumerate(areas) if area >= _LARGE * areas[0]]
    small = [i for i, area in enumerate(areas) if 0 < area < _LARGE * areas[0]]
    if not small:
        return shape
    size = float(np.ptp(np.concatenate([shape[i] for i in kept]), axis=0).max())
    circles = {i: cv2.minEnclosingCircle(shape[i]) for i in small}

    def is_near(part: int, other: int) -> bool:
        centre, radius = circles[part]
        return -cv2.pointPolygonTest(shape[other], centre, True) - radius < max(2 * radius, _CLOSE * size)

    for anchor in kept:  # It grows, so that a dotted line stays whole.
        near = [part for part in small if is_near(part, anchor)]
        small = [part for part in small if part not in near]
        kept += near
    dust = [shape[i] for i in small]
    return [ring for i, ring in enumerate(shape) if i not in small and (areas[i] > 0 or not _is_within(ring, dust))]


def _is_within(hole: Array, parts: Shape) -> bool:
    return any(cv2.pointPolygonTest(part, hole[0].tolist(), False) > 0 for part in parts)


def thickness(shape: Shape) -> float:
    """The mean width of its strokes or body, as a share of the size of its largest part."""
    size = max(cv2.boundingRect(shape[0])[2:])
    return 2 * sum(map(signed_area, shape)) / (size * sum(cv2.arcLength(ring, True) for ring in shape))
