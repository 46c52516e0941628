"""How the prompt length that is needed grows with d, with pretraining and without."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from icl_verify.processes.turns import side_by_side
from icl_verify.simulate.common.variation import varied
from icl_verify.simulate.papers.song.baselines import Baseline
from icl_verify.simulate.papers.song.holdout import Holdout, needed_length
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song import theorem
from icl_verify.theory.papers.song.ideal import error_constant, monomial_count
from icl_verify.theory.papers.song.symbols import P, d, eps, k_star, r
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.cases import Bracket
from icl_verify.verify.measured.estimates import Array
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
)
from icl_verify.verify.results.finding import Departure, Finding, Method, Role, Table
from icl_verify.verify.source import Auxiliary
from icl_verify.verify.sources.experiments import Swept
from icl_verify.verify.sources.sweep import Sweep

_Learner = Literal["kernel", "two-layer"]

_ALONE = "learners that have only the test prompt"
# Without stage 1 the layer must span every quadratic, which it can only in a few dimensions.
_CONTROL_DIMENSIONS = (2, 4, 6)
_LONGEST_BASELINE = 4096
_KERNEL_EXAMPLES = 1024  # short prompts are cheap and noisy, so the kernel gets several
_BASELINE_METHOD = Method(
    _ALONE,
    "Kernel ridge with the kernel (1 + x·x′/d)^P, and a two-layer ReLU network trained by "
    "gradient descent. Both get the first of the transformer's test prompts, and the ridge or the "
    "stopping time that does best on them.",
)


class _Row(NamedTuple):
    learner: str
    needed: Needed
    rate: str  # the paper's
    test: Auxiliary | Finding


def _examples_needed(runs: Runs, learner: _Learner, holdout: Holdout) -> float:
    """Doubles or halves the length until it crosses the target, then splits that step once."""
    risks: dict[int, float] = {}

    def is_enough(length: int) -> bool:
        groups = max(1, _KERNEL_EXAMPLES // length) if learner == "kernel" else 1
        experiment = Baseline(learner=learner, holdout=holdout, length=length, groups=groups)
        result = runs.setup.runner.run(experiment)
        risks[length] = float(result["excess"][0])
        return bool(risks[length] <= runs.plan.target)

    longest = min(holdout.lengths[-1], _LONGEST_BASELINE)
    length = min(4 * holdout.family.d, longest)
    started_enough = is_enough(length)
    factor = 0.5 if started_enough else 2
    while 1 <= (following := int(length * factor)) <= longest:
        if is_enough(following) != started_enough:
            is_enough(round(math.sqrt(length * following)))
            break
        length = following
    lengths = sorted(risks)
    return needed_length(lengths, np.array([risks[length] for length in lengths]), runs.plan.target)


def _baseline(runs: Runs, learner: _Learner, seeds: int) -> Needed:
    def lengths(dimension: int) -> Array:
        holdouts = (replace(runs.holdout(d=dimension), repeat=repeat) for repeat in range(seeds))
        return np.array(
            side_by_side([partial(_examples_needed, runs, learner, x) for x in holdouts])
        )

    return {x: lengths(x) for x in runs.setup.track(runs.plan.grid("d"), f"The {learner} baseline")}


def _baseline_lengths(runs: Runs, name: str, needed: Needed, role: Role) -> Swept | Finding:
    others = {P: runs.plan.degrees[0], k_star: 2}
    sweep = Sweep(name=f"{name}: d", variable=d, grid=list(needed), others=others, role=role)
    return lengths_needed(sweep, paper.examples_needed, needed, subject=_ALONE)


def _without_a_model(setup: Setup) -> Runs:
    return Runs(setup, varied(setup.settings, "design covariance noise"))


def kernel(statement: Statement, setup: Setup) -> Evidence:
    runs = _without_a_model(setup)
    if runs.has_a_closed_form:
        yield from _by_counting_dimensions()
    role = Role.CONTEXT if runs.has_a_closed_form else Role.DECIDING
    yield _baseline_lengths(runs, "kernel ridge", _baseline(runs, "kernel", runs.plan.seeds), role)
    yield _BASELINE_METHOD


def _by_counting_dimensions() -> Evidence:
    for degree in (2, 3, 4):
        title, path = f"P = {degree}", {P: degree}
        enough = {paper.examples_needed: error_constant(degree).xreplace({r: d})}
        fewest = {paper.examples_needed: monomial_count(d, degree) / (2 * degree)}
        hermite_kernel = exactly(title, enough, path, estimate="upper", covers="example")
        yield Bracket(cases=[hermite_kernel, exactly(title, fewest, path, estimate="lower")])
    yield Method(
        "",
        "A kernel's prediction lies in the span of n functions that do not depend on the task. On "
        "average over directions, they catch at most n of the dimensions of the degree-P part, so "
        "n must be a constant share of those. The Hermite kernel of all d coordinates needs no "
        "more.",
    )
    yield Departure(
        "Basis", "Formulas decide. Kernel ridge is measured, but only shown beside them."
    )


def descent(statement: Statement, setup: Setup) -> Evidence:
    runs = _without_a_model(setup)
    needed = _baseline(runs, "two-layer", 2 * runs.plan.seeds)
    yield _baseline_lengths(runs, "two-layer network", needed, Role.DECIDING)
    yield _BASELINE_METHOD


def _with_a_sampled_step(sufficient: Statement, runs: Runs) -> Evidence:
    """Here nothing is handed the subspace: stage 1 has to find it in its own sample."""
    plan = runs.plan
    grid = [x + max(0, plan.r - min(plan.sampled_grid)) for x in plan.sampled_grid]
    seeds = 2 * plan.seeds  # the grid is short, so its slope is noisy
    needed = runs.needed(
        {x: runs.held(runs.holdout(d=x), stage_one="sampled") for x in grid}, seeds
    )
    held = {P: plan.degrees[0], r: plan.r, eps: plan.target}
    sweep = Sweep(name="length needed: d, sampled stage 1", variable=d, grid=grid, others=held)
    yield against(
        sufficient, lengths_needed(sweep, paper.needed_length, needed, subject=PRETRAINED)
    )
    yield Table(
        title=f"Prompt length needed with a sampled stage 1, at r = {plan.r}",
        columns=("P", *(f"d = {x}" for x in grid), "exponent"),
        rows=((plan.degrees[0], *mean_lengths(needed), fitted_exponent(needed)),),
        note="Stage 1 has T₁ = d⁴ tasks of length N₁ = d², and is not told the subspace. That "
        "sample grows with d, which is why the length can fall.",
    )


def _with_the_mean_step(sufficient: Statement, runs: Runs, seeds: int) -> list[_Row]:
    plan, rows = runs.plan, []
    for degree in plan.degrees[: plan.degrees_swept_in_d * runs.has_a_closed_form]:
        held_at = {x: runs.held(runs.holdout(P=degree, d=x)) for x in plan.grid("d")}
        needed, held = runs.needed(held_at, seeds), {P: degree, r: plan.r, eps: plan.target}
        sweep = Sweep(
            name=f"length needed: d, P = {degree}", variable=d, grid=list(needed), others=held
        )
        lengths = lengths_needed(sweep, paper.needed_length, needed, subject=PRETRAINED)
        rows.append(
            _Row(f"transformer, P = {degree}", needed, "no d", against(sufficient, lengths))
        )
    return rows


def _with_no_pretraining(runs: Runs, rates: Mapping[str, str]) -> list[_Row]:
    baselines: list[tuple[_Learner, str, Statement, str]] = [
        ("kernel", "kernel ridge", theorem.KERNEL_BASELINE, rates["kernel"]),
        ("two-layer", "two-layer network", theorem.DESCENT_BASELINE, rates["CSQ"]),
    ]
    beside, rows = Runs(runs.setup.for_context(), replace(runs.variation, activation=None)), []
    for learner, name, statement, rate in baselines:
        needed = _baseline(beside, learner, beside.plan.seeds)
        lengths = _baseline_lengths(runs, name, needed, Role.CONTEXT)
        rows.append(_Row(name, needed, rate, against(statement, lengths)))
    return rows


def trained_lengths(sufficient: Statement, runs: Runs) -> Evidence:
    """`sufficient` bounds the prompt length that is needed."""
    plan = runs.plan
    seeds = plan.seeds + 2  # to tell an exponent from 0 takes more than to bound it by 5P + 2
    rates = {name: as_text(rate, paper.PAPER) for name, rate in theorem.BASELINE_RATES.items()}
    controls = {x: runs.holdout(r=2, P=2, d=x) for x in _CONTROL_DIMENSIONS}
    parts: list[Callable[[], Any]] = [
        lambda: _with_no_pretraining(runs, rates),  # its many small steps should not come last
        lambda: _with_the_mean_step(sufficient, runs, seeds),
        lambda: list(_with_a_sampled_step(sufficient, runs)),
        lambda: runs.needed(
            {x: runs.held(y, stage_one="none") for x, y in controls.items()}, seeds
        ),
    ]
    alone, trained, sampled, untrained = side_by_side(parts)
    yield from (*(row.test for row in trained), *sampled, *(row.test for row in alone))
    yield _BASELINE_METHOD
    yield independence_control("no growth in d, without stage 1", d, untrained)
    handed = "A transformer's stage 1 is in closed form here, which is handed the subspace. "
    without = zip(_CONTROL_DIMENSIONS, mean_lengths(untrained), strict=True)
    yield Table(
        title=f"Prompt length needed for R(N*) - τ = {plan.target:g}, at r = {plan.r}",
        columns=("learner", *(f"d = {x}" for x in plan.grid("d")), "exponent", "paper"),
        rows=tuple(
            (name, *mean_lengths(needed), fitted_exponent(needed), rate)
            for name, needed, rate, _ in (*trained, *alone)
        ),
        note=(
            f"{handed * runs.has_a_closed_form}The baselines are at P = {plan.degrees[0]}. "
            "For gradient descent the paper cites "
            f"{rates['gradient descent']}; shown is its CSQ lower bound, and k* = 2. Without "
            f"stage 1, at r = P = 2: {', '.join(f'{n} at d = {x}' for x, n in without)}."
        ),
    )
