"""The engine for any other Beam runner, such as Dataflow."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from shapebeam.base.errors import ShapebeamError
from shapebeam.pipelines.engines.engine import AnyTask, Chain, Engine, Task

_WAVE = 1000  # A pipeline takes minutes to start, but each task adds up to 40 kB to its graph.
_PATIENCE = 24  # Failed waves in a row. Halving finds one file among a wave's half a million in 20.


class Service(Engine):
    waves_at_once = 1

    def __init__(self, beam_options: Sequence[str], runner: str) -> None:
        super().__init__(beam_options)
        self._runner, self._patience = runner, 0

    def next_wave(self, tasks: Iterator[AnyTask]) -> list[AnyTask]:
        return list(islice(tasks, _WAVE))

    def pipeline(self, tasks: Sequence[Task], chain: Chain) -> Any:
        return self._built(self._runner, tasks, chain, reshuffle=True)

    def note_success(self) -> None:
        self._patience = _PATIENCE

    def lost_a_worker(self, error: BaseException) -> bool:
        """A service does not say why it failed. While other tasks succeed, its settings cannot be at fault."""
        self._patience -= 1
        return self._patience >= 0 and not any(
            isinstance(e, OSError | ShapebeamError) for e in (error, error.__context__)
        )
