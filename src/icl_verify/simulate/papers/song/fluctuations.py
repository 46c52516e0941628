"""How far sample means stray: the gradient of stage 1, and a label's correlation with the basis."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from icl_verify.simulate.common.attack import direction
from icl_verify.simulate.common.randomness import normal, stream
from icl_verify.simulate.execution.experiment import Result, collect
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.song import stage_one
from icl_verify.simulate.papers.song.hermite import basis
from icl_verify.simulate.papers.song.ideal import true_coordinates
from icl_verify.simulate.papers.song.tasks import Family


@dataclass(frozen=True, kw_only=True)
class SampledGradient:
    """The gradient on T tasks of length N, at random unit neurons or at the first axis.

    remainder      its root mean square distance from the main term, within the subspace
    query_outside  the norm of its part through the query, off the subspace
    """

    stored = True

    family: Family
    T: int
    N: int
    on_axis: bool = False
    neurons: int = 16
    seeds: int = 8
    seed: int = 0

    def run(self, runner: Runner) -> Result:
        return collect(self._measure(runner, repeat) for repeat in range(self.seeds))

    def _measure(self, runner: Runner, repeat: int) -> dict[str, Tensor]:
        family, name = self.family, ("gradient", self.seed, repeat)
        random = direction(normal([stream(*name)], self.neurons, family.d)[0], (-1,))
        w = (torch.eye(1, family.d) if self.on_axis else random).to(runner.device)
        chunks = family.prompts(*name, groups=self.T, length=self.N)
        through_context, through_query = stage_one.gradient_parts(
            w, (chunk.to(runner.device) for chunk in chunks)
        )
        remainder = (through_context + through_query - stage_one.main_term(w, family))[
            :, : family.r
        ]
        return {
            "remainder": remainder.square().sum(1).mean().sqrt()[None],
            "query_outside": through_query[:, family.r :].norm(dim=1).mean()[None],
        }


@dataclass(frozen=True, kw_only=True)
class Correlations:
    """|mean of y g(x) over N examples - its expectation|: (seeds, prompts, basis functions g)."""

    stored = True

    family: Family
    N: int
    prompts: int = 1024
    seeds: int = 8
    seed: int = 0

    def run(self, runner: Runner) -> Result:
        return collect(
            {"deviation": self._deviations(runner, repeat)[None]} for repeat in range(self.seeds)
        )

    def _deviations(self, runner: Runner, repeat: int) -> Tensor:
        family, parts = replace(self.family, d=self.family.r), []  # no other coordinate is read
        name = "correlations", self.seed, repeat
        for chunk in family.prompts(*name, groups=self.prompts, length=self.N):
            prompts = chunk.to(runner.device)
            means = prompts.labels @ basis(prompts.inputs[..., : family.r], family.P) / self.N
            parts.append((means - true_coordinates(prompts, family))[:, 0].abs())
        return torch.cat(parts)


@dataclass(frozen=True, kw_only=True)
class TaskSample:
    """What the generator draws, as one value to a prompt."""

    family: Family
    prompts: int = 40_000
    seed: int = 0

    def run(self, runner: Runner) -> Result:
        chunks = self.family.prompts("sample", self.seed, groups=self.prompts, length=1, queries=8)
        return collect(
            {
                "input_variance": chunk.queries.square().flatten(1).mean(1),
                "input_kurtosis": chunk.queries.pow(4).flatten(1).mean(1),
                "input_covariance": (chunk.queries * chunk.queries.roll(1, -1)).flatten(1).mean(1),
                "noise": (chunk.responses - chunk.truth).abs().flatten(1).mean(1),
                "beta_kurtosis": chunk.beta.pow(4).flatten(1).mean(1),
                "second_coefficient": chunk.coefficients[:, 0, 0] / 2**0.5,
                "task_variance": chunk.truth.square().flatten(1).mean(1),
            }
            for chunk in chunks
        )
