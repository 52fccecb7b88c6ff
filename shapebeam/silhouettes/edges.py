"""From the network's coarse map to a mask at the picture's own resolution."""

from typing import NamedTuple

import cv2
import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.silhouettes.cutout import above, disc, touching
from shapebeam.silhouettes.pictures import in_colour, in_grey, resized

_NEAR = 5, 5  # The pixels of the map whose colours stand for the object and the backdrop at an edge.
_NOISE = 12.0**2  # A difference in colour that a camera may make by itself, squared.
_COLOUR_WEIGHT = 8.0  # In log-odds, for a pixel that has wholly the colour of one side.
_SWAY = 1.2  # How much the colours of the whole object and backdrop count, against the network.
_BINS, _RARE = 16, 5e-5  # Levels of each channel, and the share of the pixels that is too small to tell by.
_SURE = 8.0  # Log-odds that colour cannot overrule.
_BLACK = 35  # The lightest backdrop that counts as black.
_GLOW = 0.18  # Of the object's brightness.
_CLEAR = 30  # Levels of 255 by which a thin part stands out from the backdrop.


class Edges(NamedTuple):
    mask: Array
    clarity: Array
    """From 0 to 1 along the map's edges, and at its resolution: how well colour tells the two sides apart."""


def with_colour_odds(pixels: Array, log_odds: Array) -> Array:
    """The map, swayed by whether each pixel's colour is found on the object or on the backdrop."""
    small = in_colour(resized(pixels, log_odds.shape))
    bins, levels = [_BINS] * 3, [0, 256] * 3
    inner, outer = (
        cv2.calcHist([small], [0, 1, 2], above(side, 1), bins, levels).ravel() for side in (log_odds, -log_odds)
    )
    odds = np.log((inner / (inner.sum() + 1) + _RARE) / (outer / (outer.sum() + 1) + _RARE), dtype=np.float32)
    cells = cv2.transform(
        cv2.LUT(small, np.arange(256, dtype=np.float32) // (256 // _BINS)), np.array([[_BINS**2, _BINS, 1]])
    )
    return np.asarray(log_odds + _SWAY * cv2.blur(odds.clip(-4, 4).take(cells.astype(np.intp)), (3, 3)))


def without_glow(pixels: Array, log_odds: Array) -> Array:
    """The map without the faint, featureless halo or ghost that a lens puts beside a bright object on black."""
    grey, inside = in_grey(resized(pixels, log_odds.shape)), above(log_odds)
    if not 0 < cv2.countNonZero(inside) < inside.size:
        return log_odds
    dark, bright = cv2.mean(grey, 1 - inside)[0], cv2.mean(grey, inside)[0]
    if dark > _BLACK or bright < dark + 2 * _BLACK:
        return log_odds
    faint = inside & cv2.inRange(grey, 0, dark + _GLOW * (bright - dark))
    glow = touching(faint, cv2.dilate(1 - inside, disc(1)))
    within = cv2.erode(glow, disc(1)).view(bool)
    grain = np.abs(cv2.Laplacian(grey, cv2.CV_16S)[within])
    # A black part of the object has some texture, or is a good share of it.
    if not len(grain) or np.median(grain) > 1 or cv2.countNonZero(glow) > 0.25 * cv2.countNonZero(inside):
        return log_odds
    return np.where(glow, -_SURE, log_odds)


def place_edges(pixels: Array, log_odds: Array) -> Edges:
    """Near an edge of the map, each pixel leans to the side whose colour it has, as far as the two sides differ."""
    pixels = in_colour(pixels)
    small, inside = resized(pixels, log_odds.shape).astype(np.float32), above(log_odds)
    inner, inner_spread = _nearby(small, inside)
    outer, outer_spread = _nearby(small, 1 - inside)
    towards = inner - outer
    apart = _dot(towards, towards)
    clarity = apart / (apart + 2 * (inner_spread + outer_spread) + _NOISE)
    # A pixel's lean is a linear function of its colour: -0.5 at the outer colour and 0.5 at the inner one.
    slope = towards / in_colour(apart + 1)
    offset = -_dot(slope, inner + outer) / 2
    weight = _COLOUR_WEIGHT * clarity * cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, disc(2))
    shrinks = pixels.shape[0] * pixels.shape[1] < log_odds.size
    if shrinks:  # The network saw every pixel, so its own edge is the best there is.
        return Edges(above(resized(log_odds.clip(-_SURE, _SURE), pixels.shape)), clarity)
    belief = cv2.resize(log_odds.clip(-_SURE, _SURE), pixels.shape[1::-1])
    return Edges(cv2.medianBlur(_decide(pixels, belief, slope, offset, weight), 3), clarity)


def _dot(a: Array, b: Array) -> Array:
    return cv2.transform(a * b, np.ones((1, 3)))


def _nearby(colours: Array, where: Array) -> tuple[Array, Array]:
    """The mean colour of the chosen pixels around each pixel, and their variance.

    Pixels at the edge are a mixture of both sides, so they count only where there are no others, as in a stem.
    """
    weights = cv2.erode(where, disc(1)) + np.float32(0.02) * where
    mean = _mean_around(colours, weights, _NEAR)
    return mean, (_mean_around(_dot(colours, colours), weights, _NEAR) - _dot(mean, mean)).clip(0)


def _mean_around(values: Array, weights: Array, window: tuple[int, int]) -> Array:
    count = cv2.blur(weights, window) + 1e-9
    if values.ndim == 3:
        weights, count = in_colour(weights), in_colour(count)
    return np.asarray(cv2.blur(values * weights, window) / count)


@compiled
def _decide(pixels: Array, belief: Array, slope: Array, offset: Array, weight: Array) -> Array:
    height, width = belief.shape
    columns = np.arange(width) * weight.shape[1] // width
    mask = np.empty((height, width), np.uint8)
    for y in range(height):
        row = y * weight.shape[0] // height
        for x in range(width):
            odds, column = belief[y, x], columns[x]
            if weight[row, column] > 0:
                lean = offset[row, column]
                for channel in range(3):
                    lean += slope[row, column, channel] * pixels[y, x, channel]
                odds += weight[row, column] * min(max(lean, -0.5), 0.5) * 2
            mask[y, x] = odds > 0
    return mask


def with_thin_parts(pixels: Array, mask: Array, furniture: Array) -> Array:
    """The mask with the stems, legs and hairs that grow out of it, which are too fine for the network's map.

    The backdrop must be plain. `furniture` is the network's map of what must not be taken for such a part.
    """
    pixels, size = in_colour(pixels), mask.shape[::-1]
    reach = max(round(max(mask.shape) / 250), 2)
    small = tuple(max(side // (2 * reach), 1) for side in mask.shape)
    backdrop = 1 - cv2.dilate(above(resized(mask * np.uint8(255), small)), disc(1))
    # A median does not see thin lines.
    colours = _mean_around(
        cv2.medianBlur(resized(pixels, small), 5).astype(np.float32), backdrop + np.float32(1e-4), (7, 7)
    )
    around = cv2.resize(cv2.convertScaleAbs(colours), size)
    contrast = cv2.transform(cv2.absdiff(pixels, around), np.full((1, 3), 1 / 3))
    marks = above(contrast, _CLEAR) & (1 - mask)
    square = np.ones((2 * reach + 1,) * 2, np.uint8)
    beyond = 1 - cv2.dilate(mask, square, iterations=2)
    if not cv2.countNonZero(marks & beyond):
        return mask
    marks &= 1 - cv2.dilate(cv2.morphologyEx(marks, cv2.MORPH_OPEN, square), square)
    # A straight stem may pass for a thin scale bar, so only furniture with some breadth counts.
    broad = cv2.morphologyEx(above(furniture), cv2.MORPH_OPEN, disc(2))
    marks &= 1 - cv2.resize(cv2.dilate(broad, disc(1)), size, interpolation=cv2.INTER_NEAREST)
    # The line of a shadow hugs the object, whereas a part leads away from it.
    leading_away = cv2.dilate(marks & beyond, square, iterations=3) & marks
    parts = touching(touching(leading_away, cv2.dilate(mask, disc(2))), beyond)
    return mask | parts
