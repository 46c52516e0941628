"""How many digits a device's products keep."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

from icl_verify.errors import InputError


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Turns off TF32 and the like, which keep three digits, and then puts the switches back."""
    backends: Any = torch.backends
    switches = [backends.cuda.matmul, backends.mkldnn.matmul, backends.mkldnn.conv]
    if device.type == "cuda":  # these two use TF32 unless they are told otherwise
        switches += [backends.cudnn.conv, backends.cudnn.rnn]
    with ExitStack() as stack:
        for switch in switches:
            stack.callback(_put_back, switch, switch.fp32_precision)
        # PyTorch's older switch must agree with those, and cannot be read if they were set alone.
        with suppress(RuntimeError):
            if (before := torch.get_float32_matmul_precision()) != "highest":
                stack.callback(torch.set_float32_matmul_precision, before)
                torch.set_float32_matmul_precision("highest")
        for switch in switches:
            switch.fp32_precision = "ieee"
        yield


def _put_back(switch: Any, before: str) -> None:
    switch.fp32_precision = "none"  # with which it follows the switch above it
    if switch.fp32_precision != before:
        switch.fp32_precision = before


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    offered = torch.cpu.get_capabilities()
    return any(offered.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def require_bfloat16(device: torch.device) -> None:
    if not has_bfloat16(device):
        raise InputError(
            f"This {'GPU' if device.type == 'cuda' else 'processor'} has no bfloat16 products, "
            "and to imitate them is slower than float32. Leave out products=bfloat16."
        )
