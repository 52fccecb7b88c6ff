"""Files that say how to read the masks: the names of YOLO's classes, and the list that `segment` leaves."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from shapebeam.annotations.yolo import class_names
from shapebeam.base import limits
from shapebeam.base.delimited import decode, separator_of, split
from shapebeam.base.errors import OutOfReach, unreadable
from shapebeam.base.outputs import unescaped
from shapebeam.sources.entries import Entry, Problem
from shapebeam.sources.kinds import suffix_of
from shapebeam.sources.units import fetch

MASK_LIST = "_masks.csv"
_USUAL_NAMES = ("data.yaml", "dataset.yaml", "classes.txt", "obj.names")
_FOLDERS_ABOVE = 2  # As from images/train to the data set.


def bytes_of(entry: Entry) -> bytes:
    (content,) = (fetched.content for fetched in fetch((entry,)))
    if isinstance(content, Problem):
        raise OutOfReach(f"cannot read {entry.member} in {entry.source.location}: {content.reason}")
    assert isinstance(content, bytes)
    return content


def may_name_classes(member: str) -> bool:
    return suffix_of(member) in ("yaml", "yml", "names") or posixpath.basename(member).lower() == "classes.txt"


class ClassNames:
    def __init__(self, files: Iterable[Entry], root: str) -> None:
        """`root` is the folder that the files' members are within."""
        self._root = root
        self._files = defaultdict(list)
        for file in sorted(files, key=lambda file: posixpath.basename(file.member) not in _USUAL_NAMES):
            if file.size <= limits.SIDECAR_BYTES:
                self._files[posixpath.dirname(file.member)].append(file)
        self._known: dict[str, tuple[str, ...]] = {}

    def of(self, folder: str) -> tuple[str, ...]:
        """Those that are nearest, in this folder of labels or above it."""
        if folder not in self._known:
            own = _first((file.member, bytes_of(file)) for file in self._files[folder])
            self._known[folder] = own or (self.of(posixpath.dirname(folder)) if folder else _first(self._above()))
        return self._known[folder]

    def _above(self) -> Iterator[tuple[str, bytes]]:
        folders = Path(self._root).parents[:_FOLDERS_ABOVE] if self._root.startswith("/") else ()
        for folder in folders:
            usual = [folder / name for name in _USUAL_NAMES]
            for path in [*usual, *sorted(folder.glob("*.yaml"))]:
                is_small = path.is_file() and path.stat().st_size <= limits.SIDECAR_BYTES
                if is_small and (path in usual or b"train:" in path.read_bytes()):
                    yield str(path), path.read_bytes()


def _first(files: Iterable[tuple[str, bytes]]) -> tuple[str, ...]:
    for name, data in files:
        try:
            if names := class_names(data, suffix_of(name) in ("yaml", "yml")):
                return names
        except ValueError as error:
            if b"names" in data:
                raise unreadable(name, error) from None
    return ()


class ListedMasks:
    """`segment` must rename some masks: those of pages, of photos that share a stem, and with odd characters."""

    def __init__(self, lists: Iterable[Entry]) -> None:
        self._by_path: dict[str, dict[int, str]] = defaultdict(dict)
        self._paths: dict[str, set[str]] = defaultdict(set)
        for entry in lists:
            text = decode(bytes_of(entry))
            rows = (list(map(unescaped, cells)) for _, cells in split(text, separator_of(text)))
            header = next(rows, [])
            for row in (dict(zip(header, cells, strict=False)) for cells in rows):
                if row.get("mask") and row.get("page", "").isdecimal() and "member" in row:
                    path = f"{row.get('source')}/{row['member']}"
                    self._by_path[path][int(row["page"])] = posixpath.join(posixpath.dirname(entry.member), row["mask"])
                    self._paths[row["member"]].add(path)

    def pictures(self) -> dict[str, tuple[str, str, int]]:
        """The source, member and page that each mask is of."""
        listed = ((member, path) for member, paths in self._paths.items() for path in paths)
        return {
            mask: (path.removesuffix(f"/{member}"), member, page)
            for member, path in listed
            for page, mask in self._by_path[path].items()
        }

    def of(self, photo: Entry) -> dict[int, str]:
        """The members that hold its masks, by page. If its source has moved, its member alone may tell."""
        path, namesakes = f"{photo.source.location}/{photo.member}", self._paths.get(photo.member, set())
        return self._by_path.get(path) or (self._by_path[min(namesakes)] if len(namesakes) == 1 else {})
