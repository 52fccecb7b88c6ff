"""From units of work, or from paths, to batches of files."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.reasons import Reason
from shapebeam.base.storage import is_remote
from shapebeam.schemas.manifest import ReadFile
from shapebeam.schemas.options import ReadOptions
from shapebeam.schemas.tables import Failure
from shapebeam.sources.entries import Entry, Problem
from shapebeam.sources.finding import Listed, all_entries
from shapebeam.sources.kinds import Kind, kind_of, readable
from shapebeam.sources.listing import File, in_order
from shapebeam.sources.scan import Scan
from shapebeam.sources.stored_units import StoredUnit
from shapebeam.sources.units import Unit, fetch, units
from shapebeam.stages.batch import Batch
from shapebeam.stages.decoded import Decoded
from shapebeam.stages.sources import make_sources

_SECRETS = re.compile(r"(?<=://).*@|\?.*", re.DOTALL)  # A URL's credentials and its query.
Work = Unit | StoredUnit | Listed | str | bytes | os.PathLike[str]
"""A unit that was planned, an archive that one worker must stream, or a source's path."""


def read(work: Work, options: ReadOptions) -> Iterator[Batch]:
    """`options` are for a path. Planned work has its own."""
    if isinstance(work, Unit | StoredUnit):
        return iter([read_unit(work.loaded())])
    if isinstance(work, tuple):
        return map(read_unit, units(all_entries([work])))
    return _read_path(os.fsdecode(work).rstrip("\r\n"), options)


def _read_path(path: str, options: ReadOptions) -> Iterator[Batch]:
    """A path that is of no use gives a failure, as one bad message must not stop a stream of them."""
    try:
        scan = Scan(make_sources(path, options)[0])
        files = in_order(scan.files())
    except (ShapebeamError, ValueError) as error:
        shown = _SECRETS.sub("", path) if is_remote(path) else path
        failure = Failure("", "", readable(shown), "read", Reason.UNSUPPORTED, readable(str(error)))
        return iter([Batch("refused", failures=(failure,), read=1)])
    except OSError as error:
        files = [File("", Problem(Reason.UNREADABLE, error.strerror or str(error)))]
    return map(read_unit, units(all_entries((scan, scan.entry(file)) for file in files)))


def read_unit(unit: Unit) -> Batch:
    results = list(map(checked, fetch(unit.entries)))
    entries = tuple(result for result in results if isinstance(result, Entry))
    failures = tuple(result for result in results if isinstance(result, Failure))
    sources = tuple({entry.source.location: entry.source for entry in unit.entries}.values())
    files = tuple(dict.fromkeys(map(_file_of, unit.entries)))
    return Batch(unit.name, entries, failures=failures, read=len(unit.entries), sources=sources, files=files)


def checked(entry: Entry) -> Entry | Failure:
    """A fetched entry with its hash, or why it or its mask could not be fetched."""
    if isinstance(entry.content, Problem):
        return entry.failure("read", *entry.content)
    if problem := next((mask for mask in entry.masks if isinstance(mask, Problem)), None):
        code = problem.code if problem.code == Reason.UNREADABLE else Reason.BAD_MASK
        return entry.failure("read", code, f"its mask cannot be read: {problem.reason}")
    digest, content = hashlib.sha256(), entry.as_bytes() if isinstance(entry, Decoded) else entry.content
    for data in (content, *entry.masks, "\0".join(entry.classes).encode()):
        digest.update(data if isinstance(data, bytes) else b"")
    return replace(entry, sha256=digest.hexdigest())


def _file_of(entry: Entry) -> ReadFile:
    is_archive = kind_of(entry.file or entry.source.location) == Kind.ARCHIVE
    return ReadFile(entry.source.location, entry.file, "" if is_archive else entry.stamp)
