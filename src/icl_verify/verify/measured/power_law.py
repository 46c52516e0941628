"""Tests the claim that a quantity goes as a product of powers, on exponents that were fitted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from sympy import Expr, Float, Mul, Symbol

from icl_verify.theory.claims import ORDERS, Claim, SameOrder
from icl_verify.theory.statement import Statement
from icl_verify.verify.measured.curves import Curve
from icl_verify.verify.measured.design import Design, heads_for_zero
from icl_verify.verify.measured.exponents import Fitted
from icl_verify.verify.measured.measurements import Measurements
from icl_verify.verify.measured.pooling import Pooled
from icl_verify.verify.measured.rates import rate_claimed
from icl_verify.verify.measured.scaling import (
    Rate,
    bent_words,
    exponent_trial,
    grid_trial,
    with_fit,
)
from icl_verify.verify.measured.shape import bends, why_no_power
from icl_verify.verify.results.finding import Exponent, Finding, Verdict
from icl_verify.verify.results.rules import (
    FEWEST_POINTS,
    FEWEST_REPEATS,
    Trial,
    amend,
    doubt,
    excused,
    tagged,
    without_a_pass,
)
from icl_verify.verify.source import Source

# Not a name that a column can have.
MEASURED = Symbol("")


@dataclass(frozen=True, eq=False, kw_only=True)
class PowerLaw(Source):
    """The rows of one group, and their exponents. `flaw` is why they cannot earn a pass."""

    design: Design
    fits: Sequence[Fitted]
    tolerance: float
    margin: float | None = None
    flaw: str = ""
    pooled: Mapping[str, Pooled] = field(default_factory=dict)  # by variable

    @property
    def quantities(self) -> list[Expr]:
        return [MEASURED]

    def title(self, statement: Statement, part: str, name: str) -> str:
        return f"{name} at {self.name}" if self.name else name


def power_law(label: str, exponents: Mapping[str, float]) -> Statement:
    powers = (Symbol(name, positive=True) ** Float(power) for name, power in exponents.items())
    return Statement(label=label, title="", claim=SameOrder(MEASURED, Mul(*powers)))


def exponent_tests(
    statement: Statement, claim: Claim, source: PowerLaw
) -> Iterator[Finding | Trial]:
    powers = {base: power for base, power in claim.rhs.as_powers_dict().items() if base != 1}
    claimed = {str(base): power for base, power in powers.items() if base.is_Symbol}
    is_plain = statement.probability is None and not (statement.assuming or statement.up_to_logs)
    is_law = len(claimed) == len(powers) and claimed.keys() <= source.design.variables.keys()
    if not (is_plain and is_law and claim.lhs == MEASURED and isinstance(claim, ORDERS)):
        yield doubt("fitted exponents can test only a power law with no condition")
        return
    for fit in source.fits:
        toward_zero, exponent = _toward_zero(source, fit), float(claimed.get(fit.variable, 0))
        rate = rate_claimed(claim, fit.variable, toward_zero, source.tolerance, source.margin)
        test = _test(source, fit, exponent, rate)
        if pooled := source.pooled.get(fit.variable):
            test = without_a_pass(test, pooled.reason)
            if fit.offset is not None or not pooled.all_miss(exponent, source.tolerance):
                test = excused(test, pooled.reason)
        if fit.distrust:
            test = excused(without_a_pass(test, fit.distrust), fit.distrust)
        yield tagged(without_a_pass(test, source.flaw) if source.flaw else test, name=fit.variable)


def unjudged(source: PowerLaw, fit: Fitted) -> Finding:
    """An exponent of which nothing is claimed."""
    toward_zero = _toward_zero(source, fit)
    rate = Rate(
        variable=fit.variable, toward_zero=toward_zero, two_sided=True, tolerance=source.tolerance
    )
    if fit.slope is None:
        return rate.finding(None, fit.problem)
    detail = f"the exponent in {fit.variable} is {fit.slope.value:+z.3f}"
    return _marked(fit, with_fit(rate.finding(None, detail), fit.slope, fit.points))


def _toward_zero(source: PowerLaw, fit: Fitted) -> bool:
    return bool(heads_for_zero(source.design.variables[fit.variable]))


def _test(source: PowerLaw, fit: Fitted, exponent: float, rate: Rate) -> Finding | Trial:
    grid, measured = fit.grid, source.design.measured
    if fit.slope is None:
        return rate.finding(Verdict.INCONCLUSIVE, fit.problem)
    if len(grid.levels) < FEWEST_POINTS:
        found = unjudged(source, fit)
        detail = f"{found.detail}, but a verdict needs {FEWEST_POINTS} values of it; add one"
        return replace(found, verdict=Verdict.INCONCLUSIVE, detail=detail)
    if fit.curve is None:
        would_overflow = np.abs(grid.log_x * exponent).max() > 300
        centred = grid.log_x - (grid.log_x.mean() if would_overflow else 0)
        return grid_trial(grid, measured, np.exp(centred * exponent), rate)
    rate = rate.at_the_scale_of(exponent)
    doubted = _why_not_the_curve(fit, fit.curve, measured, rate)
    test = exponent_trial(fit.slope, exponent, fit.points, rate, doubted)
    if fit.is_rough or measured.units < FEWEST_REPEATS:
        detail = f"{test.if_refuted.detail}, which is too uncertain to judge; add data"
        unsure = replace(test.if_refuted, verdict=Verdict.INCONCLUSIVE, detail=detail)
        return _marked(fit, replace(unsure, is_noisy=True))
    return amend(test, lambda finding: _marked(fit, finding))


def _why_not_the_curve(fit: Fitted, curve: Curve, measured: Measurements, rate: Rate) -> str | None:
    """`measured` has the rows as they are: a robust fit forgives a row, and not a whole setting."""
    logs = curve.law.log_values
    for bend in bends(fit.grid, curve.measured, logs, rate.reach, toward_zero=rate.toward_zero):
        return bent_words(bend)
    gain = 1 / np.maximum(np.abs(1 - (fit.offset or 0) / np.exp(logs)), 1e-9)
    return why_no_power(fit.grid, measured, np.log(measured.means) - logs, rate.reach, gain)


def _marked(fit: Fitted, finding: Finding) -> Finding:
    assert isinstance(finding.evidence, Exponent)
    return replace(finding, evidence=replace(finding.evidence, less_offset=fit.offset is not None))
