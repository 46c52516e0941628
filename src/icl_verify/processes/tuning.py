"""Settings for a process that is ours alone: the command's, or a helper's."""

import atexit
import ctypes
import gc
import platform

# From glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def tune() -> None:
    # SymPy and PyTorch keep a million objects alive, and each full collection visits them all.
    gc.set_threshold(20_000, 10, 50)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # Memory that goes back to the system at each step is cleared again at the next.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_TRIM_THRESHOLD, 2**28)
