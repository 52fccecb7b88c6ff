"""Where tasks go through a chain of transforms: in this process, on Dask, or on any other Beam runner."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from itertools import chain, islice
from typing import Any, Self, TypedDict, TypeVar

from shapebeam.collection.receipts import Receipts
from shapebeam.errors import ShapebeamError, UsageError
from shapebeam.pipelines.cluster import LocalCluster
from shapebeam.pipelines.waves import Task, run_waves
from shapebeam.progress import Progress
from shapebeam.schemas.manifest import Receipt
from shapebeam.storage import Location

_WORTH_A_CLUSTER = 6.0  # Seconds of work for one core.
_THREADS = 4
_THREAD_WAVE = 0.25  # Seconds of work in a pipeline that runs in process.
_WAVE = 4  # Tasks in a pipeline, for each worker.
_SERVICE_WAVE = 1000  # On a service a pipeline takes minutes to start, but each task adds up to 40 kB to its graph.


class RunOptions(TypedDict, total=False):
    """Where work runs. Each is the command-line option of the same name."""

    runner: str
    workers: int | None
    device: str
    scheduler: str | None
    tls_ca: Location | None
    tls_cert: Location | None
    tls_key: Location | None
    beam_options: Sequence[str] | None


_Task = TypeVar("_Task", bound=Task)
Chain = Callable[[Any], Any]
"""Applies transforms to a PCollection of tasks. The last one leaves each task's receipt."""


def available_cores() -> int:
    """Those that this process may use, within a container's quota."""
    from dask.system import CPU_COUNT

    return int(CPU_COUNT)


class Runner:
    """Chooses the engine by the amount of work, and keeps workers warm until it is closed."""

    def __init__(self, options: RunOptions) -> None:
        self.options = options
        self.engine = options.get("runner", "auto")
        self.device = options.get("device", "auto")
        self.scheduler = options.get("scheduler")
        workers = options.get("workers")
        if self.device not in ("auto", "cpu", "cuda"):
            raise UsageError("--device is auto, cpu or cuda")
        if workers is not None and workers < 1:
            raise UsageError("--workers is 1 or more")
        if self.engine.lower() in ("dask", "daskrunner") or (self.scheduler and self.engine == "auto"):
            self.engine = "dask"
        elif self.scheduler:
            raise UsageError("--scheduler goes with --runner dask")
        elif self.engine not in ("auto", "local") and not self.engine.lower().endswith("runner"):
            raise UsageError("--runner is auto, local, dask, or the name of a Beam runner such as DataflowRunner")
        self.is_remote = bool(self.scheduler) or self.engine not in ("auto", "local", "dask")
        if self.device == "cuda" and not self.is_remote:
            from shapebeam.scn.device import choose_device

            choose_device(self.device)
        self._cluster: LocalCluster | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    @cached_property
    def _local_workers(self) -> int:
        return self.options.get("workers") or available_cores()

    @property
    def workers(self) -> int:
        return max(len(self._client.nthreads()), 1) if self.scheduler else self._local_workers

    def isolate(self) -> None:
        """Run in other processes from now on, so that an input which crashes one is found and not fatal."""
        self.engine = "dask" if self.engine == "auto" else self.engine

    @cached_property
    def _client(self) -> Any:
        import distributed

        if self._cluster:
            address, keys = self._cluster.access
        else:
            names = {"tls_ca_file": "tls_ca", "tls_client_cert": "tls_cert", "tls_client_key": "tls_key"}
            given: dict[str, Any] = dict(self.options)
            address, keys = (
                self.scheduler or "",
                {key: os.fspath(given[name]) for key, name in names.items() if given.get(name)},
            )
        security = distributed.Security(require_encryption=True, **keys) if keys else None
        try:
            client = distributed.Client(address, security=security, set_as_default=False)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise ShapebeamError(f"cannot reach the Dask scheduler at {address}: {error}") from None
        self._cleanup.callback(client.close)
        return client

    def _choose(self, tasks: Iterator[_Task]) -> Iterator[_Task]:
        """Look ahead as far as it takes to see whether workers would pay for their start."""
        ahead, seconds = [], 0.0
        for task in tasks:
            ahead.append(task)
            seconds += task.seconds
            if self.engine == "auto" and seconds > _WORTH_A_CLUSTER and len(ahead) > 1:
                self.engine = "dask" if self._local_workers > 1 else "local"
            if self.engine != "auto":
                break
        if ahead and self.engine == "dask" and not (self.scheduler or self._cluster):
            self._cluster = LocalCluster(self._local_workers)
            self._cleanup.callback(self._cluster.close)
        return chain(ahead, tasks)

    def _pipeline(self, tasks: list[_Task], apply: Chain) -> Any:
        import apache_beam as beam
        from apache_beam.options.pipeline_options import PipelineOptions

        runner: Any = self.engine
        # Flags are always given, or Beam would read the user's command line.
        flags = list(self.options.get("beam_options") or [])
        if self.engine == "dask":
            from shapebeam.pipelines.dask_runner import ClientRunner

            runner = ClientRunner()
        elif self.engine in ("auto", "local"):
            runner, flags = "FnApiRunner", [*flags, "--direct_running_mode=in_memory"]
        pipeline = beam.Pipeline(runner=runner, options=PipelineOptions([*flags, "--no_pipeline_type_check"]))
        apply(pipeline | beam.Create(tasks, reshuffle=self.is_remote and self.engine != "dask"))
        if self.engine == "dask":  # Only now, so that the imports above overlap with the workers' own.
            runner.client = self._client
        return pipeline

    def run(self, tasks: Iterable[_Task], apply: Chain, receipts: Receipts) -> Iterator[tuple[_Task, Receipt | None]]:
        """Each task as it finishes. None stands for the receipt of one that was running when its worker died.

        They go in waves, a pipeline each, so memory does not grow with the job. On Dask the next wave waits
        behind the running one, so no worker idles. In process, a few short waves run at once, as most of their
        time is spent outside the interpreter.
        """
        rest = self._choose(iter(tasks))
        pipelines = ((some, self._pipeline(some, apply)) for some in iter(lambda: self._next_wave(rest), []))
        at_once = 2 if self.engine == "dask" else 1 if self.is_remote else min(_THREADS, 2 * self._local_workers - 1)
        pool = ThreadPoolExecutor(at_once)
        try:
            yield from run_waves(pipelines, at_once, receipts, pool)
        finally:
            pool.shutdown(wait=self.engine != "dask")

    def run_all(
        self, title: str, tasks: Sequence[Task], apply: Chain, receipts: Receipts, progress: Progress
    ) -> dict[str, Receipt]:
        """The receipts by name, of tasks that must all succeed. Those that have one already are not run."""
        done = {task.name: receipt for task in tasks if (receipt := receipts.find(task.name))}
        if tasks:
            progress(title, len(done), len(tasks))
        for _ in range(2):  # A worker's death costs the tasks beside it one try.
            for task, receipt in self.run([task for task in tasks if task.name not in done], apply, receipts):
                done |= {task.name: receipt} if receipt else {}
                progress(title, len(done), len(tasks))
        if any(task.name not in done for task in tasks):
            raise ShapebeamError(f"workers keep dying while {title.lower()}; they may be out of memory")
        return done

    def _next_wave(self, tasks: Iterator[_Task]) -> list[_Task]:
        if self.engine == "dask":
            return list(islice(tasks, _WAVE * self.workers))
        if self.is_remote:
            return list(islice(tasks, _SERVICE_WAVE))
        wave: list[_Task] = []
        while sum(task.seconds for task in wave) < _THREAD_WAVE and len(wave) < 64 and (task := next(tasks, None)):
            wave.append(task)
        return wave
