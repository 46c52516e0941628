"""The device, and the state of PyTorch in which an experiment runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import psutil
import torch

from icl_verify.errors import InputError
from icl_verify.settings import DEVICES
from icl_verify.simulate.execution.precision import full_precision


def choose_device(name: str) -> torch.device:
    if name not in DEVICES:
        raise InputError(f"Unknown device {name!r}. Choose from: {', '.join(DEVICES)}.")
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise InputError("--device cuda needs a GPU, and PyTorch finds none. Use --device cpu.")
    return torch.device("cpu")


@contextmanager
def standard_conditions(threads: int, device: torch.device) -> Iterator[None]:
    """Whatever the caller has set in PyTorch cannot reach a result, and is put back afterwards."""
    switches = (
        (torch.get_num_threads, torch.set_num_threads, threads),  # they change the rounding
        (torch.get_default_dtype, torch.set_default_dtype, torch.float32),
    )
    with ExitStack() as stack:
        for read, put, value in switches:
            if (before := read()) != value:
                stack.callback(put, before)  # type: ignore[arg-type]
                put(value)  # type: ignore[arg-type]
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.enter_context(full_precision(device))
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for kind in {"cpu", device.type}:
            stack.enter_context(torch.autocast(kind, enabled=False))
        yield


def require_memory(work: str, least_bytes: int) -> None:
    """Refuses what cannot fit, before any of it is allocated."""
    if least_bytes and least_bytes > (free := psutil.virtual_memory().available):
        raise InputError(
            f"{work} needs at least {least_bytes / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:,.1f} GB are free. Choose smaller sizes."
        )


@contextmanager
def memory_errors(work: str) -> Iterator[None]:
    """Turns running out of memory into bad input."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch's CPU allocator raises a plain RuntimeError.
        is_known = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if is_known or "allocate memory" in str(error):
            raise InputError(f"Out of memory in {work}. Choose smaller sizes.") from error
        raise
