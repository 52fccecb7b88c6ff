"""Listing large archives on a cluster's workers, as one driver cannot list as fast as many workers read."""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from shapebeam.collection.receipts import Receipts
from shapebeam.pipelines.runner import Runner
from shapebeam.schemas.manifest import Receipt
from shapebeam.sources.entries import Content, Entry, Problem, Span
from shapebeam.sources.kinds import Kind, kind_of
from shapebeam.sources.scan import Scan
from shapebeam.sources.units import held
from shapebeam.storage import Folder

LARGE = 4 << 20
_Listed = tuple[str, Span | Problem, int, dict[str, str], Content | None, int]
_JSON = TypeAdapter(list[_Listed], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


@dataclass(frozen=True)
class _Listing:
    scan: Scan
    spool: Folder
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    seconds: float = 1.0

    def run(self) -> None:
        entries = held(self.scan.entries(self.scan.files, lambda some: held(some, self.spool)), self.spool)
        rows: Any = [(e.member, e.content, e.repeat, e.sidecar, e.mask, e.reached) for e in entries]
        self.spool.write(self.name, _JSON.dump_json(rows))
        Receipts(self.spool).leave(self.name, Receipt(skipped=self.scan.skipped))

    def entries(self) -> Iterator[Entry]:
        for member, content, repeat, sidecar, mask, reached in _JSON.validate_json(self.spool.read(self.name)):
            file = self.scan.files[0]
            yield replace(
                file,
                member=member,
                content=content,
                repeat=repeat,
                sidecar=sidecar,
                mask=mask,
                reached=reached,
            )


def list_on_workers(
    files: Iterator[tuple[Scan, Entry]], runner: Runner, spool: Folder
) -> Iterator[tuple[Scan, Entry, Iterator[Entry] | None]]:
    """Each file in order, with its entries if a worker has listed them."""
    if not runner.scheduler:
        yield from ((scan, file, None) for scan, file in files)
        return
    while some := list(islice(files, 2 * runner.workers)):
        large = {i: _Listing(scan.only(file), spool) for i, (scan, file) in enumerate(some) if _is_large(file)}
        # One archive alone is better streamed by the driver, while the workers start on its first units.
        results = runner.run(large.values(), _list, Receipts(spool)) if len(large) > 1 else iter(())
        receipts = {task.name: receipt for task, receipt in results}
        for i, (scan, file) in enumerate(some):
            receipt = receipts.get(large[i].name) if i in large else None
            scan.skipped += Counter(receipt.skipped if receipt else {})
            yield scan, file, large[i].entries() if receipt else None


def _is_large(file: Entry) -> bool:
    return file.size > LARGE and kind_of(file.member) == Kind.ARCHIVE


def _list(tasks: Any) -> Any:
    import apache_beam as beam

    return tasks | "List" >> beam.Map(_Listing.run)
