"""Searching a collection with files, uploads or its own rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import safetensors.numpy

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.storage import Location
from shapebeam.collection.filters import Filter
from shapebeam.collection.snapshot import Collection
from shapebeam.descriptors import compute
from shapebeam.descriptors.corners import corners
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
from shapebeam.searching.results import Answer, Hit, Results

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

    @cached_property
    def predictor(self) -> "Predictor":
        from shapebeam.model.predictor import load_predictor

        return load_predictor(self.collection.model_folder(), self.collection.manifest.recipe.model, self._device)

    def search(self, queries: Queries, **options: Any) -> Results:
        """A query is any source, a member's name, a row's id, a hit, a Pillow image or an array of pixels."""
        return Results(self.answers(queries, options))

    def answers(self, queries: Queries, options: Mapping[str, Any], outputs: Sequence[str] = ()) -> Iterator[Answer]:
        """One at a time, however large the queries. Files among `outputs` are not read."""
        check_keywords(options, RankOptions, ReadOptions)
        ranking = RankOptions.among(options)
        *_, where = self._checked(ranking)
        note = self.collection.why_none(where) if where and not len(self.collection.matching(where)) else None
        for asked in read_queries(queries, self.collection, ReadOptions.among(options), outputs, self._device):
            shapes = Shapes.of([answer.shape for answer in asked if answer.shape])
            hits = self.hits(shapes, ranking)
            yield from (replace(answer, hits=next(hits), note=note) if answer.shape else answer for answer in asked)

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

    def _described(self, query: Shapes, positions: Array, scores: Array, how: Ranking) -> tuple[Hit, ...]:
        shapes = self.collection.shapes(positions)
        each = zip(
            self.collection.rows(positions, [*_COLUMNS, *originals.COLUMNS]),
            scores.tolist(),
            *poses(query, shapes),
            shapes,
            strict=True,
        )
        hits = [
            Hit(
                **{name: row[name] for name in _COLUMNS},
                origin=row,
                score=round(min(score, 1), 4),
                angle=float(angle),
                mirrored=bool(mirrored),
                shape=shape,
            )
            for row, score, angle, mirrored, shape in each
        ]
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
            Classifier(self._trained.card.inputs, safetensors.numpy.load(self._trained.contents[CLASSIFIER])),
            members,
        )


def search(
    collection: Location,
    queries: Queries,
    *,
    model: Location | None = None,
    device: str = "auto",
    **options: Any,
) -> Results:
    """The shapes in `collection` that are most like each shape in `queries`."""
    return Searcher(collection, model, device).search(queries, **options)
