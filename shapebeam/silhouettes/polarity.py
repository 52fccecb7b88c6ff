"""Which of a mask's two levels is the object."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.cutout import border_of

# A logistic regression on `clues`, fitted by training/polarity.py on cropped shapes of the pretraining corpus.
_WEIGHTS = np.array([-2.99, -3.33, 0.79, -2.09, -0.76, 1.27, -0.5])
_PRIOR = 4.0  # Log-odds for what the user's own masks nearly always mean.
_CROWD = 6


def light_is_object(light: Array, expected: bool | None = None) -> float:
    """The chance that the 1s of a uint8 mask are the object."""
    border = border_of(light)
    share = np.count_nonzero(border) / len(border)
    if share < 0.02 or (share > 0.98 and not expected):
        return float(share < 0.5)
    if not expected and _is_crowd(light if share < 0.5 else 1 - light):
        return float(share < 0.5)
    odds = float(_WEIGHTS @ clues(light))
    if expected is not None:
        odds += _PRIOR if expected else -_PRIOR
    return float(1 / (1 + np.exp(-np.clip(odds, -30, 30))))


def _is_crowd(mask: Array) -> bool:
    """Whether it is many separate things, a few of which run out of the picture, as cells do."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if len(outlines) < _CROWD:
        return False
    left, top, width, height = np.array([cv2.boundingRect(outline) for outline in outlines]).T
    areas = np.array([cv2.contourArea(outline) for outline in outlines])
    within = (left > 0) & (top > 0) & (left + width < mask.shape[1]) & (top + height < mask.shape[0])
    is_mostly_within = areas.sum() < min(2 * areas[within].sum(), mask.size / 2)
    return bool(np.count_nonzero(within & (areas > 12)) >= _CROWD and is_mostly_within)


def clues(light: Array) -> Array:
    """How much more like an object the 1s look than the 0s do, by several measures."""
    step = max(1, max(light.shape) // 600)
    light = np.ascontiguousarray(light[::step, ::step])
    return _looks(light) - _looks(1 - light)


def _looks(mask: Array) -> Array:
    height, width = mask.shape
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return np.zeros(len(_WEIGHTS))
    areas = np.array([cv2.contourArea(outline) + cv2.arcLength(outline, True) / 2 + 1 for outline in outlines])
    left, top, across, down = cv2.boundingRect(outlines[int(areas.argmax())])
    sides = (left == 0) + (top == 0) + (left + across == width) + (top + down == height)
    middle = mask[height // 4 : height - height // 4, width // 4 : width - width // 4]
    pieces = np.count_nonzero(areas > 1e-3 * areas.max())
    corners = mask[[0, 0, -1, -1], [0, -1, 0, -1]].mean()
    whole = areas.max() / areas.sum()
    return np.array([border_of(mask).mean(), corners, whole, np.log(pieces), sides == 4, middle.mean(), mask.mean()])
