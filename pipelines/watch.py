"""Making new files searchable as they arrive: small runs of the incremental job, on warm workers."""

import threading
import time
from collections.abc import Iterator
from typing import Unpack

from shapebeam.collection.store import Store
from shapebeam.errors import ConflictError, unreadable
from shapebeam.pipelines.ingest import IngestOptions, rescan, sources_for
from shapebeam.pipelines.jobs import run_job
from shapebeam.pipelines.runner import Runner
from shapebeam.pipelines.update import Update
from shapebeam.schemas.manifest import Manifest
from shapebeam.schemas.reports import Report
from shapebeam.sources.listing import File, list_files
from shapebeam.sources.options import Locations, locations
from shapebeam.sources.scan import Scan
from shapebeam.storage import Location

_Sighting = tuple[str, str, str]
"""A source's location, a file's path and its stamp."""


def watch(
    sources: Locations,
    out: Location,
    *,
    settle: float = 1.0,
    interval: float = 0.25,
    stop: threading.Event | None = None,
    **options: Unpack[IngestOptions],
) -> Iterator[Report]:
    """Ingest `sources` whenever they change, and yield each run's report, until `stop` is set.

    A file is read once it has stayed the same for `settle` seconds. One whose writer only paused is read
    again when it grows, and its rows and failures are replaced. Rows of removed files stay, for `reindex`.
    """
    named, store, stop = locations(sources), Store.at(out), stop or threading.Event()
    since: dict[_Sighting, float] = {}
    ready: set[_Sighting] | None = None
    with Runner(options) as runner:
        while not stop.is_set():
            started, listed = time.monotonic(), set[_Sighting]()
            for location in named:
                try:
                    listed |= {(location, f.path, f.stamp) for f in list_files(location, [store.location])}
                except OSError as error:
                    if ready is None:
                        raise unreadable(location, error) from None
            # Copies keep their original's time, so only a file's staying the same shows that it is whole.
            since = {file: since.get(file, started) for file in listed}
            settled = {file for file, seen in since.items() if started - seen >= settle}
            listing = time.monotonic() - started
            if ready is None or not settled <= ready:
                try:
                    report = _add_settled(named, store, runner, options, settled)
                except ConflictError:
                    continue
                if ready is None:
                    _warm_up(store, runner)
                ready = settled
                yield report
            stop.wait(max(interval, 4 * listing))


def _warm_up(store: Store, runner: Runner) -> None:
    """Load what small runs need now, so that the first file to arrive does not wait for it."""
    import shapebeam.collection.index
    import shapebeam.transforms  # noqa: F401
    from shapebeam.learning.predictor import load_predictor

    if not runner.is_remote:
        model = store.current().recipe.model
        load_predictor(store.model_folder(model), model, runner.device)


def _add_settled(
    named: list[str], store: Store, runner: Runner, options: IngestOptions, settled: set[_Sighting]
) -> Report:
    def whole_files(scan: Scan) -> Iterator[File]:
        for file in scan.files():
            if file.path.endswith("/") or (scan.source.location, file.path, file.stamp.partition("+")[0]) in settled:
                yield file

    def attempt(base: Manifest | None) -> Report:
        sources = sources_for(named, store, base, options, store.location)
        with Update("watch", store, base, runner, sources, options) as update:
            with update.tally.stage("list"):
                rescan(update, sources[: len(named)], empty_is_trouble=False, files=whole_files)
                update.ledger.compare(update.tally.scans, prune=False)
            update.read()
            return update.finish()

    return run_job("watch", store, attempt)
