"""Ordering a gallery's shapes for a query: the index finds candidates, and finer methods rescore them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from shapebeam.base.arrays import Array, one_blas_thread
from shapebeam.base.errors import UsageError
from shapebeam.collection.filters import Filter
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.diffusion import diffuse
from shapebeam.matching.elastic import elastic_distances
from shapebeam.matching.matcher import Matcher
from shapebeam.matching.methods import (
    VECTORS,
    Tuning,
    euclidean,
    fused,
    matcher,
    method_weights,
    parse_method,
)

if TYPE_CHECKING:
    from shapebeam.model.embedding import Model

RANKS = ("vector", "match", "diffusion")
_CANDIDATES = {"vector": 0, "match": 64, "diffusion": 200, "method": 200}
_MATCH_SHARE, _DIFFUSION_SHARE = 0.55, 0.72
_REMEMBERED_BYTES = 128 << 20


class Gallery(Protocol):
    def nearest(self, vector: Array, k: int, where: Filter | None = None) -> tuple[Array, Array]: ...

    def vectors(self, positions: Array) -> Array: ...

    def shapes(self, positions: Array) -> Shapes: ...


@dataclass(frozen=True)
class Ranking:
    rank: str = "match"
    method: str | None = None
    """Takes the place of `rank`."""
    candidates: int | None = None
    tuning: Tuning = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.rank not in RANKS:
            raise UsageError(f"--rank is one of {', '.join(RANKS)}")
        if self.candidates is not None and self.candidates < 1:
            raise UsageError("--candidates is 1 or more")
        if self.method:
            parse_method(self.method)

    def depth(self, k: int) -> int:
        return max(k, self.candidates or _CANDIDATES["method" if self.method else self.rank])


class Ranker:
    """Remembers what it has prepared of the gallery's shapes, as the next query often meets them again."""

    def __init__(self, gallery: Gallery, model: Callable[[], "Model"]) -> None:
        self._gallery, self._model = gallery, model
        self._elastic = Matcher("elastic", lambda shapes: model().point_features(shapes), elastic_distances)
        self._prepared: dict[tuple[str, int], Array] = {}

    def rank(
        self, query: Shapes, vector: Array, k: int, how: Ranking, where: Filter | None = None
    ) -> tuple[Array, Array]:
        """Positions and scores of the best `k` for one shape. A score of 1 is a perfect match."""
        with one_blas_thread():
            positions, cosines = self._gallery.nearest(vector, how.depth(k), where)
            scores = self._rescored(query, positions, cosines, how) if len(positions) else cosines
        order = np.argsort(-scores, kind="stable")[:k]
        return positions[order], scores[order]

    def _rescored(self, query: Shapes, positions: Array, cosines: Array, how: Ranking) -> Array:
        if how.method:
            closeness: Array = 1 / (1 + self._method_distances(query, positions, how.method, how.tuning))
            return closeness
        if how.rank == "vector":
            return cosines
        scores: Array = (1 - _MATCH_SHARE) * cosines + _MATCH_SHARE * (
            1 - self._distances(self._elastic, query, positions)
        )
        if how.rank == "diffusion":
            scores += _DIFFUSION_SHARE * (self._diffused(positions, cosines, scores) - scores)
        return scores

    def _method_distances(self, query: Shapes, positions: Array, method: str, tuning: Tuning) -> Array:
        terms = method_weights(method, tuning)
        return fused(
            [self._distances(self._matcher(name, tuning), query, positions) for name in terms],
            list(terms.values()),
        )

    def _matcher(self, name: str, tuning: Tuning) -> Matcher:
        if name in VECTORS:
            return Matcher(name, lambda shapes: self._model().embed(shapes).vectors()[name], euclidean)
        return matcher(name, tuning)

    def _distances(self, how: Matcher, query: Shapes, positions: Array) -> Array:
        return how.distances(how.prepare(query)[0], self._features(how, positions))

    def _features(self, how: Matcher, positions: Array) -> Array:
        keys = [(how.name, position) for position in positions.tolist()]
        found = {key: self._prepared.pop(key) for key in keys if key in self._prepared}
        if missing := [key for key in keys if key not in found]:
            prepared = how.prepare(self._gallery.shapes(np.array([position for _, position in missing])))
            found |= zip(missing, map(np.copy, prepared), strict=True)
        self._prepared |= found
        while len(self._prepared) * (found[keys[0]].nbytes + 300) > _REMEMBERED_BYTES:
            del self._prepared[next(iter(self._prepared))]
        return np.stack([found[key] for key in keys])

    def _diffused(self, positions: Array, cosines: Array, scores: Array) -> Array:
        vectors = self._gallery.vectors(positions)
        graph = np.ones((len(positions) + 1,) * 2, np.float32)
        graph[1:, 1:] = vectors @ vectors.T
        # The query's links follow the finer scores, on the scale of the other links.
        graph[0, 1:] = graph[1:, 0] = cosines[np.argsort(np.argsort(-scores))]
        return diffuse(graph)[1:]
