"""Rohlf's TPS format: specimens of landmarks, curves and outlines, with y pointing up."""

import re

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.outlines.numbers import numbers
from shapebeam.outlines.outline import Outline, bad_outline

_START = re.compile(r"^\s*LM3?\s*=", re.IGNORECASE | re.MULTILINE)


def is_tps(text: str) -> bool:
    return bool(_START.search(text[:2000]))


def read_tps(text: str) -> list[Outline]:
    specimens: list[list[tuple[int, str]]] = []
    for number, line in enumerate(text.splitlines(), 1):
        if _START.match(line):
            specimens.append([])
        if specimens and line.strip():
            specimens[-1].append((number, line.strip()))
    return list(map(_specimen, specimens))


def _specimen(lines: list[tuple[int, str]]) -> Outline:
    """Its outlines; failing those its curves, joined; failing those its landmarks."""
    blocks: dict[str, list[Array]] = {"lm": [], "curves": [], "outlines": []}
    notes, section, scale, rest = {}, "lm", None, iter(lines)
    for number, line in rest:
        key, equals, value = (part.strip() for part in line.partition("="))
        key = key.lower()
        if key == "lm3" or not equals:
            raise bad_outline(f"line {number}: " + ("the points are 3D" if equals else "more points than declared"))
        if key in ("lm", "points"):
            count = int(numbers([value], [number])[0])
            rows = [(at, text.split()) for _, (at, text) in zip(range(count), rest, strict=False)]
            if len(rows) < count or any(len(cells) != 2 for _, cells in rows):
                raise bad_outline(f"line {number}: {count} points of x and y should follow, but do not")
            cells = [cell for _, pair in rows for cell in pair]
            blocks[section].append(numbers(cells, [at for at, _ in rows for _ in "xy"]).reshape(-1, 2))
        elif key in blocks:
            section = key
        elif key == "scale":
            scale = abs(float(numbers([value], [number])[0])) or None
        elif value:
            notes[key] = value
    rings = blocks["outlines"] or [np.concatenate(blocks["curves"] or blocks["lm"])]
    return Outline(rings, notes, y_up=True, scale=scale)
