"""Ordering a gallery's shapes for a query: the index finds candidates, and finer methods rescore them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np

from shapebeam.base.arrays import Array, one_blas_thread
from shapebeam.base.errors import UsageError
from shapebeam.collection.filters import Filter
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.diffusion import diffuse
from shapebeam.matching.elastic import elastic_distances
from shapebeam.matching.matcher import Matcher
from shapebeam.matching.methods import VECTORS, Tuning, euclidean, fused, matcher, method_weights, parse_method
from shapebeam.matching.overlay import contour_spectra, rigid_distances

if TYPE_CHECKING:
    from shapebeam.model.embedding import Model

RANKS = ("vector", "match", "diffusion")
_CANDIDATES = {"vector": 0, "match": 64, "diffusion": 200, "method": 200}
_MATCH_SHARE, _DIFFUSION_SHARE = 0.55, 0.72
_MOST_CANDIDATES = 400
_NEARLY_EXACT = 0.025  # A rigid distance below which two outlines are probably of the very same thing.
_CLOSELY_LINKED, _CLOSE_LINKS = 32, 40  # So many of the best candidates are matched with so many of their neighbours.
_REMEMBERED_BYTES, _OVERHEAD = 128 << 20, 300


class Gallery(Protocol):
    def nearest(self, vector: Array, k: int, where: Filter | None = None) -> tuple[Array, Array]: ...

    def vectors(self, positions: Array) -> Array: ...

    def shapes(self, positions: Array) -> Shapes: ...


class GalleryInMemory:
    """Shapes that are in no collection. It is searched exactly, and takes no filter."""

    def __init__(self, shapes: Shapes, vectors: Array) -> None:
        self._shapes, self._vectors = shapes, vectors

    def nearest(self, vector: Array, k: int, where: Filter | None = None) -> tuple[Array, Array]:
        cosines = self._vectors @ vector
        order = np.argsort(-cosines)[:k]
        return order, cosines[order]

    def vectors(self, positions: Array) -> Array:
        return np.asarray(self._vectors[positions])

    def shapes(self, positions: Array) -> Shapes:
        return self._shapes.take(positions)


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
        """How many of the index's nearest are rescored. It takes more than `k` for better ones to move up."""
        usual = _CANDIDATES["method" if self.method else self.rank]
        return max(k, self.candidates or (max(usual, min(2 * k, _MOST_CANDIDATES)) if usual else 0))


class Ranker:
    """Remembers what it has prepared of the gallery's shapes, as the next query often meets them again.

    Several threads may rank at once, if the gallery allows it. They take turns at preparing, which runs the model.
    """

    def __init__(self, gallery: Gallery, model: Callable[[], "Model"]) -> None:
        self._gallery, self._model = gallery, model
        self._elastic = Matcher("elastic", lambda shapes: model().point_features(shapes), elastic_distances)
        self._rigid = Matcher("rigid", contour_spectra, partial(rigid_distances, limit=_NEARLY_EXACT))
        self._prepared: dict[tuple[str, int], Array] = {}
        self._bytes = 0
        self._preparing = threading.Lock()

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
        scores = _matched(cosines, self._distances(self._elastic, query, positions))
        if how.rank == "diffusion":
            scores += _DIFFUSION_SHARE * (self._diffused(positions, cosines, scores) - scores)
        # The learned measures overlook small differences, so they cannot tell a shape from its close relatives.
        inexactness = (self._distances(self._rigid, query, positions) / _NEARLY_EXACT).clip(0.1)
        return np.asarray(1 - (1 - scores) * inexactness)

    def _method_distances(self, query: Shapes, positions: Array, method: str, tuning: Tuning) -> Array:
        terms = method_weights(method, tuning)
        return fused(
            [self._distances(self._matcher(name, tuning), query, positions) for name in terms], list(terms.values())
        )

    def _matcher(self, name: str, tuning: Tuning) -> Matcher:
        if name in VECTORS:
            return Matcher(name, lambda shapes: self._model().embed(shapes).vectors()[name], euclidean)
        return matcher(name, tuning)

    def _distances(self, how: Matcher, query: Shapes, positions: Array) -> Array:
        with self._preparing:
            ours = how.prepare(query)[0]
        return how.distances(ours, self._features(how, positions))

    def _features(self, how: Matcher, positions: Array) -> Array:
        with self._preparing:
            rows = self._prepared_rows(how, positions)
        return np.stack(rows)

    def _prepared_rows(self, how: Matcher, positions: Array) -> list[Array]:
        keys = [(how.name, position) for position in positions.tolist()]
        found = {key: self._prepared.pop(key) for key in keys if key in self._prepared}
        if missing := [key for key in keys if key not in found]:
            prepared = how.prepare(self._gallery.shapes(np.array([position for _, position in missing])))
            found |= zip(missing, map(np.copy, prepared), strict=True)
            self._bytes += prepared.nbytes + _OVERHEAD * len(missing)
        self._prepared |= found
        while self._bytes > _REMEMBERED_BYTES:
            self._bytes -= self._prepared.pop(next(iter(self._prepared))).nbytes + _OVERHEAD
        return [found[key] for key in keys]

    def _diffused(self, positions: Array, cosines: Array, scores: Array) -> Array:
        """In a graph of the query and the candidates. Only the order of each node's links counts."""
        vectors, points = self._gallery.vectors(positions), self._features(self._elastic, positions)
        graph, close = np.empty((len(positions) + 1,) * 2, np.float32), np.argsort(-scores)[:_CLOSELY_LINKED]
        links = graph[1:, 1:]
        links[:] = vectors @ vectors.T
        graph[0, 0], graph[0, 1:], graph[1:, 0] = 1, scores, cosines
        for row in close:  # Links that are matched come before those that are not.
            near = np.argsort(-links[row])[:_CLOSE_LINKS]
            links[row, near] = 2 + _matched(links[row, near], elastic_distances(points[row], points[near]))
        graph[1 + close, 0] = 2 + scores[close]
        return diffuse(graph)[1:]


def _matched(cosines: Array, elastic: Array) -> Array:
    return np.asarray((1 - _MATCH_SHARE) * cosines + _MATCH_SHARE * (1 - elastic))
