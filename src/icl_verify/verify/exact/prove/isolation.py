"""A time limit that holds even inside C code: the work runs in a process that can be ended.

That process ends itself when its time is up, so it cannot outlive a parent that was killed.
A loky worker would, and it could not be started from a multiprocessing pool.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_lock = threading.Lock()


def isolated(seconds: float, function: Callable[..., _Result], *arguments: Any) -> _Result | None:
    """The result of the call, or None if it takes longer. Its exceptions are raised here."""
    job = pickle.dumps(function), pickle.dumps(arguments)
    with _lock:
        worker = _worker()
        assert worker.stdin
        assert worker.stdout
        try:
            pickle.dump((seconds, job), worker.stdin)
            worker.stdin.flush()
            outcome: _Result | Exception = pickle.load(worker.stdout)
        except (EOFError, BrokenPipeError):
            _stop()
            return None
        except BaseException:
            _stop()
            raise
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


@cache
def _worker() -> "subprocess.Popen[bytes]":
    start = f"from {__name__} import serve; serve()"
    worker = subprocess.Popen(
        # -P: a user's own simulate.py or random.py must not shadow a library.
        [sys.executable, "-P", "-c", start],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    if not (worker.stdout and worker.stdout.read(1)):
        worker.communicate()
        raise RuntimeError("The solver's process did not start.")
    return worker


@atexit.register
def _stop() -> None:
    if _worker.cache_info().currsize:
        worker = _worker()
        _worker.cache_clear()
        worker.kill()
        worker.communicate()


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    answers.write(b"!")
    while True:
        answers.flush()
        seconds, (function, arguments) = pickle.load(sys.stdin.buffer)
        try:
            call = pickle.loads(function)  # imports its module, which the clock must not count
            faulthandler.dump_traceback_later(seconds, exit=True)
            outcome = call(*pickle.loads(arguments))
        except Exception as error:
            outcome = error
        faulthandler.cancel_dump_traceback_later()
        answers.write(pickle.dumps(outcome))
