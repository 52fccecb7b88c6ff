"""The elements of a user's pipeline as entries."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import xxhash

from shapebeam.base.errors import UsageError
from shapebeam.base.reasons import Reason
from shapebeam.inputs.entries import held_entry
from shapebeam.inputs.items import Item, is_path
from shapebeam.schemas.settings import Source
from shapebeam.sources.entries import Entry, Problem
from shapebeam.sources.kinds import readable
from shapebeam.stages.decoded import Decoded


def entry_of_element(element: Any, source: Source) -> Entry:
    """An element of the wrong kind gets a problem, as one bad message must not stop a stream of them."""
    name, value, fields = _parts(element)
    try:
        if is_path(value):
            raise UsageError("it is a path; give paths to ReadImageArchives")
        entry = held_entry(Item(name or "", value), source)
    except UsageError as error:
        entry = Entry(source, "", "", readable(name or ""), Problem(Reason.UNSUPPORTED, str(error)))
    sidecar = {str(key): str(cell) for key, cell in fields.items() if cell is not None}
    # Without a name, the member so far is empty or only an ending such as .csv.
    return replace(entry, sidecar=sidecar, member=entry.member if name else _digest(entry) + entry.member)


def _parts(element: Any) -> tuple[str | None, Any, Mapping[Any, Any]]:
    """Its name, value and fields. A name may be a number, as a database's key is."""
    match element:
        case (name, value) if _is_name(name):
            return str(name), value, {}
        case (name, value, Mapping() as fields) if _is_name(name):
            return str(name), value, fields
    return None, element, {}


def _is_name(name: object) -> bool:
    return is_path(name) or isinstance(name, Integral)


def _digest(entry: Entry) -> str:
    content = entry.as_bytes() if isinstance(entry, Decoded) else entry.content
    return xxhash.xxh3_128_hexdigest(content if isinstance(content, bytes) else repr(content).encode())
