"""The class that the proofs bound: Lemma 4.3's ellipsoid, plus a ball of radius C_PE.

A sum hides all but its largest term, so each term is swept where the others vanish.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sympy import Expr, Symbol, sqrt

from icl_verify.simulate.lab import Result
from icl_verify.simulate.rademacher.linear import LinearComplexity
from icl_verify.theory.positional.symbols import C_PE, D, L_f, L_h, d, eps, m, r, t
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.estimates import Array
from icl_verify.verify.finding import Method, Role
from icl_verify.verify.positional.plan import Plan, Scope, plan_for
from icl_verify.verify.sweep import Sweep, sweep_trial

SUBJECT = "the linear class that its proof bounds"

# The theorems hold "with probability 1 - delta" over the context; this is 1 - delta.
QUANTILE = 0.9
# Long enough to leave room for a large attack below Phi's pole.
LONG_CONTEXT = 4096
_TINY_TOLERANCE = 1e-12
_PHI = Symbol("Phi", positive=True)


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
            yield probe(f"{variable}, encoding term", variable, positional)
    if scope.attack:
        long = {t: LONG_CONTEXT}
        alone = positional if scope.encoding else content
        yield probe("eps, on the queries", eps, alone | long, attacked="queries")
        near_pole = {eps: sqrt(LONG_CONTEXT) * (1 - 1 / _PHI) - sqrt(plan.d)}
        yield probe("Phi, eps on the context", _PHI, content | long | near_pole, (2, 4, 8, 16))
        # The clean loss falls as 1/t. A firm attack brings out the slower term that is bounded.
        for variable, changes in ((m, {}), (t, content | {eps: 1})):
            name, grid = f"{variable}, attacked loss", plan.grids[variable.name]
            thinned = grid[::2] if len(grid) > 4 else grid
            yield probe(name, variable, changes, thinned, attacked="queries", of="loss")
    yield probe("m, a new w for each query", m, content, of="per-query")


def _experiment(probe: _Probe, x: float, plan: Plan, seed: int) -> LinearComplexity:
    point, on_context = probe.sweep.point(x), probe.attacked == "context"
    experiment = LinearComplexity(
        m=int(point[m]),
        t=int(point[t]),
        r=float(point[r]),
        d=int(point[d]),
        ball=float(point[C_PE]),
        context_attack=float(point[eps]) if on_context else 0.0,
        query_attack=0.0 if on_context else float(point[eps]),
        of=probe.of,
        contexts=plan.contexts,
        seeds=plan.seeds,
        seed=seed,
    )
    return replace(experiment, draws=2) if probe.of == "loss" else experiment


def _per_seed(probe: _Probe, result: Result) -> Array:
    # Two sign draws say too little about one context to rank it, so the loss class is averaged.
    if probe.of == "loss":
        return np.asarray(result["complexity"].mean(1))
    return np.asarray(np.quantile(result["complexity"], QUANTILE, axis=1, method="inverted_cdf"))


def evidence(statement: Statement, setup: Setup, scope: Scope) -> Evidence:
    plan = plan_for(setup)
    for probe in setup.track(list(_probes(plan, scope)), "Linear class"):
        samples = [
            _per_seed(probe, setup.lab.run(_experiment(probe, x, plan, setup.seed)))
            for x in probe.sweep.inside(statement)
        ]
        yield sweep_trial(statement, probe.sweep, samples, subject=SUBJECT)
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
