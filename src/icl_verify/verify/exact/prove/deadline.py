"""A time limit for pure-Python calls, such as SymPy's, on any platform and in any thread."""

import ctypes
import threading
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


class _OutOfTime(BaseException):
    """Not an Exception, which SymPy catches in places."""


def within(seconds: float, work: Callable[[], _Result]) -> _Result | None:
    """The result of `work`, or None if it takes longer."""
    caller = ctypes.c_ulong(threading.get_ident())
    lock, running = threading.Lock(), True

    def interrupt() -> None:
        with lock:
            if running:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(caller, ctypes.py_object(_OutOfTime))

    timer = threading.Timer(seconds, interrupt)
    timer.daemon = True
    try:
        try:
            timer.start()
            return work()
        finally:
            with lock:
                running = False
            timer.cancel()
            ctypes.pythonapi.PyThreadState_SetAsyncExc(caller, None)  # drops one not yet delivered
    except _OutOfTime:
        return None
