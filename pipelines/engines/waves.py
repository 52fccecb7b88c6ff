"""Running pipelines a few at a time, and following their tasks by the receipts that they leave."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, NoReturn

from shapebeam.base.errors import ShapebeamError
from shapebeam.collection.receipts import Receipts
from shapebeam.pipelines.engines.engine import AnyTask, Chain, Engine
from shapebeam.schemas.manifest import Receipt

_THREADS = "shapebeam-wave"

# Beam logs each error with its traceback, and then raises it. A user's own pipelines run in other threads.
logging.getLogger("apache_beam.runners.common").addFilter(lambda record: _THREADS not in (record.threadName or ""))


@dataclass
class _Wave(Generic[AnyTask]):
    waiting: list[AnyTask]
    outcome: Future[None]


def run_waves(
    engine: Engine, tasks: Iterator[AnyTask], chain: Chain, receipts: Receipts
) -> Iterator[tuple[AnyTask, Receipt | None]]:
    """`tasks` is read only when there is room for another wave."""
    waves: list[_Wave[AnyTask]] = []
    coming = iter(lambda: engine.next_wave(tasks), [])
    pool = ThreadPoolExecutor(engine.waves_at_once, _THREADS)
    try:
        while True:
            for some in islice(coming, engine.waves_at_once - len(waves)):
                waves.append(_Wave(some, pool.submit(_finish, engine.pipeline(some, chain))))
            if not waves:
                return
            started, running = time.monotonic(), len(waves)
            yield from _collect(engine, waves, receipts)
            if len(waves) == running:  # Looking for receipts should take a small share of the time.
                wait([wave.outcome for wave in waves], max(0.1, 5 * (time.monotonic() - started)), "FIRST_COMPLETED")
    finally:
        pool.shutdown(wait=engine.waits_for_waves)


def _finish(pipeline: Any) -> None:
    # Checking that the pipeline survives its portable form is for the tests, and takes as long as running it.
    pipeline.run(test_runner_api=False).wait_until_finish()


def _collect(
    engine: Engine, waves: list[_Wave[AnyTask]], receipts: Receipts
) -> Iterator[tuple[AnyTask, Receipt | None]]:
    for wave in list(waves):
        over = wave.outcome.done()
        found = list(zip(wave.waiting, receipts.find_each([task.name for task in wave.waiting]), strict=True))
        wave.waiting = [task for task, receipt in found if receipt is None]
        if len(wave.waiting) < len(found):
            engine.note_success()
        yield from ((task, receipt) for task, receipt in found if receipt)
        if over:
            waves.remove(wave)
            error = wave.outcome.exception()
            if error and not engine.lost_a_worker(error):
                _raise_plainly(error)
            if wave.waiting and not error:
                raise ShapebeamError(f"the workers left no results in {receipts.root.location}; can they reach it?")
            yield from ((task, None) for task in wave.waiting)


def _raise_plainly(error: BaseException) -> NoReturn:
    """An error that is meant for the user loses Beam's frames and the step's name. A bug keeps them."""
    # Beam raises a copy of the step's error, or a RuntimeError for one that it cannot copy, such as a full disk's.
    for own in (error.__context__, error):
        if isinstance(own, OSError | ShapebeamError):
            if own.args and isinstance(own.args[0], str):
                own.args = (own.args[0].partition(" [while running")[0], *own.args[1:])
            own.__context__ = None
            raise own.with_traceback(None) from None
    raise error
