"""Statements about the gradient of stage 1, judged on its closed forms."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from sympy import Expr, S

from icl_verify.simulate.papers.song.fluctuations import SampledGradient
from icl_verify.simulate.papers.song.tasks import Family
from icl_verify.theory.claims import Claim
from icl_verify.theory.papers.song import gradient
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.gradient import Vector
from icl_verify.theory.papers.song.symbols import N_1, T_1, N, P, T, d, r
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.symbolic import judge_between, judge_case
from icl_verify.verify.measured.effects import equals
from icl_verify.verify.papers.song.cases import LOW_RANK, exactly
from icl_verify.verify.results.finding import Method, Role
from icl_verify.verify.sources.sweep import Sweep, sweep_trial

_ON_AXIS, _RANDOM, _SAMPLED = "a neuron within S", "a random neuron", "sampled gradients"
# Odd degrees add nothing to the mean gradient, so these stand for P = 2 to 5.
_DEGREES = (2, 4)
_THEOREM_SIZES = {**LOW_RANK, T: LOW_RANK[d] ** 4, N: LOW_RANK[d] ** 2, P: 2}
_MOMENTS = Method(
    _RANDOM,
    "Root mean squares are bounded in closed form, from the moments of the sphere, for P = "
    f"{' and '.join(map(str, _DEGREES))}. They are of polynomials, or lie below them, so high "
    "probability costs only logarithms.",
)


def _between(
    statement: Statement,
    setup: Setup,
    claim: Claim,
    below: Expr,
    above: Callable[[int], Expr],
    name: str = "",
) -> Evidence:
    """`below` is at most the quantity for P = 2, and `above` at least it for each P."""
    sized = any(each.has(T) for each in statement.assuming.values())
    path = _THEOREM_SIZES if sized else {**LOW_RANK, P: 2}
    example = exactly(f"{name}P = 2", {claim.lhs: below}, path, subject=_RANDOM)
    for degree in _DEGREES:
        title = f"{name}P = {degree}"
        envelope = exactly(title, {claim.lhs: above(degree)}, {P: degree}, subject=_RANDOM)
        yield judge_between(
            statement, example if degree == 2 else None, envelope, setup.seed, claim
        )


def worst_residual(statement: Statement, setup: Setup) -> Evidence:
    values = {paper.worst_residual: gradient.residual(2).on_axis()}
    case = exactly("w = e₁, P = 2", values, {**LOW_RANK, P: 2}, subject=_ON_AXIS)
    yield judge_between(statement, case, None, setup.seed)
    yield Method(
        _ON_AXIS,
        f"For f = He₂/√2 the left side is at least {_text(values[paper.worst_residual])}, "
        "whatever d is.",
    )


def _text(formula: Expr) -> str:
    return as_text(formula, paper.PAPER)


def typical_residual(statement: Statement, setup: Setup) -> Evidence:
    def size(degree: int) -> Expr:
        return gradient.residual(degree).typical()

    yield from _between(statement, setup, statement.formula, size(2), size)
    yield _MOMENTS


def worst_noise(statement: Statement, setup: Setup) -> Evidence:
    noise = gradient.query_noise_on_axis()
    case = exactly(
        "z₂ at w = e₁", {paper.worst_query_noise: noise}, _THEOREM_SIZES, subject=_ON_AXIS
    )
    yield judge_between(statement, case, None, setup.seed)

    family, tasks = Family(d=16), 1024
    sample = SampledGradient(family=family, T=tasks, N=family.d**2, on_axis=True, seed=setup.seed)
    formula = float(noise.xreplace({r: family.r, d: family.d, T: tasks, paper.tau: family.tau}))
    ratios = setup.runner.run(replace(sample, seeds=16))["query_outside"] / formula
    yield equals("over that formula", ratios, 1, 0.4, subject=_SAMPLED, role=Role.CONTEXT)
    yield Method(
        _ON_AXIS,
        f"For f = He₂/√2, the part of z₂ outside S is Gaussian, with a norm of at least "
        f"{_text(noise)}. Sampling at d = {family.d} checks that.",
    )


def typical_noise(statement: Statement, setup: Setup) -> Evidence:
    # From below, in order: a context's own noise, and for z₂ a query's d coordinates as well.
    parts = {
        paper.typical_context_noise: ("z₁, ", 0, (d / (N * T)) ** S.Half),
        paper.typical_query_noise: ("z₂, ", 1, (d / (N * T)) ** S.Half + 1 / (d * T) ** S.Half),
    }
    for claim in (statement.formula, *statement.also.values()):
        name, index, below = parts[claim.lhs]
        above = {degree: gradient.typical_noise(degree)[index] for degree in _DEGREES}
        yield from _between(statement, setup, claim, below, above.__getitem__, name)
    yield _MOMENTS


def _with_noise(mean: Vector, degree: int, sizes: Mapping[Expr, Expr] | None = None) -> Expr:
    return (mean.typical() + sum(gradient.typical_noise(degree))).xreplace(sizes or {})


def size(statement: Statement, setup: Setup) -> Evidence:
    def whole(degree: int) -> Expr:
        return _with_noise(gradient.population_gradient(degree), degree)

    def outside(degree: int) -> Expr:
        return _with_noise(gradient.population_gradient(degree)._replace(inside=S.Zero), degree)

    # For P = 2 the residual takes away at most half of the main term.
    parts = {
        paper.gradient_norm: ("", gradient.main_term(2).typical() / 2, whole),
        paper.gradient_outside: ("outside S, ", gradient.residual(2).typical(), outside),
    }
    for claim in (statement.formula, *statement.also.values()):
        name, below, above = parts[claim.lhs]
        yield from _between(statement, setup, claim, below, above, name)
    yield _MOMENTS


def size_as_printed(statement: Statement, setup: Setup) -> Evidence:
    yield from size(statement, setup)
    values = {paper.gradient_norm: gradient.population_gradient(2).on_axis()}
    case = exactly("for every w", values, _THEOREM_SIZES, subject=_ON_AXIS, role=Role.CONTEXT)
    yield judge_case(statement, case, setup.seed)


def remainder(statement: Statement, setup: Setup) -> Evidence:
    def above(degree: int) -> Expr:
        return 2 * _with_noise(gradient.residual(degree), degree, {T: T_1, N: N_1})

    # From below, in order: the residual within S, and the noise of z₁.
    within = Vector(gradient.residual(2).along, S.Zero).typical() + 1 / (d * T_1) ** S.Half
    yield from _between(statement, setup, statement.formula, within, above)
    yield _MOMENTS

    family = Family(d=16)
    held = {r: family.r, d: family.d, N_1: 16}
    sample = SampledGradient(family=family, T=1, N=held[N_1], seeds=12, seed=setup.seed)
    yield sweep_trial(
        statement,
        Sweep(name="T₁", variable=T_1, grid=(256, 1024, 4096), others=held),
        lambda at: setup.runner.run(replace(sample, T=int(at[T_1])))["remainder"],
        subject=_SAMPLED,
    )
