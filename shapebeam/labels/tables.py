"""The header and lines of a catalogue's file: CSV, Parquet, or a workbook of Excel or LibreOffice."""

import datetime
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from shapebeam.base import limits
from shapebeam.base.delimited import Row, decode, separator_of, split
from shapebeam.sources.kinds import Kind, kind_of

Table = tuple[list[str], list[list[str]]]
"""The headings, and each line's cells."""
_WORKBOOKS = b"PK\3\4", b"\xd0\xcf\x11\xe0"


def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def find_column(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The first of the plain names that are `wanted` that a heading has."""
    plain = list(map(plain_name, names))
    return next((plain.index(name) for name in wanted if name in plain), None)


def key_column(table: Table, wanted: Sequence[str]) -> int | None:
    """The column with one of these names, or else the first that holds the names of files."""
    names, rows = table[0], table[1][:50]
    named = find_column(names, wanted)
    of_files = next((i for i in range(len(names)) if holds_files([row[i] for row in rows])), None)
    if named is None or of_files is None or plain_name(names[named]) != "id" or wanted[0] == "id":
        return of_files if named is None else named
    # An id that is a number, and no part of the file's name, only counts the lines.
    only_counts = any(row[named].isdecimal() and row[named] not in row[of_files] for row in rows)
    return of_files if only_counts and holds_files([row[of_files] for row in rows], [Kind.IMAGE]) else named


def holds_files(cells: Sequence[str], kinds: Sequence[Kind] = (Kind.IMAGE, Kind.OUTLINE)) -> bool:
    return sum(kind_of(cell) in kinds for cell in cells) > len(cells) / 2


def read_table(data: bytes, wanted: Sequence[str]) -> Table:
    """`wanted` are the plain names that its key may have. Raises ValueError, csv.Error or ArrowException."""
    if len(data) > limits.CATALOGUE_BYTES:
        raise ValueError(f"a catalogue may have {limits.CATALOGUE_BYTES >> 20} MiB at most")
    if data.startswith(b"PAR1"):
        table = pq.read_table(pa.BufferReader(data))
        values = zip(*(column.to_pylist() for column in table.columns), strict=True)
        return table.column_names, [list(map(_text, row)) for row in values]
    if data.startswith(_WORKBOOKS):
        return _joined(_sheets(data), wanted)
    text = decode(data)
    return _below_header(list(split(text, separator_of(text))), wanted)


def _below_header(rows: list[Row], wanted: Sequence[str], is_sheet: bool = False) -> Table:
    rows = [(line, cells) for line, cells in rows if not cells[0].startswith("# ")]
    if len(rows) < 2:
        raise ValueError("it has no lines below its header")
    # Titles may stand above the header, which names a key or else is the first line of the table's width.
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    wide = [i for i, (_, cells) in enumerate(rows[:50]) if len(cells) >= width] or [0]
    narrow = [i for i, (_, cells) in enumerate(rows[:50]) if len(cells) > 1] if is_sheet else []
    head = next((i for i in [*wide, *narrow] if find_column(rows[i][1], wanted) is not None), wide[0])
    names = rows[head][1]
    if any(kind_of(name) == Kind.IMAGE for name in names):
        raise ValueError("it has no header; add a first line such as file,label")
    if twice := [name for name, count in Counter(filter(None, map(str.casefold, names))).items() if count > 1]:
        raise ValueError(f"it has two columns called {twice[0]!r}")
    body = [(line, cells) for line, cells in rows[head + 1 :] if cells != names]
    # In a sheet, a cell beside the table is a remark. In text, it may be half of another cell.
    if not is_sheet and (long := next((line for line, cells in body if len(cells) > len(names)), None)):
        raise ValueError(f"line {long} has more cells than the header; put quotes around cells that hold the separator")
    return names, [cells[: len(names)] + [""] * (len(names) - len(cells)) for _, cells in body]


def _sheets(data: bytes) -> list[list[Row]]:
    """The visible ones."""
    import python_calamine as calamine

    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
        if sum(member.file_size for member in members) > limits.MEMBER_BYTES:
            raise ValueError(f"the workbook unpacks to more than {limits.MEMBER_BYTES >> 20} MiB")
        is_excel = all(member.filename != "content.xml" for member in members)  # Only its merged cells can be read.
        with calamine.load_workbook(io.BytesIO(data)) as book:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if (sheet.visible, sheet.typ) == (calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet)
            ]
            return [_rows(_cells(book.get_sheet_by_name(name, load_merged_cells=is_excel), is_excel)) for name in names]
    except calamine.PasswordError:
        raise ValueError("the workbook needs a password") from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"it is not a workbook, or is damaged: {error}") from None


def _cells(sheet: Any, is_excel: bool) -> list[list[object]]:
    """A cell that is merged down over several lines holds for each of them."""
    if sheet.height * sheet.width > limits.CELLS:
        raise ValueError(f"the sheet {sheet.name!r} has more than {limits.CELLS // 10**6} million cells")
    cells: list[list[object]] = sheet.to_python()
    if is_excel and cells:
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            top, bottom, left = top - sheet.start[0], bottom - sheet.start[0], left - sheet.start[1]
            if top >= 0 and 0 <= left < sheet.width:
                for row in cells[top + 1 : bottom + 1]:
                    row[left] = cells[top][left]
    return cells


def _rows(sheet: Sequence[Sequence[object]]) -> list[Row]:
    rows = []
    for line, values in enumerate(sheet, 1):
        cells = list(map(_text, values))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((line, cells))
    return rows


def _text(value: object) -> str:
    """As a spreadsheet shows it. It keeps every number as a float."""
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value).strip()


def _joined(sheets: list[list[Row]], wanted: Sequence[str]) -> Table:
    """The lines of every sheet that has the best key. A sheet of notes before them does no harm."""
    tables = []
    for rows in sheets:
        try:
            tables.append(_below_header(rows, wanted, is_sheet=True))
        except ValueError:
            if len(rows) > 1 and _mentions_key(rows, wanted):
                raise
    if not tables:
        return _below_header(max(sheets, key=len, default=[]), wanted, is_sheet=True)
    keys = [None if (key := key_column(table, wanted)) is None else plain_name(table[0][key]) for table in tables]
    best = next((name for name in (*wanted, *keys) if name and name in keys), None)
    tables = [table for table, key in zip(tables, keys, strict=True) if key == best]
    headings: dict[str, str] = {}
    for names, _ in tables:
        for column, place in _columns(names).items():
            headings.setdefault(column, names[place])
    lines = []
    for names, body in tables:
        places = list(map(_columns(names).get, headings))
        lines += [["" if place is None else cells[place] for place in places] for cells in body]
    return list(headings.values()), lines


def _columns(names: list[str]) -> dict[str, int]:
    """Their places by plain name. Two headings of one sheet stay two columns, however alike they are."""
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if plain := plain_name(name):
            places[f"{plain} {name}" if plain in places else plain] = place
    return places


def _mentions_key(rows: list[Row], wanted: Sequence[str]) -> bool:
    return any(len(cells) > 1 and find_column(cells, wanted) is not None for _, cells in rows[:50])
