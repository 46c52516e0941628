"""Guards for a test suite. Only a pass passes: an inconclusive result fails the test too."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sympy import Expr, Symbol, oo

from icl_verify import api
from icl_verify.errors import InputError
from icl_verify.settings import TOLERANCE
from icl_verify.theory import AtLeast, AtLeastOrder, AtMost, AtMostOrder, Claim, Statement
from icl_verify.theory.claims import ORDERS
from icl_verify.theory.language.names import read_formula
from icl_verify.verify import Finding, Referee, Report, Verdict
from icl_verify.verify.check import Setup
from icl_verify.verify.judge import judge
from icl_verify.verify.measured.design import Design, heads_for_zero
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.exponents import fit_exponents
from icl_verify.verify.measured.measurements import Index
from icl_verify.verify.measured.observed import Columns, Measured, Observed
from icl_verify.verify.measured.power_law import PowerLaw, power_law
from icl_verify.verify.measured.repeats import true_repeats
from icl_verify.verify.numeric.floats import approximate
from icl_verify.verify.render.plain import explain
from icl_verify.verify.results.rules import decide, reasons
from icl_verify.verify.sequential import until_decided
from icl_verify.verify.source import Source
from icl_verify.verify.sources.guard_values import FIRST_SEEDS, MOST_SEEDS, Draws, Values
from icl_verify.verify.sources.sheet import Sheet
from icl_verify.verify.sources.table import from_sheet

__all__ = ["assert_bound", "assert_scaling", "assert_verified"]

_X, _Y, _BOUND = map(Symbol, ("x", "y", "bound"))


def assert_scaling(
    x: ArrayLike,
    y: Values,
    exponent: float,
    *,
    tolerance: float = TOLERANCE,
    seeds: int | Iterable[int] | None = None,
    offset: bool = False,
    margin: float | None = None,
    seed_axis: int | None = None,
) -> Finding:
    """The mean of y goes as x ** exponent: no faster and no slower.

    `y` has a value for each x, or a row of them for each seed, or is a function y(x, seed), which
    is called with each of `seeds`, or else with 8 to 128, until the test has decided. With
    `offset`, y may level off at a constant. A pass rules out an exponent that is `margin` off.
    """
    __tracebackhide__ = True
    _require_a_margin(margin)

    def source(design: Design) -> Source:
        fits = fit_exponents(design, "y", tolerance, offset=offset)
        return PowerLaw(design=design, fits=fits, tolerance=tolerance, margin=margin)

    statement = power_law("The law", {"x": float(exponent)})
    return _require_pass(statement, Draws(x, y, seeds, seed_axis), source)


def assert_bound(
    x: ArrayLike,
    y: Values,
    bound: str | Expr | ArrayLike | Callable[[Any], Any],
    *,
    constant: float | None = None,
    at_least: bool = False,
    toward_zero: bool | None = None,
    tolerance: float = TOLERANCE,
    seeds: int | Iterable[int] | None = None,
    margin: float | None = None,
    seed_axis: int | None = None,
) -> Finding:
    """The mean of y is at most a constant times the bound, or with `at_least`, at least that.

    `bound` is a formula in one name, such as "log(n)/n", a function of x, or its values. With a
    `constant` the sizes are compared. Without, the rates are, as x grows or goes `toward_zero`.
    """
    __tracebackhide__ = True
    _require_a_margin(margin)
    if constant is not None and margin is not None:
        raise InputError("margin is about rates, and a constant compares sizes. Give one of them.")
    bound = read_formula(bound) if isinstance(bound, str) else bound
    draws, limits = Draws(x, y, seeds, seed_axis), _bound_values(x, bound)
    if constant is not None:
        return _assert_size(draws, constant * limits, at_least)
    toward_zero = heads_for_zero(np.asarray(x, float)) if toward_zero is None else toward_zero
    if toward_zero is None:
        raise InputError("x lies on both sides of 1. Say where it is headed: toward_zero=False.")
    # Only a formula can be read beyond the grid.
    rhs = _BOUND
    if isinstance(bound, Expr):
        rhs = bound.xreplace(dict.fromkeys(bound.free_symbols, _X))
    claim = (AtLeastOrder if at_least else AtMostOrder)(_Y, rhs)
    statement = Statement(
        label="The bound", title="", claim=claim, limits={_X: 0 if toward_zero else oo}
    )
    bound_at = dict(zip(np.asarray(x, float).tolist(), limits.tolist(), strict=True))

    def source(design: Design) -> Source:
        bounds = np.array([bound_at[size] for size in design.variables["x"].tolist()])
        return _Guarded(design=design, bound=bounds, tolerance=tolerance, margin=margin)

    return _require_pass(statement, draws, source)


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
    if not isinstance(statement, Report | Statement | str | PathLike):
        raise InputError("Give one statement, label, report or claim file at a time.")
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


class _WithAFormula(Observed):
    def moved(self, rows: Index, symbol: Symbol, value: float) -> Columns:
        return {symbol: np.full(len(rows), value)}


@dataclass(frozen=True, eq=False, kw_only=True)
class _Guarded(Measured):
    """A guard's rows. Its bound may be known only by its values, so it is a column too."""

    design: Design
    bound: Array
    tolerance: float
    margin: float | None

    def observed(self, statement: Statement, claim: Claim) -> Observed:
        return (Observed if claim.rhs == _BOUND else _WithAFormula)(
            statement=statement,
            columns={_X: self.design.variables["x"], _Y: self.design.values, _BOUND: self.bound},
            row_numbers=np.arange(len(self.bound)) + 1,
            variables=[_X],
            unit=self.design.unit,
            run_along=self.design.run_along,
            tolerance=self.tolerance,
            margin=self.margin,
            is_path=True,
        )


def _require_a_margin(margin: float | None) -> None:
    if margin is not None and not 0 < margin <= 10:
        raise InputError(f"margin must lie above 0 and at most at 10, but got {margin}.")


def _require_pass(
    statement: Statement, draws: Draws, source: Callable[[Design], Source]
) -> Finding:
    __tracebackhide__ = True
    is_a_rate, remarks = isinstance(statement.claim, ORDERS), list[str]()

    def findings_on(seeds: int) -> Sequence[Finding] | None:
        if (design := draws.design(seeds)) is None:
            return None
        if is_a_rate:
            design, _, remarks[:] = true_repeats(design)
        found = judge(statement, [source(design)], Setup()).findings
        return [replace(each, name="rate in x") for each in found] if is_a_rate else found

    findings = until_decided(findings_on, FIRST_SEEDS, MOST_SEEDS)
    if decide(findings)[0] is not Verdict.PASS:
        notes = (f"Note that {remark}." for remark in remarks)
        raise AssertionError("\n".join([*map(explain, reasons(findings)), *notes]))
    return findings[0]


def _assert_size(draws: Draws, limits: Array, at_least: bool) -> Finding:
    __tracebackhide__ = True
    if not np.isfinite(limits).all():
        raise InputError("The bound is not a finite number at every x. Narrow the grid.")
    claim = (AtLeast if at_least else AtMost)(_Y, _BOUND)
    statement = Statement(
        label="The bound", title="", claim=claim, assuming={"": _X > 0}, limits={_X: oo}
    )

    def source(design: Design) -> Source:
        bounds = np.resize(limits, len(design.values))
        columns = {"x": design.variables["x"], "y": design.values, "bound": bounds}
        sheet = Sheet.of_columns(
            columns if design.unit is None else columns | {"seed": design.unit}
        )
        return from_sheet(statement, sheet, measured=[_Y])

    return _require_pass(statement, draws, source)


def _bound_values(x: ArrayLike, bound: Any) -> Array:
    grid = np.asarray(x, float)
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
