"""The gap, attack and Rademacher estimators, for any torch.nn.Module with one output to an input.

The module is run in evaluation mode, on its own device, and is left as it was found.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from icl_verify.errors import InputError
from icl_verify.simulate.common import prompts as batched
from icl_verify.simulate.common.ascent import ascend
from icl_verify.simulate.common.randomness import signs, stream
from icl_verify.simulate.common.user_attack import attacked, within_reach
from icl_verify.simulate.common.user_model import running

__all__ = ["Prompts", "attack", "gap", "rademacher", "regression_prompts", "risk"]

# Inputs (m, ...) and targets (m,).
Data = Sequence[Tensor]


class Prompts(NamedTuple):
    """Data whose last feature is a label, which an attack leaves alone."""

    tokens: Tensor  # (m, t + 1, d + 1)
    targets: Tensor  # (m,)


def regression_prompts(*, m: int, t: int, d: int, seed: int = 0) -> Prompts:
    """He & Xing's task: t examples (x, μ·x), then a query with 0 for its label."""
    tokens, targets = batched.draw_prompts([stream("own prompts", seed, m, t, d)], m=m, t=t, d=d)
    return Prompts(tokens[0].contiguous(), targets[0])


def attack(model: nn.Module, data: Data, eps: float, *, steps: int = 40) -> Tensor:
    """Inputs that raise the squared error, each within Euclidean distance `eps` of its own."""
    with running(model, data) as runnable:
        found = attacked(runnable, eps, steps, has_labels=isinstance(data, Prompts))
        given = torch.as_tensor(data[0])
        is_coarse = given.is_floating_point() and given.element_size() < 4 and runnable.stand_ins
        return within_reach(found.to(given.dtype), runnable.inputs, eps) if is_coarse else found


def risk(model: nn.Module, data: Data, eps: float = 0, *, steps: int = 40) -> float:
    """The mean squared error, after an attack of size `eps`."""
    with running(model, data) as runnable:
        inputs = attacked(runnable, eps, steps, has_labels=isinstance(data, Prompts))
        return float(runnable.errors(inputs).mean())


def gap(
    model: nn.Module, training: Data, validation: Data, eps: float = 0, *, steps: int = 40
) -> float:
    """The risk on `validation` less that on `training`. Both are attacked."""
    return risk(model, validation, eps, steps=steps) - risk(model, training, eps, steps=steps)


def rademacher(
    model: nn.Module, data: Data, radius: float, *, draws: int = 8, steps: int = 20, seed: int = 0
) -> float:
    """The empirical complexity of the models whose trainable weights lie within `radius` of these.

    It is found by ascent, so it is a lower estimate: it can refute an upper bound, not confirm one.
    """
    with running(model, data) as runnable:
        centre = {
            name: runnable.stand_ins.get(name, weight.detach())
            for name, weight in model.named_parameters()
            if weight.requires_grad
        }
        if not (centre and radius >= 0 and draws > 0 and steps > 0):
            raise InputError(
                "This needs trainable weights, a radius of 0 or more, a draw and a step."
            )
        sizes = [weight.numel() for weight in centre.values()]

        def correlation(sigma: Tensor, points: list[Tensor]) -> Tensor:
            shifts = zip(centre.items(), (radius * points[0]).split(sizes), strict=True)
            weights = {name: x + shift.view_as(x).to(x) for (name, x), shift in shifts}
            return (sigma * runnable(runnable.inputs, weights)).mean() + 0 * points[0].sum()

        origin = [next(iter(centre.values())).new_zeros(sum(sizes))]
        sigmas = signs([stream("own signs", seed)], draws, len(runnable.inputs))[0].to(origin[0])
        objectives = [partial(correlation, sigma) for sigma in sigmas]
        # The centre's own value has mean zero over the signs; subtracting it cuts the noise.
        gains = torch.stack([ascend(x, origin, steps) - x(origin) for x in objectives])
        if not gains.isfinite().all():
            raise InputError("The gradient in the weights is NaN or infinite. Smooth the module.")
        if radius and not gains.any():
            for sign in signs([stream("own probes", seed)], 8, sum(sizes))[0].to(origin[0]):
                if objectives[0]([sign / sign.norm()]) != objectives[0](origin):
                    raise InputError(
                        "The gradient in the weights is zero, though they change the output, so "
                        "ascent finds nothing. Start from other weights, or remove any rounding."
                    )
    return float(gains.mean())
