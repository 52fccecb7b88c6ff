"""Listing large archives on a cluster's workers, as one driver cannot list as fast as many workers read."""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from shapebeam.base.storage import Folder
from shapebeam.collection.receipts import Receipts
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.schemas.manifest import Receipt
from shapebeam.sources.entries import Content, Entry, Problem, Span
from shapebeam.sources.finding import Listed
from shapebeam.sources.kinds import Kind, kind_of
from shapebeam.sources.scan import Scan
from shapebeam.sources.spool import Spool
from shapebeam.sources.units import bundles, held

LARGE = 4 << 20
_FIELDS = ("member", "content", "repeat", "spooled_sidecar", "masks", "classes", "reached")
_Listed = tuple[str, Span | Problem, int, Span | None, tuple[Content, ...], tuple[str, ...], int]
_JSON = TypeAdapter(list[_Listed], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))


@dataclass(frozen=True)
class _Listing:
    """Leaves an archive's entries in the spool, a bundle a file. Its receipt's `read` is their number."""

    scan: Scan
    file: Entry
    spool: Folder
    receipts: Folder
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    seconds: float = 1.0

    def run(self) -> None:
        count = 0
        for bundle in bundles(self.scan.entries(self.file, lambda some: held(some, self.spool))):
            rows: Any = [tuple(getattr(entry, name) for name in _FIELDS) for entry in held(bundle, self.spool)]
            self.spool.write(f"{self.name}-{count}", _JSON.dump_json(rows), durable=False)
            count += 1
        Receipts(self.receipts).leave(self.name, Receipt(read=count, skipped=self.scan.skipped))

    def entries(self, receipt: Receipt) -> Iterator[Entry]:
        for number in range(receipt.read):
            for row in _JSON.validate_json(self.spool.read(f"{self.name}-{number}")):
                values: dict[str, Any] = dict(zip(_FIELDS, row, strict=True))
                yield replace(self.file, **values)


def list_on_workers(
    files: Iterator[Listed], runner: Runner, spool: Spool
) -> Iterator[tuple[Scan, Entry, Iterator[Entry] | None]]:
    """Each file in order, with its entries if a worker has listed them."""
    if not runner.options.scheduler:
        yield from ((scan, file, None) for scan, file in files)
        return
    while some := list(islice(files, 2 * runner.dask().workers)):
        large = [(i, scan, file) for i, (scan, file) in enumerate(some) if _is_large(file)]
        # One archive alone is better streamed by the driver, while the workers start on its first units.
        large = large if len(large) > 1 else []
        tasks = {i: _Listing(scan.portable(), file, spool.folder_for(file), spool.folder) for i, scan, file in large}
        results = runner.run(tasks.values(), _list, Receipts(spool.folder))
        receipts = {task.name: receipt for task, receipt in results}
        for i, (scan, file) in enumerate(some):
            receipt = receipts.get(tasks[i].name) if i in tasks else None
            scan.skipped += Counter(receipt.skipped if receipt else {})
            yield scan, file, tasks[i].entries(receipt) if receipt else None


def _is_large(file: Entry) -> bool:
    return file.size > LARGE and kind_of(file.member) == Kind.ARCHIVE


def _list(tasks: Any) -> Any:
    import apache_beam as beam

    return tasks | "List" >> beam.Map(_Listing.run)
