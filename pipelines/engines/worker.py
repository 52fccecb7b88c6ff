"""Setting a Dask worker up for our tasks, however it was started."""

import os
import platform
import tempfile
from functools import cache

import cv2
import dask
from threadpoolctl import threadpool_limits

from shapebeam.base.allocator import keep_freed_memory
from shapebeam.base.sharing import share_networks
from shapebeam.pipelines.engines.engine import AnyTask


def this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def on_ready_worker(task: AnyTask, driver: tuple[str, int]) -> AnyTask:
    """The first step of each pipeline. Workers that are threads of the user's own program are left as they are."""
    if this_process() != driver:
        _set_up()
    return task


@cache
def _set_up() -> None:
    keep_freed_memory()  # Dask's own setting for the allocator more than halves the speed.
    # There is a worker for each core, so the libraries' threads would only take turns.
    if "OPENCV_FOR_THREADS_NUM" not in os.environ:
        cv2.setNumThreads(1)
    if "OMP_NUM_THREADS" not in os.environ:
        import torch

        os.environ["OMP_NUM_THREADS"] = "1"  # For the libraries that are loaded later.
        torch.set_num_threads(1)
        threadpool_limits(1)
    share_networks(dask.config.get("temporary-directory", None) or tempfile.gettempdir())
