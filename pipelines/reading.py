"""The driver's side of reading sources: listing them into units, running those, and finding what kills workers."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Self

from shapebeam.collection.receipts import Receipts
from shapebeam.pipelines.listing import list_on_workers
from shapebeam.pipelines.runner import Chain, Runner
from shapebeam.progress import Progress
from shapebeam.schemas.manifest import Receipt
from shapebeam.schemas.reasons import Reason
from shapebeam.sources.entries import Entry
from shapebeam.sources.read import Found
from shapebeam.sources.units import Unit, held, spooled, units
from shapebeam.storage import Folder

_PIECES = 8


class Reading:
    """One pass over some files. As a context, it clears its spool away."""

    def __init__(self, runner: Runner, receipts: Receipts, progress: Progress) -> None:
        self._runner, self._receipts, self._progress = runner, receipts, progress
        self.spool = Folder(receipts.root / f"store/spool/{uuid.uuid4().hex}")
        self.names: list[str] = []
        """Of the units that have left receipts."""
        self._listed, self._expected, self._read = 0, 0, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError):
            self.spool.clear()

    def run(self, files: Iterable[Found], size: int, job: str, apply: Chain) -> list[Receipt]:
        """A receipt for each unit, in order. `size` is that of all the files; `job` stands for what `apply` does."""
        order: dict[str, int] = {}
        results: dict[tuple[int, str], Receipt] = {}

        def note(unit: Unit, receipt: Receipt) -> None:
            results[order[unit.name.partition("-")[0]], unit.name] = receipt
            self.names.append(unit.name)
            self.spool.delete([unit.spool] if unit.spool else [])
            self._read += len(unit.entries)
            self._progress("Reading", self._read, max(self._expected, self._listed))

        def undone() -> Iterator[Unit]:
            for unit in units(self._entries(iter(files), size), job):
                order[unit.name] = len(order)
                if receipt := self._receipts.find(unit.name):  # A run that was stopped got this far.
                    note(unit, receipt)
                else:
                    yield spooled(unit, self.spool)

        self._progress("Reading", 0, 0)
        for unit, receipt in self._finished(undone(), apply):
            note(unit, receipt)
        return [results[place] for place in sorted(results)]

    def _entries(self, files: Iterator[Found], size: int) -> Iterator[Entry]:
        """Archives are listed as they are needed, so their number of files is estimated from the bytes passed."""
        total, passed = size + 1, 0
        for scan, file, listed in list_on_workers(files, self._runner, self.spool):
            for entry in scan.entries(file, lambda entries: held(entries, self.spool)) if listed is None else listed:
                self._listed += 1
                self._expected = self._listed * total // (passed + entry.reached + 1)
                yield entry
            passed += file.size
        self._expected = self._listed

    def _finished(self, work: Iterable[Unit], apply: Chain) -> Iterator[tuple[Unit, Receipt]]:
        """Units that were running when a worker died are cut smaller, until one file is left to try alone."""
        suspects = []
        for unit, receipt in self._runner.run(work, apply, self._receipts):
            if receipt:
                yield unit, receipt
            else:
                suspects.append(unit)
        if pieces := [piece for unit in suspects if len(unit.entries) > 1 for piece in unit.split(_PIECES)]:
            yield from self._finished(pieces, apply)
        for unit in (unit for unit in suspects if len(unit.entries) == 1):
            ((_, receipt),) = self._runner.run([unit], apply, self._receipts)
            reason = "the worker died each time it read this file; it may be out of memory"
            yield (
                unit,
                receipt or Receipt(read=1, failures=(unit.entries[0].failure("extract", Reason.WORKER_DIED, reason),)),
            )
