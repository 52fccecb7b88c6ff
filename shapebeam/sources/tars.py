"""Tar headers, read so that damage never passes for the archive's end."""

import tarfile
from collections.abc import Iterator
from typing import IO, Self

_END_MARK = 2 * tarfile.BLOCKSIZE
_RECORDS = (tarfile.RECORDSIZE, *(blocks * tarfile.BLOCKSIZE for blocks in (64, 126, 128, 256, 512, 1024, 2048)))
"""The sizes to a multiple of which programs pad an archive."""


class _Tar(tarfile.TarFile):
    zeros = 0
    """The bytes of zeros that were read since the last member."""
    start = 0
    """Where the present archive starts, among several that were joined."""

    def is_padding(self, spare_records: int = 0) -> bool:
        length, zeros = self.offset - self.start, self.zeros - _END_MARK
        fills_record = any(length % record == 0 and zeros < record + spare_records * _RECORDS[0] for record in _RECORDS)
        return zeros == 0 or (zeros > 0 and fills_record)

    def damage(self) -> tarfile.ReadError:
        return tarfile.ReadError(f"it has zeros where a header should be, at byte {self.offset - self.zeros}")


class _Header(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        assert isinstance(tar, _Tar)
        start, follows_archive = tar.offset, tar.is_padding()
        try:
            header = super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            _check_end(tar, error)
            raise
        if follows_archive:
            tar.zeros, tar.start = 0, start
        elif tar.zeros:
            raise tar.damage()
        return header


def _check_end(tar: _Tar, error: tarfile.HeaderError) -> None:
    """Raise ReadError unless the block that is no header is padding, or the padding is over."""
    kind = type(error).__name__  # The classes are not public.
    if not tar.zeros and kind != "EOFHeaderError":
        raise tarfile.ReadError(str(error)) from None
    if kind == "EOFHeaderError" and tar.zeros < max(_RECORDS) + _END_MARK:
        tar.zeros += tarfile.BLOCKSIZE
    # `tar --concatenate` leaves a record more than it needs.
    elif kind == "InvalidHeaderError" or not (tar.zeros < _END_MARK or tar.is_padding(spare_records=1)):
        raise tar.damage() from None


def tar_members(stream: IO[bytes]) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    """To the stream's end, through any number of archives that were joined with `cat`."""
    with _Tar(fileobj=stream, tarinfo=_Header, ignore_zeros=True) as tar:
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]
            yield tar, member
