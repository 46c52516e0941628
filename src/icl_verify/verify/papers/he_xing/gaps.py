"""The runs of He & Xing's experiment at each preset, and the paired tests of their claims."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sympy import Symbol

from icl_verify.simulate.execution.sweeper import Outcome
from icl_verify.simulate.papers.he_xing.models.weights import Encoding
from icl_verify.simulate.papers.he_xing.runs import ModelName, Run
from icl_verify.theory.claims import AtLeast
from icl_verify.theory.papers.he_xing import symbols as paper
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.measured.effects import adds
from icl_verify.verify.measured.estimates import Array, slope_weights
from icl_verify.verify.numeric.arithmetic import approximate
from icl_verify.verify.papers.he_xing.plan import PAPER_LENGTHS
from icl_verify.verify.papers.he_xing.published import published
from icl_verify.verify.results.finding import Caveat, Finding, Method, Role, Verdict
from icl_verify.verify.results.rules import Trial, amend

# One curve of a figure: an encoding, and the size of the attack.
Series = tuple[Encoding, float]
# The gaps of each curve, (seeds, lengths).
Gaps = Mapping[Series, Array]

_SIZES: dict[str, dict[ModelName, dict[str, Any]]] = {
    "quick": {
        "block": {"width": 64, "rate": 1e-3, "steps": 250, "validation": 1000},
        "theorem": {"width": 64, "rate": 3e-3, "steps": 300, "validation": 1000},
    },
    "standard": {
        "block": {"width": 256, "rate": 1e-4, "steps": 1000, "validation": 3000},
        "theorem": {"width": 128, "rate": 1e-3, "steps": 600, "validation": 3000},
    },
    "paper": {"block": {}, "theorem": {}},
}
_SEEDS = {"quick": 4, "standard": 6, "paper": 6}
_QUICK_LENGTHS, _QUICK_SEEDS = (6, 15, 30), 8
_ATTACK = 0.2
_MEANS: dict[Symbol, tuple[Encoding, bool]] = {
    paper.gap_plain: ("none", False),
    paper.gap_trainable: ("trainable", False),
    paper.gap_rotary: ("rotary", False),
    paper.attacked_plain: ("none", True),
    paper.attacked_trainable: ("trainable", True),
}


@dataclass(frozen=True, kw_only=True)
class Design:
    """Every curve at every length, for each seed. `run` has the sizes that they share."""

    run: Run
    series: Sequence[Series]
    lengths: Sequence[int] = PAPER_LENGTHS
    seeds: int

    @classmethod
    def at(cls, preset: str, model: ModelName, series: Sequence[Series], seed: int) -> "Design":
        run = Run(model=model, encoding="none", t=0, seed=seed, **_SIZES[preset][model])
        return cls(run=run, series=series, seeds=_SEEDS[preset])

    def _run(self, series: Series, t: int, repeat: int) -> Run:
        return replace(self.run, encoding=series[0], eps=series[1], t=t, repeat=repeat)

    @property
    def runs(self) -> list[Run]:
        """Seed by seed, so that a sweep which is cut short has whole seeds."""
        return [
            self._run(series, t, repeat)
            for repeat in range(self.seeds)
            for t in self.lengths
            for series in self.series
        ]

    def gaps(self, outcome: Outcome) -> Gaps:
        def row(series: Series, repeat: int) -> list[float]:
            runs = (self._run(series, t, repeat) for t in self.lengths)
            return [outcome.entries[each].result["gap"] for each in runs]

        return {each: np.array([row(each, n) for n in range(self.seeds)]) for each in self.series}

    @property
    def subject(self) -> str:
        model = "a GPT-2 block" if self.run.model == "block" else "the theorems' model"
        return f"{model} of width {self.run.width}"

    @property
    def is_the_papers(self) -> bool:
        """Is this the experiment that the authors ran, but for the seeds and the lengths?"""
        full = Run(model="block", encoding="none", t=0)
        names = ("model", "d", "m", "width", "rate", "steps", "attack_steps")
        return all(getattr(self.run, name) == getattr(full, name) for name in names)

    def describe(self, outcome: Outcome) -> str:
        run = self.run
        data = "each with its own prompts" if run.data == "fresh" else "on one draw of the prompts"
        return (
            f"{run.steps:,} Adam steps at rate {run.rate:g} on {run.m:,} prompts, and "
            f"{run.validation:,} to validate. Seeds: {self.seeds}, {data}. Encodings and lengths "
            f"share a seed's data and starting weights. {outcome.reused} of "
            f"{len(outcome.entries)} results came from the store."
        )


def quantities(gaps: Gaps, lengths: Sequence[int]) -> dict[Symbol, Array]:
    """Those of the paper's quantities that these curves give, for each seed."""
    found = {}
    if len(lengths) > 1:
        found[paper.gap_slope] = np.mean(list(gaps.values()), 0) @ slope_weights(np.log(lengths))
    for symbol, wanted in _MEANS.items():
        if curves := [x for (encoding, eps), x in gaps.items() if (encoding, eps > 0) == wanted]:
            found[symbol] = np.mean(curves, (0, 2))
    return found


def _margin(statement: Statement, found: Mapping[Symbol, Array]) -> Array:
    """By how much the claim holds."""
    claim = statement.formula
    return approximate((claim.lhs - claim.rhs) * (1 if isinstance(claim, AtLeast) else -1), found)


def _series_for(symbols: Iterable[Symbol], eps: float) -> list[Series]:
    wanted = [_MEANS.get(each, ("none", False)) for each in symbols]
    return sorted({(encoding, eps * attacked) for encoding, attacked in wanted})


def _published_margin(statement: Statement) -> float:
    means = {
        series: np.array([[published()[*series, t].mean for t in PAPER_LENGTHS]])
        for series in _series_for(statement.symbols, _ATTACK)
    }
    return float(_margin(statement, quantities(means, PAPER_LENGTHS))[0])


def paired_test(statement: Statement, design: Design, gaps: Gaps, name: str) -> Finding | Trial:
    """A smaller model stands in for the authors' only where their own results point its way."""
    margins = _margin(statement, quantities(gaps, design.lengths))
    trial = adds(name, margins, subject=design.subject, role=Role.DECIDING)
    theirs = _published_margin(statement)

    def withheld(finding: Finding) -> Finding:
        if finding.verdict is (Verdict.PASS if theirs > 0 else Verdict.FAIL):
            return finding
        detail = (
            f"the margin is {margins.mean():+.2f} here, and {theirs:+.2f} in the authors' released "
            "results; their model at --preset paper would settle it"
        )
        is_measured = finding.evidence is not None
        return (
            replace(finding, verdict=Verdict.INCONCLUSIVE, detail=detail)
            if is_measured
            else finding
        )

    return trial if design.is_the_papers else amend(trial, withheld)


def _attack(setup: Setup) -> float:
    eps, *others = setup.settings.get("eps", (0,))
    return float(eps) if eps and not others else _ATTACK


def _design_for(statement: Statement, setup: Setup) -> Design:
    given = {name: values[0] for name, values in setup.settings.items() if len(values) == 1}
    series = _series_for(statement.symbols, _attack(setup))
    design = Design.at(setup.preset, "block", series, setup.seed)
    if setup.preset == "quick":
        design = replace(design, lengths=_QUICK_LENGTHS, seeds=_QUICK_SEEDS)
    sizes = {
        name: given[name] for name in ("d", "width", "rate", "steps", "validation") if name in given
    }
    # This check counts the query, and the setting does not.
    lengths = sorted(t + 1 for t in setup.settings.get("trained_t", ()))
    return replace(
        design,
        run=replace(design.run, **sizes),
        lengths=lengths if len(lengths) > 1 else design.lengths,
        seeds=given.get("seeds", design.seeds),
    )


def observation(statement: Statement, setup: Setup) -> Evidence:
    design = _design_for(statement, setup)
    # Other observations attack these models. To do so now costs less than to train them again.
    attacked = [(each, _attack(setup)) for each, _ in design.series if each != "rotary"]
    outcome = setup.sweeper.run(replace(design, series=sorted({*design.series, *attacked})).runs)
    yield paired_test(statement, design, design.gaps(outcome), "margin of the claim")
    attacks = "".join(f", ε = {eps:g}" for eps in {eps for _, eps in design.series if eps})
    lengths = ", ".join(map(str, design.lengths))
    yield Method(design.subject, f"At t = {lengths}{attacks}: {design.describe(outcome)}")
    margin = _published_margin(statement)
    if margin > 0:
        yield Method("", f"In the authors' released results, its margin is {margin:+.2f}.")
    else:
        note = f"The authors' own released results point the other way, by {-margin:.2f}."
        yield Caveat(statement.label, note)
