"""The members of a file, through any compression and nested archives, without unpacking it whole."""

import bz2
import gzip
import lzma
import stat
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import zstandard

from shapebeam.base import limits, storage
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.schemas.settings import Selection
from shapebeam.sources.entries import Content, Problem, Span, Zipped
from shapebeam.sources.kinds import Kind, is_wanted, kind_of, readable, suffix_of, unwrapped
from shapebeam.sources.tars import tar_members
from shapebeam.sources.zips import follows_another_zip, zip_name

Members = Iterator[tuple[str, Content]]
Keep = Callable[[str], bool]
"""Says which members are masks or annotations, and so are wanted as they are."""
EXCLUDED = "excluded"
READ_ERRORS = (
    *(BadInput, OSError, EOFError, ValueError, NotImplementedError, struct.error),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstandard.ZstdError),
)


def _open_zstd(raw: IO[bytes]) -> Any:
    return zstandard.ZstdDecompressor(max_window_size=1 << 31).stream_reader(raw, read_across_frames=True)


_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
    # pzstd starts with one of the sixteen kinds of frame that hold no data.
    **{struct.pack("<I", 0x184D2A50 + kind): _open_zstd for kind in range(16)},
}
_TOO_LARGE = Problem(Reason.TOO_LARGE, f"the file is larger than the limit of {limits.MEMBER_BYTES >> 20} MiB")


def keep_nothing(member: str) -> bool:
    return False


def problem_of(error: Exception) -> Problem:
    if isinstance(error, BadInput):
        return Problem(error.code, str(error))
    if isinstance(error, NotImplementedError):
        return Problem(Reason.UNSUPPORTED, str(error))
    if isinstance(error, OSError) and (error.errno or error.__cause__):  # The storage failed, not the content.
        return Problem(Reason.UNREADABLE, error.strerror or str(error))
    return Problem(Reason.DAMAGED_ARCHIVE, f"the archive is damaged or cut short: {error}")


def is_streamed(span: Span) -> bool:
    """Whether the file can only be read from its start."""
    with storage.open_binary(span.location) as stream:
        return stream.read(6).startswith(tuple(_DECOMPRESSORS))


class _Expanded(Exception):
    pass


@dataclass
class Walk:
    """One pass over a file. Members of a plain tar or a zip come as spans, the others as bytes."""

    span: Span
    stamp: str
    selection: Selection
    skipped: Counter[str]
    keep: Keep = keep_nothing
    _unpacked: int = 0
    _file: IO[bytes] | None = None

    def reached(self, content: Content) -> int:
        if isinstance(content, Span) and content.offset is not None:
            return content.offset + (content.zipped or content).size
        return self._file.tell() if self._file and not self._file.closed else self.span.size

    def members(self, name: str, prefix: str) -> Members:
        """`name` is the file's own; `prefix` goes before the names within it."""
        if kind_of(name) != Kind.ARCHIVE and unwrapped(name) == name:
            yield name, self.span if self.span.size <= limits.MEMBER_BYTES else _TOO_LARGE
            return
        try:
            yield from self._open(partial(storage.open_binary, self.span.location), name, prefix, 0)
        except _Expanded:
            yield name, Problem(Reason.TOO_LARGE, f"it unpacks to more than {limits.EXPANSION} times its size")

    def _open(self, opener: Callable[[], Any], name: str, prefix: str, depth: int) -> Members:
        try:
            with opener() as raw:
                self._file = self._file or raw
                # Names lie about compression, as browsers unpack downloads without renaming them.
                magic = raw.peek(6)[:6]
                stream = next((open_(raw) for key, open_ in _DECOMPRESSORS.items() if magic.startswith(key)), raw)
                direct = depth == 0 and stream is raw
                if kind_of(name) != Kind.ARCHIVE:
                    data = stream.read(limits.MEMBER_BYTES + 1)
                    self._count(len(data))
                    yield name, data if len(data) <= limits.MEMBER_BYTES else _TOO_LARGE
                elif suffix_of(name) in ("7z", "rar"):
                    yield name, Problem(Reason.UNSUPPORTED, "repack 7z and RAR archives as zip or tar")
                elif depth >= limits.NESTING:
                    yield name, Problem(Reason.TOO_DEEP, f"archives are nested more than {limits.NESTING} deep")
                elif magic.startswith((b"PK\3\4", b"PK\5\6")) or suffix_of(unwrapped(name)) == "zip":
                    yield from self._zip(stream, prefix, depth, direct)
                else:
                    yield from self._tar(stream, prefix, depth, direct)
        except READ_ERRORS as error:
            yield name, problem_of(error)

    def _tar(self, stream: IO[bytes], prefix: str, depth: int, direct: bool) -> Members:
        for tar, member in tar_members(stream):
            if member.isfile():
                span = None
                if direct and not member.issparse():
                    if member.offset_data + member.size > self.span.size:
                        raise EOFError(f"it ends within {readable(member.name)}")
                    span = Span(self.span.location, member.size, member.offset_data, None, self.stamp)
                opener = partial(tar.extractfile, member)
                yield from self._member(prefix, member.name, member.size, span, opener, depth)
            elif not member.isdir():
                self.skipped["link"] += 1

    def _zip(self, stream: IO[bytes], prefix: str, depth: int, direct: bool) -> Members:
        with tempfile.SpooledTemporaryFile(64 << 20) as copy:
            while not direct and (chunk := stream.read(1 << 20)):  # Its directory is at the end.
                self._count(copy.write(chunk))
            archive = zipfile.ZipFile(stream if direct else copy)
            for member in archive.infolist():
                if stat.S_ISLNK(member.external_attr >> 16):
                    self.skipped["link"] += 1
                elif not member.filename.endswith(("/", "\\")):
                    zipped = Zipped(member.compress_type, member.compress_size, member.CRC)
                    span = Span(self.span.location, member.file_size, member.header_offset, zipped, self.stamp)
                    locked = Problem(Reason.UNSUPPORTED, "the file is encrypted") if member.flag_bits & 1 else None
                    place, opener = locked or (span if direct else None), partial(archive.open, member)
                    yield from self._member(prefix, zip_name(member), member.file_size, place, opener, depth)
            if follows_another_zip(archive):
                raise BadInput(Reason.DAMAGED_ARCHIVE, "it is several zips joined, of which only the last can be read")

    def _member(
        self, prefix: str, path: str, size: int, place: Content | None, opener: Callable[[], Any], depth: int
    ) -> Members:
        steps = readable(path).replace("\\", "/").split("/")
        name = prefix + "/".join(step for step in steps if step not in ("", "."))
        kind = kind_of(name)
        if kind != Kind.SYSTEM and self.keep(name):
            kind = Kind.IMAGE  # Whatever it is, it is handed on whole, as an image is.
        packed = kind == Kind.ARCHIVE or unwrapped(name) != name
        self._count(0 if place and not packed and size > limits.MEMBER_BYTES else size + 512)
        if why := reason_to_skip(name, kind, self.selection):
            self.skipped[why] += 1
        elif kind == Kind.SIDECAR and size > limits.SIDECAR_BYTES:
            self.skipped[f".{suffix_of(name)}"] += 1
        elif isinstance(place, Problem):
            yield name, place
        elif packed:
            yield from self._open(opener, name, name + "/", depth + 1)
        elif size > limits.MEMBER_BYTES:
            yield name, _TOO_LARGE
        elif place and kind != Kind.SIDECAR:
            yield name, place
        else:
            with opener() as stream:
                yield name, stream.read(size + 1)

    def _count(self, size: int) -> None:
        self._unpacked += size
        if self._unpacked > limits.MEMBER_BYTES + limits.EXPANSION * self.span.size + (1 << 20):
            raise _Expanded


def reason_to_skip(member: str, kind: Kind, selection: Selection) -> str | None:
    """The heading under which a file is counted instead of read."""
    if kind == Kind.SYSTEM:
        return "system"
    if kind == Kind.OTHER:
        return f".{suffix}" if (suffix := suffix_of(member)) else "no extension"
    return None if is_wanted(member, kind, selection) else EXCLUDED
