"""The program behind `LocalCluster`: it starts a scheduler and workers, and replaces a worker that dies.

On Linux it imports everything once, starts no threads, and forks. With Dask's nannies each worker, and the
scheduler too, would import PyTorch and Beam for itself.
"""

import asyncio
import gc
import json
import logging
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import dask
from distributed import Scheduler, Security, Worker

from shapebeam.base.allocator import keep_freed_memory

_SETTINGS: dict[str, Any] = {
    "distributed.admin.low-level-log-length": 10,
    "distributed.admin.tick.interval": "1s",  # Or each node would wake 50 times a second.
    "distributed.diagnostics.computations.max-history": 1,
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


class _WithoutHttp:
    """Even with no dashboard, Dask's nodes open an HTTP server to every user of the machine."""

    def start_http_server(self, *args: Any, **kwargs: Any) -> None:
        pass


class _Scheduler(_WithoutHttp, Scheduler):
    pass


class _Worker(_WithoutHttp, Worker):
    pass


def _run(kind: type[Any], options: dict[str, Any], answer: Connection | None = None) -> None:
    async def serve() -> None:
        async with kind(host="127.0.0.1", protocol="tls", dashboard=False, **options) as node:
            if answer:
                answer.send(node.address)
            await node.finished()

    keep_freed_memory()
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # Failures reach the driver as exceptions.
    asyncio.run(serve())


def _supervise(count: int, scratch: str) -> None:
    """Print the scheduler's address and a client's keys, and return when standard input closes."""
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever libraries print must not be taken for the answer.
    gc.disable()  # Importing makes a million objects, none of them garbage.
    import shapebeam.pipelines.engines.preload  # noqa: F401

    gc.freeze()  # So that the workers go on sharing this memory.
    gc.enable()

    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    security, (ours, theirs) = Security.temporary(), context.Pipe()
    scheduler = context.Process(target=_run, args=(_Scheduler, {"port": 0, "security": security}, theirs))
    scheduler.start()
    theirs.close()
    address = ours.recv()
    keys = {name: getattr(security, name) for name in ("tls_ca_file", "tls_client_cert", "tls_client_key")}
    print(json.dumps([address, keys]), file=output, flush=True)
    options = {
        "scheduler_ip": address,
        "security": security,
        "nthreads": 1,
        "memory_limit": 0,
        "local_directory": scratch,
    }
    workers: list[Any] = []
    while scheduler.is_alive():
        workers = [worker for worker in workers if worker.is_alive()]
        while len(workers) < count:
            workers.append(context.Process(target=_run, args=(_Worker, options)))
            workers[-1].start()
        if 0 in wait([0, *(process.sentinel for process in (scheduler, *workers))]):
            return
        time.sleep(0.1)


dask.config.set(_SETTINGS)

if __name__ == "__main__":
    try:
        with (
            tempfile.TemporaryDirectory(prefix="shapebeam-", ignore_cleanup_errors=True) as folder,
            suppress(BrokenPipeError),
        ):
            dask.config.set({"temporary-directory": folder})
            _supervise(int(sys.argv[1]), folder)
    except Exception:
        logging.exception("the local workers failed")
    os.killpg(os.getpid(), signal.SIGKILL)  # Workers keep nothing that is worth the seconds of an orderly end.
