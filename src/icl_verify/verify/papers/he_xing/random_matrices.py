"""Statements about the singular values of a random context."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sympy import Rational, S, exp, log

from icl_verify.simulate.common.randomness import DESIGNS, Design
from icl_verify.simulate.common.spectra import ContextSpectrum
from icl_verify.simulate.execution.runner import Result
from icl_verify.theory.claims import AtMost, AtMostOrder
from icl_verify.theory.maths.evaluation import Point
from icl_verify.theory.papers.he_xing.symbols import (
    c_1,
    c_2,
    d,
    delta,
    eps,
    gram_deviation,
    gram_shift,
    k,
    sigma_min,
    t,
)
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.symbolic import Case, judge_case
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.tails import tail_trial
from icl_verify.verify.papers.he_xing.plan import PAPER_DIMENSION, plan_for
from icl_verify.verify.papers.he_xing.regimes import HIGH_PROBABILITY, QUANTILE, quantile_per_seed
from icl_verify.verify.results.finding import Method, Role, Verdict
from icl_verify.verify.sources.sweep import Sweep, sweep_trial

CONTEXTS = "Gaussian contexts"
TAIL_LENGTHS = (6, 30, 300)
_TAIL_DRAWS = 5000


def spectra(setup: Setup, length: int, dimension: int, design: Design = "gaussian") -> Result:
    """Enough contexts to count failures on."""
    experiment = ContextSpectrum(
        t=length, d=dimension, design=design, contexts=_TAIL_DRAWS, seed=setup.seed
    )
    return setup.runner.run(experiment)


def high_quantile(
    setup: Setup, statistic: Callable[[Result, Point], Array]
) -> Callable[[Point], Array]:
    """Measures each seed's quantile of a statistic of the context's spectrum."""
    plan = plan_for(setup)

    def measure(point: Point) -> Array:
        experiment = ContextSpectrum(
            t=int(point[t]), d=int(point[d]), contexts=plan.seeds * plan.contexts, seed=setup.seed
        )
        return quantile_per_seed(statistic(setup.runner.run(experiment), point), plan)

    return measure


def smallest_singular_value(statement: Statement, setup: Setup) -> Evidence:
    for length, dimension in ((300, 1), (30, PAPER_DIMENSION), (300, PAPER_DIMENSION), (100, 25)):
        draws = {sigma_min: spectra(setup, length, dimension)["sigma_min"]}
        for margin in (0.5, 2):
            point = {t: length, d: dimension, k: margin}
            yield tail_trial(statement, point, draws, subject=CONTEXTS)


def _rates_in_t_and_d(
    statement: Statement, setup: Setup, measure: Callable[[Point], Array]
) -> Evidence:
    plan = plan_for(setup)
    held = {d: plan.d, eps: 1, delta: round(1 - QUANTILE, 9)}
    for sweep in (
        Sweep(name="t", variable=t, grid=plan.grids["t"], others=held),
        Sweep(name="d, with t = 4d²", variable=d, grid=(4, 8, 16, 32), others=held | {t: 4 * d**2}),
        Sweep(
            name="d, with t in step", variable=d, grid=plan.grids["d"], others=held | {t: 32 * d}
        ),
    ):
        yield sweep_trial(statement, sweep, measure, subject=CONTEXTS)


def gram_concentration(statement: Statement, setup: Setup) -> Evidence:
    def deviation(result: Result, point: Point) -> Array:
        extremes = np.stack([result["sigma_min"], result["sigma_max"]]) ** 2 / int(point[t])
        return np.asarray(np.abs(extremes - 1).max(0))

    smallest = Case(
        "small δ, at d = 1 and t = 2",
        {d: S(1), t: S(2), gram_deviation: log(1 / delta) / 2},
        assuming=[delta <= Rational(1, 8)],
    )
    yield (finding := judge_case(statement, smallest, setup.seed))
    if finding.verdict is Verdict.PASS:
        # Any two of the t squares have that same law, so the deviation is at least 2t - 1.
        values = {d: S(1), delta: exp(-(t**2)), gram_deviation: t}
        yield judge_case(statement, Case("δ = exp(-t²), at d = 1", values), setup.seed)
    yield from _rates_in_t_and_d(statement, setup, high_quantile(setup, deviation))
    yield Method(
        "",
        "At d = 1 and t = 2, G is exponential with mean 1. So ‖G - I‖ exceeds log(1/δ) - 1 with "
        "probability δ, and that is at least log(1/δ)/2 once δ ≤ 1/8. The rates are measured at "
        f"δ = {1 - QUANTILE:.1f}.",
    )


def attacked_gram(statement: Statement, setup: Setup) -> Evidence:
    def worst_shift(result: Result, size: float, length: int) -> Array:
        return ((result["sigma_max"] + size) ** 2 - result["sigma_max"] ** 2) / length

    measure = high_quantile(
        setup, lambda result, at: worst_shift(result, float(at[eps]), int(at[t]))
    )
    yield from _rates_in_t_and_d(statement, setup, measure)
    plan = plan_for(setup)
    held = {t: plan.t, d: plan.d}
    for name, grid in {"eps, toward 0": (1, 0.1, 0.01), "eps": (100, 1000, 10_000)}.items():
        sweep = Sweep(
            name=name, variable=eps, grid=grid, others=held, toward_zero=grid[0] > grid[1]
        )
        yield sweep_trial(statement, sweep, measure, subject=CONTEXTS)
    sweep = Sweep(name="t, with eps = t", variable=t, grid=plan.grids["t"], others=held | {eps: t})
    yield sweep_trial(statement, sweep, measure, subject=CONTEXTS)

    literal = replace(
        statement, claim=AtMost(gram_shift, statement.bound), probability=S(HIGH_PROBABILITY)
    )
    for dimension in (1, PAPER_DIMENSION):
        draws = {gram_shift: worst_shift(spectra(setup, 10, dimension), 1, 10)}
        point = {t: 10, d: dimension, eps: 1}
        yield tail_trial(
            literal, point, draws, label="constant 1", subject=CONTEXTS, role=Role.CONTEXT
        )
    yield Method(CONTEXTS, "The worst attack is known: it has rank one, and adds ε to σ_max.")


def sub_gaussian_singular_value(statement: Statement, setup: Setup) -> Evidence:
    # Edelman's law for one more row than columns.
    failure = 1 - exp(-d * statement.bound**2 / 2)
    assert statement.probability is not None
    within_the_allowance = AtMostOrder(failure, 1 - statement.probability)
    case = Case("failure probability over the one allowed, at t = d + 1", {t: d + 1})
    yield judge_case(statement, case, setup.seed, within_the_allowance)
    draws = {sigma_min: spectra(setup, 31, 30)["sigma_min"]}
    point = {t: 31, d: 30, c_1: 0.5, c_2: 0.25}
    yield tail_trial(statement, point, draws, subject=CONTEXTS, role=Role.CONTEXT)
    yield Method(
        "",
        "Gaussian rows meet Assumption D.1. Taken as known (Edelman, 1988): at t = d + 1 they have "
        "P(σ_min ≤ x) = 1 - exp(-d·x²/2). The family works for all constants; the simulation "
        "illustrates it for one pair.",
    )


def tall_singular_value(statement: Statement, setup: Setup) -> Evidence:
    for design in DESIGNS:
        for length, dimension in ((64, 16), (128, 5)):
            draws = {sigma_min: spectra(setup, length, dimension, design)["sigma_min"]}
            yield tail_trial(statement, {t: length, d: dimension}, draws, label=design)
