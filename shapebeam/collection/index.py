"""A shard's FAISS index: its kind, chosen by size and memory, and its search effort, tuned to a recall."""

from collections.abc import Sequence

import faiss
import numpy as np

from shapebeam.arrays import Array
from shapebeam.collection.shards import SMALL_SHARD

RECALL = 0.985
_K = 10
_QUERIES = 300
# Codes, the bytes that a row takes with its id, and how many candidates a hit needs before they are rescored.
_CODES = {"SQ8": (264, 2), "SQ4": (136, 4), "PQ32np": (40, 24)}


def oversampling(kind: str) -> int:
    return _CODES.get(kind.rpartition(",")[2], (0, 1))[1]


def build_index(ids: Array, pages: Sequence[Array], bytes_a_row: float | None) -> tuple[memoryview, str, float]:
    """The index file's bytes, its kind and its recall. The vectors come in float16, a page at a time."""
    size, budget = pages[0].shape[1], bytes_a_row or np.inf
    rng = np.random.default_rng(0)
    if len(ids) <= (SMALL_SHARD if budget >= 4 * size + 8 else SMALL_SHARD // 4):
        kind, index = "Flat", faiss.index_factory(size, "IDMap,Flat", faiss.METRIC_INNER_PRODUCT)
    else:
        lists = 2 ** round(np.log2(2 * np.sqrt(len(ids))))
        kind = f"IVF{lists},{next((code for code, (cost, _) in _CODES.items() if cost <= budget), 'PQ32np')}"
        index = faiss.index_factory(size, kind, faiss.METRIC_INNER_PRODUCT)
        index.cp.niter, index.cp.min_points_per_centroid = 6, 1
        if "SQ" in kind:
            index.by_residual = False
        else:
            index.pq.cp.min_points_per_centroid = 1
        index.train(_sample(pages, min(24 * lists, len(ids)), rng))
    for page, start in zip(pages, np.cumsum([0, *map(len, pages)]), strict=False):
        index.add_with_ids(page.astype(np.float32), ids[start : start + len(page)])
    recall = 1.0 if kind == "Flat" else _tune(index, oversampling(kind), ids, pages, _sample(pages, _QUERIES, rng))
    return memoryview(faiss.serialize_index(index)), kind, recall


def without_ids(data: bytes, ids: Array) -> memoryview:
    index = faiss.deserialize_index(np.frombuffer(data, np.uint8))
    index.remove_ids(ids)
    return memoryview(faiss.serialize_index(index))


def _sample(pages: Sequence[Array], count: int, rng: np.random.Generator) -> Array:
    total = sum(map(len, pages))
    taken = [page[rng.choice(len(page), -(-count * len(page) // total), replace=False)] for page in pages]
    return np.concatenate(taken, dtype=np.float32)


def _tune(index: faiss.Index, extra: int, ids: Array, pages: Sequence[Array], queries: Array) -> float:
    """Probe the fewest lists that reach the recall. A query's own row does not count, and ties count as found."""
    best = np.concatenate(
        [faiss.knn(queries, page.astype(np.float32), _K + 1, faiss.METRIC_INNER_PRODUCT)[0] for page in pages],
        1,
    )
    least = np.sort(best)[:, -_K - 1, None] - 1e-5
    order, starts = ids.argsort(), np.cumsum([0, *map(len, pages)])
    index.nprobe = 4
    while True:
        found = index.search(queries, (_K + 1) * extra)[1]
        rows, scores = (
            order[np.searchsorted(ids, found, sorter=order).clip(max=len(ids) - 1)],
            np.full(found.shape, -np.inf),
        )
        for page, start in zip(pages, starts, strict=False):
            here = np.nonzero((rows >= start) & (rows < start + len(page)) & (found >= 0))
            scores[here] = (page[rows[here] - start] * queries[here[0]]).sum(1)
        recall = float((np.minimum((scores >= least).sum(1), _K + 1) - 1).mean() / _K)
        if recall >= RECALL or index.nprobe >= index.nlist // 2:
            return round(recall, 3)
        index.nprobe = int(index.nprobe * 1.3) + 1
