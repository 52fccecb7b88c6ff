"""Grouping parts into shards, and building or trimming each."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.collection.index.pages import PAGE_ROWS, OpenPage, trim_page, write_page
from shapebeam.collection.receipts import NamedByWork
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Page, Part, Shard

SHARD_ROWS = 1 << 18
SMALL_SHARD = 1 << 14
"""Up to this many rows, a shard is searched exactly and is cheap to build again."""
_MOST_TRIMMED = 0.1  # The share of its rows that a shard may lose before it is trained and tuned anew.

_PagePlan = Page | tuple[Part, ...]
"""A page that is stored already, or the parts of one to write."""


@dataclass(frozen=True)
class Build(NamedByWork):
    pages: tuple[_PagePlan, ...]
    bytes_a_row: float | None = None

    @property
    def seconds(self) -> float:
        return 4e-5 * sum(map(_rows, self.pages))

    def run(self, store: Store) -> Shard:
        from shapebeam.collection.index.building import build_index

        pages, some_ids, vectors = zip(*(_made(store, page) for page in self.pages), strict=True)
        ids = np.concatenate(some_ids)
        data, kind, recall, oversampling = build_index(ids, vectors, self.bytes_a_row)
        index = store.put("shards", "faiss", data)
        return Shard(index=index, pages=pages, kind=kind, recall=recall, oversampling=oversampling, built=len(ids))


@dataclass(frozen=True)
class Trim(NamedByWork):
    """Takes rows out of a shard, or only renames them. The index keeps its training."""

    shard: Shard
    parts: tuple[tuple[Part, ...], ...]
    """What each page holds from now on."""

    @cached_property
    def rows(self) -> int:
        return sum(map(_rows, self.parts))

    @cached_property
    def changes(self) -> dict[Page, tuple[Part, ...]]:
        pages = zip(self.shard.pages, self.parts, strict=True)
        return {page: parts for page, parts in pages if page.parts != tuple(part.path for part in parts)}

    @property
    def seconds(self) -> float:
        return 5e-6 * sum(page.rows for page in self.changes)

    def run(self, store: Store) -> Shard:
        from shapebeam.collection.index.building import without_ids

        def trimmed(page: Page) -> tuple[Page | None, Array]:
            if page not in self.changes:
                return page, np.empty(0, np.int64)
            return trim_page(store, page, self.changes[page]) if self.changes[page] else (None, _made(store, page)[1])

        with ThreadPoolExecutor(3) as pool:  # Mostly waiting for storage.
            pages, gone = zip(*pool.map(trimmed, self.shard.pages), strict=True)
        index = self.shard.index
        if self.rows < self.shard.rows:
            index = store.put("shards", "faiss", without_ids(store.buffer(index), np.concatenate(gone)))
        return self.shard.replaced(index=index, pages=list(filter(None, pages)))


ShardTask = Build | Trim


def _made(store: Store, page: _PagePlan) -> tuple[Page, Array, Array]:
    """The page, its ids and its vectors."""
    if not isinstance(page, Page):
        return write_page(store, page)
    opened = OpenPage(store.buffer(page))
    return page, opened.ids.copy(), opened.vectors.copy()


def _rows(page: _PagePlan) -> int:
    return page.rows if isinstance(page, Page) else sum(part.rows for part in page)


def plan_shards(
    parts: Sequence[Part], heirs: Mapping[str, Part], old: Sequence[Shard], memory: int | None, lost: frozenset[str]
) -> list[Shard | ShardTask]:
    """Shards are kept or trimmed, unless their files are `lost`. The other rows go to new ones.

    `heirs` has, by an old part's path, the part that holds what remains of its rows, with the same vectors.
    New rows take in any shard that is not much larger, so a row is indexed a few times in its life and
    the number of small shards stays logarithmic.
    """
    whole = (shard for shard in old if lost.isdisjoint(file.path for file in (shard.index, *shard.pages)))
    trims = (Trim(shard, tuple(_remaining(page, heirs) for page in shard.pages)) for shard in whole)
    kept = sorted((t for t in trims if t.rows >= (1 - _MOST_TRIMMED) * t.shard.built), key=lambda trim: -trim.rows)
    total = sum(part.rows for part in parts)
    waiting = total - sum(trim.rows for trim in kept)
    while waiting and kept and kept[-1].rows <= min(max(2 * waiting, PAGE_ROWS // 4), SHARD_ROWS // 2):
        waiting += kept.pop().rows
    loose = {part.path: part for part in parts}
    for part in (part for trim in kept for page in trim.parts for part in page):
        del loose[part.path]
    pages: list[_PagePlan] = []
    for page in (page for shard in old for page in shard.pages):
        if page.rows >= PAGE_ROWS // 2 and page.path not in lost and all(path in loose for path in page.parts):
            pages.append(page)
            for path in page.parts:
                del loose[path]
    rest = list(loose.values())
    pages += [tuple(rest[i] for i in group) for group in _even_groups([part.rows for part in rest], PAGE_ROWS)]
    groups = _even_groups(list(map(_rows, pages)), SHARD_ROWS)
    builds = [Build(tuple(pages[i] for i in group), memory and memory / total) for group in groups]
    return [*(trim if trim.changes else trim.shard for trim in kept), *builds]


def _remaining(page: Page, heirs: Mapping[str, Part]) -> tuple[Part, ...]:
    return tuple(heirs[path] for path in page.parts if path in heirs)


def _even_groups(sizes: list[int], most: int) -> list[list[int]]:
    """Runs of about equal size: as few as hold about `most` each."""
    total, starts = sum(sizes), np.cumsum([0, *sizes]).tolist()
    count = -(-total // most)
    return [list(group) for _, group in groupby(range(len(sizes)), lambda i: starts[i] * count // total)]
