"""Searching one shard's index."""

from typing import Any

import faiss
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.schemas.manifest import Shard

_BULK_PROBES = 4


class OpenIndex:
    def __init__(self, shard: Shard, path: str) -> None:
        self._file = faiss.read_index(path, faiss.IO_FLAG_MMAP_IFC)
        self._rows, self.oversampling, self.is_exact = shard.rows, shard.oversampling, shard.kind == "Flat"
        # Cutting a query short here is quicker than through the index's own transform.
        self._index = self._file if self.is_exact else faiss.extract_index_ivf(self._file)
        self._size = self._index.d
        self.probes: int = getattr(self._index, "nprobe", 1)
        self._lists: int = getattr(self._index, "nlist", 1)
        self._plain_settings: dict[int, Any] = {}

    def nearest(self, query: Array, k: int, effort: int, selector: Any = None, share: float = 1) -> tuple[Array, Array]:
        """Squared distances and ids of the candidates for `k` hits, among the `share` of rows that are selected.

        `effort` multiplies what was tuned.
        """
        wanted = min(k * (2 if self.is_exact else effort * self.oversampling), round(share * self._rows))
        if not wanted:
            return np.empty(0, np.float32), np.empty(0, np.int64)
        # The more hits are wanted, the farther they lie.
        probes = max(effort * self.probes / share, 8 * k * self._lists / self._rows)
        for lists in (min(int(probes), self._lists), self._lists):
            distances, ids = self._index.search(query[:, : self._size], wanted, params=self._settings(lists, selector))
            if ids[0, min(k, wanted) - 1] >= 0:
                break
        count = wanted if ids[0, -1] >= 0 else np.count_nonzero(ids >= 0)
        return distances[0, :count], ids[0, :count]

    def close_to(self, vectors: Array, k: int) -> tuple[Array, Array]:
        """The same for many rows at once, with less effort."""
        settings = None if self.is_exact else self._settings(_BULK_PROBES)
        found: tuple[Array, Array] = self._index.search(vectors[:, : self._size], k, params=settings)
        return found

    def _settings(self, probes: int, selector: Any = None) -> Any:
        if selector:
            return faiss.SearchParametersIVF(nprobe=probes, sel=selector)
        if probes not in self._plain_settings:
            self._plain_settings[probes] = faiss.SearchParametersIVF(nprobe=probes)
        return self._plain_settings[probes]
