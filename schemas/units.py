"""Lengths as people type them, and the units that sizes are stored in."""

import re
import unicodedata
from typing import NamedTuple

from shapebeam.base.numbers import parse_number

_MILLIMETRES = {"nm": 1e-6, "µm": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
_SPELLINGS = {
    "nm": "nm|nanomet(?:er|re)s?",
    "µm": "[uµμ]m|microns?|micromet(?:er|re)s?",
    "mm": "mm|millimet(?:er|re)s?",
    "cm": "cm|centimet(?:er|re)s?",
    "m": "m|met(?:er|re)s?",
    "in": 'in|inch|inches|"',
}
UNNAMED = "unnamed"
"""The unit of a scale that was given as a bare number."""


class Scale(NamedTuple):
    """A length. As a picture's scale, it is that of one pixel."""

    amount: float
    unit: str


PIXEL = Scale(1.0, "px")
COORDINATE = Scale(1.0, "coordinates")
"""An outline without a scale is measured in whatever its file's numbers are."""


def unit_named(text: str) -> str | None:
    return next((unit for unit, names in _SPELLINGS.items() if re.fullmatch(names, text.strip(), re.IGNORECASE)), None)


def in_millimetres(length: Scale) -> Scale:
    return Scale(length.amount * _MILLIMETRES[length.unit], "mm")


def _amount_and_words(text: str) -> tuple[float, str]:
    found = re.fullmatch(r"(.*\d\.?)(\D*)", unicodedata.normalize("NFKC", text), re.DOTALL)
    if not found or (amount := parse_number(found[1])) is None:
        raise ValueError(f"{text!r} is not a length such as 5cm")
    if not 1e-30 < amount < 1e30:
        raise ValueError("a length must be greater than 0")
    return amount, found[2].strip()


def parse_length(text: str | float) -> Scale:
    """Such as `5cm`, `0,5 mm` or a bare number. Raises ValueError for anything else."""
    amount, name = _amount_and_words(str(text))
    unit = unit_named(name) if name else UNNAMED
    if unit is None:
        raise ValueError(f"{name!r} is not one of the units {', '.join(_SPELLINGS)}")
    return Scale(amount, unit)


def per_pixel(heading: str, cell: str) -> Scale:
    """The scale in a catalogue's cell. The cell or the heading says the unit and which way round it is.

    Raises ValueError if neither does, since pixels a millimetre and millimetres a pixel look alike.
    """
    amount, words = _amount_and_words(cell)
    of_heading = ratio_named(heading)
    ratio = ratio_named(words) if words else of_heading
    if ratio is None:
        raise ValueError(f"nothing says what {cell!r} counts")
    if of_heading and of_heading[1] != ratio[1]:
        raise ValueError(f"{cell!r} and its heading disagree on what it counts")
    unit, counts_pixels = ratio
    if unit == "dpi":
        return in_millimetres(Scale(1 / amount, "in"))
    return Scale(1 / amount if counts_pixels else amount, unit)


def ratio_named(text: str) -> tuple[str, bool] | None:
    """The unit in a text such as `pixels_per_mm`, `Scale (µm/px)` or `pixel size mm`, and whether it counts pixels."""
    words = re.findall(r"[^\W\d_]+|/", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    if {"dpi", "ppi"} & set(words):
        return "dpi", True
    kinds = ["px" if re.fullmatch(r"px|pix|pixels?", word) else unit_named(word) for word in words]
    for at, word in enumerate(words[1:-1], 1):
        before, after = kinds[at - 1], kinds[at + 1]
        if word in ("per", "/") and before and after and (before == "px") != (after == "px"):
            return (after, True) if before == "px" else (before, False)
    unit = kinds[-1] if kinds else None
    if unit and unit != "px" and (len(words) == 1 or ("px" in kinds and {"size", "width"} & set(words))):
        return unit, False
    return None
