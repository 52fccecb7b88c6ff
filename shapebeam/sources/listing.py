"""The files on storage that a source names. None of them is opened."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from shapebeam.base import storage
from shapebeam.base.ownership import MARKS_FOLDER, is_output
from shapebeam.base.reasons import Reason
from shapebeam.sources.entries import Problem, Span
from shapebeam.sources.kinds import is_system, readable

_BEFORE_MARK = re.compile(r"/[ -\-]")


class File(NamedTuple):
    path: str
    """Relative to the source. Empty if the source is this file; ends in / for a folder that cannot be listed."""
    content: Span | Problem
    stamp: str = ""
    is_output: bool = False
    """Whether it lies in a folder that shapebeam wrote."""


def list_files(location: str, outputs: Sequence[str] = (), with_outputs: bool = False) -> Iterator[File]:
    """The files of a file, folder or glob, in no order. OSError if it is not there.

    This job's `outputs` are left out. So are folders below it that other jobs wrote, unless they are wanted.
    """
    for file in _all_files(location, outputs, with_outputs):
        if with_outputs or not file.is_output:
            yield file


def _all_files(location: str, outputs: Sequence[str], with_outputs: bool) -> Iterator[File]:
    if _is_folder(location):
        yield from _list_folder(location, outputs, with_outputs)
        return
    try:
        found = storage.info(location)
    except (FileNotFoundError, NotADirectoryError):
        if location.startswith("http") or not (glob.has_magic(location) or storage.is_remote(location)):
            raise FileNotFoundError("no such file or folder") from None
    else:
        yield File("", Span(location, found.size), found.stamp)
        return
    files = _list_folder(location, outputs, with_outputs) if storage.is_remote(location) else iter(())
    if first := next(files, None):
        yield from chain([first], files)
    elif glob.has_magic(location):
        root = root_of(location)
        parts = location[len(root) + 1 :].split("/")
        matches = _glob_pattern(parts).match
        yield from (
            file
            for file in _list_folder(root, outputs, with_outputs, parts)
            if matches(file.path) or file.path.endswith("/")
        )


def in_order(files: Iterable[File]) -> list[File]:
    return sorted(files, key=lambda file: file.path)


def root_of(location: str) -> str:
    """The folder that a folder's or glob's members are relative to."""
    while glob.has_magic(location) and not _is_folder(location):
        location = location.rpartition("/")[0]
    return location


def _is_folder(location: str) -> bool:
    return location.count("/") == 2 if storage.is_remote(location) else Path(location).is_dir()


def _glob_pattern(parts: list[str]) -> re.Pattern[str]:
    """Matches the files that a glob names, and all within the folders that it names."""
    pattern = ""
    for part in parts:
        if part == "**":
            pattern += "(?:[^/]+/)*"
        else:
            pieces = re.split(r"(\*|\?|\[[^]]+\])", part)
            wild = {"*": "[^/]*", "?": "[^/]"}
            for i, piece in enumerate(pieces):
                pattern += wild.get(piece, piece.replace("[!", "[^")) if i % 2 else re.escape(piece)
            pattern += "(?:/|$)"
    return re.compile(pattern)


def _list_folder(
    root: str, outputs: Sequence[str], with_outputs: bool, parts: list[str] | None = None
) -> Iterator[File]:
    if storage.is_remote(root):
        return _list_objects(root, outputs)
    ours_on_disk = {(stat.st_dev, stat.st_ino) for stat in map(os.stat, filter(os.path.exists, outputs))}
    return _walk(root or "/", "", frozenset(ours_on_disk), parts or [], with_outputs)


def _list_objects(root: str, outputs: Sequence[str]) -> Iterator[File]:
    """Stores list in the order of names, so an output's mark comes before its files, but for a few odd names."""
    avoided, marked, early = tuple(f"{output}/" for output in outputs), tuple[str, ...](), list[File]()
    for found in storage.Folder(root).files():
        folder, mark, _ = found.path.partition(f"/{MARKS_FOLDER}/")
        if mark and not found.path.startswith(marked):
            marked += (f"{folder}/",)
        if not f"{root}/{found.path}/".startswith(avoided):
            file = File(
                found.path, Span(f"{root}/{found.path}", found.size), found.stamp, found.path.startswith(marked)
            )
            if _BEFORE_MARK.search(found.path):
                early.append(file)
            else:
                yield file
    yield from (file._replace(is_output=file.path.startswith(marked)) for file in early)


def _walk(
    folder: str, prefix: str, avoided: frozenset[tuple[int, int]], parts: list[str], with_outputs: bool
) -> Iterator[File]:
    """Links are followed, except back into a folder above. Only folders that fit a glob's `parts` are entered."""
    here = Path(folder).stat()
    avoided |= {(here.st_dev, here.st_ino)}
    fits = _glob_pattern(parts[:1]).match
    with os.scandir(folder) as children:
        for child in children:
            path, is_folder = prefix + child.name, False
            if parts and not fits(child.name):
                continue
            try:
                is_folder, stat = child.is_dir(), child.stat()
                if (stat.st_dev, stat.st_ino) in avoided:
                    continue
                if is_folder and not is_system(child.name):
                    below = _walk(child.path, path + "/", avoided, [] if "**" in parts[:1] else parts[1:], with_outputs)
                    if not is_output(child.path):
                        yield from below
                    elif with_outputs:
                        yield from (file._replace(is_output=True) for file in below)
                elif child.is_file():
                    yield File(readable(path), Span(child.path, stat.st_size), storage.stamp_of_stat(stat))
            except OSError as error:
                # A dead link without a suffix may be a disk that is not mounted.
                is_folder = is_folder or (child.is_symlink() and "." not in child.name)
                problem = Problem(Reason.UNREADABLE, error.strerror or str(error))
                yield File(readable(path) + ("/" if is_folder else ""), problem)
