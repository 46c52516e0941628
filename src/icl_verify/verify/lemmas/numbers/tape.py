"""A straight line of tensor operations. What depends on no input is worked out as it is added."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

Slot = int

# Rounding is about 1e-16, so a result that survives this much noise owes nothing to rounding.
_NOISE = 2e-14
_STOCK = 65_537  # a prime, so that no shape meets the same noise in step
_MOST_WORK = 3e8


class TooLargeError(Exception):
    """It would take too much memory or time."""


class Loop:
    """A step that runs a program of its own. `load` is that of its last call, for one point."""

    load: tuple[float, int] = (0, 0)

    def __call__(self, *given: Tensor, is_noisy: bool = False) -> Tensor:
        raise NotImplementedError


class _Step(NamedTuple):
    function: Callable[..., Tensor]
    inputs: tuple[Slot, ...]
    output: Slot
    weight: float  # of the work for each number in its result
    operations: int
    rough: Callable[..., Tensor] | None  # a cruder way to the same result
    is_exact: bool


class Tape:
    """Steps that are added while `is_noisy` is set get noise in a noisy run."""

    def __init__(self) -> None:
        self.is_noisy = False
        self.work = 0.0  # of what was worked out as it was added
        self._values: list[Tensor | None] = []
        self._steps: list[_Step] = []
        self._inputs: list[Slot] = []

    def __len__(self) -> int:
        return len(self._values)

    def input(self) -> Slot:
        self._inputs.append(len(self._values))
        self._values.append(None)
        return self._inputs[-1]

    @property
    def last_input(self) -> Slot:
        return self._inputs[-1]

    def constant(self, value: Tensor | float) -> Slot:
        if not isinstance(value, Tensor):
            value = torch.full((1, 1), value, dtype=torch.float64)
        self._values.append(value)
        return len(self._values) - 1

    def known(self, slot: Slot) -> Tensor | None:
        return self._values[slot]

    def add(
        self,
        function: Callable[..., Tensor],
        *inputs: Slot,
        weight: float = 1,
        count: int = 1,
        rough: Callable[..., Tensor] | None = None,
        is_exact: bool = False,
    ) -> Slot:
        values = [self._values[slot] for slot in inputs]
        if all(value is not None for value in values):
            self.work += weight * max(value.numel() for value in values if value is not None)
            if self.work > _MOST_WORK:
                raise TooLargeError
            return self.constant(function(*values))
        if self.is_noisy and not is_exact:
            rough = rough or function
        self._steps.append(
            _Step(function, inputs, len(self._values), weight, count, rough, is_exact)
        )
        self._values.append(None)
        return len(self._values) - 1

    def program(self, outputs: Sequence[Slot]) -> "Program":
        """With only the steps that they need."""
        needed, steps = set(outputs), []
        for step in reversed(self._steps):
            if step.output in needed:
                needed.update(step.inputs)
                steps.append(step)
        return Program(list(self._values), self._inputs, steps[::-1], list(outputs))


class _Jitter:
    """Noise is cut from a stock, since to draw it would cost more than the step that it is for."""

    def __init__(self, random: torch.Generator) -> None:
        self._start = int(torch.randint(_STOCK, (), generator=random, device=random.device))

    def like(self, value: Tensor) -> Tensor:
        count, start = value.numel(), self._start
        self._start = (start + count + 1) % _STOCK
        stock = _stock(value.device, (count // _STOCK).bit_length())
        return stock[start : start + count].view(value.shape)


@lru_cache(6)
def _stock(device: torch.device, doublings: int) -> Tensor:
    draws = np.random.default_rng(0).uniform(-_NOISE, _NOISE, _STOCK)
    return torch.from_numpy(np.tile(draws, 2**doublings + 1)).to(device)


class Program(NamedTuple):
    constants: list[Tensor | None]
    inputs: Sequence[Slot]
    steps: Sequence[_Step]
    outputs: Sequence[Slot]

    def _values(self, given: Sequence[Tensor], noise: torch.Generator | None) -> list[Tensor]:
        values: list[Tensor] = list(self.constants)  # type: ignore[arg-type]
        for slot, value in zip(self.inputs, given, strict=True):
            values[slot] = value
        jitter = None if noise is None else _Jitter(noise)
        for function, inputs, output, _, _, rough, is_exact in self.steps:
            arguments = [values[slot] for slot in inputs]
            if jitter is None or rough is None:
                values[output] = function(*arguments)
            elif is_exact:
                values[output] = rough(*arguments)
            else:
                value = rough(*arguments)
                values[output] = torch.addcmul(value, value, jitter.like(value))
        return values

    def __call__(self, *given: Tensor, noise: torch.Generator | None = None) -> list[Tensor]:
        values = self._values(given, noise)
        return [values[slot] for slot in self.outputs]

    @property
    def operations(self) -> int:
        return sum(step.operations for step in self.steps)

    def load(self, *given: Tensor) -> tuple[float, int]:
        """The work of one run, and how many numbers it keeps."""
        values = self._values(given, None)
        counts = [
            max(values[x].numel() for x in (step.output, *step.inputs[:1])) for step in self.steps
        ]
        work = sum(step.weight * count for step, count in zip(self.steps, counts, strict=True))
        kept = sum(values[step.output].numel() for step in self.steps)
        inner = [step.function.load for step in self.steps if isinstance(step.function, Loop)]
        return work + sum(x for x, _ in inner), kept + sum(x for _, x in inner)
