"""Generated pictures of the kinds that collections hold, each with the maps that the network should give."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from training.segmenter import cells
from training.segmenter.backdrops import add_dust, add_margins, backdrop_colour, cluttered, plain
from training.segmenter.bodies import blob, body, painted, silhouette, trimmed
from training.segmenter.canvas import Canvas, Role, Sprite, blurred, cover, flat, pixels_of, rgb
from training.segmenter.dice import Dice, Size
from training.segmenter.drawings import STYLES, drawing
from training.segmenter.furniture import add_scale_bar, add_writing, number
from training.segmenter.materials import Materials
from training.segmenter.plants import plant
from training.segmenter.textures import mottled, wandering

_DARK = np.zeros(3, np.float32)


class Scene(NamedTuple):
    kind: str
    pixels: Array
    """uint8 RGB."""
    maps: list[Array]
    """uint8, in the order of the network's."""
    numbers: Array


def _ink_for(dice: Dice, backdrop: Array) -> Array:
    level = dice.between(0, 0.2)
    return np.full(3, level if backdrop.mean() > 0.42 else 1 - level, np.float32)


def _visible(dice: Dice, make: Callable[[], Sprite], backdrop: Array) -> Sprite:
    """Nobody photographs a find on a backdrop that hides it, though pale ones do lie on white."""
    for _ in range(3):
        sprite = make()
        apart = np.abs(sprite.colour[::3, ::3] - backdrop).max(2) * sprite.alpha[::3, ::3]
        if apart.sum() > 0.09 * sprite.alpha[::3, ::3].sum():
            break
    return sprite


def _lay(dice: Dice, canvas: Canvas, sprite: Sprite, centre: complex, light: complex | None) -> None:
    """`light` is where shadows fall, as a share of the object's size."""
    side = max(sprite.size)
    if light is not None:
        shadow = sprite.alpha
        if dice.chance(0.25):  # It stands, and its shadow lies at its foot.
            shadow = cv2.resize(shadow, (shadow.shape[1], max(len(shadow) // dice.count(2, 6), 2)))
            light = light.real + 0.45j * (len(sprite.alpha) - len(shadow) / 2) / side
        tone = dice.colour(value=(0, 0.15))
        canvas.tint(shadow * dice.between(0.15, 0.75), centre + light * side, tone, side * dice.scale(0.006, 0.06))
    canvas.paste(sprite, centre, Role.SUBJECT)


def _place(dice: Dice, canvas: Canvas, size: Size) -> complex:
    """Near the middle, and mostly within the frame."""
    x, y = (
        np.clip(dice.around(0.2), -0.5, 0.5) * (limit - own)
        for limit, own in zip(canvas.size[::-1], size[::-1], strict=True)
    )
    return canvas.middle + complex(x, y) + dice.chance(0.08) * dice.direction() * 0.15 * canvas.side


def _fitting(sprite: Sprite, canvas: Canvas) -> Sprite:
    zoom = min(1.02 * limit / own for limit, own in zip(canvas.size, sprite.size, strict=True))
    return trimmed(sprite.turned(0, zoom)) if zoom < 1 else sprite


def _furnish(dice: Dice, canvas: Canvas, backdrop: Array, printed: bool = False) -> None:
    ink = _ink_for(dice, backdrop)
    if dice.chance(0.6):
        add_scale_bar(dice, canvas, ink, printed)
    for _ in range(dice.pick([0, 0, 1, 2, 3])):
        add_writing(dice, canvas, ink, printed)
    if dice.chance(0.15):
        add_margins(dice, canvas)


def studio(dice: Dice, size: Size) -> Canvas:
    """A find on a plain backdrop, perhaps in a few pieces."""
    colour = backdrop_colour(dice)
    canvas = Canvas(plain(dice, size, colour))
    if dice.chance(0.35):
        add_dust(dice, canvas, _ink_for(dice, colour))
    light = dice.direction() * dice.scale(0.005, 0.08) if dice.chance(0.65) else None
    side = max(size) * (dice.between(0.5, 1.05) if dice.chance(0.55) else dice.scale(0.13, 0.6))
    sprite = _fitting(_visible(dice, lambda: body(dice, side), colour), canvas)
    centre = _place(dice, canvas, sprite.size)
    if colour.mean() < 0.25 and dice.chance(0.6):  # A halo, or a ghost from the lens.
        glow = sprite.alpha * dice.scale(0.04, 0.3)
        offset = dice.direction() * side * dice.between(0, 0.08)
        canvas.tint(glow, centre + offset, sprite.colour.mean((0, 1)), side * dice.scale(0.005, 0.08))
    _lay(dice, canvas, sprite, centre, light)
    for _ in range(dice.pick([1, 2]) if dice.chance(0.1) else 0):
        piece = _visible(dice, lambda: body(dice, side * dice.between(0.5, 1)), colour)
        if place := canvas.free_place(dice, piece.size):
            _lay(dice, canvas, piece, place, light)
    if dice.chance(0.75):
        _furnish(dice, canvas, colour)
    return canvas


def _add_perch(dice: Dice, canvas: Canvas, centre: complex, side: float) -> None:
    """A branch, post or flower that comes in from outside the frame and ends behind the subject."""
    heading = 1j * np.exp(1j * dice.around(0.8))
    path = wandering(dice, centre - heading * side * dice.between(-0.1, 0.5), heading, 1.5 * canvas.side, 0.4)
    mask = np.zeros(canvas.size, np.uint8)
    cv2.polylines(mask, [pixels_of(path)], False, (255,), int(side * dice.scale(0.015, 0.25)) + 1, cv2.LINE_AA, 4)
    for _ in range(dice.pick([0, 0, 1, 4, 20])):
        bud = path[dice.count(1, 4)] + side * (dice.direction() * 0.1 + blob(dice, 0.25, 0.7) * dice.scale(0.03, 0.2))
        cv2.fillPoly(mask, [pixels_of(bud)], (255,), cv2.LINE_AA, 4)
    colour = dice.pick([dice.colour((0.05, 0.35), (0.2, 0.8), (0.2, 0.8))] * 2 + [dice.colour()])
    canvas.paste(Sprite(mottled(dice, canvas.size, colour, dice.scale(0.1, 0.5)), cover(mask)), canvas.middle)


def field(dice: Dice, size: Size) -> Canvas:
    """An animal or a thing where it was met."""
    canvas = Canvas(cluttered(dice, size))
    for _ in range(dice.pick([0, 0, 0, 1, 3, 6])):  # Lesser things: small, out of focus, or at the edge.
        other, blur = body(dice, canvas.side * dice.scale(0.06, 0.3)), dice.scale(0.7, 5)
        canvas.paste(
            Sprite(blurred(other.colour, blur), blurred(np.asarray(other.alpha), blur) * 0.85), canvas.anywhere(dice)
        )
    if dice.chance(0.15):
        canvas.paste(plant(dice, canvas.side * 0.8), canvas.anywhere(dice))
    sprite = _fitting(body(dice, max(size) * dice.between(0.35, 1), busy=0.6), canvas)
    # Both are under one light.
    cast = canvas.pixels[::8, ::8].mean((0, 1)) + 0.1
    sprite = Sprite(
        sprite.colour * (cast / cast.mean()) ** dice.between(0, 0.5),
        blurred(sprite.alpha, dice.between(0, 1.1)),
        sprite.outline,
    )
    centre = _place(dice, canvas, sprite.size)
    if dice.chance(0.12):  # Cut off by the frame's foot, as people are.
        centre = complex(centre.real, size[0] - 0.35 * sprite.size[0])
    if dice.chance(0.25):
        _add_perch(dice, canvas, centre, max(sprite.size))
    _lay(dice, canvas, sprite, centre, dice.direction() * dice.scale(0.01, 0.1) if dice.chance(0.35) else None)
    if dice.chance(0.2):  # Clothes, a load or a companion.
        part = body(dice, max(sprite.size) * dice.between(0.35, 0.8))
        offset = dice.direction() * 0.3
        canvas.paste(
            part,
            centre + complex(offset.real * sprite.size[1], offset.imag * sprite.size[0]),
            Role.SUBJECT,
            joined=True,
        )
    if dice.chance(0.12):
        _furnish(dice, canvas, dice.colour())
    return canvas


def sheet(dice: Dice, size: Size) -> Canvas:
    """Pressed plants, taped to a labelled sheet."""
    paper = dice.colour((0.05, 0.25), (0, 0.22), (0.6, 1))
    canvas = Canvas(plain(dice, size, paper))
    count = dice.pick([1, 1, 2, 3, 5])
    for index in range(count):
        sprite = plant(dice, canvas.side * dice.between(0.45, 1.15) / count**0.35)
        sprite = _fitting(trimmed(sprite.turned(dice.around(20))), canvas)
        centre = canvas.free_place(dice, sprite.size, -12) if index else _place(dice, canvas, sprite.size)
        if centre is not None:
            _lay(dice, canvas, sprite, centre, dice.direction() * 0.005 if dice.chance(0.3) else None)
    rows, columns = np.nonzero(canvas.numbers)
    if len(rows):
        for spot in dice.rng.integers(len(rows), size=dice.pick([0, 2, 6])):
            strip = np.full((dice.count(2, 5), dice.count(10, 36)), dice.between(0.3, 0.9), np.float32)
            tape = Sprite(flat(strip.shape, paper * dice.between(0.9, 1.1)), strip).turned(dice.between(0, 180))
            canvas.paste(tape, complex(columns[spot], rows[spot]))
    for _ in range(dice.count(0, 5)):
        add_writing(dice, canvas, _ink_for(dice, paper))
    if dice.chance(0.4):
        add_scale_bar(dice, canvas, _ink_for(dice, paper))
    if dice.chance(0.6):
        add_margins(dice, canvas)
    return canvas


def _in_rows(dice: Dice, canvas: Canvas, make: Callable[[float], Sprite], ink: Array, light: complex | None) -> None:
    cell = canvas.side / dice.between(1.8, 7)
    foot, numbered, fill = dice.pick([0, 0.12, 0.2]), dice.chance(0.55), dice.between(0.6, 1.05)
    rows, columns = max(int(canvas.size[0] * (1 - foot) / cell), 1), max(int(canvas.size[1] / cell), 1)
    for row, column in np.ndindex(rows, columns):
        sprite = trimmed(make(cell * fill * dice.between(0.6, 1)))
        centre = complex((column + 0.5) / columns * canvas.size[1], (row + 0.5) / rows * canvas.size[0] * (1 - foot))
        centre += dice.direction() * cell * dice.between(0, 0.15)
        if dice.chance(0.9) and canvas.overlap(sprite, centre) < 0.04:
            _lay(dice, canvas, sprite, centre, light)
            digits = number(dice, min(max(cell * 0.17, 7), 18), ink)
            below = centre + complex(dice.around(0.3) * sprite.size[1], (sprite.size[0] + digits.size[0]) / 2)
            if numbered and not canvas.overlap(digits, below):
                canvas.paste(digits, below, Role.WRITING)


def plate(dice: Dice, size: Size) -> Canvas:
    """Many finds, photographed in rows."""
    colour = np.ones(3, np.float32) if dice.chance(0.35) else backdrop_colour(dice)
    canvas = Canvas(plain(dice, size, colour))
    compact = dice.chance(0.75)

    def find(side: float) -> Sprite:
        if not compact:
            return body(dice, side)
        pale = dice.colour(saturation=(0, 0.15), value=(0.8, 0.97)) if dice.chance(0.15) else None
        return painted(dice, silhouette(dice, side, compact=True), pale, 0.25).turned(
            dice.pick([0, dice.between(0, 360)])
        )

    light = dice.direction() * dice.scale(0.01, 0.06) if dice.chance(0.4) else None
    _in_rows(dice, canvas, lambda side: _visible(dice, lambda: find(side), colour), _ink_for(dice, colour), light)
    _furnish(dice, canvas, colour)
    return canvas


def drawn(dice: Dice, size: Size) -> Canvas:
    """One drawing or silhouette, or a plate of them."""
    paper = np.ones(3, np.float32) if dice.chance(0.65) else dice.colour((0.05, 0.2), (0, 0.3), (0.7, 1))
    canvas = Canvas(flat(size, paper) if paper.min() == 1 else plain(dice, size, paper))
    style, ink = dice.pick(STYLES), _DARK if dice.chance(0.7) else dice.colour(saturation=(0, 0.6), value=(0.1, 0.5))
    if dice.chance(0.35):
        _in_rows(dice, canvas, lambda side: drawing(dice, side, style, ink), ink, None)
    else:
        sprite = _fitting(trimmed(drawing(dice, max(size) * dice.between(0.4, 0.9), style, ink)), canvas)
        canvas.paste(sprite, _place(dice, canvas, sprite.size), Role.SUBJECT)
        for _ in range(dice.pick([0, 0, 1, 2])):  # A handle's section, or a true part of a silhouette.
            alpha = silhouette(
                dice, max(sprite.size) * dice.between(0.04, 0.3 if style == "solid" else 0.1) + 3, compact=True
            )
            if place := canvas.free_place(dice, alpha.shape):
                canvas.paste(
                    Sprite(flat(alpha.shape, ink), alpha), place, Role.SUBJECT if style == "solid" else Role.SCENERY
                )
    _furnish(dice, canvas, paper, printed=True)
    if dice.chance(0.25):
        add_dust(dice, canvas, ink)
    if dice.chance(0.06):
        canvas.pixels = 1 - canvas.pixels
    return canvas


def empty(dice: Dice, size: Size) -> Canvas:
    colour = backdrop_colour(dice)
    canvas = Canvas(plain(dice, size, colour))
    _furnish(dice, canvas, colour)
    return canvas


KINDS: dict[Callable[[Dice, Size], Canvas], float] = {
    studio: 29,
    field: 30,
    sheet: 10,
    plate: 6,
    drawn: 10,
    cells.smear: 6,
    cells.culture: 10,
    empty: 1,
}


def _photographed(dice: Dice, pixels: Array) -> Array:
    """With a camera's faults: uneven light, blur, noise and compression."""
    size = pixels.shape[:2]
    if dice.chance(0.35):
        down, across = ((np.linspace(-1, 1, length, dtype=np.float32) - dice.around(0.3)) ** 2 for length in size)
        pixels = pixels * rgb(1 - dice.between(0.02, 0.25) * np.add.outer(down, across).clip(0, 2.5))
    if dice.chance(0.25):
        pixels = blurred(pixels, dice.scale(0.5, 2.2))
    if dice.chance(0.6):
        pixels = pixels + rgb(dice.scale(0.003, 0.03) * dice.rng.standard_normal(size, np.float32))
    picture = (pixels.clip(0, 1) * 255 + 0.5).astype(np.uint8)
    if dice.chance(0.1):
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if dice.chance(0.6):
        data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, dice.count(40, 95)])[1]
        picture = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return np.asarray(picture)


def _seams(numbers: Array) -> Array:
    """Where two objects touch or nearly do."""
    near = np.ones((5, 5), np.uint8)
    highest, lowest = cv2.dilate(numbers, near), cv2.erode(numbers - np.uint16(1), near) + np.uint16(1)
    return np.asarray(highest != lowest, np.float32)


def scene(seed: Sequence[int], materials: Materials, side: int) -> Scene:
    """A picture of about `side` squared pixels."""
    dice = Dice(seed, materials)
    kind = dice.weighted(KINDS)
    stretch = dice.pick([1, 4 / 3, 4 / 3, 1.5, dice.scale(1, 2.4)]) ** dice.pick([0.5, 0.5, -0.5])
    canvas = kind(dice, (int(side / stretch), int(side * stretch)))
    subject, truth = canvas.truth[Role.SUBJECT], canvas.truth
    maps = [subject, subject + truth[Role.NEIGHBOUR], _seams(canvas.numbers), truth[Role.BAR], truth[Role.WRITING]]
    as_bytes = [cv2.convertScaleAbs(values, alpha=255) for values in maps]
    return Scene(kind.__name__, _photographed(dice, canvas.pixels), as_bytes, canvas.numbers)
