"""Which files a run must read, from what they looked like when they were last read."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from shapebeam.collection.store import Store
from shapebeam.schemas.manifest import Manifest
from shapebeam.schemas.tables import LEDGER
from shapebeam.sources.entries import Entry
from shapebeam.sources.scan import Scan, is_listed

Place = tuple[str, str]
"""A source's location and a file within it."""


@dataclass
class Ledger:
    stamps: dict[str, dict[str, str]]
    """By source location and file. An empty stamp has the file read again."""
    unread: list[tuple[Scan, list[Entry]]] = field(default_factory=list)
    gone: set[Place] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, store: Store, base: Manifest | None) -> "Ledger":
        stamps: dict[str, dict[str, str]] = defaultdict(dict)
        if base:
            for source, file, stamp in zip(*store.table(base.ledger).to_pydict().values(), strict=True):
                stamps[source][file] = stamp
        return cls(stamps)

    def compare(self, scan: Scan, prune: bool) -> None:
        """Note the files that are new or changed and, to `prune`, those that are gone."""
        location, reading = scan.source.location, scan.source.reading
        known, unread = self.stamps[location], []
        for file in scan.files:
            stamp = f"{reading}:{file.stamp}"
            if known.get(file.file) != stamp:
                self.counts["changed" if file.file in known else "new"] += 1
                known[file.file] = stamp
                unread.append(file)
        self.counts["unchanged"] += len(scan.files) - len(unread)
        if unread:
            self.unread.append((scan, unread))
        unlisted = tuple(file.file for file in scan.files if not is_listed(file))
        for path in known.keys() - {file.file for file in scan.files} - scan.unsettled:
            if path.endswith("/") or (prune and not path.startswith(unlisted)):
                self.forget(location, [path])

    def forget(self, location: str, files: Iterable[str]) -> None:
        for file in list(files):
            del self.stamps[location][file]
            self.gone.add((location, file))
            self.counts["removed"] += 1

    def retry(self, places: Iterable[Place]) -> None:
        for location, file in places:
            if file in self.stamps[location]:
                self.stamps[location][file] = ""

    def redone(self) -> set[Place]:
        return {(scan.source.location, file.file) for scan, files in self.unread for file in files}

    def table(self, moves: dict[str, str]) -> pa.Table:
        locations, files, stamps = list[str](), list[str](), list[str]()
        for location, known in sorted(self.stamps.items()):
            locations += [moves.get(location, location)] * len(known)
            files += known
            stamps += known.values()
        return pa.table([locations, files, stamps], schema=LEDGER)
