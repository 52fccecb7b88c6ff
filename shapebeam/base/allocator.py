"""glibc's allocator, in the processes that are shapebeam's own, and in Dask's workers."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """By default each large array is given back to the system, and fetching it anew can take half the time."""
    if _GLIBC:
        _GLIBC.mallopt(_TRIM_THRESHOLD, 256 << 20)
        _GLIBC.mallopt(_MMAP_THRESHOLD, 32 << 20)


def release_freed_memory() -> None:
    """After each task, or the gaps in a long-lived heap would add up."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
