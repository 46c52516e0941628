"""Learners that have only the test prompt. Each is tuned on the test set, to flatter it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from icl_verify.simulate.common.randomness import normal, signs, stream
from icl_verify.simulate.execution.experiment import Result
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.song.holdout import Holdout
from icl_verify.simulate.papers.song.tasks import Prompts
from icl_verify.simulate.replay import Replayed

_RIDGES = (0.01, 0.3)
_WIDTH, _START_SCALE = 16, 0.1
_STEPS, _STOPS, _RATE, _MOMENTUM, _DECAY = 200, 5, 0.05, 0.9, 0.02


def kernel_ridge(prompts: Prompts, length: int, degree: int) -> Tensor:
    """With the kernel (1 + <x, x'>/d)^degree: (ridges, groups, tasks, queries)."""
    x, y = prompts.inputs[:, :length].double(), prompts.labels[..., :length].double()
    gram, cross = (
        (points / x.shape[-1] @ x.mT).add_(1).pow_(degree)
        for points in (x, prompts.queries.flatten(1, 2).double())
    )
    solutions = []
    for before, ridge in pairwise((0, *_RIDGES)):
        gram.diagonal(0, -2, -1).add_(ridge - before)
        # The transpose is the same matrix, and is already laid out as LAPACK wants it.
        root = torch.linalg.cholesky(gram.mT)
        halfway = torch.linalg.solve_triangular(root, y.mT, upper=False)
        solutions.append(torch.linalg.solve_triangular(root.mT, halfway, upper=True))
    weights = torch.stack(solutions)
    return torch.einsum("gtqn,kgnt->kgtq", cross.view(*prompts.truth.shape, length), weights)


def two_layer(prompts: Prompts, length: int, generator: torch.Generator) -> Tensor:
    """A ReLU network to a task, by gradient descent: (stopping times, groups, tasks, queries)."""
    x, y = prompts.inputs[:, :length], prompts.labels[..., :length]
    groups, tasks, d = *y.shape[:2], x.shape[-1]
    starts = (
        _START_SCALE * normal([generator], groups, tasks, _WIDTH, d)[0] / math.sqrt(d),
        torch.zeros(groups, tasks, _WIDTH, 1),
        _START_SCALE * signs([generator], groups, tasks, 1, _WIDTH)[0],
        torch.zeros(groups, tasks, 1),
    )
    parameters = [start.to(x) for start in starts]

    def output(projections: Tensor, bias: Tensor, outer: Tensor, offset: Tensor) -> Tensor:
        return (outer @ (projections + bias).relu_())[:, :, 0] + offset

    def slopes(*given: Tensor) -> list[Tensor]:
        inner, *rest = leaves = [parameter.detach().requires_grad_() for parameter in given]
        fitted = output((inner.flatten(1, 2) @ x.mT).view(groups, tasks, _WIDTH, length), *rest)
        gradients = torch.autograd.grad((fitted - y).square().mean(-1).sum(), leaves)
        return [slope.add(own, alpha=_DECAY) for slope, own in zip(gradients, given, strict=True)]

    # torch.optim.SGD's update, without the seconds that the class takes to import torch's compiler.
    velocities, gradient_at = [torch.zeros_like(own) for own in parameters], Replayed(slopes)
    predictions = []
    for step in range(1, _STEPS + 1):
        for own, velocity, slope in zip(
            parameters, velocities, gradient_at(*parameters), strict=True
        ):
            own.sub_(torch.add(slope, velocity, alpha=_MOMENTUM, out=velocity), alpha=_RATE)
        if step % (_STEPS // _STOPS) == 0:
            predictions.append(output(parameters[0] @ prompts.queries.mT, *parameters[1:]))
    return torch.stack(predictions)


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """One learner on the first `groups` groups of a holdout, cut to one length."""

    stored = True

    learner: Literal["kernel", "two-layer"]
    holdout: Holdout
    length: int
    groups: int = 1

    @property
    def least_bytes(self) -> int:
        """The kernel matrix, that with a ridge, and its factor."""
        return 24 * self.length**2 if self.learner == "kernel" else 4 * _WIDTH * self.length

    def _predictor(self) -> Callable[[Prompts], Tensor]:
        if self.learner == "kernel":
            return lambda prompts: kernel_ridge(prompts, self.length, self.holdout.family.P)
        generator = stream("two-layer", self.holdout.seed, self.holdout.repeat)
        return lambda prompts: two_layer(prompts, self.length, generator)

    def run(self, runner: Runner) -> Result:
        scores = self.holdout.scores(
            self._predictor(), self.holdout.prompts(runner.device, self.groups)
        )
        best = np.argmin(np.nan_to_num(scores["excess"], nan=np.inf))
        return {name: values[[best]] for name, values in scores.items()}
