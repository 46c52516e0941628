"""What an experiment is, and two helpers for one that works in batches."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray

Result = dict[str, NDArray[np.float64]]

# The size of an experiment's largest tensor, in numbers. Larger batches leave the CPU's cache.
_BATCH_NUMBERS = 2**22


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
    def shared_work(self) -> Hashable: ...

    def run_together(self, experiments: Sequence[Self], runner: Any) -> list[Result]: ...

    def forecast(self, groups: Sequence[Sequence[Self]], runner: Any) -> tuple[str, float]:
        """What the groups' work is, in words, and about how many seconds it takes in all."""


def is_stored(experiment: Experiment) -> bool:
    return getattr(type(experiment), "stored", False) is True


def batches(count: int, numbers_each: int) -> Iterator[range]:
    """Splits range(count) into runs whose tensors stay small."""
    size = max(1, _BATCH_NUMBERS // numbers_each)
    return (range(start, min(start + size, count)) for start in range(0, count, size))


def collect(parts: Iterable[dict[str, torch.Tensor]]) -> Result:
    """Joins the batches of an experiment along their first axis."""
    done = [{name: value.detach().cpu().double() for name, value in part.items()} for part in parts]
    return {name: torch.cat([part[name] for part in done]).numpy() for name in done[0]}
