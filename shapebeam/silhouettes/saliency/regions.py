"""From a map of how likely each pixel is to be the object, to a clean region."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.cutout import disc, without_holes
from shapebeam.silhouettes.pictures import in_colour

_LEVELS = 14


def to_lab(pixels: Array) -> Array:
    return cv2.cvtColor(cv2.medianBlur(in_colour(pixels), 3), cv2.COLOR_RGB2Lab).astype(np.float32)


def centre_prior(*sides: int, falloff: float = 1.1) -> Array:
    return np.outer(*(np.exp(-falloff * np.linspace(-1, 1, size) ** 2) for size in sides)).astype(np.float32)


def enlarged(mask: Array, factor: int) -> Array:
    """The mask without the stairs that would pass for corners."""
    soft = cv2.GaussianBlur(mask * np.uint8(255), (0, 0), 0.7)
    return (cv2.resize(soft, None, fx=factor, fy=factor) > 127).view(np.uint8)


def unit(values: Array) -> Array:
    return cv2.normalize(values, np.empty(0), 0, 1, cv2.NORM_MINMAX)


def smoothed(values: Array, lab: Array) -> Array:
    """Averaged within regions but not across edges: the guided filter of He, Sun and Tang, by channel."""
    window = (9, 9)
    mean, level = cv2.blur(lab, window), cv2.blur(values, window)[..., None]
    variance = cv2.blur(lab * lab, window) - mean * mean
    slope = (cv2.blur(lab * values[..., None], window) - mean * level) / (variance.sum(2, keepdims=True) + 40)
    offset = level[..., 0] - (slope * mean).sum(2)
    smooth: Array = (cv2.blur(slope, window) * lab).sum(2) + cv2.blur(offset, window)
    return smooth


def colour_odds(lab: Array, mask: Array) -> Array:
    scaled = (unit(channel) * (_LEVELS - 0.01) for channel in cv2.split(lab))
    bins = np.ravel_multi_index([channel.astype(np.intp) for channel in scaled], (_LEVELS,) * 3, mode="clip")
    outside = cv2.dilate(mask, disc(2)) == 0
    inner, outer = (np.bincount(bins[side], minlength=_LEVELS**3) / (side.sum() + 1) for side in (mask > 0, outside))
    odds: Array = ((inner + 1e-5) / (inner + 1.5 * outer + 2e-5)).astype(np.float32)[bins]
    return odds


def main_parts(mask: Array, belief: Array) -> Array:
    """Clutter leaves scraps and pinholes, which are no part of the shape."""
    count, labels = cv2.connectedComponents(cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(1)))
    weights = np.bincount(labels.ravel(), belief.ravel(), count)
    weights[0] = 0
    kept = (weights > 0.3 * weights.max())[labels].view(np.uint8)
    return without_holes(cv2.morphologyEx(kept, cv2.MORPH_CLOSE, disc(2)))
