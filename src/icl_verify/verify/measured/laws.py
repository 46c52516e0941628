"""Power laws, with or without a constant at which they level off, and their least-squares fits."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from icl_verify.verify.measured.estimates import Array

_STARTS = (-2.0, -1.0, -0.5, -0.2, -0.05, 0.1, 0.5, 1.0, 2.0)
_MOST_STARTS = 800
_MOST_POINTS_TO_START = 1000
_MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class Law:
    """a * product of x_i^b_i. With a leading axis on `parameters`, it is many laws at once."""

    logs: Array  # of x, less `centre`: (points, variables)
    centre: Array
    parameters: Array  # each b, then log a

    @classmethod
    def through_points(cls, x: Array, y: Array) -> "Law":
        logs = np.log(x) - (centre := np.log(x).mean(0))
        slopes = np.linalg.lstsq(logs, np.log(y) - np.log(y).mean())[0]
        return Law(logs, centre, np.append(slopes, np.log(y).mean()))

    def at(self, x: Array) -> "Law":
        return replace(self, logs=np.log(x) - self.centre)

    @property
    def exponents(self) -> Array:
        return self.parameters[..., : self.logs.shape[1]]

    @cached_property
    def log_values(self) -> Array:
        return np.asarray(self.exponents @ self.logs.T + self.parameters[..., -1:])

    def jacobian(self) -> Array:
        """Of the logarithms of the values: (..., points, parameters)."""
        columns = np.column_stack([self.logs, np.ones(len(self.logs))])
        return np.array(np.broadcast_to(columns, (*self.parameters.shape[:-1], *columns.shape)))

    def misfit(self, y: Array) -> Array:
        return np.asarray(np.log(y) - self.log_values)


@dataclass(frozen=True, eq=False)
class OffsetLaw(Law):
    """c + sum of a_i x_i^b_i, or c + a * their product. Its parameters: each b, each a, then c."""

    is_product: bool

    @property
    def scales(self) -> Array:
        return self.parameters[..., self.logs.shape[1] : -1]

    @property
    def offset(self) -> float:
        return float(self.parameters[-1])

    @property
    def _powers(self) -> Array:
        exponents = self.logs * self.exponents[..., None, :]
        joined = exponents.sum(-1, keepdims=True) if self.is_product else exponents
        return np.asarray(np.exp(np.clip(joined, -200, 200)))

    @property
    def terms(self) -> Array:
        return self._powers * self.scales[..., None, :]

    @cached_property
    def log_values(self) -> Array:
        return np.asarray(
            np.log(np.maximum(self.terms.sum(-1) + self.parameters[..., -1:], 1e-100))
        )

    def jacobian(self) -> Array:
        powers = self._powers
        slopes = powers * self.scales[..., None, :] * self.logs
        joined = np.concatenate([slopes, powers, np.ones_like(powers[..., :1])], -1)
        joined *= np.exp(-self.log_values)[..., None]
        return joined

    def error(self, y: Array) -> float:
        return float(np.square(self.misfit(y)).sum())

    def through(self, y: Array) -> "OffsetLaw":
        """With these exponents, and the best a and c by relative error."""
        columns = np.hstack([self._powers, np.ones((len(y), 1))]) / y[:, None]
        linear = np.linalg.lstsq(columns, np.ones(len(y)))[0]
        return replace(self, parameters=np.concatenate([self.exponents, linear]))

    def refined(self, y: Array) -> "OffsetLaw":
        from scipy.optimize import least_squares  # slow to import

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


def offset_starts(x: Array, y: Array, count: int) -> list[list[OffsetLaw]]:
    """The best few on a grid of exponents: for the product and, with several x, for the sum."""
    logs = np.log(x) - (centre := np.log(x).mean(0))
    grid = _STARTS if len(_STARTS) ** x.shape[1] <= _MOST_STARTS else (-0.5, 0.5)
    every = [np.array(exponents) for exponents in itertools.product(grid, repeat=x.shape[1])]
    forms = (
        [OffsetLaw(logs, centre, exponents, is_product).through(y) for exponents in every]
        for is_product in (True, False)[: x.shape[1]]
    )
    return [sorted(starts, key=lambda law: law.error(y))[:count] for starts in forms]


def some_of(count: int, most: int = _MOST_POINTS_TO_START) -> np.typing.NDArray[np.intp]:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def fit_offset_law(x: Array, y: Array) -> OffsetLaw:
    """By least squares on log y. With several x, the sum or the product, whichever fits better."""
    few = some_of(len(y))
    laws = [start.refined(y[few]) for form in offset_starts(x[few], y[few], 3) for start in form]
    best = min(laws, key=lambda law: law.error(y[few]))
    return replace(best, logs=np.log(x) - best.centre).polished(y)
