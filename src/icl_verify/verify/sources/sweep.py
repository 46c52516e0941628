"""A path through a statement's symbols, along which its bound is compared with measurements."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sympy import Expr, Rational, Symbol, sympify

from icl_verify.theory.claims import AtLeastOrder, SameOrder
from icl_verify.theory.maths.evaluation import Point, exact
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.scaling import LEAST_COUNT, LOOK_AHEAD, Rate, rate_trial
from icl_verify.verify.results.finding import Exponent, Finding, Mark, Role
from icl_verify.verify.results.rules import Trial, amend, excused


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """`variable` runs over `grid`. Each of the `others` is a number or a formula in it."""

    name: str
    variable: Symbol
    grid: Sequence[float]
    others: Mapping[Symbol, Expr | float]
    toward_zero: bool = False
    role: Role = Role.DECIDING
    lower_estimate: bool = False
    gap: str | None = None

    def point(self, x: float | Rational) -> Point:
        at = {self.variable: exact(x)}
        return {symbol: _exact(value).xreplace(at) for symbol, value in self.others.items()} | at


def _exact(value: Expr | float) -> Expr:
    return exact(value) if isinstance(value, int | float) else sympify(value, strict=True)


def sweep_trial(
    statement: Statement, sweep: Sweep, measure: Callable[[Point], Array], *, subject: str = ""
) -> Trial | Finding:
    """`measure` gives the independent repeats at a point. Points outside are skipped."""
    points = {x: sweep.point(x) for x in sweep.grid}
    grid = [x for x in sweep.grid if not statement.broken_hypotheses(points[x])]
    samples = [measure(points[x]) for x in grid]
    rate = Rate(
        variable=sweep.variable.name,
        toward_zero=sweep.toward_zero,
        two_sided=isinstance(statement.formula, SameOrder),
        at_least=isinstance(statement.formula, AtLeastOrder),
        eventual_exponent=_eventual_exponent(statement, sweep),
    )
    trial = rate_trial(
        grid,
        np.stack(samples, axis=1) if grid else np.empty((0, 0)),
        [_bound_at(statement, points[x]) for x in grid],
        rate,
    )
    moving = [each for each in statement.up_to_logs if len({points[x].get(each) for x in grid}) > 1]
    if moving:
        trial = excused(trial, f"a hidden power of log {moving[0]} could explain that")
    elif grid and sweep.variable.is_integer and max(grid) < LEAST_COUNT:
        trial = excused(trial, f"a rate is a limit; extend the grid to {LEAST_COUNT}")
    fixed = {
        symbol.name: f"{value:g}" if isinstance(value, int | float) else as_text(value)
        for symbol, value in sweep.others.items()
        if symbol != sweep.variable and symbol in statement.symbols
    }
    outside = tuple(x for x in sweep.grid if x not in grid)

    def describe(finding: Finding) -> Finding:
        assert isinstance(finding.evidence, Exponent)
        return replace(
            finding,
            name=sweep.name,
            subject=subject,
            role=sweep.role,
            gap=sweep.gap,
            marks=finding.marks + (Mark.LOWER_ESTIMATE,) * sweep.lower_estimate,
            evidence=replace(finding.evidence, fixed=fixed, outside=outside),
        )

    return amend(trial, describe)


def _bound_at(statement: Statement, point: Point) -> float:
    value = statement.bound.xreplace(dict.fromkeys(statement.constants, 1) | point)
    value = sympify(value).evalf(30)
    if value.free_symbols:
        raise ValueError(f"The sweep gives no value to {value.free_symbols}.")
    return float(value) if value.is_real else math.nan


def _eventual_exponent(statement: Statement, sweep: Sweep) -> float | None:
    """Read even past a hypothesis such as d < t, since t may grow too."""
    near = (
        exact(min(sweep.grid)) / LOOK_AHEAD
        if sweep.toward_zero
        else exact(max(sweep.grid)) * LOOK_AHEAD
    )
    points = [sweep.point(near), sweep.point(2 * near)]
    first, second = (_bound_at(statement, point) for point in points)
    return math.log2(second / first) if first > 0 and second > 0 else None
