"""Reading one version of a collection. Its files never change, so later commits do not disturb it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import pyarrow as pa

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.storage import Location, is_remote
from shapebeam.collection.cache import cache_folder
from shapebeam.collection.filters import Filter
from shapebeam.collection.index.pages import OpenPage
from shapebeam.collection.index.probing import OpenIndex
from shapebeam.collection.store import Store
from shapebeam.geometry.shapes import Shapes
from shapebeam.model.files import ModelFiles
from shapebeam.schemas.manifest import StoredFile
from shapebeam.schemas.tables import ROWS

_PREDICTED = ("predicted_label", "probability")
_CLOSE, _WIDER = 0.75, 4
_FEW = 4096  # A filter that leaves no more rows than this is searched exactly.


@dataclass(frozen=True)
class _Selection:
    positions: Array
    selector: Any
    shares: list[float]
    """Of each shard's rows."""


class Collection:
    """Rows are known by their position, which holds for this version only."""

    def __init__(self, collection: Location, version: int | None = None) -> None:
        self.store = Store.at(collection)
        self.manifest = self.store.manifest(version) if version else self.store.current()
        self._cache = None
        if is_remote(self.store.location):
            self._cache = cache_folder(self.store.location, {file.path for file in self.manifest.files()})
        pages = [page for shard in self.manifest.shards for page in shard.pages]
        self._starts = np.cumsum([0, *(page.rows for page in pages)])
        try:
            self.pages = [OpenPage(pa.memory_map(self._on_disk(page)).read_buffer()) for page in pages]
            self.indexes = [OpenIndex(shard, self._on_disk(shard.index)) for shard in self.manifest.shards]
        except (FileNotFoundError, LookupError, RuntimeError, ValueError):
            raise ShapebeamError(
                f"a shard of {self.store.location} is lost or damaged; run `shapebeam verify --repair`"
            ) from None
        self.ids = np.concatenate([np.empty(0, np.int64), *(page.ids for page in self.pages)])
        self._selection = lru_cache(maxsize=8)(self._select)

    def _on_disk(self, file: StoredFile) -> str:
        if self._cache and not self._cache.exists(file.path):
            self._cache.write(file.path, self.store.read(file.path))
        path = (self._cache or self.store) / file.path
        if Path(path).stat().st_size != file.size:
            raise ValueError
        return path

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def _by_id(self) -> tuple[Array, Array]:
        order = self.ids.argsort()
        return self.ids[order], order

    def positions(self, ids: Array) -> Array:
        """-1 for an id that is not there."""
        ordered, order = self._by_id
        if not len(ordered):
            return np.full(np.shape(ids), -1)
        at = np.searchsorted(ordered, ids).clip(max=len(ordered) - 1)
        return np.where(ordered[at] == ids, order[at], -1)

    def _places(self, positions: Array) -> Iterator[tuple[OpenPage, int]]:
        pages = np.searchsorted(self._starts, positions, "right") - 1
        return zip(map(self.pages.__getitem__, pages.tolist()), (positions - self._starts[pages]).tolist(), strict=True)

    def by_page(self, positions: Array) -> Iterator[tuple[OpenPage, Array]]:
        """For positions in rising order: each page that has some of them, and their rows in it."""
        each = zip(
            self.pages, self._starts, np.split(positions, np.searchsorted(positions, self._starts[1:])), strict=False
        )
        return ((page, some - start) for page, start, some in each if len(some))

    def vectors(self, positions: Array) -> Array:
        rows = [page.vectors[row] for page, row in self._places(positions)]
        return np.array(rows, np.float16).reshape(len(rows), -1 if rows else 0).astype(np.float32)

    def shapes(self, positions: Array) -> Shapes:
        return Shapes.of([page.shapes[row] for page, row in self._places(positions)])

    def rows(self, positions: Array, columns: Sequence[str]) -> list[dict[str, Any]]:
        return [{name: page.cell(name, row) for name in columns} for page, row in self._places(positions)]

    def matching(self, where: Filter) -> Array:
        """The positions of the rows that pass a filter."""
        return self._selection(where).positions

    def why_none(self, where: Filter) -> str:
        """For a filter that no row passes."""
        where = where.with_known_names([page.rows for page in self.pages], self.manifest.labels.fields)
        pages = self._batches(where.columns)
        return where.with_known_values(pages).why_none(pages) if pages else "the collection is empty"

    def _select(self, where: Filter) -> _Selection:
        where = where.with_known_names([page.rows for page in self.pages], self.manifest.labels.fields)
        pages = self._batches(where.columns)
        where = where.with_known_values(pages)
        where.check_units(pages)
        where.check_ranges(pages)
        passed = np.concatenate([np.empty(0, bool), *map(where.passes, pages)])
        shards = np.split(passed, np.cumsum([shard.rows for shard in self.manifest.shards]))[:-1]
        return _Selection(
            np.flatnonzero(passed), faiss.IDSelectorBatch(self.ids[passed]), [rows.mean() for rows in shards]
        )

    def nearest(self, vector: Array, k: int, where: Filter | None = None) -> tuple[Array, Array]:
        """Positions and cosines of the `k` nearest rows, or of as many as there are, best first."""
        selection = self._selection(where) if where else None
        if selection and len(selection.positions) <= _FEW:
            return self._best(selection.positions, vector, k)
        # Shards are tuned on queries with close neighbours. Others, and filtered ones, need a wider search.
        if not selection:
            positions, scores = self._best(self.positions(self._candidates(vector, k, 1)), vector, k)
            if scores[:10].min(initial=1) >= _CLOSE or all(index.is_exact for index in self.indexes):
                return positions, scores
        return self._best(self.positions(self._candidates(vector, k, _WIDER, selection)), vector, k)

    def _best(self, positions: Array, vector: Array, k: int) -> tuple[Array, Array]:
        scores = self.vectors(positions) @ vector if len(positions) else np.empty(0, np.float32)
        best = np.lexsort((self.ids[positions], -scores))[:k]
        return positions[best], scores[best]

    def _candidates(self, vector: Array, k: int, effort: int, selection: _Selection | None = None) -> Array:
        """Ids that are worth scoring exactly. Compressed shards hold the same components, so theirs can be merged."""
        query, exact, rough, most = vector[None], [np.empty(0, np.int64)], [], 0
        for number, index in enumerate(self.indexes):
            found = index.nearest(
                query, k, effort, *((selection.selector, selection.shares[number]) if selection else ())
            )
            if index.is_exact:
                exact.append(found[1])
            else:
                rough.append(found)
                most = max(most, len(found[1]))
        if rough:
            distances, ids = map(np.concatenate, zip(*rough, strict=True))
            exact.append(ids[distances.argsort()[:most]])
        return np.concatenate(exact)

    def neighbours(self, k: int) -> tuple[Array, Array]:
        """For every row, the positions of its `k` nearest others and about their cosines. -1 where there are fewer."""
        positions, cosines = np.empty((len(self), k), np.int64), np.empty((len(self), k), np.float32)
        for page, start, end in zip(self.pages, self._starts, self._starts[1:], strict=False):
            found = [index.close_to(page.vectors, k + 1) for index in self.indexes]
            distances, ids = (np.concatenate(arrays, 1) for arrays in zip(*found, strict=True))
            distances = np.where((ids < 0) | (ids == page.ids[:, None]), 4, distances)
            best = distances.argsort(1)[:, :k]
            distances, ids = (np.take_along_axis(array, best, 1) for array in (distances, ids))
            positions[start:end] = np.where(distances < 4, self.positions(ids), -1)
            cosines[start:end] = 1 - distances / 2
        return positions, cosines

    def table(self, columns: Sequence[str]) -> pa.Table:
        """Some of the pages' columns and of the model's predictions, in order of position, without copying them."""
        if not self.pages:
            return pa.schema(map(ROWS.field, columns)).empty_table()
        return pa.Table.from_batches([rows.select(columns) for rows in self._batches(columns)])

    def _batches(self, columns: Sequence[str]) -> list[pa.RecordBatch]:
        """Each page's rows, with at least these columns."""
        batches = [page.having([name for name in columns if name not in _PREDICTED]) for page in self.pages]
        if set(columns).isdisjoint(_PREDICTED):
            return batches
        if not self.has_predictions:
            raise UsageError(
                "the collection's model has no classes; `shapebeam reindex --model MODEL` gives it one that has"
            )
        for name in _PREDICTED:
            column, ends = self._predictions[name], zip(self._starts, self._starts[1:], strict=False)
            batches = [
                rows.append_column(name, column[a:b].combine_chunks())
                for rows, (a, b) in zip(batches, ends, strict=True)
            ]
        return batches

    @cached_property
    def has_predictions(self) -> bool:
        return bool(self.pages and ModelFiles(self.model_folder()).card.classes)

    @cached_property
    def _predictions(self) -> pa.Table:
        """They change with the model alone, so the pages do without them."""
        parts = {part.path: part for part in self.manifest.features}
        in_order = [parts[path] for shard in self.manifest.shards for path in shard.parts]
        return pa.concat_tables(self.store.tables(in_order, _PREDICTED))

    def model_folder(self) -> str:
        return self.store.model_folder(self.manifest.recipe.model)
