"""What ties shapes together, so that they must lie on one side of a split."""

import pyarrow as pa

from shapebeam.base.errors import ShapebeamError
from shapebeam.collection.filters import column_or_field

COLUMNS = ["id", "source", "member", "label", "fields", "sha256", "page", "object", "object_name", "method", "shape"]
"""What splitting shapes and learning from them need."""


def image_keys(table: pa.Table) -> list[tuple[str, int, int]]:
    """What the objects of one picture and its exact copies share. Outlines in one file are of different things."""
    columns = table.select(["sha256", "page", "object", "method"]).to_pydict().values()
    return [
        (digest, page, number if method == "outline" else 0)
        for digest, page, number, method in zip(*columns, strict=True)
    ]


def group_keys(table: pa.Table, group: str) -> list[str | None]:
    """`S1` and `s1 ` are one specimen, however they were typed."""
    return [value and str(value).strip().casefold() for value in group_values(table, group)]


def group_values(table: pa.Table, group: str) -> list[str | None]:
    values: list[str | None] = column_or_field(table, group).to_pylist()
    if not any(values):
        known = sorted({name for fields in table["fields"][:1000].to_pylist() for name, _ in fields or []})
        hint = f"; there are {', '.join(known)}" if known else ""
        raise ShapebeamError(f"no shape has the field {group!r}{hint}")
    return values
