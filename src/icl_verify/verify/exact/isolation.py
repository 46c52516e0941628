"""The one time limit. Solvers run in a process of their own, which can be ended even inside C code.

That also keeps z3, which is safe neither across threads nor across a fork, out of the caller's.
"""

import faulthandler
import multiprocessing
import multiprocessing.util
import os
import threading
from concurrent.futures import BrokenExecutor
from pkgutil import resolve_name
from typing import Any

from loky import ProcessPoolExecutor

from icl_verify.processes import follow

_IDLE_SECONDS = 300
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # the order of a set decides where a budget of steps runs out
    "PYTHONSAFEPATH": "1",  # a user's own random.py must not shadow a library
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}


class StoppedError(Exception):
    """The solver gave no answer. The argument says why, and what to do."""


class _Solver:
    def __init__(self) -> None:
        self._inherited: list[Any] = []
        self._pool: Any = None
        self._lock = threading.Lock()

    def forget(self) -> None:
        """After a fork the process is the parent's. Its pool is kept, or it would try to end it."""
        self._inherited.append(self._pool)
        self._pool, self._lock = None, threading.Lock()

    def stop(self) -> None:
        if pool := self._pool:
            self._pool = None
            pool.shutdown(kill_workers=True)

    def _submit(self, *call: Any) -> Any:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                1,
                timeout=_IDLE_SECONDS,
                initializer=follow,
                initargs=(os.getpid(),),
                env=_ENVIRONMENT,
            )
            # Or a process of `multiprocessing` would wait for the solver's, on its way out.
            multiprocessing.util.Finalize(None, self.stop, exitpriority=100)
        # A pool's worker may have no child, lest it be orphaned. But ours ends with its parent.
        process = multiprocessing.current_process()
        was_daemon, process.daemon = process.daemon, False
        try:
            return self._pool.submit(*call)
        finally:
            process.daemon = was_daemon

    def call(self, seconds: float, function: str, *arguments: Any) -> Any:
        """`function` is given as "module:name", so that the caller need not import it."""
        with self._lock:
            try:
                self._ready(function)
                future = self._submit(_guarded, seconds, function, *arguments)
                error = future.exception(seconds)
            except TimeoutError:
                self.stop()
                raise StoppedError(f"was stopped after {seconds:g} s; raise --time-limit") from None
            except BaseException:
                self.stop()
                raise
            if isinstance(error, BrokenExecutor):
                self.stop()
                raise StoppedError("was killed, perhaps for want of memory; run it again")
        return future.result()

    def _ready(self, function: str) -> None:
        """Starting and importing are not timed. A process that died while idle is replaced."""
        try:
            self._submit(_load, function).result()
        except BrokenExecutor:
            self.stop()
            self._submit(_load, function).result()


def _load(function: str) -> None:
    resolve_name(function)


def _guarded(seconds: float, function: str, *arguments: Any) -> Any:
    """If the caller is killed while C code runs here, this is all that can end the process."""
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(seconds + 10, exit=True, file=nowhere)
        try:
            return resolve_name(function)(*arguments)
        finally:
            faulthandler.cancel_dump_traceback_later()


_solver = _Solver()
isolated = _solver.call
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_solver.forget)
