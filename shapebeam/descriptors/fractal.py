"""The multiscale fractal dimension of the outer contour, after Bouligand and Minkowski."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes

_SPAN = 96  # Pixels from the centre to the farthest point.
_RADII = np.geomspace(6, 64, 17)


def fractal_dimension(shapes: Shapes) -> Array:
    """2 less the slope of log area against log radius, as the contour is thickened: 16 scales."""
    half = int(_SPAN + _RADII[-1]) + 2
    areas = np.empty((len(shapes), len(_RADII)))
    for points, area in zip(shapes.complex_contours(512), areas, strict=True):
        # Turned so that the farthest point lies on an axis, and the pixels fall the same way every time.
        placed = (points * _SPAN / (points[0] or 1) + half * (1 + 1j))[:, None].view(np.float64)
        paper = np.ones((2 * half + 1, 2 * half + 1), np.uint8)
        cv2.polylines(paper, [placed.round().astype(np.int32)], True, (0,))
        distances = cv2.distanceTransform(paper, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        counts = cv2.calcHist([distances], [0], None, [280], [0, 70]).ravel()
        area[:] = np.interp(_RADII, np.arange(1, 281) / 4, np.convolve(counts.cumsum(), np.ones(4) / 4)[:280])
    dimensions: Array = 2 - np.diff(np.log(areas)) / np.diff(np.log(_RADII))
    return dimensions
