"""TIFF as scanners and microscopes write it: stacks, any depth, planes, thumbnails and mask pages."""

import io
import json
import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from shapebeam.base import limits
from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput
from shapebeam.base.quiet import quietly, silence_when_quiet
from shapebeam.base.reasons import Reason
from shapebeam.schemas.fingerprint import LOSSLESS
from shapebeam.schemas.units import Scale
from shapebeam.silhouettes.files.base import ImageFile, check_pages, check_pixels, damaged
from shapebeam.silhouettes.files.common import picture_of
from shapebeam.silhouettes.files.depth import deep_picture, stretched
from shapebeam.silhouettes.pictures import SOME_LOSS, Picture, upright
from shapebeam.silhouettes.scales.resolution import from_description, from_dots

_LOSSY = COMPRESSION.JPEG, COMPRESSION.OJPEG
_UNITS = {2: "in", 3: "cm"}

silence_when_quiet("tifffile")  # What matters becomes a failure row.


class TiffFile(ImageFile):
    def __init__(self, data: bytes) -> None:
        self._data, self._file = data, tifffile.TiffFile(io.BytesIO(data))
        self._file.pages.useframes = False
        self._pages: list[Any] = [page.aspage() for page in islice(self._file.pages, limits.PAGES + 1)]
        check_pages(len(self._pages))
        if not self._pages:
            raise damaged("it has no pages")
        self._is_cut_short = self._links_to_lost_page()
        if all(map(_is_extra, self._pages)) and self._pages[0].pages:  # A thumbnail, with the picture beneath it.
            self._pages = [page.aspage() for page in islice(self._pages[0].pages, limits.PAGES)]
        self._layers = self._count_layers()

    def _links_to_lost_page(self) -> bool:
        """tifffile ends the list of pages where a link leads nowhere, and only logs it."""
        link = self._file.pages.next_page_offset
        return link is not None and any(self._data[link : link + self._file.tiff.offsetsize])

    def _count_layers(self) -> int:
        """A whole stack may lie behind the header of its first page."""
        page = self._pages[0]
        if len(self._pages) > 1 or self._is_cut_short:
            return 1
        if self._planes_are_pages:
            layers = page.samplesperpixel
        elif page.imagedepth > 1 or not page.is_final:
            layers = page.imagedepth
        elif '"truncated": true' in page.description:
            layers = math.prod(json.loads(page.description)["shape"]) // page.size
        else:
            layers = (self._file.imagej_metadata or {}).get("images", 1) if page.samplesperpixel == 1 else 1
        check_pages(layers)
        return max(int(layers), 1)

    @cached_property
    def _planes_are_pages(self) -> bool:
        """NumPy's users save a stack of three or four masks, and get the colour planes of one picture."""
        page = self._pages[0]
        if not (page.is_shaped and page.shaped[0] > 1 and page.imagedepth == 1):
            return False
        return bool(np.mean(self._volume[..., 1:, :] == self._volume[..., :-1, :]) > 0.9)

    def pages(self) -> list[int]:
        if self._layers > 1:
            return list(range(self._layers))
        pictures = [number for number, page in enumerate(self._pages) if not _is_extra(page)] or [0]
        return [*pictures, len(self._pages)] if self._is_cut_short else pictures

    @quietly()
    def page_at(self, channel: int, layer: int, frame: int) -> int:
        sizes = self._file.imagej_metadata or {}
        return int(channel + sizes.get("channels", 1) * (layer + sizes.get("slices", 1) * frame))

    def resolution(self, page: int) -> Scale | None:
        with suppress(ArithmeticError, LookupError, TypeError, ValueError), quietly():
            tags = self._pages[page if self._layers == 1 else 0].tags
            fractions = (tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution"))
            dots = [count / length for count, length in fractions]
            # A stack is described once, on its first page.
            if (description := self._pages[0].description).startswith("ImageJ=") or "PhysicalSizeX" in description:
                return from_description(description, dots)
            is_camera = "FocalLength" in tags.valueof("ExifTag", {})
            return from_dots(dots, _UNITS[tags.valueof("ResolutionUnit", 2)], is_camera)
        return None

    def _picture(self, number: int, detail: int | None) -> Picture:
        if self._layers == 1 and number == len(self._pages):
            raise damaged("this page and any after it are missing")
        page = self._pages[number if self._layers == 1 else 0]
        check_pixels(page.imagewidth * page.imagelength * max(page.samplesperpixel / 4, 1))
        check_pixels(math.prod(page.chunks) / 4)
        if any(
            start + size > len(self._data) for start, size in zip(page.dataoffsets, page.databytecounts, strict=False)
        ):
            raise damaged("the file ends within the pixels")
        if _needs_colour_conversion(page):
            image = Image.open(io.BytesIO(self._data), formats=["TIFF"])
            image.seek(number)
            image.load()
            picture = picture_of(image)
        else:
            picture = _from_samples(self._layer(number) if self._layers > 1 else _samples(page), page)
        quality = SOME_LOSS if page.compression in _LOSSY else LOSSLESS
        orientation = int(page.tags.valueof("Orientation", 1))
        alpha = self._mask_after(number, orientation) if picture.alpha is None else picture.alpha
        return replace(picture, alpha=alpha, quality=quality, orientation=orientation)

    def _layer(self, number: int) -> Array:
        page = self._pages[0]
        if self._planes_are_pages:
            return _interleaved(self._volume[number])
        if page.imagedepth > 1:
            return _interleaved(self._volume[:, number])
        start, kind = page.dataoffsets[0] + number * page.nbytes, page.dtype.newbyteorder(self._file.byteorder)
        if start + page.nbytes > len(self._data):
            raise damaged("the file ends within the pixels")
        return _interleaved(np.frombuffer(self._data, kind, page.size, start).reshape(page.shaped)[:, 0])

    @cached_property
    def _volume(self) -> Array:
        check_pixels(self._pages[0].size / 4)
        volume: Array = self._pages[0].asarray(squeeze=False, maxworkers=1)
        return volume

    def _mask_after(self, number: int, orientation: int) -> Array | None:
        """A mask page says which pixels of the page before it are there."""
        for mask in self._pages[number + 1 : number + 2] if self._layers == 1 else []:
            if _is_mask(mask) and mask.shaped[2:4] == self._pages[number].shaped[2:4]:
                return upright((_samples(mask)[..., 0] > 0) * np.uint8(255), orientation)
        return None


def _is_mask(page: Any) -> bool:
    return bool(page.is_mask or page.photometric == PHOTOMETRIC.MASK)


def _is_extra(page: Any) -> bool:
    return bool(page.is_reduced or _is_mask(page) or page.tags.valueof("SubfileType") == 2)


def _needs_colour_conversion(page: Any) -> bool:
    """tifffile gives the numbers as they are stored. Pillow knows what inks and other colour spaces look like."""
    spaces = PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB
    return page.photometric in spaces or page.compression == COMPRESSION.OJPEG


def _samples(page: Any) -> Array:
    if page.imagedepth > 1:
        raise BadInput(Reason.UNSUPPORTED, "it has several pages that are each a stack; save one stack a file")
    return _interleaved(page.asarray(squeeze=False, maxworkers=1)[:, 0])


def _interleaved(planes: Array) -> Array:
    """As (height, width, sample), whether the file keeps the samples together or in planes."""
    return np.moveaxis(planes, 0, -1).reshape(*planes.shape[1:3], -1)


def _from_samples(samples: Array, page: Any) -> Picture:
    samples = upright(samples, page.tags.valueof("Orientation", 1))
    samples = samples * np.uint8(255) if samples.dtype == bool and page.photometric != PHOTOMETRIC.PALETTE else samples
    if "GDAL_NODATA" in page.tags and samples.dtype.itemsize > 1 and not (missing := samples == page.nodata).all():
        samples = np.where(missing, np.nanmin(samples[~missing]), samples)
    samples, alpha = np.abs(samples) if samples.dtype.kind == "c" else samples, None
    if samples.shape[2] > 1 and page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)):
        samples, cover = samples[..., :-1], samples[..., -1]
        alpha = (
            np.ascontiguousarray(cover) if cover.dtype == np.uint8 else (cover / (cover.max() or 1) * 255).astype("u1")
        )
    if page.photometric == PHOTOMETRIC.PALETTE and page.bitspersample <= 8:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return deep_picture(palette.astype(np.uint8)[samples[..., 0].astype(np.uint8)], alpha)
    if samples.shape[2] == 3 or (page.photometric == PHOTOMETRIC.RGB and samples.shape[2] > 3):
        return deep_picture(samples[..., :3], alpha)
    if samples.shape[2] > 1:  # A microscope's channels. An object may show in any of them.
        channels = (deep_picture(samples[..., channel]).pixels for channel in range(samples.shape[2]))
        return deep_picture(np.maximum.reduce(list(channels)), alpha)
    grey = stretched(samples[..., 0]) if 1 < page.bitspersample < 8 else samples[..., 0]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        grey = -grey if grey.dtype.kind == "f" else ~grey
    return deep_picture(grey, alpha)
