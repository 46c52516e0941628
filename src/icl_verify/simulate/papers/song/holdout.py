"""The test prompts that every learner meets, and how its predictions are scored."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icl_verify.simulate.execution.experiment import Result
from icl_verify.simulate.papers.song.tasks import Family, Prompts

_TASKS, _QUERIES = 8, 16


@dataclass(frozen=True, kw_only=True)
class Holdout:
    """A shorter prompt is the start of a longer one. `lengths` must rise."""

    family: Family
    lengths: tuple[int, ...] = tuple(2**power for power in range(1, 13))
    groups: int = 96
    seed: int = 0
    repeat: int = 0

    def prompts(self, device: torch.device, groups: int | None = None) -> Iterator[Prompts]:
        """All of the groups, or the first few."""
        left = groups or self.groups
        chunks = self.family.prompts(
            "exam",
            self.seed,
            self.repeat,
            groups=self.groups,
            length=self.lengths[-1],
            tasks=_TASKS,
            queries=_QUERIES,
        )
        for chunk in chunks:
            yield chunk.first(left).to(device)
            if (left := left - len(chunk.inputs)) <= 0:
                return

    def scores(self, predict: Callable[[Prompts], Tensor], chunks: Iterable[Prompts]) -> Result:
        """Means over the prompts, for each entry of the predictions' first axis.

        error   |prediction - f|
        excess  |prediction - y| - tau, averaged over the sign of the noise
        """
        errors = torch.cat([(predict(chunk) - chunk.truth).abs().flatten(1) for chunk in chunks], 1)
        errors = errors.detach().cpu().double()
        return {
            "error": errors.mean(1).numpy(),
            "squared_error": errors.square().mean(1).numpy(),
            "excess": (errors - self.family.tau).clamp(min=0).mean(1).numpy(),
        }


def needed_length(lengths: Sequence[int], risks: NDArray[np.float64], target: float) -> float:
    """Where the risk first falls to `target`, interpolated in logarithms. Never extrapolated."""
    reached = np.flatnonzero(risks <= target)
    if not len(reached) or reached[0] == 0:
        return math.nan
    pair = [reached[0], reached[0] - 1]
    logarithms = np.log(np.maximum(risks[pair], np.finfo(float).tiny)), np.log(lengths)[pair]
    return math.exp(np.interp(math.log(target), *logarithms))
