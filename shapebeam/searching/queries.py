"""From whatever a user searches with to shapes."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from PIL import Image, ImageOps

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.storage import Location, is_remote
from shapebeam.collection.snapshot import Collection
from shapebeam.geometry.rings import Shape
from shapebeam.rendering import originals
from shapebeam.schemas.captions import PLACE
from shapebeam.schemas.options import ReadOptions
from shapebeam.schemas.settings import Source
from shapebeam.searching.results import Answer, Hit
from shapebeam.sources.entries import Entry
from shapebeam.sources.finding import all_entries, find_files, nothing_in
from shapebeam.sources.units import units
from shapebeam.stages.batch import Batch
from shapebeam.stages.extract import extract
from shapebeam.stages.read import read_unit
from shapebeam.stages.sources import make_sources

Query = Location | int | Hit | Image.Image | Array
Queries = Query | Iterable[Query]
_SHOWN = ["source", *PLACE, "confidence"]
_COLUMNS = list(dict.fromkeys([*_SHOWN, *originals.COLUMNS]))


def read_queries(
    queries: Queries, collection: Collection, options: ReadOptions, outputs: Sequence[str], device: str
) -> Iterator[list[Answer]]:
    """Answers that have their shape or their error but no hits yet, some at a time."""
    if options.y_up is None:
        options = replace(options, y_up=usual_y_up(collection))
    several = isinstance(queries, Iterable) and not isinstance(queries, str | np.ndarray)
    listed: list[object] = list(queries) if several else [queries]  # type: ignore[arg-type]
    if not listed:
        raise UsageError("name at least one query")
    stored = [(query, _positions(query, collection)) for query in listed]
    for are_files, group in groupby(stored, lambda item: isinstance(item[0], str | os.PathLike) and item[1] is None):
        if are_files:
            names = [os.fspath(query) for query, _ in group]  # type: ignore[call-overload]
            yield from _files(make_sources(names, options), [collection.store.location, *outputs], device)
            continue
        for query, positions in group:
            if positions is None:
                source = make_sources("pixels", options)[0].replaced(location="")
                yield _extracted(batch_of(source, "pixels.tif", _encoded(query)), device)
            else:
                rows = zip(collection.rows(positions, _COLUMNS), collection.shapes(positions), strict=True)
                yield [_asked(row, shape) for row, shape in rows]


def usual_y_up(collection: Collection) -> bool | None:
    """The way that all its sources are read, so that an outline does not find itself mirrored."""
    ways = {source.extraction.y_up for source in collection.manifest.sources}
    return ways.pop() if len(ways) == 1 else None


def _asked(row: dict[str, Any], shape: Shape) -> Answer:
    return Answer(**{name: row[name] for name in _SHOWN}, shape=shape, origin=row if row["source"] else {})


def batch_of(source: Source, name: str, data: bytes) -> Batch:
    return Batch("", (Entry(source, "", "", name, data),), sources=(source,))


def _positions(query: object, collection: Collection) -> Array | None:
    """The rows that a query names. A text does so only if it is no file, but a shape's name or the end of it."""
    if isinstance(query, Hit | int | np.integer):
        identity = query.id if isinstance(query, Hit) else int(query)
        if not 0 <= identity < 2**63 or (positions := collection.positions(np.array([identity])))[0] < 0:
            raise UsageError(f"no shape has the id {identity}")
        return positions
    if not isinstance(query, str) or is_remote(query) or not query.isprintable() or Path(query).expanduser().exists():
        return None
    return _named(query, collection)


def _named(text: str, collection: Collection) -> Array | None:
    """All the shapes of a member, one shape by its caption, or an outline by its own id."""
    members = collection.table(["member"])["member"]
    for member in (text, *(text[: found.start()] for found in re.finditer(", ", text))):
        for found in (pc.equal(members, member), pc.ends_with(members, f"/{member}")):
            positions = np.flatnonzero(found.to_numpy())
            if member != text:
                rows = collection.table(PLACE).take(positions).to_pylist()
                positions = positions[[text[len(member) :] in _ways_to_name(row) for row in rows]]
            if len(positions):
                return positions
    names = collection.table(["object_name"])["object_name"]
    positions = np.flatnonzero(pc.equal(names, text).fill_null(False).to_numpy())
    return positions if len(positions) else None


def _ways_to_name(row: dict[str, Any]) -> list[str]:
    """What may follow its member. A caption leaves out page 0 and object 0, but people need not."""
    pages = [f", page {row['page']}", *([] if row["page"] else [""])]
    return [page + rest for page in pages for rest in ("", f", object {row['object']}", f", {row['object_name']}")]


def _files(sources: list[Source], outputs: Sequence[str], device: str) -> Iterator[list[Answer]]:
    files, found = find_files(sources, outputs), False
    for unit in units(all_entries(files)):
        answers = _extracted(read_unit(unit), device)
        found |= bool(answers)
        yield answers
    if not found:
        raise nothing_in(sources[0].location, files[0][0].skipped)


def _extracted(files: Batch, device: str) -> list[Answer]:
    batch = extract(files, device)
    rows = zip(batch.table.select(_COLUMNS).to_pylist(), batch.shapes, strict=True)
    failed = [Answer(failure.source, failure.member, error=failure.reason) for failure in batch.failures]
    return [*(_asked(row, shape) for row, shape in rows), *failed]


def _encoded(query: object) -> bytes:
    """Pixels take the way of any file, so that they give the same silhouette."""
    if isinstance(query, np.ndarray) and query.size and (query.ndim == 2 or query.shape[2:] in ((3,), (4,))):
        if query.dtype != np.uint8:
            query = query.astype(np.float32)
            query = query if query.ndim == 2 else (query.clip(0) * 255 / (query.max() or 1)).astype(np.uint8)
        query = Image.fromarray(query)
    if not isinstance(query, Image.Image):
        raise UsageError("a query is a path, an id, a hit, a Pillow image, or an array (height, width[, 3 or 4])")
    ImageOps.exif_transpose(query.convert("RGBA") if query.has_transparency_data else query).save(
        buffer := io.BytesIO(), "TIFF", compression="raw"
    )
    return buffer.getvalue()
