"""A perceptual fingerprint of what a photo shows within and around its silhouette.

It samples colours on rings about the silhouette's centre, so turning the photo only shifts it.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.rings import Shape
from shapebeam.silhouettes.pictures import Picture, in_colour, shrunk

RINGS, SPOKES = 5, 32
_SPOTS = np.outer(np.linspace(0.2, 0.95, RINGS), np.exp(2j * np.pi * np.arange(SPOKES) / SPOKES))
_RADIUS = 24  # Pixels that the object is brought down to.
OF_FRAME = ("scene", "saliency", "learned")
"""These methods may cut two copies of a photo differently, so the rings lie about the frame's centre."""


def appearance(picture: Picture, shape: Shape, method: str) -> bytes:
    moments = cv2.moments(shape[0] * np.float32(picture.pixels.shape[1] / picture.width))
    area = max(moments["m00"], 1e-9)
    x, y, radius = moments["m10"] / area, moments["m01"] / area, np.sqrt(area / np.pi) + 1
    if method in OF_FRAME:
        y, x = picture.pixels.shape[0] / 2, picture.pixels.shape[1] / 2
        radius = min(x, y)
    left, top = max(int(x - 1.3 * radius), 0), max(int(y - 1.3 * radius), 0)
    window = np.s_[top : int(y + 1.3 * radius) + 1, left : int(x + 1.3 * radius) + 1]
    crop = picture.pixels[window]
    small = in_colour(shrunk(crop, 3 * _RADIUS))
    if picture.alpha is not None:  # What lies under transparent pixels is no part of the picture.
        small = small * (shrunk(picture.alpha[window], 3 * _RADIUS)[..., None] > 127)
    scale = max(small.shape[:2]) / max(crop.shape[:2])
    spots = ((complex(x - left, y - top) + radius * _SPOTS) * scale - (0.5 + 0.5j)).astype(np.complex64)
    soft = cv2.GaussianBlur(small, (0, 0), 0.07 * radius * scale)
    return cv2.remap(
        soft, spots.real.copy(), spots.imag.copy(), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    ).tobytes()


def invariants(fingerprints: Sequence[bytes]) -> Array:
    """Vectors that turning and mirroring leave alone, by which to find likely copies."""
    rings = np.frombuffer(b"".join(fingerprints), np.uint8).reshape(-1, RINGS, SPOKES, 3).astype(np.float32)
    return np.abs(np.fft.rfft(rings, axis=2)[:, :, :4]).reshape(len(rings), 12 * RINGS) / SPOKES


def difference(a: bytes, b: bytes) -> float:
    """The mean difference in levels of 255, at the best turn and mirroring."""
    first, second = (np.frombuffer(data, np.uint8).reshape(RINGS, SPOKES, 3).astype(np.float32) for data in (a, b))
    waves = np.fft.rfft(np.stack([second, second[:, ::-1]]), axis=2)
    turned: Array = np.fft.irfft(waves, 4 * SPOKES, axis=2) * 4
    at = (4 * np.arange(SPOKES) + np.arange(4 * SPOKES)[:, None]) % (4 * SPOKES)
    return float(np.abs(turned[:, :, at] - first[:, None]).mean((1, 3, 4)).min())
