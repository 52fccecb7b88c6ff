"""Plants of stems, leaves, flowers and roots."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from training.segmenter.bodies import blob, trimmed
from training.segmenter.canvas import Sprite, cover, pixels_of, rgb
from training.segmenter.dice import Dice
from training.segmenter.textures import wandering


def blade(dice: Dice) -> Array:
    """A leaf from 0 to 1 along the real axis."""
    along = np.linspace(0, 1, 24)
    width = along ** dice.between(0.2, 1) * (1 - along) ** dice.between(0.4, 1.3)
    width *= dice.scale(0.04, 0.5) / width.max()
    if dice.chance(0.3):
        width *= 1 - dice.between(0.2, 0.7) * np.sin(np.pi * dice.between(2, 6) * along) ** 2
    side = along - dice.between(0, 0.9) * width * (1 - along) ** 3 + 1j * width
    return np.asarray(np.r_[side, side[::-1].conj()])


class _Plant:
    """Drawn at twice its size, so that stems may be thinner than a pixel."""

    def __init__(self, dice: Dice, side: float) -> None:
        self._dice, self._side = dice, 2 * side
        self.pixels = np.zeros((2 * int(1.3 * side), 2 * int(1.3 * side), 4), np.uint8)
        self._blade, self._leaf_size = blade(dice), self._side * dice.scale(0.04, 0.3)
        self._green = dice.colour((0.07, 0.33), (0.25, 0.85), (0.15, 0.65))
        self._brown = dice.colour((0.05, 0.2), (0.25, 0.7), (0.25, 0.75))
        self._petals = dice.colour(saturation=(0.15, 0.7), value=(0.4, 0.9))
        self._thickness = dice.scale(1.5, 6)

    def _ink(self, colour: Array) -> tuple[float, ...]:
        return (*(255 * colour * self._dice.between(0.75, 1.25)).clip(0, 255).tolist(), 255)

    def _stroke(self, path: Array, thickness: float, colour: Array) -> None:
        cv2.polylines(self.pixels, [pixels_of(path)], False, self._ink(colour), max(round(thickness), 1), shift=4)

    def _leaf(self, root: complex, heading: complex) -> None:
        dice = self._dice
        folded = self._blade.real + 1j * (
            self._blade.imag * dice.between(0.5, 1) + dice.around(0.15) * self._blade.real**2
        )
        length = heading * self._leaf_size * dice.between(0.5, 1.1)
        colour = self._brown if dice.chance(0.15) else self._green
        cv2.fillPoly(self.pixels, [pixels_of(root + folded * length)], self._ink(colour), shift=4)
        self._stroke(root + np.array([0, 0.7]) * length, 1, colour)

    def shoot(self, root: complex, heading: complex, length: float, depth: int) -> None:
        dice = self._dice
        path = wandering(dice, root, heading, length, dice.between(0.1, 0.7))
        self._stroke(path, self._thickness * (0.6 + 0.25 * depth), self._brown if dice.chance(0.6) else self._green)
        for _ in range(dice.count(1, 5) if depth else 0):
            turn = np.exp(1j * dice.pick([-1, 1]) * dice.between(0.3, 1.2))
            self.shoot(path[dice.count(2, 9)], heading * turn, length * dice.between(0.1, 0.45), depth - 1)
        if dice.chance(0.8):
            self._leaf(path[-1], (path[-1] - path[-2]) / abs(path[-1] - path[-2]))
        else:
            flower = path[-1] + blob(dice, 0.3, 0.8) * self._side * dice.scale(0.01, 0.04)
            cv2.fillPoly(self.pixels, [pixels_of(flower)], self._ink(self._petals), shift=4)

    def root(self, start: complex) -> None:
        dice = self._dice
        path = wandering(dice, start, 1j * np.exp(1j * dice.around(0.5)), self._side * dice.between(0.05, 0.3), 1.2)
        self._stroke(path, self._thickness * dice.scale(0.3, 1.3), self._brown)


def plant(dice: Dice, side: float) -> Sprite:
    """A pressed plant of about this height."""
    drawn = _Plant(dice, side)
    base = len(drawn.pixels) * (0.5 + 0.72j)
    depth, fan = dice.pick([0, 0, 1, 1, 2]), dice.scale(0.08, 1.2)
    for _ in range(dice.count(0, 12)):
        drawn.root(base)
    for _ in range(dice.count(1, (26, 10, 4)[depth])):
        drawn.shoot(base, -1j * np.exp(1j * dice.around(fan)), 2 * side * dice.between(0.2, 0.65), depth)
    pixels = cover(cv2.resize(drawn.pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    alpha = pixels[..., 3]
    sprite = trimmed(Sprite(pixels[..., :3] / rgb(alpha + 1e-4), alpha))
    return Sprite(sprite.colour * rgb(1 + dice.between(0.03, 0.2) * dice.rough(sprite.size)), sprite.alpha)
