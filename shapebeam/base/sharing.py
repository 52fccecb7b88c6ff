"""A machine's workers share a few processes that use the GPU, since each that does takes much of its memory.

Workers decode, resize, refine and describe. Only the networks' inputs and outputs travel.
"""

import os
import platform
import sys
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, cast

import xxhash

from shapebeam.base.errors import UsageError
from shapebeam.base.network_process import connect

_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")
SETTING = "SHAPEBEAM_NETWORK_PROCESSES"
_DEFAULT_COUNT = 2  # One receives and sends while the other computes.
_TRIES = 3
_LONGEST_SCRATCH = 60  # A socket's whole path may have about 100 bytes.


class _Link:
    """A worker's connection to its network process, which is made when it is first needed."""

    def __init__(self, folder: Path, count: int, also_on_processor: bool) -> None:
        self._folder, self._count, self._also_on_processor = folder, count, also_on_processor
        self._connection: Connection | None = None
        self._lock, self._kinds = threading.Lock(), dict[str, str]()

    def serves(self, device: str) -> bool:
        return self._also_on_processor or self.kind_of(device) == "cuda"

    def kind_of(self, device: str) -> str:
        """What `choose_device` would say, without this process touching the card."""
        from shapebeam.base.device import kind_of_device, may_use_gpu

        if device not in self._kinds:
            self._kinds[device] = self.call(partial(kind_of_device, device)) if may_use_gpu(device) else "cpu"
        return self._kinds[device]

    def call(self, work: Callable[[], _Result]) -> _Result:
        """A process that dies, or whose card fails, is replaced, and the call is made again."""
        from shapebeam.base.gpu_errors import GpuError

        with self._lock:
            for _ in range(_TRIES):
                try:
                    self._connection = self._connection or connect(self._folder, self._count)
                    self._connection.send(work)
                    result, error = self._connection.recv()
                except (EOFError, OSError) as lost:
                    error = GpuError(f"the process that runs the networks was lost ({lost!r}); is memory short?")
                if not isinstance(error, GpuError):
                    break
                self._connection = None
        if error:
            raise error
        return cast(_Result, result)


_link: _Link | None = None


def share_networks(scratch: str) -> None:
    """From now on this process is a worker, and shares with those that the same parent started for the same card."""
    global _link
    setting = os.environ.get(SETTING)
    if setting and not setting.isdecimal():
        raise UsageError(f"{SETTING} must be a whole number, not {setting!r}")
    count = int(setting or _DEFAULT_COUNT)
    if os.name != "posix" or not count:
        return
    family = platform.node(), os.getuid(), os.getppid(), sys.executable, os.environ.get("CUDA_VISIBLE_DEVICES")
    parent = scratch if len(os.fsencode(scratch)) <= _LONGEST_SCRATCH else "/tmp"
    _link = _Link(Path(parent, f"shapebeam-{xxhash.xxh3_64_hexdigest(repr(family).encode())}"), count, bool(setting))


def is_shared(device: str) -> bool:
    """Whether `run_network` sends the work for this device to another process."""
    return _link is not None and _link.serves(device)


def own_device(device: str) -> str:
    """The device for networks that are not shared. A worker leaves a card alone that its network process gave up."""
    return _link.kind_of(device) if _link else device


def run_network(
    function: Callable[Concatenate[str, _Arguments], _Result],
    device: str,
    *arguments: _Arguments.args,
    **keywords: _Arguments.kwargs,
) -> _Result:
    """`function(device, ...)`, in the process where networks run. It must be a module's own function."""
    if not (_link and _link.serves(device)):
        return function(own_device(device), *arguments, **keywords)
    return _link.call(partial(function, device, *arguments, **keywords))
