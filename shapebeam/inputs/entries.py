"""Single inputs as entries, which are read as the files of any source are."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from shapebeam.base.errors import BadInput, UsageError
from shapebeam.base.reasons import Reason
from shapebeam.inputs.arrays import pixels_of, points_of
from shapebeam.inputs.items import Item, is_path, single
from shapebeam.outlines.outline import Outline, bad_outline
from shapebeam.schemas.options import ReadOptions
from shapebeam.schemas.settings import Source
from shapebeam.silhouettes.files.memory import picture_of_array, picture_of_image
from shapebeam.silhouettes.pictures import Picture
from shapebeam.sources.entries import Entry, Problem
from shapebeam.sources.finding import all_entries, find_files
from shapebeam.sources.kinds import Kind, kind_of, readable
from shapebeam.stages.decoded import Decoded, Rings
from shapebeam.stages.sources import make_sources

_TEXT = re.compile(rb"(?!P[1-7fF]\s|\s*%PDF-)[^\x00-\x08\x0e-\x1f]+")
_ARCHIVE = re.compile(rb"PK\x03\x04|\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar", re.DOTALL)


def entries_of(item: Item, memory: Source, options: ReadOptions, outputs: Sequence[str] = ()) -> Iterator[Entry]:
    """The files of a path, or the one entry of anything else. `memory` is the source that the latter get."""
    if is_path(item.value):
        return all_entries(find_files(make_sources(item.value, options), outputs))
    return iter([held_entry(item, memory)])


def held_entry(item: Item, source: Source) -> Entry:
    """Raises UsageError for what is of no kind that is read. What is only damaged becomes the entry's problem."""
    name, value = readable(item.name), single(item.value)
    if source.selection.masks:
        raise UsageError("`masks` pairs files by their paths; for a picture in memory, give the mask itself")
    try:
        if isinstance(value, bytes):
            return Entry(source, "", "", _file_name(name, value), value)
        return Decoded(source, "", "", name, b"", value=_decoded(value))
    except BadInput as error:
        return Entry(source, "", "", name, Problem(error.code, str(error)))


def _file_name(name: str, data: bytes) -> str:
    """Pictures are known by their content, but tables of points by their names."""
    if _ARCHIVE.match(data):
        raise BadInput(Reason.UNSUPPORTED, "an archive or compressed file is read from its path, and not as bytes")
    is_text = _TEXT.fullmatch(data[:2048]) and kind_of(name) not in (Kind.OUTLINE, Kind.IMAGE)
    return f"{name}.csv" if is_text else name


def _decoded(value: Any) -> Picture | Outline | Rings:
    if isinstance(value, Rings):
        if not value:
            raise bad_outline("it is the result of an input that gave no shape")
        return value
    if isinstance(value, Image.Image):
        return picture_of_image(value)
    if isinstance(value, np.ndarray):
        if (points := points_of(value)) is None:
            return picture_of_array(pixels_of(value))
        value = Outline([points])
    if not isinstance(value, Outline):
        raise UsageError(
            f"a value of type {type(value).__name__} holds no shape; give a path, bytes, a Pillow image, "
            "an array of pixels, an outline of (x, y) points or a stored shape"
        )
    if not all(np.isfinite(ring).all() for ring in value.rings):
        return replace(value, problem="some of its coordinates are NaN or infinite")
    return value
