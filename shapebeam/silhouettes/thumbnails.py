"""Making the small views that a fingerprint holds."""

import math

import cv2
import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.geometry.centroid import centroid_and_gyration
from shapebeam.schemas.fingerprint import SIDE
from shapebeam.silhouettes.pictures import in_grey, shrunk

FINE = 2 * SIDE
"""A view is first sampled at this size, and then blurred enough to be turned without loss."""
_BLUR = 1.6
_REACH = 1.8  # Half a close-up's side over the shape's radius of gyration.


@compiled
def close_up_of(points: Array, starts: Array) -> tuple[float, float, float]:
    """The centroid of some rings, and half the side of the square about it that a close-up shows."""
    x, y, gyration = centroid_and_gyration(points, starts)
    return x, y, _REACH * gyration if gyration else 1.0


def mass_of(pixels: Array, corners: Array | None) -> tuple[float, float, float] | None:
    """The same for all that stands out from a plain backdrop, in shares of the picture's width. None without one.

    `corners` are those of the picture within its margins, in shares of its sides.
    """
    grey = in_grey(shrunk(pixels, 128))
    inside: Array = np.ones_like(grey)
    if corners is not None:
        inside = cv2.fillConvexPoly(0 * inside, (corners * grey.shape[::-1]).astype(np.int32), (1,))
    inside = cv2.erode(inside, np.ones((5, 5), np.uint8), borderValue=(0,))
    rim = grey[inside > cv2.erode(inside, np.ones((5, 5), np.uint8))]
    if not len(rim):
        return None
    level = np.median(rim)
    apart = np.abs(grey - level, dtype=np.float32) * inside
    if np.mean(np.abs(rim - level) < 25) < 0.7 or apart.max() < 30:
        return None
    moments = cv2.moments((apart - 0.15 * apart.max()).clip(0))
    spread = (moments["mu20"] + moments["mu02"]) / moments["m00"] + 1
    x, y = (moments[name] / moments["m00"] + 0.5 for name in ("m10", "m01"))
    width, height = grey.shape[1], grey.shape[0] * pixels.shape[1] / pixels.shape[0]
    return x / width, y / height, _REACH * math.sqrt(spread) / width


def sampled(pixels: Array, x: float, y: float, radius: float) -> Array:
    """The square about a point, at the size `FINE`. Beyond the picture, its edge goes on."""
    height, width = pixels.shape[:2]
    left, top = min(max(int(x - radius), 0), width - 1), min(max(int(y - radius), 0), height - 1)
    crop = pixels[top : max(math.ceil(y + radius), top + 1), left : max(math.ceil(x + radius), left + 1)]
    step, shrink = 2 * radius / FINE, 1
    while step > 3 * shrink and min(crop.shape[:2]) > 3:
        even = crop[: crop.shape[0] // 2 * 2, : crop.shape[1] // 2 * 2]
        crop, shrink = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2 * shrink
    small = cv2.GaussianBlur(crop, (5, 5), 0.4 * step / shrink) if step > shrink else crop
    start = (x - radius + step / 2 - left) / shrink - 0.5, (y - radius + step / 2 - top) / shrink - 0.5
    matrix = np.array([[step / shrink, 0, start[0]], [0, step / shrink, start[1]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(small, matrix, (FINE, FINE), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def store(view: Array, fine: Array, within: Array | None = None) -> None:
    """Put a sampled square into a view's record. `within` marks the pixels that show the picture, unless all do."""
    values: Array = fine.astype(np.float32)
    if within is not None and within.any():
        # What is not seen gets the mean of the rim that is, so that a margin's colour changes nothing.
        rim = within & _RIM
        values[within == 0] = cv2.mean(values, rim if rim.any() else within)[: values.size // within.size]
        seen: Array = cv2.erode(within, np.ones((7, 7), np.uint8))[::2, ::2]
        view["seen"] = np.packbits(seen, axis=1, bitorder="little").view("<u4")[:, 0]
    else:
        view["seen"] = 2**SIDE - 1
    values = cv2.resize(cv2.GaussianBlur(values, (0, 0), _BLUR), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    if values.ndim == 3:
        red, green, blue, _ = cv2.mean(values, _MIDDLE)
        view["tint"], values = (red - green, blue - green), cv2.cvtColor(values, cv2.COLOR_RGB2GRAY)
    low, high, _, _ = cv2.minMaxLoc(values)
    gain = 255 / max(high - low, 1e-3)
    view["contrast"], view["pixels"] = high - low, cv2.convertScaleAbs(values, alpha=gain, beta=-low * gain)


def _away(side: int) -> Array:
    """Each pixel's distance from the middle, where that of the edge is 1."""
    return np.asarray(np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) / (side / 2))


_RIM = ((_away(FINE) > 0.7) & (_away(FINE) < 1)).view(np.uint8)
_MIDDLE = (_away(SIDE) < 0.5).view(np.uint8)
