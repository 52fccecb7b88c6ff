"""The object in a cluttered photo: saliency, then a threshold that adapts to the photo."""

import cv2
import numpy as np

from shapebeam.arrays import Array
from shapebeam.schemas.tables import DOUBTFUL
from shapebeam.silhouettes.barrier import minimum_barrier
from shapebeam.silhouettes.cutout import Cutout, disc, without_holes
from shapebeam.silhouettes.decode import in_colour, shrunk

_SIDE = 128
_LEVELS = 14


def saliency(pixels: Array) -> Cutout:
    fine = in_colour(shrunk(pixels, 4 * _SIDE))
    small = shrunk(fine, _SIDE)
    lab = cv2.cvtColor(cv2.medianBlur(small, 3), cv2.COLOR_RGB2Lab).astype(np.float32)
    centre = np.outer(*(np.exp(-1.1 * np.linspace(-1, 1, size) ** 2) for size in lab.shape[:2])).astype(
        np.float32
    )
    salient = _unit(_smoothed((_enclosure(lab) + _strangeness(lab)) * centre, lab))
    mask = _binarised(salient)
    belief = salient
    for _ in range(3):
        # Colours that are mostly inside are the object's, wherever else they lie near it.
        near = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), _SIDE / 12)
        belief = _smoothed(
            0.55 * _colour_odds(lab, mask) + 0.3 * salient + 0.3 * np.minimum(1.5 * near, 1), lab
        )
        mask = _main_parts((belief > 0.52).view(np.uint8), belief)
    if not 0 < mask.mean() < 1:
        return Cutout(np.zeros_like(mask), "saliency", 0.0)
    apart = float(belief[mask > 0].mean() - belief[mask == 0].mean())
    enlarged = cv2.resize(cv2.GaussianBlur(mask * np.uint8(255), (0, 0), 0.7), fine.shape[1::-1])
    # Without knowing what things are, even a clear-cut result is often the wrong thing.
    return Cutout((enlarged > 127).view(np.uint8), "saliency", float(np.clip(apart, 0, 0.98)) * DOUBTFUL)


def _unit(values: Array) -> Array:
    return cv2.normalize(values, np.empty(0), 0, 1, cv2.NORM_MINMAX)


def _enclosure(lab: Array) -> Array:
    """Objects are cut off from the picture's edge."""
    seeds = np.ones(lab.shape[:2], bool)
    seeds[2:-2, 2:-2] = False
    channels = zip(cv2.split(lab), (1, 1.5, 1.5), strict=True)
    return _unit(np.sum([weight * minimum_barrier(channel, seeds) for channel, weight in channels], axis=0))


def _strangeness(lab: Array) -> Array:
    """Objects differ in colour from the margins, except perhaps from one that they touch."""
    width = max(min(lab.shape[:2]) // 10, 1)
    distances = []
    for margin in (lab[:width], lab[-width:], lab[:, :width], lab[:, -width:]):
        colours = margin.reshape(-1, 3)
        whiten = np.linalg.inv(np.linalg.cholesky(np.cov(colours.T, bias=True) + 12 * np.eye(3)))
        offsets = cv2.transform(lab, np.c_[whiten, -whiten @ colours.mean(0)])
        distances.append(_unit(cv2.sqrt(cv2.transform(offsets * offsets, np.ones((1, 3))))))
    return _unit(np.sum(distances, axis=0) - np.max(distances, axis=0))


def _smoothed(values: Array, lab: Array) -> Array:
    """Averaged within regions but not across edges: the guided filter of He, Sun and Tang, by channel."""
    window = (9, 9)
    mean, level = cv2.blur(lab, window), cv2.blur(values, window)[..., None]
    variance = cv2.blur(lab * lab, window) - mean * mean
    slope = (cv2.blur(lab * values[..., None], window) - mean * level) / (variance.sum(2, keepdims=True) + 40)
    offset = level[..., 0] - (slope * mean).sum(2)
    smooth: Array = (cv2.blur(slope, window) * lab).sum(2) + cv2.blur(offset, window)
    return smooth


def _binarised(salient: Array) -> Array:
    levels = (salient * 255).astype(np.uint8)
    return _main_parts(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1], salient)


def _colour_odds(lab: Array, mask: Array) -> Array:
    scaled = (_unit(channel) * (_LEVELS - 0.01) for channel in cv2.split(lab))
    bins = np.ravel_multi_index([channel.astype(np.intp) for channel in scaled], (_LEVELS,) * 3, mode="clip")
    outside = cv2.dilate(mask, disc(2)) == 0
    inner, outer = (
        np.bincount(bins[side], minlength=_LEVELS**3) / (side.sum() + 1) for side in (mask > 0, outside)
    )
    odds: Array = ((inner + 1e-5) / (inner + 1.5 * outer + 2e-5)).astype(np.float32)[bins]
    return odds


def _main_parts(mask: Array, belief: Array) -> Array:
    """Clutter leaves scraps and pinholes, which are no part of the shape."""
    count, labels = cv2.connectedComponents(cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(1)))
    weights = np.bincount(labels.ravel(), belief.ravel(), count)
    weights[0] = 0
    kept = (weights > 0.3 * weights.max())[labels].view(np.uint8)
    return without_holes(cv2.morphologyEx(kept, cv2.MORPH_CLOSE, disc(2)))
