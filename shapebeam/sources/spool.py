"""The folder where unpacked archives wait for the workers. Each goes as soon as its last unit is done."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator

from shapebeam.base.storage import Folder
from shapebeam.sources.entries import Entry
from shapebeam.sources.stored_units import StoredUnit
from shapebeam.sources.units import Unit

_Archive = tuple[str, str]
"""A source's key and a file within it."""


class Spool:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._folders: dict[_Archive, Folder] = {}
        self._waiting = Counter[_Archive]()
        """The entries that are not done yet, and one more while the archive is being listed."""

    def folder_for(self, archive: Entry) -> Folder:
        """For an archive that must be unpacked as a whole."""
        key = archive.source.key, archive.file
        if key not in self._folders:
            self._folders[key] = Folder(self.folder / uuid.uuid4().hex)
            self._waiting[key] += 1
        return self._folders[key]

    def counted(self, archive: Entry, entries: Iterable[Entry]) -> Iterator[Entry]:
        key = archive.source.key, archive.file
        for entry in entries:
            if key in self._folders:
                self._waiting[key] += 1
            yield entry
        self._done(key)

    def expect(self, archive: Entry, count: int) -> None:
        """For an archive of so many entries that a worker has listed."""
        key = archive.source.key, archive.file
        self._waiting[key] += count
        self._done(key)

    def release(self, unit: Unit | StoredUnit) -> None:
        """Delete what only this unit still needed."""
        if isinstance(unit, StoredUnit):
            self._done((unit.archive.source.key, unit.archive.file), unit.count)
            return
        self.folder.delete([unit.spool] if unit.spool else [])
        if self._folders:
            for entry in unit.entries:
                self._done((entry.source.key, entry.file))

    def _done(self, key: _Archive, count: int = 1) -> None:
        if key in self._folders:
            self._waiting[key] -= count
            if not self._waiting[key]:
                del self._waiting[key]
                self._folders.pop(key).clear()
