"""Giving a network its work in steps that fit the device's memory."""

import time
from collections.abc import Callable
from typing import TypeVar

import torch

from shapebeam.base.device import running_on
from shapebeam.base.gpu_errors import is_out_of_memory

_Result = TypeVar("_Result")
_PAUSES = 0.1, 1.0, 4.0  # Seconds, for another process to give memory back when not even one item fits.
_STEPS_TO_GROW = 100


class Steps:
    """A step is halved when memory runs out, and grows back after many that went well."""

    def __init__(self, device: torch.device, size: int) -> None:
        self._device, self._largest, self._size, self._good_steps = device, size, size, 0

    def run(self, work: Callable[[slice], _Result], count: int, cost: int = 1) -> list[_Result]:
        """The results of `work` on slices that cover `count` items. Each item takes `cost` of a step's size.

        `work` does its own uploading and downloading, so that a step that fails leaves nothing on the card.
        """
        results, done, pauses = [], 0, list(_PAUSES)
        with running_on(self._device):
            while done < count:
                items = min(max(self._size // cost, 1), count - done)
                try:
                    results.append(work(slice(done, done + items)))
                except RuntimeError as error:
                    if not is_out_of_memory(error) or (items == 1 and not pauses):
                        raise
                else:
                    done, pauses = done + items, list(_PAUSES)
                    self._note_good_step()
                    continue
                # Only outside `except` has the traceback let go of the failed step's tensors.
                torch.cuda.empty_cache()
                self._size, self._good_steps = max(items // 2, 1) * cost, 0
                if items == 1:
                    time.sleep(pauses.pop(0))
        return results

    def _note_good_step(self) -> None:
        self._good_steps += 1
        if self._good_steps % _STEPS_TO_GROW == 0:
            self._size = min(2 * self._size, self._largest)
