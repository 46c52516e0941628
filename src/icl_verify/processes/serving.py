"""What a helper process does: it answers its parent's calls, and ends with it."""

import faulthandler
import gc
import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import cache
from pkgutil import resolve_name
from typing import Any

import cloudpickle

from icl_verify.processes.tuning import tune

_IDLE_SECONDS = 120


def serve(parent: int) -> None:
    questions, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    nowhere = os.open(os.devnull, os.O_RDWR)
    # What the work reads or prints must not mix with the calls.
    os.dup2(nowhere, 0)
    os.dup2(2 if sys.stderr else nowhere, 1)
    idle_since: list[float] = []

    def watch() -> None:
        while os.getppid() == parent and all(time.time() < x + _IDLE_SECONDS for x in idle_since):
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    tune()
    with suppress(EOFError, BrokenPipeError):
        while True:
            idle_since.append(time.time())
            question = pickle.load(questions)
            idle_since.clear()
            pickle.dump(_answer(question, nowhere), answers)
            answers.flush()
    os._exit(0)


def _answer(question: bytes, nowhere: int) -> bytes:
    """With no arguments, the function is only imported."""
    try:
        seconds, name, arguments = pickle.loads(question)
        function = _imported(name)
        if seconds is not None:  # if the parent is killed while C code runs here, only this ends it
            faulthandler.dump_traceback_later(seconds + 10, exit=True, file=nowhere)
        return bytes(cloudpickle.dumps((None if arguments is None else function(*arguments), None)))
    except Exception as error:
        error.add_note(f"In a helper process:\n{traceback.format_exc()}")
        return bytes(cloudpickle.dumps((None, error)))
    finally:
        faulthandler.cancel_dump_traceback_later()


@cache
def _imported(name: str) -> Any:
    function = resolve_name(name)
    gc.freeze()
    return function
