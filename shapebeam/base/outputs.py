"""The bytes of the pictures, tables and archives that commands write."""

import csv
import io
import re
import tarfile
from collections.abc import Iterable, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from shapebeam.base.ownership import MARK
from shapebeam.base.storage import Folder


def write_file(location: str, data: bytes) -> None:
    folder, _, name = location.rpartition("/")
    Folder(folder or "/").write(name, data)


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
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [cell(value) for value in row] for row in chain([names], rows)
    )
    return text.getvalue().encode("utf-8-sig")


def unescaped(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip()[:1] in tuple("=+-@") else cell


def safe_path(name: str) -> str:
    """A relative path that stays within its folder and that any file system takes."""
    steps = [re.sub(r'[\x00-\x1f\x7f<>:"|?*\\#]|^\.|[. ]$', "_", step) for step in name.split("/") if step]
    return "/".join(step.encode()[:200].decode(errors="ignore") for step in steps) or "_"
