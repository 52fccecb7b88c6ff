"""A catalogue: a CSV or Parquet table with a line for each file, or for each value of a field."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import pyarrow as pa
import pyarrow.parquet as pq

from shapebeam.base import storage
from shapebeam.base.delimited import decode, separator_of, split
from shapebeam.base.errors import ShapebeamError, unreadable
from shapebeam.schemas.settings import Labelling, Source
from shapebeam.sources.kinds import Kind, kind_of

_FILE_COLUMNS = ("file", "filename", "member", "path", "filepath", "image", "imagefile", "imagename", "photo")
_STEM_COLUMNS = ("imageid", "stem", "id", "name")
_LABEL_COLUMNS = ("label", "class", "category")
_ABSOLUTE = re.compile(r"(\w+:)?/")


def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _key(text: str) -> str:
    """Spreadsheets drop leading zeros, and file systems differ in slashes, letter case and accents."""
    key = unicodedata.normalize("NFC", text).casefold().strip().replace("\\", "/").removeprefix("./")
    return re.sub(r"(?:^|(?<=/))0*(\d+)(?:\.0+)?$", r"\1", key) if key[-1:].isdigit() else key


def catalogues_of(source: Source) -> tuple["Catalogue", ...]:
    return _read_all(source.labelling, source.catalogues_stamp, source.catalogue_copies or source.labelling.labels)


@lru_cache(maxsize=32)
def _read_all(labelling: Labelling, stamp: str, files: tuple[str, ...]) -> tuple["Catalogue", ...]:
    """`stamp` changes with their content."""
    catalogues = tuple(Catalogue(*places, labelling) for places in zip(labelling.labels, files, strict=True))
    if labelling.label_column and not any(catalogue.has_labels for catalogue in catalogues):
        raise ShapebeamError(f"no catalogue has the column {labelling.label_column!r}")
    return catalogues


class Catalogue:
    def __init__(self, location: str, file: str, labelling: Labelling) -> None:
        """`file` is `location`, or a copy of it."""
        self.location = location
        self.identity = location, labelling
        """The same however often it is parsed."""
        column, _, field = (labelling.join or "").partition("=")
        wanted = [*_FILE_COLUMNS, *_STEM_COLUMNS]
        if column:
            wanted.insert(0, plain_name(column))
        try:
            names, rows = _read(storage.read_bytes(file), wanted)
        except (OSError, ValueError, csv.Error, pa.ArrowException) as error:
            raise unreadable(location, error) from None
        key = _find(names, wanted)
        if key is None:
            key = next((i for i in range(len(names)) if _holds_files([row[i] for row in rows[:50]])), None)
        if key is None or (column and len(labelling.labels) == 1 and plain_name(names[key]) != plain_name(column)):
            missing = f"column {column!r}" if column else "column of file names; name the one to match with --join"
            raise ShapebeamError(f"{location} has no {missing} (it has {', '.join(names[:12])})")
        self.column = names[key]
        self._field = plain_name(field or column) if plain_name(self.column) == plain_name(column) else None
        label = _find(names, [plain_name(labelling.label_column)] if labelling.label_column else list(_LABEL_COLUMNS))
        self.has_labels = label is not None and label != key
        # Only the chosen column may pass for the label.
        names = [f"{name}_" if name.lower() in ("label", "class") else name for name in names]
        if label is not None:
            names[label] = "label"
        self._columns = [(i, name) for i, name in enumerate(names) if name and i != key]
        self.conflicts: list[str] = []
        lines = self._merged(rows, key)
        self.keys, self._rows = list(lines), list(lines.values())
        self._lines_by_ending = _by_ending(self.keys)

    def _merged(self, rows: list[list[str]], key: int) -> dict[str, list[str]]:
        """One line a key. Where repeats of a key disagree, neither is believed."""
        lines, disputed = dict[str, list[str]](), dict[tuple[str, int], str]()
        for row in (row for row in rows if row[key]):
            first = lines.setdefault(text := _key(row[key]), row)
            for i, name in self._columns if first is not row else ():
                if row[i] and first[i] and row[i] != first[i]:
                    disputed[text, i] = name
                first[i] = first[i] or row[i]
        for (text, i), name in disputed.items():
            lines[text][i] = ""
            self.conflicts.append(f"{text}: {name}")
        return lines

    def values(self, line: int) -> dict[str, str]:
        return {name: self._rows[line][i] for i, name in self._columns}

    def find(self, path: str, fields: dict[str, str]) -> int | None:
        """The line for a row, by the joined field if it has one and otherwise by the longest end of its file's path."""
        value = next((value for name, value in fields.items() if plain_name(name) == self._field), None)
        for text in map(_key, [path, path.rpartition(".")[0]] if value is None else [value]):
            lines = (self._lines_by_ending[end] for end in _endings(text) if end in self._lines_by_ending)
            if (line := next(lines, None)) is not None:
                return line
        return None


def _endings(path: str) -> Iterator[str]:
    """The path, and then ever less of it, down to its last step."""
    while path:
        yield path
        path = path.partition("/")[2] if "/" in path else ""


def _by_ending(keys: list[str]) -> dict[str, int | None]:
    """The line that each end of a path stands for, or None if several do.

    A relative key must agree with a path wholly. An absolute one may be from another machine, so any end will do.
    """
    lines: dict[str, int | None] = {}
    for line, key in enumerate(keys):
        for ending in _endings(key) if _ABSOLUTE.match(key) else [key]:
            lines[ending] = None if ending in lines else line
    return lines


def _find(names: list[str], wanted: list[str]) -> int | None:
    plain = list(map(plain_name, names))
    return next((plain.index(name) for name in wanted if name in plain), None)


def _holds_files(cells: list[str]) -> bool:
    return sum(kind_of(cell) in (Kind.IMAGE, Kind.OUTLINE) for cell in cells) > len(cells) / 2


def _read(data: bytes, wanted: list[str]) -> tuple[list[str], list[list[str]]]:
    if data.startswith(b"PAR1"):
        table = pq.read_table(pa.BufferReader(data))
        values = zip(*(column.to_pylist() for column in table.columns), strict=True)
        return table.column_names, [["" if value is None else str(value).strip() for value in row] for row in values]
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ValueError("it is a workbook; save it as CSV")
    text = decode(data)
    rows = [(line, cells) for line, cells in split(text, separator_of(text)) if not cells[0].startswith("# ")]
    if len(rows) < 2:
        raise ValueError("it has no lines below its header")
    # Titles may stand above the header, which names a key or else is the first line of the table's width.
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    wide = [i for i, (_, cells) in enumerate(rows[:50]) if len(cells) >= width] or [0]
    head = next((i for i in wide if _find(rows[i][1], wanted) is not None), wide[0])
    names = rows[head][1]
    if any(kind_of(name) == Kind.IMAGE for name in names):
        raise ValueError("it has no header; add a first line such as file,label")
    if twice := [name for name, count in Counter(filter(None, map(str.casefold, names))).items() if count > 1]:
        raise ValueError(f"it has two columns called {twice[0]!r}")
    body = [(line, cells) for line, cells in rows[head + 1 :] if cells != names]
    if long := next((line for line, cells in body if len(cells) > len(names)), None):
        raise ValueError(f"line {long} has more cells than the header; put quotes around cells that hold the separator")
    return names, [cells + [""] * (len(names) - len(cells)) for _, cells in body]
