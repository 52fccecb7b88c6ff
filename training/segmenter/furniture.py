"""What lies beside a find and is no part of it: scale bars, writing, labels, stamps and colour cards."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapebeam.base.arrays import Array
from training.segmenter.canvas import Canvas, Role, Sprite, cover, flat, mixed
from training.segmenter.dice import Dice, Size

_LETTERS = "aaabcdeeefghiiklmnnooprrssttuuvy"
_BLACK, _WHITE = np.full(3, 0.04, np.float32), np.full(3, 0.97, np.float32)
_ZOOM = 2  # Everything here is drawn larger than it is pasted.


@cache
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def _words(dice: Dice, count: int) -> str:
    def word() -> str:
        if dice.chance(0.35):
            return str(int(dice.scale(1, 99999))) + dice.pick(["", "", ".", "-", "/", "a"])
        letters = "".join(dice.pick(_LETTERS) for _ in range(dice.count(2, 9)))
        return dice.pick([letters, letters.title(), letters.upper()])

    return " ".join(word() for _ in range(count))


def written(dice: Dice, text: str, height: float) -> Array:
    font = _font(dice.pick(dice.materials.fonts), max(int(height), 6))
    lines = text.split("\n")
    image = Image.new("L", (int(max(map(font.getlength, lines))) + 4, int(font.size * 1.3 * len(lines)) + 2))
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((2, font.size * 1.3 * row), line, 255, font)
    return cover(np.asarray(image))


def _inked(ink: Array, colour: Array) -> Sprite:
    """Ink alone. The space among its strokes counts as a part of it."""
    return Sprite(flat(ink.shape, colour), ink, cv2.dilate((ink > 0.2).astype(np.float32), np.ones((5, 7))))


def _on_card(dice: Dice, ink: Array, paper: Array | None = None) -> Sprite:
    if paper is None:
        paper = dice.colour((0.05, 0.2), (0, 0.3), (0.75, 1)) if dice.chance(0.8) else dice.colour()
    pen = _WHITE if paper.mean() < 0.35 else _BLACK + dice.between(0, 0.25)
    return Sprite(mixed(flat(ink.shape, paper), pen, ink), np.ones_like(ink))


def _overlay(under: Array, over: Array, left: float, top: float) -> None:
    there = under[max(int(top), 0) :, max(int(left), 0) :][: over.shape[0], : over.shape[1]]
    np.maximum(there, over[: there.shape[0], : there.shape[1]], out=there)


def lettering(dice: Dice, size: Size) -> Array:
    """A few words somewhere on a surface."""
    ink = np.zeros(size, np.float32)
    for _ in range(dice.count(1, 3)):
        words = written(dice, _words(dice, dice.count(1, 2)), max(size) * dice.scale(0.05, 0.2))
        _overlay(ink, words, size[1] * dice.between(0.1, 0.5), size[0] * dice.between(0.2, 0.7))
    return ink


def caption(dice: Dice, side: float, ink: Array) -> Sprite:
    text = "\n".join(_words(dice, dice.count(1, 3)) for _ in range(dice.pick([1, 1, 2, 3])))
    return _inked(written(dice, text, side * dice.scale(0.02, 0.07)), ink)


def number(dice: Dice, height: float, ink: Array) -> Sprite:
    text = dice.pick([str(dice.count(1, 60)), f"{dice.count(1, 30)}.", dice.pick("abcdefgABCDEFG")])
    return _inked(written(dice, text, _ZOOM * height), ink).turned(0, 1 / _ZOOM)


def label(dice: Dice, side: float, ink: Array) -> Sprite:
    rows = dice.pick([1, 2, 3, 4, 7, 10])
    text = "\n".join(_words(dice, dice.count(1, 2 + rows // 3)) for _ in range(rows))
    words = np.pad(written(dice, text, side * dice.scale(0.02, 0.05) / rows**0.3), dice.count(3, int(side / 25) + 3))
    if dice.chance(0.4):
        cv2.rectangle(words, (2, 2), (words.shape[1] - 3, words.shape[0] - 3), (1,), dice.count(1, 2))
    if dice.chance(0.25):
        words[:: max(len(words) // (rows + 1), 4)] = 0.8
    if dice.chance(0.25):  # A bar code.
        words[3 : len(words) // 2, 4:-4] = np.repeat(dice.rng.random(words.shape[1]) < 0.5, 2)[: words.shape[1] - 8]
    return _on_card(dice, words)


def stamp(dice: Dice, side: float, ink: Array) -> Sprite:
    radius = int(side * dice.between(0.05, 0.1))
    marks = np.zeros((2 * radius + 6,) * 2, np.float32)
    for share in (1, dice.between(0.55, 0.9)):
        cv2.circle(marks, (radius + 3, radius + 3), int(radius * share), (1,), dice.count(1, 3))
    _overlay(marks, written(dice, _words(dice, 1)[:3], radius * 0.6), radius * 0.5, radius * 0.6)
    for angle in np.linspace(0, 6, dice.count(0, 24)):
        spot = (radius + 3) * (1 + 1j) + 0.8 * radius * np.exp(1j * angle)
        cv2.circle(marks, (int(spot.real), int(spot.imag)), dice.count(1, 2), (0.8,))
    colour = ink if dice.chance(0.3) else dice.colour((0.55, 1.02), (0.3, 0.8), (0.4, 0.8))
    return _inked(marks * dice.between(0.5, 1), colour)


def colour_card(dice: Dice, side: float, ink: Array) -> Sprite:
    rows, columns = dice.pick([(4, 6), (4, 6), (1, dice.count(5, 20)), (2, dice.count(5, 12)), (3, 4)])
    cell = max(int(side * dice.between(0.15, 0.8 if columns > 8 else 0.4) / columns), 4)
    gap = int(cell * dice.pick([0, 0.1, 0.2, 0.3]))
    rim = int(cell * dice.between(0, 0.7)) + gap
    card = flat((rows * cell + 2 * rim - gap, columns * cell + 2 * rim - gap), dice.pick([_BLACK, _BLACK * 3, _WHITE]))
    grey_from = dice.pick([rows * columns, rows * columns, columns * (rows - 1) or columns // 2, 0])
    for index in range(rows * columns):
        top, left = rim + index // columns * cell, rim + index % columns * cell
        colour = (
            dice.colour(saturation=(0.3, 1), value=(0.3, 1)) if index < grey_from else 1 - index % columns / columns
        )
        card[top : top + cell - gap, left : left + cell - gap] = colour
    return Sprite(card, np.ones(card.shape[:2], np.float32))


def _bar_marks(dice: Dice, length: int) -> Array:
    """A scale bar in one of the usual styles, without its numbers."""
    style = dice.pick(["blocks", "blocks", "chequer", "solid", "line", "comb", "comb"])
    height = max(int(length * dice.scale(0.02, 0.14)), 3 if style == "solid" else 6)
    marks, pen = np.zeros((height, length), np.float32), max(round(length * dice.scale(0.004, 0.03)), 1)
    pen, parts = min(pen, height // 3), dice.pick([2, 3, 4, 5, 5, 5, 6, 10])
    block = np.arange(length) * parts // length % 2 == dice.count(0, 1)
    if style == "solid":
        marks[:] = 1
    elif style in ("blocks", "chequer"):
        marks[:, block] = 1
        if style == "chequer":
            marks[height // 2 :] = ~block
        if dice.chance(0.3):
            first = length // parts
            marks[:, :first] = np.arange(first) * 5 // first % 2 == 0
        marks[:pen] = marks[-pen:] = marks[:, :pen] = marks[:, -pen:] = 1
    else:
        base = (height - pen) // 2 if style == "line" else height - pen
        marks[base : base + pen] = marks[:, :pen] = marks[:, -pen:] = 1
        for left in np.linspace(0, length - pen, (parts if style == "comb" else 1) + 1).astype(int):
            marks[height // 3 :, left : left + pen] = 1
    return marks


def _ruler(dice: Dice, length: int) -> Sprite:
    units = dice.pick([3, 5, 5, 8, 10, 15, 20])
    height = max(int(length / units * dice.between(0.6, 1.8)), 10)
    margin = int(length / units * dice.between(0, 0.6)) + 1
    marks = np.zeros((height, length + 2 * margin), np.float32)
    fine = dice.pick([1, 2, 10, 10])
    for tick in range(units * fine + 1):
        reach = 0.45 if tick % fine == 0 else 0.33 if 2 * tick % fine == 0 else 0.22
        marks[: int(height * reach), margin + tick * (length - 1) // (units * fine)] = 1
    if dice.chance(0.2):
        marks = np.maximum(marks, marks[::-1])
    digits = _font(dice.pick(dice.materials.fonts), max(int(min(height * 0.4, length / units * 0.6)), 5))
    numbers = Image.new("L", marks.shape[::-1])
    for unit in range(units + 1):
        ImageDraw.Draw(numbers).text((margin + unit * length / units, height * 0.7), str(unit), 255, digits, "mm")
    return _on_card(
        dice, np.maximum(marks, cover(np.asarray(numbers))), dice.pick([None, _WHITE, _WHITE * 0.7, _BLACK])
    )


def add_scale_bar(dice: Dice, canvas: Canvas, ink: Array, printed: bool = False) -> None:
    """A `printed` one is a part of a drawing, so it is straight and lies on no card."""
    length = int(_ZOOM * min(canvas.side * dice.scale(0.08, 0.9), 0.97 * canvas.size[1]))
    words = None
    if not printed and dice.chance(0.35):
        bar = _ruler(dice, max(length, 100))
    else:
        marks = _bar_marks(dice, length)
        text = f"{dice.pick([1, 2, 5, 10, 20, 50, 100, 500])}{dice.pick(['', ' '])}{dice.pick(['cm', 'mm', 'µm', 'm'])}"
        words = written(
            dice,
            dice.pick(["", "", "0" + " " * dice.count(3, 20)]) + text,
            _ZOOM * canvas.side * dice.scale(0.02, 0.07),
        )
        if not printed and dice.chance(0.2):
            card = np.pad(marks, ((6, len(words) + 6), (dice.count(3, 14),) * 2))
            _overlay(card, words, 8, len(marks) + 8)
            bar, words = _on_card(dice, card, _WHITE), None
        elif marks[0].all() and marks[-1].all() and dice.chance(0.5):
            bar = _on_card(dice, marks, _WHITE)
        else:
            bar = Sprite(flat(marks.shape, ink), marks, np.ones_like(marks))
    upright = dice.chance(0.15 if printed else 0.3)
    degrees = 90 * upright + (0 if printed or dice.chance(0.5) else dice.around(dice.pick([2, 2, 25])))
    bar = bar.turned(degrees, 1 / _ZOOM)
    place = canvas.free_place(dice, bar.size)
    if place is None:
        return
    canvas.paste(bar, place, Role.BAR)
    if words is not None and dice.chance(0.85):
        note = _inked(words, ink).turned(degrees, 1 / _ZOOM)
        reach = (complex(*bar.size[::-1]) + complex(*note.size[::-1])) / 2
        beside = place + dice.pick([-1, 1]) * (reach.real if upright != dice.chance(0.25) else 1j * reach.imag)
        if canvas.overlap(note, beside) < 0.05:
            canvas.paste(note, beside, Role.WRITING)


def add_writing(dice: Dice, canvas: Canvas, ink: Array, printed: bool = False) -> None:
    """One caption or, unless the scene is `printed`, a label, stamp or colour card."""
    make = caption if printed else dice.pick([caption, caption, label, label, label, colour_card, colour_card, stamp])
    degrees = 90 * dice.chance(0.2) + (0 if printed or dice.chance(0.5) else dice.around(4))
    sprite = make(dice, _ZOOM * canvas.side, ink).turned(degrees, 1 / _ZOOM)
    place = canvas.free_place(dice, sprite.size)
    if place is None:
        return
    if sprite.outline is None and dice.chance(0.4):
        canvas.tint(sprite.alpha * dice.between(0.1, 0.5), place + dice.direction() * 2, _BLACK, dice.between(0.7, 3))
    canvas.paste(sprite, place, Role.WRITING)
