"""Statements that some weights exist, judged by building them."""

from collections.abc import Callable

from sympy import Expr

from icl_verify.simulate.papers.song.approximation import QUANTILE, Construction
from icl_verify.simulate.papers.song.tasks import Family
from icl_verify.theory.maths.evaluation import Point
from icl_verify.theory.papers.song import rates
from icl_verify.theory.papers.song.approximation import BASIS_FIT
from icl_verify.theory.papers.song.symbols import N_2, P, d, m, r
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.symbolic import judge_case
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.papers.song.cases import exactly
from icl_verify.verify.results.finding import Method
from icl_verify.verify.sources.sweep import Sweep, sweep_trial

_BUILT = "weights built by least squares"
_FAMILY = Family()
_SWEEP = Sweep(
    name="m, with N₂ = 4m",
    variable=m,
    grid=(16, 32, 64, 128, 256),
    others={N_2: 4 * m, r: _FAMILY.r, P: _FAMILY.P, d: _FAMILY.d},
)
_IN_LENGTH = Sweep(
    name="N₂, its term alone",
    variable=N_2,
    grid=(64, 256, 1024),
    others={**_SWEEP.others, m: _SWEEP.grid[-1]},
)
# This sets the free constant of a claim on the norm. Polynomials take large weights on ReLUs.
_FIRST_BUDGET = 250


def _measure(setup: Setup, score: str, norm: Expr) -> Callable[[Point], Array]:
    """The squared norm of each basis function's weights is held to a constant times `norm`."""
    first = norm.xreplace(_SWEEP.point(_SWEEP.grid[0]))

    def measure(at: Point) -> Array:
        budget = _FIRST_BUDGET * float(norm.xreplace(at) / first)
        experiment = Construction(
            family=_FAMILY, m=int(at[m]), N=int(at[N_2]), budget=budget, seed=setup.seed
        )
        return setup.runner.run(experiment)[score]

    return measure


def _built(statement: Statement, setup: Setup, score: str, what: str, norm: Expr) -> Evidence:
    yield sweep_trial(statement, _SWEEP, _measure(setup, score, norm), subject=_BUILT)
    yield Method(
        _BUILT,
        "After stage 1, in closed form, each basis function is fitted by least squares. The "
        f"squared norm of its weights may be {_FIRST_BUDGET} at the first width, and must then "
        f"fall as claimed. Measured is the {QUANTILE:.0%} quantile of {what}, on fresh prompts at "
        f"r = {_FAMILY.r} and P = {_FAMILY.P}. The powers of r are not tested.",
    )


def _norm(statement: Statement) -> Expr:
    (claim,) = statement.also.values()
    return claim.rhs


def _least_norm(statement: Statement, setup: Setup) -> Evidence:
    (claim,) = statement.also.values()
    case = exactly("the norm, from below", {claim.lhs: 1 / m}, {P: _FAMILY.P})
    yield judge_case(statement, case, setup.seed, claim)
    yield Method("", "By Cauchy-Schwarz, m features of size 1 need a norm of order 1/m or more.")


def basis_fit(statement: Statement, setup: Setup) -> Evidence:
    yield from _built(statement, setup, "squared_error", "the squared error", _norm(statement))
    yield from _least_norm(statement, setup)


def leak(statement: Statement, setup: Setup) -> Evidence:
    return _built(statement, setup, "leak", "the left side", _norm(BASIS_FIT))


def good_attention(statement: Statement, setup: Setup) -> Evidence:
    # The norm of Gamma = A A' is at most the sum of its columns' squared norms.
    norm = _norm(statement)
    yield from _built(statement, setup, "excess", "the left side for Γ = A·Aᵀ", norm)
    term = statement.with_bound(rates.alone(statement.bound, N_2))
    yield sweep_trial(term, _IN_LENGTH, _measure(setup, "excess", norm), subject=_BUILT)
    yield from _least_norm(statement, setup)
