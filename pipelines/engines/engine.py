"""What every engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from shapebeam.base.forks import refuse_after_fork


class Task(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def seconds(self) -> float:
        """Roughly how long one core takes."""


AnyTask = TypeVar("AnyTask", bound=Task)
Chain = Callable[[Any], Any]
"""Applies transforms to a PCollection of tasks. The last one leaves each task's receipt."""


class Engine(ABC):
    """Runs tasks in waves, a Beam pipeline each, so that memory does not grow with the job."""

    waves_at_once: int
    waits_for_waves = True
    """Whether a job that stops early waits for the waves that are running."""

    def __init__(self, beam_options: Sequence[str]) -> None:
        self._beam_options = beam_options

    @abstractmethod
    def next_wave(self, tasks: Iterator[AnyTask]) -> list[AnyTask]: ...

    @abstractmethod
    def pipeline(self, tasks: Sequence[Task], chain: Chain) -> Any: ...

    def lost_a_worker(self, error: BaseException) -> bool:
        """Whether a wave's error may be one task's doing, so that the job should find that task and go on."""
        return False

    def note_success(self) -> None:  # noqa: B027 - few engines care
        """A task has left its receipt."""

    def close(self) -> None:  # noqa: B027
        pass

    def _built(self, runner: Any, tasks: Sequence[Task], chain: Chain, *flags: str, reshuffle: bool = False) -> Any:
        refuse_after_fork("shapebeam's pipelines")
        import apache_beam as beam
        from apache_beam.options.pipeline_options import PipelineOptions

        # Flags are always given, or Beam would read the user's command line.
        options = PipelineOptions([*self._beam_options, *flags, "--no_pipeline_type_check"])
        pipeline = beam.Pipeline(runner=runner, options=options)
        chain(pipeline | beam.Create(tasks, reshuffle=reshuffle))
        return pipeline
