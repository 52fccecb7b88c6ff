"""Plain PNGs, as most masks are. kornia-rs decodes them two to ten times as fast as Pillow, and notices damage."""

import cv2
from kornia_rs import io as decoders
from PIL import Image

from shapebeam.silhouettes.pictures import Picture

_MODES = {b"\x08\x00": "mono", b"\x08\x02": "rgb", b"\x08\x06": "rgba"}  # By the header's bit depth and colour type.
_LAST_CHUNK = b"IEND\xae\x42\x60\x82"
_NOTES_OF_ORIENTATION = b"eXIf", b"exif", b"XML:com.adobe.xmp"  # They may follow the pixels.


def is_plain_png(data: bytes, image: Image.Image) -> bool:
    """Whether it has a byte for each channel, and no note changes what its pixels mean."""
    return (
        image.format == "PNG"
        and data[24:26] in _MODES
        and data.endswith(_LAST_CHUNK)
        and "transparency" not in image.info
        and not any(note in data for note in _NOTES_OF_ORIENTATION)
    )


def plain_png_picture(data: bytes, width: int, height: int) -> Picture:
    mode = _MODES[data[24:26]]
    pixels = decoders.decode_image_png_u8(data, (height, width), mode)
    if mode == "rgba":
        return Picture(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), width, height, cv2.extractChannel(pixels, 3))
    return Picture(pixels[..., 0] if mode == "mono" else pixels, width, height)
