"""Guards for a test suite. Only a pass passes: an inconclusive result fails the test too."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sympy import Expr, Symbol, oo

from icl_verify import api
from icl_verify.errors import InputError
from icl_verify.settings import TOLERANCE
from icl_verify.theory import AtLeast, AtLeastOrder, AtMost, AtMostOrder, Claim, Statement
from icl_verify.theory.language.names import read_formula
from icl_verify.verify import Finding, Referee, Report, Verdict
from icl_verify.verify.check import Setup
from icl_verify.verify.judge import judge
from icl_verify.verify.measured.design import Design, heads_for_zero
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.exponents import fit_exponents
from icl_verify.verify.measured.observed import Measured, Observed
from icl_verify.verify.measured.power_law import PowerLaw, power_law
from icl_verify.verify.numeric.floats import approximate
from icl_verify.verify.render.plain import explain
from icl_verify.verify.results.rules import decide, reasons
from icl_verify.verify.source import Source
from icl_verify.verify.sources.sheet import Sheet
from icl_verify.verify.sources.table import from_sheet

__all__ = ["assert_bound", "assert_scaling", "assert_verified"]

Values = ArrayLike | Callable[[Any, int], Any]

_SEEDS = 8
_X, _Y, _BOUND = map(Symbol, ("x", "y", "bound"))


def assert_scaling(
    x: ArrayLike,
    y: Values,
    exponent: float,
    *,
    tolerance: float = TOLERANCE,
    seeds: int | Iterable[int] = _SEEDS,
    offset: bool = False,
) -> Finding:
    """The mean of y goes as x ** exponent: no faster and no slower.

    `y` has a value for each x, or a row of them for each seed, or is a function y(x, seed), which
    is called with each of `seeds`. With `offset`, y may level off at a constant.
    """
    __tracebackhide__ = True
    design = _design(x, y, seeds)
    fits = fit_exponents(design, "y", tolerance, offset=offset)
    source = PowerLaw(design=design, fits=fits, tolerance=tolerance)
    return _require_pass(power_law("The law", {"x": float(exponent)}), source)


def assert_bound(
    x: ArrayLike,
    y: Values,
    bound: str | Expr | ArrayLike | Callable[[Any], Any],
    *,
    constant: float | None = None,
    at_least: bool = False,
    toward_zero: bool | None = None,
    tolerance: float = TOLERANCE,
    seeds: int | Iterable[int] = _SEEDS,
) -> Finding:
    """The mean of y is at most a constant times the bound, or with `at_least`, at least that.

    `bound` is a formula in one name, such as "log(n)/n", a function of x, or its values. With a
    `constant` the sizes are compared. Without, the rates are, as x grows or goes `toward_zero`.
    """
    __tracebackhide__ = True
    design = _design(x, y, seeds)
    limits = np.resize(_bound_values(x, bound), len(design.values))
    if constant is not None:
        return _assert_size(design, constant * limits, at_least)
    toward_zero = heads_for_zero(design.variables["x"]) if toward_zero is None else toward_zero
    if toward_zero is None:
        raise InputError("x lies on both sides of 1. Say where it is headed: toward_zero=False.")
    claim = (AtLeastOrder if at_least else AtMostOrder)(_Y, _BOUND)
    statement = Statement(
        label="The bound", title="", claim=claim, limits={_X: 0 if toward_zero else oo}
    )
    source = _Guarded(design=design, bound=limits, tolerance=tolerance)
    return _require_pass(statement, source)


def assert_verified(
    statement: Statement | Report | str | Path,
    *,
    conditional: bool = False,
    referee: Referee | None = None,
    **options: Any,
) -> list[Report]:
    """A statement, a built-in label, a report, or every claim in a .toml or .py file passes.

    A conditional pass counts only with `conditional`. `options` are those of a new Referee; give
    one `referee` to several tests for them to share their experiments.
    """
    __tracebackhide__ = True
    if isinstance(statement, Report):
        reports = [statement]
    elif not isinstance(statement, Statement) and Path(statement).suffix.lower() in (
        ".toml",
        ".py",
    ):
        reports = api.check(statement, **options)
    elif referee and options:
        raise InputError(f"Give {next(iter(options))} to the Referee itself.")
    else:
        label = statement if isinstance(statement, Statement) else str(statement)
        reports = [(referee or Referee(**options)).judge(label)]
    faults = []
    for report in reports:
        if report.verdict is not Verdict.PASS:
            faults.append("\n".join([report.headline, *map(explain, reasons(report.findings))]))
        elif report.conditional and not conditional:
            faults.append(
                f"{report.headline}\nTo accept a conditional pass, give conditional=True."
            )
    if faults:
        raise AssertionError("\n\n".join(faults))
    return reports


@dataclass(frozen=True, eq=False, kw_only=True)
class _Guarded(Measured):
    """A guard's rows. Its bound is known only by its values, so it is a column too."""

    design: Design
    bound: Array
    tolerance: float

    def observed(self, statement: Statement, claim: Claim) -> Observed:
        return Observed(
            statement=statement,
            columns={_X: self.design.variables["x"], _Y: self.design.values, _BOUND: self.bound},
            row_numbers=np.arange(len(self.bound)) + 1,
            variables=[_X],
            unit=self.design.unit,
            tolerance=self.tolerance,
            is_path=True,
        )


def _require_pass(statement: Statement, source: Source) -> Finding:
    __tracebackhide__ = True
    findings = [
        replace(found, name="rate in x") for found in judge(statement, [source], Setup()).findings
    ]
    if decide(findings)[0] is not Verdict.PASS:
        raise AssertionError("\n".join(map(explain, reasons(findings))))
    return findings[0]


def _assert_size(design: Design, limits: Array, at_least: bool) -> Finding:
    __tracebackhide__ = True
    if not np.isfinite(limits).all():
        raise InputError("The bound is not a finite number at every x. Narrow the grid.")
    columns = {"x": design.variables["x"], "y": design.values, "bound": limits}
    sheet = Sheet.of_columns(columns if design.unit is None else columns | {"seed": design.unit})
    claim = (AtLeast if at_least else AtMost)(_Y, _BOUND)
    statement = Statement(
        label="The bound", title="", claim=claim, assuming={"": _X > 0}, limits={_X: oo}
    )
    source = from_sheet(statement, sheet, None, TOLERANCE)
    referee = Referee(checks={statement.label: lambda statement, setup: [source]})
    # The guard is about the mean, which is the one condition that such a pass can have.
    return assert_verified(statement, conditional=True, referee=referee)[0].findings[0]


def _bound_values(x: ArrayLike, bound: Any) -> Array:
    grid = np.asarray(x, float)
    if isinstance(bound, str):
        bound = read_formula(bound)
    if isinstance(bound, Expr):
        if len(bound.free_symbols) > 1:
            raise InputError(f"The bound {bound} has several variables. Put in all but one.")
        bound = approximate(bound, dict.fromkeys(bound.free_symbols, grid))
    elif callable(bound):
        bound = [bound(size) for size in np.asarray(x).tolist()]
    values = np.asarray(bound, float)
    if values.shape not in ((), grid.shape):
        raise InputError(f"The bound has {values.size} values, and x has {grid.size}.")
    return np.broadcast_to(values, grid.shape)


def _design(x: ArrayLike, y: Values, seeds: int | Iterable[int]) -> Design:
    __tracebackhide__ = True
    grid = np.asarray(x, float)
    if grid.ndim != 1 or not grid.size or not (np.isfinite(grid) & (grid > 0)).all():
        raise InputError("x must be a flat sequence of positive numbers.")
    if callable(y):
        repeats: Sequence[int] = range(seeds) if isinstance(seeds, int) else list(seeds)
        y = [[float(y(size, seed)) for size in np.asarray(x).tolist()] for seed in repeats]
    values = np.asarray(y, float)
    if values.ndim == 2 and values.shape[1] != grid.size:
        values = values.T
    if values.ndim not in (1, 2) or values.shape[-1] != grid.size or not values.size:
        raise InputError(
            f"x has {grid.size} values, so y needs that many, or a row of that many for each seed. "
            f"Its shape is {np.shape(y)}."
        )
    grid = np.resize(grid, values.size)
    if (broken := ~np.isfinite(values.ravel())).any():
        raise AssertionError(
            f"{broken.sum()} of {values.size} measurements are NaN or infinite, the first at "
            f"x = {grid[broken][0]:g}."
        )
    unit = np.indices(values.shape)[0].ravel() if values.ndim == 2 else None
    return Design(values.ravel(), {"x": grid}, unit)
