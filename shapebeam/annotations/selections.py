"""ImageJ's selections on a picture: one `.roi` file, or the ROI Manager's zip of them."""

import io
import zipfile
import zlib

from shapebeam.annotations.record import Annotation, Annotations
from shapebeam.base import limits
from shapebeam.base.errors import BadInput
from shapebeam.outlines.imagej import position_of, read_roi


def read_selections(data: bytes) -> Annotations:
    files = _unzipped(data) if data.startswith(b"PK") else [data]
    return Annotations([_annotation(number, file) for number, file in enumerate(files)])


def _unzipped(data: bytes) -> list[bytes]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = [m for m in archive.infolist() if m.filename.lower().endswith(".roi") and "/._" not in m.filename]
        if not members:
            raise ValueError("it is a zip without ImageJ's .roi files")
        if sum(member.file_size for member in members) > limits.OUTLINE_BYTES:
            raise ValueError(f"it unpacks to more than {limits.OUTLINE_BYTES >> 20} MiB")
        return list(map(archive.read, members))
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise ValueError(f"the zip is damaged: {error}") from None


def _annotation(number: int, data: bytes) -> Annotation:
    try:
        outline = read_roi(data)
        return Annotation(number, shape=outline.shape(y_up=False), name=outline.name, position=position_of(data))
    except BadInput as error:
        return Annotation(number, problem=str(error))
