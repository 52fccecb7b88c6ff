"""Keeping a collection's record of its sources true: their catalogues' stamps, their labels and their places."""

from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path

from shapebeam.labels.catalogue import catalogues_of
from shapebeam.labels.scales import check_scale_column
from shapebeam.schemas.settings import Source
from shapebeam.sources.listing import list_files, root_of
from shapebeam.sources.masks.template import Template, is_coco
from shapebeam.sources.scan import stamp_of


class Stamps:
    """Digests of annotations and catalogues. Each file is read once, however many sources share it."""

    def __init__(self) -> None:
        self._digests: dict[tuple[str, ...], str] = {(): ""}

    def _of(self, files: tuple[str, ...]) -> str:
        if files not in self._digests:
            self._digests[files] = stamp_of(files)
        return self._digests[files]

    def renewed(self, source: Source, check: bool = False) -> Source:
        """The source with the digests of now. Catalogues are parsed only if they have changed, or to `check` them.

        Raises OutOfReach if one of the files is.
        """
        masks = source.selection.masks
        stamps = {
            "masks_stamp": self._of((masks,) if masks and is_coco(masks) else ()),
            "catalogues_stamp": self._of(source.labelling.labels),
        }
        is_same = all(getattr(source, name) == stamp for name, stamp in stamps.items())
        source = source if is_same else source.replaced(**stamps)
        if check or not is_same:
            check_scale_column(source.labelling, catalogues_of(source))
        return source


def with_folder_labels(sources: Sequence[Source]) -> list[Source]:
    """Several folders of loose images are one class each."""
    several = sum(source.is_folder for source in sources) > 1
    labels = [Path(source.location).name if several and source.is_folder else None for source in sources]
    return [
        source if label == source.folder_label else source.replaced(folder_label=label)
        for source, label in zip(sources, labels, strict=True)
    ]


def moved(source: Source, to: str) -> Source:
    """The source at a new place, with the catalogues and masks that have moved along with it."""

    def follow(location: str) -> str:
        old, new = root_of(source.location), root_of(to)
        if location.startswith(f"{old}/"):
            return new + location[len(old) :]
        # A file beside or above the source has moved if it is gone, and is now in the same place relative to it.
        while not location.startswith(f"{old}/") and "/" in old and "/" in new:
            old, new = old.rpartition("/")[0], new.rpartition("/")[0]
        guess = new + location[len(old) :]
        return guess if not _exists(location) and _exists(guess) else location

    masks = source.selection.masks
    if masks and is_coco(masks):
        masks = follow(masks)
    elif masks and (folder := Template(masks).outside):
        masks = follow(folder) + masks[len(folder) :]
    return source.replaced(
        location=to,
        labelling=source.labelling.replaced(labels=tuple(map(follow, source.labelling.labels))),
        selection=source.selection.replaced(masks=masks),
    )


def _exists(location: str) -> bool:
    with suppress(OSError):
        return next(list_files(location), None) is not None
    return False


def free_key(location: str, taken: Container[str]) -> str:
    """A source that has moved away took its key along, so whatever takes its place needs another."""
    while location in taken:
        location += "+"
    return location
