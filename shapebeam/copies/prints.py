"""The fingerprints of a collection's rows, ready to compare."""

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.copies.judging import Prints
from shapebeam.copies.keys import RINGS, WAVES, waves_of
from shapebeam.rendering import originals
from shapebeam.schemas.fingerprint import VIEW
from shapebeam.silhouettes.appearance import FLAT_METHODS, Appearance, appearance_of_shape


def codes_of(table: pa.Table) -> Array:
    """A number for each row, the same where all its columns are."""
    codes = np.zeros(len(table), np.int64)
    for column in table.columns:
        own = column.combine_chunks().dictionary_encode(null_encoding="encode").indices.to_numpy()
        codes = np.unique(codes * (int(own.max(initial=0)) + 1) + own, return_inverse=True)[1]
    return codes


def picture_codes(table: pa.Table) -> Array:
    """What the objects of one picture and of identical files share. Outlines in one file are of different things."""
    numbers = pc.if_else(pc.equal(table["method"], "outline"), table["object"], 0)
    return codes_of(table.select(["sha256", "page"]).append_column("object", numbers))


def prints_of(collection: Collection) -> Prints:
    pages, counts, start = [], [], 0
    for page in collection.pages:
        column = _completed(collection, page.rows["appearance"], start)
        offsets = np.frombuffer(column.buffers()[1], np.int32)[column.offset :][: len(column) + 1]
        views = np.frombuffer(column.buffers()[2], VIEW, (offsets[-1] - offsets[0]) // VIEW.itemsize, offsets[0])
        views.flags.writeable = False
        pages.append(views)
        counts.append(np.diff(offsets) // VIEW.itemsize)
        start += len(column)
    starts = np.cumsum(np.concatenate([[0], *counts]))
    waves, done = np.empty((starts[-1], RINGS, WAVES, 2), np.int16), 0
    for views in pages:
        waves[done : done + len(views)] = waves_of(views["pixels"])
        done += len(views)
    page_of = np.repeat(np.arange(len(pages)), list(map(len, counts)))
    slots = np.concatenate([np.cumsum(own) - own for own in counts])
    pictures = picture_codes(collection.table(["sha256", "page", "object", "method"]))
    return Prints(numba.typed.List(pages), page_of, slots, starts, waves, pictures)


def field_of(prints: Prints, name: str) -> Array:
    """Of each row's close-up."""
    values: Array = np.concatenate([views[name] for views in prints.pages])[prints.starts[:-1]]
    return values


def _completed(collection: Collection, column: pa.Array, start: int) -> pa.Array:
    """Rows of the first release get their fingerprints now: photos from their files, and the rest from their shapes."""
    lacking = np.flatnonzero(pc.binary_length(column).fill_null(1).to_numpy() % VIEW.itemsize)
    if not len(lacking):
        return column
    values, positions = column.to_pylist(), start + lacking
    rows = collection.rows(positions, originals.COLUMNS)
    for place, row, shape in zip(lacking, rows, collection.shapes(positions), strict=True):
        if row["method"] not in FLAT_METHODS and (picture := originals.original_picture(row)):
            values[place] = Appearance(picture, row["method"]).of(shape)
        else:
            values[place] = appearance_of_shape(shape, has_pixels=row["method"] != "outline")
    return pa.array(values, pa.binary())
