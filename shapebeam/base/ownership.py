"""Whether an output is shapebeam's own. Nothing else is ever replaced, and nothing of ours is read as input."""

import io
import re
from contextlib import suppress
from pathlib import Path

from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.storage import Folder, Location, is_remote, locate, open_binary

MARK = "made by shapebeam"
"""Near the start or the end of every single file that we write."""
SHEET_MARK = f"a contact sheet {MARK}"
"""Marks a picture that is never read as input."""
MARKS_FOLDER = ".shapebeam"
"""Within a command's output, with a file named after the command."""
COLLECTION_MARK = "store/collection.json"
_LOOK = 1 << 18


def own_file(path: Location, *suffixes: str) -> str:
    """The location of a file that may be written. Call it before the work, so that a refusal is quick."""
    location = locate(path)
    if suffixes and not location.lower().endswith(suffixes):
        raise UsageError(f"the name of {path} should end in {' or '.join(suffixes)}")
    with suppress(FileNotFoundError), open_binary(location) as file:
        start = file.read(_LOOK)
        file.seek(max(file.seek(0, io.SEEK_END) - _LOOK, 0))
        if MARK.encode() not in start + file.read():
            raise ShapebeamError(f"{location} exists and is not shapebeam's; choose another name")
    return location


def foreign_file(folder: Folder, ours: str, under: str = "") -> str | None:
    """The first file below `under` whose path the pattern `ours` does not match. Half-written files are ours."""
    paths = (file.path for file in folder.files(under))
    return next((path for path in paths if not re.fullmatch(rf"({ours})(#\d+)?|(.*/)?\.DS_Store", path)), None)


def require_free(folder: Folder, kind: str, first_file: str) -> None:
    """Refuse a folder that holds anything but the first file that we write. `kind` is what else it might have been."""
    if not is_remote(folder.location) and Path(folder.location).is_file():
        raise ShapebeamError(f"{folder.location} is a file; choose a folder for --out")
    if foreign_file(folder, re.escape(first_file)):
        raise ShapebeamError(f"{folder.location} is not empty and is not {kind}; choose another --out")


def own_folder(path: Location, command: str) -> Folder:
    """A folder that is empty, or was written by the same command. `mark_folder` makes it so."""
    folder = Folder(locate(path))
    if not is_marked(folder, command):
        require_free(folder, f"the output of `shapebeam {command}`", f"{MARKS_FOLDER}/{command}")
    return folder


def mark_folder(folder: Folder, command: str) -> None:
    folder.write(f"{MARKS_FOLDER}/{command}", MARK.encode())


def is_marked(folder: Folder, command: str) -> bool:
    return folder.exists(f"{MARKS_FOLDER}/{command}")


def is_output(folder: str) -> bool:
    """Whether any command wrote this folder on disk."""
    return any(Path(folder, mark).exists() for mark in (MARKS_FOLDER, COLLECTION_MARK))
