"""Single objects: their silhouettes, and what they look like."""

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.generated import FAMILIES, families, generate
from shapebeam.generated.sketch import profile
from shapebeam.geometry.raster import portrait
from training.segmenter.canvas import Sprite, blurred, cover, flat, mixed, pixels_of, rgb
from training.segmenter.dice import Dice
from training.segmenter.furniture import lettering
from training.segmenter.textures import markings, mottled, recoloured, relief, shaded, surface, wandering

_ROUND = np.linspace(0, 2 * np.pi, 120, endpoint=False)


def filled(polygons: list[Array], side: float) -> Array:
    """The polygons, scaled to this size."""
    points = np.concatenate(polygons)
    corner = complex(points.real.min(), points.imag.min())
    scale = 2 * side / max(np.ptp(points.real), np.ptp(points.imag))
    mask = np.zeros([2 * int(np.ptp(axis) * scale / 2 + 4) for axis in (points.imag, points.real)], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [pixels_of((polygon - corner) * scale + 3 + 3j)], (255,), shift=4)
    return cover(cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def blob(dice: Dice, lumpiness: float, squash: float) -> Array:
    """A closed curve of about unit radius."""
    orders = np.arange(2, 24)
    sizes = lumpiness * dice.rng.normal(0, 1, len(orders)) / (orders / 2) ** dice.between(1, 2.2)
    phases = dice.rng.uniform(0, 2 * np.pi, len(orders))
    points = np.exp(sizes @ np.cos(np.outer(orders, _ROUND) + phases[:, None]) + 1j * _ROUND)
    return np.asarray(points.real + 1j * squash * points.imag)


def _winged(dice: Dice) -> list[Array]:
    """A body between mirrored pairs of wings, fins or petals."""
    parts = [blob(dice, 0.03, dice.between(0.1, 0.3)) * 1j * dice.between(0.5, 0.9)]
    for heading in (dice.between(-0.8, -0.1), dice.between(0.3, 1.0)):
        wing = blob(dice, 0.1, dice.between(0.5, 1)) + 0.9
        wing = (wing.real + 1j * wing.imag * (0.4 + 0.35 * wing.real)) * np.exp(1j * heading) * dice.between(0.6, 1)
        parts += [wing, -wing.conj()]
    if dice.chance(0.5):
        feeler = wandering(dice, -0.4j, np.exp(-1j * dice.between(0.9, 1.4)), dice.between(0.5, 1), 0.2)
        strip = np.r_[feeler, feeler[::-1] + 0.015]
        parts += [strip, -strip.conj()]
    return parts


def _point(dice: Dice) -> list[Array]:
    """A chipped blade, perhaps with barbs and a stem."""
    along = np.linspace(0, 1, 40)
    width = along ** dice.between(0.4, 1.1) * dice.between(0.1, 0.45)
    side = width + 1j * along
    if dice.chance(0.7):
        neck = width[-1] * dice.between(0.25, 0.7)
        side = np.r_[side, neck + 1j * dice.between(0.85, 1.05), neck * dice.between(0.6, 1.6) + 1.25j]
    outline = np.r_[side, -side[::-1].conj()]
    return [outline + dice.rng.normal(0, dice.between(0, 0.008), len(outline))]


def _rod(dice: Dice) -> list[Array]:
    """A bone, pin or worm, which must not pass for a scale bar."""
    path = wandering(dice, 0, 1, 1, dice.scale(0.05, 1.5), 39)
    across = 1j * np.gradient(path) * 39 * profile(dice.rng.uniform(0.3, 1, 6), 40, 0.05) * dice.scale(0.02, 0.09)
    return [np.r_[path + across, (path - across)[::-1]]]


def of_family(dice: Dice, family: int, side: float) -> Array:
    shape = generate(family + len(FAMILIES) * dice.count(0, 10**6), 0, int(min(max(side, 64), 256)))
    return _cropped(cover(portrait(shape, int(side) + 4)))


def leaf_outline(dice: Dice, side: float) -> Array:
    return of_family(dice, FAMILIES.index(families.leaf), side)


def _cropped(alpha: Array) -> Array:
    left, top, width, height = cv2.boundingRect((alpha > 0).view(np.uint8))
    return np.pad(alpha[top : top + height, left : left + width], 2)


def _resized(pixels: Array, side: float, stretch: float = 1.0) -> Array:
    zoom = side / max(pixels.shape[0], pixels.shape[1] * stretch)
    size = max(int(pixels.shape[1] * zoom * stretch), 2), max(int(pixels.shape[0] * zoom), 2)
    return cover(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_LINEAR))


def silhouette(dice: Dice, side: float, compact: bool = False) -> Array:
    """`compact` ones are such as are laid out on plates."""
    weights = {"blob": 3, "point": 1, "family": 1.5, "slab": 0.3, "disc": 0.4, "rod": 0.4}
    kind = dice.weighted(weights if compact else weights | {"family": 4, "leaf": 1, "art": 4, "icon": 1, "winged": 1.5})
    if kind == "family":
        return of_family(dice, dice.count(0, len(FAMILIES) - 1), side)
    if kind == "leaf":
        return leaf_outline(dice, side)
    if kind in ("art", "icon"):
        mask = dice.pick(dice.materials.art)[..., 3] if kind == "art" else dice.pick(dice.materials.outlines)
        return np.pad(_resized(mask, side, dice.scale(0.7, 1.4)), 2)
    if kind == "disc":
        alpha = filled([blob(dice, dice.between(0, 0.02), dice.between(0.85, 1))], side)
        if dice.chance(0.35):
            centre = alpha.shape[1] // 2, alpha.shape[0] // 2
            cv2.circle(alpha, centre, int(side * dice.between(0.06, 0.36)), (0,), cv2.FILLED)
        return alpha
    if kind == "slab":
        corners = np.array([0, 1, 1, 0]) + 1j * dice.between(0.4, 1) * np.array([0, 0, 1, 1])
        return filled([corners + dice.between(0, 0.05) * dice.rng.normal(0, 1, 8).view(complex)], side)
    if kind == "blob":
        return filled([blob(dice, dice.scale(0.03, 0.25), dice.between(0.35, 1))], side)
    return filled({"point": _point, "rod": _rod, "winged": _winged}[kind](dice), side)


def painted(dice: Dice, alpha: Array, colour: Array | None = None, busy: float = 0.5) -> Sprite:
    """`busy` is the chance of each further marking, in colours that may well be the backdrop's."""
    size = alpha.shape
    pixels = surface(dice, size, colour)
    for _ in range(3):
        if not dice.chance(busy):
            break
        other = dice.pick(
            [dice.natural_colour(), dice.colour(saturation=(0, 0.15), value=(0.8, 1)), np.full(3, 0.06, np.float32)]
        )
        pixels = mixed(pixels, mottled(dice, size, other, 0.1), markings(dice, size))
    if dice.chance(0.3 * busy):  # A margin of another colour, as on wings, shells and coins.
        depth = cv2.distanceTransform((alpha > 0.5).view(np.uint8), cv2.DIST_L2, 3)
        margin = (max(size) * dice.scale(0.015, 0.1) * (1 + 0.4 * dice.waves(size, 5)) - depth).clip(0, 1)
        pixels = mixed(pixels, dice.natural_colour() * dice.between(0.2, 1), margin)
    if dice.chance(0.07):  # Lettering, or a museum's number.
        pixels = mixed(pixels, dice.colour(), lettering(dice, size))
    if np.abs(alpha - alpha[:, ::-1]).mean() < 0.08 and dice.chance(0.7):
        pixels[:, : size[1] // 2] = pixels[:, ::-1][:, : size[1] // 2]
    return Sprite(shaded(dice, pixels, alpha) if dice.chance(0.8) else pixels, alpha)


def _artwork(dice: Dice, side: float) -> Sprite:
    """An emoji or a piece of clip art, roughened until it might be a photo."""
    art = np.pad(_resized(dice.pick(dice.materials.art), side, dice.scale(0.8, 1.25)), ((2, 2), (2, 2), (0, 0)))
    alpha = ((art[..., 3] - 0.3) / 0.5).clip(0, 1)
    pixels = np.ascontiguousarray(art[..., :3])
    pixels = recoloured(dice, pixels) if dice.chance(0.6) else pixels
    if dice.chance(0.85):
        pixels = pixels * rgb(1 + dice.scale(0.05, 0.35) * relief(dice, alpha.shape))
    if dice.chance(0.4):
        pixels = mixed(pixels, surface(dice, alpha.shape), np.full_like(alpha, dice.between(0.2, 0.6)))
    return Sprite(shaded(dice, pixels, alpha) if dice.chance(0.7) else pixels.clip(0, 1), alpha)


def _translucent(dice: Dice, side: float) -> Sprite:
    """Such as plankton, glass or a fin: the backdrop shows through."""
    alpha = silhouette(dice, side)
    rim = (1 - blurred(alpha, dice.between(1, 3))) * dice.between(0, 1.5)
    density = (dice.between(0.35, 0.8) + 0.2 * dice.rough(alpha.shape) + rim).clip(0.2, 1)
    return Sprite(flat(alpha.shape, dice.colour(saturation=(0, 0.4))), alpha * density, alpha)


def body(dice: Dice, side: float, busy: float = 0.45) -> Sprite:
    """An object of about this size, lying any way."""
    if dice.chance(0.35):
        sprite = _artwork(dice, side)
    elif dice.chance(0.04):
        sprite = _translucent(dice, side)
    else:
        sprite = painted(dice, silhouette(dice, side), busy=busy)
    return trimmed(sprite.turned(dice.around(8) if dice.chance(0.55) else dice.between(0, 360)))


def trimmed(sprite: Sprite) -> Sprite:
    left, top, width, height = cv2.boundingRect((sprite.alpha > 0).view(np.uint8))
    window = np.s_[top : top + max(height, 1), left : left + max(width, 1)]
    outline = None if sprite.outline is None else sprite.outline[window]
    return Sprite(sprite.colour[window], sprite.alpha[window], outline)
