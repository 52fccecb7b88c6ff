"""The files of sources that must be there, and the units that they make."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from shapebeam.base.errors import ShapebeamError, unreadable
from shapebeam.schemas.settings import Source
from shapebeam.sources.archives import is_streamed
from shapebeam.sources.entries import Entry, Span
from shapebeam.sources.kinds import Kind, kind_of
from shapebeam.sources.listing import File, in_order
from shapebeam.sources.scan import Scan, unpack
from shapebeam.sources.units import Unit, units

Listed = tuple[Scan, Entry]
"""A loose file or a whole archive, with the scan that can open it."""


def find_files(sources: Iterable[Source], outputs: Sequence[str] = ()) -> list[Listed]:
    """In order. Raises ShapebeamError for a source that is missing or empty."""
    scans = (Scan(source, outputs) for source in sources)
    return [(scan, scan.entry(file)) for scan in scans for file in in_order(required(scan))]


def required(scan: Scan, look_inside: bool = False) -> Iterator[File]:
    """The files of a source that must be there and hold something.

    To `look_inside` is to open archives, as far as the first image or outline.
    """
    found, skipped = False, Counter[str]()
    try:
        for file in scan.files():
            found = found or not look_inside or any(unpack(scan.entry(file), skipped))
            yield file
    except OSError as error:
        raise unreadable(scan.source.location, error) from None
    if not found:
        raise nothing_in(scan.source.location, scan.skipped + skipped)


def nothing_in(location: str, skipped: Counter[str]) -> ShapebeamError:
    others = ", ".join(f"{count} {kind}" for kind, count in skipped.most_common(5))
    return ShapebeamError(f"no images or outlines in {location}" + (f" (skipped: {others})" if others else ""))


def all_entries(files: Iterable[Listed]) -> Iterator[Entry]:
    return (entry for scan, file in files for entry in scan.entries(file))


def plan_reading(sources: Iterable[Source]) -> list[Unit | Listed]:
    """Units for what can be split among workers, and the archives that one worker must stream."""
    streams, others = list[Listed](), list[Listed]()
    for scan, file in find_files(sources):
        if kind_of(file.member) == Kind.ARCHIVE and isinstance(file.content, Span) and is_streamed(file.content):
            streams.append((scan.portable(), file))
        else:
            others.append((scan, file))
    return [*streams, *units(all_entries(others))]
