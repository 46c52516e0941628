"""Attention over the exact Hermite basis of the subspace: what pretraining aims at."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from icl_verify.simulate.execution.experiment import Result, batches, collect
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.song.hermite import basis, powers
from icl_verify.simulate.papers.song.holdout import Holdout
from icl_verify.simulate.papers.song.tasks import Family, Prompts


def true_coordinates(prompts: Prompts, family: Family) -> Tensor:
    """Each task in the orthonormal basis: (groups, tasks, basis size)."""
    alpha = powers(family.r, family.P).to(prompts.beta.device)
    degree = alpha.sum(1)
    multinomial = ((degree + 1.0).lgamma() - (alpha + 1.0).lgamma().sum(1)).exp()
    monomials = (prompts.beta[..., None, :] ** alpha).prod(-1)
    return prompts.coefficients[..., degree - 2] * multinomial.sqrt() * monomials


@dataclass(frozen=True, kw_only=True)
class IdealAttention:
    """Estimates each coordinate of the task by its mean over the prompt."""

    stored = True

    holdout: Holdout

    @property
    def least_bytes(self) -> int:
        family = self.holdout.family
        return 4 * self.holdout.lengths[-1] * (math.comb(family.r + family.P, family.P) - family.r)

    def _predict(self, prompts: Prompts) -> Tensor:
        r, degree = self.holdout.family.r, self.holdout.family.P
        context, query = (basis(x[..., :r], degree) for x in (prompts.inputs, prompts.queries))
        estimates = [prompts.labels[..., :n] @ context[:, :n] / n for n in self.holdout.lengths]
        return torch.einsum("lgtb,gtqb->lgtq", torch.stack(estimates), query)

    def run(self, runner: Runner) -> Result:
        return self.holdout.scores(self._predict, self.holdout.prompts(runner.device))


@dataclass(frozen=True, kw_only=True)
class IdealError:
    """The ideal attention's squared error from one example. From N examples it is 1/N of that.

    Rare large inputs make most of it, so inputs are drawn wider, and weighted back.
    """

    stored = True

    family: Family
    draws: int = 4096
    seeds: int = 12
    seed: int = 0

    def run(self, runner: Runner) -> Result:
        return collect({"error": self._mean(runner, repeat)[None]} for repeat in range(self.seeds))

    def _mean(self, runner: Runner, repeat: int) -> Tensor:
        family, total = self.family, torch.zeros((), device=runner.device)
        # The squared error is of degree 4P. Along the task its mass lies near z^2 = 3P.
        along, across = math.sqrt(3 * family.P), math.sqrt(1 + family.P / family.r)
        for batch in batches(self.draws, family.r * math.comb(family.r + family.P, family.P)):
            name = "ideal", self.seed, repeat, batch.start
            for chunk in family.prompts(*name, groups=len(batch), length=1):
                prompts = chunk.to(runner.device)
                beta, x = prompts.beta[:, 0], prompts.inputs[:, 0, : family.r]
                z = (beta * x).sum(1, keepdim=True)
                wide = along * z * beta + across * (x - z * beta)
                weights = ((x.square() - wide.square()).sum(1) / 2).exp()
                weights *= along * across ** (family.r - 1)
                noise = (prompts.responses - prompts.truth)[:, 0]
                y = family.link(prompts.coefficients[:, 0], along * z) + noise
                errors = y * basis(wide, family.P) - true_coordinates(prompts, family)[:, 0]
                total += (weights * errors.square().sum(1)).sum()
        return total / self.draws
