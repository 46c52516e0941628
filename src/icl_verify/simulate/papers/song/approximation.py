"""Builds Gamma = A A' from a fit of the ReLU layer to each Hermite basis function."""

from dataclasses import dataclass

import torch
from torch import Tensor

from icl_verify.simulate.common.randomness import normal, stream
from icl_verify.simulate.execution.experiment import Result, collect
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.papers.song.hermite import basis
from icl_verify.simulate.papers.song.holdout import Holdout
from icl_verify.simulate.papers.song.model import Transformer
from icl_verify.simulate.papers.song.pretraining import Pretraining
from icl_verify.simulate.papers.song.tasks import Family

QUANTILE = 0.99
_FITTED_ON, _GROUPS, _TASKS, _QUERIES = 4096, 64, 4, 8


def fit_within(features: Tensor, targets: Tensor, budget: float) -> Tensor:
    """For each column of `targets`, the least-squares weights of squared norm at most `budget`."""
    features, targets = features.double(), targets.double()
    moments, axes = torch.linalg.eigh(features.T @ features / len(features))
    moments, projected = moments.clamp(min=0)[:, None], axes.T @ features.T @ targets / len(targets)
    low, high = (torch.full_like(projected[0], end) for end in (-25.0, 25.0))
    for _ in range(40):  # bisects the logarithm of each ridge
        middle = (low + high) / 2
        fits = (projected / (moments + middle.exp())).square().sum(0) <= budget
        low, high = torch.where(fits, low, middle), torch.where(fits, middle, high)
    weights: Tensor = axes @ (projected / (moments + high.exp()))
    return weights.float()


@dataclass(frozen=True, kw_only=True)
class Construction:
    """High quantiles over fresh prompts of length N, each for the worst basis function.

    squared_error  of the fit to a basis function
    leak           the mean over a prompt of label times that fit's error
    excess         |prediction - y| - tau of the transformer with that Gamma
    """

    stored = True

    family: Family
    m: int
    N: int
    budget: float
    seeds: int = 8
    seed: int = 0

    def run(self, runner: Runner) -> Result:
        return collect(self._quantiles(runner, repeat) for repeat in range(self.seeds))

    def _quantiles(self, runner: Runner, repeat: int) -> dict[str, Tensor]:
        family, name = self.family, ("construction", self.seed, repeat)
        holdout = Holdout(family=family, seed=self.seed, repeat=repeat)
        embedding = Pretraining(holdout=holdout, m=self.m).embedding(runner.device)

        def exact(x: Tensor) -> Tensor:
            return basis(x[..., : family.r], family.P)

        x = normal([stream(*name)], _FITTED_ON, family.d)[0].to(runner.device)
        weights = fit_within(embedding.features(x), exact(x), self.budget)
        model = Transformer(embedding, weights @ weights.T)
        parts = []
        for chunk in family.prompts(
            *name, groups=_GROUPS, length=self.N, tasks=_TASKS, queries=_QUERIES
        ):
            prompts = chunk.to(runner.device)
            at_query, in_context = (
                embedding.features(points) @ weights - exact(points)
                for points in (prompts.queries, prompts.inputs)
            )
            misses = (model.predict(prompts, [self.N])[0] - prompts.responses).abs()
            parts.append(
                (
                    at_query.square().flatten(0, 2),
                    (prompts.labels @ in_context / self.N).abs().flatten(0, 1),
                    misses.view(-1, 1) - family.tau,
                )
            )
        values = (
            torch.cat(column).quantile(QUANTILE, 0).max()[None]
            for column in zip(*parts, strict=True)
        )
        return dict(zip(("squared_error", "leak", "excess"), values, strict=True))
