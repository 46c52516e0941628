"""Each measurement on its own, as rows: one for every combination of the settings."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from icl_verify.errors import InputError
from icl_verify.settings import Number, Schema, Settings, Word, read_settings
from icl_verify.simulate.common.randomness import DESIGNS
from icl_verify.simulate.common.spectra import ContextSpectrum
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.he_xing.centre import Centre
from icl_verify.simulate.papers.he_xing.gap import TrainedGap
from icl_verify.simulate.papers.he_xing.linear_class import LinearComplexity
from icl_verify.simulate.papers.he_xing.models.weights import ENCODINGS
from icl_verify.simulate.papers.he_xing.transformer_class import TransformerComplexity
from icl_verify.simulate.papers.song.baselines import Baseline
from icl_verify.simulate.papers.song.holdout import Holdout
from icl_verify.simulate.papers.song.ideal import IdealAttention
from icl_verify.simulate.papers.song.pretraining import STAGE_ONES, Pretraining
from icl_verify.simulate.papers.song.tasks import Family

Row = dict[str, Any]

_COUNT = Number(1, 1e6, whole=True)
_SIZE = Number(0, 1e6)
_SEEDS = Number(1, 1e4, whole=True, several=False)
_DIMENSION = Number(1, 1000, whole=True)
_WIDTH = Number(1, 8192, whole=True)
_MOST_COMBINATIONS = 10_000


@dataclass(frozen=True)
class Measurement:
    """`parameters` has each setting's kind and default values; `rows` measures one combination."""

    parameters: Mapping[str, tuple[Number | Word, tuple[Any, ...]]]
    rows: Callable[[Runner, Row, Settings, int], Iterator[Row]]
    together: tuple[str, ...] = ()  # settings whose values are all measured in one run

    @property
    def schema(self) -> Schema:
        return {name: kind for name, (kind, _) in self.parameters.items()}


def _gap_rows(runner: Runner, chosen: Row, settings: Settings, seed: int) -> Iterator[Row]:
    result = runner.run(TrainedGap(**chosen, eps=settings["eps"], seed=seed))
    for (column, eps), repeat in itertools.product(
        enumerate(settings["eps"]), range(chosen["seeds"])
    ):
        names = ("train_loss", "val_loss", "gap", "gap_over_clean")
        losses = {name: result[name][repeat, column] for name in names}
        yield chosen | {"eps": eps, "seed": repeat} | losses


def _linear_rows(runner: Runner, chosen: Row, settings: Settings, seed: int) -> Iterator[Row]:
    on_context = chosen["attack"] == "context"
    experiment = LinearComplexity(
        **{name: chosen[name] for name in ("m", "t", "r", "d", "of", "contexts", "seeds")},
        ball=chosen["C_PE"],
        context_attack=chosen["eps"] if on_context else 0.0,
        query_attack=0.0 if on_context else chosen["eps"],
        draws=32 if chosen["of"] == "function" else 4,
        seed=seed,
    )
    for repeat, values in enumerate(runner.run(experiment)["complexity"]):
        yield chosen | {"seed": repeat, "complexity": values.mean()}


def _transformer_rows(runner: Runner, chosen: Row, settings: Settings, seed: int) -> Iterator[Row]:
    if chosen["eps"] and chosen["of"] == "function":
        raise InputError("The attack acts on the transformer's loss. Add --set of=loss.")
    rotary, trainable = (chosen["encoding"] == name for name in ("rotary", "trainable"))
    experiment = TransformerComplexity(
        **{name: chosen[name] for name in ("m", "t", "radius", "of", "eps", "steps", "seeds")},
        centre=Centre(d=chosen["d"], width=chosen["width"], rotary=rotary, seed=seed),
        position_radius=chosen["B_P"] if trainable else 0.0,
        shared_context=chosen["context"] == "shared",
    )
    for repeat, value in enumerate(runner.run(experiment)["complexity"]):
        yield chosen | {"seed": repeat, "complexity": value}


def _spectrum_rows(runner: Runner, chosen: Row, settings: Settings, seed: int) -> Iterator[Row]:
    sizes = {name: chosen[name] for name in ("t", "d", "design", "contexts")}
    clean = runner.run(ContextSpectrum(**sizes, seed=seed))["sigma_min"]
    values = np.maximum(clean - chosen["eps"], 0)
    edge = math.sqrt(chosen["t"]) - math.sqrt(chosen["d"]) - chosen["eps"]
    low, median, high = np.quantile(values, [0.05, 0.5, 0.95])
    yield chosen | {
        "mean": values.mean(),
        "q05": low,
        "median": median,
        "q95": high,
        "edge": edge,
        "share_below_edge": (values < edge).mean(),
        "share_singular": (values == 0).mean(),
    }


def _single_index_rows(runner: Runner, chosen: Row, settings: Settings, seed: int) -> Iterator[Row]:
    family = Family(**{name: chosen[name] for name in ("r", "P", "d", "tau")})
    lengths, learner = tuple(sorted(settings["N_star"])), chosen["learner"]
    for repeat in range(chosen["seeds"]):
        holdout = Holdout(family=family, lengths=lengths, seed=seed, repeat=repeat)
        if learner == "transformer":
            names = ("m", "stage_one", "T1", "N1", "T2", "N2", "contexts", "ridge")
            runs = [
                runner.run(Pretraining(holdout=holdout, **{name: chosen[name] for name in names}))
            ]
        elif learner == "ideal":
            runs = [runner.run(IdealAttention(holdout=holdout))]
        else:
            runs = [
                runner.run(Baseline(learner=learner, holdout=holdout, length=n)) for n in lengths
            ]
        excess, error = (
            np.concatenate([run[name] for run in runs]) for name in ("excess", "error")
        )
        for index, length in enumerate(lengths):
            scores = {"risk": excess[index] + family.tau, "error": error[index]}
            yield chosen | {"N_star": length, "seed": repeat} | scores


_OF = (Word(("function", "loss")), ("function",))

MEASUREMENTS = {
    "gap": Measurement(
        {
            "t": (_COUNT, (6, 10, 30)),
            "encoding": (Word(ENCODINGS), ("none", "trainable")),
            "eps": (_SIZE, (0.0, 0.2)),
            "d": (_DIMENSION, (TrainedGap.d,)),
            "m": (_COUNT, (TrainedGap.m,)),
            "width": (_WIDTH, (TrainedGap.width,)),
            "rate": (Number(1e-12, 1e6), (TrainedGap.rate,)),
            "steps": (Number(0, 1e7, whole=True), (TrainedGap.steps,)),
            "validation": (_COUNT, (TrainedGap.validation,)),
            "attack_steps": (_COUNT, (TrainedGap.attack_steps,)),
            "seeds": (_SEEDS, (TrainedGap.seeds,)),
        },
        _gap_rows,
        together=("eps",),
    ),
    "linear": Measurement(
        {
            "m": (_COUNT, (309,)),
            "t": (_COUNT, (30, 120, 480)),
            "r": (_SIZE, (LinearComplexity.r,)),
            "d": (_DIMENSION, (LinearComplexity.d,)),
            "C_PE": (_SIZE, (0.0,)),
            "eps": (_SIZE, (0.0,)),
            "attack": (Word(("context", "queries")), ("context",)),
            "of": _OF,
            "contexts": (_COUNT, (LinearComplexity.contexts,)),
            "seeds": (_SEEDS, (LinearComplexity.seeds,)),
        },
        _linear_rows,
    ),
    "transformer": Measurement(
        {
            "m": (_COUNT, (128,)),
            "t": (_COUNT, (16, 64, 256)),
            "encoding": (Word(ENCODINGS), ("none",)),
            "eps": (_SIZE, (0.0,)),
            "of": _OF,
            "context": (Word(("fresh", "shared")), ("fresh",)),
            "radius": (_SIZE, (TransformerComplexity.radius,)),
            "B_P": (_SIZE, (1.0,)),
            "d": (_DIMENSION, (Centre.d,)),
            "width": (_WIDTH, (Centre.width,)),
            "steps": (_COUNT, (TransformerComplexity.steps,)),
            "seeds": (_SEEDS, (TransformerComplexity.seeds,)),
        },
        _transformer_rows,
    ),
    "sigma-min": Measurement(
        {
            "t": (_COUNT, (6, 10, 30, 300)),
            "d": (_DIMENSION, (ContextSpectrum.d,)),
            "eps": (_SIZE, (0.0,)),
            "design": (Word(DESIGNS), (ContextSpectrum.design,)),
            "contexts": (Number(1, 1e7, whole=True), (ContextSpectrum.contexts,)),
        },
        _spectrum_rows,
    ),
    "single-index": Measurement(
        {
            "learner": (Word(("transformer", "ideal", "kernel", "two-layer")), ("transformer",)),
            "r": (Number(1, 32, whole=True), (2, 3)),
            "P": (Number(2, 6, whole=True), (Family.P,)),
            "d": (_DIMENSION, (Family.d,)),
            "tau": (Number(0, 10), (Family.tau,)),
            "N_star": (Number(1, 65_536, whole=True), (16, 64, 256, 1024)),
            "m": (Number(2, 4096, whole=True), (Pretraining.m,)),
            "stage_one": (Word(STAGE_ONES), (Pretraining.stage_one,)),
            "T1": (Number(1, 1e8, whole=True), (Pretraining.T1,)),
            "N1": (Number(1, 65_536, whole=True), (Pretraining.N1,)),
            "T2": (Number(1, 1e7, whole=True), (Pretraining.T2,)),
            "N2": (Number(1, 65_536, whole=True), (Pretraining.N2,)),
            "contexts": (Number(1, 1e7, whole=True), (Pretraining.contexts,)),
            "ridge": (Number(1e-9, 1e9), (Pretraining.ridge,)),
            "seeds": (_SEEDS, (3,)),
        },
        _single_index_rows,
        together=("N_star",),
    ),
}


def measure(
    measurement: Measurement, given: Mapping[str, str], runner: Runner, seed: int
) -> list[Row]:
    settings = {name: default for name, (_, default) in measurement.parameters.items()}
    settings |= read_settings(given, measurement.schema)
    swept = {name: values for name, values in settings.items() if name not in measurement.together}
    if (count := math.prod(map(len, swept.values()))) > _MOST_COMBINATIONS:
        raise InputError(f"These settings make {count:,} runs. Keep to {_MOST_COMBINATIONS:,}.")
    combinations = [
        dict(zip(swept, each, strict=True)) for each in itertools.product(*swept.values())
    ]
    return [
        row
        for chosen in runner.track(combinations, "Simulating")
        for row in measurement.rows(runner, chosen, settings, seed)
    ]
