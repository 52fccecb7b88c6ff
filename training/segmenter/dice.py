"""The random choices that scenes are made by."""

import colorsys
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from training.segmenter.materials import Materials

_Item = TypeVar("_Item")
Size = tuple[int, int]
"""Height and width."""


class Dice:
    """The same seed gives the same scene."""

    def __init__(self, seed: Sequence[int], materials: Materials) -> None:
        self.rng, self.materials = np.random.default_rng(seed), materials

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def scale(self, low: float, high: float) -> float:
        """Each doubling within the range is as likely as any other."""
        return float(low * (high / low) ** self.rng.random())

    def count(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def around(self, spread: float) -> float:
        return float(self.rng.normal(0, spread))

    def pick(self, items: Sequence[_Item]) -> _Item:
        return items[self.count(0, len(items) - 1)]

    def weighted(self, weights: dict[_Item, float]) -> _Item:
        shares = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(shares, self.between(0, shares[-1])))]

    def direction(self) -> complex:
        return complex(np.exp(1j * self.between(0, 2 * np.pi)))

    def colour(
        self,
        hue: tuple[float, float] = (0, 1),
        saturation: tuple[float, float] = (0, 0.9),
        value: tuple[float, float] = (0.05, 1),
    ) -> Array:
        rgb = colorsys.hsv_to_rgb(self.between(*hue) % 1, self.between(*saturation), self.between(*value))
        return np.array(rgb, np.float32)

    def natural_colour(self) -> Array:
        """Most finds are earthy, green or grey."""
        hue, saturation = self.pick(
            [((0.02, 0.14), (0.1, 0.8)), ((0.12, 0.36), (0.3, 0.9)), ((0, 1), (0, 0.15)), ((0, 1), (0.1, 1))]
        )
        return self.colour(hue, saturation, (0.08, 1))

    def waves(self, size: Size, across: float, down: float | None = None) -> Array:
        """Smooth noise of about unit spread, with so many bumps across and down."""
        grid = self.rng.standard_normal((int(down or across) + 2, int(across) + 2), np.float32)
        return cv2.resize(grid, size[::-1], interpolation=cv2.INTER_CUBIC)

    def rough(self, size: Size) -> Array:
        """Noise of about unit spread, at many scales."""
        falloff, bumps = self.between(0.45, 1.05), self.scale(2, 12)
        total, weights = self.waves(size, bumps), [1.0]
        while (bumps := bumps * 2.6) < max(size) / 1.3:
            weights.append(weights[-1] * falloff)
            total += np.float32(weights[-1]) * self.waves(size, bumps)
        return total / np.float32(np.linalg.norm(weights))
