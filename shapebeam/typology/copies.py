"""Which rows are copies of one picture: re-encoded, turned, mirrored or rescaled."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import faiss
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.collection.snapshot import Collection
from shapebeam.geometry.rings import signed_area
from shapebeam.matching.overlay import gaps, laid_on
from shapebeam.silhouettes import appearance
from shapebeam.splitting.splits import connected

_NEIGHBOURS = 12
_LEAST_COSINE = 0.93
_POINTS = 256
_MEAN_GAP, _WIDEST_GAP = 0.26, 1.6  # Pixels of the coarser picture.
_PHOTO_SLACK = 6  # A photo's outline is less certain, and its colours must agree too.
_COLOUR_GAP = 4.5


class _Figure(NamedTuple):
    contour: Array
    pixel: float
    """In the contour's units."""
    filled: float
    """The whole area over that of the outer contour, which holes and other parts change."""
    looks: bytes | None
    whole_frame: bool


def find_copies(collection: Collection) -> Array:
    """For each position, that of its group's original: the largest copy. A row without copies is its own.

    Each member is compared with the original, never with another member, so groups do not chain.
    """
    table = collection.table(["sha256", "page", "object", "box", "member"])
    keys = list(map(hash, zip(*table.select(range(3)).to_pydict().values(), strict=True)))
    same_file = connected(len(table), [keys])
    first = np.unique(same_file, return_index=True)[1][same_file]
    neighbours = defaultdict[int, set[int]](set)
    for a, b in first[
        np.concatenate([collection.neighbours(_NEIGHBOURS, _LEAST_COSINE), _alike_frames(collection)])
    ].tolist():
        if a != b:
            neighbours[a].add(b)
            neighbours[b].add(a)

    @lru_cache(maxsize=20_000)
    def figure(position: int) -> _Figure:
        return _figure(collection, position)

    original = np.arange(len(table))
    sizes = table["box"].combine_chunks().flatten().to_numpy().reshape(-1, 4)[:, 2:].max(1) if len(table) else original
    placed: set[int] = set()
    for leader in sorted(neighbours, key=lambda position: (-sizes[position], table["sha256"][position].as_py())):
        if leader in placed:
            continue
        placed.add(leader)
        tried, members = set[int](), [leader]
        for member in members:  # It grows, so that a group can be larger than the index's answer.
            others = sorted(neighbours[member] - placed - tried)
            tried.update(others)
            copies = [
                other
                for other, same in zip(others, _are_copies(figure(leader), list(map(figure, others))), strict=True)
                if same
            ]
            placed.update(copies)
            members += copies
        original[members] = leader
    return original[first]


def _alike_frames(collection: Collection) -> Array:
    """Pairs of cluttered photos whose colours are laid out alike, whatever their silhouettes."""
    table = collection.table(["method", "appearance"])
    positions = np.flatnonzero(np.isin(table["method"].to_numpy(), appearance.OF_FRAME))
    if len(positions) < 2:
        return np.empty((0, 2), np.int64)
    vectors = appearance.invariants(table["appearance"].take(positions).to_pylist())
    index = faiss.IndexHNSWFlat(vectors.shape[1], 16)
    index.add(vectors)
    distances, found = index.search(vectors, _NEIGHBOURS)
    rows, places = np.nonzero((found >= 0) & (distances < vectors.shape[1] * _COLOUR_GAP**2))
    pairs: Array = positions[np.c_[rows, found[rows, places]]]
    return pairs


def _figure(collection: Collection, position: int) -> _Figure:
    shapes, (row,) = (
        collection.shapes(at := np.array([position])),
        collection.rows(at, ["method", "appearance"]),
    )
    contour, areas = shapes.complex_contours(_POINTS)[0], list(map(signed_area, shapes[0]))
    radius = np.sqrt(areas[0] / max(signed_area(shapes.contours(_POINTS)[0].astype(np.float32)), 1e-9))
    # In a tiny picture everything is within a pixel of everything else, and a huge one is no more exact.
    pixel = 1 / 400 if row["method"] == "outline" else float(np.clip(1 / (radius + 1e-9), 1 / 250, 1 / 25))
    return _Figure(
        contour,
        pixel,
        sum(areas) / max(areas[0], 1e-30),
        row["appearance"],
        row["method"] in appearance.OF_FRAME,
    )


def _are_copies(original: _Figure, others: list[_Figure]) -> list[bool]:
    if not others:
        return []
    laid = laid_on(np.array([other.contour for other in others]), original.contour)
    return [_is_copy(original, other, contour) for other, contour in zip(others, laid, strict=True)]


def _is_copy(original: _Figure, other: _Figure, laid: Array) -> bool:
    pixel = max(original.pixel, other.pixel)
    if (original.looks is None) != (other.looks is None) or original.whole_frame != other.whole_frame:
        return False
    if original.looks and other.looks:
        if appearance.difference(original.looks, other.looks) > _COLOUR_GAP:
            return False
        return original.whole_frame or gaps(laid, original.contour)[0] < _PHOTO_SLACK * _MEAN_GAP * pixel
    if abs(original.filled - other.filled) > 0.01 + pixel or np.abs(laid - original.contour).mean() > 0.03 + 2 * pixel:
        return False
    mean, widest = gaps(laid, original.contour)
    return mean < _MEAN_GAP * pixel and widest < _WIDEST_GAP * pixel
