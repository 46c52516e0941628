"""Matrix products by oneDNN, which torch ships but does not use for them.

torch's default on x86 is MKL. On an AMD processor it leaves AVX-512 unused, and takes up to twice
as long. Where there is only AVX2, it is the faster by a tenth.
"""

from typing import Any

import torch
from torch import Tensor

_LEAST_WORK = 2**22  # multiplications; below that, the call costs more than it saves
_IS_FASTER = torch.backends.cpu.get_cpu_capability() != "AVX2"


def suits(left: Tensor, right: Tensor) -> bool:
    """For one pair of matrices, each with a leading axis of 1."""
    return bool(
        _IS_FASTER
        and len(left) == 1
        and left.is_cpu
        and left.dtype is torch.float32
        and left.numel() * right.shape[-1] >= _LEAST_WORK
        and torch.backends.mkldnn.is_available()
        and torch.backends.mkldnn.enabled
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


def multiply(left: Tensor, right: Tensor) -> Tensor:
    """left @ right, with no gradient."""
    result: Tensor = torch.ops.mkldnn._linear_pointwise(left[0], right[0].T, None, "none", [], "")
    return result[None]


class Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor) -> Tensor:
        context.save_for_backward(left, right)
        return multiply(left, right)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (left, right), (needs_left, needs_right) = context.saved_tensors, context.needs_input_grad
        return (
            multiply(upstream, right.mT) if needs_left else None,
            multiply(left.mT, upstream) if needs_right else None,
        )
