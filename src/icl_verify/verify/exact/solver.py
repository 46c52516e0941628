"""Hands a problem to the solver's process. Whatever goes wrong there gives no verdict."""

import os
from functools import partial

from sympy import Expr

from icl_verify.verify.check import Setup
from icl_verify.verify.exact.isolation import StoppedError, isolated
from icl_verify.verify.exact.problem import Problem
from icl_verify.verify.results.finding import Finding, Mark, Verdict
from icl_verify.verify.results.rules import doubt
from icl_verify.verify.steps import note_an_accident

# Only that process imports it, and with it z3.
_ENGINE = "icl_verify.verify.exact.settling"


def finding_on(problem: Problem, setup: Setup) -> Finding:
    inputs = problem, setup.time_limit
    return setup.steps.taken("solver", inputs, partial(_settled, *inputs))


def _settled(problem: Problem, seconds: float) -> tuple[Finding, bool]:
    """An open problem may be one on which z3 stalled, so it is tried again at the next run."""
    try:
        finding: Finding = isolated(seconds, f"{_ENGINE}:settle", problem, seconds)
    except StoppedError as error:
        finding = doubt(f"the solver {error}")
    except Exception as error:
        finding = internal_error(error, "the solver")
    return finding, finding.verdict is not Verdict.INCONCLUSIVE


def internal_error(error: Exception, engine: str) -> Finding:
    if os.environ.get("ICL_VERIFY_TRACEBACK"):
        raise error
    note_an_accident()
    cause = f"{type(error).__name__}: {' '.join(str(error).split()).rstrip('.')[:200]}"
    detail = f"an internal error stopped {engine} ({cause}); please report it"
    return doubt(detail, marks=(Mark.INTERNAL_ERROR,))


def closed_form(problem: Problem, seconds: float) -> Expr | None:
    """Of the problem's left side, if one is found and confirmed."""
    try:
        return isolated(seconds, f"{_ENGINE}:closed_form", problem)
    except StoppedError:
        return None
