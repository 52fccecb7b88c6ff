"""Array types, and how this package compiles and threads its work on arrays."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def runs(chosen: Array) -> list[slice]:
    """The stretches of a mask that are true. Slicing nested lists is many times cheaper than filtering them."""
    return [slice(*ends) for ends in np.flatnonzero(np.diff(np.r_[False, chosen, False])).reshape(-1, 2).tolist()]


def one_blas_thread() -> AbstractContextManager[Any]:
    """For many small products. Between them, idle threads would spin, and starve those of the other libraries."""
    return cast(AbstractContextManager[Any], _pools("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"))


@cache
def _pools(with_scipy: bool) -> ThreadpoolController:
    """Finding them takes milliseconds. SciPy brings a pool of its own."""
    return ThreadpoolController()


def compiled(function: _Function) -> _Function:
    """Compile with Numba, cached on disk. Sums may be reordered; infinities keep their meaning."""
    fast = {"reassoc", "contract", "arcp", "nsz", "nnan"}
    return cast(_Function, numba.njit(cache=True, nogil=True, fastmath=fast, error_model="numpy")(function))
