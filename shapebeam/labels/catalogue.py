"""A catalogue: a table with a line for each file, for each object of a file, or for each value of a field."""

import csv
import re
import unicodedata
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from shapebeam.base import storage
from shapebeam.base.errors import ShapebeamError, unreadable
from shapebeam.labels.tables import find_column, holds_files, key_column, plain_name, read_table
from shapebeam.schemas.settings import Labelling, Objects, Source
from shapebeam.sources.kinds import Kind, kind_of, may_have_pages

_FILE_COLUMNS = ("file", "filename", "member", "path", "filepath", "image", "imagefile", "imagename", "photo")
_STEM_COLUMNS = ("imageid", "stem", "id", "name")
_LABEL_COLUMNS = ("label", "class", "category")
_ABSOLUTE = re.compile(r"(\w+:)?/")


class Key(NamedTuple):
    """What a line is about. Without a page or an object, it is about all of them."""

    name: str
    page: str = ""
    object: str = ""

    def __str__(self) -> str:
        return (
            self.name
            + (f", page {self.page}" if self.page else "")
            + (f", object {self.object}" if self.object else "")
        )


class Place(NamedTuple):
    """Where a shape came from."""

    path: str
    page: int
    object: int
    object_name: str | None


def _key(text: str) -> str:
    """Spreadsheets drop leading zeros, and file systems differ in slashes, letter case and accents."""
    key = unicodedata.normalize("NFC", text).casefold().strip().replace("\\", "/").removeprefix("./")
    return re.sub(r"(?:^|(?<=/))0*(\d+)(?:\.0+)?$", r"\1", key) if key[-1:].isdigit() else key


def catalogues_of(source: Source) -> tuple["Catalogue", ...]:
    files = source.catalogue_copies or source.labelling.labels
    return _read_all(source.labelling, source.catalogues_stamp, files, source.extraction.objects == Objects.ALL)


@lru_cache(maxsize=32)
def _read_all(labelling: Labelling, stamp: str, files: tuple[str, ...], of_plates: bool) -> tuple["Catalogue", ...]:
    """`stamp` changes with their content."""
    places = zip(labelling.labels, files, strict=True)
    catalogues = tuple(Catalogue(location, file, labelling, of_plates) for location, file in places)
    # Outlines may have the column themselves, which shows only once they are read.
    if labelling.label_column and catalogues and all(c.lists_pictures and not c.has_labels for c in catalogues):
        raise ShapebeamError(f"no catalogue has the column {labelling.label_column!r}")
    return catalogues


class Catalogue:
    def __init__(self, location: str, file: str, labelling: Labelling, of_plates: bool) -> None:
        """`file` is `location`, or a copy of it. `of_plates` says that pictures have several objects."""
        self.location = location
        self.identity = location, labelling, of_plates
        """The same however often it is parsed."""
        column, _, field = (labelling.join or "").partition("=")
        wanted = [*_FILE_COLUMNS, *_STEM_COLUMNS]
        if column:
            wanted.insert(0, plain_name(column))
        try:
            names, rows = read_table(storage.read_bytes(file), wanted)
        except (OSError, ValueError, csv.Error, pa.ArrowException) as error:
            raise unreadable(location, error) from None
        key = key_column((names, rows), wanted)
        if key is None or (column and len(labelling.labels) == 1 and plain_name(names[key]) != plain_name(column)):
            missing = f"column {column!r}" if column else "column of file names; name the one to match with --join"
            raise ShapebeamError(f"{location} has no {missing} (it has {', '.join(names[:12])})")
        rows = [row for row in rows if row[key]]
        self.column = names[key]
        self.lists_pictures = holds_files([row[key] for row in rows[:50]], [Kind.IMAGE])
        self._field = plain_name(field or column) if plain_name(self.column) == plain_name(column) else None
        label = find_column(names, [plain_name(labelling.label_column)] if labelling.label_column else _LABEL_COLUMNS)
        self.has_labels = label is not None and label != key
        free = ["" if i in (key, label) else name for i, name in enumerate(names)]
        places = key, _page_column(free, rows, key), _object_column(free, rows, key, of_plates)
        # Only the chosen column may pass for the label.
        names = [f"{name}_" if name.lower() in ("label", "class") else name for name in names]
        if label is not None:
            names[label] = "label"
        self._columns = [(i, name) for i, name in enumerate(names) if name and i not in places]
        self.conflicts: list[str] = []
        lines = self._merged(rows, places)
        self.keys, self._rows = list(lines), list(lines.values())
        self._lines = {key: line for line, key in enumerate(self.keys)}
        self._has_object_0 = any(key.object == "0" for key in self.keys)
        self._names_by_ending = _by_ending(list(dict.fromkeys(key.name for key in self.keys)))

    def _merged(self, rows: list[list[str]], places: tuple[int | None, ...]) -> dict[Key, list[str]]:
        """One line a key. Where repeats of a key disagree, neither is believed."""
        lines, disputed = dict[Key, list[str]](), dict[tuple[Key, int], str]()
        for row in rows:
            key = Key(*("" if place is None else _key(row[place]) for place in places))
            first = lines.setdefault(key, row)
            if first is not row:
                for i, name in self._columns:
                    if row[i] and first[i] and row[i] != first[i]:
                        disputed[key, i] = name
                    first[i] = first[i] or row[i]
        for (key, i), name in disputed.items():
            lines[key][i] = ""
            self.conflicts.append(f"{key}: {name}")
        return lines

    def values(self, lines: list[int]) -> dict[str, str]:
        """A later line overrides an earlier one, except with empty cells."""
        cells = ((name, [self._rows[line][i] for line in lines]) for i, name in self._columns)
        return {name: next(filter(None, reversed(values)), "") for name, values in cells}

    def find(self, place: Place, fields: dict[str, str]) -> list[int]:
        """The lines for a shape: that of its whole file first, and that of the object itself last."""
        name = self._name_of(place, fields)
        if name is None:
            return []
        number, own_id = str(place.object), _key(place.object_name or "")
        if own_id.isdecimal():  # The catalogue has either ids or numbers, and numbers start with 0.
            number = own_id = number if self._has_object_0 else own_id
        objects = dict.fromkeys(["", number, own_id])
        keys = (Key(name, page, number) for number in objects for page in ("", str(place.page)))
        return [self._lines[key] for key in keys if key in self._lines]

    def _name_of(self, place: Place, fields: dict[str, str]) -> str | None:
        """By the joined field if it has one; otherwise by the longest end of its path, or by the outline's own id."""
        value = next((value for name, value in fields.items() if plain_name(name) == self._field), None)
        if value is not None:
            return self._ending_in([value])
        of_file = self._ending_in([place.path, place.path.rpartition(".")[0]])
        of_outline = self._ending_in([place.object_name or ""])
        if place.object and of_file and of_outline and of_file != of_outline:
            raise ShapebeamError(
                f"{self.location}: the line {of_file!r} fits the file {place.path}, and the line {of_outline!r} one of "
                f"its outlines; add --join {self.column}=FIELD to match outlines, or rename the file"
            )
        return of_file or of_outline

    def _ending_in(self, texts: list[str]) -> str | None:
        ends = (end for text in texts for end in _endings(_key(text)))
        return next((self._names_by_ending[end] for end in ends if end in self._names_by_ending), None)

    def check_numbering(self, used: Container[int | None]) -> None:
        """Raise ShapebeamError if it evidently counts from 1, which gives each shape its neighbour's line."""
        matched = {key for line, key in enumerate(self.keys) if line in used}
        for part in ("object", "page"):
            numbered = [key for key in self.keys if getattr(key, part).isdecimal()]
            if any(getattr(key, part) == "0" for key in numbered):
                continue
            found = {key._replace(object="") for key in matched} if part == "page" else matched
            for key in (key._replace(object="") if part == "page" else key for key in numbered):
                if key not in found and key._replace(**{part: str(int(getattr(key, part)) - 1)}) in found:
                    raise ShapebeamError(
                        f"{self.location} seems to count {part}s from 1, as there is no {key}; "
                        f"shapebeam counts from 0, so take 1 from each number in the column {part!r}"
                    )


def _are_numbers(rows: list[list[str]], column: int) -> bool:
    """Most are. A line with a slip then matches no shape, and is reported."""
    cells = [_key(row[column]) for row in rows if row[column]]
    return sum(map(str.isdecimal, cells)) > len(cells) / 2


def _tells_lines_apart(rows: list[list[str]], key: int, column: int) -> bool:
    return len({(row[key], row[column]) for row in rows}) > len({row[key] for row in rows})


def _object_column(names: list[str], rows: list[list[str]], key: int, of_plates: bool) -> int | None:
    """A museum's column `object` may well hold the kind of thing or its accession number, and is then a field."""
    column = find_column(names, ["object"])
    if column is None:
        return None
    if _tells_lines_apart(rows, key, column):
        return column if _are_numbers(rows, column) or kind_of(rows[0][key]) == Kind.OUTLINE else None
    is_place = _are_numbers(rows, column) and all(len(_key(row[column])) <= 3 for row in rows)
    return column if of_plates and is_place else None


def _page_column(names: list[str], rows: list[list[str]], key: int) -> int | None:
    """A column `page` may well cite a book, and is then a field."""
    column = find_column(names, ["page"])
    if column is None or not _are_numbers(rows, column):
        return None
    paged = [row for row in rows if may_have_pages(row[key])]
    is_of_pdf = any(row[key].lower().endswith(".pdf") for row in paged)
    return column if is_of_pdf or _tells_lines_apart(paged, key, column) else None


def _endings(path: str) -> Iterator[str]:
    """The path, and then ever less of it, down to its last step."""
    while path:
        yield path
        path = path.partition("/")[2] if "/" in path else ""


def _by_ending(names: list[str]) -> dict[str, str | None]:
    """The name that each end of a path stands for, or None if several do.

    A relative name must agree with a path wholly. An absolute one may be from another machine, so any end will do.
    """
    found: dict[str, str | None] = {}
    for name in names:
        for ending in _endings(name) if _ABSOLUTE.match(name) else [name]:
            found[ending] = None if ending in found else name
    return found
