"""Projected gradient ascent in Euclidean balls, and the attack on a prompt that it gives."""

from collections.abc import Callable

import torch
from torch import Tensor

from icl_verify.simulate.common.prompts import Prompts

Predictor = Callable[[Tensor], Tensor]


def direction(vectors: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Unit vectors along `axes`, however short the input; zero where the input is zero."""
    # Scaling first keeps the squares of a tiny gradient from underflowing.
    largest = vectors.abs().amax(axes, keepdim=True)
    scaled = vectors / torch.where(largest == 0, 1, largest)
    return scaled / scaled.square().sum(axes, keepdim=True).sqrt().clamp(min=1)


def into_ball(vectors: Tensor, radius: float, axes: tuple[int, ...]) -> Tensor:
    length = vectors.square().sum(axes, keepdim=True).sqrt()
    return vectors * torch.where(length > radius, radius / length, 1)


def attack(
    predict: Predictor, prompts: Prompts, eps: float, *, steps: int = 40, step_size: float = 0.1
) -> Tensor:
    """Tokens that raise the squared error, within Frobenius distance eps of each prompt.

    Every x may move, the query's too; the labels stay. The defaults are He & Xing's: 40 steps of
    eps/10 from the clean prompt, keeping the last iterate.
    """
    if eps == 0:
        return prompts.tokens
    clean, axes = prompts.tokens.detach(), (-2, -1)
    shift, squares = torch.zeros_like(clean), torch.empty_like(clean)

    def length(vectors: Tensor) -> Tensor:
        return torch.mul(vectors, vectors, out=squares).sum(axes, keepdim=True).sqrt()

    for _ in range(steps):
        with torch.enable_grad():
            tokens = (clean + shift).requires_grad_()
            predictions = predict(tokens)
            # The loss's gradient vanishes at a perfect prediction; that of |error| need not.
            away = torch.where(predictions < prompts.targets, -1.0, 1.0)
            (gradient,) = torch.autograd.grad((away * predictions).sum(), tokens)
        if gradient.stride() != shift.stride():
            gradient = torch.empty_like(clean).copy_(gradient)
        gradient[..., -1] = 0
        largest = torch.maximum(gradient.amax(axes), -gradient.amin(axes))
        # Where the model is flat, move the query anyway: staying put would stall for good.
        gradient[..., -1, 0] += largest == 0
        gradient /= largest.masked_fill(largest == 0, 1)[..., None, None]  # as `direction` does
        shift.addcmul_(gradient, step_size * eps / length(gradient))
        shift *= (eps / length(shift)).clamp(max=1)
    return clean + shift
