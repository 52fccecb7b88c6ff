"""From what a user typed to a source's settings."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypedDict, cast

from pydantic import ValidationError

from shapebeam.errors import UsageError, bad_setting
from shapebeam.labels import check_pattern
from shapebeam.labels.catalogue import catalogues_of
from shapebeam.labels.scales import check_scale_column
from shapebeam.schemas.settings import Extraction, Labelling, Selection, Source
from shapebeam.sources.kinds import readable
from shapebeam.sources.masks import is_coco, locate_masks
from shapebeam.sources.scan import stamp_of
from shapebeam.storage import Location, is_remote, locate

Locations = Location | Iterable[Location]


class ReadOptions(TypedDict, total=False):
    """How sources are read. Each is the command-line option of the same name; None means not given."""

    include: Sequence[str] | None
    exclude: Sequence[str] | None
    masks: Location | None
    silhouette: str | None
    invert: bool | None
    segmenter: Location | None
    objects: str | None
    y_up: bool | None
    scale: float | str | None
    scale_bar: str | None
    pattern: str | None
    labels: Locations | None
    join: str | None
    label_column: str | None
    scale_column: str | None


def locations(names: Locations) -> list[str]:
    return list(dict.fromkeys(map(locate, [names] if isinstance(names, str | os.PathLike) else names)))


def make_sources(names: Locations, options: ReadOptions, known: Sequence[Source] = ()) -> list[Source]:
    """The sources named, then the other `known` ones. A known source keeps the settings that are not given."""
    given = _checked(options)
    others = {source.location: source for source in known}
    keys = {source.key for source in known}
    named = []
    for location in locations(names):
        if readable(location) != location:
            raise UsageError(f"the name {readable(location)} is not valid text; name its folder instead")
        key = location
        while key in keys and location not in others:  # A source that has moved away took its key along.
            key += "+"
        source = others.pop(location, None) or Source(location=location, key=key)
        own = given | ({"masks": locate_masks(given["masks"], location)} if given.get("masks") else {})
        named.append(_with_options(source, own).replaced(is_folder=Path(location).is_dir()))
    if not named:
        raise UsageError("name at least one source")
    return with_folder_labels([*stamped(named), *others.values()])


def _checked(options: ReadOptions) -> dict[str, Any]:
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if unknown := set(given) - set(ReadOptions.__annotations__):
        raise UsageError(f"unknown option {min(unknown)!r}")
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


def stamped(sources: Sequence[Source]) -> list[Source]:
    """The sources with digests of their annotations and catalogues as they are now."""
    stamps: dict[tuple[str, ...], str] = {(): ""}
    result = []
    for source in sources:
        masks = source.selection.masks
        coco, catalogues = (masks,) if masks and is_coco(masks) else (), source.labelling.labels
        stamps |= {files: stamp_of(files) for files in (coco, catalogues) if files not in stamps}
        # A bad catalogue stops the job before any work.
        check_scale_column(source.labelling, catalogues_of(source.labelling, stamps[catalogues]))
        same = (source.masks_stamp, source.catalogues_stamp) == (stamps[coco], stamps[catalogues])
        result.append(
            source if same else source.replaced(masks_stamp=stamps[coco], catalogues_stamp=stamps[catalogues])
        )
    return result


def with_folder_labels(sources: Sequence[Source]) -> list[Source]:
    """Several folders of loose images are one class each."""
    several = sum(source.is_folder for source in sources) > 1
    labels = [Path(source.location).name if several and source.is_folder else None for source in sources]
    return [
        source if label == source.folder_label else source.replaced(folder_label=label)
        for source, label in zip(sources, labels, strict=True)
    ]


def read_options(options: Any, *others: type) -> ReadOptions:
    """Those of `options` that are not of the `others` kinds. `make_sources` refuses the unknown."""
    taken = {name for kind in others for name in kind.__annotations__}
    return cast(ReadOptions, {name: value for name, value in options.items() if name not in taken})
