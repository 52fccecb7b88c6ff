"""A catalogue: a CSV or Parquet table with a line for each file, or for each value of a field."""

import csv
import re
import unicodedata
from collections import Counter, defaultdict
from functools import lru_cache

import pyarrow as pa
import pyarrow.parquet as pq

from shapebeam import storage
from shapebeam.delimited import decode, separator_of, split
from shapebeam.errors import ShapebeamError, unreadable
from shapebeam.schemas.settings import Labelling
from shapebeam.sources.kinds import Kind, kind_of

_FILE_COLUMNS = ("file", "filename", "member", "path", "filepath", "image", "imagefile", "imagename", "photo")
_STEM_COLUMNS = ("imageid", "stem", "id", "name")
_LABEL_COLUMNS = ("label", "class", "category")


def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _key(text: str) -> str:
    """Spreadsheets drop leading zeros, and file systems differ in slashes, letter case and accents."""
    key = unicodedata.normalize("NFC", text).casefold().strip().replace("\\", "/").removeprefix("./")
    return re.sub(r"(?:^|(?<=/))0*(\d+)(?:\.0+)?$", r"\1", key)


@lru_cache(maxsize=8)
def catalogues_of(labelling: Labelling, stamp: str) -> tuple["Catalogue", ...]:
    """`stamp` changes with their content."""
    catalogues = tuple(Catalogue(location, labelling) for location in labelling.labels)
    if labelling.label_column and not any(catalogue.has_labels for catalogue in catalogues):
        raise ShapebeamError(f"no catalogue has the column {labelling.label_column!r}")
    return catalogues


class Catalogue:
    def __init__(self, location: str, labelling: Labelling) -> None:
        self.location = location
        column, _, field = (labelling.join or "").partition("=")
        wanted = [plain_name(column)] * bool(column) + [*_FILE_COLUMNS, *_STEM_COLUMNS]
        try:
            names, rows = _read(storage.read_bytes(location), wanted)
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
        self.keys: list[str] = []
        self.values: list[dict[str, str]] = []
        self.conflicts: list[str] = []
        self._merge(names, rows, key)
        self._by_name = defaultdict(list)
        for line, text in enumerate(self.keys):
            self._by_name[text.rpartition("/")[2]].append(line)

    def _merge(self, names: list[str], rows: list[list[str]], key: int) -> None:
        """One line a key. Where repeats of a key disagree, neither is believed."""
        seen: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for row in rows:
            for i, cell in enumerate(row):
                if row[key] and names[i] and i != key:
                    seen[_key(row[key])][names[i]] |= {cell} - {""}
        for text, cells in seen.items():
            self.conflicts += [f"{text}: {name}" for name, values in cells.items() if len(values) > 1]
            self.keys.append(text)
            self.values.append({name: min(values) if len(values) == 1 else "" for name, values in cells.items()})

    def find(self, path: str, fields: dict[str, str]) -> int | None:
        """The line for a row, by the joined field if it has one and otherwise by its file's name."""
        value = next((value for name, value in fields.items() if plain_name(name) == self._field), None)
        for text in map(_key, [path, path.rpartition(".")[0]] if value is None else [value]):
            shared = {
                line: _shared_steps(self.keys[line], text) for line in self._by_name.get(text.rpartition("/")[2], [])
            }
            best = [line for line, steps in shared.items() if steps and steps == max(shared.values())]
            if len(best) == 1:
                return best[0]
        return None


def _shared_steps(key: str, path: str) -> int:
    """How far two paths agree from their ends. A relative key must agree wholly."""
    steps = key.split("/")
    pairs = zip(reversed(steps), reversed(path.split("/")), strict=False)
    shared = next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(steps), path.count("/") + 1))
    return shared if shared == len(steps) or re.match(r"(\w+:)?/", key) else 0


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
