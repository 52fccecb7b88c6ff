"""The engine for large jobs: Dask, on workers of this machine or on a cluster."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from typing import Any

from shapebeam.base.errors import ShapebeamError, scheduler_lost
from shapebeam.pipelines.engines.cluster import LocalCluster
from shapebeam.pipelines.engines.engine import AnyTask, Chain, Engine, Task
from shapebeam.schemas.options import RunOptions

_WAVE = 4  # Tasks for each worker.


class OnDask(Engine):
    waves_at_once = 2  # The next wave waits behind the running one, so no worker idles.
    waits_for_waves = False

    def __init__(self, options: RunOptions, cores: int) -> None:
        super().__init__(options.beam_options)
        self._options, self._cores, self._cleanup = options, cores, ExitStack()
        self._cluster = None if options.scheduler else LocalCluster(cores)
        if self._cluster:
            self._cleanup.callback(self._cluster.close)

    def close(self) -> None:
        self._cleanup.close()

    @property
    def workers(self) -> int:
        if self._cluster:
            return self._cores
        try:
            return max(len(self._client.nthreads()), 1)
        except OSError:
            raise scheduler_lost() from None

    @cached_property
    def _client(self) -> Any:
        import distributed

        options = self._options
        files = {"tls_ca_file": options.tls_ca, "tls_client_cert": options.tls_cert, "tls_client_key": options.tls_key}
        given = options.scheduler or "", {name: os.fspath(file) for name, file in files.items() if file}
        address, keys = self._cluster.access if self._cluster else given
        security = distributed.Security(require_encryption=True, **keys) if keys else None
        try:
            client = distributed.Client(address, security=security, set_as_default=False)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise ShapebeamError(f"cannot reach the Dask scheduler at {address}: {error}") from None
        self._cleanup.callback(client.close)
        return client

    def next_wave(self, tasks: Iterator[AnyTask]) -> list[AnyTask]:
        return list(islice(tasks, _WAVE * self.workers))

    def pipeline(self, tasks: Sequence[Task], chain: Chain) -> Any:
        import apache_beam as beam

        from shapebeam.pipelines.engines.dask_runner import ClientRunner
        from shapebeam.pipelines.engines.worker import on_ready_worker, this_process

        first = beam.Map(on_ready_worker, this_process())
        pipeline = self._built(runner := ClientRunner(), tasks, lambda created: chain(created | first))
        runner.client = self._client  # Only now, so that the imports above overlap with the workers' own.
        return pipeline

    def lost_a_worker(self, error: BaseException) -> bool:
        return type(error).__name__ == "KilledWorker"
