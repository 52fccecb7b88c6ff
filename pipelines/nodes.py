"""Dask's scheduler and worker, without the HTTP servers that they open to every user of the machine."""

import logging
from typing import Any

from distributed import Scheduler, Worker

SETTINGS: dict[str, Any] = {
    "distributed.nanny.pre-spawn-environ": {"MALLOC_TRIM_THRESHOLD_": None},
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}

# Failures reach the driver as exceptions, and the rest is chatter.
logging.getLogger("distributed").setLevel(logging.CRITICAL)


class QuietScheduler(Scheduler):
    def start_http_server(self, *args: Any, **kwargs: Any) -> None:
        pass


class QuietWorker(Worker):
    def start_http_server(self, *args: Any, **kwargs: Any) -> None:
        pass
