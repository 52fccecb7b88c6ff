"""How likely the network's cut-out is to be right, by logistic regression on a few clues.

training/segmenter/confidence.py fits the weights, on scenes that the network was not trained on.
"""

import json
from functools import cache

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.cutout import above, border_of, disc
from shapebeam.silhouettes.maps import WEIGHTS, chance

_CAUTION = 4  # A wrong cut-out that passes costs more than a needless look, so 0.5 stands for odds of four to one.
_DOUBT = 2.0  # Log-odds. A map that is sure keeps its shape when it is cut this much higher or lower.


@cache
def _weights(kind: str) -> Array:
    return np.array(json.loads((WEIGHTS / "confidence.json").read_text())[kind])


def confidence(kind: str, clues: Array) -> Array:
    """`kind` is `subject` or `object`, and the last axis of `clues` holds those of that kind."""
    weights = _weights(kind)
    return chance(clues @ weights[1:] + weights[0] - np.log(_CAUTION))


def _log(shortfall: float | Array) -> Array:
    return np.asarray(np.log(np.maximum(shortfall, 0) + 0.01))


def _overlap(a: Array, b: Array) -> float:
    return cv2.countNonZero(cv2.bitwise_and(a, b)) / max(cv2.countNonZero(cv2.bitwise_or(a, b)), 1)


def _length(mask: Array) -> float:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(outline) for outline in outlines])
    large = [outline for outline, area in zip(outlines, areas, strict=True) if area > 0.01 * areas.max()]
    return float(max(cv2.minAreaRect(np.concatenate(large))[1])) + 1 if large else 1.0


def subject_clues(log_odds: Array, earlier: Array, final: Array, clarity: Array, clutter: float) -> Array:
    """`earlier` is the first look's map of the same window, or `log_odds` again if there was only one look.

    `final` is the mask after colour has had its say.
    """
    inside, wide, narrow = above(log_odds), above(log_odds, -_DOUBT), above(log_odds, _DOUBT)
    area, belief = cv2.countNonZero(inside) + 1, chance(log_odds)
    rim = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, disc(1)).view(bool)
    doubt = np.minimum(belief, 1 - belief)
    rim_clarity = clarity[rim] if rim.any() else np.zeros(1)
    parts = cv2.connectedComponentsWithStats(inside)[2][1:, cv2.CC_STAT_AREA]
    return np.array(
        [
            _log(doubt.sum() / area),
            _log(doubt[~rim].sum() / area),
            _log(doubt.sum() / (rim.sum() + 1)),
            _log(1 - _overlap(wide, narrow)),
            _log(1 - _length(narrow) / _length(wide)),
            _log(1 - _overlap(inside, above(earlier))),
            _log(1 - _overlap(inside, final)),
            _log(abs(_length(final) / _length(inside) - 1)),
            _log(1 - parts.max(initial=0) / area),
            _log(border_of(inside).mean()),
            _log(rim.sum() / area),
            _log(clutter),
            clutter,
            rim_clarity.mean(),
            np.mean(rim_clarity < 0.3),
        ]
    )


def object_clues(numbers: Array, log_odds: Array, seams: Array, clarity: Array) -> Array:
    """A row for each of the objects numbered from 1. All the maps are of one size."""
    count, belief = int(numbers.max()) + 1, chance(log_odds)
    numbers = numbers.astype(np.float32)
    grown, inside = cv2.dilate(numbers, disc(2)), numbers > 0
    rim = (cv2.erode(numbers, disc(1)) != cv2.dilate(numbers, disc(1))) & (grown > 0)

    def total(values: Array, where: Array) -> Array:
        return np.bincount(grown[where].astype(np.intp), values[where], count)[1:]

    ones = np.ones_like(belief)
    area, edge, near = total(ones, inside) + 1, total(ones, rim) + 1, grown > 0
    doubt = total(np.minimum(belief, 1 - belief), near)
    columns = [
        _log(doubt / area),
        _log(doubt / edge),
        _log(total(chance(seams), near) / edge),
        _log(total(chance(seams), inside & ~rim) / area),
        np.log(area),
        np.log(area / np.median(area)) ** 2,
        total(clarity, rim) / edge,
    ]
    return np.stack(columns, 1)
