"""Searching by an upload, or by one of the collection's own shapes."""

import asyncio
import re
import tempfile
from typing import IO, Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from shapebeam.base.arrays import Array
from shapebeam.base.errors import BadInput, UsageError
from shapebeam.base.outputs import csv_bytes
from shapebeam.fragments.piece import Piece
from shapebeam.geometry.shapes import Shapes
from shapebeam.outlines.outline import Outline
from shapebeam.schemas.options import RankOptions
from shapebeam.schemas.settings import Extraction, Method, Source
from shapebeam.searching.queries import batch_of, usual_y_up
from shapebeam.searching.results import Hit
from shapebeam.stages.batch import Batch
from shapebeam.stages.extract import extract
from shapebeam.web import models
from shapebeam.web.routes.shared import Newest, Position
from shapebeam.web.version import Version, outline_of

UPLOAD_BYTES = 64 << 20
_IMAGEJ_MAGIC = b"Iout"
_UPLOAD: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
routes = APIRouter()


@routes.post("/search", response_model=models.Answer, openapi_extra=_UPLOAD)
async def search(request: Request, version: Newest, how: Annotated[models.Upload, Query()]) -> Response:
    """Shapes like the one in the request's body, which may have 64 MiB."""
    too_large = HTTPException(413, f"an upload may have {UPLOAD_BYTES >> 20} MiB at most")
    if int(request.headers.get("content-length", 0)) > UPLOAD_BYTES:
        raise too_large
    with tempfile.SpooledTemporaryFile(1 << 20) as upload:  # Many uploads may wait their turn, but on disk.
        async for chunk in request.stream():
            upload.write(chunk)
            if upload.tell() > UPLOAD_BYTES:
                raise too_large
        decoding: asyncio.Semaphore = request.app.state.decoding
        async with decoding:
            return _formatted(await run_in_threadpool(_uploaded, version, upload, how), how)


@routes.get("/shapes/{id}/similar", response_model=models.Answer)
def similar(version: Newest, position: Position, how: Annotated[models.Ranking, Query()]) -> Response:
    """Shapes like one of the collection's own."""
    return _formatted(answer_for(version, position, how), how)


def answer_for(version: Version, position: Array, how: models.Ranking) -> models.Answer:
    return _answer(version, Shapes.of(version.shapes(position)), version.rows(position)[0], how)


def _uploaded(version: Version, upload: IO[bytes], how: models.Upload) -> models.Answer:
    upload.seek(0)
    if how.kind == "path":
        shapes, found = _from_path(upload.read(1 << 20)), {"method": "outline", "confidence": 1.0}
    else:
        batch = _cut_out(version, upload, how)
        if not len(batch.shapes):
            raise UsageError(
                batch.failures[0].reason if batch.failures else "it is a sheet or a page of text, not a shape"
            )
        shapes, found = batch.shapes, batch.table.select(["method", "confidence"]).to_pylist()[0]
    return _answer(version, shapes, models.Figure.model_validate(found | {"outline": outline_of(shapes[0])}), how)


def _cut_out(version: Version, upload: IO[bytes], how: models.Upload) -> Batch:
    """Only this function holds the upload's bytes, so that no error's traceback keeps them in memory."""
    data = upload.read()
    settings = Extraction(silhouette=Method(how.silhouette), invert=how.invert, y_up=usual_y_up(version.collection))
    name = "upload.png"  # Its ending says only which reader to use.
    if how.kind == "outline":
        name = "upload.roi" if data.startswith(_IMAGEJ_MAGIC) else "upload.xy"
    return extract(batch_of(Source(location="", key="", extraction=settings), name, data), most=1)


def _from_path(data: bytes) -> Shapes:
    try:
        rings = [np.array(ring.split(), float).reshape(-1, 2) for ring in re.findall(rb"M([^MZ]*)Z", data)]
        return Shapes.of([Outline(rings).shape(y_up=False)])
    except (BadInput, ValueError):
        raise UsageError("the outline in this address is cut short or damaged") from None


def _answer(version: Version, shape: Shapes, query: models.Figure, how: models.Ranking) -> models.Answer:
    searcher, chances = version.searcher, {}
    _, note = version.matching(models.Choice(where=how.where))
    piece = Piece.of(shape[0], query.method == "outline") if how.fragment else None
    with version.searching:
        if piece:
            hits = searcher.wholes(piece, RankOptions(how.k, where=how.where))
        else:
            (hits,) = searcher.hits(shape, RankOptions(how.k, how.rank, where=how.where))
            chances = _likeliest_classes(version, shape)
    rows = version.rows(version.collection.positions(np.array([hit.id for hit in hits], np.int64)))
    is_open = bool(piece and piece.is_open)
    shown = [_shown(row, hit, is_open) for row, hit in zip(rows, hits, strict=True)]
    return models.Answer(query=query, is_open=is_open, note=note, probabilities=chances, hits=shown)


def _likeliest_classes(version: Version, shape: Shapes) -> dict[str, float]:
    predictor = version.searcher.predictor
    if not (classes := predictor.card.classes):
        return {}
    chances = predictor.probabilities(shape, predictor.model.embed(shape))[0]
    return {classes[i]: round(float(chances[i]), 4) for i in np.argsort(-chances)[:5]}


def _shown(row: models.Row, hit: Hit, is_open: bool) -> models.Hit:
    piece = None if hit.piece is None else outline_of([hit.piece], hit.shape).removesuffix("Z" if is_open else "")
    pose = {"angle": hit.angle, "mirrored": hit.mirrored, "edge_fit": hit.edge_fit, "piece": piece}
    return models.Hit.model_validate(dict(row) | pose | {"score": hit.score})


def _formatted(answer: models.Answer, how: models.Ranking) -> Response:
    if how.format == "json":
        return Response(answer.model_dump_json(), media_type="application/json")
    names = ["source", "member", "label", "angle", "mirrored", "caption", *(["edge_fit"] if how.fragment else [])]
    fields = list(dict.fromkeys(name for hit in answer.hits for name in hit.fields))
    rows = [
        (rank, hit.score, f"#{hit.id}", *(getattr(hit, name) for name in names), *map(hit.fields.get, fields))
        for rank, hit in enumerate(answer.hits, 1)
    ]
    return Response(csv_bytes(["rank", "score", "id", *names, *fields], rows), media_type="text/csv")
