"""A Dask cluster on this machine that no one else can use: loopback only, temporary keys, no HTTP.

It lives in a process of its own, started as a program. So the user's script is never imported again, as
`multiprocessing` would do, and the scheduler does not wait for the driver's lock on the interpreter.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cached_property
from typing import Any

from shapebeam.errors import ShapebeamError

WORKER_ENVIRONMENT = {
    # With glibc's defaults, and more so with Dask's, workers spend half their time fetching pages anew.
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "OPENCV_FOR")},
}


class LocalCluster:
    """Starts at once, in the background. It ends when it is closed or when the driver dies."""

    def __init__(self, workers: int) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(workers)],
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


def _serve(workers: int) -> None:
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever libraries print must not be taken for the answer.
    method = "forkserver" if sys.platform == "linux" else "spawn"
    if method == "forkserver":
        # One process imports everything and computes nothing on threads; workers are copies of it.
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(["shapebeam.pipelines.preload"])
        forkserver.ensure_running()

    import dask
    import distributed

    from shapebeam.pipelines.nodes import SETTINGS, QuietScheduler, QuietWorker

    dask.config.set(SETTINGS | {"distributed.worker.multiprocessing-method": method})
    security = distributed.Security.temporary()
    with tempfile.TemporaryDirectory(prefix="shapebeam-") as scratch:
        common: dict[str, Any] = {"host": "127.0.0.1", "protocol": "tls", "security": security}
        worker = {
            "worker_class": QuietWorker,
            "nthreads": 1,
            "memory_limit": 0,
            "local_directory": scratch,
            "silence_logs": 50,
        }
        cluster = distributed.SpecCluster(
            scheduler={"cls": QuietScheduler, "options": common | {"port": 0, "dashboard": False}},
            worker={"cls": distributed.Nanny, "options": common | worker},
            security=security,
            silence_logs=50,
        )
        keys = {
            name: getattr(security, name) for name in ("tls_ca_file", "tls_client_cert", "tls_client_key")
        }
        with suppress(BrokenPipeError):
            print(json.dumps([cluster.scheduler_address, keys]), file=answer, flush=True)
        cluster.scale(workers)
        sys.stdin.read()
        if sys.platform == "win32":
            cluster.close()
    if sys.platform != "win32":  # Workers keep nothing that is worth the seconds of an orderly end.
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
