"""Builds Gamma = A A' from a fit of the ReLU layer to each Hermite basis function."""

from collections.abc import Callable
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


def _ridge_fit(
    features: Tensor, targets: Tensor, is_enough: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """For each column of `targets`, the weights at the least ridge that `is_enough`.

    That is asked of the weights' squared norms and mean squared errors.
    """
    features, targets = features.double(), targets.double()
    moments, axes = torch.linalg.eigh(features.T @ features / len(features))
    moments, projected = (
        moments.clamp(min=0)[:, None],
        axes.T @ (features.T @ targets) / len(targets),
    )
    low, high = (torch.full_like(projected[0], end) for end in (-25.0, 25.0))
    variances = targets.square().mean(0)
    for _ in range(40):  # bisects the logarithm of each ridge
        middle = (low + high) / 2
        fit = projected / (moments + middle.exp())
        errors = variances - (fit * (2 * projected - moments * fit)).sum(0)
        enough = is_enough(fit.square().sum(0), errors)
        low, high = torch.where(enough, low, middle), torch.where(enough, middle, high)
    weights: Tensor = axes @ (projected / (moments + high.exp()))
    return weights.float()


def fit_within(features: Tensor, targets: Tensor, budget: float) -> Tensor:
    """The least-squares weights of squared norm at most `budget`."""
    return _ridge_fit(features, targets, lambda norms, errors: norms <= budget)


def smallest_fit(features: Tensor, targets: Tensor, error: float) -> Tensor:
    """The shortest weights with that mean squared error, or the best fit if none has it."""
    return _ridge_fit(features, targets, lambda norms, errors: errors >= error)


@dataclass(frozen=True, kw_only=True)
class NeededNorms:
    """How large the weights must be, to fit every basis function to a mean squared `error`.

    fit_norm    their squared norm, on average over the basis
    gamma_norm  the Frobenius norm of Gamma
    """

    stored = True

    family: Family
    m: int
    error: float
    least_step: bool
    seeds: int = 4
    seed: int = 0

    def run(self, runner: Runner) -> Result:
        return collect(self._norms(runner.device, repeat) for repeat in range(self.seeds))

    def _norms(self, device: torch.device, repeat: int) -> dict[str, Tensor]:
        family = self.family
        holdout = Holdout(family=family, seed=self.seed, repeat=repeat)
        run = Pretraining(holdout=holdout, m=self.m, least_step=self.least_step)
        x = normal([stream("norms", self.seed, repeat)], _FITTED_ON, family.d)[0].to(device)
        targets = basis(x[:, : family.r], family.P)
        weights = smallest_fit(run.embedding(device).features(x), targets, self.error)
        return {
            "fit_norm": weights.square().sum(0).mean()[None],
            "gamma_norm": (weights.T @ weights).norm()[None],
        }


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
