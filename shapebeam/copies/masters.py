"""Which of a group's copies is the best file. People delete the others."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow.compute as pc
from PIL import Image

from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.copies.grouping import Copies
from shapebeam.copies.prints import field_of
from shapebeam.rendering import originals
from shapebeam.schemas.fingerprint import HAS_FILL, IS_OUTLINE, IS_SHARP, IS_TWO_LEVEL, LOSSLESS
from shapebeam.silhouettes.pictures import in_grey

_SAME_SIZE = 0.93  # Of the largest copy's scale.
_MOST_ENLARGED = 4.2
_SOURCES = 3  # Of one size, as some may be mirrored.
_PATCH = 128  # Pixels of the smaller picture, by which one is found to be made from the other.
_FILTERS = [Image.Resampling[name] for name in ("NEAREST", "BOX", "BILINEAR", "BICUBIC", "LANCZOS")]


def ranked_groups(collection: Collection, copies: Copies) -> list[Array]:
    """The positions in each group of two or more, the best file first. The largest groups come first."""
    positions = np.flatnonzero(np.bincount(copies.leaders, minlength=len(collection))[copies.leaders] > 1)
    if copies.prints is None or not len(positions):
        return []
    traits, quality = (field_of(copies.prints, name)[positions] for name in ("traits", "quality"))
    table = collection.table(["width", "height", "member", "bytes"]).take(positions)
    sides = np.stack([table[name].fill_null(0).to_numpy() for name in ("width", "height")], 1).astype(np.int64)
    groups, factors = np.unique(copies.leaders[positions], return_inverse=True)[1], copies.factors[positions]
    scales = np.where(traits & IS_OUTLINE, 1, 1 / np.abs(factors))
    scales /= _greatest(scales, groups)
    all_filled, has_grown, company = _signs_of_turning(
        groups, factors, traits & HAS_FILL > 0, sides.prod(1) / scales**2
    )
    keys = (
        groups,
        np.floor(np.log(scales) / np.log(_SAME_SIZE)),
        all_filled,
        has_grown,
        -quality.astype(int),
        -company,
        traits & HAS_FILL,
        ~traits & IS_TWO_LEVEL,
        -sides.prod(1),
        pc.utf8_length(table["member"]).to_numpy(),  # A copy's name is often the master's and more.
        pc.rank(table["member"]).to_numpy(),
    )
    order = np.lexsort(keys[::-1])
    ranked = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    is_doubtful = (traits & (IS_SHARP | IS_OUTLINE) == 0) & (_least(scales, groups) < _SAME_SIZE)
    for i in np.flatnonzero(is_doubtful[[members[0] for members in ranked]]):
        members = ranked[i]
        ranked[i] = members[_enlarged_last(collection, positions[members], scales[members], sides[members])]
    return sorted((positions[members] for members in ranked), key=len, reverse=True)


def _greatest(values: Array, groups: Array) -> Array:
    """For each value, the greatest in its group."""
    most = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(most, groups, values)
    return np.asarray(most[groups])


def _least(values: Array, groups: Array) -> Array:
    return -_greatest(-values.astype(float), groups)


def _signs_of_turning(groups: Array, factors: Array, has_fill: Array, areas: Array) -> tuple[Array, ...]:
    """An oblique turn fills a picture's corners and enlarges it.

    Of the copies that lie like each one but for quarter turns: whether all have fill, whether all are larger than the
    group's smallest, and how many they are.
    """
    slant = np.round(np.degrees(np.angle(factors))).astype(int) % 90
    _, alike, counts = np.unique(90 * groups + slant, return_inverse=True, return_counts=True)
    return _least(has_fill, alike) > 0, _least(areas, alike) > 1.02 * _least(areas, groups), counts[alike]


def _enlarged_last(collection: Collection, positions: Array, scales: Array, sides: Array) -> Array:
    """A new order. The copy with most pixels may have been enlarged from another, which only the files can show."""
    ratios = scales[0] / scales
    is_rescaled = (np.abs(sides[0] / ratios[:, None] / sides.clip(1) - 1) < 0.03).all(1)
    smaller = np.flatnonzero(is_rescaled & (ratios > 1 / _SAME_SIZE) & (ratios < _MOST_ENLARGED))
    for source in smaller[scales[smaller] > _SAME_SIZE * scales[smaller[:1]].sum()][:_SOURCES]:
        rows = collection.rows(positions[[0, source]], originals.COLUMNS)
        if _is_enlarged(*(tuple(row.items()) for row in rows)):
            return np.argsort(scales > scales[source] / _SAME_SIZE, kind="stable")
    return np.arange(len(positions))


@lru_cache(maxsize=1024)  # For the other objects of a plate.
def _is_enlarged(large_row: tuple[tuple[str, Any], ...], small_row: tuple[tuple[str, Any], ...]) -> bool:
    """Whether enlarging the small picture gives the large one, and better than shrinking that gives the small one."""
    large, small = (originals.original_picture(dict(row), detail=None) for row in (large_row, small_row))
    if large is None or small is None:
        return False
    wide, narrow = in_grey(large.pixels), in_grey(small.pixels)
    box, zoom = _busiest(narrow), np.tile(np.array(wide.shape[::-1]) / narrow.shape[::-1], 2)
    wide_box = box * zoom // 8 * 8  # On JPEG's blocks.
    up = _least_error(narrow, wide_box / zoom, wide, wide_box, large.quality)
    return up < 0.8 * _least_error(wide, box * zoom, narrow, box, small.quality) + 0.01


def _busiest(pixels: Array) -> Array:
    """The left, top, right and bottom of the patch with most edges."""
    height, width = (min(_PATCH, side) for side in pixels.shape)
    corners = [
        (left, top)
        for top in np.linspace(0, len(pixels) - height, 5, dtype=int) // 8 * 8
        for left in np.linspace(0, pixels.shape[1] - width, 5, dtype=int) // 8 * 8
    ]
    left, top = max(corners, key=lambda at: np.diff(pixels[at[1] :, at[0] :][:height:4, :width].astype(int)).std())
    return np.array([left, top, left + width, top + height], float)


def _least_error(source: Array, source_box: Array, target: Array, target_box: Array, quality: int) -> float:
    """Of making a patch of the target from the source, with the filter that suits best and the target's compression."""
    left, top, right, bottom = target_box.astype(int)
    patch, image = target[top:bottom, left:right], Image.fromarray(source)
    box, errors = tuple(np.minimum(source_box, image.size * 2)), []
    if patch.size:
        for method in _FILTERS:
            made = image.resize(patch.shape[::-1], method, box)
            if quality != LOSSLESS:
                made.save(saved := io.BytesIO(), "JPEG", quality=quality)
                made = Image.open(saved)
            errors.append(np.abs(np.asarray(made, np.float32) - patch).mean())
    return float(min(errors, default=np.inf))
