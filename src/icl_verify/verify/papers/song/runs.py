"""The pretraining runs of a plan, and what is read off them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from icl_verify.errors import InputError
from icl_verify.processes.turns import side_by_side
from icl_verify.simulate.common.variation import AS_PRINTED, Variation, varied
from icl_verify.simulate.papers.song.holdout import Holdout, needed_length
from icl_verify.simulate.papers.song.pretraining import Pretraining
from icl_verify.simulate.papers.song.tasks import Family
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Setup
from icl_verify.verify.measured.estimates import Array, slope_weights
from icl_verify.verify.measured.scaling import Rate, rate_trial
from icl_verify.verify.papers.song.plan import Plan
from icl_verify.verify.results.finding import Finding, Role
from icl_verify.verify.results.rules import FEWEST_POINTS, Trial, doubt, tagged
from icl_verify.verify.source import Auxiliary
from icl_verify.verify.sources.experiments import Swept, swept
from icl_verify.verify.sources.sweep import Sweep

PRETRAINED = "the pretrained transformer"
NOT_REACHED = "not reached"
_MOST_SAMPLED = 64

# The prompt length that each seed needed, at each value of one variable. NaN if not reached.
Needed = Mapping[int, Array]


class Runs:
    """Under a `variation`, stage 1 has no closed form. It is then sampled, in fewer dimensions."""

    def __init__(self, setup: Setup, variation: Variation | None = None) -> None:
        self.setup, self.plan = setup, Plan(setup)
        self.variation = variation or varied(setup.settings)
        self.has_a_closed_form = self.variation == AS_PRINTED
        self.broken: set[Pretraining] = set()

    @property
    def d(self) -> int:
        """Where it is held."""
        if self.has_a_closed_form:
            return int(self.plan.d)
        return int(self.setup.settings.held("d", max(self.plan.sampled_d, self.plan.r)))

    def holdout(self, **family: int) -> Holdout:
        plan = self.plan
        tasks = Family(
            r=family.get("r") or plan.r,
            d=family.get("d") or self.d,
            P=family.get("P") or plan.degrees[0],
            tau=plan.tau,
            variation=self.variation,
        )
        return Holdout(family=tasks, lengths=plan.lengths, seed=self.setup.seed)

    def held(self, holdout: Holdout | None = None, **changes: Any) -> Pretraining:
        """The run at the plan's own sizes, but for `changes`."""
        holdout = holdout or self.holdout()
        sizes: dict[str, Any] = {
            "contexts": self.plan.contexts,
            **self.plan.sizes(holdout.family.P),
        }
        sizes |= {"stage_one": "population" if self.has_a_closed_form else "sampled"} | changes
        if sizes["stage_one"] == "sampled":  # as large as the theorem asks
            if (d := holdout.family.d) > _MOST_SAMPLED:
                raise InputError(f"A sampled stage 1 draws d⁶ examples. Keep d to {_MOST_SAMPLED}.")
            sizes |= {"T1": d**4, "N1": d**2}
        return Pretraining(holdout=holdout, **sizes)

    def as_written(self) -> Pretraining:
        """No closed form and no shared inputs."""
        d, held = max(self.plan.sampled_d, self.plan.r), self.held()
        tasks, length = max(1, held.T2 // 4), max(1, held.N2 // 2)
        return self.held(
            self.holdout(d=d), stage_one="sampled", T2=tasks, N2=length, contexts=tasks
        )

    def results(self, run: Pretraining, name: str, seeds: int | None = None) -> Array:
        """One of the run's results, for each seed."""
        repeats = [
            replace(run, holdout=replace(run.holdout, repeat=repeat))
            for repeat in range(seeds or self.plan.seeds_at(run.holdout.family.P))
        ]
        family = run.holdout.family
        title = f"Pretraining at P={family.P} r={family.r} d={family.d} m={run.m} T2={run.T2}"
        values = np.stack([result[name] for result in self.setup.runner.run_all(repeats, title)])
        if not np.isfinite(values).all():
            self.broken.add(run)
        return values

    def excess(self, run: Pretraining, length: Expr | int, seeds: int | None = None) -> Array:
        return self.results(run, "excess", seeds)[:, run.holdout.lengths.index(int(length))]

    def needed(self, runs: Mapping[int, Pretraining], seeds: int | None = None) -> Needed:
        def lengths(run: Pretraining) -> Array:
            curves, target = self.results(run, "excess", seeds), self.plan.target
            return np.array([needed_length(run.holdout.lengths, x, target) for x in curves])

        return dict(
            zip(runs, side_by_side([partial(lengths, x) for x in runs.values()]), strict=True)
        )


def reached(needed: Needed) -> list[int]:
    return [x for x, lengths in needed.items() if np.isfinite(lengths).all()]


def mean_lengths(needed: Needed) -> list[str | int]:
    return [
        round(lengths.mean()) if x in reached(needed) else NOT_REACHED
        for x, lengths in needed.items()
    ]


def fitted_exponent(needed: Needed) -> str:
    grid = reached(needed)
    if len(grid) < FEWEST_POINTS:
        return NOT_REACHED
    return f"{np.log([needed[x].mean() for x in grid]) @ slope_weights(np.log(grid)):z.2f}"


def _not_reached(needed: Needed, **fields: Any) -> Finding | None:
    if len(grid := reached(needed)) >= FEWEST_POINTS:
        return None
    detail = (
        f"the target risk was crossed at only {len(grid)} of {len(needed)} points; raise m, T2 "
        "and N_star, or change the target"
    )
    return doubt(detail, **fields)


def lengths_needed(
    sweep: Sweep, quantity: Symbol, needed: Needed, *, subject: str
) -> Swept | Finding:
    """Where the target was reached. Nothing is extrapolated."""
    return _not_reached(needed, name=sweep.name, role=sweep.role, subject=subject) or swept(
        replace(sweep, grid=reached(needed)),
        quantity,
        lambda at: needed[int(at[sweep.variable])],
        subject=subject,
    )


def against(statement: Statement, lengths: Swept | Finding) -> Auxiliary | Finding:
    """Lengths that are held against another statement than the one being judged."""
    return Auxiliary(statement, lengths) if isinstance(lengths, Swept) else lengths


def independence_control(name: str, variable: Symbol, needed: Needed) -> Trial | Finding:
    """The false claim that the lengths do not grow, on this very grid."""
    fields: dict[str, Any] = {"name": name, "role": Role.CONTROL, "subject": PRETRAINED}
    if too_few := _not_reached(needed, **fields):
        return too_few
    grid = reached(needed)
    samples = np.stack([needed[x] for x in grid], axis=1)
    return tagged(
        rate_trial(grid, samples, np.ones(len(grid)), Rate(variable=variable.name)), **fields
    )
