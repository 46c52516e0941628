"""A lower estimate of a supremum over a product of balls, for many problems at once."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from icl_verify.simulate.common.attack import direction, into_ball

Objective = Callable[[list[Tensor]], Tensor]


def ascend(objective: Objective, start: Sequence[Tensor], steps: int) -> Tensor:
    """The largest value met by projected ascent, with steps that shrink from 1 to 0.

    Each tensor of `start` holds vectors in the unit ball along its last axis. The other axes, which
    are also those of the objective's value, count independent problems.
    """
    points, values = list(start), []
    for step in range(steps):
        points = [point.detach().requires_grad_() for point in points]
        value = objective(points)
        values.append(value.detach())
        gradients = torch.autograd.grad(value.sum(), points)
        points = [
            into_ball(point.detach() + (1 - step / steps) * direction(gradient, (-1,)), 1, (-1,))
            for point, gradient in zip(points, gradients, strict=True)
        ]
    return torch.stack([*values, objective(points).detach()]).amax(0)
