"""Fits power laws that level off at a constant."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import svd
from scipy.optimize import least_squares

from icl_verify.verify.measured.estimates import Array, Estimate
from icl_verify.verify.measured.measurements import Measurements, Residuals

_STARTS = (-2.0, -1.0, -0.5, -0.2, -0.05, 0.1, 0.5, 1.0, 2.0)
_MOST_STARTS = 800
_MOST_POINTS_TO_START = 1000
_MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class OffsetLaw:
    """c + sum of a_i x_i^b_i, or with `is_product`, c + a * product of x_i^b_i."""

    logs: Array  # of x, centred: (points, variables)
    is_product: bool
    parameters: Array  # each b, then each a, then c

    @property
    def exponents(self) -> Array:
        return self.parameters[: self.logs.shape[1]]

    @property
    def scales(self) -> Array:
        return self.parameters[self.logs.shape[1] : -1]

    @property
    def offset(self) -> float:
        return float(self.parameters[-1])

    @property
    def _powers(self) -> Array:
        exponents = self.logs * self.exponents
        joined = exponents.sum(1, keepdims=True) if self.is_product else exponents
        return np.asarray(np.exp(np.clip(joined, -200, 200)))

    @property
    def terms(self) -> Array:
        return self._powers * self.scales

    @cached_property
    def values(self) -> Array:
        return np.asarray(np.maximum(self.terms.sum(1) + self.offset, 1e-100))

    def jacobian(self) -> Array:
        """Of the logarithms of the values."""
        columns = [self.terms * self.logs, self._powers, np.ones((len(self.logs), 1))]
        joined = np.hstack(columns)
        joined /= self.values[:, None]
        return joined

    def misfit(self, y: Array) -> Array:
        return np.log(y / self.values)

    def error(self, y: Array) -> float:
        return float(np.square(self.misfit(y)).sum())

    def through(self, y: Array) -> "OffsetLaw":
        """With these exponents, and the best a and c by relative error."""
        columns = np.hstack([self._powers, np.ones((len(y), 1))]) / y[:, None]
        linear = np.linalg.lstsq(columns, np.ones(len(y)))[0]
        return replace(self, parameters=np.concatenate([self.exponents, linear]))

    def refined(self, y: Array) -> "OffsetLaw":
        result = least_squares(
            lambda at: replace(self, parameters=at).misfit(y),
            self.parameters,
            lambda at: -replace(self, parameters=at).jacobian(),
            method="lm",
            x_scale="jac",
            max_nfev=300,
        )
        return replace(self, parameters=result.x)

    def polished(self, y: Array) -> "OffsetLaw":
        """Gauss-Newton, from a start that is close. SciPy would keep several Jacobians."""
        law, error = self, self.error(y)
        for _ in range(_MOST_STEPS):
            step, left, *_ = np.linalg.lstsq(law.jacobian(), law.misfit(y))
            if left.sum() > error * (1 - 1e-10):
                break
            tried = (replace(law, parameters=law.parameters + step / 4**cuts) for cuts in range(6))
            if not (better := next((trial for trial in tried if trial.error(y) < error), None)):
                break
            law, error = better, better.error(y)
        return law


def fit_offset_law(x: Array, y: Array) -> OffsetLaw:
    """By least squares on log y. With several x, the sum or the product, whichever fits better."""
    logs = np.log(x) - np.log(x).mean(0)
    few = np.random.default_rng(0).permutation(len(y))[:_MOST_POINTS_TO_START]
    count, laws = logs.shape[1], []
    grid = _STARTS if len(_STARTS) ** count <= _MOST_STARTS else (-0.5, 0.5)

    def error(law: OffsetLaw) -> float:
        return law.error(y[few])

    for is_product in (True, False)[: min(count, 2)]:
        starts = (
            OffsetLaw(logs[few], is_product, np.array(exponents)).through(y[few])
            for exponents in itertools.product(grid, repeat=count)
        )
        laws += [start.refined(y[few]) for start in sorted(starts, key=error)[:3]]
    return replace(min(laws, key=error), logs=logs).polished(y)


def exponent_estimates(law: OffsetLaw, measured: Measurements) -> list[Estimate]:
    """Their errors are those of the linear fit that touches the law."""
    jacobian = np.asfortranarray(law.jacobian())
    jacobian /= (scale := np.maximum(np.linalg.norm(jacobian, axis=0), 1e-300))
    axes, sizes, turn = svd(jacobian, full_matrices=False, overwrite_a=True)
    if sizes[-1] < 1e-9 * sizes[0]:
        return [Estimate(float(exponent), np.inf, 1) for exponent in law.exponents]
    residuals = Residuals(law.misfit(measured.means), np.square(axes).sum(1))
    return [
        measured.estimate(
            float(exponent), axes @ (turn[:, at] / sizes) / scale[at], lambda: residuals
        )
        for at, exponent in enumerate(law.exponents)
    ]
