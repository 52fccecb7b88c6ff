"""Plain measures that do not depend on size. The table has length, width and area in the source's units."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.rings import fitted, signed_area
from shapebeam.geometry.shapes import Shapes

NAMES = ("solidity", "convexity", "circularity", "elongation", "eccentricity", "rectangularity", "parts", "holes")


def measures(shapes: Shapes) -> Array:
    values = np.empty((len(shapes), len(NAMES)))
    for stored, row in zip(shapes, values, strict=True):
        shape = fitted(stored, 1000)
        areas = np.array(list(map(signed_area, shape)))
        area, perimeter = max(areas.sum(), 0), sum(cv2.arcLength(ring, True) for ring in shape) + 1e-9
        hull = cv2.convexHull(np.concatenate(shape))
        width, length = sorted(side + 1e-3 for side in cv2.minAreaRect(hull)[1])
        moments = cv2.moments(shape[0])
        spread = np.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
        row[:] = (
            area / (cv2.contourArea(hull) + 1e-6),
            cv2.arcLength(hull, True) / perimeter,
            4 * np.pi * area / perimeter**2,
            1 - width / length,
            np.sqrt(2 * spread / (moments["mu20"] + moments["mu02"] + spread + 1e-9)),
            area / (width * length),
            np.count_nonzero(areas >= 0),
            np.count_nonzero(areas < 0),
        )
    return values
