"""One piece of work, in the form in which any process can carry it out."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from sys import modules
from typing import Any, NamedTuple
from zlib import crc32

import cloudpickle
import numpy as np
import torch

from icl_verify.errors import InputError
from icl_verify.simulate.execution.conditions import (
    choose_device,
    memory_errors,
    standard_conditions,
)
from icl_verify.simulate.execution.experiment import Experiment, Result, Sharing
from icl_verify.simulate.execution.fingerprint import code_of
from icl_verify.simulate.execution.keeping import Kept


class Machine(NamedTuple):
    """What a result depends on, of the place where it is computed."""

    device: str
    torch: str


def machine(device: str) -> Machine:
    return Machine(choose_device(device).type, str(torch.__version__))


def fingerprint_of(names: Sequence[str]) -> str | None:
    """For a worker to show that it has the same code as the command."""
    code = code_of(names, with_versions=False)
    return code.fingerprint if code else None


@dataclass(frozen=True)
class Job:
    """Experiments that share their work. `known` has the results of those in their fields."""

    experiments: Sequence[Any]
    known: Sequence[tuple[Experiment, Result]] = field(default_factory=list)
    kept: Kept | None = None

    def perform(self, runner: Any) -> tuple[list[Result], float]:
        """Their results, and the seconds that each took."""
        first, began = self.experiments[0], time.perf_counter()
        with self._conditions(runner), torch.random.fork_rng([]):
            # In case it draws from the global generator.
            torch.default_generator.manual_seed(crc32(repr(first).encode()))
            if isinstance(first, Sharing):
                prepare = partial(first.prepare, runner)
                prepared = self.kept.obtain(prepare) if self.kept else prepare()
                results = first.finish(self.experiments, prepared, runner)
            else:
                results = [first.run(runner)]
        seconds = (time.perf_counter() - began) / len(results)
        return [_storable(result, type(first).__name__) for result in results], seconds

    def _conditions(self, runner: Any) -> ExitStack:
        first, stack = self.experiments[0], ExitStack()
        stack.enter_context(standard_conditions(getattr(first, "threads", 1), runner.device))
        stack.enter_context(memory_errors(type(first).__name__))
        return stack

    def forecast(self, jobs: Sequence["Job"], runner: Any) -> tuple[str, float]:
        first: Sharing = self.experiments[0]
        prepared = [bool(job.kept and job.kept.is_at_hand) for job in jobs]
        with self._conditions(runner):
            return first.forecast([job.experiments for job in jobs], prepared, runner)


def _storable(result: Any, name: str) -> Any:
    """As it will come back from the store, so that a second run gives what the first did."""
    if isinstance(result, dict) and all(isinstance(key, str) for key in result):
        arrays = {
            key: np.asarray(value.detach().cpu() if isinstance(value, torch.Tensor) else value)
            for key, value in result.items()
        }
        if all(array.dtype.kind in "biuf" for array in arrays.values()):
            return {key: array if array.ndim else array.item() for key, array in arrays.items()}
    raise InputError(f"{name} asks to be stored, so it must return arrays of numbers, by name.")


def packed(work: Callable[[], Any], users_modules: Iterable[str]) -> bytes:
    """A user's own code travels with the work, since no worker can be trusted to find it."""
    with ExitStack() as stack:
        for module in (modules[name] for name in users_modules if name in modules):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(work))


def carry_out(work: bytes) -> Any:
    return cloudpickle.loads(work)()
