"""What the reader of every format gives, and how its errors are put."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, UnidentifiedImageError

from shapebeam.base import limits
from shapebeam.base.errors import BadInput
from shapebeam.base.quiet import quietly
from shapebeam.base.reasons import Reason
from shapebeam.schemas.units import Scale
from shapebeam.silhouettes.files.pillow_limits import past_pillows_limits
from shapebeam.silhouettes.pictures import DETAIL, Picture


class ImageFile(ABC):
    def pages(self) -> list[int]:
        """The numbers of the pages that are pictures."""
        return [0]

    def page_at(self, channel: int, layer: int, frame: int) -> int:
        """The page of a stack that has this place, as ImageJ counts."""
        return channel + layer + frame

    def picture(self, page: int = 0, detail: int | None = DETAIL) -> Picture:
        """A format that can save time by it gives fewer pixels than it has, but at least `detail` a side."""
        with decoding():
            return past_pillows_limits(lambda: self._picture(page, detail))

    @abstractmethod
    def _picture(self, page: int, detail: int | None) -> Picture: ...

    @abstractmethod
    def resolution(self, page: int) -> Scale | None:
        """The length of a pixel, if the file states it."""


@contextmanager
def decoding() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"), quietly():
            yield
    except BadInput:
        raise
    except (Image.DecompressionBombError, MemoryError):
        raise _too_large() from None
    except UnidentifiedImageError:
        raise BadInput(Reason.DAMAGED_IMAGE, "it is not an image in a supported format, or is damaged") from None
    except Exception as error:  # Decoders raise anything at all on damaged files.
        raise damaged(error) from None


def damaged(why: object) -> BadInput:
    return BadInput(Reason.DAMAGED_IMAGE, f"the image is damaged or cut short: {why}")


def _too_large() -> BadInput:
    return BadInput(Reason.TOO_LARGE, f"the image has more than {limits.PIXELS // 10**6} million pixels")


def check_pixels(count: float) -> None:
    if count > limits.PIXELS:
        raise _too_large()


def check_pages(count: int) -> None:
    if count > limits.PAGES:
        raise BadInput(Reason.TOO_LARGE, f"the file has more than {limits.PAGES} pages")
