"""Made-up broken pieces."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.raster import portrait
from shapebeam.geometry.rings import Shape, rotation, transformed
from shapebeam.geometry.trace import trace


def broken(shape: Shape, rng: np.random.Generator) -> Shape:
    """The largest piece after 20 to 50% is lost by one crack, a bite or two cracks. It is worn and lies any way."""
    stretch = np.diag([rng.uniform(0.96, 1.04), rng.choice([-1, 1])])
    side = int(rng.integers(200, 500))
    moved = transformed(shape[:1], rotation(rng.uniform(0, 360)) @ stretch @ rotation(rng.uniform(0, 360)))
    is_whole = portrait(moved, side, 10) > 127
    depth = _depth(side, rng) + _noise(side, 10, rng) * rng.uniform(0, 0.025) + _noise(side, 40, rng) * 0.004
    is_kept = is_whole & (depth > np.quantile(depth[is_whole], rng.uniform(0.2, 0.5)))
    soft = cv2.GaussianBlur(is_kept.astype(np.float32), (0, 0), side * rng.uniform(0.002, 0.005))
    return trace((soft + _noise(side, 60, rng) * rng.uniform(0.03, 0.14) > 0.5).view(np.uint8))[:1]


def _depth(side: int, rng: np.random.Generator) -> Array:
    """How far each pixel is from being lost."""
    y, x = np.mgrid[:side, :side] / side - 0.5
    points, way, kind = x + 1j * y, np.exp(2j * np.pi * rng.random()), rng.random()
    if kind < 0.6:
        return np.asarray((points * way).real)
    if kind < 0.8:
        return np.asarray(abs(points - 0.5 * way))
    return np.asarray(np.minimum((points * way).real, (points * way * np.exp(1j * rng.uniform(1, 3))).real + 0.1))


def _noise(side: int, cells: int, rng: np.random.Generator) -> Array:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
