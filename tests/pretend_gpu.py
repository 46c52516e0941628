"""A stand-in for a GPU: the CPU does the work, and tensors are held to CUDA's rules.

A tensor that was sent to "cuda" says that it is there, and so does all that is computed from it. It
may not meet a CPU tensor or a CPU generator, nor be read by NumPy. Unlike on the `meta` device it
has numbers, so a whole experiment can run. Only calls from Python are seen, and no backward pass.
"""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_leaves

CUDA, CPU = torch.device("cuda"), torch.device("cpu")
MEMORY = 16e9
MOST_MATRICES = 30_000  # a solver refuses a larger batch, as cuSOLVER does
SOLVERS = {"linalg_eigh", "linalg_eigvalsh", "linalg_svdvals"}
MAY_CROSS = {"copy_", "expand_as", "view_as", "reshape_as", "_has_compatible_shallow_copy_type"}


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.place = torch.device(device)

    @property
    def device(self):
        return self.place


def is_there(tensor):
    return getattr(tensor, "is_pretended", False)


def tensors(*trees):
    return [x for x in tree_leaves(trees) if isinstance(x, torch.Tensor)]


def placed(result, there):
    for tensor in tensors(result):
        tensor.is_pretended = there
    return result


def moved(tensor, *args, **kwargs):
    """What `Tensor.to` does."""
    there, plain = is_there(tensor), []
    for value in (*args, kwargs.pop("device", None)):
        if isinstance(value, str | torch.device):
            there = torch.device(value).type == "cuda"
        elif isinstance(value, torch.Tensor):
            there = is_there(value)
            plain.append(value.dtype)
        elif value is not None:
            plain.append(value)
    kwargs["copy"] = kwargs.get("copy", False) or there != is_there(tensor)
    return placed(tensor.to(CPU, *plain, **kwargs), there)


class Rules(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__" and is_there(args[0]):
            answers = {"device": CUDA, "is_cuda": True, "is_cpu": False}
            if function.__self__.__name__ in answers:
                return answers[function.__self__.__name__]
        if name in ("to", "type_as"):
            return moved(*args, **kwargs)
        if name in ("cpu", "cuda"):
            return moved(args[0], name)
        if function is torch.device:
            return function(*args, **kwargs)
        given = tensors(args, kwargs)
        there = any(map(is_there, given))
        if there and name in ("numpy", "__array__"):
            raise TypeError("A GPU tensor cannot be read by NumPy")
        if function in _device._device_constructors() and kwargs.get("device") is None:
            kwargs["device"] = _device.CURRENT_DEVICE
        if kwargs.get("device") is not None:
            there, kwargs["device"] = torch.device(kwargs["device"]).type == "cuda", CPU
        elif name == "copy_":
            there = is_there(args[0])
        elif there and name not in MAY_CROSS:
            self._refuse_strays(name, args, given)
        if (random := kwargs.get("generator")) and (random.device.type == "cuda") != there:
            raise RuntimeError(f"{name} was given a generator of another device")
        if there and name in SOLVERS and args[0].shape[:-2].numel() > MOST_MATRICES:
            raise RuntimeError(f"{name} was given too large a batch")
        return placed(function(*args, **kwargs), there)

    def _refuse_strays(self, name, args, given):
        if name in ("__getitem__", "__setitem__"):
            # An index may be on the CPU, but a CPU tensor takes no index from a GPU.
            given = [args[0]] if name == "__getitem__" else tensors(args[0], args[2])
        # A single number may stay on the CPU, unless it is joined to others or is changed.
        is_strict = name in ("stack", "cat") or (name.endswith("_") and not is_there(given[0]))
        is_strict &= not name.startswith("__")
        if any(not is_there(x) and (x.ndim or is_strict) for x in given):
            raise RuntimeError(f"{name} was given tensors on two devices")


@contextmanager
def pretending():
    with pytest.MonkeyPatch.context() as patch, Rules():
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
        patch.setattr(torch.cuda, "_lazy_init", lambda: None)
        properties = SimpleNamespace(total_memory=int(MEMORY))
        patch.setattr(torch.cuda, "get_device_properties", lambda _: properties)
        yield
