"""Table 1 and Figures 1 to 3 of He & Xing, from our own runs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from icl_verify.errors import InputError
from icl_verify.settings import Settings, outside_warning
from icl_verify.simulate.common.variation import varied
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.models.weights import require_pairs
from icl_verify.simulate.papers.he_xing.runs import ModelName
from icl_verify.theory.papers.he_xing.experiments import ON_THE_CURVES
from icl_verify.verify.check import Setup
from icl_verify.verify.judge import judge
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.papers.he_xing.gaps import Design, Gaps, Series, paired_gaps, quantities
from icl_verify.verify.papers.he_xing.published import published
from icl_verify.verify.results.finding import Finding
from icl_verify.verify.results.reproduction import Curve, Measured, Recipe, Reproduction
from icl_verify.verify.results.rules import FEWEST_REPEATS

_MOST_RUNS = 100_000
_ENCODING_NAMES = {"none": "no encoding", "trainable": "trainable", "rotary": "rotary"}


def _design(recipe: Recipe, model: ModelName, preset: str, seed: int, settings: Settings) -> Design:
    attacks = sorted(settings.values("eps", recipe.defaults["eps"]))
    encodings = settings.values("encoding", recipe.defaults["encoding"])
    series = [(encoding, eps) for encoding in encodings for eps in attacks]
    design = Design.at(preset, model, series, seed)
    lengths, seeds = (
        sorted(settings.values("t", design.lengths)),
        settings.held("seeds", design.seeds),
    )
    names = ["data", "d", "m", "validation", "width", "rate", "steps", "stop", "threads"]
    names += ["products"] if model == "block" else []
    names += ["attack_steps"] if any(attacks) else []
    run = replace(design.run, **{x: settings.held(x, getattr(design.run, x)) for x in names})
    run = replace(
        run, variation=varied(settings, activation="gelu" if model == "block" else "relu")
    )
    for encoding in encodings:
        require_pairs(encoding, run.width)
    if (count := len(series) * len(lengths) * seeds) > _MOST_RUNS:
        raise InputError(f"These settings make {count:,} runs. Keep to {_MOST_RUNS:,}.")
    return replace(design, run=run, lengths=lengths, seeds=seeds)


def _measured(gaps: Array) -> Measured:
    with np.errstate(invalid="ignore"):  # a diverged run is reported in the notes
        spread = float(gaps.std(ddof=1)) if len(gaps) > 1 else math.nan
    return Measured(float(gaps.mean()), spread / math.sqrt(len(gaps)))


def _curve(series: Series, lengths: Sequence[int], gaps: Array) -> Curve:
    encoding, eps = series
    return Curve(
        name=_ENCODING_NAMES[encoding] + (f", ε = {eps:g}" if eps else ""),
        ours={t: _measured(column) for t, column in zip(lengths, gaps.T, strict=True)},
        published={t: published()[*series, t] for t in lengths if (*series, t) in published()},
    )


def _advice(design: Design) -> Iterator[str]:
    differences = design.differences
    named = "; ".join(f"{name} is {ours}, not {theirs}" for name, ours, theirs in differences)
    if [name for name, *_ in differences] == ["steps"]:
        yield (
            f"This is the authors' experiment, but {named}. The sizes can be compared if the "
            "training loss is near 0. With --set stop=settled in place of the steps, each run goes "
            "on until its gap has settled."
        )
    elif differences:
        yield (
            f"This is not the authors' experiment, so compare directions, not sizes: {named}. "
            "Theirs is --model block --preset paper, with none of these set."
        )


def _notes(design: Design, runner: Runner, gaps: Gaps) -> Iterator[str]:
    yield (
        "Mean ± standard error over the seeds. The authors' six seeds share one draw of the "
        "prompts, so their error leaves that draw out. As in their code, t counts the query, and "
        "an attacked gap subtracts the clean training loss."
    )
    yield design.describe(runner)
    yield from _advice(design)
    results = runner.run_all(design.runs, "")
    if diverged := sum(int(np.count_nonzero(~np.isfinite(values))) for values in gaps.values()):
        yield f"{diverged} of {len(results)} runs diverged. Lower the rate."
    else:
        zero, train = (np.mean([x[name] for x in results]) for name in ("zero_loss", "train_loss"))
        yield f"The mean training loss is {train:.2g}. To predict 0 gives a loss of {zero:.2f}."
    if design.seeds < FEWEST_REPEATS:
        yield f"The paper's claims are tested from {FEWEST_REPEATS} seeds up."
    yield from (f"Damaged, and computed again: {path}" for path in runner.damaged)


def reproduce(
    recipe: Recipe, model: ModelName, preset: str, seed: int, settings: Settings, runner: Runner
) -> Reproduction:
    design = _design(recipe, model, preset, seed, settings)
    results = runner.run_all(design.runs, "Training")
    gaps, findings = design.gaps(runner), list[Finding]()
    with np.errstate(invalid="ignore"):
        known = quantities(gaps, design.lengths).keys()
        for claim in ON_THE_CURVES:
            if claim.symbols <= known and design.seeds >= FEWEST_REPEATS:
                source = paired_gaps(claim, design, gaps, claim.label.split()[1])
                findings += judge(claim, [source], Setup()).findings
    return Reproduction(
        title=recipe.title,
        subject=design.subject,
        x_name="t",
        x_label="context length t, with the query",
        y_label="generalisation gap",
        curves=[_curve(series, design.lengths, values) for series, values in gaps.items()],
        findings=findings,
        notes=[
            *[outside_warning(settings.changed)] * bool(settings.changed),
            *_notes(design, runner, gaps),
        ],
        rows=[
            {**runner.description(run), **x} for run, x in zip(design.runs, results, strict=True)
        ],
    )
