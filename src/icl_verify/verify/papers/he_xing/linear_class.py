"""The class that the proofs bound: Lemma 4.3's ellipsoid, plus a ball of radius C_PE.

A sum hides all but its largest term, so each term is swept where the others vanish.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from sympy import Expr, Symbol, sqrt

from icl_verify.simulate.common.randomness import Design
from icl_verify.simulate.papers.he_xing.linear_class import LinearComplexity
from icl_verify.theory.maths.evaluation import Point
from icl_verify.theory.papers.he_xing.symbols import C_PE, D, L_f, L_h, d, eps, m, r, t
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.papers.he_xing.plan import Plan, Scope, plan_for
from icl_verify.verify.papers.he_xing.regimes import (
    LONG_CONTEXT,
    PHI,
    PHI_GRID,
    QUANTILE,
    SQUARE_GRID,
    TOWARD_A_SQUARE,
    quantile_per_seed,
    toward_the_pole,
)
from icl_verify.verify.results.finding import Method, Role
from icl_verify.verify.sources.sweep import Sweep, sweep_trial

SUBJECT = "the linear class that its proof bounds"

_TINY_TOLERANCE = 1e-12


@dataclass(frozen=True)
class _Probe:
    sweep: Sweep
    attacked: Literal["context", "queries"]
    of: Literal["function", "loss", "per-query"]


def _probes(plan: Plan, scope: Scope) -> Iterator[_Probe]:
    base = {m: plan.m, t: plan.t, r: plan.r, d: plan.d}
    base |= {eps: plan.eps if scope.attack else 0, C_PE: plan.C_PE if scope.encoding else 0}

    def probe(
        name: str,
        variable: Symbol,
        changes: Mapping[Symbol, Expr | float],
        grid: tuple[float, ...] = (),
        *,
        attacked: Literal["context", "queries"] = "context",
        of: Literal["function", "loss", "per-query"] = "function",
        toward_zero: bool = False,
    ) -> _Probe:
        others = {**base, **changes, variable: variable}
        # This class has d parameters, and its Lipschitz constant is the scale of the queries.
        others[D], others[L_h] = others[d], 1
        others[L_f] = 1 + others[eps] / sqrt(others[d]) if attacked == "queries" else 1
        sweep = Sweep(
            name=name,
            variable=variable,
            grid=grid or plan.grids[variable.name],
            others=others,
            toward_zero=toward_zero,
            role=Role.CONTROL if of == "per-query" else Role.DECIDING,
            lower_estimate=of == "loss",
        )
        return _Probe(sweep, attacked, of)

    content, positional = {C_PE: 0}, {r: _TINY_TOLERANCE}
    yield probe("m", m, content)
    yield probe("t", t, content)
    yield probe("r, toward 0", r, content, toward_zero=True)
    yield probe("r, with t in step", r, content | {t: plan.t * r}, (1, 2, 4, 8, 16))
    yield probe("d", d, content | {t: LONG_CONTEXT // 2})
    if scope.encoding:
        for variable in (m, t, d, C_PE):
            yield probe(f"{variable}, encoding term", variable, positional | {eps: 0})
    if scope.attack:
        long = {t: LONG_CONTEXT}
        alone = positional if scope.encoding else content
        yield probe("eps, on the queries", eps, alone | long, attacked="queries")
        if scope.encoding:
            in_step = positional | long | {m: eps**2}
            yield probe("eps, with m = eps²", eps, in_step, (4, 8, 16), attacked="queries")
        yield probe("Phi, eps on the context", PHI, content | toward_the_pole(plan), PHI_GRID)
        yield probe("Phi, t near d", PHI, content | TOWARD_A_SQUARE, SQUARE_GRID)
        # The clean loss falls as 1/t. A firm attack brings out the slower term that is bounded.
        for variable, changes in ((m, {}), (t, content | {eps: 1})):
            yield probe(
                f"{variable}, attacked loss", variable, changes, attacked="queries", of="loss"
            )
    yield probe("m, a new w for each query", m, content, of="per-query")


def _measure(probe: _Probe, setup: Setup, design: Design, point: Point) -> Array:
    plan, on_context = plan_for(setup), probe.attacked == "context"
    experiment = LinearComplexity(
        m=int(point[m]),
        t=int(point[t]),
        r=float(point[r]),
        d=int(point[d]),
        ball=float(point[C_PE]),
        context_attack=float(point[eps]) if on_context else 0.0,
        query_attack=0.0 if on_context else float(point[eps]),
        of=probe.of,
        design=design,
        contexts=plan.contexts,
        seeds=plan.seeds,
        seed=setup.seed,
    )
    if probe.of == "loss":
        # Two sign draws say too little about one context to rank it, so this class is averaged.
        return np.asarray(setup.runner.run(replace(experiment, draws=2))["complexity"].mean(1))
    return quantile_per_seed(setup.runner.run(experiment)["complexity"], plan)


def rates(
    statement: Statement,
    setup: Setup,
    scope: Scope,
    *,
    only: Collection[str] = (),
    design: Design = "gaussian",
    subject: str = SUBJECT,
) -> Evidence:
    """A trial for each sweep, or for those that `only` names."""
    by_name = {each.sweep.name: each for each in _probes(plan_for(setup), scope)}
    probes = [by_name[name] for name in only or by_name]
    for probe in setup.track(probes, "Linear class"):
        measure = partial(_measure, probe, setup, design)
        yield sweep_trial(statement, probe.sweep, measure, subject=subject)


def evidence(statement: Statement, setup: Setup, scope: Scope) -> Evidence:
    plan = plan_for(setup)
    yield from rates(statement, setup, scope)
    text = (
        "Linear predictors in Lemma 4.3's ellipsoid"
        + (", plus a ball of radius C_PE" if scope.encoding else "")
        + f", with one context and m queries. The supremum is exact. Each of {plan.seeds} seeds "
        f"gives the {QUANTILE:.0%} quantile over {plan.contexts} contexts. D is d, and L_f is the "
        "scale of the queries. This tests the bound's rates, not its constant, and only on "
        "predictors that meet the hypotheses."
    )
    if scope.attack:
        text += (
            " Rows on the attacked loss, the theorem's own left side, are means found by ascent. "
            "The others are on the function class, which the proof multiplies by L_h."
        )
    yield Method(SUBJECT, text)
