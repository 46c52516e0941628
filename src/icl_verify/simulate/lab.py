"""Runs experiments on one device, each at most once."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from icl_verify.errors import InputError
from icl_verify.settings import DEVICES

Result = dict[str, NDArray[np.float64]]
Tracker = Callable[[Sequence[Any], str], Iterable[Any]]

# The size of an experiment's largest tensor, in numbers. Larger batches leave the CPU's cache.
_BATCH_NUMBERS = 2**22


class Experiment(Hashable, Protocol):
    """A frozen description of a measurement. Equal descriptions give equal results."""

    def run(self, lab: "Lab") -> Result: ...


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


class Lab:
    """Holds the device, and the results that statements share."""

    def __init__(self, device: str = "auto", track: Tracker = lambda work, title: work) -> None:
        self.device = choose_device(device)
        self.track = track
        self._results: dict[Experiment, Result] = {}

    def run(self, experiment: Experiment) -> Result:
        if experiment not in self._results:
            try:
                self._results[experiment] = experiment.run(self)
            except (MemoryError, RuntimeError) as error:
                if not _is_out_of_memory(error):
                    raise
                raise InputError(
                    f"Out of memory in {type(experiment).__name__}. Choose smaller sizes."
                ) from error
        return self._results[experiment]

    def run_all(self, experiments: Sequence[Experiment], title: str) -> list[Result]:
        return [self.run(experiment) for experiment in self.track(experiments, title)]


def _is_out_of_memory(error: Exception) -> bool:
    # torch's CPU allocator raises a plain RuntimeError.
    out_of_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return out_of_memory or "allocate memory" in str(error)


def batches(count: int, numbers_each: int) -> Iterator[range]:
    """Splits range(count) into runs whose tensors stay small."""
    size = max(1, _BATCH_NUMBERS // numbers_each)
    return (range(start, min(start + size, count)) for start in range(0, count, size))


def collect(parts: Iterable[dict[str, torch.Tensor]]) -> Result:
    """Joins the batches of an experiment along their first axis."""
    done = [{name: value.detach().cpu().double() for name, value in part.items()} for part in parts]
    return {name: torch.cat([part[name] for part in done]).numpy() for name in done[0]}
