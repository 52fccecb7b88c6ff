"""Units that wait in the spool, so that the driver can hand them out without seeing their entries."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from shapebeam.base.storage import read_bytes
from shapebeam.sources.entries import Content, Entry, Problem, Span
from shapebeam.sources.units import Unit

_FIELDS = ("member", "content", "repeat", "spooled_sidecar", "masks", "classes")
_Row = tuple[str, Span | Problem, int, Span | None, tuple[Content, ...], tuple[str, ...]]
_JSON = TypeAdapter(list[_Row], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


@dataclass(frozen=True)
class StoredUnit:
    name: str
    count: int
    seconds: float
    location: str
    """The file with its entries."""
    archive: Entry

    def __dask_tokenize__(self) -> str:
        return self.location

    def loaded(self) -> Unit:
        return Unit(self.name, tuple(read_entries(self.location, self.archive)))


def entries_bytes(entries: Iterable[Entry]) -> bytes:
    """For members of one archive, whose own bytes are in it or in a spool."""
    rows: Any = [tuple(getattr(entry, name) for name in _FIELDS) for entry in entries]
    return _JSON.dump_json(rows)


def read_entries(location: str, archive: Entry) -> list[Entry]:
    rows: Any = _JSON.validate_json(read_bytes(location))
    return [replace(archive, **dict(zip(_FIELDS, row, strict=True))) for row in rows]
