"""Sharing work on arrays among the cores of one process."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from shapebeam.base.arrays import one_blas_thread

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 8  # More would only wait for each other's turns at running Python.
_AHEAD = 64  # So many results are held at most, however slowly they are taken.


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Like `map`. It pays where `work` is mostly NumPy or compiled code."""
    remaining = iter(items)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        while some := list(islice(remaining, _AHEAD)):
            with one_blas_thread():
                results = list(pool.map(work, some))
            yield from results
