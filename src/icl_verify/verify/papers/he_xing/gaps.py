"""The runs of He & Xing's experiment at each preset, and the paired tests of their claims."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from sympy import Symbol

from icl_verify.simulate.common.variation import AS_PRINTED, varied
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.models.weights import Encoding
from icl_verify.simulate.papers.he_xing.runs import ModelName, Run
from icl_verify.theory.papers.he_xing import symbols as paper
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.measured.effects import adds
from icl_verify.verify.measured.estimates import Array, slope_weights
from icl_verify.verify.measured.means import Means, Published
from icl_verify.verify.papers.he_xing import full_width
from icl_verify.verify.papers.he_xing.plan import PAPER_DIMENSION, PAPER_LENGTHS
from icl_verify.verify.papers.he_xing.published import published
from icl_verify.verify.results.finding import Method, Role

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
_REMEDY = "their model at --preset paper would settle it"
_MEANS: dict[Symbol, tuple[Encoding, bool]] = {
    paper.gap_plain: ("none", False),
    paper.gap_trainable: ("trainable", False),
    paper.gap_rotary: ("rotary", False),
    paper.attacked_plain: ("none", True),
    paper.attacked_trainable: ("trainable", True),
}
_BY_ATTACK: dict[Symbol, Series] = {x: ("none", size) for size, x in paper.gaps_by_attack.items()}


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

    def gaps(self, runner: Runner, less: str = "train_loss") -> Gaps:
        """The validation loss, `less` the training loss of that name."""

        def row(series: Series, repeat: int) -> list[float]:
            results = (runner.run(self._run(series, t, repeat)) for t in self.lengths)
            return [float(result["val_loss"] - result[less]) for result in results]

        return {
            series: np.array([row(series, n) for n in range(self.seeds)]) for series in self.series
        }

    @property
    def subject(self) -> str:
        model = "a GPT-2 block" if self.run.model == "block" else "the theorems' model"
        return f"{model} of width {self.run.width}"

    @property
    def differences(self) -> list[tuple[str, Any, Any]]:
        """From the authors' experiment: each setting that moves a mean gap, ours, and theirs."""
        names = ("model", "d", "m", "width", "rate", "steps", "attack_steps")
        ours, theirs = (
            {name: getattr(run, name) for name in names} | asdict(run.variation)
            for run in (self.run, Run(model="block", encoding="none", t=0))
        )
        theirs["activation"] = "gelu"
        ours["activation"] = ours["activation"] or "gelu"
        return [(name, ours[name], theirs[name]) for name in ours if ours[name] != theirs[name]]

    def describe(self, runner: Runner) -> str:
        run = self.run
        data = "each with its own prompts" if run.data == "fresh" else "on one draw of the prompts"
        steps = f"{run.steps:,} Adam steps"
        if run.stop == "settled":
            taken = [int(runner.run(each)["steps_taken"]) for each in self.runs]
            steps = f"{min(taken):,} to {max(taken):,} Adam steps, until the gap had settled,"
            if unsettled := taken.count(run.steps):
                steps = f"Up to {run.steps:,} Adam steps ({unsettled} of the runs took them all),"
        steps += " with bfloat16 products" * (run.products == "bfloat16")
        return (
            f"{steps} at rate {run.rate:g} on {run.m:,} prompts, and "
            f"{run.validation:,} to validate. Seeds: {self.seeds}, {data}. Encodings and lengths "
            f"share a seed's data and starting weights. {len(runner.reused & set(self.runs))} of "
            f"{len(self.runs)} results came from the store."
        )


def quantities(gaps: Gaps, lengths: Sequence[int]) -> dict[Symbol, Array]:
    """Those of the paper's quantities that these curves give, for each seed."""
    found = {}
    if len(lengths) > 1:
        found[paper.gap_slope] = np.mean(list(gaps.values()), 0) @ slope_weights(np.log(lengths))
    for symbol, wanted in _MEANS.items():
        if curves := [x for (encoding, eps), x in gaps.items() if (encoding, eps > 0) == wanted]:
            found[symbol] = np.mean(curves, (0, 2))
    found |= {x: gaps[series].mean(1) for x, series in _BY_ATTACK.items() if series in gaps}
    return found


def _series_for(symbols: Iterable[Symbol], eps: float) -> list[Series]:
    def series(symbol: Symbol) -> Series:
        encoding, attacked = _MEANS.get(symbol, ("none", False))
        return _BY_ATTACK.get(symbol, (encoding, eps * attacked))

    return sorted(set(map(series, symbols)))


def _beside(
    design: Design, means: Mapping[Symbol, float], record: Mapping[Symbol, Array] | None
) -> Published | None:
    """A smaller model stands in for the authors' only where their own results point its way."""
    if design.run.variation != AS_PRINTED:  # it is then no stand-in, but another experiment
        return None
    return Published(means, _REMEDY, record) if design.differences else Published(means)


def _on_record(series: Sequence[Series]) -> dict[Symbol, Array] | None:
    if (gaps := full_width.recorded(series)) is None:
        return None
    return quantities(dict(zip(series, gaps, strict=True)), full_width.LENGTHS)


def paired_gaps(statement: Statement, design: Design, gaps: Gaps, name: str) -> Means:
    theirs = {
        series: np.array([[published()[*series, t].mean for t in PAPER_LENGTHS]])
        for series in _series_for(_measured_in(statement), _ATTACK)
    }
    means = {symbol: float(x[0]) for symbol, x in quantities(theirs, PAPER_LENGTHS).items()}
    ours = {symbol: x for symbol, x in quantities(gaps, design.lengths).items() if symbol in means}
    beside = _beside(design, means, _on_record(design.series))
    return Means(name, repeats=ours, published=beside, subject=design.subject)


def _measured_in(statement: Statement) -> set[Symbol]:
    return statement.symbols & {paper.gap_slope, *_MEANS, *_BY_ATTACK} or {paper.gap_slope}


def _attack(values: Sequence[float]) -> float:
    return float(values[0]) if len(values) == 1 and values[0] else _ATTACK


def _design(setup: Setup, series: Sequence[Series]) -> Design:
    design, settings = Design.at(setup.preset, "block", series, setup.seed), setup.settings
    if setup.preset == "quick":
        design = replace(design, lengths=_QUICK_LENGTHS, seeds=_QUICK_SEEDS)
    names = ("d", "width", "rate", "steps", "stop", "validation")
    sizes = {name: settings.held(name, getattr(design.run, name)) for name in names}
    run = replace(design.run, **sizes, variation=varied(settings, activation="gelu"))
    return replace(design, run=run, seeds=setup.seeds(design.seeds))


def _method(design: Design, runner: Runner) -> Method:
    attacks = "".join(f", ε = {eps:g}" for eps in sorted({eps for _, eps in design.series if eps}))
    lengths = ", ".join(map(str, design.lengths))
    return Method(design.subject, f"At t = {lengths}{attacks}: {design.describe(runner)}")


def observation(statement: Statement, setup: Setup) -> Evidence:
    settings, symbols, runner = setup.settings, _measured_in(statement), setup.runner
    eps = _attack(settings.peek("eps"))
    if eps in settings.peek("eps") and symbols & {paper.attacked_plain, paper.attacked_trainable}:
        eps = settings.held("eps", eps)
    design = _design(setup, _series_for(symbols, eps))
    # This check counts the query, and the setting does not.
    lengths = [t + 1 for t in settings.grid("trained_t", ())]
    design = replace(design, lengths=lengths or design.lengths)
    # Other observations attack these models. To do so now costs less than to train them again.
    attacked: set[Series] = {(kind, eps) for kind, _ in design.series if kind != "rotary"}
    if any(encoding == "none" for encoding, _ in design.series):
        attacked |= set(_BY_ATTACK.values())
    runner.run_all(replace(design, series=sorted({*design.series, *attacked})).runs, "Training")
    yield _method(design, runner)
    yield paired_gaps(statement, design, design.gaps(runner), "margin of the claim")
    if any(size for _, size in design.series):
        both = quantities(design.gaps(runner, "attacked_train_loss"), design.lengths)
        yield Means("both losses attacked", repeats=both, role=Role.CONTEXT, subject=design.subject)


def _around(d: int) -> dict[Symbol, int]:
    """Lengths with the query. The authors' own curve is highest at d + 1 examples."""
    near = d + 2
    return {paper.gap_near: near, paper.gap_between: max(3 * d, near + 1), paper.gap_above: 6 * d}


def peak(statement: Statement, setup: Setup) -> Evidence:
    design = _design(setup, [("none", 0.0)])
    d = design.run.d
    lengths = ({paper.gap_below: d // 2 + 1} if d > 1 else {}) | _around(d)
    design = replace(design, lengths=list(lengths.values()))
    setup.runner.run_all(design.runs, "Training")
    (gaps,) = design.gaps(setup.runner).values()
    ours = dict(zip(lengths, gaps.T, strict=True))
    theirs = {x: published()["none", 0.0, t].mean for x, t in _around(PAPER_DIMENSION).items()}
    record = None
    if curves := full_width.recorded(design.series):
        by_length = dict(zip(full_width.LENGTHS, curves[0].T, strict=True))
        record = {symbol: by_length[t] for symbol, t in _around(PAPER_DIMENSION).items()}
    yield _method(design, setup.runner)
    yield Means(
        "margin",
        repeats={symbol: ours[symbol] for symbol in theirs},
        published=_beside(design, theirs, record),
        subject=design.subject,
    )
    if paper.gap_below in ours:
        rise = ours[paper.gap_near] - ours[paper.gap_below]
        yield adds("the rise from t = d/2", rise, subject=design.subject)
