"""What lies behind and around the objects."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from training.segmenter.bodies import blob
from training.segmenter.canvas import Canvas, blurred, cover, flat, mixed, pixels_of, rgb
from training.segmenter.dice import Dice, Size
from training.segmenter.plants import blade
from training.segmenter.textures import lines, mottled, photo_patch, relief, spots, stripes, surface, wandering


def backdrop_colour(dice: Dice) -> Array:
    kind = dice.weighted({"white": 1.2, "paper": 3, "grey": 1.5, "black": 2, "cloth": 2.5})
    if kind == "white":
        return np.ones(3, np.float32)
    if kind == "cloth":
        return dice.colour(saturation=(0.15, 0.9), value=(0.2, 0.9))
    return dice.colour(saturation=(0, 0.15), value={"paper": (0.75, 1), "grey": (0.25, 0.75), "black": (0, 0.13)}[kind])


def plain(dice: Dice, size: Size, colour: Array) -> Array:
    """Paper, cloth, a table or a light box."""
    if dice.chance(0.35):
        return flat(size, colour)
    pixels = mottled(dice, size, colour, dice.scale(0.003, 0.07)) if dice.chance(0.4) else flat(size, colour)
    if dice.chance(0.5):
        pixels *= rgb(1 + dice.scale(0.01, 0.1) * dice.waves(size, dice.scale(1, 4), dice.scale(1, 6)))
    if dice.chance(0.1):  # Weave, or the grain of wood.
        pixels *= rgb(1 + dice.scale(0.02, 0.15) * stripes(dice, size, dice.scale(3, 20), dice.between(0, 6)))
    if dice.chance(0.05):  # Graph paper, or a cutting mat.
        grid, step = np.zeros(size, np.float32), dice.count(6, 40)
        grid[::step] = grid[:, ::step] = dice.between(0.15, 0.7)
        pixels = mixed(pixels, dice.colour(), grid)
    if dice.chance(0.12):  # Where a table meets the wall.
        rows = (np.arange(size[0], dtype=np.float32) - dice.between(0.2, 0.8) * size[0]) / dice.scale(1, 60)
        pixels *= rgb(np.repeat(1 + dice.between(-0.3, 0.3) * rows.clip(0, 1)[:, None], size[1], 1))
    return pixels


def _thicket(dice: Dice, size: Size) -> Array:
    """Leaves, stalks, flowers or stones, heaped on each other. Those further down are darker and less sharp."""
    side, leaf = max(size), blade(dice)
    palette = [dice.colour((0.15, 0.38), (0.3, 0.9), (0.3, 0.9)) if dice.chance(0.55) else dice.natural_colour()]
    palette += [palette[0] * dice.rng.uniform(0.6, 1.3, 3), palette[0], dice.natural_colour()]
    pixels = np.full((*size, 3), 255 * palette[0] * dice.between(0.1, 0.7), np.uint8)
    stalks, stones, largest = dice.between(0, 1) ** 3, dice.chance(0.35), dice.scale(0.08, 0.6)
    pebbles = [blob(dice, 0.2, 0.7) / 2 for _ in range(3)]
    if dice.chance(0.25):  # Flowers.
        turn = np.linspace(0, 2 * np.pi, 120)
        pebbles.append((0.15 + 0.35 * np.abs(np.sin(turn * dice.count(5, 16) / 2))) * np.exp(1j * turn))
        pebbles, stones, palette = pebbles[2:], True, [*palette[:2], *[dice.colour(value=(0.6, 1))] * 2]
    for light in (0.6, 0.85, 1.05):
        for _ in range(int(dice.between(2, 6) / largest**1.2)):
            ink = (255 * dice.pick(palette) * light * dice.between(0.6, 1.3)).clip(0, 255).tolist()
            start, reach = (
                complex(dice.between(0, size[1]), dice.between(0, size[0])),
                side * largest * dice.scale(0.25, 1),
            )
            if dice.chance(stalks):
                path = wandering(dice, start, dice.direction(), 4 * reach, 0.4, 6)
                cv2.polylines(pixels, [pixels_of(path)], False, ink, int(dice.scale(1, 2 + reach / 12)), shift=4)
            else:
                piece = dice.pick(pebbles) if stones else leaf
                cv2.fillPoly(pixels, [pixels_of(start + piece * reach * dice.direction())], ink, shift=4)
        pixels = blurred(pixels, dice.scale(0.5, 1.2 if light > 1 else 5))
    return cover(pixels) * rgb(1 + dice.scale(0.05, 0.3) * relief(dice, size))


def cluttered(dice: Dice, size: Size) -> Array:
    """Outdoors or in a room."""

    def layer() -> Array:
        kind = dice.weighted({"photo": 5, "thicket": 4, "ground": 1.5})
        if kind == "photo":
            return photo_patch(dice, dice.materials.scenery, size, 0.2)
        return _thicket(dice, size) if kind == "thicket" else surface(dice, size, dice.natural_colour())

    pixels = blurred(layer(), dice.scale(0.8, 7) if dice.chance(0.5) else 0)
    if dice.chance(0.45):  # Ground, a wall, a branch or a large leaf, in front of the rest.
        slope = 1j if dice.chance(0.5) else dice.direction()
        ramp = np.add.outer(
            *(np.linspace(-1, 1, n, dtype=np.float32) * k for n, k in zip(size, (slope.imag, slope.real), strict=True))
        )
        ramp = ramp + dice.between(0, 0.15) * dice.waves(size, 4) - dice.around(0.35)
        ramp = dice.between(0.05, 0.3) - np.abs(ramp) if dice.chance(0.25) else ramp
        pixels = mixed(pixels, layer(), (ramp * dice.scale(5, 150)).clip(0, 1))
    return pixels


def add_dust(dice: Dice, canvas: Canvas, colour: Array) -> None:
    marks = spots(dice, canvas.size, int(dice.scale(2, 80)), dice.scale(0.6, 3))
    if dice.chance(0.4):
        marks = np.maximum(marks, lines(dice, canvas.size, dice.count(1, 8), canvas.side * 0.2, 1, 1.5) * 0.4)
    canvas.pixels = mixed(canvas.pixels, colour, blurred(marks, dice.between(0, 1.2)) * dice.between(0.2, 1))


def add_margins(dice: Dice, canvas: Canvas) -> None:
    """A scanner's bed, a table or padding around the sheet, or a ruled frame. Objects stay clear of it."""
    height, width = canvas.size
    left, top, right, bottom = (dice.pick([-0.05, dice.scale(0.01, 0.05), dice.scale(0.02, 0.2)]) for _ in range(4))
    if dice.chance(0.3):
        right, bottom = left, top
    if dice.chance(0.2):
        left = top = right = bottom = dice.scale(0.01, 0.08)
    corners = (
        np.array([left, 1 - right, 1 - right, left]) * width
        + 1j * np.array([top, top, 1 - bottom, 1 - bottom]) * height
    )
    corners += dice.pick([0, 0, 1, 4]) * dice.rng.normal(0, 1, 8).view(complex)
    outside: Array = np.zeros(canvas.size, np.uint8)
    if dice.chance(0.2):
        cv2.polylines(outside, [pixels_of(corners)], True, (255,), dice.count(1, 4), cv2.LINE_AA, 4)
    else:
        outside = 255 - cv2.fillPoly(outside, [pixels_of(corners)], (255,), cv2.LINE_AA, 4)
    beyond = surface(dice, canvas.size) if dice.chance(0.35) else plain(dice, canvas.size, backdrop_colour(dice))
    used = np.max(list(canvas.truth.values()), 0)
    if (cover(outside) * (canvas.numbers > 0)).sum() < 0.03 * np.count_nonzero(canvas.numbers) + 1:
        canvas.pixels = mixed(canvas.pixels, beyond, cover(outside) * (1 - used))
