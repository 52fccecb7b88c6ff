"""Writing files on a disk so that they appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_NO_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)
_CLAIM = ".claim"


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """A name beside the file's own. Whatever still has it at the end is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}#{secrets.randbelow(10**12)}")
    try:
        yield draft
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)


def _fill(path: Path, data: Any, durable: bool) -> None:
    with path.open("wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def _sync(folder: Path) -> None:
    """A new name outlives a power cut only once its folder is synced. Windows and some mounts cannot do that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace(path: Path, data: Any, durable: bool) -> None:
    with _draft(path) as draft:
        _fill(draft, data, durable)
        draft.replace(path)
    if durable:
        _sync(path.parent)


def copy(original: Path, path: Path) -> None:
    with _draft(path) as draft:
        shutil.copyfile(original, draft)
        draft.replace(path)


def create(path: Path, data: bytes) -> None:
    """Raises FileExistsError if another writer came first."""
    with _draft(path) as draft:
        _fill(draft, data, durable=True)
        try:
            os.link(draft, path)
        except OSError as error:
            if error.errno not in _NO_LINKS:
                raise
            _create_without_links(draft, path)
    _sync(path.parent)


def _create_without_links(draft: Path, path: Path) -> None:
    """For exFAT and many network mounts. A folder cannot be renamed over a full one, so only one writer wins."""
    claim, won = path.with_name(path.name + _CLAIM), False
    if not path.exists():
        with _draft(claim) as ours:
            ours.mkdir()
            draft.rename(ours / "file")
            (ours / "taken").touch()
            try:
                ours.rename(claim)
                won = True
            except OSError:
                if not claim.exists():
                    raise
        # Any writer may take this last step, so a winner that is killed holds up no one.
        with suppress(FileNotFoundError):
            (claim / "file").replace(path)
    if not won:
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))


def remove_claim(path: Path) -> None:
    """What `create` may have left beside a file that is now deleted."""
    shutil.rmtree(path.with_name(path.name + _CLAIM), ignore_errors=True)
