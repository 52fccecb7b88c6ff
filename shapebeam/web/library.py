"""The collection behind the API, at its newest version."""

import threading
import time
from contextlib import suppress
from functools import cached_property

import numpy as np

from shapebeam.base.arrays import Array
from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.storage import Location
from shapebeam.collection.filters import Filter
from shapebeam.copies.duplicates import copy_groups
from shapebeam.geometry.canvas import frame
from shapebeam.geometry.rings import Shape, packed
from shapebeam.geometry.shapes import Shapes
from shapebeam.rendering.sheets import path_data
from shapebeam.schemas.captions import PLACE, caption
from shapebeam.schemas.options import RankOptions
from shapebeam.schemas.settings import Extraction, Method, Source
from shapebeam.searching.queries import batch_of
from shapebeam.searching.searcher import Searcher
from shapebeam.stages.extract import extract
from shapebeam.typology.cluster import sampled
from shapebeam.typology.morphospace import Morphospace
from shapebeam.web import models

_LOOK_EVERY = 0.5  # Seconds between looks for a newer version.
_POINTS = 600
_COLUMNS = ("id", "source", *PLACE, "label", "fields", "method", "confidence")


def _outline(shape: Shape) -> str:
    x, y, radius = frame(*packed(shape))
    return path_data([(ring - np.array([x, y])) * 50 / radius for ring in shape])


class Version:
    """A request keeps the version that it started with."""

    def __init__(self, collection: Location, device: str) -> None:
        self.searcher = Searcher(collection, device=device)
        self.collection = self.searcher.collection
        self._searching, self._grouping = threading.Lock(), threading.Lock()

    def rows(self, positions: Array) -> list[models.Row]:
        rows = zip(self.collection.rows(positions, _COLUMNS), self.collection.shapes(positions), strict=True)
        return [
            models.Row.model_validate(row | {"id": str(row["id"]), "outline": _outline(shape), "caption": caption(row)})
            for row, shape in rows
        ]

    def matching(self, where: list[str]) -> Array:
        chosen = Filter.parse(where)
        return self.collection.matching(chosen) if chosen else np.arange(len(self.collection))

    def similar(self, positions: Array, how: models.Ranking) -> models.Answer:
        return self._answer(self.collection.shapes(positions), self.rows(positions)[0], how)

    def uploaded(self, data: bytes, how: models.Upload) -> models.Answer:
        source = Source(
            location="", key="", extraction=Extraction(silhouette=Method(how.silhouette), invert=how.invert)
        )
        batch = extract(batch_of(source, "upload.png" if how.kind == "image" else "upload.xy", data), most=1)
        if not len(batch.shapes):
            raise UsageError(batch.failures[0].reason)
        query = models.Figure(
            **batch.table.select(["method", "confidence"]).to_pylist()[0], outline=_outline(batch.shapes[0])
        )
        return self._answer(batch.shapes, query, how)

    def _answer(self, shape: Shapes, query: models.Figure, how: models.Ranking) -> models.Answer:
        predictor = self.searcher.predictor
        with self._searching:
            (hits,) = self.searcher.hits(shape, RankOptions(how.k, how.rank, where=how.where))
            chances = (
                predictor.probabilities(shape, predictor.model.embed(shape))[0]
                if predictor.card.classes
                else np.empty(0)
            )
        rows = self.rows(self.collection.positions(np.array([hit.id for hit in hits], np.int64)))
        return models.Answer(
            query=query,
            probabilities={predictor.card.classes[i]: round(float(chances[i]), 4) for i in np.argsort(-chances)[:5]},
            hits=[
                models.Hit(**dict(row), score=hit.score, angle=hit.angle, mirrored=hit.mirrored)
                for row, hit in zip(rows, hits, strict=True)
            ],
        )

    def copies(self) -> list[Array]:
        with self._grouping:  # It may take long, and one reckoning serves all who wait.
            return self._copies

    @cached_property
    def _copies(self) -> list[Array]:
        return copy_groups(self.collection)

    def space(self, where: list[str]) -> models.Space:
        positions = sampled(self.matching(where), _POINTS)
        if len(positions) < 3:
            return models.Space(shares=[0, 0], points=[])
        shapes = self.collection.shapes(positions)
        space = Morphospace.fit(shapes)
        offsets = space.offsets(shapes)
        each = zip(
            self.collection.rows(positions, ["id", *PLACE, "label"]), offsets, space.scores(offsets), strict=True
        )
        points = [
            models.Point(
                **row | {"id": str(row["id"]), "caption": caption(row)},
                outline=_outline([space.outline(offset)[0][::2]]),
                x=score[0],
                y=score[1],
            )
            for row, offset, score in each
        ]
        return models.Space(shares=space.shares[:2].tolist(), points=points)


class Library:
    def __init__(self, collection: Location, device: str) -> None:
        self._device, self._version = device, Version(collection, device)
        self._looking, self._looked = threading.Lock(), time.monotonic()

    def newest(self) -> Version:
        """One request opens a new version while the others go on with the old, as all do if it will not open."""
        if time.monotonic() > self._looked + _LOOK_EVERY and self._looking.acquire(blocking=False):
            try:
                with suppress(OSError, ShapebeamError):
                    collection = self._version.collection
                    if collection.store.versions()[-1:] != [collection.manifest.version]:
                        self._version = Version(collection.store.location, self._device)
            finally:
                self._looked = time.monotonic()
                self._looking.release()
        return self._version
