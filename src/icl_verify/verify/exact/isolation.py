"""The one time limit. Solvers run in a helper process, which can be ended even inside C code."""

from typing import Any

from icl_verify.processes.crew import SOLVERS, Chore
from icl_verify.processes.helper import DiedError, OverdueError
from icl_verify.processes.turns import result_of
from icl_verify.verify.steps import note_an_accident


class StoppedError(Exception):
    """The solver gave no answer. The argument says why, and what to do."""


def asked(seconds: float, function: str, *arguments: Any) -> Chore:
    """`function` is given as "module:name". Starting and importing are not timed."""
    question = Chore(SOLVERS, function, *arguments, seconds=seconds)
    SOLVERS.staff(1)
    return question


def answer_to(question: Chore) -> Any:
    try:
        return result_of(question)
    except OverdueError:
        reason = f"was stopped after {question.seconds:g} s; raise --time-limit"
    except DiedError:
        reason = "was killed, perhaps for want of memory; run it again"
    note_an_accident()
    raise StoppedError(reason)


def isolated(seconds: float, function: str, *arguments: Any) -> Any:
    return answer_to(asked(seconds, function, *arguments))
