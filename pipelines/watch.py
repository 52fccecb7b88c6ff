"""Making new files searchable as they arrive: small runs of the incremental job, on warm workers."""

import math
import threading
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from shapebeam.base.errors import ConflictError, OutOfReach, StorageError, unreadable
from shapebeam.base.progress import Progress, silent
from shapebeam.base.reasons import Reason
from shapebeam.base.storage import Location
from shapebeam.collection.planning.plan import ROWS_KEPT
from shapebeam.collection.planning.survey import survey_recorded
from shapebeam.collection.store import Store
from shapebeam.collection.transaction import Result, Transaction
from shapebeam.pipelines.engines.runner import Runner
from shapebeam.pipelines.ingest import plan_for
from shapebeam.pipelines.work import Work
from shapebeam.schemas.options import CollectionOptions, Locations, ReadOptions, RunOptions, check_keywords
from shapebeam.schemas.reports import Report
from shapebeam.sources.listing import File, list_files
from shapebeam.sources.scan import Scan
from shapebeam.stages.sources import locations

_PAUSE_AFTER_FAILURE, _LONGEST_PAUSE = 5.0, 300.0
_Sighting = tuple[str, str, str]
"""A source's location, a file's path and its stamp."""


def watch(
    sources: Locations,
    out: Location,
    *,
    settle: float = 1.0,
    interval: float = 0.25,
    stop: threading.Event | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Iterator[Report]:
    """Ingest `sources` whenever they change, and yield each run's report, until `stop` is set.

    A file is read once it has stayed the same for `settle` seconds. One whose writer only paused is read
    again when it grows, and its rows and failures are replaced. Rows of removed files stay, for `reindex`.
    When storage fails, the report says so, and the run is tried again a little later.
    """
    check_keywords(options, ReadOptions, CollectionOptions, RunOptions)
    named, store, stop = locations(sources), Store.at(out), stop or threading.Event()
    since: dict[_Sighting, float] = {}
    ready: set[_Sighting] | None = None
    retry_at, pause = math.inf, _PAUSE_AFTER_FAILURE
    with Runner(RunOptions.among(options)) as runner:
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
            if ready is None or not settled <= ready or started > retry_at:
                transaction = Transaction("watch", store)
                try:
                    report = transaction.run(partial(_add_settled, named, runner, options, progress, settled))
                except ConflictError:
                    continue
                except (StorageError, OutOfReach) as error:
                    if ready is None:
                        raise
                    report = transaction.reporter.report("failed", error=str(error))
                if _met_an_outage(report):
                    retry_at, pause = time.monotonic() + pause, min(2 * pause, _LONGEST_PAUSE)
                else:
                    retry_at, pause = math.inf, _PAUSE_AFTER_FAILURE
                if ready is None:
                    _warm_up(store, runner)
                ready = settled
                yield report
            stop.wait(max(interval, 4 * listing))


def _met_an_outage(report: Report) -> bool:
    is_out_of_reach = any(line.endswith(ROWS_KEPT) for line in report.trouble)
    return report.outcome == "failed" or is_out_of_reach or Reason.UNREADABLE in report.failed


def _warm_up(store: Store, runner: Runner) -> None:
    """Load what small runs need now, so that the first file to arrive does not wait for it."""
    import shapebeam.collection.index.building
    import shapebeam.transforms  # noqa: F401
    from shapebeam.model.predictor import load_predictor

    if not runner.is_remote:
        model = store.current().recipe.model
        load_predictor(store.model_folder(model), model, runner.device)


def _add_settled(
    named: list[str],
    runner: Runner,
    options: Mapping[str, Any],
    progress: Progress,
    settled: set[_Sighting],
    transaction: Transaction,
) -> Result:
    def whole_files(scan: Scan) -> Iterator[File]:
        for file in scan.files():
            if file.path.endswith("/") or (scan.source.location, file.path, file.stamp.partition("+")[0]) in settled:
                yield file

    with plan_for(named, transaction, options, transaction.store.location) as plan:
        with transaction.reporter.stage("list"):
            survey_recorded(plan, plan.sources[: len(named)], prune=False, files=whole_files)
        with Work(transaction, plan, runner, progress) as work:
            return work.commit(work.read())
