"""Running pipelines a few at a time, and following their tasks by the receipts that they leave."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, Protocol, TypeVar

from shapebeam.collection.receipts import Receipts
from shapebeam.errors import ShapebeamError
from shapebeam.schemas.manifest import Receipt


class Task(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def seconds(self) -> float: ...


_Task = TypeVar("_Task", bound=Task)


@dataclass
class _Wave(Generic[_Task]):
    waiting: list[_Task]
    outcome: Future[None]


def run_waves(
    pipelines: Iterator[tuple[list[_Task], Any]], at_once: int, receipts: Receipts, pool: ThreadPoolExecutor
) -> Iterator[tuple[_Task, Receipt | None]]:
    """`pipelines` gives each one with its tasks, and is asked only when there is room for another."""
    waves: list[_Wave[_Task]] = []
    while True:
        waves += (
            _Wave(tasks, pool.submit(_finish, pipeline)) for tasks, pipeline in islice(pipelines, at_once - len(waves))
        )
        if not waves:
            return
        started, running = time.monotonic(), len(waves)
        yield from _collect(waves, receipts)
        if len(waves) == running:  # Looking for receipts should take a small share of the time.
            wait([wave.outcome for wave in waves], max(0.1, 5 * (time.monotonic() - started)), "FIRST_COMPLETED")


def _finish(pipeline: Any) -> None:
    # Checking that the pipeline survives its portable form is for the tests, and takes as long as running it.
    pipeline.run(test_runner_api=False).wait_until_finish()


def _collect(waves: list[_Wave[_Task]], receipts: Receipts) -> Iterator[tuple[_Task, Receipt | None]]:
    for wave in list(waves):
        over = wave.outcome.done()
        found = [(task, receipts.find(task.name)) for task in wave.waiting]
        wave.waiting = [task for task, receipt in found if receipt is None]
        yield from ((task, receipt) for task, receipt in found if receipt)
        if over:
            waves.remove(wave)
            error = wave.outcome.exception()
            if error and type(error).__name__ != "KilledWorker":
                # Beam wraps what it cannot rebuild with the step's name added, such as a full disk's error.
                raise error.__context__ if isinstance(error.__context__, OSError | ShapebeamError) else error
            if wave.waiting and not error:
                raise ShapebeamError(f"the workers left no results in {receipts.root.location}; can they reach it?")
            yield from ((task, None) for task in wave.waiting)
