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
from shapebeam.sources.options import ReadOptions, make_sources
from shapebeam.sources.scan import Scan, unpack
from shapebeam.sources.units import Unit, fetch, units


def scan_all(sources: Iterable[Source], outputs: Sequence[str] = ()) -> list[Scan]:
    """Raises ShapebeamError for a source that is missing or empty."""
    scans = []
    for source in sources:
        try:
            scans.append(scan := Scan(source, outputs))
        except OSError as error:
            raise unreadable(source.location, error) from None
        if not scan.files:
            raise nothing_in(source.location, scan.skipped)
    return scans


def check_not_empty(scan: Scan) -> None:
    """Look into archives only as far as their first image or outline."""
    skipped = Counter(scan.skipped)
    if not any(next(unpack(file, skipped), None) for file in scan.files):
        raise nothing_in(scan.source.location, skipped)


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


def all_entries(scans: Iterable[Scan]) -> Iterator[Entry]:
    return (entry for scan in scans for entry in scan.entries(scan.files))


def read_source(location: str, options: ReadOptions) -> Iterator[Batch]:
    """A source that is out of reach gives a failure, as one bad path must not stop a stream of them."""
    (source,) = make_sources(location, options)
    try:
        scan = Scan(source)
        entries = scan.entries(scan.files)
    except OSError as error:
        entries = iter([Entry(source, "", "", "", Problem(Reason.UNREADABLE, error.strerror or str(error)))])
    return map(read_unit, units(entries))


def plan_reading(sources: Iterable[Source]) -> list[Unit | Scan]:
    """Units for what can be split among workers, and a scan for each archive that one worker must stream."""
    streams, entries = [], list[Entry]()
    for scan in scan_all(sources):
        for file in scan.files:
            if kind_of(file.member) == Kind.ARCHIVE and isinstance(file.content, Span) and is_streamed(file.content):
                streams.append(scan.only(file))
            else:
                entries += scan.entries([file])
    return [*streams, *units(entries)]


def read_planned(work: Unit | Scan) -> Iterator[Batch]:
    return map(read_unit, units(work.entries(work.files)) if isinstance(work, Scan) else [work])
