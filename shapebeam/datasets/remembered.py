"""The options that a data set's sources were read with, kept without any path of this machine."""

import json
import posixpath
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from shapebeam.base.errors import UsageError
from shapebeam.base.storage import is_remote
from shapebeam.schemas.settings import Source

_PATHS = ("labels", "masks", "segmenter")
_BESIDE = "<beside the source>/"
_ELSEWHERE = "<elsewhere>"


def remember(sources: Sequence[Source]) -> str:
    """A file within the folder that holds the first source is known by its way from there. Others are not known."""
    first = min(sources, key=lambda source: source.location)
    folder, options = posixpath.dirname(first.location) + "/", first.options

    def portable(path: str) -> str:
        if not (path.startswith("/") or is_remote(path)):
            return path
        return _BESIDE + path.removeprefix(folder) if path.startswith(folder) and folder != "/" else _ELSEWHERE

    for name in options.keys() & _PATHS:
        options[name] = list(map(portable, options[name])) if name == "labels" else portable(options[name])
    return json.dumps(options)


def recalled(earlier: pa.Table | None, given: dict[str, Any], named: Sequence[str]) -> dict[str, Any]:
    """The options that are given, and the earlier run's for the rest."""
    stored = json.loads(earlier.schema.metadata.get(b"reading", b"{}")) if earlier is not None else {}
    if given.keys() & {"scale", "scale_bar"}:  # Either replaces the other.
        stored = {name: value for name, value in stored.items() if name not in ("scale", "scale_bar")}

    def located(name: str, path: str) -> str:
        if path == _ELSEWHERE:
            raise UsageError(f"this data set was made with --{name}; give that again, or --{name} '' to do without")
        return path.replace(_BESIDE, posixpath.dirname(min(named)) + "/", 1)

    for name in (stored.keys() & _PATHS) - given.keys():
        paths = stored[name]
        stored[name] = [located(name, path) for path in paths] if name == "labels" else located(name, paths)
    return stored | given
