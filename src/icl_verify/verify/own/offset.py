"""Fits power laws that level off at a constant."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares

from icl_verify.verify.estimates import Array, Estimate
from icl_verify.verify.measurements import Measurements, Residuals

_STARTS = (-2.0, -1.0, -0.5, -0.2, -0.05, 0.1, 0.5, 1.0, 2.0)
_MOST_STARTS = 800
_MOST_POINTS_TO_START = 1000
_MOST_STEPS = 30  # on all the points, from a start that is already close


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
    def offset(self) -> float:
        return float(self.parameters[-1])

    @cached_property
    def _powers(self) -> Array:
        exponents = self.logs * self.exponents
        joined = exponents.sum(1, keepdims=True) if self.is_product else exponents
        return np.asarray(np.exp(np.clip(joined, -200, 200)))

    @cached_property
    def terms(self) -> Array:
        return self._powers * self.parameters[self.logs.shape[1] : -1]

    @cached_property
    def values(self) -> Array:
        return np.asarray(np.maximum(self.terms.sum(1) + self.offset, 1e-100))

    @cached_property
    def jacobian(self) -> Array:
        """Of the logarithms of the values."""
        columns = [self.terms * self.logs, self._powers, np.ones((len(self.logs), 1))]
        return np.asarray(np.hstack(columns) / self.values[:, None])

    def misfit(self, y: Array) -> Array:
        return np.log(y / self.values)

    def through(self, y: Array) -> "OffsetLaw":
        """With these exponents, and the best a and c by relative error."""
        columns = np.hstack([self._powers, np.ones((len(y), 1))]) / y[:, None]
        linear = np.linalg.lstsq(columns, np.ones(len(y)))[0]
        return replace(self, parameters=np.concatenate([self.exponents, linear]))

    def refined(self, y: Array, most_steps: int) -> "OffsetLaw":
        result = least_squares(
            lambda at: replace(self, parameters=at).misfit(y),
            self.parameters,
            lambda at: -replace(self, parameters=at).jacobian,
            method="lm",
            x_scale="jac",
            max_nfev=most_steps,
        )
        return replace(self, parameters=result.x)


def fit_offset_law(x: Array, y: Array) -> OffsetLaw:
    """By least squares on log y. With several x, the sum or the product, whichever fits better."""
    logs = np.log(x) - np.log(x).mean(0)
    few = np.random.default_rng(0).permutation(len(y))[:_MOST_POINTS_TO_START]
    count, laws = logs.shape[1], []
    grid = _STARTS if len(_STARTS) ** count <= _MOST_STARTS else (-0.5, 0.5)

    def error(law: OffsetLaw) -> float:
        return float(np.square(law.misfit(y[few])).sum())

    for is_product in (True, False)[: min(count, 2)]:
        starts = (
            OffsetLaw(logs[few], is_product, np.array(each)).through(y[few])
            for each in itertools.product(grid, repeat=count)
        )
        laws += [each.refined(y[few], 300) for each in sorted(starts, key=error)[:3]]
    return replace(min(laws, key=error), logs=logs).refined(y, _MOST_STEPS)


def exponent_estimates(law: OffsetLaw, measured: Measurements) -> list[Estimate]:
    """Their errors are those of the linear fit that touches the law."""
    scale = np.maximum(np.linalg.norm(law.jacobian, axis=0), 1e-300)
    axes, sizes, turn = np.linalg.svd(law.jacobian / scale, full_matrices=False)
    if sizes[-1] < 1e-9 * sizes[0]:
        return [Estimate(float(each), np.inf, 1) for each in law.exponents]
    residuals = Residuals(law.misfit(measured.means), np.square(axes).sum(1))
    return [
        measured.estimate(float(each), axes @ (turn[:, at] / sizes) / scale[at], lambda: residuals)
        for at, each in enumerate(law.exponents)
    ]
