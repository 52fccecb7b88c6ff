"""Array types, and the one way in which this package compiles loops over arrays."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile with Numba, cached on disk. Sums may be reordered; infinities keep their meaning."""
    fast = {"reassoc", "contract", "arcp", "nsz", "nnan"}
    return cast(_Function, numba.njit(cache=True, nogil=True, fastmath=fast, error_model="numpy")(function))
