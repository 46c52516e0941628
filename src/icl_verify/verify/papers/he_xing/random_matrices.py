"""Statements about the singular values of a random context."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sympy import Rational, S, Symbol, exp, log, sqrt

from icl_verify.simulate.common.randomness import DESIGNS, SPARSE_SIZE
from icl_verify.simulate.common.spectra import ContextSpectrum
from icl_verify.simulate.common.variation import AS_PRINTED, Variation, varied
from icl_verify.simulate.execution.experiment import Result
from icl_verify.theory.maths.evaluation import Point, exact
from icl_verify.theory.papers.he_xing.symbols import (
    c_1,
    c_2,
    d,
    delta,
    gram_deviation,
    sigma_min,
    singular_shortfall,
    t,
)
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.cases import Case, Distribution
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.papers.he_xing.plan import Plan
from icl_verify.verify.papers.he_xing.regimes import (
    INPUTS,
    QUANTILE,
    quantile_per_seed,
)
from icl_verify.verify.results.finding import Method, Role
from icl_verify.verify.sources.experiments import Draws, Swept, run_at_each
from icl_verify.verify.sources.sweep import Sweep

CONTEXTS = "sampled contexts"
TAIL_LENGTHS = (6, 30, 300)
_TAIL_DRAWS = 5000
_WIDTHS = (8, 16, 32, 64)


def spectra(setup: Setup, length: int, dimension: int, law: Variation | None = None) -> Result:
    """Enough contexts to count failures on."""
    law = law or varied(setup.settings, INPUTS)
    experiment = ContextSpectrum(
        t=length, d=dimension, variation=law, contexts=_TAIL_DRAWS, seed=setup.seed
    )
    return setup.runner.run(experiment)


def high_quantile(
    sweep: Sweep,
    quantity: Symbol,
    setup: Setup,
    statistic: Callable[[Result, Point], Array],
    subject: str = CONTEXTS,
    law: Variation | None = None,
) -> Swept:
    """Each seed's quantile of a statistic of the context's spectrum."""
    plan = Plan(setup)
    return run_at_each(
        sweep,
        quantity,
        setup,
        lambda at: ContextSpectrum(
            t=int(at[t]),
            d=int(at[d]),
            variation=law or varied(setup.settings, INPUTS),
            contexts=plan.seeds * plan.contexts,
            seed=setup.seed,
        ),
        lambda result, at: quantile_per_seed(statistic(result, at), plan),
        summary=exact(QUANTILE),
        subject=subject,
    )


def _in_t_and_d(plan: Plan) -> list[Sweep]:
    held = {d: plan.d, delta: round(1 - QUANTILE, 9)}
    return [
        Sweep(name="t", variable=t, grid=plan.grid("t"), others=held),
        Sweep(name="d, with t = 4d²", variable=d, grid=(4, 8, 16, 32), others=held | {t: 4 * d**2}),
        Sweep(name="d, with t in step", variable=d, grid=plan.grid("d"), others=held | {t: 32 * d}),
    ]


def gram_concentration(statement: Statement, setup: Setup) -> Evidence:
    def deviation(result: Result, point: Point) -> Array:
        extremes = np.stack([result["sigma_min"], result["sigma_max"]]) ** 2 / int(point[t])
        return np.asarray(np.abs(extremes - 1).max(0))

    if varied(setup.settings, INPUTS) == AS_PRINTED:
        yield from _gaussian_tails()
    for sweep in _in_t_and_d(Plan(setup)):
        yield high_quantile(sweep, gram_deviation, setup, deviation)
    yield Method("", f"The rates are measured at δ = {1 - QUANTILE:.1f}.")


def _gaussian_tails() -> Evidence:
    smallest = Case(
        "small δ, at d = 1 and t = 2",
        {gram_deviation: log(1 / delta) / 2},
        assuming=[delta <= Rational(1, 8)],
        setting={d: S(1), t: S(2)},
        estimate="lower",
        covers="example",
        probability=1 - delta,
    )
    yield smallest
    # Any two of the t squares have that same law, so the deviation is at least 2t - 1.
    yield replace(
        smallest,
        name="δ = exp(-t²), at d = 1",
        values={gram_deviation: t},
        assuming=(),
        setting={d: S(1), delta: exp(-(t**2))},
    )
    yield replace(
        smallest,
        name="δ = exp(-√t), at d = 1",
        values={gram_deviation: t ** Rational(-1, 4) / 2},
        assuming=[t >= 16],
        setting={d: S(1), delta: exp(-sqrt(t))},
    )
    yield Method(
        "",
        "At d = 1 and t = 2, G is exponential with mean 1. So ‖G - I‖ exceeds log(1/δ) - 1 with "
        "probability δ, and that is at least log(1/δ)/2 once δ ≤ 1/8. A bound that survives this, "
        "as the corrected one does, is also tried at δ = exp(-√t). There the deviation t^(-1/4)/2 "
        "is only t^(1/4)/√8 standard deviations, and is exceeded with a chance above δ.",
    )


def sub_gaussian_singular_value(statement: Statement, setup: Setup) -> Evidence:
    yield Distribution(
        "failure probability over the one allowed, at t = d + 1",
        quantity=sigma_min,
        below=lambda x: 1 - exp(-d * x**2 / 2),
        setting={t: d + 1},
    )
    yield Draws(
        point={t: 31, d: 30, c_1: 0.5, c_2: 0.25},
        draws={sigma_min: spectra(setup, 31, 30, Variation())["sigma_min"]},
        subject=CONTEXTS,
        role=Role.CONTEXT,
    )
    yield Method(
        "",
        "Gaussian rows meet Assumption D.1. Taken as known (Edelman, 1988): at t = d + 1 they have "
        "P(σ_min ≤ x) = 1 - exp(-d·x²/2). The family works for all constants; the simulation "
        "illustrates it for one pair.",
    )


def singular_value_shortfall(statement: Statement, setup: Setup) -> Evidence:
    def shortfall(result: Result, point: Point) -> Array:
        return np.asarray(float(point[t]) ** 0.5 - result["sigma_min"])

    plan = Plan(setup)
    held = {d: plan.d, delta: round(1 - QUANTILE, 9)}
    for design in (*DESIGNS, "sparse"):
        # A column of the sparse law looks like any other only once it has many entries.
        stretch = SPARSE_SIZE**2 // 4 if design == "sparse" else 1
        lengths = tuple(stretch * length for length in plan.grid("t", most=3))
        for sweep in (
            Sweep(name="t", variable=t, grid=lengths, others=held),
            Sweep(name="d, with t = d + 1", variable=d, grid=_WIDTHS, others=held | {t: d + 1}),
        ):
            law = Variation(design=design)
            yield high_quantile(
                sweep, singular_shortfall, setup, shortfall, f"{design} inputs", law
            )
    yield Method(
        "",
        f"The rates are measured at δ = {1 - QUANTILE:.1f}, on three laws with K = √2, and on one "
        f"that is ±{SPARSE_SIZE} with probability 1/{SPARSE_SIZE**2} and otherwise 0. Each law has "
        "its own constant, so the bound's dependence on K is not tested.",
    )
