"""A shard's FAISS index: its kind, chosen by size and memory, and its search effort, tuned to a recall.

Indexes go by Euclidean distance, which ranks unit vectors as the cosine does. Among close neighbours, the
error of a compressed vector disturbs it far less than it does an inner product.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import faiss
import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.collection.index.shards import SMALL_SHARD

RECALL = 0.985
LEADING = 128
"""The embedding's components come in order of variance, and a compressed shard holds this many."""
_K = 10
_QUERIES = 300
_STRANGENESS = 0.4  # How much of another row is mixed into a query for tuning.
_CODES = {"SQ8": 136, "SQ4": 72, "PQ32np": 40}  # With the bytes that a row takes, its id included.
_OVERSAMPLINGS = (4, 6, 8, 12, 16, 24)


class Built(NamedTuple):
    data: memoryview
    kind: str
    recall: float
    oversampling: int


def build_index(ids: Array, pages: Sequence[Array], bytes_a_row: float | None) -> Built:
    """The vectors come in float16, a page at a time."""
    size, budget = pages[0].shape[1], bytes_a_row or np.inf
    rng = np.random.default_rng(0)
    if len(ids) <= (SMALL_SHARD if budget >= 4 * size + 8 else SMALL_SHARD // 4):
        kind, index = "Flat", faiss.index_factory(size, "IDMap,Flat")
    else:
        lists = 2 ** round(np.log2(2 * np.sqrt(len(ids))))
        kind = f"IVF{lists},{next((code for code, cost in _CODES.items() if cost <= budget), 'PQ32np')}"
        inverted = faiss.index_factory(LEADING, kind)
        inverted.cp.niter, inverted.cp.min_points_per_centroid = 10, 1
        inverted.by_residual = "SQ8" not in kind  # It costs time, and eight bits are fine enough without it.
        if "PQ" in kind:
            inverted.pq.cp.min_points_per_centroid, inverted.use_precomputed_table = 1, -1
        index = faiss.IndexPreTransform(faiss.RemapDimensionsTransform(size, LEADING, False), inverted)
        index.train(_sample(pages, min(48 * lists, len(ids)), rng))
    for page, start in zip(pages, np.cumsum([0, *map(len, pages)]), strict=False):
        index.add_with_ids(page.astype(np.float32), ids[start : start + len(page)])
    recall, oversampling = (1.0, 1) if kind == "Flat" else _tune(index, ids, pages, _strangers(pages, rng))
    return Built(memoryview(faiss.serialize_index(index)), kind, recall, oversampling)


def without_ids(data: Any, ids: Array) -> memoryview:
    index = faiss.deserialize_index(np.frombuffer(data, np.uint8))
    index.remove_ids(ids)
    return memoryview(faiss.serialize_index(index))


def _sample(pages: Sequence[Array], count: int, rng: np.random.Generator) -> Array:
    total = sum(map(len, pages))
    taken = [page[rng.choice(len(page), -(-count * len(page) // total), replace=False)] for page in pages]
    return np.concatenate(taken, dtype=np.float32)


def _strangers(pages: Sequence[Array], rng: np.random.Generator) -> Array:
    """Queries that lie off the rows, as a user's do."""
    rows = _sample(pages, _QUERIES, rng)
    mixed = rows + _STRANGENESS * rng.permutation(rows)
    queries: Array = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
    return queries


def _tune(index: faiss.Index, ids: Array, pages: Sequence[Array], queries: Array) -> tuple[float, int]:
    """Probe the fewest lists that pass the recall by a little, and rescore the fewest candidates that keep it."""
    best = [faiss.knn(queries, page.astype(np.float32), _K, faiss.METRIC_INNER_PRODUCT)[0] for page in pages]
    least = np.sort(np.concatenate(best, 1))[:, -_K, None] - 1e-5  # Ties count as found.
    order, starts, inverted = ids.argsort(), np.cumsum([0, *map(len, pages)]), faiss.extract_index_ivf(index)

    def recalls() -> Array:
        found = index.search(queries, _K * _OVERSAMPLINGS[-1])[1]
        rows = order[np.searchsorted(ids, found, sorter=order).clip(max=len(ids) - 1)]
        right = np.zeros(found.shape, bool)
        for page, start in zip(pages, starts, strict=False):
            asked, _ = here = np.nonzero((rows >= start) & (rows < start + len(page)) & (found >= 0))
            cosines = np.einsum("ij,ij->i", page[rows[here] - start].astype(np.float32), queries[asked])
            right[here] = cosines >= least[asked, 0]
        counts = right.cumsum(1)[:, _K * np.array(_OVERSAMPLINGS) - 1]
        shares: Array = counts.clip(max=_K).mean(0) / _K
        return shares

    inverted.nprobe = 8
    while (reached := recalls())[-1] < RECALL + 0.004 and inverted.nprobe < inverted.nlist // 4:
        inverted.nprobe = int(inverted.nprobe * 1.3) + 1
    enough = int(np.argmax(reached >= min(RECALL, reached[-1] - 0.002)))
    return round(float(reached[enough]), 3), _OVERSAMPLINGS[enough]
