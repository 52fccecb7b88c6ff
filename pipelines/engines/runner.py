"""Choosing an engine, and running tasks on it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain as chained
from typing import Self

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.progress import Progress
from shapebeam.base.systems import is_windows
from shapebeam.collection.receipts import Receipts
from shapebeam.pipelines.engines.engine import AnyTask, Chain, Engine, Task
from shapebeam.pipelines.engines.in_process import InProcess
from shapebeam.pipelines.engines.on_dask import OnDask
from shapebeam.pipelines.engines.service import Service
from shapebeam.pipelines.engines.waves import run_waves
from shapebeam.schemas.manifest import Receipt
from shapebeam.schemas.options import RunOptions

_WORTH_A_CLUSTER = 6.0  # Seconds of work for one core.
_FED_BY_A_DRIVER = 16  # Cores. One that lists the archives itself cannot keep many more busy.


def available_cores() -> int:
    """Those that this process may use, within a container's quota."""
    from dask.system import CPU_COUNT

    return int(CPU_COUNT)


class Runner:
    """As a context, it keeps workers warm from one run to the next."""

    def __init__(self, options: RunOptions) -> None:
        self.options, self.device = options, options.device
        is_service = options.runner not in ("auto", "local") and not options.wants_dask
        self._service = Service(options.beam_options, options.runner) if is_service else None
        self._dask: OnDask | None = None
        self.is_remote = bool(options.scheduler) or is_service
        if self.device == "cuda" and not self.is_remote:
            from shapebeam.base.device import may_use_gpu

            may_use_gpu(self.device)  # A missing card is an error before any work is done.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._dask:
            self._dask.close()

    @cached_property
    def _cores(self) -> int:
        return self.options.workers or available_cores()

    @property
    def workers(self) -> int:
        return self.dask().workers if self.options.scheduler else self._cores

    @property
    def _may_choose_workers(self) -> bool:
        """Whether it is free to start local workers when a job is large enough."""
        return self.options.runner == "auto" and self._cores > 1 and not is_windows()

    @property
    def outpaces_driver(self) -> bool:
        """Whether its workers may read faster than one process lists."""
        may_start_workers = self.options.wants_dask or self._may_choose_workers
        return bool(self.options.scheduler) or (may_start_workers and self._cores > _FED_BY_A_DRIVER)

    def dask(self) -> OnDask:
        """Starts it if need be. From then on, everything runs there."""
        self._dask = self._dask or OnDask(self.options, self._cores)
        return self._dask

    def isolate(self) -> None:
        """Run in other processes from now on, so that an input which crashes one is found and not fatal."""
        if not self._service and not is_windows():
            self.dask()

    def engine_for(self, seconds: Iterable[float]) -> Engine:
        """`seconds` are the tasks' estimates. It reads only as many as show that workers would pay for their start."""
        if self._service:
            return self._service
        if self._dask or self.options.wants_dask:
            return self.dask()
        total = 0.0
        for count, one in enumerate(seconds if self._may_choose_workers else (), 1):
            total += one
            if total > _WORTH_A_CLUSTER and count > 1:
                return self.dask()
        return InProcess(self.options.beam_options, self._cores)

    def run(
        self, tasks: Iterable[AnyTask], chain: Chain, receipts: Receipts
    ) -> Iterator[tuple[AnyTask, Receipt | None]]:
        """Each task as it finishes. None stands for the receipt of one that was running when its worker died."""
        rest = iter(tasks)
        seen = [task] if (task := next(rest, None)) else []
        if not seen:
            return iter(())

        def estimates() -> Iterator[float]:
            yield seen[0].seconds
            for task in rest:
                seen.append(task)
                yield task.seconds

        engine = self.engine_for(estimates())
        return run_waves(engine, chained(seen, rest), chain, receipts)

    def run_all(
        self, title: str, tasks: Sequence[Task], chain: Chain, receipts: Receipts, progress: Progress
    ) -> dict[str, Receipt]:
        """The receipts by name, of tasks that must all succeed. Those that have one already are not run."""
        names = [task.name for task in tasks]
        done = {name: receipt for name, receipt in zip(names, receipts.find_each(names), strict=True) if receipt}
        if tasks:
            progress(title, len(done), len(tasks))
        for _ in range(2):  # A worker's death costs the tasks beside it one try.
            for task, receipt in self.run([task for task in tasks if task.name not in done], chain, receipts):
                done |= {task.name: receipt} if receipt else {}
                progress(title, len(done), len(tasks))
        if any(task.name not in done for task in tasks):
            raise ShapebeamError(f"workers keep dying while {title.lower()}; they may be out of memory")
        return done
