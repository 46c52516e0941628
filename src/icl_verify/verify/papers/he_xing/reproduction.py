"""Table 1 and Figures 1 to 3 of He & Xing, from our own runs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from icl_verify.errors import InputError
from icl_verify.settings import Number, Schema, Word, read_settings
from icl_verify.simulate.execution.sweeper import Outcome, Sweeper
from icl_verify.simulate.papers.he_xing.models.weights import ENCODINGS, Encoding, require_pairs
from icl_verify.simulate.papers.he_xing.runs import ModelName
from icl_verify.theory.papers.he_xing.experiments import OBSERVATIONS
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.papers.he_xing.gaps import Design, Gaps, Series, paired_test, quantities
from icl_verify.verify.papers.he_xing.published import published
from icl_verify.verify.results.reproduction import Curve, Measured, Reproduction
from icl_verify.verify.results.rules import FEWEST_REPEATS, settle

_MOST_RUNS = 100_000
_ENCODING_NAMES = {"none": "no encoding", "trainable": "trainable", "rotary": "rotary"}


class _Layout(NamedTuple):
    title: str
    encodings: Sequence[Encoding]
    attacks: Sequence[float]


_LAYOUTS = {
    "table-1": _Layout("Table 1: the gap for each encoding", ENCODINGS, [0.0]),
    "figure-1": _Layout("Figure 1: the gap with and without an encoding", ENCODINGS[:2], [0.0]),
    "figure-2": _Layout("Figure 2: the gap, clean and attacked", ENCODINGS[:2], [0.0, 0.02]),
    "figure-3": _Layout("Figure 3: the gap for each attack", ENCODINGS[:1], [0.05, 0.2, 0.3]),
}

SETTINGS: Schema = {
    "t": Number(2, 1000, whole=True),
    "encoding": Word(ENCODINGS),
    "eps": Number(0, 1e6),
    "seeds": Number(1, 1e4, whole=True, several=False),
    "data": Word(("fresh", "shared"), several=False),
    "d": Number(1, 1000, whole=True, several=False),
    "m": Number(1, 1e6, whole=True, several=False),
    "validation": Number(1, 1e7, whole=True, several=False),
    "width": Number(1, 8192, whole=True, several=False),
    "rate": Number(1e-12, 1e6, several=False),
    "steps": Number(0, 1e7, whole=True, several=False),
    "attack_steps": Number(1, 1e6, whole=True, several=False),
    "threads": Number(1, 1024, whole=True, several=False),
}


def _design(
    name: str, model: ModelName, preset: str, seed: int, given: Mapping[str, str]
) -> Design:
    layout, settings = _LAYOUTS[name], dict(read_settings(given, SETTINGS))
    attacks = sorted(settings.pop("eps", layout.attacks))
    series = [(each, eps) for each in settings.pop("encoding", layout.encodings) for eps in attacks]
    design = Design.at(preset, model, series, seed)
    lengths = sorted(settings.pop("t", design.lengths))
    (seeds,) = settings.pop("seeds", [design.seeds])
    run = replace(design.run, **{name: value for name, (value,) in settings.items()})
    for encoding, _ in series:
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


def _notes(design: Design, outcome: Outcome, gaps: Gaps) -> Iterator[str]:
    yield (
        "Mean ± standard error over the seeds. The authors' six seeds share one draw of the "
        "prompts, so their error leaves that draw out. As in their code, t counts the query, and "
        "an attacked gap subtracts the clean training loss."
    )
    yield design.describe(outcome)
    if not design.is_the_papers:
        yield (
            "The published numbers are for a GPT-2 block of width 1024, so compare directions, not "
            "sizes. Their experiment is --model block --preset paper."
        )
    results = [each.result for each in outcome.entries.values()]
    if diverged := sum(int(np.count_nonzero(~np.isfinite(each))) for each in gaps.values()):
        yield f"{diverged} of {len(results)} runs diverged. Lower the rate."
    else:
        zero, train = (np.mean([x[name] for x in results]) for name in ("zero_loss", "train_loss"))
        yield f"The mean training loss is {train:.2g}. To predict 0 gives a loss of {zero:.2f}."
    if design.seeds < FEWEST_REPEATS:
        yield f"The paper's claims are tested from {FEWEST_REPEATS} seeds up."
    yield from (f"Damaged, and computed again: {each}" for each in outcome.damaged)


def reproduce(
    name: str,
    *,
    model: ModelName,
    preset: str,
    seed: int,
    given: Mapping[str, str],
    sweeper: Sweeper,
) -> Reproduction:
    design = _design(name, model, preset, seed, given)
    outcome = sweeper.run(design.runs)
    gaps = design.gaps(outcome)
    with np.errstate(invalid="ignore"):
        known = quantities(gaps, design.lengths).keys()
        tests = [
            paired_test(each, design, gaps, each.label.split()[1])
            for each in OBSERVATIONS
            if each.symbols <= known and design.seeds >= FEWEST_REPEATS
        ]
    return Reproduction(
        title=_LAYOUTS[name].title,
        subject=design.subject,
        x_name="t",
        x_label="context length t, with the query",
        y_label="generalisation gap",
        curves=[_curve(series, design.lengths, each) for series, each in gaps.items()],
        findings=settle(tests),
        notes=list(_notes(design, outcome, gaps)),
        rows=[each.row for each in outcome.entries.values()],
    )
