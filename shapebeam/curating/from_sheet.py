"""The changes in a sheet that was exported, or that someone made with a column of ids or members."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from shapebeam.base import storage
from shapebeam.base.errors import ShapebeamError, unreadable
from shapebeam.base.outputs import unescaped
from shapebeam.collection.snapshot import Collection
from shapebeam.curating.as_exported import AS_EXPORTED, unpacked
from shapebeam.curating.export import OWN_COLUMNS, heading_of
from shapebeam.curating.spellings import has_lost_letters, is_same
from shapebeam.labels.tables import plain_name, read_table
from shapebeam.schemas.corrections import Change
from shapebeam.sources.kinds import suffix_of

_YES = "yes y x true 1 1.0 exclude excluded ja oui si sí wahr vrai ✓".split()
_NO = "no n false 0 0.0 keep nein non falsch faux".split()
_COLUMNS = ["id", "source", "member", "page", "object", "label", "fields", "method", "unit"]
_OTHER_NAMES = {"file": "member", "filename": "member", "class": "label"}
_TEXT_FILES = ("csv", "tsv", "txt")
_Row = dict[str, Any]


class FoundChanges(NamedTuple):
    changes: dict[int, Change]
    unmatched: list[str]
    """What would have changed a shape, had one been found for it."""


def changes_in_sheet(collection: Collection, location: str) -> FoundChanges:
    """Raises ShapebeamError, and so records nothing, if any of it is unclear."""
    try:
        data = storage.read_bytes(location)
        headings, lines = read_table(data, ["id", "member", "file", "filename"])
    except (OSError, ValueError, csv.Error, pa.ArrowException) as error:
        raise unreadable(location, error) from None
    names = _column_names(headings, collection.manifest.labels.fields)
    if not {"id", "member", AS_EXPORTED} & set(names):
        raise ShapebeamError(f"{location} has no column id or member; start from what `shapebeam export` writes")
    may_lose_letters = suffix_of(location) in _TEXT_FILES and not _is_unicode(data)
    finder, found = _Finder(collection), FoundChanges({}, [])
    for line in lines:
        cells = dict(zip(names, map(unescaped, line), strict=True))
        key = cells.get("member") or cells.get("id") or line[0]
        try:
            stored = finder.find(cells)
            change = _change(cells, stored, may_lose_letters)
        except ValueError as error:
            raise ShapebeamError(f"{location}, in the line of {key}: {error}; nothing was recorded") from None
        if change == Change():
            continue
        if stored is None:
            found.unmatched.append(key)
        elif found.changes.setdefault(stored["id"], change) != change:
            raise ShapebeamError(f"{location} has two lines that disagree about {key}; nothing was recorded")
    return found


def _column_names(headings: list[str], fields: Sequence[str]) -> list[str]:
    """Our own in lower case. A sheet that is no export may call some of them as a catalogue would."""
    names = [name.casefold() if name.casefold() in OWN_COLUMNS else unescaped(name) for name in headings]
    is_export = plain_name(AS_EXPORTED) in map(plain_name, names)
    other_names = {plain_name(name): name for name in OWN_COLUMNS} if is_export else _OTHER_NAMES
    for place, name in enumerate(names):
        meant = other_names.get(plain_name(name))
        if meant and meant not in names and not (is_export and name in fields):
            names[place] = meant
    return names


def _is_unicode(data: bytes) -> bool:
    """Plain ASCII does not count: it may be what an old encoding has left of other letters."""
    is_utf8 = data.decode(errors="ignore").encode() == data
    return data.startswith((b"\xff\xfe", b"\xfe\xff")) or (is_utf8 and not data.isascii())


def _plain_path(path: str) -> str:
    return "/" + unicodedata.normalize("NFC", path).replace("\\", "/").removeprefix("./").casefold()


class _Finder:
    """Finds a line's row, among those that are shown and those that are excluded."""

    def __init__(self, collection: Collection) -> None:
        rows = collection.table(_COLUMNS).to_pylist(maps_as_pydicts="lossy")
        for table in collection.store.tables(collection.manifest.excluded, _COLUMNS):
            rows += [row | {"exclude": True} for row in table.to_pylist(maps_as_pydicts="lossy")]
        self._by_id = {row["id"]: row for row in rows}
        self._by_name = defaultdict[str, list[_Row]](list)
        for row in rows:
            self._by_name[_plain_path(row["member"]).rpartition("/")[2]].append(row)

    def find(self, cells: dict[str, str]) -> _Row | None:
        identity = cells.get("id")
        if identity and not re.fullmatch(r"#?\d+", identity):
            raise ValueError("its id is not one of an export, or a spreadsheet has rounded it")
        if cells.get(AS_EXPORTED):
            exported = unpacked(cells[AS_EXPORTED]).id
            if identity and int(identity.lstrip("#")) != exported:
                raise ValueError(f"its hidden cell {AS_EXPORTED} is another line's; sort all the columns together")
            return self._by_id.get(exported) if identity or "member" not in cells else self._named(cells)
        if identity:
            return self._by_id.get(int(identity.lstrip("#")))
        row = self._named(cells)
        for name in ("source", "method", "unit"):  # A catalogue may well have such a column, and mean a field.
            if row and cells.get(name) and cells[name] != row[name]:
                raise ValueError(f"the column {name} cannot be changed; for a field, call it fields.{name}")
        return row

    def _named(self, cells: dict[str, str]) -> _Row | None:
        path = _plain_path(cells.get("member", ""))
        rows = [row for row in self._by_name[path.rpartition("/")[2]] if _plain_path(row["member"]).endswith(path)]
        rows = [row for row in rows if _plain_path(row["member"]) == path] or rows
        rows = [row for row in rows if row["source"] == cells.get("source")] or rows
        for name in ("page", "object"):
            if cells.get(name, "").isdecimal():
                rows = [row for row in rows if row[name] == int(cells[name])]
            elif cells.get(name):
                raise ValueError(f"the column {name} holds a number from 0; for a field, call it fields.{name}")
        if len(rows) > 1:
            raise ValueError(f"it fits {len(rows)} shapes; give more of the path, or a column object")
        return rows[0] if rows else None


def _change(cells: dict[str, str], stored: _Row | None, may_lose_letters: bool) -> Change:
    """What differs both from the export and from the collection, which may have been corrected meanwhile."""
    now = {"label": stored["label"] or ""} if stored else {}
    if stored:
        now |= {heading_of(name): value for name, value in (stored["fields"] or {}).items()}
    exported = unpacked(cells[AS_EXPORTED]).values if cells.get(AS_EXPORTED) else None
    usual_names = {name.casefold(): name for name in (*(exported or {}), *now)}
    changed = {}
    for heading, cell in cells.items():
        if not heading or (heading in OWN_COLUMNS and heading != "label"):
            continue
        if exported is None and not cell:  # In a sheet of one's own, an empty cell says nothing.
            continue
        name = usual_names.get(heading.casefold(), heading)
        before = unescaped((now if exported is None else exported).get(name, ""))
        if is_same(before, cell) or is_same(now.get(name, ""), cell):
            continue
        if may_lose_letters and has_lost_letters(before, cell):
            raise ValueError(f"{before!r} has become {cell!r}; save the sheet as CSV UTF-8 or as a workbook")
        changed[name] = unicodedata.normalize("NFC", cell)
    label = changed.pop("label", None)
    fields = {name.removeprefix("fields."): cell for name, cell in changed.items()}
    return Change(label=label, fields=fields, exclude=_exclusion(cells.get("exclude", ""), stored))


def _exclusion(cell: str, stored: _Row | None) -> bool | None:
    """None if it stays as it is."""
    if not cell:
        return None
    if cell.casefold() not in (*_YES, *_NO):
        raise ValueError(f"exclude is {cell!r}, where yes or no should be")
    is_wanted = cell.casefold() in _YES
    return None if is_wanted == bool(stored and stored.get("exclude")) else is_wanted
