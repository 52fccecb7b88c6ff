"""Files and folders, on disk or in an object store, by absolute path or URL."""

import io
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote, urlsplit

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import HTTPStore, ObjectStore, from_url

from shapebeam.base import disk
from shapebeam.base.errors import UsageError
from shapebeam.base.forks import refuse_after_fork

if TYPE_CHECKING:
    from obstore import ObjectMeta

Location = str | os.PathLike[str]
_SCHEMES = ("s3", "gs", "az", "http", "https")
CHANGE_TIME = r"~\d+"
_REQUESTS = 16  # At once, to an object store.
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def locate(name: Location) -> str:
    """The absolute path or URL of what a user named."""
    if not isinstance(name, str | os.PathLike):
        raise UsageError(f"a path or URL is needed here, and not a value of type {type(name).__name__}")
    text = os.fspath(name)
    if not text:
        raise UsageError("a path is empty")
    if not is_remote(text):
        return os.path.abspath(Path(text).expanduser())  # noqa: PTH100 - links stay as the user named them
    url = urlsplit(text)
    if url.scheme == "file":
        return locate(unquote(url.path))
    if url.scheme not in _SCHEMES:
        raise UsageError(f"{url.scheme}:// is not supported; use a path or one of {', '.join(_SCHEMES)}")
    if "@" in text.split("/")[2] or (url.scheme.startswith("http") and url.query):
        raise UsageError(f"a {url.scheme} URL holds credentials or a query; give credentials in the environment")
    return (url.scheme + text[len(url.scheme) :]).rstrip("/")


def is_remote(location: str) -> bool:
    scheme, marker, _ = location.partition("://")
    return bool(marker) and scheme.isalnum()


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Callers need to know one family of errors only."""
    try:
        yield
    except (BaseError, FileNotFoundError, ValueError) as error:  # The last is for a name that the store cannot have.
        kinds = {AlreadyExistsError: FileExistsError, FileNotFoundError: FileNotFoundError}
        raise kinds.get(type(error), OSError)(str(error).splitlines()[0]) from error


def _split(url: str) -> tuple[ObjectStore, str]:
    refuse_after_fork("an object store")
    scheme, _, host, *path = url.split("/", 3)
    key = "".join(path)
    return _bucket(f"{scheme}//{host}"), unquote(key) if scheme.startswith("http") else key


@lru_cache(maxsize=64)
def _bucket(url: str) -> ObjectStore:
    # A shard takes longer than the default of 30 seconds. A stall must end while there is still time for a retry.
    options: Any = {"timeout": "10m", "read_timeout": "1m"}
    if url.startswith("http"):
        return HTTPStore(url, client_options=options | {"allow_http": True})
    # Any client options push out those from the environment, so the one that local servers need is passed on.
    plain = any(os.environ.get(f"{cloud}_ALLOW_HTTP", "").lower() in ("true", "1") for cloud in ("AWS", "AZURE"))
    return from_url(url, client_options=options | {"allow_http": plain})


@dataclass(frozen=True, slots=True)
class Info:
    path: str
    size: int
    modified: float
    stamp: str
    """Changes whenever the content does."""

    @classmethod
    def of_stat(cls, path: str, stat: os.stat_result) -> "Info":
        return cls(path, stat.st_size, stat.st_mtime, stamp_of_stat(stat))

    @classmethod
    def of_object(cls, path: str, meta: "ObjectMeta") -> "Info":
        modified = meta["last_modified"].timestamp()
        return cls(path, meta["size"], modified, f"{meta['size']}-{(meta['e_tag'] or str(modified)).strip(chr(34))}")


def stamp_of_stat(stat: os.stat_result) -> str:
    """The time of change tells apart files of one size and time that were renamed to each other's names.

    Unlike the inode, it outlasts a remount. `CHANGE_TIME` matches it, as it does not outlast a copy.
    """
    return f"{stat.st_size}-{stat.st_mtime_ns}~{stat.st_ctime_ns}"


def info(location: str) -> Info:
    if not is_remote(location):
        return Info.of_stat(location, Path(location).stat())
    with _as_os_error():
        return Info.of_object(location, obstore.head(*_split(location)))


def read_bytes(location: str) -> bytes:
    if not is_remote(location):
        return Path(location).read_bytes()
    with _as_os_error():
        return bytes(obstore.get(*_split(location)).bytes())


def read_range(location: str, start: int, length: int) -> bytes:
    with RangeReader(location, start + length) if is_remote(location) else Path(location).open("rb") as file:
        file.seek(start)
        return file.read(length)


def open_binary(location: str) -> IO[bytes]:
    """A buffered, seekable reader."""
    if not is_remote(location):
        return Path(location).open("rb", 1 << 16)
    return io.BufferedReader(RangeReader(location, info(location).size), 4 << 20)


def each(location: str, request: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Requests to the storage of a location. An object store is sent several at once, as each waits long."""
    if not is_remote(location):
        return list(map(request, items))
    with ThreadPoolExecutor(_REQUESTS) as pool:
        return list(pool.map(request, items))


class RangeReader(io.RawIOBase):
    """An object in a store, read with a request for each call."""

    def __init__(self, url: str, size: int) -> None:
        self._url, self._size, self._position = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = max(0, min(len(buffer), self._size - self._position))
        if count:
            with _as_os_error():
                buffer[:count] = obstore.get_range(*_split(self._url), start=self._position, length=count)
        self._position += count
        return count


@dataclass(frozen=True)
class Folder:
    """A folder whose files appear whole or not at all."""

    location: str

    def __truediv__(self, path: str) -> str:
        return f"{self.location}/{path}"

    def _key(self, path: str) -> tuple[ObjectStore, str]:
        return _split(self / path)

    def read(self, path: str) -> bytes:
        return read_bytes(self / path)

    def exists(self, path: str) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            return bool(info(self / path))
        return False

    def write(self, path: str, data: Any, *, durable: bool = True) -> None:
        """Write any buffer. A `durable` file outlives a power cut, as all that a manifest names must."""
        if not is_remote(self.location):
            disk.replace(Path(self / path), data, durable)
            return
        with _as_os_error():
            obstore.put(*self._key(path), data)

    def create(self, path: str, data: bytes) -> None:
        """Raise FileExistsError if another writer came first."""
        try:
            if is_remote(self.location):
                with _as_os_error():
                    obstore.put(*self._key(path), data, mode="create", use_multipart=False)
            else:
                disk.create(Path(self / path), data)
        except FileExistsError:
            if self.read(path) != data:  # Or it was our own first try, whose answer was lost.
                raise

    def copy(self, path: str, to: str) -> None:
        """Never a hard link, through which whoever saves over the copy would damage the original."""
        if not is_remote(self.location):
            disk.copy(Path(self / path), Path(self / to))
            return
        with _as_os_error():
            obstore.copy(*self._key(path), self._key(to)[1])

    def each(self, request: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        return each(self.location, request, items)

    def delete(self, paths: Sequence[str]) -> None:
        if not is_remote(self.location):
            for path in paths:
                Path(self / path).unlink(missing_ok=True)
        elif paths:
            try:
                with _as_os_error():
                    obstore.delete(self._key("")[0], [self._key(path)[1] for path in paths])
            except FileNotFoundError:  # Google's storage stops at a file that is gone already.
                if len(paths) > 1:
                    for path in paths:
                        self.delete([path])

    def move_folder(self, path: str, to: str) -> None:
        """At once on disk, file by file elsewhere. Nothing happens if there is no such folder."""
        if is_remote(self.location):
            paths = [file.path for file in self.files(f"{path}/")]
            for old in paths:
                self.copy(old, to + old[len(path) :])
            self.delete(paths)
        elif Path(self / path).exists():
            Path(self / path).rename(self / to)

    def clear(self) -> None:
        """Remove the folder with all that it holds."""
        if is_remote(self.location):
            self.delete([file.path for file in self.files()])
        else:
            shutil.rmtree(self.location, ignore_errors=True)

    def files(self, under: str = "") -> Iterator[Info]:
        """Every file below a subfolder, with paths relative to this folder."""
        if not is_remote(self.location):
            for parent, _, names in os.walk(self / under, onerror=_unless_missing):
                for name in names:
                    with suppress(FileNotFoundError):
                        path = f"{parent.rstrip('/')}/{name}"
                        yield Info.of_stat(path[len(self.location) + 1 :], os.stat(path))  # noqa: PTH116 - far faster
            return
        store, root = self._key("")
        with _as_os_error():
            for page in obstore.list(store, root + under or None, chunk_size=1000):
                # A folder that was made in a web console is an object of its own.
                yield from (Info.of_object(path, meta) for meta in page if (path := meta["path"][len(root) :]))


def _unless_missing(error: OSError) -> None:
    """A folder that cannot be listed must not pass for an empty one."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
