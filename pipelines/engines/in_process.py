"""The engine for small jobs: Beam's own runner, in this process."""

from collections.abc import Iterator, Sequence
from typing import Any

from shapebeam.pipelines.engines.engine import AnyTask, Chain, Engine, Task

_THREADS = 4
_WAVE_SECONDS, _WAVE_TASKS = 0.25, 64


class InProcess(Engine):
    """A few short waves run at once, as most of their time is spent outside the interpreter."""

    def __init__(self, beam_options: Sequence[str], cores: int) -> None:
        super().__init__(beam_options)
        self.waves_at_once = min(_THREADS, 2 * cores - 1)

    def next_wave(self, tasks: Iterator[AnyTask]) -> list[AnyTask]:
        wave, seconds = [], 0.0
        for task in tasks:
            wave.append(task)
            seconds += task.seconds
            if seconds >= _WAVE_SECONDS or len(wave) == _WAVE_TASKS:
                break
        return wave

    def pipeline(self, tasks: Sequence[Task], chain: Chain) -> Any:
        return self._built("FnApiRunner", tasks, chain, "--direct_running_mode=in_memory")
