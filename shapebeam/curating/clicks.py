"""What one click adds to a mask, or takes from it.

`colours` are in Lab. `is_done` marks the pixels that are on the click's side already: the object's, or the backdrop's.
"""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.silhouettes.cutout import disc, without_holes

Point = tuple[int, int]
_LIKE = 16  # Levels of Lab by which a colour may differ from the one that was clicked.
_SAMPLED = 400  # Pixels a side at which colours are counted.
_BACKDROP_EDGE = 0.15  # A region that has more of the picture's edge than this is the backdrop.


def added_by_click(colours: Array, is_done: Array, start: Point, is_whole_picture: bool, radius: int) -> Array:
    """If it would take in the backdrop, it goes no further than `radius`."""
    plain = _of_one_colour(colours, is_done, start)
    for region in (_grown(colours, is_done, plain), plain):
        region = without_holes(region.view(np.uint8)) > 0
        edge = np.concatenate([region[0], region[-1], region[:, 0], region[:, -1]])
        if not is_whole_picture or edge.mean() < _BACKDROP_EDGE:
            return region
    near = cv2.circle(np.zeros(plain.shape, np.uint8), start, radius, (1,), -1)
    return np.asarray(plain & (near > 0))


def removed_by_click(colours: Array, is_done: Array, start: Point) -> Array:
    """It takes most of the object only if all of that has the clicked colour."""
    plain = _of_one_colour(colours, is_done, start)
    grown = _grown(colours, is_done, plain)
    return grown if grown.sum() < 0.5 * (~is_done).sum() else plain


def _of_one_colour(colours: Array, is_done: Array, start: Point) -> Array:
    fence, flags = np.pad(is_done.view(np.uint8), 1), 4 | cv2.FLOODFILL_MASK_ONLY | cv2.FLOODFILL_FIXED_RANGE | 2 << 8
    cv2.floodFill(colours, fence, start, (0,), (2 * _LIKE, _LIKE, _LIKE), (2 * _LIKE, _LIKE, _LIKE), flags)
    region = (fence[1:-1, 1:-1] == 2).view(np.uint8)
    # The pixels at its edge are of mixed colours, and would stay behind as a thin line.
    near = cv2.dilate(region, disc(2)) > 0
    closed = cv2.morphologyEx(region | is_done, cv2.MORPH_CLOSE, disc(3)) > 0
    return np.asarray(((region > 0) | (near & closed)) & ~is_done)


def _grown(colours: Array, is_done: Array, region: Array) -> Array:
    """With what joins it and has colours that are commoner on the click's side, as the rest of a pattern does."""
    step = max(max(region.shape) // _SAMPLED, 1)
    lightness, a, b = np.moveaxis(colours[::step, ::step].astype(np.int32), 2, 0)
    bins, is_ours = lightness // 16 * 1024 + a // 8 * 32 + b // 8, (is_done | region)[::step, ::step]
    ours, theirs = (np.bincount(bins[side], minlength=16 * 1024) / max(side.sum(), 1) for side in (is_ours, ~is_ours))
    chances = cv2.GaussianBlur((ours / (ours + theirs + 1e-9))[bins], (0, 0), max(bins.shape) / 200)
    is_likely = cv2.resize(chances.astype(np.float32), region.shape[::-1]) > 0.5
    count, parts = cv2.connectedComponents((is_likely & ~is_done | region).view(np.uint8), connectivity=4)
    return np.asarray((np.bincount(parts[region], minlength=count) > 0)[parts])
