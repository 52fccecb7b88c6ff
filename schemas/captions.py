"""What a shape is called wherever people read it."""

from collections.abc import Mapping
from typing import Any

PLACE = ("member", "page", "object", "object_name")
"""The columns that tell the shapes of a source apart."""


def caption(row: Mapping[str, Any]) -> str:
    """From the columns `PLACE`. Pages and objects have the numbers that the table gives them, from 0."""
    name = row.get("object_name") or (f"object {row['object']}" if row["object"] else None)
    return ", ".join(filter(None, [row["member"], f"page {row['page']}" if row["page"] else None, name]))


def file_size(row: Mapping[str, Any]) -> str:
    """A picture's pixels and bytes, as far as they are known."""
    pixels = f"{row['width']} x {row['height']}" if row["width"] else None
    return ", ".join(filter(None, [pixels, f"{row['bytes']:,} bytes" if row["bytes"] else None]))
