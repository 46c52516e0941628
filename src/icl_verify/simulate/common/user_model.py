"""Runs a user's module in a precision fit for gradients, and leaves it as it was."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor, nn
from torch.func import functional_call

from icl_verify.errors import InputError
from icl_verify.simulate.execution.experiment import batches
from icl_verify.simulate.execution.precision import full_precision

_EMBEDDINGS = (nn.Embedding, nn.EmbeddingBag)


@dataclass(frozen=True)
class Runnable:
    """`stand_ins` replace weights that have too few digits, were made in inference mode, or
    would be overwritten.
    """

    module: nn.Module
    stand_ins: Mapping[str, Tensor]
    inputs: Tensor
    targets: Tensor

    def __call__(self, inputs: Tensor, weights: Mapping[str, Tensor] | None = None) -> Tensor:
        weights = {**self.stand_ins, **(weights or {})}
        outputs = (
            functional_call(self.module, weights, (inputs,)) if weights else self.module(inputs)
        )
        if not isinstance(outputs, Tensor) or outputs.numel() != len(inputs):
            got = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
            raise InputError(
                f"The module must give one number for each of {len(inputs)} inputs, "
                f"but gave {got}. Wrap it to pick out the prediction."
            )
        return outputs.flatten().to(self.targets)

    def batches(self) -> Iterator[slice]:
        # The module's width is unknown, so room is left for one of 256.
        found = batches(len(self.inputs), 256 * self.inputs[0].numel(), self.inputs.device)
        return (slice(batch.start, batch.stop) for batch in found)

    def errors(self, inputs: Tensor) -> Tensor:
        """Squared."""
        with torch.no_grad():
            outputs = torch.cat([self(inputs[batch]) for batch in self.batches()])
        return (outputs - self.targets).square()


def _widened(dtype: torch.dtype) -> torch.dtype:
    return torch.promote_types(dtype, torch.float32) if dtype.is_floating_point else dtype


@contextmanager
def running(module: nn.Module, data: Sequence[Tensor]) -> Iterator[Runnable]:
    """In evaluation mode, with gradients, whatever the caller has turned off."""
    if isinstance(data, Tensor) or len(data) != 2:
        raise InputError("The data must be a pair: (inputs, targets).")
    inputs, targets = map(torch.as_tensor, data)
    if not (inputs.ndim and 0 < len(inputs) == targets.numel()):
        raise InputError(
            f"There are {len(inputs) if inputs.ndim else 0} inputs and {targets.numel()} "
            "targets. Give one each."
        )
    if not targets.isfinite().all():
        raise InputError("A target is NaN or infinite. Correct it, or leave its row out.")
    modes = {part: part.training for part in module.modules()}
    sparse = [part for part in modes if isinstance(part, _EMBEDDINGS) and part.sparse]
    module.eval()
    for embedding in sparse:
        embedding.sparse = False
    device = next(chain(module.parameters(), module.buffers()), inputs).device
    try:
        with torch.inference_mode(False), torch.enable_grad(), full_precision(device):
            yield _runnable(module, inputs.detach(), targets.detach().flatten(), device)
    finally:
        for part, mode in modes.items():
            part.training = mode
        for embedding in sparse:
            embedding.sparse = True


def _runnable(module: nn.Module, inputs: Tensor, targets: Tensor, device: torch.device) -> Runnable:
    """With the inputs in the type of its weights, or else in the first type that it takes."""
    weights = {**dict(module.named_parameters()), **dict(module.named_buffers())}
    # An embedding with max_norm shortens its own rows as it runs.
    is_rewritten = any(getattr(part, "max_norm", None) for part in module.modules())
    stand_ins = {
        name: x.detach().to(_widened(x.dtype), copy=True)
        for name, x in weights.items()
        if is_rewritten or x.is_inference() or _widened(x.dtype) != x.dtype
    }
    like = next((x for x in weights.values() if x.is_floating_point()), inputs)
    usual = torch.promote_types(like.dtype, torch.float32)

    def typed(dtype: torch.dtype) -> Runnable:
        precise = torch.promote_types(usual, dtype)
        return Runnable(
            module,
            stand_ins,
            inputs.to(device, dtype, copy=True),
            targets.to(device, precise, copy=True),
        )

    whole = [] if inputs.is_floating_point() else [torch.long]  # as an embedding needs
    for dtype in dict.fromkeys((usual, inputs.dtype, torch.float64, torch.float32, *whole)):
        with suppress(RuntimeError, IndexError), torch.no_grad():
            model = typed(dtype)
            model(model.inputs[next(model.batches())])
            return model
    return typed(usual)  # the module's own error then says what is wrong
