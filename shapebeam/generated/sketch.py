"""What the families of generated shapes draw with."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.geometry.rings import Shape
from shapebeam.geometry.trace import trace


class Traits:
    """Random values that the members of a species share, give or take a little."""

    def __init__(self, species: np.random.Generator, member: np.random.Generator) -> None:
        self._species, self.member = species, member

    def between(self, low: float, high: float, spread: float = 0.05) -> float:
        """A value in the range. Members differ by `spread` of the range."""
        return float(self.several(1, low, high, spread)[0])

    def several(self, count: int, low: float, high: float, spread: float = 0.05) -> Array:
        shares = self._species.random(count) + spread * self.member.standard_normal(count)
        return np.asarray(low + (high - low) * shares.clip(-0.03, 1.03))

    def count(self, low: int, high: int) -> int:
        return int(self._species.integers(low, high + 1))

    def chance(self, probability: float) -> bool:
        return bool(self._species.random() < probability)


class Sketch:
    """Filled polygons laid over each other. Points are complex numbers, at any scale."""

    def __init__(self) -> None:
        self._layers: list[tuple[Array, int]] = []

    def fill(self, points: Array, ink: int = 1) -> None:
        self._layers.append((points, ink))

    def disc(self, centre: complex, radius: float, ink: int = 1) -> None:
        self.fill(centre + radius * np.exp(2j * np.pi * np.arange(24) / 24), ink)

    def stroke(self, path: Array, radii: Array | float, ink: int = 1) -> None:
        """A band along the path, with round joints."""
        radii = np.broadcast_to(np.abs(radii), path.shape)
        for i, (point, radius) in enumerate(zip(path, radii, strict=True)):
            self.disc(point, radius, ink)
            if i:
                across = 1j * np.exp(1j * np.angle(point - path[i - 1]))
                ends, widths = path[[i - 1, i, i, i - 1]], radii[[i - 1, i, i, i - 1]]
                self.fill(ends + across * widths * [1, 1, -1, -1], ink)

    def shape(self, size: int, blur: float = 0.0) -> Shape:
        points = np.concatenate([points for points, _ in self._layers])
        corner = points.real.min() + 1j * points.imag.min()
        scale = (size - 12) / max(np.ptp(points.real), np.ptp(points.imag))
        mask = np.zeros((size, size), np.uint8)
        for points, ink in self._layers:
            placed = ((points - corner) * scale + 6 + 6j).view(np.float64).reshape(-1, 2)
            cv2.fillPoly(mask, [(placed * 16).astype(np.int32)], 255 * ink, shift=4)
        return trace((cv2.GaussianBlur(mask, (0, 0), blur + 0.3) > 127).view(np.uint8))


def profile(knots: Array, count: int, smooth: float) -> Array:
    """A curve through evenly spaced values, with corners rounded over `smooth` of its length."""
    curve = np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(knots)), knots)
    return cv2.GaussianBlur(curve[None], (0, 0), max(smooth * count, 0.1), borderType=cv2.BORDER_REPLICATE).ravel()
