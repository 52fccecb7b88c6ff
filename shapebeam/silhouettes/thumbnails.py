"""Making the small views that a fingerprint holds."""

import math

import cv2
import numpy as np

from shapebeam.base.arrays import Array, compiled
from shapebeam.schemas.fingerprint import SIDE
from shapebeam.silhouettes.pictures import resized

FINE = 2 * SIDE
"""A view is first sampled at this size, and then blurred enough to be turned without loss."""
_BLUR = 1.6
_REACH = 1.8  # Half a close-up's side over the shape's radius of gyration.


@compiled
def close_up_of(points: Array, starts: Array) -> tuple[float, float, float]:
    """The centroid of some rings, and half the side of the square about it that a close-up shows."""
    area = x = y = spread = 0.0
    for ring in range(len(starts) - 1):
        x0, y0 = points[starts[ring + 1] - 1, 0] - points[0, 0], points[starts[ring + 1] - 1, 1] - points[0, 1]
        for i in range(starts[ring], starts[ring + 1]):
            x1, y1 = points[i, 0] - points[0, 0], points[i, 1] - points[0, 1]
            cross = x0 * y1 - x1 * y0
            area, x, y = area + cross, x + cross * (x0 + x1), y + cross * (y0 + y1)
            spread += cross * (x0 * x0 + x0 * x1 + x1 * x1 + y0 * y0 + y0 * y1 + y1 * y1)
            x0, y0 = x1, y1
    if area == 0:
        return points[0, 0], points[0, 1], 1.0
    x, y = x / (3 * area), y / (3 * area)
    return x + points[0, 0], y + points[0, 1], _REACH * math.sqrt(max(spread / (6 * area) - x * x - y * y, 1e-30))


def sampled(pixels: Array, x: float, y: float, radius: float) -> Array:
    """The square about a point, at the size `FINE`. Beyond the picture, its edge goes on."""
    height, width = pixels.shape[:2]
    left, top = min(max(int(x - radius), 0), width - 1), min(max(int(y - radius), 0), height - 1)
    crop = pixels[top : max(math.ceil(y + radius), top + 1), left : max(math.ceil(x + radius), left + 1)]
    step = 2 * radius / FINE
    small = resized(crop, tuple(min(math.ceil(length / step), length) for length in crop.shape[:2]))
    down, across = small.shape[0] / crop.shape[0], small.shape[1] / crop.shape[1]
    matrix = np.array(
        [
            [step * across, 0, (x - radius + step / 2 - left) * across - 0.5],
            [0, step * down, (y - radius + step / 2 - top) * down - 0.5],
        ]
    )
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
