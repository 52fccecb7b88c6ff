"""The driver's side of reading sources: listing them into units, running those, and finding what kills workers."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import cast

from shapebeam.base.progress import Progress
from shapebeam.base.reasons import PASSING, Reason
from shapebeam.base.storage import Folder
from shapebeam.collection.receipts import Receipts
from shapebeam.pipelines.engines.engine import Chain
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.listing import Listing, list_on_workers
from shapebeam.schemas.manifest import Receipt
from shapebeam.sources.entries import Entry
from shapebeam.sources.finding import Listed
from shapebeam.sources.spool import Spool
from shapebeam.sources.stored_units import StoredUnit
from shapebeam.sources.units import Unit, held, spooled, units
from shapebeam.stages.twins import Twins

_PIECES = 8
AnyUnit = Unit | StoredUnit


class Reading:
    """One pass over some files."""

    def __init__(self, runner: Runner, receipts: Receipts, spool: Folder, progress: Progress) -> None:
        self._runner, self._receipts, self._spool, self._progress = runner, receipts, Spool(spool), progress
        self._listed, self._expected, self._read = 0, 0, 0
        self._size, self._bytes_passed = 0, 0

    def run(
        self, files: Iterable[Listed], size: int, job: str, chain: Chain, twins: Twins | None = None
    ) -> dict[str, Receipt]:
        """The receipts by name, in order. `size` is that of all the files; `job` stands for what `chain` does."""
        places: dict[str, int] = {}
        receipts: dict[str, Receipt] = {}

        def note(unit: AnyUnit, receipt: Receipt) -> None:
            receipts[unit.name] = receipt
            self._spool.release(unit)
            self._read += unit.count
            self._progress("Reading", self._read, max(self._expected, self._listed))

        def undone() -> Iterator[AnyUnit]:
            left_by_others = set(self._receipts.names())
            for unit in self._units(iter(files), job, twins):
                places[unit.name] = len(places)
                if unit.name in left_by_others and (receipt := self._earlier(unit)):
                    note(unit, receipt)
                else:
                    yield spooled(unit, self._spool.folder) if isinstance(unit, Unit) else unit

        self._size = size
        self._progress("Reading", 0, 0)
        for unit, receipt in self._finished(undone(), chain):
            note(unit, receipt)
        return dict(sorted(receipts.items(), key=lambda item: (places[item[0].partition("-")[0]], item[0])))

    def _earlier(self, unit: AnyUnit) -> Receipt | None:
        """The receipt of a run that was stopped, unless it tells of an outage, which may be over."""
        receipt = self._receipts.find(unit.name)
        if receipt and any(failure.code in PASSING for failure in receipt.failures):
            self._receipts.root.delete([self._receipts.path(unit.name)])
            return None
        return receipt

    def _units(self, files: Iterator[Listed], job: str, twins: Twins | None) -> Iterator[AnyUnit]:
        items = list_on_workers(files, self._runner, self._spool, job, twins)
        for are_listings, group in groupby(items, lambda item: isinstance(item, Listing)):
            if are_listings:
                yield from self._stored_units(cast(Iterator[Listing], group), twins)
            else:
                entries = self._entries(cast(Iterator[Listed], group))
                yield from units(twins.checked(entries) if twins else entries, job)
        self._expected = self._listed
        if twins:
            twins.check()

    def _stored_units(self, listings: Iterator[Listing], twins: Twins | None) -> Iterator[StoredUnit]:
        for archive, stored, sample in listings:
            count = sum(unit.count for unit in stored)
            if twins:
                twins.check_when_due(sample, count)
            self._spool.expect(archive, count)
            self._count(count, archive.size)
            self._bytes_passed += archive.size
            yield from stored

    def _entries(self, files: Iterator[Listed]) -> Iterator[Entry]:
        for scan, file in files:
            for entry in self._spool.counted(file, scan.entries(file, partial(self._hold, file))):
                self._count(1, entry.reached)
                yield entry
            self._bytes_passed += file.size

    def _count(self, entries: int, reached: int) -> None:
        """Archives are listed as they are needed, so their number of files is estimated from the bytes passed."""
        self._listed += entries
        self._expected = self._listed * (self._size + 1) // (self._bytes_passed + reached + 1)

    def _hold(self, archive: Entry, entries: Iterable[Entry]) -> list[Entry]:
        return held(entries, self._spool.folder_for(archive))

    def _finished(self, work: Iterable[AnyUnit], chain: Chain) -> Iterator[tuple[AnyUnit, Receipt]]:
        suspects = []
        for unit, receipt in self._runner.run(work, chain, self._receipts):
            if receipt:
                yield unit, receipt
            else:
                suspects.append(unit.loaded())
        if suspects:
            yield from self._isolated(suspects, chain)

    def _isolated(self, suspects: list[Unit], chain: Chain) -> Iterator[tuple[AnyUnit, Receipt]]:
        """Units that were running when a worker died are halved, until one file is left to try alone."""
        if len(suspects) == 1 and len(suspects[0].entries) == 1:
            ((unit, receipt),) = self._runner.run(suspects, chain, self._receipts)
            reason = "the worker died each time it read this file; it may be out of memory"
            yield (
                unit,
                receipt or Receipt(read=1, failures=(unit.entries[0].failure("extract", Reason.WORKER_DIED, reason),)),
            )
            return
        pieces = suspects if len(suspects) > 1 else suspects[0].split(_PIECES)
        for half in (pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]):
            yield from self._finished(half, chain)
