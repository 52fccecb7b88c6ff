"""Scales that come from a catalogue's column, or from any other field."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import pyarrow as pa

from shapebeam.base.errors import ShapebeamError
from shapebeam.geometry.shapes import Shapes
from shapebeam.geometry.sizes import size_columns
from shapebeam.labels.catalogue import Catalogue
from shapebeam.labels.tables import plain_name
from shapebeam.schemas.settings import Labelling
from shapebeam.schemas.units import COORDINATE, PIXEL, Scale, per_pixel


def _cell(fields: dict[str, str], column: str) -> tuple[str, str] | None:
    """The heading as it is written, and the value."""
    return next((item for item in fields.items() if plain_name(item[0]) == plain_name(column)), None)


def check_scale_column(labelling: Labelling, catalogues: Sequence[Catalogue]) -> None:
    """Raise ShapebeamError if the catalogues lack the column, or none of its cells is a scale."""
    if not (column := labelling.scale_column) or not catalogues:
        return
    having = [catalogue for catalogue in catalogues if catalogue.keys and _cell(catalogue.values([0]), column)]
    if not having and not labelling.pattern:
        raise ShapebeamError(f"no catalogue has the column {column!r}")
    lines = (catalogue.values([line]) for catalogue in having for line in range(len(catalogue.keys)))
    cells = filter(None, (_cell(line, column) for line in lines))
    problem = None
    for heading, value in cells:
        try:
            per_pixel(heading, value)
            return
        except ValueError as error:
            problem = problem or (value and error)
    if problem:
        raise ShapebeamError(
            f"the column {column!r} holds no scales: {problem}. Head it as in pixels_per_mm, um_per_pixel or dpi"
        )


def scale_of(own: Scale | None, fields: dict[str, str], column: str | None) -> Scale | None:
    if column is None:
        return own
    if cell := _cell(fields, column):
        with suppress(ValueError):
            return per_pixel(*cell)
    return None if own in (PIXEL, COORDINATE) else own


def rescaled(table: pa.Table, fields: Iterable[dict[str, str]], columns: Sequence[str | None]) -> pa.Table:
    """The table with the sizes that its fields give. `columns` names the field of each row's scale, if it has one."""
    own = [value and Scale(**value) for value in table["own_scale"].to_pylist()]
    scales = list(map(scale_of, own, fields, columns))
    stored = zip(table["scale"].to_pylist(), table["unit"].to_pylist(), strict=True)
    if all((scale or (None, None)) == now for scale, now in zip(scales, stored, strict=True)):
        return table
    for name, column in size_columns(Shapes.from_arrow(table["shape"]), scales).items():
        table = table.set_column(table.column_names.index(name), name, column)
    return table
