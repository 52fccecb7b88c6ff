"""A file to read, and where its bytes are."""

import io
import struct
import zipfile
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.schemas.settings import Source
from shapebeam.schemas.tables import Failure, hash63


class Problem(NamedTuple):
    """Stands where the bytes would, when they cannot be had."""

    code: Reason
    reason: str


class Zipped(NamedTuple):
    method: int
    size: int
    crc: int


class Span(NamedTuple):
    """Bytes that any worker can fetch: a whole file, or a member within an archive."""

    location: str
    size: int
    offset: int | None = None
    zipped: Zipped | None = None
    stamp: str | None = None
    """Of the archive when it was listed. Offsets mean nothing in another."""

    def read(self, archive: IO[bytes]) -> bytes:
        archive.seek(self.offset or 0)
        if self.zipped is None:
            data = archive.read(self.size)
            if len(data) < self.size:
                raise BadInput(Reason.DAMAGED_ARCHIVE, "the archive ends within this file")
            return data
        # Opening the archive with zipfile would parse its whole directory again for every unit.
        archive.seek(sum(struct.unpack("<26xHH", archive.read(30))), io.SEEK_CUR)
        member = zipfile.ZipInfo()
        member.compress_type, member.compress_size, member.CRC = self.zipped
        member.file_size = self.size
        return zipfile.ZipExtFile(archive, "r", member).read(self.size + 1)


Content = Span | bytes | Problem


def size_of(content: Content) -> int:
    return content.size if isinstance(content, Span) else len(content) if isinstance(content, bytes) else 0


@dataclass(frozen=True, slots=True)
class Entry:
    source: Source
    file: str
    """The file on storage that holds it, relative to the source. Empty if the source is that file."""
    stamp: str
    member: str
    content: Content
    repeat: int = 0
    """How many members of the same name came before it."""
    sidecar: dict[str, str] = field(default_factory=dict)
    spooled_sidecar: Span | None = None
    """Where the sidecar waits as JSON, while the entry is on its way to a worker."""
    masks: tuple[Content, ...] = ()
    """Its mask or its annotations, or a mask for each of its pages."""
    classes: tuple[str, ...] = ()
    """The names of the classes that its annotations give by number."""
    reached: int = 0
    """How far into its file the listing had come, for estimates of the time left."""
    sha256: str = ""
    """Of the file and its mask, once they are fetched."""

    @property
    def content_key(self) -> int:
        """The same for the same bytes read with the same settings."""
        return hash63(self.sha256, self.source.extracting)

    @property
    def size(self) -> int:
        return size_of(self.content) + sum(map(size_of, self.masks))

    def failure(self, stage: str, code: Reason, reason: str) -> Failure:
        return Failure(self.source.location, self.file, self.member, stage, code, reason)
