"""In-context linear regression prompts: x ~ N(0, I), y = mu.x, mu ~ N(0, I/d)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Generator, Tensor

from icl_verify.simulate.common.randomness import normal
from icl_verify.simulate.common.variation import AS_PRINTED, Variation


class Prompts(NamedTuple):
    """Each token is (x, y). The last is the query, with 0 where its label would be."""

    tokens: Tensor  # (repeats, m, t + 1, d + 1)
    targets: Tensor  # (repeats, m)

    def to(self, device: torch.device, dtype: torch.dtype | None = None) -> "Prompts":
        return Prompts(self.tokens.to(device, dtype), self.targets.to(device, dtype))

    def select(self, prompts: range) -> "Prompts":
        chosen = slice(prompts.start, prompts.stop)
        return Prompts(self.tokens[:, chosen], self.targets[:, chosen])


def prompt_bytes(m: int, t: int, d: int) -> int:
    """While m prompts are drawn, their inputs stand twice in memory."""
    return 8 * m * (t + 1) * (d + 1)


def draw_prompts(
    generators: Sequence[Generator],
    *,
    m: int,
    t: int,
    d: int,
    shared_context: bool = False,
    variation: Variation = AS_PRINTED,
) -> Prompts:
    """m prompts of t examples for each repeat. With a shared context only the queries differ."""
    tasks = 1 if shared_context else m
    weights = normal(generators, d, 1, tasks) / d**0.5
    context = variation.inputs(generators, d, t, tasks, axis=1).expand(-1, -1, -1, m)
    inputs = torch.cat([context, variation.inputs(generators, d, 1, m, axis=1)], dim=2)
    errors = variation.errors(generators, 1, t + 1, m)
    if shared_context and isinstance(errors, Tensor):
        errors[:, :, :-1] = errors[:, :, :-1, :1].clone()
    return as_prompts(weights, inputs, errors)


def as_prompts(weights: Tensor, inputs: Tensor, errors: Tensor | float = 0.0) -> Prompts:
    """Labels inputs (repeats, d, t + 1, m) by weights (repeats, d, 1, m). The query is last."""
    labels = (weights * inputs).sum(1, keepdim=True) + errors
    targets = labels[:, 0, -1].clone()
    labels[:, 0, -1] = 0
    # In memory the prompts stay on the last axis, the only one long enough to vectorise over.
    return Prompts(torch.cat([inputs, labels], dim=1).permute(0, 3, 2, 1), targets)
