"""Surfaces, for objects and for backdrops."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from training.segmenter.canvas import blurred, cover, flat, mixed, pixels_of, rgb
from training.segmenter.dice import Dice, Size


def photo_patch(dice: Dice, photos: list[Array], size: Size, least: float = 0.12) -> Array:
    """A part of a photo, of at least this share of its height, perhaps in other colours."""
    photo = dice.pick(photos)
    zoom = dice.scale(least, 1) * min(photo.shape[0] / size[0], photo.shape[1] / size[1])
    height, width = (max(int(length * zoom), 2) for length in size)
    top, left = dice.count(0, photo.shape[0] - height), dice.count(0, photo.shape[1] - width)
    step = max(int(zoom / 1.5), 1)
    patch = cover(cv2.resize(photo[top : top + height : step, left : left + width : step], size[::-1]))
    return recoloured(dice, patch) if dice.chance(0.6) else patch


def recoloured(dice: Dice, pixels: Array) -> Array:
    shuffle = np.eye(3)[dice.rng.permutation(3)] if dice.chance(0.6) else np.eye(3)
    saturation = dice.between(0.2, 1.3)
    matrix = (
        (saturation * shuffle + (1 - saturation) / 3) * dice.rng.uniform(0.75, 1.2, (3, 1)) * dice.between(0.6, 1.2)
    )
    return cv2.transform(pixels, matrix).clip(0, 1)


def relief(dice: Dice, size: Size) -> Array:
    """Light and dark of about unit spread, from a photo or from noise."""
    if dice.chance(0.5):
        return dice.rough(size)
    grey = cv2.cvtColor(photo_patch(dice, dice.materials.scenery + dice.materials.subjects, size), cv2.COLOR_RGB2GRAY)
    return np.asarray((grey - grey.mean()) / (grey.std() + 0.02))


def mottled(dice: Dice, size: Size, colour: Array, strength: float) -> Array:
    other = (colour * dice.rng.uniform(0.8, 1.2, 3)).astype(np.float32)
    base = mixed(flat(size, colour), other, (0.5 + 0.4 * dice.waves(size, dice.scale(1, 6))).clip(0, 1))
    return (base * rgb(1 + strength * relief(dice, size))).clip(0, 1)


def spots(dice: Dice, size: Size, count: int, radius: float) -> Array:
    mask = np.zeros(size, np.uint8)
    for x, y, share, squash, angle in dice.rng.random((count, 5)).tolist():
        length = 2 * radius * (0.3 + share**2)
        box = (x * size[1], y * size[0]), (length, length * (0.5 + squash / 2)), 180 * angle
        cv2.ellipse(mask, box, (255,), cv2.FILLED, cv2.LINE_AA)
    return cover(mask)


def wandering(dice: Dice, start: complex, heading: complex, length: float, bend: float, steps: int = 10) -> Array:
    """A path that bends by about `bend` radians."""
    turns = np.cumsum(dice.rng.normal(dice.around(bend / steps), bend / steps**0.5, steps))
    return np.asarray(start + np.r_[0, np.cumsum(heading * length / steps * np.exp(1j * turns))])


def lines(dice: Dice, size: Size, count: int, length: float, width: int, bend: float, fan: bool = False) -> Array:
    """Cracks, fibres or scratches; in a `fan`, veins."""
    mask, middle = np.zeros(size, np.uint8), complex(size[1], size[0]) / 2
    for _ in range(count):
        start = middle if fan else complex(dice.between(0, size[1]), dice.between(0, size[0]))
        path = wandering(dice, start, dice.direction(), length * dice.between(0.4, 1), bend)
        cv2.polylines(mask, [pixels_of(path)], False, (255,), width, cv2.LINE_AA, 4)
    return cover(mask)


def stripes(dice: Dice, size: Size, spacing: float, wobble: float) -> Array:
    """A wave from -1 to 1."""
    heading = dice.direction() * 2 * np.pi / spacing
    phase = np.add.outer(np.arange(size[0]) * heading.imag, np.arange(size[1]) * heading.real).astype(np.float32)
    return np.asarray(np.sin(phase + np.float32(wobble) * dice.waves(size, dice.scale(1, 6))))


def markings(dice: Dice, size: Size) -> Array:
    """Where a second colour lies."""
    side = max(size)
    kind = dice.pick(["patches", "patches", "spots", "stripes", "veins"])
    if kind == "spots":
        return spots(dice, size, dice.count(3, 60), side * dice.scale(0.01, 0.07))
    if kind == "veins":
        return lines(dice, size, dice.count(5, 24), side * 0.7, dice.count(1, 1 + side // 70), 0.5, dice.chance(0.6))
    if kind == "stripes":
        field = stripes(dice, size, side * dice.scale(0.04, 0.4), dice.between(0.5, 4))
    else:
        field = dice.waves(size, dice.scale(1, 8)) + np.float32(dice.between(0, 0.4)) * dice.rough(size)
    return ((field - dice.between(0, 0.9)) * dice.scale(1.5, 20)).clip(0, 1)


def surface(dice: Dice, size: Size, colour: Array | None = None) -> Array:
    """What an object is made of."""
    if colour is None and dice.chance(0.35):
        return photo_patch(dice, dice.pick([dice.materials.subjects, dice.materials.scenery]), size)
    return mottled(dice, size, dice.natural_colour() if colour is None else colour, dice.scale(0.02, 0.35))


def shaded(dice: Dice, colour: Array, alpha: Array) -> Array:
    """As if the silhouette were a rounded body, lit from one side."""
    side = max(alpha.shape)
    roundness = side * dice.scale(0.015, 0.15)
    height = blurred(alpha, roundness)
    if dice.chance(0.6):
        height = height + np.float32(dice.scale(0.01, 0.08)) * dice.waves(alpha.shape, dice.scale(3, 14))
    light = dice.direction() * roundness / 4
    slope = cv2.Sobel(height, cv2.CV_32F, 1, 0) * light.real + cv2.Sobel(height, cv2.CV_32F, 0, 1) * light.imag
    brightness = 1 + dice.between(0, 1.1) * slope - dice.between(-0.25, 0.7) * (1 - height)
    lit = colour * rgb(brightness.clip(0.15, 1.6))
    if dice.chance(0.25):
        lit += rgb(((slope - dice.between(0.15, 0.4)) * dice.between(1, 5)).clip(0, 0.7))
    return np.asarray(lit.clip(0, 1))
