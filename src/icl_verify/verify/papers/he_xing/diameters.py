"""The diameter of the ellipsoid of solutions, clean and under attack."""

from dataclasses import replace

import numpy as np
from sympy import S

from icl_verify.simulate.execution.experiment import Result
from icl_verify.theory.maths.evaluation import Point
from icl_verify.theory.papers.he_xing.concentration import SMALLEST_SINGULAR_VALUE
from icl_verify.theory.papers.he_xing.symbols import (
    attacked_diameter,
    d,
    eps,
    k,
    parameter_diameter,
    r,
    sigma_min,
    t,
)
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.tails import count_trial
from icl_verify.verify.papers.he_xing.inverse_lipschitz import as_hypothesis
from icl_verify.verify.papers.he_xing.plan import PAPER_DIMENSION, Plan
from icl_verify.verify.papers.he_xing.random_matrices import TAIL_LENGTHS, high_quantile, spectra
from icl_verify.verify.papers.he_xing.regimes import (
    HIGH_PROBABILITY,
    LONG_CONTEXT,
    PHI,
    PHI_GRID,
    QUANTILE,
    require_held_point,
    toward_the_pole,
)
from icl_verify.verify.results.finding import Departure, Method, Role
from icl_verify.verify.results.rules import Trial, tagged
from icl_verify.verify.source import Auxiliary
from icl_verify.verify.sources.experiments import Draws
from icl_verify.verify.sources.sweep import Sweep

SUBJECT = "the ellipsoid of a sampled context"
_PAPERS_ATTACK = 0.2
_NEAR_THE_LIMIT = 0.01


def _diameters(result: Result, point: Point) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(
            2 * float(point[r]) ** 0.5 / np.maximum(result["sigma_min"] - float(point[eps]), 0)
        )


def _rates(statement: Statement, setup: Setup, *, attacked: bool) -> Evidence:
    require_held_point(statement, setup, attacked=attacked)
    plan = Plan(setup)
    held = {t: plan.t, d: plan.d, r: plan.r, eps: plan.eps if attacked else 0}
    sweeps = [
        Sweep(name="t", variable=t, grid=plan.grid("t"), others=held),
        Sweep(name="r, toward 0", variable=r, grid=plan.grid("r"), others=held, toward_zero=True),
        Sweep(name="r", variable=r, grid=(1, 4, 16), others=held),
    ]
    if attacked:
        sweeps += [
            Sweep(name="Phi", variable=PHI, grid=PHI_GRID, others=held | toward_the_pole(plan)),
            Sweep(name="d", variable=d, grid=plan.grid("d"), others=held | {t: LONG_CONTEXT // 2}),
        ]
    for sweep in sweeps:
        quantity = attacked_diameter if attacked else parameter_diameter
        yield high_quantile(sweep, quantity, setup, _diameters, SUBJECT)
    worst = " The worst attack takes exactly ε off σ_min." * attacked
    yield Method(SUBJECT, f"The {QUANTILE:.0%} quantile of the diameter, 2√r/σ_min.{worst}")


def clean(statement: Statement, setup: Setup) -> Evidence:
    yield from _rates(statement, setup, attacked=False)
    yield as_hypothesis(setup, attacked=False)
    yield Departure("Stand-in", "G is the identity, so the parameters are the ellipsoid itself.")


def attacked(statement: Statement, setup: Setup) -> Evidence:
    yield from _rates(statement, setup, attacked=True)
    no_margin = replace(
        SMALLEST_SINGULAR_VALUE.with_bound(SMALLEST_SINGULAR_VALUE.bound.xreplace({k: 0})),
        probability=S(HIGH_PROBABILITY),
    )
    gap = (
        "The proof takes σ_min ≥ √t - √d, which is Lemma B.2 with no margin. That step does not "
        "hold with high probability, so the bound is not uniform up to the limit on ε."
    )
    for length in TAIL_LENGTHS:
        draws = {sigma_min: spectra(setup, length, PAPER_DIMENSION)["sigma_min"]}
        point = {t: length, d: PAPER_DIMENSION}
        step = Draws("σ_min ≥ √t - √d", point=point, draws=draws, role=Role.CONTEXT, gap=gap)
        yield Auxiliary(no_margin, step)
    yield _finite(setup, TAIL_LENGTHS[0], _PAPERS_ATTACK)
    longest = TAIL_LENGTHS[-1]
    near = _finite(setup, longest, longest**0.5 - PAPER_DIMENSION**0.5 - _NEAR_THE_LIMIT)
    proviso = "ε stays a margin below √t - √d"
    yield replace(near, if_refuted=replace(near.if_refuted, proviso=proviso))


def _finite(setup: Setup, length: int, size: float) -> Trial:
    """An attack that reaches σ_min leaves the ellipsoid unbounded."""
    smallest = spectra(setup, length, PAPER_DIMENSION)["sigma_min"]
    name = f"a finite diameter, t={length}, eps={size:.4g}"
    singular = int(np.count_nonzero(smallest <= size))
    test = tagged(
        count_trial(name, singular, len(smallest), 1 - HIGH_PROBABILITY), role=Role.CONTEXT
    )
    assert isinstance(test, Trial)
    return test
