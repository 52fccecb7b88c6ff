"""Pictures of more than eight bits: their numbers are kept, and stretched to the range that the rest works in."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.pictures import Picture


def deep_picture(values: Array, alpha: Array | None = None) -> Picture:
    """`values` are grey (h, w) or RGB (h, w, 3), of any type. NaN, and the huge marks for no data, count as 0."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    if values.dtype.kind == "f" and not (finite := np.abs(values) < np.float64(1e30)).all():
        values = np.where(finite, values, 0)
    height, width = values.shape[:2]
    if values.dtype == np.uint8:
        return Picture(values, width, height, alpha)
    return Picture(stretched(values), width, height, alpha, values if values.ndim == 2 else None)


def stretched(values: Array) -> Array:
    """From the least to the greatest value, since cameras leave most of their 16 bits unused."""
    if values.dtype not in (np.uint8, np.uint16, np.int16, np.float32, np.float64):
        values = values.astype(np.float32)
    low, high = float(values.min()), float(values.max())
    # A sensor's hot pixels would leave only a few levels for everything else.
    bright = float(cv2.erode(values, np.ones((2, 2), np.uint8)).max())
    if 0 < 4 * (bright - low) < high - low:
        high = bright
    gain = 255 / (high - low) if high > low else 0
    return cv2.convertScaleAbs(values, alpha=gain, beta=-low * gain)
