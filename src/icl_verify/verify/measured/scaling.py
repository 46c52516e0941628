"""Tests a claim `measured <= C bound` whose constant is free.

A fitted constant always holds, so the test is of the rate: whether measured/bound keeps growing
toward the end of the grid that the claim is about.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from icl_verify.settings import TOLERANCE
from icl_verify.verify.measured.estimates import Array, Estimate, why_unusable
from icl_verify.verify.measured.grid import Grid, Slopes
from icl_verify.verify.measured.measurements import Measurements
from icl_verify.verify.measured.shape import SECOND_HALF, Bend, bends, settling_order, why_no_power
from icl_verify.verify.results.finding import Basis, Exponent, Finding, Mark, Point, Verdict
from icl_verify.verify.results.rules import FEWEST_POINTS, FEWEST_REPEATS, Trial, error_budget

POWER_MARGIN = 0.2
# How far past the grid a bound's eventual slope is read.
LOOK_AHEAD = 10**6
# A count has to get this far before its rate says much about a limit.
LEAST_COUNT = 30
_NO_EXPONENT = 1e-6
_LEVELLING = "but the difference shrinks along the grid; extend the grid"
_NOISY = "which is too noisy to tell; use more seeds or a wider range"


@dataclass(frozen=True, kw_only=True)
class Rate:
    """What is claimed in one variable.

    at_least           the bound is a lower one
    eventual_exponent  the bound's slope far beyond the grid, if that is known: a rate which the
                       bound will come to allow refutes nothing
    margin             a pass rules out a rate that is worse by this much
    """

    variable: str = "x"
    toward_zero: bool = False
    two_sided: bool = False
    at_least: bool = False
    eventual_exponent: float | None = None
    tolerance: float = TOLERANCE
    margin: float | None = None

    @property
    def reach(self) -> float:
        return self.tolerance + POWER_MARGIN if self.margin is None else self.margin

    @property
    def sides(self) -> tuple[int, ...]:
        """1 if the measurement must not outgrow the bound, and -1 if it must keep up."""
        return (1, -1) if self.two_sided else (-1 if self.at_least else 1,)

    def at_the_scale_of(self, claimed: float) -> "Rate":
        """Where no change at all would break the claim, a pass has to rule that out."""
        growth = -claimed if self.toward_zero else claimed
        is_at_stake = any(side * growth < -_NO_EXPONENT for side in self.sides)
        return replace(self, margin=min(self.reach, abs(claimed))) if is_at_stake else self

    def finding(self, verdict: Verdict | None, detail: str) -> Finding:
        """With no slope in it yet."""
        return Finding(
            name=f"rate in {self.variable}",
            verdict=verdict,
            basis=Basis.MEASURED,
            detail=detail,
            evidence=Exponent(
                variable=self.variable,
                toward="zero" if self.toward_zero else "infinity",
                two_sided=self.two_sided,
                tolerance=self.tolerance,
                margin=self.reach,
            ),
        )


def rate_trial(x: ArrayLike, samples: ArrayLike, bound: ArrayLike, rate: Rate) -> Trial | Finding:
    """Compares the slope of log E[samples] (repeats, points) with that of log `bound`."""
    grid, measured, bounds = (np.asarray(array, float) for array in (x, samples, bound))
    if len(set(grid)) < len(grid) or (grid <= 0).any():
        raise ValueError("A grid needs distinct, positive values.")
    if problem := _why_no_grid(grid, bounds) or why_unusable(measured, needs_logarithm=True):
        return rate.finding(Verdict.INCONCLUSIVE, problem)
    return grid_trial(Grid(grid), Measurements.of_grid(measured), bounds, rate)


def grid_trial(grid: Grid, measured: Measurements, bound: Array, rate: Rate) -> Trial | Finding:
    """The same for any design. `bound` has a value for each point."""
    problem = _why_no_grid(grid.levels, bound) or why_no_slope(grid, measured, rate.variable)
    if not problem and (bound <= 0).all() and not rate.at_least:
        return _bound_not_positive(measured, rate)
    if not problem and (bound <= 0).any():
        problem = "a bound of 0 or less has no rate; narrow the grid"
    if problem:
        return rate.finding(Verdict.INCONCLUSIVE, problem)
    assert grid.weights is not None
    log_bound, sign = np.log(bound), -1 if rate.toward_zero else 1
    claimed = float(log_bound @ grid.weights)
    if not _is_heading_for_a_constant(grid, log_bound, claimed, rate):
        rate = rate.at_the_scale_of(claimed)
    growth = grid.slopes(measured, log_bound, toward_zero=rate.toward_zero)
    bent = list(bends(grid, measured, log_bound, rate.reach, toward_zero=rate.toward_zero))
    sides = []
    for side in rate.sides:
        slack, trend, turns = 0.0, growth, bent
        if rate.eventual_exponent is not None:
            # The bound's own bend is known exactly, so only the measurement's is extrapolated.
            slack = max(0.0, side * sign * (rate.eventual_exponent - claimed))
            line = (claimed + side * sign * slack) * grid.log_x
            trend = grid.slopes(measured, line, toward_zero=rate.toward_zero)
            turns = list(bends(grid, measured, line, rate.reach, toward_zero=rate.toward_zero))
        levelling = _levels_off(trend.times(side), rate.tolerance)
        sides.append(_one_side(growth.times(side), rate, slack, levelling))
        is_eased = any(_eases(bend, side * sign, rate.tolerance) for bend in turns)
        # Noise can mimic a break, so a break spares a claim its fail but earns it no pass.
        if is_eased and sides[-1].p_value <= error_budget():
            sides[-1] = _Side(1.0, _LEVELLING, ())
        for bend in bent:
            worse = min(side * sign * bend.departure, side * sign * bend.slope - slack)
            if rate.two_sided or (bend.is_late and worse > 0.4 * rate.reach):
                sides[-1] = sides[-1]._replace(doubt=bent_words(bend))
                break
    if rate.two_sided and not bent:
        misfit = grid.residuals(np.log(measured.means) - log_bound).values
        if stray := why_no_power(grid, measured, misfit, rate.reach):
            sides[0] = sides[0]._replace(doubt=stray)
    excess = growth.overall.times(sign)
    fitted = replace(excess, value=claimed + excess.value)
    found = _compared(rate, fitted, claimed, grid.shown(measured, bound))
    if measured.units < FEWEST_REPEATS:
        return _doubted(found, f"but there are fewer than {FEWEST_REPEATS} seeds; use more")
    trial = _trial(found, sides)
    return _without_noise(trial, found, rate) if measured.alone.all() else trial


def _is_heading_for_a_constant(grid: Grid, log_bound: Array, claimed: float, rate: Rate) -> bool:
    """As 1 + 1/n is. It has a slope on the grid, and yet a flat measurement obeys it."""
    far = rate.eventual_exponent
    if far is None:
        late = grid.weights_at_end(1 / 2, is_low=rate.toward_zero)
        return late is not None and abs(float(late @ log_bound)) < 0.4 * abs(claimed)
    return far * claimed <= 0 or abs(far) < 0.1 * abs(claimed)


def bent_words(bend: Bend) -> str:
    return (
        f"but it is no single power: on the {bend.stretch} the exponent differs by "
        f"{bend.departure:+.2g}; narrow the range, or allow for a floor"
    )


def _without_noise(trial: Trial, found: Finding, rate: Rate) -> Trial | Finding:
    """A table with no noise is judged by its last orders, since its scatter is only its bend."""
    fit = found.evidence
    assert isinstance(fit, Exponent)
    if (order := settling_order(fit.points)) is None:
        return trial
    before, end = fit.points[-2:]
    claimed = math.log(end.bound / before.bound) / math.log(end.x / before.x)
    found = replace(
        found,
        detail=f"there is no noise, and the exponent in {rate.variable} between neighbouring rows "
        f"settles at {claimed + order.last:+z.2f}, where {claimed:+z.2f} is claimed",
    )
    sign, near = -1 if rate.toward_zero else 1, min(max(rate.tolerance, 0.01), rate.reach / 2)
    excesses = [(side * sign * order.last, side * sign * order.limit) for side in rate.sides]
    if all(limit <= near for _, limit in excesses):
        if all(last < rate.reach / 2 for last, _ in excesses):
            return replace(found, marks=(Mark.TIGHT if abs(order.limit) <= near else Mark.LOOSE,))
        return _doubted(found, "and is still on its way there; extend the grid")
    far = 0 if rate.eventual_exponent is None else abs(rate.eventual_exponent - claimed)
    least = rate.tolerance + POWER_MARGIN + far
    if order.steps > 4 and any(limit > least and last > least for last, limit in excesses):
        return replace(found, verdict=Verdict.FAIL)
    return trial


def exponent_trial(
    fitted: Estimate, claimed: float, points: list[Point], rate: Rate, doubt: str | None
) -> Trial:
    """For an exponent that was estimated some other way. It is tested from both sides."""
    excess, unknown = replace(fitted, value=fitted.value - claimed), Estimate(0, math.inf, 1)
    sides = [_one_side(Slopes(excess.times(x), unknown, unknown), rate, 0, False) for x in (1, -1)]
    if doubt:
        sides[0] = sides[0]._replace(doubt=doubt)
    points = [replace(point, bound=point.x**claimed) for point in points]
    return _trial(_compared(rate, fitted, claimed, points), sides)


def with_fit(finding: Finding, fitted: Estimate, points: list[Point]) -> Finding:
    assert isinstance(finding.evidence, Exponent)
    interval = fitted.interval if math.isfinite(fitted.standard_error) else None
    evidence = replace(finding.evidence, fitted=fitted.value, interval=interval)
    return replace(finding, evidence=replace(evidence, points=tuple(points)))


def _compared(rate: Rate, fitted: Estimate, claimed: float, points: list[Point]) -> Finding:
    """The constant is the best that covers the first half of the points."""
    points = points[:: -1 if rate.toward_zero else 1]
    calibrated = (len(points) + 1) // 2
    ratios = [point.measured / point.bound for point in points[:calibrated]]
    constant = min(ratios) if rate.at_least else max(ratios)
    scaled = [
        replace(point, bound=constant * point.bound, held_out=index >= calibrated)
        for index, point in enumerate(points)
    ]
    detail = (
        f"the exponent in {rate.variable} is {fitted.value:+z.2f}, where {claimed:+z.2f} is claimed"
    )
    found = with_fit(rate.finding(Verdict.PASS, detail), fitted, scaled)
    assert isinstance(found.evidence, Exponent)
    return replace(found, evidence=replace(found.evidence, claimed=claimed, constant=constant))


def _doubted(found: Finding, doubt: str) -> Finding:
    detail = f"{found.detail}, {doubt}"
    return replace(found, verdict=Verdict.INCONCLUSIVE, detail=detail, is_noisy=doubt == _NOISY)


def _trial(found: Finding, sides: list["_Side"]) -> Trial:
    doubts = sorted(filter(None, (side.doubt for side in sides)), key=lambda x: x == _NOISY)
    doubt = next(iter(doubts), None)
    marks = sides[0].marks if len(sides) == 1 else ()
    return Trial(
        p_value=min(side.p_value for side in sides),
        if_refuted=replace(found, verdict=Verdict.FAIL),
        otherwise=_doubted(found, doubt) if doubt else replace(found, marks=marks),
    )


class _Side(NamedTuple):
    p_value: float
    doubt: str | None  # why it is no pass, even if it is not refuted
    marks: tuple[Mark, ...]


def _one_side(growth: Slopes, rate: Rate, slack: float, levelling: bool) -> _Side:
    """`growth` is that of measured/bound, signed so that positive is worse than claimed."""
    excess, tolerance = growth.overall, rate.tolerance
    spared = excess.value > tolerance and (levelling or excess.value <= tolerance + slack)
    if growth.bend.surely_above(0) and growth.late.surely_above(tolerance + slack):
        doubt = "but it worsens at the end of the grid; extend the grid"
    elif excess.surely_below(rate.reach):
        doubt = None
    elif spared and excess.value >= rate.reach:  # within the margin, repeats alone would settle it
        doubt = _LEVELLING
    elif excess.surely_above(rate.reach) and excess.value <= tolerance + rate.reach:
        doubt = f"which is beyond the margin of {rate.reach:.2g}; lower the tolerance to fail it"
    else:
        doubt = _NOISY
    p_value = 1.0 if levelling else excess.p_above(tolerance + slack)
    return _Side(p_value, doubt, _marks(excess, tolerance, spared))


def _levels_off(growth: Slopes, tolerance: float) -> bool:
    """Is the growth slowing, at a pace that ends it within one more length of the grid?"""
    return growth.bend.surely_below(0) and growth.late.value + 2 * growth.bend.value <= tolerance


def _eases(bend: Bend, sign: int, allowed: float) -> bool:
    """As in a law that breaks, and obeys the claim after the break."""
    is_slowing = bend.stretch == SECOND_HALF and sign * bend.departure < 0
    return is_slowing and sign * bend.slope <= allowed


def _marks(excess: Estimate, tolerance: float, spared: bool) -> tuple[Mark, ...]:
    if spared:
        return (Mark.LEVELLING,)
    if excess.surely_below(-tolerance):
        return (Mark.LOOSE,)
    return (Mark.TIGHT,) if abs(excess.value) <= tolerance else ()


def _why_no_grid(levels: Array, bounds: Array) -> str | None:
    if len(levels) < FEWEST_POINTS:
        return f"fewer than {FEWEST_POINTS} points meet the hypotheses; widen the grid"
    if not np.isfinite(bounds).all():
        return "the bound is not a finite real number on the whole grid; narrow the grid"
    return None


def why_no_slope(grid: Grid, measured: Measurements, variable: str) -> str | None:
    if grid.weights is None:
        return f"{variable} moves in step with another variable; vary it with the others fixed"
    if not measured.is_positive:
        return "a mean is not clearly positive, so it has no logarithm; use more seeds"
    return None


def _bound_not_positive(measured: Measurements, rate: Rate) -> Trial:
    """No constant lifts a bound of 0 above a positive measurement."""
    error = float(np.mean(measured.standard_errors / measured.means))
    size = Estimate(
        1, error if measured.units >= FEWEST_REPEATS else math.inf, max(measured.units - 1, 1)
    )
    detail = "the bound is 0 or less where the measurement is positive"
    return Trial(
        size.p_above(0),
        rate.finding(Verdict.FAIL, detail),
        rate.finding(Verdict.INCONCLUSIVE, f"{detail} but noisy; use more seeds"),
    )
