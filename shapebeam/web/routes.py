"""The API. It takes uploads and row ids, never a path or a URL to read."""

import asyncio
import io
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from shapebeam.base.arrays import Array
from shapebeam.base.outputs import csv_bytes
from shapebeam.collection.status import Status, status
from shapebeam.rendering import originals
from shapebeam.rendering.sheets import picture_around, silhouette_image
from shapebeam.web import models
from shapebeam.web.library import Version

UPLOAD_BYTES = 64 << 20
_PICTURE = 320
_UPLOAD: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
api = APIRouter(prefix="/api")


def _newest(request: Request) -> Version:
    version: Version = request.app.state.library.newest()
    return version


Newest = Annotated[Version, Depends(_newest)]
Listing = Annotated[models.Listing, Query()]


def _position(version: Newest, id: Annotated[int, Path(ge=0, lt=2**63)]) -> Array:
    positions = version.collection.positions(np.array([id], np.int64))
    if positions[0] < 0:
        raise HTTPException(404, "there is no shape with this id")
    return positions


Position = Annotated[Array, Depends(_position)]


@api.get("/status")
def summary(version: Newest) -> Status:
    """The collection's size, labels and shards."""
    return status(version.collection.store.location)


@api.post("/search", response_model=models.Answer, openapi_extra=_UPLOAD)
async def search(request: Request, version: Newest, how: Annotated[models.Upload, Query()]) -> Response:
    """Shapes like the one in the request's body: an image or an outline file, of up to 64 MiB."""
    data = bytearray()
    too_large = HTTPException(413, f"an upload may have {UPLOAD_BYTES >> 20} MiB at most")
    if int(request.headers.get("content-length", 0)) > UPLOAD_BYTES:
        raise too_large
    async for chunk in request.stream():
        data += chunk
        if len(data) > UPLOAD_BYTES:
            raise too_large
    decoding: asyncio.Semaphore = request.app.state.decoding
    async with decoding:
        return _formatted(await run_in_threadpool(version.uploaded, bytes(data), how), how)


@api.get("/shapes/{id}/similar", response_model=models.Answer)
def similar(version: Newest, position: Position, how: Annotated[models.Ranking, Query()]) -> Response:
    """Shapes like one of the collection's own."""
    return _formatted(version.similar(position, how), how)


def _formatted(answer: models.Answer, how: models.Ranking) -> Response:
    if how.format == "json":
        return Response(answer.model_dump_json(), media_type="application/json")
    fields = list(dict.fromkeys(name for hit in answer.hits for name in hit.fields))
    rows = [
        (
            rank,
            hit.score,
            f"#{hit.id}",
            hit.source,
            hit.member,
            hit.label,
            hit.angle,
            hit.mirrored,
            hit.caption,
            *map(hit.fields.get, fields),
        )
        for rank, hit in enumerate(answer.hits, 1)
    ]
    return Response(
        csv_bytes(["rank", "score", "id", "source", "member", "label", "angle", "mirrored", "caption", *fields], rows),
        media_type="text/csv",
    )


@api.get("/shapes")
def shapes(version: Newest, listing: Listing) -> models.Rows:
    """The shapes that meet the conditions. `confidence<0.5` gives the doubtful silhouettes."""
    positions = version.matching(listing.where)
    return models.Rows(total=len(positions), rows=version.rows(positions[listing.offset :][: listing.limit]))


@api.get("/shapes/{id}/picture", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def picture(version: Newest, position: Position) -> Response:
    """The shape in its original picture or, if that is out of reach, its silhouette."""
    (row,), (shape,) = version.collection.rows(position, originals.COLUMNS), version.collection.shapes(position)
    found, buffer = originals.original_picture(row, 2 * _PICTURE), io.BytesIO()
    (picture_around(found, shape, _PICTURE) if found else silhouette_image(shape, _PICTURE)).save(
        buffer, "JPEG", quality=88
    )
    return Response(buffer.getvalue(), media_type="image/jpeg", headers={"cache-control": "private, max-age=60"})


@api.get("/morphospace")
def morphospace(version: Newest, listing: Listing) -> models.Space:
    """A sample of the shapes, on the first two principal components of their aligned outlines."""
    return version.space(listing.where)


@api.get("/duplicates")
def duplicates(version: Newest, listing: Listing) -> models.Groups:
    """Groups of copies, each with its first 20 members."""
    groups = version.copies()
    return models.Groups(
        total=len(groups), groups=[version.rows(group[:20]) for group in groups[listing.offset :][: listing.limit]]
    )


@api.get("/failures")
def failures(version: Newest, listing: Listing) -> models.Failures:
    """The files that gave no shape."""
    table = version.collection.store.table(version.collection.manifest.failures)
    return models.Failures(
        total=len(table), failures=table[min(listing.offset, len(table)) :][: listing.limit].to_pylist()
    )
