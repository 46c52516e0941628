"""Theorem 1, judged by running Algorithm 1."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from sympy import Expr, Symbol, sqrt

from icl_verify.processes.turns import side_by_side
from icl_verify.simulate.papers.song.ideal import IdealAttention
from icl_verify.simulate.papers.song.pretraining import Pretraining
from icl_verify.simulate.papers.song.stage_one import TYPICAL_NORM
from icl_verify.theory.claims import AtMostOrder, SameOrder
from icl_verify.theory.maths.evaluation import Point
from icl_verify.theory.papers.song import gradient, rates
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.symbols import N_2, T_2, N_star, P, d, m, r
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.measured.effects import multiplies
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.papers.song import dimensions, ranks
from icl_verify.verify.papers.song.cases import LOW_RANK, exactly
from icl_verify.verify.papers.song.runs import PRETRAINED, Runs
from icl_verify.verify.results.finding import (
    Basis,
    Caveat,
    Departure,
    Finding,
    Method,
    Role,
    Table,
    Verdict,
)
from icl_verify.verify.source import about
from icl_verify.verify.sources.experiments import Swept, swept
from icl_verify.verify.sources.sweep import Sweep

_SHOWN_LENGTHS = (8, 32, 128, 512, 2048, 8192)
_PROOF = "its proof"


def _held_symbols(run: Pretraining) -> dict[Symbol, Expr | float]:
    family = run.holdout.family
    sizes = {m: run.m, T_2: run.T2, N_2: run.N2, N_star: run.holdout.lengths[-1]}
    return {r: family.r, P: family.P, d: family.d, **sizes}


def _excess(runs: Runs, run: Pretraining, seeds: int | None = None) -> Callable[[Point], Array]:
    def measure(at: Point) -> Array:
        sized = replace(run, m=int(at[m]), T2=int(at[T_2]), N2=int(at[N_2]))
        return runs.excess(sized, at[N_star], seeds)

    return measure


def _risk(sweep: Sweep, measure: Callable[[Point], Array], **fields: Any) -> Swept:
    return swept(sweep, paper.excess_risk, measure, summary="mean", subject=PRETRAINED, **fields)


def _one_resource(runs: Runs, run: Pretraining, resource: Symbol, remark: str = "") -> Swept:
    """The other resources count as unlimited, which is fair only where this one is the limit."""
    # Narrow models are cheap, and vary most from one seed to the next.
    measure = _excess(runs, run, 2 * runs.plan.seeds if resource == m else None)
    sweep = Sweep(
        name=f"risk: {as_text(resource, paper.PAPER)}{remark}",
        variable=resource,
        grid=runs.plan.grid(resource.name),
        others=_held_symbols(run),
    )
    last, excuse = measure(sweep.point(sweep.grid[-1])).mean(), ""
    if last < 2 * runs.excess(run, run.holdout.lengths[-1]).mean():
        excuse = "the other terms are not negligible there; make them smaller"
    elif last > runs.plan.target:
        excuse = "the model has hardly begun to learn there; extend the grid"
    return _risk(sweep, measure, setting=rates.unlimited_but(resource), excuse=excuse)


def _all_resources(runs: Runs) -> Swept:
    """The whole bound, along a path on which all of its terms fall together."""
    run = runs.held()
    grid = [width for width in (16, 32, 64, 128) if 4 * width in run.holdout.lengths]
    path = _held_symbols(run) | {T_2: 125 * m, N_2: 4 * m, N_star: 4 * m}
    sweep = Sweep(name="risk: all four together", variable=m, grid=grid, others=path)
    return _risk(sweep, _excess(runs, run))


def _risks(runs: Runs) -> Evidence:
    for resource in reversed(rates.RESOURCES):
        if runs.plan.grid(resource.name):
            yield _one_resource(runs, runs.held(), resource)
    yield _all_resources(runs)
    yield _one_resource(runs, runs.as_written(), N_star, ", all sampled")


def _proof(statement: Statement) -> Evidence:
    typical = (
        paper.eta * gradient.main_term(2).inside.xreplace({gradient.SHARE: r / d}) * sqrt(r / d)
    )
    step = exactly(
        "the neurons' size after the step",
        {},
        {**LOW_RANK, P: 2},
        role=Role.CONTEXT,
        subject=_PROOF,
        gap="At the least step size that is printed, the neurons have size 1/r. The proof needs "
        "them to be of size 1, which takes a step that is larger by a factor of order r.",
    )
    yield about(statement, SameOrder(typical, 1), step, assuming={}, up_to_logs=())


def _risk_table(runs: Runs) -> Table:
    plan = runs.plan
    lengths = [length for length in _SHOWN_LENGTHS if length in plan.lengths]
    named = {
        f"P = {degree}, r = {rank}": runs.held(runs.holdout(P=degree, r=rank))
        for degree in plan.degrees
        for rank in plan.grid("r")
    }
    sampled = runs.as_written()
    named[f"all sampled, d = {sampled.holdout.family.d}"] = sampled
    rows = [(name, *(runs.excess(run, n).mean() for n in lengths)) for name, run in named.items()]
    holdouts = (replace(runs.holdout(), repeat=repeat) for repeat in range(plan.seeds))
    ideal = np.mean(
        [runs.setup.runner.run(IdealAttention(holdout=holdout))["excess"] for holdout in holdouts],
        0,
    )
    rows.append(("exact basis", *(ideal[plan.lengths.index(length)] for length in lengths)))
    return Table(
        title="Risk against prompt length: R(N*) - τ",
        columns=("N*", *map(str, lengths)),
        rows=tuple((name, *(f"{value:.3f}" for value in values)) for name, *values in rows),
        note=f"The last two rows are at P = {plan.degrees[0]} and r = {plan.r}.",
    )


def _alignment(runs: Runs) -> Evidence:
    def share(run: Pretraining) -> Array:
        inside, outside = (
            np.sum(runs.results(run, part) ** 2, 1) for part in ("inside", "outside")
        )
        shares: Array = inside / (inside + outside)
        return shares

    sampled, r_held = runs.as_written(), runs.plan.r
    named = [("sampled", sampled)]
    named += [
        ("closed form", runs.held(runs.holdout(d=size)))
        for size in runs.plan.grid("d")
        if runs.has_a_closed_form
    ]
    at_start = np.full(runs.plan.seeds, r_held / sampled.holdout.family.d)
    yield multiplies("a sampled step moves W into S", at_start, share(sampled), subject=PRETRAINED)
    yield Table(
        title="Alignment: the share of ‖W‖² that lies in S",
        columns=("stage 1", "d", "before", "after"),
        rows=tuple(
            (
                name,
                run.holdout.family.d,
                f"{r_held / run.holdout.family.d:.1%}",
                f"{share(run).mean():.1%}",
            )
            for name, run in named
        ),
    )


def _method(runs: Runs) -> Method:
    plan, sampled = runs.plan, runs.as_written()
    sizes = "; ".join(
        f"for P = {degree}, m = {run.m}, T₂ = {run.T2:,} and N₂ = {run.N2:,}"
        for degree in plan.degrees
        for run in [runs.held(runs.holdout(P=degree))]
    )
    return Method(
        PRETRAINED,
        f"Algorithm 1 on {plan.seeds} seeds, with τ = {plan.tau:g}: {sizes}. The run called 'all "
        f"sampled' takes no short cut: d = {sampled.holdout.family.d}, T₁ = "
        f"{sampled.T1:,}, N₁ = {sampled.N1:,}, T₂ = {sampled.T2:,}, N₂ = {sampled.N2:,}. The step "
        f"gives a typical neuron the norm {TYPICAL_NORM:g}, so η₁ is of order √(r·d³), and λ₂ = "
        f"{sampled.ridge:g}/T₂. A row that names one size tests its term alone, where the other "
        "sizes are ample. Risks are means over seeds.",
    )


def _short_cuts(runs: Runs) -> Departure:
    first = "in most runs stage 1 is its exact mean, which is handed the subspace, and "
    return Departure(
        "Stand-in",
        f"To save time, {first * runs.has_a_closed_form}the tasks of stage 2 share "
        f"{runs.plan.contexts:,} sets of context inputs. One sweep in d samples stage 1, and one "
        "in N* samples everything.",
    )


def _size_of_the_bound(statement: Statement, runs: Runs) -> Evidence:
    run = runs.held()
    value = statement.bound.subs(_held_symbols(run)).evalf()
    # A task has variance 1, so to predict 0 leaves less than that.
    if value.is_Float and value > 1:
        risk = runs.excess(run, run.holdout.lengths[-1]).mean()
        note = (
            f"We run it at m = {run.m}, T₂ = {run.T2:,} and N₂ = {run.N2:,}, where the bound says "
            f"nothing yet. With its constant at 1 it is {float(value):.3g} there, "
            f"predicting 0 gives less than 1, and the model gives {risk:.2g}."
        )
        yield Caveat(statement.label, note)


def _broken_runs(runs: Runs) -> Evidence:
    if runs.broken:
        yield Finding(
            name="pretraining",
            subject=PRETRAINED,
            verdict=Verdict.INCONCLUSIVE,
            basis=Basis.MEASURED,
            detail=f"stage 2 did not converge at {len(runs.broken)} of the sizes; raise T2",
        )


def as_printed(statement: Statement, setup: Setup) -> Evidence:
    runs = Runs(setup)
    yield from _risks(runs)
    yield _risk_table(runs)
    if isinstance(statement.claim, AtMostOrder) and statement.claim.lhs == paper.excess_risk:
        # A consequence, in r and d: the length at which the bound is small must be enough.
        claim = AtMostOrder(paper.needed_length, rates.sufficient(statement.bound, N_star))
        sufficient = replace(statement, claim=claim, also={}, assuming={}, probability=None)
        parts = (part.trained_lengths(sufficient, runs) for part in (ranks, dimensions))
        yield from chain(*side_by_side([partial(list, part) for part in parts]))
    yield from _alignment(runs)
    yield from _proof(statement)
    yield from _size_of_the_bound(statement, runs)
    yield from _broken_runs(runs)
    yield _method(runs)
    yield _short_cuts(runs)


def corrected(statement: Statement, setup: Setup) -> Evidence:
    runs = Runs(setup)
    yield from _risks(runs)
    yield from _proof(statement)
    yield from _broken_runs(runs)
