"""Beam's DaskRunner on a client of our own."""

import time
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

import distributed
from apache_beam.runners.dask.dask_runner import DaskRunner, DaskRunnerResult
from apache_beam.runners.dask.overrides import dask_overrides
from apache_beam.runners.runner import PipelineState
from dask.local import get_sync
from dask.task_spec import DataNode
from distributed.protocol import pickle

from shapebeam.base.allocator import release_freed_memory
from shapebeam.base.errors import ShapebeamError, scheduler_lost

PATIENCE = 15 * 60.0
"""Seconds without any worker before a job gives up. A cloud takes minutes to start a machine."""


class ClientRunner(DaskRunner):
    """The stock runner opens a client for each pipeline and never closes it, cannot be given keys, refuses
    notebooks, and keeps every stage's output to the end. This one shares a client and fuses the stages.
    """

    client: distributed.Client

    def run_pipeline(self, pipeline: Any, options: Any) -> DaskRunnerResult:
        pipeline.replace_all(dask_overrides())
        # A graph with every stage of every task would take much of the driver's time. So all tasks share one.
        visitor = self.to_dask_bag_visitor({"npartitions": 1})
        pipeline.visit(visitor)
        created, *_, written = visitor.bags.values()
        graph, (first,), (last,) = dict(written.dask), created.__dask_keys__(), written.__dask_keys__()
        tasks = graph.pop(first)
        stages = pickle.dumps((graph, first, last))
        return _Result(self.client, self.client.map(partial(_run_stages, stages), tasks, pure=False))


class _Result(DaskRunnerResult):
    def wait_until_finish(self, duration: None = None) -> Any:
        staffed = time.monotonic()
        for future in self.futures:  # All are waited for, so that one task's failure does not cancel the rest.
            while not future.done():
                with suppress(TimeoutError, CancelledError):
                    future.exception(timeout=min(5, PATIENCE))
                if future.done() or self._may_have_workers():
                    staffed = time.monotonic()
                elif time.monotonic() > staffed + PATIENCE:
                    raise ShapebeamError(f"the Dask scheduler has had no worker for {PATIENCE / 60:.0f} minutes")
        if any(future.cancelled() for future in self.futures):
            raise scheduler_lost()
        self.client.gather(self.futures)
        self._state = PipelineState.DONE
        return self._state

    def _may_have_workers(self) -> bool:
        """A scheduler that does not answer is not known to have none. If it stays away, the futures are cancelled."""
        with suppress(OSError):
            return self.client.status != "running" or bool(self.client.nthreads())
        return True


def _run_stages(stages: bytes, task: Any) -> None:
    """Each task unpickles the stages for itself, as Beam's keep their outputs."""
    graph, first, last = pickle.loads(stages)
    get_sync(graph | {first: DataNode(first, [task])}, last)
    del graph
    release_freed_memory()
