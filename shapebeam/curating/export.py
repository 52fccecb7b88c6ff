"""The `export` command's function: a collection as a flat table, or its shapes for other programs."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.outputs import csv_bytes, marked_parquet, write_file
from shapebeam.base.ownership import own_file
from shapebeam.base.storage import Location, info, locate
from shapebeam.collection.filters import Filter
from shapebeam.collection.snapshot import Collection
from shapebeam.curating.as_exported import AS_EXPORTED, packed
from shapebeam.curating.shape_files import SHAPE_WRITERS
from shapebeam.schemas.captions import PLACE
from shapebeam.sources.kinds import suffix_of

_STORED = ["id", "source", *PLACE, "label", "method", "confidence", "shape_length", "shape_width", "shape_area", "unit"]
_PREDICTED = ["predicted_label", "probability"]
OWN_COLUMNS = [*_STORED, *_PREDICTED, "exclude", AS_EXPORTED]
"""A field with one of these names is exported as `fields.NAME`."""
_FORMATS = {"csv": ("table", "points"), "xlsx": ("table",), "parquet": ("table",), "json": ("coco",), "tps": ("tps",)}
_SHEET_ROWS, _CELL_CHARACTERS, _MOST_FIELDS = 1_048_575, 32_767, 1000


def export(
    collection: Location, out: Location, *, format: str | None = None, where: Iterable[str] | str | None = None
) -> int:
    """Write the shapes that meet `where` into the file `out`, and return how many they are.

    `.csv`, `.xlsx` and `.parquet` get a line for each shape, `.json` gets COCO and `.tps` gets TPS. With the `format`
    `points`, a `.csv` gets a line for each point.
    """
    target = _free_file(out)
    suffix, chosen = suffix_of(target), Filter.parse(where)
    if format not in (None, *_FORMATS[suffix]):
        raise UsageError(f"a .{suffix} file cannot hold the format {format}")
    opened = Collection(collection)
    positions = opened.matching(chosen) if chosen else np.arange(len(opened))
    order = pc.sort_indices(
        opened.table(["source", *PLACE]).take(positions), [(n, "ascending") for n in ("source", *PLACE)]
    )
    positions, format = positions[order.to_numpy()], format or _FORMATS[suffix][0]
    if suffix == "xlsx" and len(positions) > _SHEET_ROWS:
        raise UsageError(f"a sheet holds {_SHEET_ROWS:,} lines at most; use .csv, .parquet or --where")
    if format in SHAPE_WRITERS:
        write_file(target, SHAPE_WRITERS[format](opened, positions))
    else:
        table = opened.table([*_STORED, "fields", *(_PREDICTED if opened.has_predictions else [])]).take(positions)
        write_file(target, marked_parquet(_flat(table)) if suffix == "parquet" else _sheet(table, suffix))
    return len(positions)


def _free_file(out: Location) -> str:
    """A sheet is never replaced, not even our own, as someone may have worked in it."""
    location = locate(out)
    if suffix_of(location) in ("csv", "xlsx"):
        with suppress(FileNotFoundError):
            info(location)
            raise ShapebeamError(f"{location} exists, and may hold someone's changes; delete it or choose another name")
    return own_file(location, *(f".{suffix}" for suffix in _FORMATS))


def heading_of(field: str) -> str:
    return f"fields.{field}" if field.casefold() in (*OWN_COLUMNS, "class") or field.startswith("fields.") else field


def _flat(table: pa.Table) -> pa.Table:
    names = dict.fromkeys(name for chunk in table["fields"].chunks for name in chunk.keys.unique().to_pylist())
    if len(names) > _MOST_FIELDS:
        raise UsageError(f"these shapes have {len(names):,} different fields, and a table may have {_MOST_FIELDS:,}")
    flat = table.drop_columns("fields")
    for name in names:
        flat = flat.append_column(heading_of(name), pc.map_lookup(table["fields"], pa.scalar(name), "first"))
    return flat


def _sheet(table: pa.Table, suffix: str) -> bytes:
    flat = _flat(table)
    at = flat.column_names.index("label") + 1
    names = [*flat.column_names[:at], "exclude", *flat.column_names[at:], AS_EXPORTED]

    def lines() -> Iterator[list[Any]]:
        """Spreadsheets would round ids as numbers, so they start with #."""
        for start in range(0, len(table), 4096):
            rows = zip(
                flat[start : start + 4096].to_pylist(), table["fields"][start : start + 4096].to_pylist(), strict=True
            )
            for row, fields in rows:
                values = {"label": row["label"]} | {heading_of(name): value for name, value in fields or []}
                row |= {"id": f"#{row['id']}", "exclude": None, AS_EXPORTED: packed(row["id"], values)}
                yield [float(f"{row[name]:.6g}") if isinstance(row[name], float) else row[name] for name in names]

    return csv_bytes(names, lines()) if suffix == "csv" else _workbook(names, lines())


def _workbook(names: list[str], lines: Iterator[list[Any]]) -> bytes:
    import xlsxwriter

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options) as book:
        sheet = book.add_worksheet("Shapes")
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # Even for {=...}.
        sheet.freeze_panes(1, 0)
        as_text = book.add_format({"num_format": "@"})  # Or a spreadsheet would turn a typed 007 into 7.
        for place, name in enumerate(names[:-1]):
            sheet.set_column(place, place, 16, as_text if name == "label" or name not in OWN_COLUMNS else None)
        sheet.set_column(len(names) - 1, len(names) - 1, options={"hidden": True})
        sheet.write_row(0, 0, names, book.add_format({"bold": True}))
        for number, line in enumerate(lines, 1):
            if any(isinstance(cell, str) and len(cell) > _CELL_CHARACTERS for cell in line):
                raise UsageError(f"the fields of shape {line[0]} are too long for a workbook; use .csv or .parquet")
            sheet.write_row(number, 0, line)
    return buffer.getvalue()
