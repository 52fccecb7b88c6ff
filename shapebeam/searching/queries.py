"""From whatever a user searches with to shapes or embeddings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.base.errors import UsageError
from shapebeam.base.storage import is_remote
from shapebeam.collection.snapshot import Collection
from shapebeam.inputs.arrays import are_embeddings
from shapebeam.inputs.finding import find_shapes
from shapebeam.inputs.items import Inputs, Item, is_path, single, split
from shapebeam.rendering import originals
from shapebeam.schemas.captions import PLACE
from shapebeam.schemas.options import ReadOptions
from shapebeam.schemas.settings import Source
from shapebeam.searching.results import Answer, Hit
from shapebeam.sources.entries import Entry
from shapebeam.stages.batch import Batch
from shapebeam.stages.decoded import Rings

Queries = Inputs
"""Any input, and also a member's name, a row's id or an embedding."""
_SHOWN = ["source", *PLACE, "confidence", "method"]
_COLUMNS = list(dict.fromkeys([*_SHOWN, *originals.COLUMNS]))


def read_queries(
    queries: Queries, collection: Collection, options: ReadOptions, outputs: Sequence[str], device: str
) -> Iterator[list[Answer]]:
    """Answers that have their shape, their embedding or their error but no hits yet, some at a time."""
    if options.y_up is None:
        options = replace(options, y_up=usual_y_up(collection))
    asked = ((item, _ready(item, collection)) for item in _items(queries))
    is_empty = True
    for must_be_read, group in groupby(asked, lambda pair: pair[1] is None):
        is_empty = False
        if not must_be_read:
            yield from (answers for _, answers in group if answers)
            continue
        for found in find_shapes((item for item, _ in group), options, device, [collection.store.location, *outputs]):
            yield [_asked(vars(one), shape=one.shape, origin=one.origin, error=one.error) for one in found]
    if is_empty:
        raise UsageError("name at least one query")


def usual_y_up(collection: Collection) -> bool | None:
    """The way that all its sources are read, so that an outline does not find itself mirrored."""
    ways = {source.extraction.y_up for source in collection.manifest.sources}
    return ways.pop() if len(ways) == 1 else None


def batch_of(source: Source, name: str, data: bytes) -> Batch:
    return Batch("", (Entry(source, "", "", name, data),), sources=(source,))


def _items(queries: Queries) -> Iterator[Item]:
    """A matrix of embeddings or a vector of ids is a list, though other functions would take it for one array."""
    items, is_list = split(queries)
    if is_list:
        return items
    value = single(queries) if _is_numeric(queries) else queries
    if isinstance(value, np.ndarray) and (are_embeddings(value) or (value.ndim == 1 and value.dtype.kind in "iu")):
        return (Item(str(place), row) for place, row in enumerate(value))
    return items


def _is_numeric(query: object) -> bool:
    return not is_path(query) and (isinstance(query, list | tuple) or hasattr(query, "__array__"))


def _ready(item: Item, collection: Collection) -> list[Answer] | None:
    """The answers for a query that needs no reading: rows of the collection, or an embedding."""
    if (positions := _positions(item.value, collection)) is not None:
        rows = zip(collection.rows(positions, _COLUMNS), collection.shapes(positions), strict=True)
        return [_asked(row, shape=Rings(shape), origin=row if row["source"] else {}) for row, shape in rows]
    vector = single(item.value) if _is_numeric(item.value) else None
    if not (isinstance(vector, np.ndarray) and vector.ndim == 1 and vector.dtype.kind == "f"):
        return None
    if len(collection) and len(vector) != (size := collection.vectors(np.zeros(1, int)).shape[1]):
        raise UsageError(f"an embedding of this collection has {size} numbers, and this one has {len(vector)}")
    if not 0 < (length := np.linalg.norm(vector)) < np.inf:
        return [Answer("", item.name, error="the embedding is all zeros, or holds NaN")]
    return [Answer("", item.name, embedding=(vector / length).astype(np.float32))]


def _asked(row: dict[str, Any], **others: Any) -> Answer:
    return Answer(**{name: row[name] for name in _SHOWN}, **others)


def _positions(query: object, collection: Collection) -> Array | None:
    """The rows that a query names. A text does so only if it is no file, but a shape's name or the end of it."""
    if isinstance(query, Hit):  # One from another collection is searched by its shape.
        positions = collection.positions(np.array([query.id]))
        return positions if positions[0] >= 0 else None
    if isinstance(query, int | np.integer):
        if not 0 <= query < 2**63 or (positions := collection.positions(np.array([int(query)])))[0] < 0:
            raise UsageError(f"no shape has the id {query}")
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
