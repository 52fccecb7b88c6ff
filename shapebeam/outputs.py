"""Writing results where the user asks, without ever replacing what is not ours."""

import csv
import io
import re
import tarfile
from collections.abc import Iterable, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from shapebeam.errors import ShapebeamError, UsageError
from shapebeam.storage import Folder, Location, locate, open_binary

MARK = "made by shapebeam"
"""Near the start or the end of every single file that we write."""
SHEET_MARK = f"a contact sheet {MARK}"
"""Marks a picture that is never read as input."""
_MARKER = ".shapebeam"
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


def write_file(location: str, data: bytes) -> None:
    folder, _, name = location.rpartition("/")
    Folder(folder or "/").write(name, data)


def own_folder(path: Location, command: str) -> Folder:
    """A folder that is empty, or was written by the same command. `mark_folder` makes it so."""
    folder = Folder(locate(path))
    if not folder.exists(f"{_MARKER}/{command}"):
        folder.require_empty(f"the output of `shapebeam {command}`", ignoring=f"{_MARKER}/{command}")
    return folder


def mark_folder(folder: Folder, command: str) -> None:
    folder.write(f"{_MARKER}/{command}", MARK.encode())


def png_bytes(image: Image.Image) -> bytes:
    info, buffer = PngInfo(), io.BytesIO()
    info.add_text("Comment", image.info.get("Comment", MARK))
    image.save(buffer, "PNG", pnginfo=info, compress_level=2)
    return buffer.getvalue()


def tar_bytes(files: Iterable[tuple[str, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in files:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def marked_parquet(table: pa.Table) -> bytes:
    buffer = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({"comment": MARK}), buffer)
    return buffer.getvalue()


def csv_bytes(names: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """For spreadsheets, which would run a text that starts like a formula."""

    def cell(value: object) -> object:
        risky = (
            isinstance(value, str)
            and re.match(r"\s*[=+\-@]|[\t\r]", value)
            and not re.fullmatch(r"[-+]\d+\.?\d*", value)
        )
        return f"'{value}" if risky else value

    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([cell(value) for value in row] for row in (names, *rows))
    return text.getvalue().encode("utf-8-sig")


def safe_path(name: str) -> str:
    """A relative path that stays within its folder and that any file system takes."""
    steps = [re.sub(r'[\x00-\x1f\x7f<>:"|?*\\#]|^\.|[. ]$', "_", step) for step in name.split("/") if step]
    return "/".join(step.encode()[:200].decode(errors="ignore") for step in steps) or "_"
