"""Tests a claim `measured <= C bound` whose constant is free.

A fitted constant always holds, so the test is of the rate: whether measured/bound keeps growing
toward the end of the grid that the claim is about.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from icl_verify.verify.estimates import (
    Array,
    Estimate,
    jackknife,
    log_contrast,
    slope_weights,
    why_unusable,
)
from icl_verify.verify.finding import Basis, Exponent, Finding, Mark, Point, Verdict
from icl_verify.verify.rules import FEWEST_POINTS, Trial

TOLERANCE = 0.05
POWER_MARGIN = 0.2

# Makes the finding that has a given verdict, detail and marks.
_Outcome = Callable[..., Finding]


def rate_trial(
    x: ArrayLike,
    samples: ArrayLike,
    bound: ArrayLike,
    *,
    variable: str = "x",
    toward_zero: bool = False,
    two_sided: bool = False,
    at_least: bool = False,
    eventual_exponent: float | None = None,
    tolerance: float = TOLERANCE,
) -> Trial | Finding:
    """Compares the slope of log E[samples] (repeats, points) with that of log `bound`.

    `eventual_exponent` is the bound's slope far beyond the grid, if that is known: a rate which
    the bound will come to allow refutes nothing. With `at_least`, the bound is a lower one.
    """
    sign = -1 if toward_zero else 1
    order = np.argsort(sign * np.asarray(x, float))
    grid, bounds = np.asarray(x, float)[order], np.asarray(bound, float)[order]
    measured = np.asarray(samples, float)[:, order]
    evidence = Exponent(
        variable=variable,
        toward="zero" if toward_zero else "infinity",
        two_sided=two_sided,
        tolerance=tolerance,
        margin=tolerance + POWER_MARGIN,
    )

    def outcome(verdict: Verdict, detail: str, *marks: Mark) -> Finding:
        return Finding(
            name=f"rate in {variable}",
            verdict=verdict,
            basis=Basis.MEASURED,
            detail=detail,
            marks=marks,
            evidence=evidence,
        )

    if problem := _why_no_slope(grid, measured, bounds):
        return outcome(Verdict.INCONCLUSIVE, problem)
    if (bounds <= 0).any() and at_least:
        return outcome(Verdict.INCONCLUSIVE, "a lower bound of 0 has no rate; narrow the grid")
    if (bounds <= 0).any():
        return _bound_not_positive(measured[:, bounds <= 0], outcome)

    weights = slope_weights(np.log(grid))
    fitted = log_contrast(weights, measured)
    claimed = float(np.log(bounds) @ weights)
    constant, points = _held_out(grid, measured, bounds, at_least)
    evidence = replace(
        evidence,
        claimed=claimed,
        fitted=fitted.value,
        interval=fitted.interval,
        constant=constant,
        points=points,
    )
    progress, ratios = sign * np.log(grid), measured / bounds
    sides = []
    for side in (1, -1) if two_sided else (-1 if at_least else 1,):
        if eventual_exponent is None:
            slack, trend = 0.0, ratios
        else:
            # The bound's own bend is known exactly, so only the measurement's is extrapolated.
            slack = max(0.0, side * sign * (eventual_exponent - claimed))
            trend = measured / grid ** (claimed + side * sign * slack)
        levelling = _levels_off(_growth(progress, trend, side), tolerance)
        sides.append(_one_side(_growth(progress, ratios, side), tolerance, slack, levelling))

    rates = (
        f"the exponent in {variable} is {fitted.value:+z.2f}, against the bound's {claimed:+z.2f}"
    )
    doubt = next((each.doubt for each in sides if each.doubt), None)
    return Trial(
        p_value=min(each.p_value for each in sides),
        if_refuted=outcome(Verdict.FAIL, rates),
        otherwise=(
            outcome(Verdict.INCONCLUSIVE, f"{rates}, {doubt}")
            if doubt
            else outcome(Verdict.PASS, rates, *(() if two_sided else sides[0].marks))
        ),
    )


class _Growth(NamedTuple):
    """Log-log slopes of measured/bound, signed so that positive is worse than claimed."""

    overall: Estimate
    late: Estimate  # on the second half of the grid
    bend: Estimate  # that, less the first half's


class _Side(NamedTuple):
    p_value: float
    doubt: str | None  # why it is no pass, even if it is not refuted
    marks: tuple[Mark, ...]


def _growth(progress: Array, ratios: Array, side: int) -> _Growth:
    half = (len(progress) + 1) // 2
    early, late = np.zeros((2, len(progress)))
    early[:half], late[-half:] = slope_weights(progress[:half]), slope_weights(progress[-half:])
    contrasts = (slope_weights(progress), late, late - early)
    return _Growth(*(log_contrast(side * each, ratios) for each in contrasts))


def _one_side(growth: _Growth, tolerance: float, slack: float, levelling: bool) -> _Side:
    excess = growth.overall
    spared = excess.value > tolerance and (levelling or excess.value <= tolerance + slack)
    if growth.bend.surely_above(0) and growth.late.surely_above(tolerance + slack):
        doubt = "but it worsens at the end of the grid; extend the grid"
    elif excess.surely_below(tolerance + POWER_MARGIN):
        doubt = None
    elif spared:
        doubt = "but the difference is levelling off; extend the grid"
    else:
        doubt = "which is too noisy to tell; use more seeds or a wider range"
    p_value = 1.0 if levelling else excess.p_above(tolerance + slack)
    return _Side(p_value, doubt, _marks(excess, tolerance, spared))


def _levels_off(growth: _Growth, tolerance: float) -> bool:
    """Is the growth slowing, at a pace that ends it within one more length of the grid?"""
    return growth.bend.surely_below(0) and growth.late.value + 2 * growth.bend.value <= tolerance


def _marks(excess: Estimate, tolerance: float, spared: bool) -> tuple[Mark, ...]:
    if spared:
        return (Mark.LEVELLING,)
    if excess.surely_below(-tolerance):
        return (Mark.LOOSE,)
    return (Mark.TIGHT,) if abs(excess.value) <= tolerance else ()


def _why_no_slope(grid: Array, measured: Array, bounds: Array) -> str | None:
    if len(set(grid)) < len(grid) or (grid <= 0).any():
        raise ValueError("A grid needs distinct, positive values.")
    if len(grid) < FEWEST_POINTS:
        return f"fewer than {FEWEST_POINTS} points meet the hypotheses; widen the grid"
    if not np.isfinite(bounds).all():
        return "the bound is not a finite real number on the whole grid; narrow the grid"
    return why_unusable(measured, needs_logarithm=True)


def _bound_not_positive(measured: Array, outcome: _Outcome) -> Trial:
    """No constant lifts a bound of 0 above a positive measurement."""
    size = jackknife(lambda means: means.mean(-1), measured / measured.mean(0))
    detail = "the bound is 0 or less where the measurement is positive"
    return Trial(
        size.p_above(0),
        outcome(Verdict.FAIL, detail),
        outcome(Verdict.INCONCLUSIVE, f"{detail} but noisy; use more seeds"),
    )


def _held_out(
    grid: Array, measured: Array, bounds: Array, at_least: bool
) -> tuple[float, tuple[Point, ...]]:
    """The best constant that covers the first half of the grid, and how it fares on the rest."""
    means, calibrated = measured.mean(0), (len(grid) + 1) // 2
    errors = measured.std(0, ddof=1) / np.sqrt(len(measured))
    constant = float((min if at_least else max)((means / bounds)[:calibrated]))
    return constant, tuple(
        Point(
            x=float(grid[index]),
            measured=float(means[index]),
            standard_error=float(errors[index]),
            bound=constant * float(bounds[index]),
            held_out=index >= calibrated,
        )
        for index in range(len(grid))
    )
