"""Running the ingest pipeline for its rows alone, into a temporary folder."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from shapebeam.base.progress import Progress
from shapebeam.base.storage import Folder
from shapebeam.collection.receipts import Receipts
from shapebeam.collection.store import Store
from shapebeam.pipelines.engines.engine import Chain
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.reading import Reading
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.options import LocalOptions, Locations, ReadOptions, RunOptions, check_keywords
from shapebeam.schemas.tables import Failure
from shapebeam.sources.finding import find_files, nothing_in
from shapebeam.stages.sources import make_sources


@dataclass(frozen=True)
class Scratch:
    store: Store
    runner: Runner
    parts: list[Part]
    failures: list[Failure]


@contextmanager
def scratch_run(
    sources: Locations,
    options: Mapping[str, Any],
    outputs: Sequence[str],
    chain: Callable[[Store, str], Chain],
    progress: Progress,
) -> Iterator[Scratch]:
    """`chain` is given the temporary store and the device."""
    check_keywords(options, ReadOptions, LocalOptions)
    files = find_files(make_sources(sources, ReadOptions.among(options)), outputs)
    with tempfile.TemporaryDirectory(prefix="shapebeam-") as folder, Runner(RunOptions.among(options)) as runner:
        store = Store(folder)
        store.claim()
        reading = Reading(runner, Receipts(store), Folder(store / "spool"), progress)
        size = sum(file.size for _, file in files)
        receipts = reading.run(files, size, "", chain(store, runner.device)).values()
        if not any(receipt.read for receipt in receipts):
            first = files[0][0]
            raise nothing_in(first.source.location, sum((Counter(r.skipped) for r in receipts), first.skipped))
        parts = [receipt.part for receipt in receipts if receipt.part]
        yield Scratch(store, runner, parts, [failure for receipt in receipts for failure in receipt.failures])
