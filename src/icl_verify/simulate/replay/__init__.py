"""Runs a function of small tensors many times, without Python's and autograd's share of the cost.

One call is recorded as the operations that PyTorch really carries out, gradients included. Later
calls repeat those in the same memory, so that views, constants and unused results cost nothing.
Each number that the function read into Python is read again. If one differs, as at a branch, the
function itself is called.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from icl_verify.simulate.replay.calls import BranchedError, prepared
from icl_verify.simulate.replay.recording import needed, record

_MOST_RECORDINGS = 4


class Replayed:
    """`function` must depend on nothing that changes but its arguments and random generators.

    What a call returns is written over by the next one.
    """

    def __init__(self, function: Callable[..., Sequence[Tensor]]) -> None:
        self._function = function
        self._inputs: Sequence[Tensor] = ()
        self._outputs: Sequence[Tensor] = ()
        self._calls: list[Callable[[], Any]] = []
        self._generators: set[torch.Generator] = set()
        self._recordings, self._has_served = 0, False

    def __call__(self, *given: Tensor) -> Sequence[Tensor]:
        if self._calls and [x.shape for x in given] == [x.shape for x in self._inputs]:
            had_served, self._has_served = self._has_served, self._replay(given)
            if self._has_served:
                return self._outputs
            if had_served:  # one odd call is not worth a recording
                return self._function(*given)
        self._calls = []
        is_recorded = self._recordings < _MOST_RECORDINGS and given[0].is_cpu
        return self._record(given) if is_recorded else self._function(*given)

    def _replay(self, given: Sequence[Tensor]) -> bool:
        states = [(generator, generator.get_state()) for generator in self._generators]
        try:
            with torch.no_grad(), np.errstate(all="ignore"):
                for place, value in zip(self._inputs, given, strict=True):
                    place.copy_(value)
                for call in self._calls:
                    call()
        except (BranchedError, TypeError):  # the latter, if another PyTorch calls one otherwise
            for generator, state in states:
                generator.set_state(state)
            return False
        return True

    def _record(self, given: Sequence[Tensor]) -> Sequence[Tensor]:
        self._inputs = [x.clone() for x in given]
        self._outputs, operations = record(self._function, self._inputs)
        if operations is None:
            self._recordings = _MOST_RECORDINGS
            return self._outputs
        self._recordings += 1
        self._generators = {x for each in operations if (x := each.options.get("generator"))}
        with torch.no_grad():
            self._calls = [prepared(x) for x in needed(operations, self._inputs, self._outputs)]
        return self._outputs
