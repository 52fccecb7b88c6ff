"""The object in a cluttered photo: saliency, then a threshold that adapts to the photo."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.schemas.tables import DOUBTFUL
from shapebeam.silhouettes.cutout import Cutout
from shapebeam.silhouettes.pictures import shrunk
from shapebeam.silhouettes.saliency.barrier import edge_distance
from shapebeam.silhouettes.saliency.regions import (
    centre_prior,
    colour_odds,
    enlarged,
    main_parts,
    smoothed,
    to_lab,
    unit,
)

_SIDE = 128


def saliency(pixels: Array) -> Cutout:
    lab = to_lab(shrunk(pixels, _SIDE))
    salient = unit(
        smoothed((_enclosure(lab) + 0.25 * _strangeness(lab)) * centre_prior(*lab.shape[:2], falloff=0.6), lab)
    )
    belief, mask = salient, _binarised(salient)
    for _ in range(5):  # Colours that are mostly inside are the object's.
        belief = unit(smoothed(0.55 * colour_odds(lab, mask) + 0.45 * salient, lab))
        mask = _binarised(belief)
    if not 0 < mask.mean() < 1:
        return Cutout(np.zeros_like(mask), "saliency", 0.0)
    apart = float(belief[mask > 0].mean() - belief[mask == 0].mean())
    # Without knowing what things are, even a clear-cut result is often the wrong thing.
    return Cutout(enlarged(mask, 4), "saliency", float(np.clip(apart, 0, 0.98)) * DOUBTFUL)


def _enclosure(lab: Array) -> Array:
    """Objects are cut off from the picture's edge by steps in colour that are stronger than most."""
    seeds = np.ones(lab.shape[:2], bool)
    seeds[2:-2, 2:-2] = False
    plain = cv2.medianBlur(lab.astype(np.uint8), 7) * np.array([0.4, 1, 1], np.float32)
    usual = float(np.linalg.norm(plain[1:] - plain[:-1], axis=2).mean())
    return unit(np.sqrt(edge_distance(plain, seeds, usual)))


def _strangeness(lab: Array) -> Array:
    """Objects differ in colour from the margins, except perhaps from one that they touch."""
    width = max(min(lab.shape[:2]) // 10, 1)
    distances = []
    for margin in (lab[:width], lab[-width:], lab[:, :width], lab[:, -width:]):
        colours = margin.reshape(-1, 3)
        whiten = np.linalg.inv(np.linalg.cholesky(np.cov(colours.T, bias=True) + 12 * np.eye(3)))
        offsets = cv2.transform(lab, np.c_[whiten, -whiten @ colours.mean(0)])
        distances.append(unit(cv2.sqrt(cv2.transform(offsets * offsets, np.ones((1, 3))))))
    return unit(np.sum(distances, axis=0) - np.max(distances, axis=0))


def _binarised(salient: Array) -> Array:
    levels = (salient.clip(0, 1) * 255).astype(np.uint8)
    return main_parts(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1], salient)
