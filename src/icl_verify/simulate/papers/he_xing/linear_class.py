"""Linear predictors around a context's least-squares solution.

The class is x -> w.x with w = mu + a + b, where a lies in the ellipsoid a'(X'X)a <= r of one
context X, and |b| <= ball. Everything is written in the eigenbasis of X'X.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Generator, Tensor
from torch.nn.functional import normalize

from icl_verify.simulate.common.ascent import ascend
from icl_verify.simulate.common.attack import direction
from icl_verify.simulate.common.decompositions import eigh
from icl_verify.simulate.common.randomness import many_signs, normal, streams
from icl_verify.simulate.common.spectra import (
    after_worst_attack,
    gram_root,
    root_size,
    singular_values,
    spectrum_bytes,
)
from icl_verify.simulate.common.variation import AS_PRINTED, Variation
from icl_verify.simulate.execution.experiment import Result, batches, collect
from icl_verify.simulate.execution.runner import Runner

_ASCENT_STARTS = 4
_ASCENT_STEPS = 20


def function_supremum(axes: Tensor, ball: float, queries: Tensor, sigma: Tensor) -> Tensor:
    """The exact supremum of mean(sigma_j (a + b).x_j), (..., draws).

    axes (..., d) are the ellipsoid's semi-axes; queries (..., m, d); sigma (..., draws, m).
    """
    mean = sigma @ queries / queries.shape[-2]
    value: Tensor = (mean * axes[..., None, :]).norm(dim=-1) + ball * mean.norm(dim=-1)
    # An unbounded ellipsoid has an infinite supremum, even where a coordinate of the mean is 0.
    return torch.where(axes.isinf().any(-1, keepdim=True), torch.inf, value)


def per_query_supremum(axes: Tensor, ball: float, queries: Tensor) -> Tensor:
    """The supremum when every query may pick its own w. The signs then drop out."""
    reach: Tensor = (queries * axes[..., None, :]).norm(dim=-1) + ball * queries.norm(dim=-1)
    return reach.mean(-1)


def attacked_loss_supremum(
    axes: Tensor,
    ball: float,
    queries: Tensor,
    sigma: Tensor,
    mu: Tensor,
    eps: float,
    start: Tensor,
    misfit: Tensor | None = None,
) -> Tensor:
    """A lower estimate of sup mean(sigma_j (|w.x_j - y_j| + eps |w|)^2), (..., draws).

    That is the exact loss under the worst attack on the query. mu (..., d) is the centre, whose
    errors on the queries are `misfit` (..., m), or 0. start (..., draws, starts, d) holds unit
    vectors. The value at w = mu, whose mean over the signs is zero, is subtracted to cut the noise.
    """
    offset = queries.new_zeros(()) if misfit is None else misfit[..., None, None, :]
    axes, mu, signs = axes[..., None, None, :], mu[..., None, None, :], sigma[..., None]
    balance = sigma.sum(-1, keepdim=True)

    def signed_sum(errors: Tensor, weight: Tensor) -> Tensor:
        """With the square multiplied out, so that few tensors have a number for each query."""
        reach = eps * weight.norm(dim=-1)
        squares, sizes = ((x @ signs)[..., 0] for x in (errors * errors, errors.abs()))
        total: Tensor = squares + reach * (2 * sizes + reach * balance)
        return total

    at_the_centre = signed_sum(offset + torch.zeros_like(signs.mT), mu)

    def objective(points: list[Tensor]) -> Tensor:
        shift = axes * points[0] + ball * points[1]
        errors = (shift.flatten(-3, -2) @ queries.mT).unflatten(-2, shift.shape[-3:-1])
        gain = signed_sum(errors if misfit is None else errors + offset, mu + shift) - at_the_centre
        return gain / queries.shape[-2]

    return ascend(objective, [start, start], _ASCENT_STEPS).amax(-1).clamp(min=0)


@dataclass(frozen=True, kw_only=True)
class LinearComplexity:
    """Result: `complexity`, (seeds, contexts), each averaged over `draws` of the signs.

    `of` picks the class: the functions (exact), their attacked loss (by ascent), or functions that
    may change from query to query (exact; a control, since it cannot fall with m).
    `context_attack` takes that much off sigma_min. `query_attack` pushes each query outward by that
    much; for the loss class it is the radius of the attack inside the loss.

    The loss class also gives, for each context, the `function` complexity, and upper bounds on the
    `output`, the `label` and the `lipschitz` constant in x.
    """

    stored = True

    m: int
    t: int
    r: float = 1.0
    d: int = 5
    ball: float = 0.0
    context_attack: float = 0.0
    query_attack: float = 0.0
    of: Literal["function", "loss", "per-query"] = "function"
    variation: Variation = AS_PRINTED
    contexts: int = 40
    draws: int = 32
    seeds: int = 12
    seed: int = 0

    @property
    def least_bytes(self) -> int:
        sample = 4 * self.m * (self.d + self.draws)
        return (
            spectrum_bytes(self.variation, self.t, self.d) + sample + 8 * self.seeds * self.contexts
        )

    def run(self, runner: Runner) -> Result:
        # Each point has its own draws, whatever the number of seeds.
        named = vars(self) | {"variation": self.variation.design}
        name = (self.seed, "linear", *list(named.values())[:-2])
        generators = streams(range(self.seeds), *name)
        size = root_size(self.variation, self.t, self.d)
        size += self.m * (self.d + _ASCENT_STARTS * self.draws)
        parts = list(batches(self.contexts, size))
        # Results come seed by seed, so seeds share a batch only if their contexts are not split.
        device = None if parts[1:] else runner.device
        flat = collect(
            self._measure([generators[seed] for seed in seeds], len(contexts), runner.device)
            for seeds in batches(self.seeds, 4 * size * self.contexts, device)
            for contexts in parts
        )
        return {name: values.reshape(self.seeds, self.contexts) for name, values in flat.items()}

    def _measure(
        self, generators: list[Generator], count: int, device: torch.device
    ) -> dict[str, Tensor]:
        """For `count` contexts of each seed."""
        roots = [gram_root(self.variation, x, count, self.t, self.d) for x in generators]
        context = torch.cat(roots).to(device, torch.float32)
        queries = self.variation.inputs(generators, count, self.m, self.d).flatten(0, 1).to(device)
        sigma = torch.cat([many_signs(x, count, self.draws, self.m) for x in generators]).to(device)
        if self.variation != AS_PRINTED:  # the paper's queries look the same in every basis
            queries = queries @ eigh(context.mT @ context)[1]
        spectra = after_worst_attack(singular_values(context), self.context_attack)
        axes = (self.r**0.5 / spectra).float()
        if self.of == "loss":
            return self._loss_class(generators, axes, spectra.float(), queries, sigma)
        queries = self._pushed(queries)
        if self.of == "per-query":
            return {"complexity": per_query_supremum(axes, self.ball, queries)}
        return {"complexity": function_supremum(axes, self.ball, queries, sigma).mean(-1)}

    def _pushed(self, queries: Tensor) -> Tensor:
        if not self.query_attack:
            return queries
        return queries + self.query_attack * normalize(queries, dim=-1)

    def _loss_class(
        self,
        generators: list[Generator],
        axes: Tensor,
        spectra: Tensor,
        queries: Tensor,
        sigma: Tensor,
    ) -> dict[str, Tensor]:
        def drawn(*shape: int) -> Tensor:
            count = len(axes) // len(generators)
            return normal(generators, count, *shape).flatten(0, 1).to(axes.device)

        eps, misfit = self.query_attack, None
        mu, start = drawn(self.d) / self.d**0.5, drawn(self.draws, _ASCENT_STARTS, self.d)
        labels = (queries @ mu[..., None])[..., 0]
        if noise := self.variation.noise:
            # Along each axis, least squares misses the task by the noise over the singular value.
            mu, labels = mu + noise * drawn(self.d) / spectra, labels + noise * drawn(self.m)
            misfit = (queries @ mu[..., None])[..., 0] - labels
        found = attacked_loss_supremum(
            axes, self.ball, queries, sigma, mu, eps, direction(start, (-1,)), misfit
        )
        longest_weight = mu.norm(dim=-1) + axes.amax(-1) + self.ball
        return {
            "complexity": found.mean(-1),
            "function": function_supremum(axes, self.ball, self._pushed(queries), sigma).mean(-1),
            "output": longest_weight * (queries.norm(dim=-1).amax(-1) + eps),
            "label": labels.abs().amax(-1),
            "lipschitz": longest_weight,
        }
