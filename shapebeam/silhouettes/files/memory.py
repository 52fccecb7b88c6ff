"""Pictures that a program holds in memory: arrays and Pillow images."""

from dataclasses import replace

import numpy as np
from PIL import Image

from shapebeam.base.arrays import Array
from shapebeam.schemas.units import Scale
from shapebeam.silhouettes.files.base import ImageFile, check_pixels, decoding
from shapebeam.silhouettes.files.common import picture_of, turn_upright
from shapebeam.silhouettes.files.depth import deep_picture
from shapebeam.silhouettes.pictures import SOME_LOSS, Picture


class HeldPicture(ImageFile):
    def __init__(self, picture: Picture) -> None:
        self._held = picture

    def _picture(self, page: int, detail: int | None) -> Picture:
        return self._held

    def resolution(self, page: int) -> Scale | None:
        return None


def picture_of_image(image: Image.Image) -> Picture:
    """Upright, as its file would be read. The image itself is left as it is."""
    with decoding():
        check_pixels(image.width * image.height)
        own = image.copy()
        turn_upright(own)
        picture = picture_of(own)
    return replace(picture, quality=SOME_LOSS) if image.format in ("JPEG", "MPO") else picture


def picture_of_array(pixels: Array) -> Picture:
    """`pixels` are grey (h, w), RGB (h, w, 3) or RGBA (h, w, 4), in numbers of any type."""
    with decoding():
        check_pixels(pixels.shape[0] * pixels.shape[1])
        if pixels.ndim == 3:
            alpha = _cover(pixels[..., 3]) if pixels.shape[2] == 4 else None
            return deep_picture(_in_bytes(pixels[..., :3]), alpha)
        if not _is_binary(pixels):
            return deep_picture(_in_bytes(pixels) if pixels.dtype.kind in "iu" else pixels)
        # Ones in all four corners are more likely white paper than an object.
        is_paper = pixels[[0, 0, -1, -1], [0, -1, 0, -1]].all()
        return replace(deep_picture((pixels != 0) * np.uint8(255)), is_mask=not is_paper)


def _is_binary(pixels: Array) -> bool:
    if pixels.dtype == bool:
        return True
    return bool(pixels.max() == 1 and np.count_nonzero(pixels) == np.count_nonzero(pixels == 1))


def _in_bytes(values: Array) -> Array:
    """As uint8, if they run from 0 to 1 or from 0 to 255. Other ranges are stretched later."""
    if values.dtype == np.uint8 or not 0 <= values.min() <= values.max() <= 255:
        return values
    in_range = values.astype(np.float32) * 255 if values.max() <= 1 else values
    return np.asarray(in_range.round(), np.uint8)


def _cover(alpha: Array) -> Array:
    if alpha.dtype == np.uint8:
        return np.ascontiguousarray(alpha)
    shares = np.nan_to_num(alpha.astype(np.float32)).clip(0)
    return np.asarray(shares * (255 / (shares.max() or 1)), np.uint8)
