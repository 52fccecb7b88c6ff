"""What a method of segmentation finds."""

from typing import NamedTuple

import cv2
import numpy as np

from shapebeam.arrays import Array


class Cutout(NamedTuple):
    mask: Array
    """uint8, non-zero on objects. It covers the whole picture, at any resolution."""
    method: str
    confidence: float
    labels: Array | None = None
    """A value for each pixel of the mask, where the file tells its objects apart."""


def border_of(pixels: Array, width: int = 1) -> Array:
    sides = pixels[:width], pixels[-width:], pixels[width:-width, :width], pixels[width:-width, -width:]
    return np.concatenate([side.reshape(-1, *pixels.shape[2:]) for side in sides])


def disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def without_holes(mask: Array) -> Array:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros_like(mask), outlines, -1, (1,), cv2.FILLED)
