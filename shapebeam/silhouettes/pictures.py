"""A decoded picture, and the ways of resizing and turning its pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.schemas.fingerprint import LOSSLESS

DETAIL = 1000
"""A large JPEG is first decoded only to this many pixels a side or more, which is much faster."""
SOME_LOSS = 80
"""The quality of a lossy picture whose file does not say."""
FINEST = 4096
"""Pixels a side, at which edges are placed and drawings are cleaned."""


@dataclass(frozen=True)
class Picture:
    pixels: Array
    """uint8, grey (h, w) or RGB (h, w, 3)."""
    width: int
    height: int
    """Of the upright image. `pixels` may be smaller."""
    alpha: Array | None = None
    values: Array | None = None
    """The numbers in the file, where they are finer than `pixels` shows."""
    quality: int = LOSSLESS
    """From 1 to 100 as JPEG counts it, unless the file has lost nothing."""
    orientation: int = 1
    """How the file stores it, by EXIF's numbers."""
    is_mask: bool = False
    """Whether its light pixels are known to be the object, as those of an array of booleans are."""

    @property
    def lossy(self) -> bool:
        return self.quality != LOSSLESS


def upright(pixels: Array, orientation: int) -> Array:
    """Pixels that are stored with this EXIF orientation, as they are meant to be seen."""
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    down, across = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::down, ::across])


def resized(pixels: Array, size: tuple[int, ...]) -> Array:
    """At this height and width. Where it shrinks, pixels are averaged."""
    height, width = size[:2]
    # Averaging by whole factors is many times faster than by fractions.
    while pixels.shape[0] >= 2 * height and pixels.shape[1] >= 2 * width:
        rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
        pixels = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_LINEAR)
    if pixels.shape[:2] == (height, width):
        return pixels
    shrinks = pixels.shape[0] > 1.3 * height or pixels.shape[1] > 1.3 * width
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def shrunk(pixels: Array, side: int) -> Array:
    """At most `side` pixels a side."""
    longest = max(pixels.shape[:2])
    if longest <= side:
        return pixels
    return resized(pixels, tuple(max(round(length * side / longest), 1) for length in pixels.shape[:2]))


def in_colour(pixels: Array) -> Array:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def in_grey(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
