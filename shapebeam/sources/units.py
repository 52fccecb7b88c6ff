"""Units of work: entries in bundles that one worker reads and holds at once."""

import json
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import xxhash

from shapebeam.base import storage
from shapebeam.base.errors import BadInput
from shapebeam.base.reasons import Reason
from shapebeam.sources.archives import READ_ERRORS, problem_of
from shapebeam.sources.entries import Entry, Problem, Span

UNIT_FILES = 512
UNIT_BYTES = 24 << 20


@dataclass(frozen=True)
class Unit:
    name: str
    """The same for the same work, so that a second run finds the first one's results."""
    entries: tuple[Entry, ...]
    spool: str | None = None
    """The file that holds its bytes until it is done, unless they are all within reach of a worker."""

    @property
    def count(self) -> int:
        return len(self.entries)

    def loaded(self) -> "Unit":
        """As a `StoredUnit` would give it."""
        return self

    @property
    def seconds(self) -> float:
        """Roughly how long one core takes."""
        return 0.0025 * len(self.entries) + 4e-8 * sum(entry.size for entry in self.entries)

    def __dask_tokenize__(self) -> tuple[str, str | None]:
        return self.name, self.spool  # Or Dask would walk through every entry to name the task.

    def split(self, pieces: int) -> list["Unit"]:
        step = -(-len(self.entries) // pieces)
        starts = range(0, len(self.entries), step)
        return [Unit(f"{self.name}-{start}", self.entries[start : start + step]) for start in starts]


def bundles(entries: Iterable[Entry]) -> Iterator[tuple[Entry, ...]]:
    bundle: list[Entry] = []
    size = 0
    for entry in entries:
        if bundle and (len(bundle) == UNIT_FILES or size + entry.size > UNIT_BYTES):
            yield tuple(bundle)
            bundle, size = [], 0
        bundle.append(entry)
        size += entry.size
    if bundle:
        yield tuple(bundle)


def units(entries: Iterable[Entry], job: str = "") -> Iterator[Unit]:
    """`job` stands for the settings that the results depend on."""
    for bundle in bundles(entries):
        sources = {id(entry.source): entry.source for entry in bundle}
        places = [(entry.source.key, entry.stamp, entry.member, entry.repeat) for entry in bundle]
        work = repr((job, [source.fingerprint() for source in sources.values()], places))
        yield Unit(xxhash.xxh3_128_hexdigest(work.encode()), bundle)


def _holds_data(entry: Entry) -> bool:
    return bool(entry.sidecar) or any(isinstance(content, bytes) for content in (entry.content, *entry.masks))


def spooled(unit: Unit, folder: storage.Folder) -> Unit:
    """The unit with the bytes that it holds moved to a file, which keeps them out of the scheduler."""
    if not any(map(_holds_data, unit.entries)):
        return unit
    data, name = bytearray(), uuid.uuid4().hex

    def moved(content: bytes) -> Span:
        data.extend(content)
        return Span(folder / name, len(content), len(data) - len(content))

    def light(entry: Entry) -> Entry:
        return replace(
            entry,
            content=moved(entry.content) if isinstance(entry.content, bytes) else entry.content,
            masks=tuple(moved(mask) if isinstance(mask, bytes) else mask for mask in entry.masks),
            sidecar={},
            spooled_sidecar=moved(json.dumps(entry.sidecar).encode()) if entry.sidecar else entry.spooled_sidecar,
        )

    entries = tuple(map(light, unit.entries))
    folder.write(name, bytes(data), durable=False)
    return replace(unit, entries=entries, spool=name)


def held(entries: Iterable[Entry], folder: storage.Folder) -> list[Entry]:
    """All the entries, with their bytes in a spool instead of in memory."""
    return [entry for bundle in bundles(entries) for entry in spooled(Unit("", bundle), folder).entries]


def fetch(entries: tuple[Entry, ...]) -> list[Entry]:
    """The entries with bytes, or a problem, in place of every span."""
    contents = (content for entry in entries for content in (entry.content, *entry.masks, entry.spooled_sidecar))
    spans = {content for content in contents if isinstance(content, Span)}
    ordered = sorted(spans, key=lambda span: (span.location, span.offset or 0))
    groups = [list(group) for _, group in groupby(ordered, lambda span: span.location)]
    results = storage.each(ordered[0].location, _fetch_file, groups) if ordered else []
    fetched = dict(zip(ordered, (content for result in results for content in result), strict=True))
    return [_filled(entry, fetched) for entry in entries]


def _filled(entry: Entry, fetched: dict[Span, bytes | Problem]) -> Entry:
    content = fetched[entry.content] if isinstance(entry.content, Span) else entry.content
    masks = tuple(fetched[mask] if isinstance(mask, Span) else mask for mask in entry.masks)
    if entry.spooled_sidecar is None:
        return replace(entry, content=content, masks=masks)
    sidecar = fetched[entry.spooled_sidecar]
    if isinstance(sidecar, Problem):
        return replace(entry, content=sidecar)
    return replace(entry, content=content, masks=masks, sidecar=json.loads(sidecar), spooled_sidecar=None)


def _fetch_file(spans: list[Span]) -> list[bytes | Problem]:
    location, stamp = spans[0].location, spans[0].stamp
    contents: list[bytes | Problem] = []
    try:
        if spans[0].offset is None:
            return [storage.read_bytes(location)] * len(spans)
        with storage.open_binary(location) as archive:
            for span in spans:
                try:
                    contents.append(span.read(archive))
                except READ_ERRORS as error:
                    contents.append(problem_of(error))
        if stamp and storage.info(location).stamp != stamp:
            raise BadInput(Reason.UNREADABLE, "the archive changed while it was being read")
    except (OSError, BadInput) as error:
        return [Problem(Reason.UNREADABLE, getattr(error, "strerror", None) or str(error))] * len(spans)
    return contents
