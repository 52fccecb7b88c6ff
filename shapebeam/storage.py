"""Files and folders, on disk or in an object store, by absolute path or URL."""

import io
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import HTTPStore, LocalStore, ObjectStore, from_url

from shapebeam.errors import ShapebeamError, UsageError

if TYPE_CHECKING:
    from obstore import ObjectMeta

Location = str | os.PathLike[str]
_SCHEMES = ("s3", "gs", "az", "http", "https")


def locate(name: Location) -> str:
    """The absolute path or URL of what a user named."""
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
    return f"{stat.st_size}-{stat.st_mtime_ns}"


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
        return _split(self / path) if is_remote(self.location) else (LocalStore(self.location), path)

    def read(self, path: str) -> bytes:
        return read_bytes(self / path)

    def exists(self, path: str) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            return bool(info(self / path))
        return False

    def require_empty(self, kind: str, ignoring: str) -> None:
        """`kind` is what else the folder might have been. A half-written `ignoring` does not count."""
        if not is_remote(self.location) and Path(self.location).is_file():
            raise ShapebeamError(f"{self.location} is a file; choose a folder for --out")
        for file in self.files():
            if file.path.partition("#")[0] not in (ignoring, ".DS_Store"):
                raise ShapebeamError(f"{self.location} is not empty and is not {kind}; choose another --out")

    def write(self, path: str, data: Any, *, durable: bool = True) -> None:
        """Write any buffer."""
        self._put(path, data, "overwrite", durable)

    def create(self, path: str, data: bytes) -> None:
        """Raise FileExistsError if another writer came first."""
        try:
            self._put(path, data, "create", durable=True)
        except FileExistsError:
            if self.read(path) != data:  # Or it was our own first try, whose answer was lost.
                raise
        except OSError:
            if is_remote(self.location):
                raise
            self._create_without_links(Path(self / path), data)

    @staticmethod
    def _create_without_links(path: Path, data: bytes) -> None:
        """For exFAT and many network mounts. Only there can a reader meet the file half written."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            try:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            except OSError:
                path.unlink()
                raise

    def _put(self, path: str, data: Any, mode: Any, durable: bool) -> None:
        remote = is_remote(self.location)
        if not remote:
            Path(self.location).mkdir(parents=True, exist_ok=True)
        with _as_os_error():
            obstore.put(*self._key(path), data, mode=mode, use_multipart=None if remote and mode != "create" else False)
        if durable and not remote:  # A manifest must not outlive a power cut that the files it names did not.
            with suppress(FileNotFoundError), Path(self / path).open("rb+") as file:
                os.fsync(file.fileno())

    def link(self, path: str, to: str) -> None:
        """A hard link or a server-side copy or, where neither can be had, a plain copy."""
        try:
            with _as_os_error():
                obstore.copy(*self._key(path), self._key(to)[1])
        except OSError:
            if is_remote(self.location):
                raise
            self.write(to, self.read(path))

    def delete(self, paths: Sequence[str]) -> None:
        if not is_remote(self.location):
            for path in paths:
                Path(self / path).unlink(missing_ok=True)
        elif paths:
            try:
                with _as_os_error():
                    obstore.delete(self._key("")[0], [self._key(path)[1] for path in paths])
            except FileNotFoundError:  # Google's storage stops at a file that is gone already.
                for path in paths if len(paths) > 1 else ():
                    self.delete([path])

    def move_folder(self, path: str, to: str) -> None:
        """At once on disk, file by file elsewhere. Nothing happens if there is no such folder."""
        if is_remote(self.location):
            paths = [file.path for file in self.files(f"{path}/")]
            for old in paths:
                self.link(old, to + old[len(path) :])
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
            for parent, _, names in os.walk(self / under):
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
