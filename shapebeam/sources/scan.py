"""One look at a source: its files now, and the entries within those that are to be read."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import xxhash

from shapebeam import storage
from shapebeam.errors import unreadable
from shapebeam.schemas.settings import Selection, Source
from shapebeam.sources.archives import Walk, reason_to_skip
from shapebeam.sources.entries import Entry, Problem, Span
from shapebeam.sources.kinds import Kind, kind_of, readable, suffix_of
from shapebeam.sources.listing import list_files
from shapebeam.sources.masks import Template, is_coco, outside_folder, read_coco
from shapebeam.sources.sidecars import with_sidecars

Hold = Callable[[Iterable[Entry]], list[Entry]]
"""Keeps all of an archive's entries at hand, in memory or in a spool."""


class Scan:
    """Lists a source without opening its files. Raises OSError if the source is out of reach."""

    def __init__(self, source: Source, outputs: Sequence[str] = ()) -> None:
        self.source = source
        self.skipped = Counter[str]()
        self.files: list[Entry] = []
        """Loose files and whole archives."""
        self.unsettled: set[str] = set()
        masks = source.selection.masks
        self._template = Template(masks) if masks and not is_coco(masks) else None
        self._masks: dict[str, Entry] = {}
        self._list(outputs)
        if masks and self._template:
            self._pair_loose_files(self._template, outside_folder(masks))

    def _list(self, outputs: Sequence[str]) -> None:
        source = self.source
        for file in list_files(source.location, outputs):
            member = file.path or readable(source.location.rpartition("/")[2])
            entry = Entry(source, file.path, file.stamp, member, file.content)
            kind = kind_of(member)
            if self._template and self._template.is_mask(member):
                self._masks[member.lower()] = entry
                self.skipped["mask"] += 1
            elif file.path and not file.path.endswith("/") and (why := _reason_to_skip(entry, kind)):
                self.skipped[why] += 1
            else:
                self.files.append(entry)

    def _pair_loose_files(self, template: Template, outside: str | None) -> None:
        """A file's stamp takes in its mask's, so that a corrected mask is noticed."""
        if outside:
            try:
                beside = Scan(Source(location=outside, key=outside))
            except OSError as error:
                raise unreadable(outside, error) from None
            self._masks = {mask.member.lower(): mask for mask in beside.entries(beside.files)}
        all_masks = xxhash.xxh3_64_hexdigest(repr([(m.member, m.stamp) for m in self._masks.values()]).encode())
        archives = [file for file in self.files if kind_of(file.member) == Kind.ARCHIVE]
        photos = template.pair([file for file in self.files if kind_of(file.member) != Kind.ARCHIVE], self._masks)
        self.files = [replace(archive, stamp=f"{archive.stamp}+{all_masks}") for archive in archives]
        for photo in photos:
            mask = template.find(photo.member, self._masks) if photo.mask else None
            self.files.append(replace(photo, stamp=f"{photo.stamp}+{mask and mask.stamp}"))

    def only(self, file: Entry) -> "Scan":
        """A scan that is small enough to send to the worker that lists `file`."""
        part = copy.copy(self)
        part.files, part.skipped = [file], Counter()
        return part

    def leave_unsettled(self, files: set[str]) -> None:
        """Pass over files that are still being written. They count as neither there nor gone."""
        self.files, self.unsettled = [file for file in self.files if file.file not in files], files

    def entries(self, files: Iterable[Entry], hold: Hold = list) -> Iterator[Entry]:
        found = chain.from_iterable(self._entries_of(file, hold) for file in files)
        masks = self.source.selection.masks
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
            elif why := _reason_to_skip(entry, kind_of(entry.member)):
                self.skipped[why] += 1
            else:
                photos.append(entry)
        return iter(self._template.pair(photos, masks))


def _reason_to_skip(file: Entry, kind: Kind) -> str | None:
    if kind == Kind.SIDECAR:
        return f".{suffix_of(file.member)}"
    return reason_to_skip(file.member, kind, file.source.selection)


def unpack(file: Entry, skipped: Counter[str]) -> Iterator[Entry]:
    """The file itself or, if it is an archive, its members."""
    if not isinstance(span := file.content, Span):
        return iter([file])
    selection = file.source.selection
    if selection.masks and not is_coco(selection.masks):  # Photos are chosen once their masks are set aside.
        selection = Selection()
    walk = Walk(span, file.stamp.partition("+")[0], selection, skipped)
    members = walk.members(file.member, f"{file.file}/" if file.file else "")
    seen = Counter[int]()  # Of hashes, which take less room than names.

    def numbered() -> Iterator[Entry]:
        for member, content in members:
            key = xxhash.xxh3_64_intdigest(member.encode())
            yield Entry(
                file.source,
                file.file,
                file.stamp,
                member,
                content,
                seen[key],
                {},
                file.mask,
                walk.reached(content),
            )
            seen[key] += 1

    return with_sidecars(numbered(), skipped) if kind_of(file.member) == Kind.ARCHIVE else numbered()


def stamp_of(locations: Iterable[str]) -> str:
    """A digest of the content of catalogues or annotations."""
    digest = xxhash.xxh3_64()
    for location in locations:
        try:
            digest.update(storage.read_bytes(location))
        except OSError as error:
            raise unreadable(location, error) from None
    return digest.hexdigest()


def is_listed(file: Entry) -> bool:
    """False for a folder whose files could not be listed."""
    return not (isinstance(file.content, Problem) and file.file.endswith("/"))
