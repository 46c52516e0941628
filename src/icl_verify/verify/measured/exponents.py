"""Fits the exponents of one group of rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from icl_verify.verify.measured.curves import (
    Curve,
    least_squares_curve,
    robust_curve,
    settings_of,
    spread_of,
)
from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.estimates import Estimate
from icl_verify.verify.measured.grid import Grid
from icl_verify.verify.measured.laws import Law, OffsetLaw
from icl_verify.verify.measured.measurements import Measurements
from icl_verify.verify.measured.robust import fit_robustly
from icl_verify.verify.measured.scaling import why_no_slope
from icl_verify.verify.results.finding import Point
from icl_verify.verify.results.rules import FEWEST_POINTS, FEWEST_REPEATS

_LEAST_SPAN = 10  # the largest x over the smallest
_FAR_OFF = 5  # robust standard deviations
_FEWEST_FOR_STRAYS = 20


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """The exponent in one variable. `slope` is None if there is a `problem` with the rows."""

    variable: str
    grid: Grid
    slope: Estimate | None = None
    points: list[Point] = field(default_factory=list)
    problem: str = ""
    warnings: list[str] = field(default_factory=list)
    law: str | None = None
    offset: float | None = None
    is_rough: bool = False  # the offset and the exponent are hard to tell apart
    curve: Curve | None = None  # unless it is the plain slope of the logarithms
    distrust: str = ""  # why it can neither pass nor fail


def fit_exponents(
    design: Design, y: str, tolerance: float, *, offset: bool, robust: bool = False
) -> list[Fitted]:
    blanks = [Fitted(variable=name, grid=design.grid(name)) for name in design.variables]
    least = FEWEST_POINTS if offset else 2
    for name, grid in ((blank.variable, blank.grid) for blank in blanks):
        problem = why_no_slope(grid, design.measured, name)
        if len(grid.levels) < least:
            problem = f"it needs {least} values of {name}, and has {len(grid.levels)}"
        elif offset and len(grid.x) <= 2 * len(blanks) + design.is_scattered:
            problem = "there are too few points to fit an offset too; add more"
        if problem:
            return [replace(blank, problem=problem, warnings=[problem]) for blank in blanks]
    if offset or robust:
        curve = (robust_curve if robust else least_squares_curve)(design, offset=offset)
        fits = list(_of_a_curve(curve, design, y, blanks, tolerance))
    else:
        fits = list(_plain(design, y, blanks, tolerance))
    if design.is_scattered and not robust:
        fits = _beside_strays(fits, design, tolerance)
    return [
        replace(fit, warnings=[*_short(design, fit.grid, fit.variable), *fit.warnings])
        for fit in fits
    ]


def _plain(design: Design, y: str, blanks: list[Fitted], tolerance: float) -> Iterator[Fitted]:
    measured = design.measured
    slopes = [(blank, blank.grid.slopes(measured)) for blank in blanks]
    level = np.log(measured.means).mean() - sum(
        slope.overall.value * blank.grid.log_x.mean() for blank, slope in slopes
    )
    law = f"{y} = {_term(level, [(blank.variable, x.overall.value) for blank, x in slopes])}"
    for blank, slope in slopes:
        warnings = []
        if _bends(slope.bend, tolerance):
            late = slope.late.value
            warnings.append(
                f"the points bend away from a power law: the exponent in {blank.variable} goes "
                f"from {late - slope.bend.value:+z.2f} to {late:+z.2f}; "
                "try --offset, or a shorter range"
            )
        points = blank.grid.shown(measured)
        yield replace(blank, slope=slope.overall, points=points, warnings=warnings, law=law)


def _of_a_curve(
    curve: Curve, design: Design, y: str, blanks: list[Fitted], tolerance: float
) -> Iterator[Fitted]:
    law = curve.law
    text = f"{y} = {_written(law, list(design.variables))}"
    for at, blank in enumerate(blanks):
        name, slope, warnings = blank.variable, curve.exponent(at), []
        if _bends(blank.grid.slopes(curve.measured, law.log_values).bend, tolerance):
            warnings.append(f"the points bend away from this law in {name}; narrow the range")
        fit = replace(blank, slope=slope, warnings=warnings, law=text, curve=curve)
        if not isinstance(law, OffsetLaw):
            yield replace(fit, points=blank.grid.shown(design.measured))
            continue
        low, high = slope.interval
        if is_rough := not high - low < abs(slope.value) + 2 * tolerance:
            warnings.append(
                f"the offset and the exponent in {name} are hard to tell apart, so the "
                "interval is rough; extend the range"
            )
        points = _term_alone(law, at, blank.grid, design.measured)
        yield replace(fit, points=points, offset=law.offset, is_rough=is_rough)


def _written(law: Law, names: list[str]) -> str:
    powers = list(zip(names, law.exponents.tolist(), strict=True))
    shifts = law.exponents * law.centre
    if not isinstance(law, OffsetLaw):
        return _term(law.parameters[-1] - shifts.sum(), powers)
    parts = [range(len(names))] if law.is_product else [[at] for at in range(len(names))]
    text = f"{law.offset:.4g}"
    for scale, part in zip(law.scales, parts, strict=True):
        level = math.log(abs(scale) or 1e-300) - sum(shifts[at] for at in part)
        text += f" {'-' if scale < 0 else '+'} {_term(level, [powers[at] for at in part])}"
    return text


def _term_alone(law: OffsetLaw, at: int, grid: Grid, measured: Measurements) -> list[Point]:
    """What is left of y for one variable's term, drawn where the others are at their mean."""
    place = 0 if law.is_product else at
    term = law.terms[:, place]
    along = abs(law.scales[place]) * np.exp(law.logs[:, at] * law.exponents[at])
    surplus = measured.means - np.exp(law.log_values)
    left = along * (1 + surplus / np.where(term == 0, np.inf, term))
    if measured.alone.all():
        return grid.binned(left, None)
    return grid.binned(left, measured.standard_errors * along / np.maximum(np.abs(term), 1e-300))


def _beside_strays(fits: list[Fitted], design: Design, tolerance: float) -> list[Fitted]:
    """An exponent that a few stray rows have moved decides nothing."""
    y, curve = design.values, fits[0].curve
    misfit = curve.law.misfit(y) if curve else fits[0].grid.residuals(np.log(y)).values
    far = np.count_nonzero(np.abs(misfit) > _FAR_OFF * spread_of(misfit))
    if not far or len(y) < (0 if curve else _FEWEST_FOR_STRAYS):
        return fits
    row = np.argmax(np.abs(misfit))
    place = ", ".join(f"{name} = {x[row]:.4g}" for name, x in design.variables.items())
    warning = f"{far} of the points lie far from the fit and pull on it; the worst is at {place}"
    fits = [replace(fits[0], warnings=[warning, *fits[0].warnings]), *fits[1:]]
    if not _FEWEST_FOR_STRAYS <= len(y) <= 200 * far:
        return fits
    law = fit_robustly(settings_of(design), y, offset=curve is not None)
    return [
        replace(fit, distrust=f"stray rows have moved it from {other:+z.2f}; use fit --robust")
        if fit.slope and abs(fit.slope.value - other) > max(tolerance, fit.slope.standard_error)
        else fit
        for fit, other in zip(fits, law.exponents.tolist(), strict=True)
    ]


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
