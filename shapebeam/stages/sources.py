"""From what a user typed to a source's settings."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from shapebeam.base.errors import UsageError, bad_setting
from shapebeam.base.storage import is_remote, locate
from shapebeam.collection.planning.sources import Stamps, free_key, with_folder_labels
from shapebeam.labels import check_pattern
from shapebeam.schemas.options import Locations, ReadOptions
from shapebeam.schemas.settings import Extraction, Labelling, Selection, Source
from shapebeam.sources.kinds import readable
from shapebeam.sources.masks.template import locate_masks

IN_MEMORY = "memory:"
"""Starts the location of a source whose rows a user's pipeline made from memory. It has no files to follow."""


def locations(names: Locations, of_memory: bool = False) -> list[str]:
    """With `of_memory`, a name may also be that of a source in memory."""
    listed: Iterable[Any] = names if isinstance(names, Iterable) and not isinstance(names, str | bytes) else [names]
    found = (name if of_memory and str(name).startswith(IN_MEMORY) else locate(name) for name in listed)
    return list(dict.fromkeys(found))


def make_sources(names: Locations, options: ReadOptions, known: Sequence[Source] = ()) -> list[Source]:
    """The sources named, then the other `known` ones. A known source keeps the settings that are not given.

    A named source whose catalogue or annotations cannot be read stops the job before any work.
    """
    given = checked_options(options)
    others = {source.location: source for source in known}
    keys = {source.key for source in known}
    named = []
    for location in locations(names):
        if readable(location) != location:
            raise UsageError(f"the name {readable(location)} is not valid text; name its folder instead")
        source = others.pop(location, None) or Source(location=location, key=free_key(location, keys))
        own = given | ({"masks": locate_masks(given["masks"], location)} if given.get("masks") else {})
        # A folder that is unmounted just now is still one, or the labels that folders give would go.
        is_folder = Path(location).is_dir() if Path(location).exists() else source.is_folder
        named.append(_with_options(source, own).replaced(is_folder=is_folder))
    if not named:
        raise UsageError("name at least one source")
    stamps, before = Stamps(), {source.location: source for source in known}
    return with_folder_labels(
        [*(stamps.renewed(source, check=source != before.get(source.location)) for source in named), *others.values()]
    )


def memory_source(name: str, options: ReadOptions) -> Source:
    """The source of what comes from a program's memory, and from no file."""
    return Stamps().renewed(_with_options(Source(location=name, key=name), checked_options(options)), check=True)


def checked_options(options: ReadOptions) -> dict[str, Any]:
    given = options.given()
    # An empty text takes a recorded option back.
    for name in given.keys() & {"include", "exclude", "labels"}:
        given[name] = list(filter(None, [given[name]] if isinstance(given[name], str | os.PathLike) else given[name]))
    given |= {name: None for name, value in given.items() if value == ""}
    if given.get("scale") and given.get("scale_bar"):
        raise UsageError("give --scale or --scale-bar, not both")
    if given.get("scale") or given.get("scale_bar"):  # Either replaces the other, if that was recorded.
        given = {"scale": None, "scale_bar": None} | given
    if given.get("pattern"):
        check_pattern(given["pattern"])
    if "labels" in given:
        given["labels"] = locations(given["labels"])
    if given.get("masks"):
        given["masks"] = os.fspath(given["masks"])
    if given.get("segmenter"):
        name = os.fspath(given["segmenter"])
        given["segmenter"] = locate(name) if not is_remote(name) and Path(name).is_dir() else name
    return given


def _with_options(source: Source, given: dict[str, Any]) -> Source:
    groups: dict[str, Selection | Extraction | Labelling] = {
        name: getattr(source, name) for name in ("selection", "extraction", "labelling")
    }
    try:
        changed = {
            name: group.replaced(**{key: given[key] for key in type(group).model_fields if key in given})
            for name, group in groups.items()
        }
    except ValidationError as error:
        raise bad_setting(error) from None
    return source.replaced(**changed)
