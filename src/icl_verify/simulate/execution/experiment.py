"""What an experiment is, and two helpers for one that works in batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray

Result = dict[str, NDArray[np.float64]]

_CACHED_NUMBERS = 2**22  # larger batches leave a CPU's cache
_BYTES_FOR_A_NUMBER = 512  # room for 32 such tensors in float64, in half of a GPU's memory
_MOST_NUMBERS = 2**26  # it keeps any GPU busy, and its data are first drawn in the CPU's memory


@runtime_checkable
class Experiment(Protocol):
    """A frozen description of a measurement. Equal descriptions give equal results.

    A dataclass that sets `stored = True` promises that its fields and its code decide its result.
    It is then kept in the store, and may run in another process. It takes one thread, or as many
    as its field `threads` says. With `least_bytes`, it is refused where less memory is free.
    """

    def run(self, runner: Any) -> Result: ...


@runtime_checkable
class Sharing(Protocol):
    """A long experiment. Those with equal `shared_work` cost little more together than one does."""

    @property
    def shared_work(self) -> Experiment: ...

    def prepare(self, runner: Any) -> Result:
        """Does that work."""

    def finish(self, group: Sequence[Self], prepared: Result, runner: Any) -> list[Result]: ...

    def forecast(
        self, groups: Sequence[Sequence[Self]], prepared: Sequence[bool], runner: Any
    ) -> tuple[str, float]:
        """What the groups' work is, in words, and about how many seconds it takes in all."""


def is_stored(experiment: Experiment) -> bool:
    return getattr(type(experiment), "stored", False) is True


def batches(count: int, numbers_each: int, device: torch.device | None = None) -> Iterator[range]:
    """Splits range(count) into runs whose tensors suit the device.

    Give none where the random draws depend on the split, which must then be the same everywhere.
    """
    size = max(1, batch_numbers(device) // numbers_each)
    return (range(start, min(start + size, count)) for start in range(0, count, size))


def batch_numbers(device: torch.device | None) -> int:
    """The size of an experiment's largest tensor."""
    if device is None or device.type != "cuda":
        return _CACHED_NUMBERS
    # Not the free memory, which changes, and would change a result's rounding with it.
    memory: int = torch.cuda.get_device_properties(device).total_memory
    return max(_CACHED_NUMBERS, min(memory // _BYTES_FOR_A_NUMBER, _MOST_NUMBERS))


def collect(parts: Iterable[dict[str, torch.Tensor]]) -> Result:
    """Joins the batches of an experiment along their first axis."""
    done = [{name: value.detach().cpu().double() for name, value in part.items()} for part in parts]
    return {name: torch.cat([part[name] for part in done]).numpy() for name in done[0]}
