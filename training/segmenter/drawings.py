"""Finds drawn in ink or pencil. The object is all that the outline encloses."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.generated import FAMILIES, families
from shapebeam.silhouettes.cutout import without_holes
from training.segmenter.bodies import of_family, silhouette
from training.segmenter.canvas import Sprite, flat
from training.segmenter.dice import Dice
from training.segmenter.textures import lines, stripes

STYLES = ("outline", "hatched", "hatched", "stippled", "sectioned", "sectioned", "solid", "solid")


def _outline(dice: Dice, inside: Array, pen: int) -> Array:
    """Stretches of it may be dashed, as where a find is restored, or missing."""
    ink = np.zeros(inside.shape, np.uint8)
    for ring in cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        along = (np.arange(len(ring)) / len(ring) + dice.between(0, 1)) % 1
        drawn = np.ones(len(ring), bool)
        if dice.chance(0.3):
            drawn &= (along > dice.between(0.1, 1)) | (np.arange(len(ring)) // dice.count(4, 10) % 2 == 0)
        if dice.chance(0.2):
            drawn &= along > dice.between(0.005, 0.05)
        ink[ring[drawn, 0, 1], ring[drawn, 0, 0]] = 1
    return cv2.dilate(ink, np.ones((pen, pen), np.uint8)).astype(np.float32)


def _section(dice: Dice, inside: Array, depth: Array, pen: int) -> Array:
    """A pot's left half shows its wall in black, and its right half the outside."""
    height, width = inside.shape
    ink = np.zeros(inside.shape, np.float32)
    ink[:, : width // 2] = depth[:, : width // 2] < height * dice.between(0.008, 0.04) + pen
    ink[:, width // 2 : width // 2 + pen] = 1
    for _ in range(dice.count(0, 3)):
        top, step = dice.count(0, height), dice.count(2 * pen + 2, 2 * pen + 14)
        left, right = dice.pick([(width // 2, width), (width // 2, width), (0, width), (0, width // 4)])
        ink[top : top + int(height * dice.scale(0.02, 0.5)) : step, left:right] = 1
    return ink


def drawing(dice: Dice, side: float, style: str, colour: Array) -> Sprite:
    """Drawn at twice its size, so that lines may be thinner than a pixel."""
    if style == "sectioned":
        alpha = of_family(dice, FAMILIES.index(families.vessel), 2 * side)
    else:
        alpha = silhouette(dice, 2 * side, compact=dice.chance(0.2 if style == "solid" else 0.7))
    if style == "solid":
        return Sprite(flat(alpha.shape, colour), alpha).turned(dice.between(0, 360), 0.5)
    inside = without_holes(np.pad(alpha > 0.5, 4).view(np.uint8))
    size, pen = inside.shape, dice.pick([1, 1, 2, 2, 3, 4])
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3)
    ink = lines(dice, size, dice.pick([0, 0, 2, 6, 14]), side, max(pen - 1, 1), 0.8)
    if style == "sectioned":
        ink = _section(dice, inside, depth, pen)
    elif style == "hatched":
        for _ in range(dice.count(1, 4)):
            darkness = dice.between(-0.8, 0.3) + dice.between(0, 0.7) * dice.waves(size, 3)
            strokes = stripes(dice, size, dice.scale(4, 14), dice.between(0, 8)) < darkness
            ink = np.maximum(ink, strokes & (dice.waves(size, dice.count(1, 4)) > dice.between(-1.5, 0.5)))
    elif style == "stippled":
        density = dice.scale(0.03, 0.4) * (np.exp(-depth / (side * 0.15)) * 1.5 + 0.4 + 0.3 * dice.waves(size, 3))
        dots = dice.rng.random((size[0] // 2, size[1] // 2), np.float32)
        ink = np.maximum(ink, cv2.resize(dots, size[::-1], interpolation=cv2.INTER_NEAREST) < density)
    ink = ink * inside
    if style != "stippled" or dice.chance(0.75):
        ink = np.maximum(ink, _outline(dice, inside, pen))
    sprite = Sprite(flat(size, colour), ink.astype(np.float32), np.maximum(ink, inside).astype(np.float32))
    return sprite.turned(0 if style == "sectioned" else dice.pick([0, 90, dice.between(0, 360)]), 0.5)
