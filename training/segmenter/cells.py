"""Scenes under a microscope."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from training.segmenter.backdrops import add_dust
from training.segmenter.bodies import blob, filled
from training.segmenter.canvas import Canvas, Role, Sprite, blurred, flat, mixed, rgb
from training.segmenter.dice import Dice, Size
from training.segmenter.furniture import add_scale_bar
from training.segmenter.textures import mottled, spots


def _crowd(dice: Dice, canvas: Canvas, sprites: list[Sprite], count: int, role: Role, clumping: float) -> None:
    """Cells that may touch each other, but hardly overlap."""
    places, overlap = list[complex](), dice.between(0.08, 0.25)
    for _ in range(count):
        sprite = dice.pick(sprites).turned(dice.between(0, 360), dice.between(0.8, 1.15))
        for _ in range(4):
            place = canvas.anywhere(dice)
            if places and dice.chance(clumping):
                place = dice.pick(places) + dice.direction() * min(sprites[0].size) * dice.between(0.6, 1)
            if canvas.overlap(sprite, place) < overlap:
                canvas.paste(Sprite(sprite.colour * dice.between(0.85, 1.1), sprite.alpha, sprite.outline), place, role)
                places.append(place)
                break


def _stained_cell(dice: Dice, side: float, plasma: Array, stain: Array) -> Sprite:
    """Pale plasma around a dark nucleus of one or more lobes."""
    alpha = filled([blob(dice, dice.scale(0.015, 0.16), dice.between(0.7, 1))], side)
    size = alpha.shape
    pixels = mottled(dice, size, plasma, dice.between(0.02, 0.12))
    pixels = mixed(pixels, stain, (1 - blurred(alpha, side / 25)) * dice.between(0, 0.7))
    if dice.chance(0.5):
        pixels = mixed(pixels, dice.pick([stain, stain**0.2]), spots(dice, size, dice.count(5, 150), side / 60) * 0.6)
    cell, lobes = Canvas(pixels), dice.pick([1, 1, 2, 3, 4])
    for _ in range(lobes):
        share = dice.between(0.4, 0.92) / lobes**0.45
        lobe = blurred(filled([blob(dice, 0.1, dice.between(0.6, 1)) * dice.direction()], side * share), side / 90)
        offset = dice.direction() * side * (1 - share) * dice.between(0.15, 0.45)
        cell.paste(Sprite(mottled(dice, lobe.shape, stain, 0.15), lobe), cell.middle + offset)
    return Sprite(cell.pixels, blurred(alpha, side * dice.scale(0.003, 0.02)), alpha)


def smear(dice: Dice, size: Size) -> Canvas:
    """One stained cell among plainer ones."""
    glass = dice.colour((-0.1, 0.2), (0, 0.45), (0.8, 1))
    canvas = Canvas(flat(size, glass))
    hue = dice.between(0.65, 0.95) if dice.chance(0.8) else dice.between(0, 1)
    stain = dice.colour((hue, hue), (0.5, 0.9), (0.25, 0.7))
    plasma = glass + (dice.colour((hue - 0.15, hue + 0.15), (0.15, 0.6), (0.55, 0.9)) - glass) * dice.between(0.3, 1)
    side = min(size) * dice.between(0.22, 0.8)
    centre = canvas.middle + canvas.side * complex(dice.around(0.04), dice.around(0.04))
    canvas.paste(_stained_cell(dice, side, plasma, stain), centre, Role.SUBJECT)
    tone, strength, others = dice.colour((-0.12, 0.1), (0.15, 0.55), (0.6, 0.95)), dice.scale(0.12, 1), []
    other_side, pallor, rim = side * dice.between(0.4, 0.9), dice.between(0, 0.9), dice.pick([0, 0, 1.5])
    for _ in range(3):
        disc = np.pad(filled([blob(dice, 0.04, dice.between(0.8, 1))], other_side), 3)
        depth = cv2.distanceTransform((disc > 0.5).view(np.uint8), cv2.DIST_L2, 3)
        density = strength * (1 - pallor * blurred((depth > 0.55 * depth.max()).astype(np.float32), other_side / 12))
        density = density + rim * np.exp(-depth / 3) * (0.3 + 0.15 * dice.rough(disc.shape))
        others.append(Sprite(mottled(dice, disc.shape, tone, 0.03), blurred(disc * density.clip(0, 1), 1.2), disc))
    _crowd(dice, canvas, others, int(dice.between(0, 1.6) * (canvas.side / other_side) ** 2), Role.NEIGHBOUR, 0.2)
    if dice.chance(0.25):  # Another of its kind, mostly outside the picture.
        edge = dice.pick([1j * dice.between(0, size[0]), dice.between(0, size[1]) + 0j])
        other = _stained_cell(dice, side * dice.between(0.6, 1), plasma, stain)
        if canvas.truth[Role.SUBJECT].any() and abs(edge - centre) > side:
            canvas.paste(other, edge, Role.NEIGHBOUR)
    if dice.chance(0.4):
        add_dust(dice, canvas, stain)
    canvas.pixels = blurred(canvas.pixels, dice.scale(0.5, 3))
    return canvas


def culture(dice: Dice, size: Size) -> Canvas:
    """Many cells, nuclei, grains or seeds of one kind: glowing in the dark, or stained on glass."""
    glowing = dice.chance(0.62)
    if glowing:
        tint = np.ones(3, np.float32) if dice.chance(0.7) else dice.colour(saturation=(0.6, 1), value=(1, 1))
        colour = tint * dice.scale(0.15, 0.9)
        behind = flat(size, colour * dice.scale(0.02, 0.4)) * rgb(1 + dice.between(0, 0.2) * dice.waves(size, 3))
    else:
        glass = dice.colour((0.6, 1.1), (0, 0.4), (0.6, 1))
        colour = (
            dice.colour((0.6, 0.95), (0.3, 0.8), (0.25, 0.6)) if dice.chance(0.6) else glass * dice.between(0.2, 0.7)
        )
        behind = mottled(dice, size, glass, dice.scale(0.01, 0.12))
    if dice.chance(0.3):  # Tissue, or plasma that took up some of the stain.
        behind = mixed(behind, colour, (dice.rough(size) + dice.around(0.5)).clip(0, 1) * dice.between(0.1, 0.4))
    canvas = Canvas(behind)
    side, squash, lumpiness = canvas.side * dice.scale(0.03, 0.22), dice.between(0.35, 0.95), dice.scale(0.015, 0.1)
    grain, dome, softness = dice.scale(0.04, 0.35), dice.between(-0.3, 0.8), side * dice.scale(0.015, 0.07)
    cells = []
    for _ in range(7):
        outline = blob(dice, lumpiness, min(squash * dice.between(0.8, 1.3), 1))
        alpha = np.pad(filled([outline], side * dice.between(0.75, 1.2)), int(2 * softness) + 1)
        lit = mottled(dice, alpha.shape, colour, grain) * rgb(1 - dome * (1 - blurred(alpha, side / 7)))
        if dice.chance(0.3):
            lit = lit * rgb(1 + dice.between(-0.5, 1) * blurred(spots(dice, alpha.shape, 6, side / 12), 1))
        cells.append(Sprite(lit, blurred(alpha, softness) * dice.between(0.4, 1), alpha))
    count = min(int(dice.scale(0.05, 1.6) * (canvas.side / side) ** 2) + 2, 110)
    _crowd(dice, canvas, cells, count, Role.SUBJECT, dice.between(0, 0.9))
    if glowing and dice.chance(0.5):
        canvas.pixels += blurred(canvas.pixels, side * dice.between(0.2, 0.8)) * dice.between(0.1, 0.5)
    if dice.chance(0.2):
        add_scale_bar(dice, canvas, np.full(3, float(glowing), np.float32), printed=True)
    return canvas
