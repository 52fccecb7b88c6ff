"""What the network says of a picture."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from shapebeam.base.arrays import Array

WEIGHTS = Path(__file__).with_name("weights")
SIDE = 256
"""The network was trained on pictures that were stretched to a square of this many pixels."""


class Maps(NamedTuple):
    """Log-odds for each pixel, as float32. All but `subject` are at half its resolution."""

    subject: Array
    """What the picture is of: one thing, all its pieces, or all the finds of a plate."""
    objects: Array
    """That and its neighbours, such as the other cells of a smear."""
    seams: Array
    """Where two objects touch."""
    bar: Array
    """Scale bars and rulers."""
    writing: Array
    """Captions, labels, stamps and colour cards."""

    @property
    def furniture(self) -> Array:
        """Whatever was put beside the find."""
        return np.asarray(np.maximum(self.bar, self.writing))


class Look(NamedTuple):
    """Pixels for the network to look at, and the height and width at which it should."""

    pixels: Array
    size: tuple[int, int] = SIDE, SIDE

    @classmethod
    def in_detail(cls, pixels: Array, side: float) -> "Look":
        """At about `side` squared pixels, and nearly the picture's own proportions."""
        stretch = np.clip(pixels.shape[0] / pixels.shape[1], 1 / 6, 6) ** 0.5
        height, width = (32 * max(round(length / 32), 4) for length in (side * stretch, side / stretch))
        return cls(pixels, (height, width))


def chance(log_odds: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
