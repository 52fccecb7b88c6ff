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
from shapebeam.sources.archives import Walk, reason_to_skip
from shapebeam.sources.entries import Entry, Span
from shapebeam.sources.kinds import Kind, kind_of, readable, suffix_of
from shapebeam.sources.listing import File, in_order, list_files
from shapebeam.sources.masks import Template, is_coco, read_coco
from shapebeam.sources.sidecars import with_sidecars

Hold = Callable[[Iterable[Entry]], list[Entry]]
"""Keeps all of an archive's entries at hand, in memory or in a spool."""


class Scan:
    """Lists a source without opening its files, and opens those that it is asked to."""

    def __init__(self, source: Source, outputs: Sequence[str] = ()) -> None:
        self.source, self._outputs = source, outputs
        self.skipped = Counter[str]()
        masks = source.selection.masks
        self._template = Template(masks) if masks and not is_coco(masks) else None
        self._masks: dict[str, Entry] = {}
        self._paired: dict[str, Entry] = {}

    def files(self) -> Iterator[File]:
        """Loose files and whole archives, as they are listed. Raises OSError if the source is out of reach."""
        if self._template is None:
            return self._list()
        self._pair(self._template, list(map(self.entry, self._list())))
        return (File(e.file, e.content, e.stamp) for e in self._paired.values() if not isinstance(e.content, bytes))

    def entry(self, file: File) -> Entry:
        return self._paired.get(file.path) or Entry(
            self.source, file.path, file.stamp, self._member(file), file.content
        )

    def _member(self, file: File) -> str:
        return file.path or readable(self.source.location.rpartition("/")[2])

    def _list(self) -> Iterator[File]:
        selection = self.source.selection
        # A template may name the masks that `segment` wrote.
        for file in list_files(self.source.location, self._outputs, with_outputs=bool(self._template)):
            path = file.path
            if self._template and self._template.is_mask(member := self._member(file)):
                self._masks[member.lower()] = self.entry(file)
                self.skipped["mask"] += 1
            elif file.is_output:
                continue
            elif path and not path.endswith("/") and (why := _reason_to_skip(path, selection)):
                self.skipped[why] += 1
            else:
                yield file

    def _pair(self, template: Template, files: list[Entry]) -> None:
        """A file's stamp takes in its mask's, so that a corrected mask is noticed."""
        if template.outside:
            beside = Scan(Source(location=template.outside, key=template.outside))
            try:
                found = in_order(beside.files())
            except OSError as error:
                raise unreadable(template.outside, error) from None
            self._masks = {mask.member.lower(): mask for file in found for mask in beside.entries(beside.entry(file))}
        stamps = sorted((mask.member, mask.stamp) for mask in self._masks.values())
        all_masks = xxhash.xxh3_64_hexdigest(repr(stamps).encode())
        for archive in (file for file in files if kind_of(file.member) == Kind.ARCHIVE):
            self._paired[archive.file] = replace(archive, stamp=f"{archive.stamp}+{all_masks}")
        for photo in template.pair([file for file in files if file.file not in self._paired], self._masks):
            mask = template.find(photo.member, self._masks) if photo.mask else None
            self._paired[photo.file] = replace(photo, stamp=f"{photo.stamp}+{mask and mask.stamp}")

    def portable(self) -> "Scan":
        """A copy that is small enough to send to the worker that lists an archive."""
        part = copy.copy(self)
        part._paired, part.skipped = {}, Counter()
        return part

    def entries(self, file: Entry, hold: Hold = list) -> Iterator[Entry]:
        found, masks = self._entries_of(file, hold), self.source.selection.masks
        return (
            read_coco(masks, self.source.masks_stamp).pair(found, self.skipped) if masks and is_coco(masks) else found
        )

    def _entries_of(self, file: Entry, hold: Hold) -> Iterator[Entry]:
        entries = unpack(file, self.skipped)
        if self._template is None or kind_of(file.member) != Kind.ARCHIVE:
            return entries
        photos, masks = [], dict(self._masks)
        for entry in hold(entries):
            if self._template.is_mask(entry.member):
                masks[entry.member.lower()] = entry
                self.skipped["mask"] += 1
            elif why := _reason_to_skip(entry.member, self.source.selection):
                self.skipped[why] += 1
            else:
                photos.append(entry)
        return iter(self._template.pair(photos, masks))


def _reason_to_skip(member: str, selection: Selection) -> str | None:
    kind = kind_of(member)
    return f".{suffix_of(member)}" if kind == Kind.SIDECAR else reason_to_skip(member, kind, selection)


def unpack(file: Entry, skipped: Counter[str]) -> Iterator[Entry]:
    """The file itself or, if it is an archive, its members."""
    if not isinstance(span := file.content, Span):
        return iter([file])
    selection = file.source.selection
    if selection.masks and not is_coco(selection.masks):  # Photos are chosen once their masks are set aside.
        selection = Selection()
    walk = Walk(span, file.stamp.partition("+")[0], selection, skipped)
    members = walk.members(file.member, f"{file.file}/" if file.file else "")
    entries = (replace(file, member=name, content=content, reached=walk.reached(content)) for name, content in members)
    return with_sidecars(_numbered(entries), skipped) if kind_of(file.member) == Kind.ARCHIVE else entries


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
