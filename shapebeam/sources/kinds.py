"""What a file is taken for, by its name."""

from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from shapebeam.schemas.settings import Selection


class Kind(StrEnum):
    IMAGE = "image"
    OUTLINE = "outline"
    ARCHIVE = "archive"
    SIDECAR = "sidecar"
    SYSTEM = "system"
    OTHER = "other"


_PAGED = "tif tiff btf tf8 pdf"
_SUFFIXES = {
    Kind.IMAGE: f"png apng jpg jpeg jpe jfif gif bmp dib webp avif pbm pgm ppm pnm pfm jp2 heic heif {_PAGED}",
    Kind.OUTLINE: "csv tsv txt tps xy roi",
    Kind.ARCHIVE: "zip tar tgz tbz tbz2 txz tzst gz bz2 xz zst 7z rar",
    Kind.SIDECAR: "cls json",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
ARCHIVE_NAME = rf"\.({_SUFFIXES[Kind.ARCHIVE].replace(' ', '|')})$"
_WRAPPERS = ("gz", "bz2", "xz", "zst")
_SYSTEM = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "system volume information"}


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def unwrapped(path: str) -> str:
    """The name of a compressed file's content."""
    return path.rpartition(".")[0] if suffix_of(path) in _WRAPPERS else path


def stem_of(path: str) -> str:
    name = unwrapped(path).rpartition("/")[2]
    return name.rpartition(".")[0] or name


def may_have_pages(path: str) -> bool:
    return suffix_of(unwrapped(path)) in _PAGED.split()


def is_system(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name.lower() in _SYSTEM


def kind_of(path: str) -> Kind:
    """A compressed file is of its content's kind."""
    folder, _, name = path.rpartition("/")
    if is_system(name) or _is_within_system(folder):
        return Kind.SYSTEM
    suffix = suffix_of(name)
    return _KINDS.get(suffix_of(unwrapped(name)) or suffix if suffix in _WRAPPERS else suffix, Kind.OTHER)


@lru_cache(maxsize=256)
def _is_within_system(folder: str) -> bool:
    return any(map(is_system, folder.split("/")))


def is_wanted(member: str, kind: Kind, selection: Selection) -> bool:
    """An archive is opened unless it is excluded, as its members may be included."""
    if selection.exclude and _matches(member, selection.exclude):
        return False
    return not selection.include or kind in (Kind.ARCHIVE, Kind.SIDECAR) or _matches(member, selection.include)


def _matches(member: str, patterns: tuple[str, ...]) -> bool:
    """A pattern may match the file or any folder above it, in any letter case."""
    return any(fnmatchcase(f"/{member.lower()}/", f"*/{pattern.lower().strip('/')}/*") for pattern in patterns)


def readable(name: str) -> str:
    """Text that can be stored, whatever bytes the name was made of."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")
