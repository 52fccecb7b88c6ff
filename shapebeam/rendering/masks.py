"""A picture's shapes as a mask that reads back as the same objects."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from shapebeam.geometry.raster import draw
from shapebeam.geometry.rings import Shape


def mask_image(shapes: Sequence[Shape], width: int, height: int) -> Image.Image:
    """White on black. If that would not tell the objects apart, as when they touch, each has a colour of its own."""
    mask = (draw([ring for shape in shapes for ring in shape], width, height) > 127) * np.uint8(255)
    if len(shapes) == 1 or cv2.connectedComponents(mask)[0] - 1 == len(shapes):
        return Image.fromarray(mask)
    pixels = np.zeros((height, width, 3), np.uint8)
    for number, shape in enumerate(shapes):
        points = np.concatenate(shape)
        left, top = corner = points.min(0).clip(0).astype(int)
        right, bottom = np.ceil(points.max(0)).astype(int)
        if (window := pixels[top:bottom, left:right]).size:
            inside = draw([ring - corner.astype(np.float32) for ring in shape], *window.shape[1::-1]) > 127
            window[inside] = _colour(number)
    return Image.fromarray(pixels)


def _colour(number: int) -> tuple[int, int, int]:
    """Bright, and different for each of two million numbers. An odd red is not that of Pascal VOC's void."""
    bits = (number + 1) * 1_296_111 % 2**21  # An odd factor gives each its own, far from its neighbours'.
    return 1 + 2 * (bits & 127), 64 + (bits >> 7 & 127), 64 + (bits >> 14)
