"""Grouping parts into shards, and building each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pyarrow as pa
import xxhash

from shapebeam.collection.pages import PAGE_ROWS, OpenPage, write_page
from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Page, Part, Shard

SHARD_ROWS = 1 << 18
SMALL_SHARD = 1 << 14
"""Up to this many rows, a shard is searched exactly and is cheap to build again."""


@dataclass(frozen=True)
class ShardTask:
    pages: tuple[Page | tuple[Part, ...], ...]
    """Those that are stored already, and the parts of those to write."""
    bytes_a_row: float | None = None

    @cached_property
    def name(self) -> str:
        return xxhash.xxh3_128_hexdigest(repr(self).encode())

    @property
    def seconds(self) -> float:
        return 4e-5 * sum(map(_rows, self.pages))

    def build(self, store: Store) -> Shard:
        from shapebeam.collection.index import build_index

        pages, ids, vectors = [], [], []
        for item in self.pages:
            if isinstance(item, Page):
                opened = OpenPage(pa.py_buffer(store.read(item.path)))
                page, its_ids, its_vectors = item, opened.ids.copy(), opened.vectors.copy()
            else:
                page, its_ids, its_vectors = write_page(store, item)
            pages.append(page)
            ids.append(its_ids)
            vectors.append(its_vectors)
        data, kind, recall = build_index(np.concatenate(ids), vectors, self.bytes_a_row)
        return Shard(index=store.put("shards", "faiss", data), pages=tuple(pages), kind=kind, recall=recall)


def _rows(page: Page | tuple[Part, ...]) -> int:
    return page.rows if isinstance(page, Page) else sum(part.rows for part in page)


def plan_shards(
    parts: Sequence[Part], old: Sequence[Shard], memory: int | None, lost: frozenset[str] = frozenset()
) -> list[Shard | ShardTask]:
    """Shards whose parts all remain are kept, unless their files are `lost`. The other rows go to new ones.

    New rows take in any shard that is not much larger, so a row is indexed a few times in its life and
    the number of small shards stays logarithmic.
    """
    loose = {part.path: part for part in parts}
    kept = [
        shard
        for shard in old
        if all(path in loose for path in shard.parts)
        and lost.isdisjoint(file.path for file in (shard.index, *shard.pages))
    ]
    kept.sort(key=lambda shard: -shard.rows)
    total = sum(part.rows for part in parts)
    waiting = total - sum(shard.rows for shard in kept)
    while waiting and kept and kept[-1].rows <= min(max(2 * waiting, PAGE_ROWS // 4), SHARD_ROWS // 2):
        waiting += kept.pop().rows
    for path in (path for shard in kept for path in shard.parts):
        del loose[path]
    pages: list[Page | tuple[Part, ...]] = []
    for page in (page for shard in old for page in shard.pages):
        if page.rows >= PAGE_ROWS // 2 and page.path not in lost and all(path in loose for path in page.parts):
            pages.append(page)
            loose = {path: part for path, part in loose.items() if path not in page.parts}
    rest = list(loose.values())
    pages += [tuple(rest[i] for i in group) for group in _even_groups([part.rows for part in rest], PAGE_ROWS)]
    share = memory and memory / total
    tasks = [
        ShardTask(tuple(pages[i] for i in group), share) for group in _even_groups(list(map(_rows, pages)), SHARD_ROWS)
    ]
    return [*kept, *tasks]


def _even_groups(sizes: list[int], most: int) -> list[list[int]]:
    """Runs of about equal size: as few as hold about `most` each."""
    total, starts = sum(sizes), np.cumsum([0, *sizes]).tolist()
    count = -(-total // most)
    return [list(group) for _, group in groupby(range(len(sizes)), lambda i: starts[i] * count // total)]
