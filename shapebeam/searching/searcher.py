"""Searching a collection with files, uploads or its own rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.outputs import png_bytes, write_file
from shapebeam.base.ownership import own_file
from shapebeam.base.storage import Location
from shapebeam.collection.filters import Filter
from shapebeam.collection.snapshot import Collection
from shapebeam.descriptors import compute
from shapebeam.descriptors.corners import corners
from shapebeam.fragments.finder import FragmentFinder
from shapebeam.fragments.piece import Piece
from shapebeam.geometry.canvas import canvases
from shapebeam.geometry.shapes import Shapes
from shapebeam.matching.cid import cid
from shapebeam.matching.overlay import poses
from shapebeam.model.classifier import Classifier
from shapebeam.model.features import Features
from shapebeam.model.files import CLASSIFIER, ModelFiles, model_location
from shapebeam.model.views import Views
from shapebeam.rendering import originals
from shapebeam.schemas.captions import PLACE
from shapebeam.schemas.options import RankOptions, ReadOptions, check_keywords
from shapebeam.searching.queries import Queries, read_queries
from shapebeam.searching.ranking import Ranker, Ranking
from shapebeam.searching.results import SHEET_QUERIES, Answer, Hit, Results
from shapebeam.stages.decoded import Rings

if TYPE_CHECKING:
    from shapebeam.model.predictor import Predictor
    from shapebeam.searching.cascade import Cascade

_COLUMNS = ("id", "source", *PLACE, "label", "fields")


class Searcher:
    """Keeps a collection's current version and its model open, for many searches. Not for several threads at once.

    `model` is a trained model that holds what `method` has learned: the cascade's SVM, weights, a tolerance.
    """

    def __init__(self, collection: Location, model: Location | None = None, device: str = "auto") -> None:
        self.collection, self._device = Collection(collection), device
        self._trained = ModelFiles(model_location(model) if model else self.collection.model_folder())
        self._ranker = Ranker(self.collection, lambda: self.predictor.model)
        self._fragments = FragmentFinder(self.collection)

    @cached_property
    def predictor(self) -> "Predictor":
        from shapebeam.model.predictor import load_predictor

        return load_predictor(self.collection.model_folder(), self.collection.manifest.recipe.model, self._device)

    def search(self, queries: Queries, **options: Any) -> Results:
        """A query is whatever `shapebeam.embed` takes, or a member's name, a row's id or an embedding."""
        return Results(self.answers(queries, **options))

    def answers(self, queries: Queries, *, sheet: Location | None = None, **options: Any) -> Iterator[Answer]:
        """One at a time, however large the queries. After the last, the first few are drawn in the PNG `sheet`."""
        target, shown = own_file(sheet, ".png") if sheet else None, Results()
        for answer in self._answers(queries, options, [target] if target else []):
            if target and len(shown) < SHEET_QUERIES and not answer.error:
                shown.append(answer)
            yield answer
        if target:
            write_file(target, png_bytes(shown.sheet()))

    def _answers(self, queries: Queries, options: Mapping[str, Any], outputs: Sequence[str]) -> Iterator[Answer]:
        check_keywords(options, RankOptions, ReadOptions)
        ranking = RankOptions.among(options)
        *_, where = self._checked(ranking)
        note = self.collection.why_none(where) if where and not len(self.collection.matching(where)) else None
        for asked in read_queries(queries, self.collection, ReadOptions.among(options), outputs, self._device):
            shaped = [answer for answer in asked if answer.shape]
            if ranking.fragment:
                hits = self._wholes_of(shaped, ranking)
            else:
                hits = self.hits(Shapes.of([answer.shape for answer in shaped]), ranking)
            for answer in asked:
                if answer.embedding is not None:
                    yield replace(answer, hits=self._nearest(answer.embedding, options), note=note)
                else:
                    yield replace(answer, hits=next(hits), note=note) if answer.shape else answer

    def _wholes_of(self, answers: Sequence[Answer], options: RankOptions) -> Iterator[tuple[Hit, ...]]:
        for answer in answers:
            yield self.wholes(Piece.of(answer.shape, answer.method == "outline"), options)

    def wholes(self, piece: Piece, options: RankOptions) -> tuple[Hit, ...]:
        """The shapes that a broken piece or an open curve may be part of."""
        k, _, where = self._checked(options)
        allowed = self.collection.matching(where) if where else None
        found = self._fragments.find(piece, k, allowed, options.candidates)
        positions, scores = np.array([one.position for one in found], int), np.array([one.score for one in found])
        turns = np.array([one.angle for one in found]), np.array([one.mirrored for one in found])
        hits = self._hits_at(positions, scores, self.collection.shapes(positions), *turns)
        return tuple(
            replace(hit, edge_fit=round(one.fitting, 3), piece=one.points) for hit, one in zip(hits, found, strict=True)
        )

    def _nearest(self, embedding: Array, options: Mapping[str, Any]) -> tuple[Hit, ...]:
        """An embedding has no contour to match or to turn, so its hits are ordered by their cosines."""
        if options.get("method") or options.get("fragment") or options.get("rank") not in (None, "vector"):
            raise UsageError("an embedding is ranked by its vector alone; `rank`, `method` and `fragment` need a shape")
        k, _, where = self._checked(RankOptions.among(options))
        positions, cosines = self.collection.nearest(embedding, k, where)
        no_poses = np.full(len(positions), np.nan), np.zeros(len(positions), bool)
        return tuple(self._hits_at(positions, cosines, self.collection.shapes(positions), *no_poses))

    def _checked(self, options: RankOptions) -> tuple[int, Ranking, Filter | None]:
        method, where = options.method, Filter.parse(options.where)
        if method == "cascade" and (where or self._trained.card.method != "cascade"):
            raise UsageError(
                "the cascade needs --model, a model from `shapebeam train --method cascade`, and no --where"
            )
        named = None if method == "cascade" else method
        return options.k, Ranking(options.rank, named, options.candidates, self._trained.card.tuning), where

    def hits(self, queries: Shapes, options: RankOptions) -> Iterator[tuple[Hit, ...]]:
        k, how, where = self._checked(options)
        views = Views(canvases(queries), self.collection.manifest.recipe.views)
        for shape, vector in zip(queries, self.predictor.model.embed(queries, views).embedding, strict=True):
            query = Shapes.of([shape]) if len(queries) > 1 else queries
            if options.method == "cascade":
                found = self._cascade.rank(Features(query, lambda _: {}), k, options.step)
            else:
                found = self._ranker.rank(query, vector, k, how, where)
            yield self._described(query, *found, how)

    def _hits_at(self, positions: Array, scores: Array, shapes: Shapes, angles: Array, mirrors: Array) -> list[Hit]:
        rows = self.collection.rows(positions, [*_COLUMNS, *originals.COLUMNS])
        return [
            Hit(
                **{name: row[name] for name in _COLUMNS},
                origin=row,
                score=round(min(score, 1.0), 4),
                angle=float(angle),
                mirrored=bool(mirrored),
                shape=Rings(shape),
            )
            for row, score, angle, mirrored, shape in zip(rows, scores.tolist(), angles, mirrors, shapes, strict=True)
        ]

    def _described(self, query: Shapes, positions: Array, scores: Array, how: Ranking) -> tuple[Hit, ...]:
        shapes = self.collection.shapes(positions)
        hits = self._hits_at(positions, scores, shapes, *poses(query, shapes))
        if how.method in ("cid1", "cid2"):
            limit = how.tuning.get(how.method)
            for i, (error, angle, mirrored) in enumerate(
                cid(corners(query)[0], corners(shapes), int(how.method[-1])).tolist()
            ):
                hits[i] = replace(
                    hits[i],
                    angle=round(angle, 1) % 360,
                    mirrored=bool(mirrored),
                    match=error < limit[0] if limit else None,
                )
        return tuple(hits)

    @cached_property
    def _cascade(self) -> "Cascade":
        from shapebeam.searching.cascade import Cascade

        def members(label: int) -> tuple[Array, Array]:
            positions = self.collection.matching(Filter((("label", "=", self._trained.card.classes[label]),)))
            return positions, compute("fourier", self.collection.shapes(positions))

        return Cascade(
            Classifier(self._trained.card.inputs, safetensors.numpy.load(self._trained.contents[CLASSIFIER])), members
        )


def search(
    collection: Location,
    queries: Queries,
    *,
    model: Location | None = None,
    device: str = "auto",
    sheet: Location | None = None,
    **options: Any,
) -> Results:
    """The shapes in `collection` that are most like each shape in `queries`."""
    return Searcher(collection, model, device).search(queries, sheet=sheet, **options)
