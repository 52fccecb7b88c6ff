"""The collection's summary, its shapes and their pictures."""

import io
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from fastapi import APIRouter, Response

from shapebeam.collection.snapshot import Collection
from shapebeam.collection.status import Status, status
from shapebeam.rendering import originals
from shapebeam.rendering.sheets import outlined_image, picture_around, silhouette_image, whole_picture
from shapebeam.web import models
from shapebeam.web.routes.shared import Listing, Newest, Position, Served

_CARD, _LARGE = 320, 1600
_DETAILS = ["shape_length", "shape_width", "shape_area", "unit", "box", *originals.COLUMNS]
routes = APIRouter()


@routes.get("/status")
def summary(version: Newest) -> Status:
    """The collection's size, labels and shards."""
    return status(version.collection.store.location)


@routes.get("/state")
def state(served: Served, version: Newest) -> models.State:
    """Quick to ask for again and again. `version` changes whenever the shapes may have."""
    fields, waiting = list(version.collection.manifest.labels.fields), len(version.waiting)
    return models.State(
        version=version.name,
        shapes=len(version.collection),
        fields=fields,
        may_edit=served.may_edit,
        waiting=waiting,
        problem=served.problem,
    )


@routes.get("/labels")
def labels(version: Newest) -> dict[str, int]:
    """Every label with its number of shapes. The unlabelled are under the empty text."""
    return version.once(_label_counts)


def _label_counts(collection: Collection) -> dict[str, int]:
    counts = pc.value_counts(collection.table(["label"])["label"].fill_null("")).to_pylist()
    return {item["values"]: item["counts"] for item in sorted(counts, key=lambda item: item["values"].casefold())}


@routes.get("/shapes")
def shapes(version: Newest, listing: Listing) -> models.Rows:
    """The shapes that meet the conditions."""
    positions, note = version.matching(listing)
    return models.Rows(total=len(positions), note=note, rows=version.rows(listing.page_of(positions)))


@routes.get("/shapes/{id}")
def detail(version: Newest, position: Position) -> models.Detail:
    """One shape, with its sizes and its rings in its picture's pixels."""
    (stored,), (shape,) = version.collection.rows(position, _DETAILS), version.shapes(position)
    predicted = {}
    if version.collection.has_predictions:
        predicted = version.collection.table(["predicted_label", "probability"]).slice(position[0], 1).to_pylist()[0]
    rings = [np.asarray(ring, float).round(4).tolist() for ring in shape]
    has_picture = originals.original_picture(stored, _CARD) is not None
    added = {"rings": rings, "has_picture": has_picture}
    return models.Detail.model_validate(stored | predicted | dict(version.rows(position)[0]) | added)


@routes.get("/shapes/{id}/picture", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def picture(version: Newest, position: Position, show: Literal["around", "outlined", "whole"] = "around") -> Response:
    """The shape in its original picture or, if that is out of reach, its silhouette."""
    (row,), (shape,) = version.collection.rows(position, originals.COLUMNS), version.shapes(position)
    found = originals.original_picture(row, _LARGE if show == "whole" else 2 * _CARD)
    if found is None:
        image = silhouette_image(shape, _CARD)
    elif show == "around":
        image = picture_around(found, shape, _CARD)
    else:
        image = whole_picture(found, _LARGE) if show == "whole" else outlined_image(found, [shape], _CARD)
    image.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return Response(buffer.getvalue(), media_type="image/jpeg", headers={"cache-control": "private, max-age=60"})


@routes.get("/failures")
def failures(version: Newest, listing: Listing) -> models.Failures:
    """The files that gave no shape. `find` looks in their names."""
    table = version.collection.store.table(version.collection.manifest.failures)
    table = table.filter(pc.match_substring(table["member"], listing.find.strip(), ignore_case=True))
    return models.Failures(
        total=len(table), failures=table[min(listing.offset, len(table)) :][: listing.limit].to_pylist()
    )
