"""Settings of the garbage collector and of the memory allocator."""

import atexit
import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# SymPy and PyTorch keep a million objects alive, and each full collection visits them all.
_THRESHOLDS = 20_000, 10, 50
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def tune() -> None:
    """For a process that is ours alone: the command's, or a helper's."""
    gc.set_threshold(*_THRESHOLDS)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # Memory that goes back to the system at each step is cleared again at the next.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_TRIM_THRESHOLD, 2**28)


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """For a process that may be a user's own."""
    before = gc.get_threshold()
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*before)
