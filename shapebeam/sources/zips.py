"""What zipfile leaves open: names that are the same under every version of Python, and zips that were joined."""

import struct
import zipfile
import zlib

from shapebeam.base.delimited import decode

_UTF_8_FLAG = 0x800
_END_RECORD = 22  # Bytes.
_UNICODE_PATH = 0x7075


def zip_name(member: zipfile.ZipInfo) -> str:
    """Unless a flag says that a name is UTF-8, it may still be, as macOS writes it, or in the old code page."""
    stored = member.orig_filename.encode("utf-8" if member.flag_bits & _UTF_8_FLAG else "cp437")
    name = _unicode_path(member.extra, stored) or stored
    return (name.decode() if name.isascii() else decode(name, "cp437")).partition("\0")[0]


def _unicode_path(extra: bytes, stored: bytes) -> bytes | None:
    """The name that Windows programs add for one in a local code page. zipfile reads it only from Python 3.12."""
    start = 0
    while start + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, start)
        field = extra[start + 4 : start + 4 + size]
        # The checksum shows that the member was not renamed since.
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BL", 1, zlib.crc32(stored)):
            return field[5:]
        start += 4 + size
    return None


def follows_another_zip(archive: zipfile.ZipFile) -> bool:
    """zipfile passes over whatever comes first, as it takes that for a program that unpacks the rest."""
    start = min((member.header_offset for member in archive.infolist()), default=0)
    if start < _END_RECORD or archive.fp is None:
        return False
    archive.fp.seek(start - _END_RECORD)
    return archive.fp.read(4) == b"PK\5\6"
