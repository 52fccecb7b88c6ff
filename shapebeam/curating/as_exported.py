"""The hidden cell in which a line remembers its values, so that a change is known however old the export is."""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import NamedTuple

AS_EXPORTED = "as_exported"
_MOST_BYTES = 1 << 24


class Exported(NamedTuple):
    id: int
    values: dict[str, str]
    """By heading, without the empty ones."""


def packed(identity: int, values: Mapping[str, str | None]) -> str:
    """Nothing that a spreadsheet would take for a number, or that Find and Replace would meet."""
    text = json.dumps([identity, {name: value for name, value in values.items() if value}], separators=(",", ":"))
    return "#" + base64.b64encode(zlib.compress(text.encode())).decode()


def unpacked(cell: str) -> Exported:
    """Raises ValueError if the cell was changed."""
    try:
        stream = zlib.decompressobj()
        identity, values = json.loads(stream.decompress(base64.b64decode(cell.removeprefix("#")), _MOST_BYTES))
        return Exported(int(identity), {str(name): str(value) for name, value in values.items()})
    except (ValueError, TypeError, AttributeError, zlib.error):
        raise ValueError(f"its cell {AS_EXPORTED} was changed, perhaps by Replace All; empty that cell") from None
