"""glibc's allocator, in the processes that are shapebeam's own."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """By default each large array is given back to the system, and fetching it anew can take half the time."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 256 << 20)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)
