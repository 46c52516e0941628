"""A process that makes one call at a time for us, and can be ended even inside C code.

A pool would do too, but a helper has helpers of its own, and a killed pool leaks its semaphores.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

import cloudpickle

_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # the order of a set decides where a budget of steps runs out
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_PROGRAM = """import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[2:]
from icl_verify.processes.serving import serve
serve(int(sys.argv[1]))"""


class DiedError(Exception):
    """The process ended before it answered."""


class OverdueError(Exception):
    """The process did not answer in time, and was ended."""


class Helper:
    """A function is given as "module:name", so that the caller need not import it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._owner, self._is_dismissed = os.getpid(), False
        atexit.register(self._dismiss)

    def stop(self) -> None:
        if (process := self._process) and self._owner == os.getpid():
            process.kill()
            process.wait()

    def _dismiss(self) -> None:
        self._is_dismissed = True
        self.stop()

    def load(self, function: str) -> None:
        """Starts and imports. A process that has ended while idle is replaced."""
        try:
            self._ask(None, function, None)
        except DiedError:
            self._ask(None, function, None)

    def call(self, seconds: float | None, function: str, *arguments: Any) -> Any:
        if seconds is None:
            return self._ask(None, function, arguments)
        is_overdue = threading.Event()
        timer = threading.Timer(seconds, lambda: (is_overdue.set(), self.stop()))  # type: ignore[func-returns-value]
        timer.daemon = True
        timer.start()
        try:
            return self._ask(seconds, function, arguments)
        except DiedError:
            raise OverdueError if is_overdue.is_set() else DiedError from None
        finally:
            timer.cancel()

    def _ask(self, *question: Any) -> Any:
        message = cloudpickle.dumps(question)
        if self._is_dismissed:
            raise DiedError
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid()), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT,
        )
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            self._process = None
            with suppress(OSError), process:  # which closes its pipes
                pass
            raise DiedError from None
        result, error = pickle.loads(answer)
        if error:
            raise error
        return result
