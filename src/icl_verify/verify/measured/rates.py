"""Tests the rate of a claim on data, in each variable that the data vary."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sympy import Add, Expr, Max, Min, S, Symbol

from icl_verify.theory.claims import Claim, is_lower_bound, one_sided
from icl_verify.verify.measured.design import Design, heads_for_zero
from icl_verify.verify.measured.estimates import Array, Estimate
from icl_verify.verify.measured.grid import Grid
from icl_verify.verify.measured.measurements import Index
from icl_verify.verify.measured.observed import Observed, in_words, ordered
from icl_verify.verify.measured.scaling import (
    LEAST_COUNT,
    LOOK_AHEAD,
    POWER_MARGIN,
    Rate,
    grid_trial,
)
from icl_verify.verify.results.finding import (
    Basis,
    Caveat,
    Effect,
    Exponent,
    Finding,
    Mark,
    Role,
    Verdict,
)
from icl_verify.verify.results.rules import (
    FEWEST_POINTS,
    Outcome,
    Trial,
    amend,
    doubt,
    error_budget,
    excused,
    tagged,
)

_MOST_SLICES = 200  # that are also tested one by one
_LEAST_SHARE_IN_SLICES = 0.1


def rate_tests(observed: Observed, design: Design, rows: Index) -> Iterator[Outcome]:
    """`rows` has, for each row of `design`, a row of `observed` with its setting."""
    label, constants = observed.statement.label, observed.statement.constants
    for symbol in observed.variables:
        levels = np.unique(design.variables[symbol.name])
        if len(levels) == 1 and not observed.is_path:
            yield Caveat(label, f"{symbol} is {levels[0]:g} throughout, so its rate is untested.")
        else:
            role = Role.CONTEXT if symbol in constants else Role.DECIDING
            yield from _along(observed, design, rows, symbol, role)
    for header, values in observed.unnamed_values():
        yield from _along_unnamed(observed, design, rows, header, values)
    yield from _all_together(observed, design, rows)


def rate_claimed(
    claim: Claim, variable: str, toward_zero: bool | None, tolerance: float, margin: float | None
) -> Rate:
    """If it is not known where the variable is headed, the rate has to hold both ways."""
    return Rate(
        variable=variable,
        toward_zero=bool(toward_zero),
        two_sided=len(one_sided(claim)) > 1 or toward_zero is None,
        at_least=is_lower_bound(claim),
        tolerance=tolerance,
        margin=margin,
    )


def _along_unnamed(
    observed: Observed, design: Design, rows: Index, header: str, values: Array
) -> Iterator[Outcome]:
    """The claim does not say whether its constant may depend on this column."""
    if not (values > 0).all() or len(np.unique(values[rows])) < FEWEST_POINTS:
        return
    symbol = Symbol(header)
    labels = {name: column for name, column in design.labels.items() if name != header}
    design = replace(design, variables={**design.variables, header: values[rows]}, labels=labels)
    observed = replace(observed, columns={**observed.columns, symbol: values})
    for test in _along(observed, design, rows, symbol, Role.CONTEXT):
        if isinstance(test, Trial):
            proviso = f"its constant may depend on {header}"
            test = replace(test, if_refuted=replace(test.if_refuted, proviso=proviso))
        yield test


def _excuse(observed: Observed, rows: Index, symbol: Symbol) -> str | None:
    """Why a rate that is worse than claimed on these rows need not be worse in the limit."""
    statement, columns = observed.statement, observed.columns
    for hidden in ordered(set().union(*(part.free_symbols for part in statement.up_to_logs))):
        if hidden in columns and np.ptp(columns[hidden][rows]):
            return f"a hidden power of log {hidden} could explain that"
    if symbol.is_integer and columns[symbol][rows].max() < LEAST_COUNT:
        return f"a rate is a limit; extend the grid to {LEAST_COUNT}"
    return None


def _along(
    observed: Observed, design: Design, rows: Index, symbol: Symbol, role: Role
) -> list[Trial | Finding]:
    name, claim = symbol.name, observed.claim
    positive = design.variables[name] > 0
    design, rows = design.where(positive), rows[positive]
    levels = np.unique(design.variables[name])
    if len(levels) < FEWEST_POINTS:
        detail = f"{name} takes {len(levels)} positive values, and a rate needs {FEWEST_POINTS}"
        return [
            replace(Rate(variable=name).finding(Verdict.INCONCLUSIVE, detail), name=name, role=role)
        ]
    limit = observed.statement.limits.get(symbol)
    if limit not in (None, 0, S.Infinity):
        return [
            doubt(
                f"a rate is tested toward 0 or infinity, so vary the distance to {limit}",
                name=name,
                role=role,
            )
        ]
    toward_zero = heads_for_zero(levels) if limit is None else limit == 0
    rate = rate_claimed(claim, name, toward_zero, observed.tolerance, observed.margin)

    def trial(part: Design, rows: Index, *, in_slices: bool) -> Trial | Finding:
        at = rows[part.row_at]
        bound = observed.values(claim.rhs, {name: x[at] for name, x in observed.columns.items()})
        far = None if toward_zero is None else _eventual_exponent(observed, at, symbol, rate)
        grid = part.grid(name, in_slices=in_slices)
        test = grid_trial(grid, part.measured, bound, replace(rate, eventual_exponent=far))
        if reason := _excuse(observed, rows, symbol):
            test = excused(test, reason)
        if toward_zero is None and len(one_sided(claim)) == 1:
            remedy = f'limits = {{{name} = 0}} or {{{name} = "infinity"}}'
            test = excused(test, f"that matters only one way; say which, with {remedy}")
        return test

    slices = design.slices(name)
    in_slices = sum(map(len, slices)) >= _LEAST_SHARE_IN_SLICES * len(rows)
    used = np.concatenate(slices) if in_slices else np.arange(len(rows))
    title = f"{name}, toward 0" if toward_zero else name
    outside = np.setdiff1d(observed.columns[symbol], levels)
    fixed = observed.setting(rows[used[0]], apart_from=name) if len(slices) == 1 else {}
    pooled = trial(design.where(used), rows[used], in_slices=in_slices)
    tests = [_described(pooled, title, role, fixed, outside)]
    shows_its_constant = not (design.is_scattered or observed.is_path)
    fit = pooled.otherwise.evidence if isinstance(pooled, Trial) else None
    has_points = isinstance(fit, Exponent) and bool(fit.points)
    if isinstance(pooled, Trial) and has_points and role is Role.DECIDING and shows_its_constant:
        tests.append(_held_out(pooled.otherwise, rate, int(design.measured.repeats.min())))
    if in_slices and len(slices) > 1:
        chosen = slices[:: math.ceil(len(slices) / _MOST_SLICES)]
        trials = [(trial(design.where(x), rows[x], in_slices=True), rows[x[0]]) for x in chosen]
        tested = [(test, row) for test, row in trials if isinstance(test, Trial)]
        if tested and role is Role.DECIDING:
            worst, row = min(tested, key=lambda pair: pair[0].p_value)
            fixed = observed.setting(row, apart_from=name)
            place = in_words(fixed)
            title, detail = f"{title}, worst at {place}", f"at {place}, {worst.if_refuted.detail}"
            worst = replace(worst, if_refuted=replace(worst.if_refuted, detail=detail))
            tests.append(_described(_one_of_many(worst, len(tested)), title, None, fixed, outside))
    return tests


def _all_together(observed: Observed, design: Design, rows: Index) -> Iterator[Trial]:
    """In 1/n + 1/d each term hides a wrong rate in the other, but not while both variables grow.

    Which term is the larger changes across the rows, so only a wide miss counts.
    """
    statement, claim = observed.statement, observed.claim
    moving = [x for x in observed.variables if np.ptp(design.variables[x.name])]
    signs = {x: _direction(statement.limits.get(x), design.variables[x.name]) for x in moving}
    if len(moving) < 2 or not all(signs.values()) or not claim.rhs.has(Add, Max, Min):
        return
    if set(moving) & set(statement.constants) or any(_excuse(observed, rows, x) for x in moving):
        return
    at = rows[design.row_at]
    far = [observed.scaled(at, {x: (k * LOOK_AHEAD) ** signs[x] for x in moving}) for k in (1, 2)]
    if far[0] is None:
        return
    before, after = (observed.values(claim.rhs, columns) for columns in far)
    if not (np.isfinite(before + after) & (before > 0) & (after > 0)).all():
        return
    eventual = float(np.log2(after / before).mean())
    logs = np.array([signs[x] * np.log(observed.columns[x][at]) for x in moving])
    labels = design.sharing(apart_from=design.variables)[design.row_at]
    # Rounded, so that settings with one product stand at one place.
    grid = Grid(np.exp(logs.mean(0).round(9)), labels, list(logs[1:] - logs[0]))
    name = " and ".join(x.name if signs[x] > 0 else f"1/{x.name}" for x in moving) + " together"
    tolerance = observed.tolerance + POWER_MARGIN + abs(eventual) / 4
    rate = replace(rate_claimed(claim, name, False, tolerance, None), eventual_exponent=eventual)
    test = grid_trial(grid, design.measured, observed.values(claim.rhs)[at], rate)
    if isinstance(test, Trial) and test.p_value <= error_budget():
        unsure = replace(test.if_refuted, verdict=Verdict.INCONCLUSIVE, name=name)
        yield Trial(test.p_value, replace(test.if_refuted, name=name), unsure)


def _direction(limit: Expr | None, values: Array) -> int:
    """1 toward infinity, -1 toward 0, and 0 for neither."""
    if not (values > 0).all():
        return 0
    if limit is None:
        return {True: -1, False: 1, None: 0}[heads_for_zero(values)]
    return {S.Zero: -1, S.Infinity: 1}.get(S(limit), 0)


def _held_out(found: Finding, rate: Rate, repeats: int) -> Finding:
    """How the constant from the first half of the grid fares at its far end.

    It is context, because a ratio may rise for a while and still be bounded.
    """
    fit = found.evidence
    assert isinstance(fit, Exponent)
    last, side = fit.points[-1], -1 if rate.at_least else 1
    calibrating = (point for point in fit.points if not point.held_out)
    anchor = max(calibrating, key=lambda point: side * point.measured / point.bound)
    error = math.hypot(*(point.standard_error / point.measured for point in (last, anchor)))
    ratio = Estimate(math.log(last.measured / last.bound), error, max(repeats - 1, 1))
    excess, reach = ratio.times(side), abs(math.log(last.x / anchor.x))
    verdict = Verdict.PASS if excess.surely_below(fit.margin * reach) else Verdict.INCONCLUSIVE
    verdict = Verdict.FAIL if excess.surely_above(fit.tolerance * reach) else verdict
    low, high = np.exp(np.clip(ratio.interval, -100, 100)).tolist()
    return Finding(
        name=f"held-out constant, at {rate.variable} = {last.x:g}",
        verdict=verdict,
        basis=Basis.MEASURED,
        role=Role.CONTEXT,
        detail=f"the measurement is {last.measured / last.bound:.3g} times the calibrated bound",
        marks=(Mark.UNREFUTED,) if verdict is Verdict.INCONCLUSIVE else (),
        evidence=Effect(estimate=last.measured / last.bound, interval=(low, high), scale="ratio"),
    )


def _one_of_many(worst: Trial, count: int) -> Trial:
    """An average can hide one bad slice. The worst can fail the claim, but need not pass it."""
    marks = worst.otherwise.marks if worst.otherwise.verdict is Verdict.PASS else (Mark.UNREFUTED,)
    otherwise = replace(worst.otherwise, role=Role.CONTEXT, marks=marks)
    if worst.p_value <= error_budget():
        detail = f"{worst.if_refuted.detail}, in one slice of {count}; use more seeds there"
        otherwise = replace(worst.otherwise, verdict=Verdict.INCONCLUSIVE, detail=detail, marks=())
    return Trial(min(1.0, worst.p_value * count), worst.if_refuted, otherwise)


def _described(
    test: Trial | Finding, name: str, role: Role | None, fixed: dict[str, str], outside: Array
) -> Trial | Finding:
    def with_setting(finding: Finding) -> Finding:
        assert isinstance(finding.evidence, Exponent)
        shown = outside[:: math.ceil(len(outside) / 20) or 1]
        evidence = replace(finding.evidence, fixed=fixed, outside=tuple(shown.tolist()))
        return replace(finding, role=role or finding.role, evidence=evidence)

    return amend(tagged(test, name=name), with_setting)


def _eventual_exponent(observed: Observed, at: Index, symbol: Symbol, rate: Rate) -> float | None:
    """The bound's slope far past the data, even past a hypothesis such as d < n: n may grow too."""
    x = observed.columns[symbol][at]
    near = x.min() / LOOK_AHEAD if rate.toward_zero else x.max() * LOOK_AHEAD
    bounds = []
    for value in (near, 2 * near):
        if (columns := observed.moved(at, symbol, value)) is None:
            return None
        bounds.append(observed.values(observed.claim.rhs, columns))
        if not (np.isfinite(bounds[-1]) & (bounds[-1] > 0)).all():
            return None
    return float(np.log2(bounds[1] / bounds[0]).mean())
