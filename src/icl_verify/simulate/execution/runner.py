"""Runs experiments on one device, each at most once."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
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

    def run(self, runner: "Runner") -> Result: ...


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


class Runner:
    """Holds the device, and the results that statements share."""

    def __init__(self, device: str = "auto", track: Tracker = lambda work, title: work) -> None:
        self.device = choose_device(device)
        self.track = track
        self._results: dict[Experiment, Result] = {}

    def run(self, experiment: Experiment) -> Result:
        if experiment not in self._results:
            with memory_errors(type(experiment).__name__):
                self._results[experiment] = experiment.run(self)
        return self._results[experiment]

    def run_all(self, experiments: Sequence[Experiment], title: str) -> list[Result]:
        return [self.run(experiment) for experiment in self.track(experiments, title)]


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


def batches(count: int, numbers_each: int) -> Iterator[range]:
    """Splits range(count) into runs whose tensors stay small."""
    size = max(1, _BATCH_NUMBERS // numbers_each)
    return (range(start, min(start + size, count)) for start in range(0, count, size))


def collect(parts: Iterable[dict[str, torch.Tensor]]) -> Result:
    """Joins the batches of an experiment along their first axis."""
    done = [{name: value.detach().cpu().double() for name, value in part.items()} for part in parts]
    return {name: torch.cat([part[name] for part in done]).numpy() for name in done[0]}
