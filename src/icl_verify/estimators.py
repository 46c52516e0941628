"""The gap, attack and Rademacher estimators, for any torch.nn.Module with one output to an input.

The module is run in evaluation mode, on its own device, and is left as it was found.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call

from icl_verify.errors import InputError
from icl_verify.simulate.common import attack as attacks
from icl_verify.simulate.common import prompts as batched
from icl_verify.simulate.common.ascent import ascend
from icl_verify.simulate.common.randomness import signs, stream
from icl_verify.simulate.execution.experiment import batches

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
    if not eps >= 0:
        raise InputError(f"eps must be 0 or more, but got {eps}.")
    inputs, targets = _placed(model, data)
    # The attack holds the last feature still, so plain inputs get a spare one.
    has_labels = isinstance(data, Prompts)
    tokens = inputs if has_labels else nn.functional.pad(inputs.reshape(len(inputs), 1, -1), (0, 1))

    def restored(tokens: Tensor) -> Tensor:
        return tokens if has_labels else tokens[..., :-1].reshape(-1, *inputs.shape[1:])

    def predict(tokens: Tensor) -> Tensor:
        return _outputs(model, restored(tokens[0]))[None]

    prompts = batched.Prompts(tokens[None], targets[None])
    with _evaluating(model):
        parts = [
            attacks.attack(predict, prompts.select(batch), eps, steps=steps)[0]
            for batch in _batches(inputs)
        ]
    return restored(torch.cat(parts))


def risk(model: nn.Module, data: Data, eps: float = 0, *, steps: int = 40) -> float:
    """The mean squared error, after an attack of size `eps`."""
    inputs, (_, targets) = attack(model, data, eps, steps=steps), _placed(model, data)
    with _evaluating(model), torch.no_grad():
        outputs = [_outputs(model, inputs[batch.start : batch.stop]) for batch in _batches(inputs)]
    return float((torch.cat(outputs) - targets).square().mean())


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
    inputs, _ = _placed(model, data)
    centre = {
        name: weight.detach() for name, weight in model.named_parameters() if weight.requires_grad
    }
    if not (centre and radius >= 0 and draws > 0):
        raise InputError("This needs trainable weights, a radius of 0 or more, and a draw or more.")
    sizes = [weight.numel() for weight in centre.values()]

    def correlation(sigma: Tensor, points: list[Tensor]) -> Tensor:
        shifts = zip(centre.items(), (radius * points[0]).split(sizes), strict=True)
        weights = {name: weight + shift.view_as(weight) for (name, weight), shift in shifts}
        return (sigma * _outputs(lambda x: functional_call(model, weights, (x,)), inputs)).mean()

    origin = [next(iter(centre.values())).new_zeros(sum(sizes))]
    sigmas = signs([stream("own signs", seed)], draws, len(inputs))[0].to(origin[0])
    with _evaluating(model), torch.enable_grad():
        objectives = [partial(correlation, sigma) for sigma in sigmas]
        # The centre's own value has mean zero over the signs; subtracting it cuts the noise.
        gains = [ascend(objective, origin, steps) - objective(origin) for objective in objectives]
    return float(torch.stack(gains).mean())


def _batches(inputs: Tensor) -> Iterator[range]:
    # The module's width is unknown, so room is left for one of 256.
    return batches(len(inputs), 256 * inputs[0].numel())


def _placed(model: nn.Module, data: Data) -> tuple[Tensor, Tensor]:
    if isinstance(data, Tensor) or len(data) != 2:
        raise InputError("The data must be a pair: (inputs, targets).")
    inputs, targets = map(torch.as_tensor, data)
    if not 0 < len(inputs) == targets.numel():
        raise InputError(
            f"There are {len(inputs)} inputs and {targets.numel()} targets. Give one each."
        )
    like = next(model.parameters(), inputs)
    return inputs.to(like), targets.flatten().to(like)


def _outputs(model: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    outputs = model(inputs)
    if not isinstance(outputs, Tensor) or outputs.numel() != len(inputs):
        got = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        raise InputError(
            f"The module must give one number for each of {len(inputs)} inputs, but gave {got}. "
            "Wrap it to pick out the prediction."
        )
    return outputs.flatten()


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode
