"""Listing large archives on the workers, as one driver cannot list as fast as many workers read."""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from shapebeam.base.storage import Folder
from shapebeam.collection.receipts import Receipts
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.schemas.manifest import Receipt
from shapebeam.sources.entries import Entry
from shapebeam.sources.finding import Listed
from shapebeam.sources.kinds import Kind, kind_of
from shapebeam.sources.scan import Scan
from shapebeam.sources.spool import Spool
from shapebeam.sources.stored_units import StoredUnit, entries_bytes, read_entries
from shapebeam.sources.units import held, spooled, units
from shapebeam.stages.twins import Twins

LARGE = 4 << 20
_UNITS = TypeAdapter(list[tuple[str, int, float]])


class Listing(NamedTuple):
    """What a worker found in an archive."""

    archive: Entry
    units: list[StoredUnit]
    sample: list[Entry]
    """The members that the check for photos beside masks wants to see."""


@dataclass(frozen=True)
class _Lister:
    """A task: leave an archive's units in the spool, with a list of them and a sample of their entries."""

    scan: Scan
    archive: Entry
    job: str
    one_in: int
    spool: Folder
    receipts: Folder
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    seconds: float = 1.0

    def run(self) -> None:
        made, twins = [], Twins(self.one_in)
        for unit in units(self.scan.entries(self.archive, lambda some: held(some, self.spool)), self.job):
            entries = spooled(unit, self.spool).entries
            twins.note(entries)
            self.spool.write(unit.name, entries_bytes(entries), durable=False)
            made.append((unit.name, unit.count, unit.seconds))
        self.spool.write("sample", entries_bytes(twins.sample()), durable=False)
        self.spool.write("units", _UNITS.dump_json(made), durable=False)
        Receipts(self.receipts).leave(self.name, Receipt(skipped=self.scan.skipped))

    def result(self) -> Listing:
        made = _UNITS.validate_json(self.spool.read("units"))
        stored = [StoredUnit(name, count, seconds, self.spool / name, self.archive) for name, count, seconds in made]
        return Listing(self.archive, stored, read_entries(self.spool / "sample", self.archive))


def list_on_workers(
    files: Iterator[Listed], runner: Runner, spool: Spool, job: str, twins: Twins | None
) -> Iterator[Listed | Listing]:
    """Each file in order, or its listing if a worker has made one."""
    while runner.outpaces_driver and (some := list(islice(files, 2 * runner.workers))):
        large = [(i, scan, file) for i, (scan, file) in enumerate(some) if _is_large(file)]
        # One archive alone is better streamed by the driver, while the workers start on its first units.
        large = large if len(large) > 1 else []
        one_in = twins.one_in if twins else 1 << 63
        tasks = {
            i: _Lister(scan.portable(), file, job, one_in, spool.folder_for(file), spool.folder)
            for i, scan, file in large
        }
        if tasks:
            runner.dask()
        receipts = {task.name: receipt for task, receipt in runner.run(tasks.values(), _list, Receipts(spool.folder))}
        for i, (scan, file) in enumerate(some):
            receipt = receipts.get(tasks[i].name) if i in tasks else None
            scan.skipped += Counter(receipt.skipped if receipt else {})
            yield tasks[i].result() if receipt else (scan, file)
    yield from files


def _is_large(file: Entry) -> bool:
    return file.size > LARGE and kind_of(file.member) == Kind.ARCHIVE


def _list(tasks: Any) -> Any:
    import apache_beam as beam

    return tasks | "List" >> beam.Map(_Lister.run)
