"""A Dask cluster on this machine that no one else can use: loopback only, temporary keys, no HTTP.

It lives in a process of its own, started as a program. So the user's script is never imported again, as
`multiprocessing` would do, and the scheduler does not wait for the driver's lock on the interpreter.
"""

import json
import os
import subprocess
import sys
from functools import cached_property

from shapebeam.base.errors import ShapebeamError
from shapebeam.base.systems import is_windows

WORKER_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


class LocalCluster:
    """Starts at once, in the background. It ends when it is closed or when the driver dies."""

    def __init__(self, workers: int) -> None:
        if is_windows():
            raise ShapebeamError("local workers need Linux or macOS; on Windows, leave out --runner dask or use WSL 2")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "shapebeam.pipelines.engines.nodes", str(workers)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | WORKER_ENVIRONMENT,
            start_new_session=True,
        )

    @cached_property
    def access(self) -> tuple[str, dict[str, str]]:
        """The scheduler's address, and the arguments of the `Security` that reaches it."""
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise ShapebeamError("the local workers did not start; --workers 1 runs without them")
        address, keys = json.loads(line)
        return address, keys

    def close(self) -> None:
        self._process.communicate()
