"""One look at a source: its files now, and the entries within those that are to be read."""

import copy
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import xxhash

from shapebeam.base import storage
from shapebeam.base.errors import unreadable
from shapebeam.schemas.settings import Selection, Source
from shapebeam.schemas.tables import hash63
from shapebeam.sources.archives import EXCLUDED, Keep, Walk, keep_nothing, reason_to_skip
from shapebeam.sources.entries import Entry, Span
from shapebeam.sources.kinds import Kind, kind_of, readable, suffix_of
from shapebeam.sources.listing import File, in_order, list_files
from shapebeam.sources.masks.coco import NOT_ANNOTATED
from shapebeam.sources.masks.pairing import Pairing
from shapebeam.sources.sidecars import with_sidecars

Hold = Callable[[Iterable[Entry]], list[Entry]]
"""Keeps all of an archive's entries at hand, in memory or in a spool."""


class Scan:
    """Lists a source without opening its files, and opens those that it is asked to."""

    def __init__(self, source: Source, outputs: Sequence[str] = ()) -> None:
        self.source, self._outputs = source, outputs
        self.skipped = Counter[str]()
        self._pairing = Pairing(source, source.selection.masks) if source.selection.masks else None
        self._paired: dict[str, Entry] = {}

    def files(self) -> Iterator[File]:
        """Loose files and whole archives, as they are listed. Raises OSError if the source is out of reach."""
        if self._pairing is None:
            listed = list_files(self.source.location, self._outputs)
            return (file for file in listed if not self._skips(file))
        self._pair_files(self._pairing)
        return (File(e.file, e.content, e.stamp) for e in self._paired.values() if not isinstance(e.content, bytes))

    def entry(self, file: File) -> Entry:
        return self._paired.get(file.path) or _entry(self.source, file)

    def _skips(self, file: File) -> str | None:
        """Why a file is not read, which is counted too."""
        return self._skips_member(file.path) if file.path and not file.path.endswith("/") else None

    def _skips_member(self, member: str) -> str | None:
        kind = kind_of(member)
        why = f".{suffix_of(member)}" if kind == Kind.SIDECAR else reason_to_skip(member, kind, self.source.selection)
        if why:
            self.skipped[why] += 1
        return why

    def _is_mask(self, member: str) -> bool:
        return self._pairing is not None and not self._pairing.outside and self._pairing.wants(member)

    def _pair_files(self, pairing: Pairing) -> None:
        photos, archives, excluded = list[Entry](), list[Entry](), []
        # A template may name the masks that `segment` wrote.
        for file in list_files(self.source.location, self._outputs, with_outputs=True):
            entry = _entry(self.source, file)
            if self._is_mask(entry.member):
                pairing.note([entry])
                self.skipped["mask"] += 1
            elif file.is_output:
                continue
            elif not (why := self._skips(file)):
                (archives if kind_of(entry.member) == Kind.ARCHIVE else photos).append(entry)
            elif why == EXCLUDED:
                excluded.append(entry.member)
        if pairing.outside:
            pairing.note(_outside(pairing.outside, pairing.wants))
        self._paired = {entry.file: entry for entry in (*pairing.stamped(archives), *pairing.pair(photos, excluded))}
        if pairing.absent and not archives:  # Otherwise they may be within those.
            self.skipped["annotated but not found"] = pairing.absent

    def portable(self) -> "Scan":
        """A copy that is small enough to send to the worker that lists an archive."""
        part = copy.copy(self)
        part._paired, part.skipped = {}, Counter()
        return part

    def entries(self, file: Entry, hold: Hold = list) -> Iterator[Entry]:
        entries = unpack(file, self.skipped, self._is_mask)
        if self._pairing is None:
            return entries
        if kind_of(file.member) == Kind.ARCHIVE:
            entries = self._pair_members(self._pairing.copy(), hold(entries))
        return (entry for entry in entries if self._is_annotated(entry))

    def _pair_members(self, pairing: Pairing, members: list[Entry]) -> Iterator[Entry]:
        photos, excluded = [], []
        for entry in members:
            if self._is_mask(entry.member):
                pairing.note([entry])
                self.skipped["mask"] += 1
            elif not (why := self._skips_member(entry.member)):
                photos.append(entry)
            elif why == EXCLUDED:
                excluded.append(entry.member)
        return iter(pairing.pair(photos, excluded))

    def _is_annotated(self, entry: Entry) -> bool:
        if NOT_ANNOTATED in entry.masks:
            self.skipped[NOT_ANNOTATED.reason] += 1
        return NOT_ANNOTATED not in entry.masks


def _entry(source: Source, file: File) -> Entry:
    member = file.path or readable(source.location.rpartition("/")[2])
    return Entry(source, file.path, file.stamp, member, file.content)


def _outside(location: str, wanted: Keep) -> Iterator[Entry]:
    """The files that are wanted of a folder or an archive of masks."""
    source = Source(location=location, key=location)
    try:
        files = [_entry(source, file) for file in in_order(list_files(location))]
    except OSError as error:
        raise unreadable(location, error) from None
    for file in files:
        if file.file and wanted(file.member):
            yield file
        elif kind_of(file.member) == Kind.ARCHIVE:
            yield from (entry for entry in unpack(file, Counter(), wanted) if wanted(entry.member))


def unpack(file: Entry, skipped: Counter[str], keep: Keep = keep_nothing) -> Iterator[Entry]:
    """The file itself or, if it is an archive, its members. Those to `keep` come as they are, whatever their kind."""
    if not isinstance(span := file.content, Span):
        return iter([file])
    # Photos are chosen once their masks are set aside.
    selection = Selection() if file.source.selection.masks else file.source.selection
    walk = Walk(span, file.stamp.partition("+")[0], selection, skipped, keep)
    members = walk.members(file.member, f"{file.file}/" if file.file else "")
    entries = (replace(file, member=name, content=content, reached=walk.reached(content)) for name, content in members)
    return with_sidecars(_numbered(entries), skipped, keep) if kind_of(file.member) == Kind.ARCHIVE else entries


def _numbered(entries: Iterator[Entry]) -> Iterator[Entry]:
    """Tells members of one name apart. SQLite moves the names to a temporary file once they outgrow its cache."""
    with closing(sqlite3.connect("", check_same_thread=False)) as seen:
        seen.execute("CREATE TABLE seen (name INTEGER PRIMARY KEY, repeat)")
        for entry in entries:
            name = (hash63(entry.member),)
            if seen.execute("INSERT OR IGNORE INTO seen VALUES (?, 0)", name).rowcount:
                yield entry
            else:
                seen.execute("UPDATE seen SET repeat = repeat + 1 WHERE name = ?", name)
                yield replace(entry, repeat=seen.execute("SELECT repeat FROM seen WHERE name = ?", name).fetchone()[0])


def stamp_of(locations: Iterable[str]) -> str:
    """A digest of the content of catalogues or annotations."""
    digest = xxhash.xxh3_64()
    for location in locations:
        try:
            digest.update(storage.read_bytes(location))
        except OSError as error:
            raise unreadable(location, error) from None
    return digest.hexdigest()
