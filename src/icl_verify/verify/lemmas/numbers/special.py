"""The tensor operations that only chance needs: distribution functions, and events."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import special
from torch import Tensor

from icl_verify.simulate.replay.recording import in_numpy
from icl_verify.theory.conditions import RELATIONS

_TIE = 1e-12
_SOFTNESS = torch.tensor([0.1, 0.01, 0.3, 0.03, 0.001], dtype=torch.float32)


def _gamma_below(a: Any, x: Any) -> Any:
    return np.where(a <= 0, 1, special.gammainc(a, x))


def _gamma_above(a: Any, x: Any) -> Any:
    return np.where(a <= 0, 0, special.gammaincc(a, x))


def _beta_below(a: Any, b: Any, x: Any) -> Any:
    return np.where(a <= 0, 1, np.where(b <= 0, 0, special.betainc(a, b, x)))


class _FromScipy(torch.autograd.Function):
    """Its slopes are differences, since SciPy has none in the parameters of a law."""

    @staticmethod
    def forward(context: Any, function: Callable[..., Any], *values: Tensor) -> Tensor:
        value = in_numpy(function, *values).double()
        context.function = function
        context.save_for_backward(value, *values)
        return value

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (value, *values), slopes = context.saved_tensors, list[Tensor | None]()
        for place, is_needed in enumerate(context.needs_input_grad[1:]):
            step = -1e-7 * values[place].abs() - 1e-200
            moved = (x + step if at == place else x for at, x in enumerate(values))
            rise = in_numpy(context.function, *moved) - value if is_needed else None
            slopes.append(None if rise is None else gradients[0] * (rise / step).nan_to_num())
        return None, *slopes


def _from_scipy(function: Callable[..., Any]) -> Callable[..., Tensor]:
    return lambda *values: _FromScipy.apply(function, *torch.broadcast_tensors(*values))


def _over_log(x: Tensor, digits: Tensor) -> Tensor:
    is_lost = x < 10**-digits
    return (-1 / x.masked_fill(is_lost, 0.5).log() * ~is_lost).masked_fill(x >= 1, math.nan)


BY_ENTRY: dict[str, Callable[..., Tensor]] = {
    "gamma_above": _from_scipy(_gamma_above),
    "gamma_below": _from_scipy(_gamma_below),
    "beta_below": _from_scipy(_beta_below),
    "up": lambda x: (x - 10 * _TIE * x.abs()).ceil().detach() + (x - x.detach()),
    "given": lambda part, whole: (part / whole).masked_fill(whole < 1e-280, math.nan),
    "either": lambda chance, count: -(count * (-chance.clamp_max(1 - 1e-17)).log1p()).expm1(),
    "over_log": _over_log,
}


@dataclass
class Comparer:
    """Gives 1, 0, or NaN if a side is. `count()` draws in a row belong to one start.

    Its slope is that of a soft step, so that an ascent feels a threshold before it crosses one.
    """

    relation: str
    is_whole: bool
    count: Callable[[], int]
    _last: Tensor | None = None

    @torch.no_grad()
    def _gap(self, left: Tensor, right: Tensor) -> Tensor:
        gap = left - right
        tie = 0.5 if self.is_whole else _TIE * (left.abs() + right.abs())
        return gap.masked_fill_(gap.abs() < tie, 0)

    def _truth(self, gap: Tensor) -> Tensor:
        truth: Tensor = RELATIONS[self.relation](gap, 0).double()
        return truth.masked_fill_(gap.isnan(), math.nan)

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        self._last = self._gap(left, right)
        truth, count = self._truth(self._last), self.count()
        has_a_slope = (left.requires_grad or right.requires_grad) and self.relation[0] in "<>"
        if not (has_a_slope and torch.is_grad_enabled()) or truth.shape[1] % count:
            return truth
        gap = (left - right).nan_to_num(0, 0, 0).unflatten(1, (-1, count))
        softness = _SOFTNESS.to(gap.device).repeat(gap.shape[1])[: gap.shape[1], None]
        width = softness * (gap - gap.mean(2, True)).abs().mean(2, True).detach() + 1e-200
        soft: Tensor = ((gap if ">" in self.relation else -gap) / width).sigmoid().flatten(1)
        return truth + (soft - soft.detach())

    def with_noise(self, left: Tensor, right: Tensor) -> Tensor:
        """After a run without noise on the same draws. It is NaN where rounding decides."""
        gap = self._gap(left, right)
        if self._last is None or self._last.shape != gap.shape:
            return self._truth(gap)
        return self._truth(
            gap.masked_fill((gap - self._last).abs() > self._last.abs() / 2, math.nan)
        )


def joined(word: str, *truths: Tensor) -> Tensor:
    """An event that is undefined settles nothing that the others have settled."""
    stacked = torch.stack(torch.broadcast_tensors(*truths)).nan_to_num(0.5)
    truth = stacked.amin(0) if word == "all" else stacked.amax(0)
    return truth.masked_fill(truth == 0.5, math.nan)
