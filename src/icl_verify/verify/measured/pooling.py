"""Finds out whether rows that were fitted as one law are groups with laws of their own."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.estimates import Estimate
from icl_verify.verify.measured.measurements import Index, places_of_each
from icl_verify.verify.results.rules import ERROR_BUDGET


class Pooled(NamedTuple):
    """The exponent in each group, and what to tell the user."""

    slopes: Sequence[float]
    reason: str

    def all_miss(self, claimed: float, tolerance: float) -> bool:
        return min(self.slopes) > claimed + tolerance or max(self.slopes) < claimed - tolerance


def differing_slopes(design: Design, name: str, group: Index, least: float) -> list[float] | None:
    """Each group's exponent, if they surely differ by `least` from each other or from the whole."""
    parts = (_slope(design.where(rows), name) for rows in places_of_each(group))
    slopes = [slope for slope in parts if slope and math.isfinite(slope.standard_error)]
    if len(slopes) < 2 or not (whole := _slope(design, name)):
        return None
    values = [slope.value for slope in slopes]
    level = 5 * ERROR_BUDGET / len(slopes)
    for at, slope in enumerate(slopes):
        others = _combined([*slopes[:at], *slopes[at + 1 :]], -1 / (len(slopes) - 1))
        if _is_beyond(_combined([slope, others], 1), least, level):
            return values
    # Groups with one exponent, at different heights and on different ranges, tilt the whole.
    mean = _combined(slopes, 1 / len(slopes))
    tilt = Estimate(mean.value - whole.value, mean.standard_error, mean.degrees_of_freedom)
    return values if _is_beyond(tilt, least / 2, ERROR_BUDGET) else None


def _slope(design: Design, name: str) -> Estimate | None:
    grid, measured = design.grid(name), design.measured
    if grid.weights is None or not measured.is_positive:
        return None
    slope = grid.slopes(measured).overall
    apart = measured.point_by_point(slope.value, grid.weights)
    return min(slope, apart, key=lambda x: x.interval[1] - x.interval[0])


def _combined(estimates: Sequence[Estimate], weight: float) -> Estimate:
    """Their sum times `weight`, with Welch's degrees of freedom."""
    variances = np.array([x.standard_error**2 for x in estimates]) + 1e-30
    freedom = 1 / (
        (variances / variances.sum()) ** 2 @ [1 / x.degrees_of_freedom for x in estimates]
    )
    value = weight * sum(x.value for x in estimates)
    return Estimate(value, abs(weight) * math.sqrt(variances.sum()), float(freedom))


def _is_beyond(difference: Estimate, least: float, level: float) -> bool:
    return (
        abs(difference.value) > least and min(difference.p_above(0), difference.p_below(0)) < level
    )
