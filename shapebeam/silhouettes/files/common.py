"""The formats that Pillow reads: PNG, JPEG and their like, with one picture each."""

import io
import struct
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from shapebeam.base.errors import BadInput
from shapebeam.base.quiet import quietly
from shapebeam.base.reasons import Reason
from shapebeam.schemas.fingerprint import LOSSLESS
from shapebeam.schemas.units import Scale
from shapebeam.silhouettes.files.base import ImageFile, check_pixels
from shapebeam.silhouettes.files.depth import deep_picture
from shapebeam.silhouettes.files.pillow_limits import past_pillows_limits
from shapebeam.silhouettes.files.png import is_plain_png, plain_png_picture
from shapebeam.silhouettes.pictures import SOME_LOSS, Picture
from shapebeam.silhouettes.scales.resolution import from_dots

# Pillow knows others, and hands some of them to outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "AVIF", "JPEG2000")
_BAD_TAGS = ArithmeticError, AttributeError, LookupError, OSError, SyntaxError, TypeError, ValueError, struct.error
_STANDARD_TABLE = 3688  # The sum of JPEG's steps for brightness, at quality 50.
_DEEP_COLOUR_PNG = b"\x10\x02"  # Its header's bit depth and colour type.


class CommonFile(ImageFile):
    def __init__(self, data: bytes) -> None:
        self._data, self._image = data, _open(data)

    def resolution(self, page: int) -> Scale | None:
        with suppress(*_BAD_TAGS), quietly():
            is_camera = ExifTags.Base.FocalLength in self._image.getexif().get_ifd(ExifTags.IFD.Exif)
            return from_dots(self._image.info["dpi"], "in", is_camera)
        return None

    def _picture(self, page: int, detail: int | None) -> Picture:
        image = self._image
        if is_jpeg := image.format in ("JPEG", "MPO"):
            image = _open(self._data)  # A draft cannot be undone.
        width, height = size = image.size
        check_pixels(width * height)
        if is_plain_png(self._data, image):
            return plain_png_picture(self._data, width, height)
        if image.format == "PNG" and self._data[24:26] == _DEEP_COLOUR_PNG and "exif" not in image.info:
            # Pillow keeps only the upper eight bits, which are nearly empty in a camera's 12.
            return deep_picture(cv2.imdecode(np.frombuffer(self._data, np.uint8), cv2.IMREAD_UNCHANGED)[..., 2::-1])  # type: ignore[index]
        if is_jpeg and detail:
            image.draft(None, (max(width * detail // max(size), 1), max(height * detail // max(size), 1)))
        try:
            image.load()
        except ValueError:
            # Long notes may follow a PNG's pixels. The next try must start afresh.
            self._image = _open(self._data)
            raise
        size, before = size if is_jpeg else image.size, image.size
        orientation = turn_upright(image)
        size = size if image.size == before else size[::-1]
        quality = _quality(image, self._data)
        return replace(picture_of(image), width=size[0], height=size[1], quality=quality, orientation=orientation)


def turn_upright(image: Image.Image) -> int:
    """Turn the image in place. Returns the EXIF orientation that it had."""
    orientation = 1
    if not image.info.keys().isdisjoint(("exif", "xmp", "Raw profile type exif")):
        # Pillow turns the pixels first, and may then fail to write the other tags back.
        with suppress(*_BAD_TAGS):
            orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
            ImageOps.exif_transpose(image, in_place=True)
    return orientation


def _quality(image: Image.Image, data: bytes) -> int:
    """A JPEG's, from how coarse its table is beside the standard one."""
    if image.format == "AVIF" or data[4:8] == b"ftyp" or (image.format == "WEBP" and b"VP8 " in data[:4096]):
        return SOME_LOSS
    if not (tables := getattr(image, "quantization", None)):
        return LOSSLESS
    percent = 100 * sum(next(iter(tables.values()))) / _STANDARD_TABLE
    return max(round(100 - percent / 2 if percent <= 100 else 5000 / percent), 1)


def _open(data: bytes) -> Image.Image:
    if data[4:8] == b"ftyp" and data[8:11] in (b"hei", b"hev", b"mif", b"msf") and b"avif" not in data[:40]:
        if not find_spec("pillow_heif"):
            raise BadInput(Reason.UNSUPPORTED, "HEIC needs shapebeam's heic extra")
        import pillow_heif

        image: Image.Image = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=True).to_pillow()
        return image
    return past_pillows_limits(lambda: Image.open(io.BytesIO(data), formats=_FORMATS))


def picture_of(image: Image.Image) -> Picture:
    if image.mode.startswith(("I", "F")):
        return deep_picture(np.asarray(image))
    alpha = None
    if image.has_transparency_data:
        alpha = np.asarray((image if image.mode in ("LA", "RGBA") else image.convert("RGBA")).getchannel("A"))
    grey = image.mode in ("1", "L", "LA")
    if image.mode == "P":
        palette = image.getpalette() or []
        grey = palette[0::3] == palette[1::3] == palette[2::3]
    mode = "L" if grey else "RGB"
    return Picture(np.asarray(image if image.mode == mode else image.convert(mode)), *image.size, alpha)
