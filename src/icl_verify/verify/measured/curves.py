"""A fitted law with its uncertainty: of each exponent, and of its value anywhere."""

import math
from dataclasses import dataclass, replace

import numpy as np

from icl_verify.verify.measured import robust
from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.estimates import Array, Estimate
from icl_verify.verify.measured.laws import Law, fit_offset_law
from icl_verify.verify.measured.measurements import Measurements, Residuals

_CLIPPED_AT = 3  # robust standard deviations


@dataclass(frozen=True, eq=False)
class Curve:
    """`law` is given at the points of `measured`. A robust fit has `replicas` of its parameters."""

    law: Law
    measured: Measurements
    replicas: Array | None = None

    def exponent(self, at: int) -> Estimate:
        replicas = None if self.replicas is None else self.replicas[:, at]
        return self._estimate(
            self.law.parameters[at], np.eye(len(self.law.parameters))[at], replicas
        )

    def log_value(self, x: Array) -> Estimate:
        there = self.law.at(x[None])
        replicas = None
        if self.replicas is not None:
            replicas = replace(there, parameters=self.replicas).log_values[:, 0]
        return self._estimate(there.log_values[0], there.jacobian()[0], replicas)

    def _tangent(self) -> tuple[Array, Array, Residuals] | None:
        """The linear fit that touches the law: its axes, and the parameters' change along each.

        It is not cached, since it is several times the size of the rows.
        """
        from scipy.linalg import svd  # slow to import

        jacobian = np.asfortranarray(self.law.jacobian())
        jacobian /= (scale := np.maximum(np.linalg.norm(jacobian, axis=0), 1e-300))
        axes, sizes, turn = svd(jacobian, full_matrices=False, overwrite_a=True)
        if len(sizes) < len(scale) or sizes[-1] < 1e-9 * sizes[0]:
            return None
        residuals = Residuals(self.law.misfit(self.measured.means), np.square(axes).sum(1))
        return axes, turn / sizes[:, None] / scale, residuals

    def _estimate(self, value: float, gradient: Array, replicas: Array | None) -> Estimate:
        if (tangent := self._tangent()) is None:
            return Estimate(float(value), math.inf, 1)
        axes, changes, residuals = tangent
        linear = self.measured.estimate(
            float(value), axes @ (changes @ gradient), lambda: residuals
        )
        if replicas is None:
            return linear
        return replace(linear, standard_error=max(linear.standard_error, float(replicas.std())))


def settings_of(design: Design) -> Array:
    """(rows, variables)"""
    return np.stack(list(design.variables.values()), 1)


def spread_of(misfit: Array) -> float:
    """Their standard deviation, if they are normal but for a few."""
    return 1.48 * float(np.median(np.abs(misfit))) + 1e-9


def least_squares_curve(design: Design, *, offset: bool) -> Curve:
    fit = fit_offset_law if offset else Law.through_points
    return Curve(fit(settings_of(design)[design.row_at], design.measured.means), design.measured)


def robust_curve(design: Design, *, offset: bool) -> Curve:
    """It is fitted to single rows, since a mean would hide a stray one."""
    x, y = settings_of(design), design.values
    law = robust.fit_robustly(x, y, offset=offset)
    misfit = law.misfit(y)
    # The fit passes through a row for each parameter, and those say nothing of the spread.
    others = np.sort(np.abs(misfit))[min(len(law.parameters), len(y) - 1) :]
    reach = _CLIPPED_AT * spread_of(others)
    tamed = replace(design, values=np.exp(law.log_values + misfit.clip(-reach, reach)))
    return Curve(law.at(x[design.row_at]), tamed.measured, robust.resampled(law, y, design.unit))
