"""Pretrains the transformer in two stages, and tests it."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from icl_verify.errors import InputError
from icl_verify.simulate.common.randomness import stream, uniform
from icl_verify.simulate.common.variation import AS_PRINTED
from icl_verify.simulate.execution.experiment import Result
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.song import stage_one
from icl_verify.simulate.papers.song.holdout import Holdout
from icl_verify.simulate.papers.song.model import Embedding, Transformer
from icl_verify.simulate.papers.song.stage_two import fit_gamma

StageOne = Literal["population", "sampled", "none"]


@dataclass(frozen=True, kw_only=True)
class Pretraining:
    """One run. The holdout names the task family and the seed.

    stage_one  its gradient is the closed form, or is sampled on T1 tasks of length N1, or the
               stage is left out
    contexts   the T2 tasks of stage 2 share at most this many sets of context inputs; with T2 or
               more, every task has its own
    least_step whether the step is the least that the paper allows, which is 2/r of the usual one
    ridge      the penalty on Gamma is this over T2
    """

    stored = True

    holdout: Holdout
    m: int = 128
    stage_one: StageOne = "population"
    T1: int = 4096
    N1: int = 64
    T2: int = 16_000
    N2: int = 512
    contexts: int = 250
    ridge: float = 0.3
    least_step: bool = False

    @property
    def least_bytes(self) -> int:
        """Stage 2 keeps two rows of features to a task, in float32 and in float64."""
        return max(24 * self.T2 * self.m, 4 * self.N2 * self.m)

    def __post_init__(self) -> None:
        if self.m % 2:
            raise InputError(f"Neurons come in pairs, so m must be even, but got {self.m}.")
        if self.stage_one == "population" and self.holdout.family.variation != AS_PRINTED:
            raise InputError(
                "The closed form of stage 1 is for the paper's own data and model. "
                "Add --set stage_one=sampled."
            )

    def _name(self, *purpose: str) -> tuple[object, ...]:
        return "pretraining", *purpose, self.holdout.seed, self.holdout.repeat

    def embedding(self, device: torch.device) -> Embedding:
        """The ReLU layer after stage 1, with fresh biases."""
        family = self.holdout.family
        activation = family.variation.activation
        generators = [stream(*self._name(purpose)) for purpose in ("weights", "signs", "biases")]
        (weights, zeros, _), gamma = stage_one.symmetric_start(generators[:2], self.m, family.d)
        start = Transformer(Embedding(weights.to(device), zeros.to(device)), gamma.to(device))
        half, rate = start.embedding.weights[: self.m // 2], stage_one.step_size(family)
        if self.stage_one == "none":
            # The same size and the same opposite twins as after a step, in random directions.
            gradient = half * stage_one.TYPICAL_NORM / (2 * rate)
        elif self.stage_one == "population":
            gradient = stage_one.population_gradient(half, family)
        else:
            chunks = family.prompts(*self._name("stage 1"), groups=self.T1, length=self.N1)
            gradient = stage_one.sampled_gradient(half, (c.to(device) for c in chunks), activation)
            if family.variation != AS_PRINTED:  # the usual step is worked out for the paper's own
                rate = stage_one.TYPICAL_NORM / (2 * float(gradient.norm(dim=1).median()) or 1)
        rate *= 2 / family.r if self.least_step else 1
        biases = uniform(generators[2:], self.m)[0].to(device)
        return Embedding(stage_one.stepped(start, gradient, rate), biases, activation)

    def regression(self, embedding: Embedding) -> tuple[Tensor, Tensor, Tensor]:
        """Stage 2's query features, context summaries and responses, a row to a task."""
        sharing = -(-self.T2 // self.contexts)
        chunks = self.holdout.family.prompts(
            *self._name("stage 2"), groups=-(-self.T2 // sharing), length=self.N2, tasks=sharing
        )
        parts = [
            (
                embedding.features(prompts.queries[:, :, 0]),
                embedding.summaries(prompts, [self.N2])[0],
                prompts.responses[:, :, 0],
            )
            for prompts in (chunk.to(embedding.weights.device) for chunk in chunks)
        ]
        queries, summaries, y = (
            torch.cat(column).flatten(0, 1)[: self.T2] for column in zip(*parts, strict=True)
        )
        return queries, summaries, y

    def run(self, runner: Runner) -> Result:
        """The holdout's scores at each length, and each neuron's norm in and off the subspace."""
        embedding, holdout = self.embedding(runner.device), self.holdout
        model = Transformer(embedding, fit_gamma(*self.regression(embedding), self.ridge / self.T2))
        weights = embedding.weights.cpu().double()
        return {
            **holdout.scores(
                lambda prompts: model.predict(prompts, holdout.lengths),
                holdout.prompts(runner.device),
            ),
            "inside": weights[:, : holdout.family.r].norm(dim=1).numpy(),
            "outside": weights[:, holdout.family.r :].norm(dim=1).numpy(),
        }
