"""Attacks a user's module, and says so where its gradients are no guide."""

import warnings

import torch
from torch import Tensor, nn

from icl_verify.errors import InputError
from icl_verify.simulate.common import attack as attacks
from icl_verify.simulate.common.prompts import Prompts
from icl_verify.simulate.common.randomness import stream
from icl_verify.simulate.common.user_model import Runnable

_PROBES = 16  # random points on the edge of each input's ball
_SETTLED = 0.02  # of the risk, for what the last step added


def attacked(model: Runnable, eps: float, steps: int, *, has_labels: bool) -> Tensor:
    """With `has_labels`, the last feature stays as it is."""
    if not 0 <= eps < float("inf"):
        raise InputError(f"eps must be 0 or more, but got {eps}.")
    if eps == 0:
        return model.inputs
    if steps < 1:
        raise InputError(f"An attack needs a step or more, but got steps={steps}.")
    if not model.inputs.is_floating_point():
        raise InputError("Tokens cannot move by eps. Attack their embeddings, or give eps=0.")
    parts = [_ascended(model, batch, eps, steps, has_labels) for batch in model.batches()]
    inputs, before_last, is_flat = map(torch.cat, zip(*parts, strict=True))
    inputs = within_reach(inputs, model.inputs, eps)
    errors, clean = model.errors(inputs), model.errors(model.inputs)
    missed = (_probed(model, clean, eps, has_labels) - errors).clamp(min=0)
    if missed[is_flat].any():
        raise InputError(
            "The gradient in the inputs is zero, though they change the output, so the attack "
            "finds nothing. Remove any rounding, or give it a straight-through gradient."
        )
    if is_flat.all():
        _warn("The gradient in the inputs is zero, so the attack may have found nothing")
    elif missed.sum() > (errors - clean).sum().clamp(min=0) / 2 + 1e-4 * errors.sum():
        _warn("Random points do better than the attack, so the gradient is a poor guide")
    elif errors.sum() > (1 + _SETTLED) * before_last.sum():
        _warn(f"The attack was still gaining after {steps} steps; give it more")
    return inputs


def _warn(fault: str) -> None:
    warnings.warn(f"{fault}. The true risk may be far larger.", RuntimeWarning, stacklevel=4)


def _ascended(
    model: Runnable, batch: slice, eps: float, steps: int, has_labels: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The inputs, their errors before the last step, and which of them never had a gradient."""
    inputs, targets = model.inputs[batch], model.targets[batch]
    # The attack holds the last feature still, so plain inputs get a spare one.
    tokens = inputs if has_labels else nn.functional.pad(inputs.reshape(len(inputs), 1, -1), (0, 1))
    errors, is_flat = torch.zeros_like(targets), torch.ones_like(targets, dtype=torch.bool)

    def restored(tokens: Tensor) -> Tensor:
        return tokens if has_labels else tokens[..., :-1].reshape(-1, *inputs.shape[1:])

    def watch(gradient: Tensor) -> None:
        if not gradient[..., :-1].isfinite().all():
            raise InputError(
                "The gradient in the inputs is NaN or infinite, as that of a root is at 0. "
                "Smooth the module there, for example with sqrt(x + 1e-12)."
            )
        is_flat.logical_and_(~gradient[0, ..., :-1].flatten(1).any(1))

    def predict(tokens: Tensor) -> Tensor:
        tokens.register_hook(watch)
        outputs = model(restored(tokens[0]))
        errors.copy_((outputs.detach() - targets).square())
        return (outputs + 0 * tokens.sum())[None]  # a module that detaches has a gradient of 0

    prompts = Prompts(tokens[None], targets[None])
    # Few steps are made longer, so that they still reach the edge of the ball.
    found = attacks.attack(predict, prompts, eps, steps=steps, step_size=max(0.1, 2 / steps))
    return restored(found[0]), errors, is_flat


def _probed(model: Runnable, clean: Tensor, eps: float, has_labels: bool) -> Tensor:
    """For each input, the largest error at a few random points within reach."""
    random, inputs, largest = stream("own probes"), model.inputs, clean
    for _ in range(_PROBES // 2):
        shift = torch.randn(inputs.shape, generator=random).to(inputs)
        if has_labels:
            shift[..., -1] = 0
        shift = eps * attacks.direction(shift.reshape(len(shift), -1), (1,)).view_as(shift)
        largest = largest.fmax(model.errors(inputs + shift)).fmax(model.errors(inputs - shift))
    return largest


def within_reach(inputs: Tensor, clean: Tensor, eps: float) -> Tensor:
    """Rounding may carry an input out of its ball. It then steps back by one last digit."""
    distance = (inputs - clean).reshape(len(inputs), -1).norm(dim=1)
    is_out = (distance > eps * (1 + 1e-6)).view(-1, *[1] * (inputs.ndim - 1))
    if (distance[is_out.flatten()] > 1.05 * eps).any():
        _warn(f"eps is near the rounding of {inputs.dtype}, which blunts the attack; use float64")
    return torch.where(is_out, inputs.nextafter(clean.to(inputs)), inputs)
