"""Finite classes whose supremum, and so whose complexity, is known exactly."""

from dataclasses import dataclass

import torch
from numpy.random import default_rng
from torch import Tensor

from icl_verify.simulate.common.randomness import signs, stream, streams
from icl_verify.simulate.execution.experiment import Result, batches, collect
from icl_verify.simulate.execution.runner import Runner


def subset_complexity(counts: Tensor) -> Tensor:
    """The complexity of all indicator functions on a sample with these counts, (..., outcomes).

    Each outcome is taken if its signs add up to more than 0, which gains half their mean |sum|.
    """
    half = torch.div(counts + 1, 2, rounding_mode="floor").double()
    central = torch.lgamma(2 * half + 1) - 2 * torch.lgamma(half + 1)
    mean_distance = 2 * half * torch.exp(central - half * torch.log(half.new_tensor(4)))
    return mean_distance.sum(-1) / (2 * counts.sum(-1))


@dataclass(frozen=True, kw_only=True)
class SubsetClass:
    """Every 0-1 loss on equally likely outcomes. Results per sample: `gap`, `complexity`."""

    stored = True

    outcomes: int
    m: int
    samples: int = 400
    seed: int = 0

    def run(self, runner: Runner) -> Result:
        # NumPy draws the counts themselves, so the cost does not grow with m.
        random = default_rng(stream(self.seed, "subsets", self.outcomes, self.m).initial_seed())

        def measure(count: int) -> dict[str, Tensor]:
            drawn = random.multinomial(self.m, [1 / self.outcomes] * self.outcomes, count)
            counts = torch.from_numpy(drawn).double().to(runner.device)
            gap = (1 / self.outcomes - counts / self.m).clamp(min=0).sum(1)
            return {"gap": gap, "complexity": subset_complexity(counts)}

        return collect(measure(len(batch)) for batch in batches(self.samples, 8 * self.outcomes))


@dataclass(frozen=True, kw_only=True)
class CubeClass:
    """Functions that are +scale or -scale on each of some equal blocks of m points.

    Result per seed: `complexity`. The best function follows the sign of each block's sum.
    """

    blocks: int
    m: int
    scale: float = 1.0
    draws: int = 64
    seeds: int = 12
    seed: int = 0

    def run(self, runner: Runner) -> Result:
        generators = streams(range(self.seeds), self.seed, "cube", self.blocks, self.m, self.scale)
        sigma = signs(generators, self.draws, self.m).to(runner.device)
        sums = sigma.unflatten(-1, (self.blocks, -1)).sum(-1)
        return collect([{"complexity": self.scale * sums.abs().sum(-1).mean(-1) / self.m}])
