"""From sources to batches of files, without a collection's ledger in between."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from shapebeam.batch import Batch
from shapebeam.errors import ShapebeamError, unreadable
from shapebeam.schemas.reasons import Reason
from shapebeam.schemas.settings import Source
from shapebeam.sources.archives import is_streamed
from shapebeam.sources.entries import Entry, Problem, Span
from shapebeam.sources.kinds import Kind, kind_of
from shapebeam.sources.listing import File, in_order
from shapebeam.sources.options import ReadOptions, make_sources
from shapebeam.sources.scan import Scan, unpack
from shapebeam.sources.units import Unit, fetch, units

Found = tuple[Scan, Entry]
"""A loose file or a whole archive, with the scan that can open it."""


def find_files(sources: Iterable[Source], outputs: Sequence[str] = ()) -> list[Found]:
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


def read_unit(unit: Unit) -> Batch:
    entries, failures = [], []
    for entry in fetch(unit.entries):
        if isinstance(entry.content, Problem):
            failures.append(entry.failure("read", *entry.content))
        elif isinstance(entry.mask, Problem):
            code = entry.mask.code if entry.mask.code == Reason.UNREADABLE else Reason.BAD_MASK
            failures.append(entry.failure("read", code, f"its mask cannot be read: {entry.mask.reason}"))
        else:
            digest = hashlib.sha256()
            for data in (entry.content, entry.mask):
                digest.update(data if isinstance(data, bytes) else b"")
            entries.append(replace(entry, sha256=digest.hexdigest()))
    sources = tuple({entry.source.location: entry.source for entry in unit.entries}.values())
    return Batch(unit.name, tuple(entries), failures=tuple(failures), read=len(unit.entries), sources=sources)


def all_entries(files: Iterable[Found]) -> Iterator[Entry]:
    return (entry for scan, file in files for entry in scan.entries(file))


def read_source(location: str, options: ReadOptions) -> Iterator[Batch]:
    """A source that is out of reach gives a failure, as one bad path must not stop a stream of them."""
    scan = Scan(make_sources(location, options)[0])
    try:
        files = in_order(scan.files())
    except OSError as error:
        files = [File("", Problem(Reason.UNREADABLE, error.strerror or str(error)))]
    return map(read_unit, units(all_entries((scan, scan.entry(file)) for file in files)))


def plan_reading(sources: Iterable[Source]) -> list[Unit | Found]:
    """Units for what can be split among workers, and the archives that one worker must stream."""
    streams, others = list[Found](), list[Found]()
    for scan, file in find_files(sources):
        if kind_of(file.member) == Kind.ARCHIVE and isinstance(file.content, Span) and is_streamed(file.content):
            streams.append((scan.portable(), file))
        else:
            others.append((scan, file))
    return [*streams, *units(all_entries(others))]


def read_planned(work: Unit | Found) -> Iterator[Batch]:
    return map(read_unit, [work] if isinstance(work, Unit) else units(all_entries([work])))
