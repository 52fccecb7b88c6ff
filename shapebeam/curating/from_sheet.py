"""The changes in a sheet that was exported, or that someone made with a column of ids or members."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from shapebeam.base import storage
from shapebeam.base.errors import ShapebeamError, unreadable
from shapebeam.base.outputs import unescaped
from shapebeam.collection.snapshot import Collection
from shapebeam.curating.export import MARKS, OWN_COLUMNS, heading_of
from shapebeam.curating.spellings import is_changed, marks_of
from shapebeam.labels.tables import read_table
from shapebeam.schemas.corrections import Change

_YES = "yes y x true 1 1.0 exclude excluded ja oui si sí wahr vrai ✓".split()
_NO = "no n false 0 0.0 keep nein non falsch faux".split()
_COLUMNS = ["id", "member", "page", "object", "label", "fields"]


class Found(NamedTuple):
    changes: dict[int, Change]
    unmatched: list[str]
    """What would have changed a shape, had one been found for it."""


def changes_in_sheet(collection: Collection, location: str) -> Found:
    """Raises ShapebeamError, and so records nothing, if any of it is unclear."""
    try:
        headings, lines = read_table(storage.read_bytes(location), ["id", "member", "file"])
    except (OSError, ValueError, csv.Error, pa.ArrowException) as error:
        raise unreadable(location, error) from None
    names = [name.casefold() if name.casefold() in OWN_COLUMNS else unescaped(name) for name in headings]
    names = ["member" if name.casefold() == "file" and "member" not in names else name for name in names]
    if not {"id", "member"} & set(names):
        raise ShapebeamError(f"{location} has no column id or member; start from what `shapebeam export` writes")
    rows = [dict(zip(names, map(unescaped, line), strict=True)) for line in lines]
    finder, found = _Finder(collection), Found({}, [])
    for cells in rows:
        key = cells.get("id") or cells.get("member") or ""
        try:
            stored = finder.find(cells)
            change = _change(cells, stored)
        except ValueError as error:
            raise ShapebeamError(f"{location}, in the line of {key}: {error}; nothing was recorded") from None
        if change == Change():
            continue
        if stored is None:
            found.unmatched.append(key)
        elif found.changes.setdefault(stored["id"], change) != change:
            raise ShapebeamError(f"{location} has two lines that disagree about {key}; nothing was recorded")
    return found


class _Finder:
    def __init__(self, collection: Collection) -> None:
        self._by_id: dict[int, dict[str, Any]] = {}
        self._by_name = defaultdict(list)
        for row in _rows(collection):
            self._by_id[row["id"]] = row
            self._by_name[row["member"].rpartition("/")[2].casefold()].append(row)

    def find(self, cells: dict[str, str]) -> dict[str, Any] | None:
        if identity := cells.get("id"):
            if not re.fullmatch(r"#?\d+", identity):
                raise ValueError("its id is not one of an export, or a spreadsheet has rounded it")
            return self._by_id.get(int(identity.lstrip("#")))
        path = "/" + cells.get("member", "").replace("\\", "/").casefold()
        rows = [row for row in self._by_name[path.rpartition("/")[2]] if f"/{row['member']}".casefold().endswith(path)]
        for name in ("page", "object"):
            rows = [row for row in rows if not cells.get(name) or str(row[name]) == cells[name]]
        if len(rows) > 1:
            raise ValueError(f"it fits {len(rows)} shapes; give more of the path, or a column object")
        return rows[0] if rows else None


def _rows(collection: Collection) -> Iterator[dict[str, Any]]:
    yield from collection.table(_COLUMNS).to_pylist(maps_as_pydicts="lossy")
    for table in collection.store.tables(collection.manifest.excluded, _COLUMNS):
        yield from (row | {"exclude": True} for row in table.to_pylist(maps_as_pydicts="lossy"))


def _change(cells: dict[str, str], stored: dict[str, Any] | None) -> Change:
    """What differs both from the export and from the collection, which may have been corrected meanwhile."""
    now = {"label": stored["label"]} | {heading_of(k): v for k, v in (stored["fields"] or {}).items()} if stored else {}
    names = {name.casefold(): name for name in now}
    marks = marks_of(now)
    exported = cells[MARKS].lstrip("#") if cells.get(MARKS) else None
    editable = {name: cell for name, cell in cells.items() if name and (name == "label" or name not in OWN_COLUMNS)}
    changed = {
        names.get(name.casefold(), name): cell
        for name, cell in editable.items()
        # In a sheet of one's own, an empty cell says nothing.
        if is_changed(marks, name, cell) and (cell if exported is None else is_changed(exported, name, cell))
    }
    word = cells.get("exclude", "").casefold()
    if word and word not in (*_YES, *_NO):
        raise ValueError(f"exclude is {cells['exclude']!r}, where yes or no should be")
    differs = word and (word in _YES) != bool(stored and stored.get("exclude"))
    label = changed.pop("label", None)
    fields = {name.removeprefix("fields."): cell for name, cell in changed.items()}
    return Change(label=label, fields=fields, exclude=word in _YES if differs else None)
