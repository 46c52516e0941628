"""Fits the exponents of one group of rows, and tests them against what is expected."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from icl_verify.verify.measured.design import Design, heads_for_zero
from icl_verify.verify.measured.estimates import Estimate
from icl_verify.verify.measured.grid import Grid
from icl_verify.verify.measured.measurements import Measurements
from icl_verify.verify.measured.scaling import (
    Rate,
    exponent_trial,
    grid_trial,
    why_no_slope,
    with_fit,
)
from icl_verify.verify.results.finding import Exponent, Finding, Point, Verdict
from icl_verify.verify.results.rules import FEWEST_POINTS, FEWEST_REPEATS, Trial, amend

if TYPE_CHECKING:
    from icl_verify.verify.measured.offset import OffsetLaw

_LEAST_SPAN = 10  # the largest x over the smallest
_FAR_OFF = 5  # robust standard deviations


@dataclass(frozen=True)
class Fitted:
    """One exponent. Its test has no verdict if nothing was expected of it."""

    test: Trial | Finding
    warnings: list[str] = field(default_factory=list)
    law: str | None = None
    offset: float | None = None


def fit_exponents(
    design: Design, y: str, expected: Mapping[str, float], tolerance: float, *, offset: bool
) -> list[Fitted]:
    rates = [
        Rate(
            variable=name, toward_zero=bool(heads_for_zero(x)), two_sided=True, tolerance=tolerance
        )
        for name, x in design.variables.items()
    ]
    grids = [design.grid(each.variable) for each in rates]
    least = FEWEST_POINTS if offset else 2
    for rate, grid in zip(rates, grids, strict=True):
        problem = why_no_slope(grid, design.measured, rate.variable)
        if len(grid.levels) < least:
            problem = f"it needs {least} values of {rate.variable}, and has {len(grid.levels)}"
        elif offset and len(grid.x) <= 2 * len(rates) + design.is_scattered:
            problem = "there are too few points to fit an offset too; add more"
        if problem:
            return [
                Fitted(each.finding(Verdict.INCONCLUSIVE if expected else None, problem), [problem])
                for each in rates
            ]
    fitted = (_with_offset if offset else _plain)(design, y, expected, rates, grids)
    return [
        replace(each, warnings=[*_short(design, grid, rate.variable), *each.warnings])
        for each, rate, grid in zip(fitted, rates, grids, strict=True)
    ]


def _unjudged(rate: Rate, slope: Estimate, points: list[Point]) -> Finding:
    detail = f"the exponent in {rate.variable} is {slope.value:+z.3f}"
    return with_fit(rate.finding(None, detail), slope, points)


def _plain(
    design: Design, y: str, expected: Mapping[str, float], rates: list[Rate], grids: list[Grid]
) -> Iterator[Fitted]:
    measured = design.measured
    slopes = [grid.slopes(measured) for grid in grids]
    powers = [(rate.variable, each.overall.value) for rate, each in zip(rates, slopes, strict=True)]
    level = np.log(measured.means).mean() - sum(
        power * grid.log_x.mean() for (_, power), grid in zip(powers, grids, strict=True)
    )
    law = f"{y} = {_term(level, powers)}"
    for rate, grid, slope in zip(rates, grids, slopes, strict=True):
        name, warnings = rate.variable, []
        if _bends(slope.bend, rate.tolerance):
            late = slope.late.value
            warnings.append(
                f"the points bend away from a power law: the exponent in {name} goes from "
                f"{late - slope.bend.value:+z.2f} to {late:+z.2f}; "
                "try --offset, or a shorter range"
            )
        test: Trial | Finding = _unjudged(rate, slope.overall, grid.shown(measured))
        if name in expected and len(grid.levels) < FEWEST_POINTS:
            assert isinstance(test, Finding)
            detail = f"{test.detail}, but a verdict needs {FEWEST_POINTS} values of it; add one"
            test = replace(test, verdict=Verdict.INCONCLUSIVE, detail=detail)
        elif name in expected:
            centred = grid.log_x - (
                grid.log_x.mean() if np.abs(grid.log_x * expected[name]).max() > 300 else 0
            )
            test = grid_trial(grid, measured, np.exp(centred * expected[name]), rate)
        yield Fitted(test, warnings, law)


def _with_offset(
    design: Design, y: str, expected: Mapping[str, float], rates: list[Rate], grids: list[Grid]
) -> Iterator[Fitted]:
    from icl_verify.verify.measured.offset import (  # slow to import
        exponent_estimates,
        fit_offset_law,
    )

    measured, names = design.measured, [each.variable for each in rates]
    law = fit_offset_law(np.stack([each.x for each in grids], 1), measured.means)
    text = f"{y} = {_written(law, names, grids)}"
    estimates = exponent_estimates(law, measured)
    for at, (rate, grid, slope) in enumerate(zip(rates, grids, estimates, strict=True)):
        points = _term_alone(law, at, grid, measured)
        warnings = [] if at else list(_strays(law, design))
        if _bends(grid.slopes(measured, np.log(law.values)).bend, rate.tolerance):
            warnings.append(
                f"the points bend away from this law in {rate.variable}; narrow the range"
            )
        low, high = slope.interval
        is_loose = not high - low < abs(slope.value) + 2 * rate.tolerance
        if is_loose:
            warnings.append(
                f"the offset and the exponent in {rate.variable} are hard to tell apart, so the "
                "interval is rough; extend the range"
            )
        test: Trial | Finding = _unjudged(rate, slope, points)
        if rate.variable in expected:
            test = exponent_trial(slope, expected[rate.variable], points, rate)
            if is_loose or measured.units < FEWEST_REPEATS:
                detail = f"{test.if_refuted.detail}, which is too uncertain to judge; add data"
                test = replace(test.if_refuted, verdict=Verdict.INCONCLUSIVE, detail=detail)
        yield Fitted(amend(test, _less_offset), warnings, text, law.offset)


def _written(law: "OffsetLaw", names: list[str], grids: list[Grid]) -> str:
    powers = list(zip(names, law.exponents.tolist(), strict=True))
    shifts = [power * grid.log_x.mean() for (_, power), grid in zip(powers, grids, strict=True)]
    parts = [range(len(names))] if law.is_product else [[at] for at in range(len(names))]
    text = f"{law.offset:.4g}"
    for scale, part in zip(law.scales, parts, strict=True):
        level = math.log(abs(scale) or 1e-300) - sum(shifts[at] for at in part)
        text += f" {'-' if scale < 0 else '+'} {_term(level, [powers[at] for at in part])}"
    return text


def _term_alone(law: "OffsetLaw", at: int, grid: Grid, measured: Measurements) -> list[Point]:
    """What is left of y for one variable's term, drawn where the others are at their mean."""
    place = 0 if law.is_product else at
    term = law.terms[:, place]
    along = abs(law.scales[place]) * np.exp(law.logs[:, at] * law.exponents[at])
    left = along * (1 + (measured.means - law.values) / np.where(term == 0, np.inf, term))
    if measured.alone.all():
        return grid.binned(left, None)
    return grid.binned(left, measured.standard_errors * along / np.maximum(np.abs(term), 1e-300))


def _strays(law: "OffsetLaw", design: Design) -> Iterator[str]:
    distance = np.abs(law.misfit(design.measured.means))
    far = np.count_nonzero(distance > _FAR_OFF * (1.48 * np.median(distance) + 1e-9))
    if far and design.is_scattered:
        row = np.argmax(distance)
        place = ", ".join(f"{name} = {x[row]:.4g}" for name, x in design.variables.items())
        yield f"{far} of the points lie far from the fit and pull on it; the worst is at {place}"


def _less_offset(finding: Finding) -> Finding:
    assert isinstance(finding.evidence, Exponent)
    return replace(finding, evidence=replace(finding.evidence, less_offset=True))


def _bends(bend: Estimate, tolerance: float) -> bool:
    """At the level of the intervals that are shown: a warning accuses nobody."""
    low, high = bend.interval
    return low * high > 0 and abs(bend.value) > 2 * tolerance


def _term(level: float, powers: list[tuple[str, float]]) -> str:
    factor = f"{math.exp(level):.4g}" if abs(level) < 700 else f"exp({level:.4g})"
    return "·".join([factor, *(f"{name}^{power:z.3f}" for name, power in powers)])


def _short(design: Design, grid: Grid, name: str) -> Iterator[str]:
    if (span := grid.levels[-1] / grid.levels[0]) < _LEAST_SPAN * (1 - 1e-9):
        yield (
            f"{name} spans only a factor of {span:.3g}, less than one decade, where any smooth "
            "curve looks like a power law; widen the range"
        )
    if design.measured.units < FEWEST_REPEATS and design.unit is not None:
        yield f"there are fewer than {FEWEST_REPEATS} seeds; use more, or --unit none"
