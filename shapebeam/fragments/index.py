"""Pairs of a piece's arcs and stored arcs that are alike.

Few shapes are all compared. For many there is an index of arcs for each shard, which is made from the stored shapes
when it is first needed, and kept in the user's cache.
"""

import logging
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import faiss
import numpy as np
import xxhash

from shapebeam.base.arrays import Array
from shapebeam.collection.cache import cache_folder
from shapebeam.collection.index.pages import OpenPage
from shapebeam.collection.snapshot import Collection
from shapebeam.fragments import arcs

UNRELATED = 0.35
"""The distance between two arcs that have nothing to do with each other."""
_RECIPE = b"arcs 1"  # Change it with the arcs, so that cached indexes are made anew.
_LIST_SIZE, _MOST_LISTS, _TRAINING_A_LIST = 600, 4096, 40
_PROBES, _NEIGHBOURS = 2, 16


class Pairs(NamedTuple):
    positions: Array
    stored: Array
    """The number of the shape's arc."""
    asked: Array
    """The row of the piece's arc."""
    distances: Array
    usual: Array
    """How far the next stored arcs are from the piece's. Being near means less where many are."""
    backing: float
    """How much a pair gains from its shape's other pairs. They say little where every arc has one."""


def outlines(page: OpenPage, rows: Array) -> Array:
    shapes = page.shapes
    outer = shapes.shape_starts[rows]
    return arcs.smoothed_rings(shapes.points, shapes.ring_starts[outer], shapes.ring_starts[outer + 1])


def every_pair(vectors: Array, positions: Array, lines: Array, count: int) -> Pairs:
    """The first `count` arcs of each of these outlines, each with the one of the piece's that is most like it."""
    squared, asked = faiss.knn(arcs.describe(lines, arcs.SPANS[:count]), vectors, 1)
    places, usual = (positions.repeat(count), np.tile(np.arange(count), len(lines))), np.full(len(asked), UNRELATED)
    return Pairs(*places, asked[:, 0], np.sqrt(squared[:, 0].clip(0)), usual, 0.0)


class ArcIndex:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection

    def near_pairs(self, vectors: Array, allowed: Array | None) -> Pairs:
        """For each of the piece's arcs, the nearest stored ones among the positions that are `allowed`."""
        is_allowed = np.ones(len(self._collection), bool)
        if allowed is not None:
            is_allowed = np.bincount(allowed, minlength=len(is_allowed)) > 0
        start, found = 0, []
        for index in self._indexes:
            rows = is_allowed[start : start + index.ntotal // arcs.LONG]
            if rows.any():
                squared, stored = _search(index, vectors, rows)
                found.append((np.where(stored < 0, 4, squared), stored + start * arcs.LONG))
            start += len(rows)
        squared, stored = (np.concatenate(each, 1) for each in zip(*found, strict=True))
        distances = np.sqrt(squared.clip(0))
        last = np.partition(distances, _NEIGHBOURS - 1, 1)[:, _NEIGHBOURS - 1]
        asked, column = np.nonzero((distances <= last[:, None]) & (squared < 4))
        places = np.divmod(stored[asked, column], arcs.LONG)
        return Pairs(*places, asked, distances[asked, column], last[asked].clip(max=UNRELATED), 0.5)

    @cached_property
    def _indexes(self) -> list[Any]:
        pages = iter(self._collection.pages)
        shards = [[next(pages) for _ in shard.pages] for shard in self._collection.manifest.shards]
        shards = [some for some in shards if sum(len(page.ids) for page in some)]
        names, indexes = list(map(_name, shards)), []
        cache = None
        with suppress(OSError):  # Without a cache, each process makes its own.
            cache = cache_folder(f"arcs of {self._collection.store.location}", names)
        for name, some in zip(names, shards, strict=True):
            if cache and cache.exists(name):
                with suppress(RuntimeError):  # A damaged one is made again.
                    indexes.append(faiss.read_index(cache / name, faiss.IO_FLAG_MMAP_IFC))
                    continue
            indexes.append(_build(some))
            if cache:
                with suppress(OSError):
                    cache.write(name, faiss.serialize_index(indexes[-1]).data)
        return indexes


def _search(index: Any, vectors: Array, is_allowed: Array) -> tuple[Array, Array]:
    settings = faiss.SearchParametersIVF(nprobe=min(int(_PROBES / is_allowed.mean()), 32))
    if not is_allowed.all():
        bits = np.packbits(is_allowed.repeat(arcs.LONG), bitorder="little")
        settings.sel = selector = faiss.IDSelectorBitmap(bits)  # noqa: F841  The name keeps it alive.
    found: tuple[Array, Array] = index.search(vectors, _NEIGHBOURS, params=settings)
    return found


def _name(pages: list[OpenPage]) -> str:
    """After the shapes alone, so that a new label does not cost a new index."""
    digest = xxhash.xxh3_128(_RECIPE)
    for page in pages:
        digest.update(page.ids.data)
        digest.update(page.shapes.points.data)
    return digest.hexdigest()


def _build(pages: list[OpenPage]) -> Any:
    count = sum(len(page.ids) for page in pages)
    if count > 20_000:
        logging.getLogger("shapebeam").warning(f"Indexing {count:,} shapes for fragments. Later searches are quick.")
    vectors = np.concatenate(
        [arcs.describe(outlines(page, np.arange(len(page.ids))), arcs.SPANS[: arcs.LONG]) for page in pages]
    )
    index = faiss.index_factory(arcs.SIZE, f"IVF{np.clip(len(vectors) // _LIST_SIZE, 1, _MOST_LISTS)},SQ8")
    index.cp.niter, index.cp.min_points_per_centroid = 6, 1
    index.train(vectors[np.random.default_rng(0).permutation(len(vectors))[: _TRAINING_A_LIST * index.nlist + 1000]])
    index.add(vectors)
    return index
