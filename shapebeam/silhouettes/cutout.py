"""What a method of segmentation finds."""

from typing import NamedTuple

import cv2
import numpy as np

from shapebeam.base.arrays import Array, compiled


class Window(NamedTuple):
    """A part of a picture, in shares of its width and height, so that it holds at any resolution."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @classmethod
    def around(cls, mask: Array, margin: float) -> "Window":
        """`margin` is a share of the longer side of what the mask holds."""
        left, top, width, height = cv2.boundingRect(mask)
        rows, columns = mask.shape
        room = margin * max(width, height) + 2
        return cls(
            max(left - room, 0) / columns,
            max(top - room, 0) / rows,
            min(left + width + room, columns) / columns,
            min(top + height + room, rows) / rows,
        )

    def _edges(self, pixels: Array) -> tuple[int, int, int, int]:
        rows, columns = pixels.shape[:2]
        left, top = min(round(self.left * columns), columns - 1), min(round(self.top * rows), rows - 1)
        return left, top, max(round(self.right * columns), left + 1), max(round(self.bottom * rows), top + 1)

    def on_pixels_of(self, pixels: Array) -> "Window":
        """The nearest window that cuts no pixel in two."""
        rows, columns = pixels.shape[:2]
        left, top, right, bottom = self._edges(pixels)
        return Window(left / columns, top / rows, right / columns, bottom / rows)

    def crop(self, pixels: Array) -> Array:
        left, top, right, bottom = self._edges(pixels)
        return pixels[top:bottom, left:right]

    def placed(self, mask: Array, size: tuple[int, ...]) -> Array:
        """A mask of the whole picture at a height and width, from one of this part."""
        whole = np.zeros(size[:2], np.uint8)
        within = self.crop(whole)
        within[:] = cv2.resize(mask, within.shape[::-1])
        return whole

    def sample(self, values: Array, size: tuple[int, ...]) -> Array:
        """This part of a map of the whole picture, resampled to a height and width."""
        across = (self.right - self.left) * values.shape[1] / size[1]
        down = (self.bottom - self.top) * values.shape[0] / size[0]
        matrix = np.array(
            [
                [across, 0, self.left * values.shape[1] + across / 2 - 0.5],
                [0, down, self.top * values.shape[0] + down / 2 - 0.5],
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(values, matrix, (size[1], size[0]), flags=flags, borderMode=cv2.BORDER_REPLICATE)


WHOLE = Window()


class Cutout(NamedTuple):
    mask: Array
    """uint8, non-zero on objects. It covers `window`, at any resolution."""
    method: str
    confidence: float
    labels: Array | None = None
    """A value for each pixel of the mask, where the file tells its objects apart."""
    window: Window = WHOLE


class Region(NamedTuple):
    """One object of a mask."""

    mask: Array
    """Cropped to the object."""
    corner: tuple[int, int]
    """Where that crop's left and top lie in the whole mask."""
    confidence: float = 1.0


def numbered_regions(numbered: Array) -> dict[int, Region]:
    """Each object of a mask whose objects are numbered from 1, by its number."""
    from scipy import ndimage

    return {
        number: Region((numbered[box] == number).view(np.uint8), (box[1].start, box[0].start))
        for number, box in enumerate(ndimage.find_objects(numbered), 1)
        if box
    }


def border_of(pixels: Array, width: int = 1) -> Array:
    sides = pixels[:width], pixels[-width:], pixels[width:-width, :width], pixels[width:-width, -width:]
    return np.concatenate([side.reshape(-1, *pixels.shape[2:]) for side in sides])


def disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def above(values: Array, level: float = 0) -> Array:
    """A uint8 mask, as OpenCV takes them."""
    return (values > level).view(np.uint8)


def without_holes(mask: Array) -> Array:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros_like(mask), outlines, -1, (1,), cv2.FILLED)


def touching(regions: Array, seeds: Array) -> Array:
    """The connected regions that have a seed in them."""
    count, numbers = cv2.connectedComponents(regions)
    return chosen_regions(numbers, _touched(numbers, seeds.view(np.uint8), count))


@compiled
def _touched(numbers: Array, seeds: Array, count: int) -> Array:
    touched = np.zeros(count, np.bool_)
    for y in range(numbers.shape[0]):
        for x in range(numbers.shape[1]):
            if seeds[y, x]:
                touched[numbers[y, x]] = True
    return touched


@compiled
def chosen_regions(numbers: Array, chosen: Array) -> Array:
    """The mask of the numbered regions that are chosen. 0 is the background. NumPy's indexing is five times slower."""
    mask = np.empty(numbers.shape, np.uint8)
    for y in range(numbers.shape[0]):
        for x in range(numbers.shape[1]):
            mask[y, x] = chosen[numbers[y, x]] & (numbers[y, x] > 0)
    return mask
