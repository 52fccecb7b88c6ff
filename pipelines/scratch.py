"""Running the ingest pipeline for its rows alone, into a temporary folder."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypedDict

from shapebeam.collection.receipts import Receipts
from shapebeam.collection.store import Store
from shapebeam.pipelines.reading import Reading
from shapebeam.pipelines.runner import Chain, Runner
from shapebeam.progress import Progress, silent
from shapebeam.schemas.manifest import Part
from shapebeam.schemas.tables import Failure
from shapebeam.sources.options import Locations, ReadOptions, make_sources, read_options
from shapebeam.sources.read import find_files, nothing_in


class _LocalOptions(TypedDict, total=False):
    workers: int | None
    device: str
    progress: Progress


class ScratchOptions(ReadOptions, _LocalOptions, total=False):
    pass


@dataclass(frozen=True)
class Scratch:
    store: Store
    runner: Runner
    parts: list[Part]
    failures: list[Failure]


@contextmanager
def scratch_run(
    sources: Locations,
    options: ScratchOptions,
    outputs: Sequence[str],
    chain: Callable[[Store, Receipts], Chain],
) -> Iterator[Scratch]:
    files = find_files(make_sources(sources, read_options(options, _LocalOptions)), outputs)
    with (
        tempfile.TemporaryDirectory(prefix="shapebeam-") as folder,
        Runner({"workers": options.get("workers"), "device": options.get("device", "auto")}) as runner,
    ):
        store = Store(folder)
        store.claim()
        reading = Reading(runner, Receipts(store), options.get("progress", silent))
        results = reading.run(files, sum(file.size for _, file in files), "", chain(store, Receipts(store)))
        if not any(receipt.read for receipt in results):
            raise nothing_in(
                files[0][0].source.location,
                sum((Counter(receipt.skipped) for receipt in results), files[0][0].skipped),
            )
        parts = [receipt.part for receipt in results if receipt.part]
        yield Scratch(store, runner, parts, [failure for receipt in results for failure in receipt.failures])
