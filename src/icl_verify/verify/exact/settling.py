"""What runs in the solver's process: it chooses how to settle a problem."""

from dataclasses import replace

from sympy import Expr, Integral, Limit

from icl_verify.theory.claims import ORDERS
from icl_verify.theory.conditions import domain
from icl_verify.verify.exact import asymptotic, pointwise
from icl_verify.verify.exact.algebra import TooLargeError, is_real
from icl_verify.verify.exact.problem import Problem, plain, with_real_symbols
from icl_verify.verify.exact.prove import Budget, calculus, prover
from icl_verify.verify.results.finding import Finding
from icl_verify.verify.results.rules import doubt


def settle(problem: Problem, seconds: float) -> Finding:
    try:
        if (closed := _in_closed_form(problem)) is None:
            return doubt("an integral or limit has no confirmed closed form")
        if not is_real(closed.claim.lhs + closed.claim.rhs):
            return doubt("a side has no real value; correct it")
        is_asymptotic = isinstance(problem.claim, ORDERS) or problem.exists or problem.limits
        settled = asymptotic.settled if is_asymptotic else pointwise.settled
        return settled(with_real_symbols(closed), prover(Budget(seconds)))
    except NotImplementedError as error:
        return doubt(f"the solvers cannot handle it ({str(error).rstrip('.')[:100]})")
    except TooLargeError:
        return doubt("a number in it grows too large to write out; use a variable for it")


def closed_form(problem: Problem) -> Expr | None:
    """Of its left side."""
    return calculus.closed_form(problem.claim.lhs, problem.region)


def _in_closed_form(problem: Problem) -> Problem | None:
    claim = problem.claim
    if not (claim.has(Integral) or claim.has(Limit)):
        return problem
    sides = [calculus.closed_form(side, problem.region) for side in (claim.lhs, claim.rhs)]
    if None in sides:
        return None
    claim = type(claim)(*map(plain, sides))
    return replace(problem, claim=claim, needs=[*domain(claim.lhs), *domain(claim.rhs)])
