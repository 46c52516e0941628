"""How the prompt length that is needed grows with the rank r."""

import itertools
from collections.abc import Mapping

import numpy as np
from sympy import Expr, interpolate

from icl_verify.simulate.papers.song.ideal import IdealError
from icl_verify.simulate.papers.song.tasks import Family
from icl_verify.theory.maths.asymptotics import limiting_exponent
from icl_verify.theory.maths.evaluation import exact
from icl_verify.theory.papers.song import rates, theorem
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.ideal import error_constant
from icl_verify.theory.papers.song.symbols import N_star, P, d, eps, r
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.measured.effects import equals
from icl_verify.verify.measured.estimates import Array, slope_weights
from icl_verify.verify.papers.song.cases import exactly
from icl_verify.verify.papers.song.runs import (
    PRETRAINED,
    Needed,
    Runs,
    against,
    fitted_exponent,
    independence_control,
    lengths_needed,
    mean_lengths,
    reached,
)
from icl_verify.verify.results.finding import Method, Role, Table
from icl_verify.verify.sources.sweep import Sweep

_IDEAL = "attention over the exact basis"
_SHOWN_DEGREES, _SIMULATED_RANKS = (2, 3, 4), (2, 4, 8)
_EXACT_DEGREES = range(2, 9)
_TOLERANCE = 0.1


def _limit(degree: int) -> Expr:
    return limiting_exponent(error_constant(degree).xreplace({paper.tau: exact(Family.tau)}), r)


def _exact(degree: int, rank: int) -> float:
    return float(error_constant(degree).xreplace({r: rank, paper.tau: Family.tau}))


def _ideal_error(setup: Setup, degree: int, rank: int) -> IdealError:
    family = Family(r=rank, P=degree, d=rank)
    return IdealError(
        family=family, draws=2048, seeds=setup.repeats.starting_at(10), seed=setup.seed
    )


def _simulated(setup: Setup, degree: int, rank: int) -> Array:
    return setup.runner.run(_ideal_error(setup, degree, rank))["error"]


def _slope(values: list[float]) -> str:
    return f"{np.log(values) @ slope_weights(np.log(_SIMULATED_RANKS)):.2f}"


def _side_by_side(setup: Setup, proved: Expr, trained: Mapping[int, Needed] | None = None) -> Table:
    span = f"r = {_SIMULATED_RANKS[0]}..{_SIMULATED_RANKS[-1]}"

    def row(degree: int) -> tuple[str, ...]:
        cells = (
            str(degree),
            "none" if proved.is_number else str(limiting_exponent(proved.subs(P, degree), r)),
            str(_limit(degree)),
            _slope([_exact(degree, rank) for rank in _SIMULATED_RANKS]),
            _slope([_simulated(setup, degree, rank).mean() for rank in _SIMULATED_RANKS]),
        )
        if trained is None:
            return cells
        return *cells, fitted_exponent(trained[degree]) if degree in trained else "not run"

    columns = ("P", "proved", "ideal, limit", f"ideal, {span}", "simulated")
    needs = "is needed" if trained else "the ideal estimator needs"
    floor = " The trained exponent includes a floor from finite width, so it is no limit either."
    return Table(
        title=f"Exponent in r of the prompt length that {needs}",
        columns=columns + ("trained",) * (trained is not None),
        rows=tuple(map(row, sorted({*_SHOWN_DEGREES, *(trained or {})}))),
        note=(
            "The ideal estimator attends over the exact Hermite basis. A short range of r hides "
            f"P: over {span} its exponent is far below its limit, in the formula and in "
            f"simulation alike.{floor if trained else ''}"
        ),
    )


def theta_of_degree(statement: Statement, setup: Setup) -> Evidence:
    limits = interpolate([(degree, _limit(degree)) for degree in _EXACT_DEGREES], P)
    yield exactly("the exact limit", {paper.length_exponent: limits}, subject=_IDEAL)
    pairs = itertools.product(_SHOWN_DEGREES, _SIMULATED_RANKS)
    setup.runner.run_all([_ideal_error(setup, *pair) for pair in pairs], "Ideal attention")
    for degree in _SHOWN_DEGREES:
        for rank in _SIMULATED_RANKS:
            ratios = _simulated(setup, degree, rank) / _exact(degree, rank)
            name = f"simulated over exact, P = {degree}, r = {rank}"
            yield equals(name, ratios, 1, _TOLERANCE, subject=_IDEAL, role=Role.DECIDING)
    yield _side_by_side(setup, rates.sufficient(theorem.MAIN.bound, N_star))
    yield Method(
        _IDEAL,
        "Its mean squared error is exactly C/N, for a polynomial C in r. The limit of C's exponent "
        f"is worked out for P = {_EXACT_DEGREES[0]} to {_EXACT_DEGREES[-1]}, and equals "
        f"{limits}. Importance sampling confirms C to within {_TOLERANCE:.0%}.",
    )


def trained_lengths(sufficient: Statement, runs: Runs) -> Evidence:
    """`sufficient` bounds the prompt length that is needed."""
    plan = runs.plan
    ranks = plan.grid("r")
    needed = {
        degree: runs.needed({rank: runs.held(runs.holdout(P=degree, r=rank)) for rank in ranks})
        for degree in plan.degrees
    }
    for degree, lengths in needed.items():
        sweep = Sweep(
            name=f"length needed: r, P = {degree}",
            variable=r,
            grid=ranks,
            others={P: degree, d: runs.d, eps: plan.target},
            # The theorem asks for a width of r^(3P). A narrower model may never get there.
            role=Role.DECIDING if len(reached(lengths)) == len(ranks) else Role.CONTEXT,
        )
        yield against(
            sufficient, lengths_needed(sweep, paper.needed_length, lengths, subject=PRETRAINED)
        )
    yield independence_control("no growth in r", r, needed[plan.degrees[0]])
    beside = Runs(runs.setup.for_context())
    # At r = 2 the two steps are one.
    least = beside.needed({x: beside.held(beside.holdout(r=x), least_step=x != 2) for x in ranks})
    yield Table(
        title=f"Prompt length needed for R(N*) - τ = {plan.target:g}, at d = {runs.d}",
        columns=("P", *(f"r = {rank}" for rank in ranks)),
        rows=(
            *((degree, *mean_lengths(lengths)) for degree, lengths in needed.items()),
            (f"{plan.degrees[0]}, at the least step", *mean_lengths(least)),
        ),
        note="The least step that the theorem prints is 2/r of the one that the other rows take.",
    )
    yield _side_by_side(beside.setup, sufficient.bound, needed)
