"""Rows with people's corrections. What each had before stays beside it, so that a correction can be undone."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shapebeam.base.arrays import Array
from shapebeam.geometry.shapes import Shapes
from shapebeam.geometry.sizes import size_columns
from shapebeam.labels.scales import scale_of
from shapebeam.schemas.corrections import Change
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import ROWS
from shapebeam.schemas.units import Scale

_NAMES = ("label", "label_from", "fields")
_REWRITTEN = [*_NAMES, "shape", "box", "confidence", "correction", "uncorrected", "uncorrected_box"]
_OUTDATED = 0
"""As a row's `correction`, for one whose corrections must be applied again. It keeps the bit for being excluded."""


def corrected(
    table: pa.Table, changes: Mapping[int, Change | None], stamps: Mapping[int, int | None], sources: Collection[Source]
) -> tuple[pa.Table, Array]:
    """The table with these changes by id, in place of any earlier ones, and which rows have another shape by it."""
    places = np.flatnonzero(np.isin(table["id"].to_numpy(), list(changes)))
    rows = table.select(["id", "source", "own_scale", *_REWRITTEN]).take(places).to_pylist(maps_as_pydicts="lossy")
    is_reshaped = np.zeros(len(table), bool)
    for place, row in zip(places, rows, strict=True):
        is_reshaped[place] = _correct(row, changes[row["id"]])
        row["correction"] = stamps[row["id"]]
    columns = {name: pa.array([row[name] for row in rows], ROWS.field(name).type) for name in _REWRITTEN}
    scale_columns = {source.location: source.labelling.scale_column for source in sources}
    scales = [
        scale_of(row["own_scale"] and Scale(**row["own_scale"]), row["fields"] or {}, scale_columns.get(row["source"]))
        for row in rows
    ]
    return _replaced(table, places, columns | size_columns(Shapes.from_arrow(columns["shape"]), scales)), is_reshaped


def _correct(row: dict[str, Any], change: Change | None) -> bool:
    """Returns whether the shape is another now."""
    original = row["uncorrected"] or {name: row[name] for name in (*_NAMES, "shape", "confidence")}
    shape, box = row["shape"], row["uncorrected_box"] or row["box"]
    row |= original | {"box": box, "uncorrected": change and original, "uncorrected_box": change and box}
    if change and change.label is not None:
        row["label"], row["label_from"] = change.label or None, "correction" if change.label else None
    if change:
        row["fields"] = {name: value for name, value in ((row["fields"] or {}) | change.fields).items() if value}
    if change and change.exclude:  # It gets no new vectors, so it keeps the shape that they are of.
        row["shape"] = shape
    elif change and change.shape:
        row["shape"], row["confidence"] = [np.array(ring, np.float32).tolist() for ring in change.shape], 1.0
    if row["shape"] != original["shape"]:
        points = np.concatenate(row["shape"])
        row["box"] = [*points.min(0).tolist(), *np.ptp(points, axis=0).tolist()]
    return bool(row["shape"] != shape)


def with_own_names(table: pa.Table) -> pa.Table:
    """The table with the labels and fields that its rows had before any correction."""
    places = np.flatnonzero(pc.is_valid(table["correction"]).to_numpy(zero_copy_only=False))
    originals = table["uncorrected"].take(places).combine_chunks()
    return _replaced(table, places, {name: originals.field(name) for name in _NAMES}) if len(places) else table


def with_names_kept(table: pa.Table) -> pa.Table:
    """After labelling anew: the present labels and fields are the ones to go back to, and corrections are due again."""
    places = np.flatnonzero(pc.is_valid(table["correction"]).to_numpy(zero_copy_only=False))
    if not len(places):
        return table
    rows = table.select([*_NAMES, "uncorrected", "correction"]).take(places).to_pylist()
    originals = [row["uncorrected"] | {name: row[name] for name in _NAMES} for row in rows]
    columns = {"uncorrected": originals, "correction": [_OUTDATED + row["correction"] % 2 for row in rows]}
    return _replaced(table, places, {name: pa.array(values, ROWS.field(name).type) for name, values in columns.items()})


def _replaced(table: pa.Table, places: Array, columns: Mapping[str, pa.Array]) -> pa.Table:
    order = np.arange(len(table))
    order[places] = len(table) + np.arange(len(places))
    for name, values in columns.items():
        both = pa.chunked_array([*table[name].chunks, values.cast(table[name].type)])
        table = table.set_column(table.column_names.index(name), table.field(name), both.take(order))
    return table
