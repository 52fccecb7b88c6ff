"""From an image file's bytes to upright pixels."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, PngImagePlugin, UnidentifiedImageError

from shapebeam.base import limits
from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason

DETAIL = 1000
"""A large JPEG is first decoded only to this many pixels a side or more, which is much faster."""
FINEST = 4096
"""Pixels a side, at which edges are placed and drawings are cleaned."""

# Pillow knows others, and hands some of them to outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_TIFF = b"II*\0", b"MM\0*"
_BAD_TAGS = ArithmeticError, AttributeError, LookupError, OSError, SyntaxError, TypeError, ValueError, struct.error
_REDUCED_COPY = 1  # The bit by which a TIFF page says that it is another's thumbnail.

if Image.MAX_IMAGE_PIXELS:  # Its default refuses ordinary scans.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limits.PIXELS)
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # Editors leave megabytes of notes and profiles.
# For good, as a filter that comes and goes is not safe among threads.
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True)
class Picture:
    pixels: Array
    """uint8, grey (h, w) or RGB (h, w, 3)."""
    width: int
    height: int
    """Of the upright image. `pixels` may be smaller."""
    alpha: Array | None = None
    values: Array | None = None
    """The numbers in the file, where they are finer than `pixels` shows."""
    lossy: bool = False


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except BadInput:
        raise
    except (Image.DecompressionBombError, MemoryError):
        raise _too_large() from None
    except UnidentifiedImageError:
        raise BadInput(Reason.DAMAGED_IMAGE, "it is not an image in a supported format, or is damaged") from None
    except Exception as error:  # Decoders raise anything at all on damaged files.
        raise BadInput(Reason.DAMAGED_IMAGE, f"the image is damaged or cut short: {error}") from None


def _too_large() -> BadInput:
    return BadInput(Reason.TOO_LARGE, f"the image has more than {limits.PIXELS // 10**6} million pixels")


def _open(data: bytes) -> Image.Image:
    if data[4:8] == b"ftyp" and data[8:11] in (b"hei", b"hev", b"mif", b"msf") and b"avif" not in data[:40]:
        if not find_spec("pillow_heif"):
            raise BadInput(Reason.UNSUPPORTED, "HEIC needs shapebeam's heic extra")
        import pillow_heif

        image: Image.Image = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=True).to_pillow()
        return image
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        # NumPy's users save TIFFs of 64-bit numbers or of floats in colour, for which Pillow has no mode.
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if data[:4] in _TIFF else None
        if pixels is None or pixels.size > 3 * limits.PIXELS:
            raise
        if pixels.ndim == 2:
            return Image.fromarray(pixels.astype(np.float32))
        return Image.fromarray(_stretched(np.nan_to_num(pixels[..., 2::-1].astype(np.float32))))


def _stretched(values: Array) -> Array:
    return cv2.normalize(values, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


class ImageFile:
    """The pages of a TIFF, or the one picture of any other format."""

    def __init__(self, data: bytes) -> None:
        if not data:
            raise BadInput(Reason.EMPTY_FILE, "the file is empty")
        self._data = data
        with _decoding():
            self._image = _open(data)

    def pages(self) -> list[int]:
        if self._image.format != "TIFF":
            return [0]
        pages: list[int] = []
        with _decoding():
            for page in range(limits.PAGES + 1):
                try:
                    self._image.seek(page)
                except EOFError:
                    return pages or [0]
                if not self._image.getexif().get(ExifTags.Base.NewSubfileType, 0) & _REDUCED_COPY:
                    pages.append(page)
        raise BadInput(Reason.TOO_LARGE, f"the file has more than {limits.PAGES} pages")

    def tags(self, page: int) -> Image.Image:
        """The page as Pillow has it, for its metadata."""
        with _decoding():
            if self._image.format == "TIFF":
                self._image.seek(page)
        return self._image

    def picture(self, page: int = 0, detail: int | None = DETAIL) -> Picture:
        with _decoding():
            image = self._image
            if lossy := image.format in ("JPEG", "MPO"):
                image = _open(self._data)  # A draft cannot be undone.
            elif image.format == "TIFF":
                image.seek(page)
            size = image.size
            if size[0] * size[1] > limits.PIXELS:
                raise _too_large()
            if lossy and detail:
                image.draft(None, (max(size[0] * detail // max(size), 1), max(size[1] * detail // max(size), 1)))
            image.load()
            size = size if lossy else image.size
            if not image.info.keys().isdisjoint(("exif", "xmp", "Raw profile type exif")):
                before = image.size
                # It turns the pixels first, and may then fail to write the other tags back.
                with suppress(*_BAD_TAGS):
                    ImageOps.exif_transpose(image, in_place=True)
                size = size if image.size == before else size[::-1]
            return _picture(image, *size, lossy)


def _picture(image: Image.Image, width: int, height: int, lossy: bool) -> Picture:
    alpha = None
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        if image.mode == "F":
            finite = np.isfinite(values)
            values = np.where(finite, values, 0) if not finite.all() else values
        return Picture(_stretched(values), width, height, None, values)
    if image.has_transparency_data:
        alpha = np.asarray((image if image.mode in ("LA", "RGBA") else image.convert("RGBA")).getchannel("A"))
    grey = image.mode in ("1", "L", "LA")
    if image.mode == "P":
        palette = image.getpalette() or []
        grey = palette[0::3] == palette[1::3] == palette[2::3]
    mode = "L" if grey else "RGB"
    pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    return Picture(pixels, width, height, alpha, None, lossy)


def resized(pixels: Array, size: tuple[int, ...]) -> Array:
    """At this height and width. Where it shrinks, pixels are averaged."""
    height, width = size[:2]
    # Averaging by whole factors is many times faster than by fractions.
    while pixels.shape[0] >= 2 * height and pixels.shape[1] >= 2 * width:
        rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
        pixels = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_LINEAR)
    if pixels.shape[:2] == (height, width):
        return pixels
    shrinks = pixels.shape[0] > 1.3 * height or pixels.shape[1] > 1.3 * width
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def shrunk(pixels: Array, side: int) -> Array:
    """At most `side` pixels a side."""
    longest = max(pixels.shape[:2])
    if longest <= side:
        return pixels
    return resized(pixels, tuple(max(round(length * side / longest), 1) for length in pixels.shape[:2]))


def in_colour(pixels: Array) -> Array:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def in_grey(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
