"""A scene being painted, and the truth about each of its pixels."""

from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from shapebeam.base.arrays import Array
from training.segmenter.dice import Dice, Size


class Role(Enum):
    SUBJECT = auto()
    """What the picture is of."""
    NEIGHBOUR = auto()
    """Another object, which only `--objects all` takes."""
    BAR = auto()
    WRITING = auto()
    """Captions, labels, stamps and colour cards."""
    SCENERY = auto()


def blurred(values: Array, sigma: float) -> Array:
    if sigma < 0.3:
        return values
    if sigma < 4 or min(values.shape[:2]) < 16:
        return cv2.GaussianBlur(values, (0, 0), sigma)
    return cv2.resize(blurred(cv2.pyrDown(values), sigma / 2), values.shape[1::-1])


def rgb(grey: Array) -> Array:
    return cv2.cvtColor(grey.astype(np.float32, copy=False), cv2.COLOR_GRAY2RGB)


def flat(size: Size, colour: Array | float) -> Array:
    return np.tile(np.full((1, size[1], 3), colour, np.float32), (size[0], 1, 1))


def mixed(under: Array, over: Array, share: Array) -> Array:
    """`over` is a picture or one colour."""
    over = flat(share.shape, over) if over.ndim == 1 else over
    return np.asarray(under + (over - under) * rgb(share))


def pixels_of(points: Array) -> Array:
    """Complex points as OpenCV draws them, with `shift=4`."""
    return np.asarray((np.stack([points.real, points.imag], -1) * 16).astype(np.int32))


def cover(mask: Array) -> Array:
    return mask.astype(np.float32) / 255


@dataclass(frozen=True)
class Sprite:
    colour: Array
    """float32 RGB, from 0 to 1."""
    alpha: Array
    outline: Array | None = None
    """The pixels that count as the thing, where they are not those that it paints."""

    @property
    def size(self) -> Size:
        return self.alpha.shape[0], self.alpha.shape[1]

    def turned(self, degrees: float, zoom: float = 1.0) -> "Sprite":
        height, width = self.size
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
        size = (np.abs(matrix[:, :2]) @ (width, height)).astype(int) + 4
        matrix[:, 2] += (size - (width, height)) / 2

        def warp(values: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
            return cv2.warpAffine(blurred(values, 0.3 / zoom - 0.1), matrix, tuple(size), borderMode=border)

        outline = None if self.outline is None else warp(self.outline)
        return Sprite(warp(self.colour, cv2.BORDER_REPLICATE), warp(self.alpha), outline)


class Canvas:
    def __init__(self, pixels: Array) -> None:
        self.pixels = pixels
        self.size: Size = pixels.shape[0], pixels.shape[1]
        self.side = float(np.sqrt(self.size[0] * self.size[1]))
        self.truth = {role: np.zeros(self.size, np.float32) for role in Role if role != Role.SCENERY}
        self.numbers = np.zeros(self.size, np.uint16)
        """Of the objects, from 1."""
        self._objects = 0
        self._taken = np.zeros(self.size, bool)

    @property
    def middle(self) -> complex:
        return complex(self.size[1], self.size[0]) / 2

    def anywhere(self, dice: Dice) -> complex:
        return complex(dice.between(0, self.size[1]), dice.between(0, self.size[0]))

    def _windows(self, size: Size, centre: complex) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        """Where something of this size lies on the canvas, and which part of it that is."""
        on_canvas, own = [], []
        for middle, length, limit in zip((centre.imag, centre.real), size, self.size, strict=True):
            start = round(middle - length / 2)
            low, high = min(max(start, 0), limit), min(max(start + length, 0), limit)
            on_canvas.append(slice(low, high))
            own.append(slice(max(low - start, 0), max(low - start, 0) + high - low))
        return (on_canvas[0], on_canvas[1]), (own[0], own[1])

    def paste(self, sprite: Sprite, centre: complex, role: Role = Role.SCENERY, joined: bool = False) -> None:
        """A `joined` sprite is a part of the object that was pasted before it."""
        there, own = self._windows(sprite.size, centre)
        alpha = sprite.alpha[own]
        if not alpha.size:
            return
        self.pixels[there] = mixed(self.pixels[there], sprite.colour[own], alpha)
        if role == Role.SCENERY:
            return
        outline = alpha if sprite.outline is None else sprite.outline[own]
        for truth in self.truth.values():
            truth[there] *= 1 - outline
        self.truth[role][there] += outline
        self._taken[there] |= outline > 0.1
        if role in (Role.SUBJECT, Role.NEIGHBOUR):
            self._objects += not joined
            self.numbers[there][outline > 0.5] = self._objects

    def tint(self, alpha: Array, centre: complex, colour: Array, blur: float) -> None:
        """A soft patch, such as a shadow or a glow."""
        soft = blurred(np.pad(alpha, int(2.5 * blur) + 1), blur)
        self.paste(Sprite(flat(soft.shape, colour), soft), centre)

    def overlap(self, sprite: Sprite, centre: complex) -> float:
        """The share of the sprite that would lie on earlier things."""
        there, own = self._windows(sprite.size, centre)
        outline = sprite.alpha if sprite.outline is None else sprite.outline
        return float(outline[own][self._taken[there]].sum() / (outline[own].sum() + 1e-6))

    def free_place(self, dice: Dice, size: Size, gap: int = 3) -> complex | None:
        """Often against an edge, where rulers and labels are laid."""
        for _ in range(14):
            x, y = (
                dice.pick([dice.between(0, 1), dice.between(0, 1), dice.around(0.03), 1 + dice.around(0.03)])
                * (limit - length)
                + length / 2
                for length, limit in zip(size[::-1], self.size[::-1], strict=True)
            )
            there, _ = self._windows((size[0] + 2 * gap, size[1] + 2 * gap), complex(x, y))
            if not self._taken[there].any():
                return complex(x, y)
        return None
