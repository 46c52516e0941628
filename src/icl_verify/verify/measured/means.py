"""Quantities that are not random, each estimated as the mean of independent repeats."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sympy import Expr, Symbol

from icl_verify.theory.claims import ORDERS, Claim, Equal, is_lower_bound
from icl_verify.theory.maths.evaluation import exact
from icl_verify.theory.statement import Statement
from icl_verify.verify.measured.effects import adds, equals
from icl_verify.verify.measured.estimates import Array, leave_one_out_means, why_unusable
from icl_verify.verify.measured.observed import ordered
from icl_verify.verify.measured.row_tests import unknown
from icl_verify.verify.numeric.floats import numerically
from icl_verify.verify.reading import alone, definitions_in
from icl_verify.verify.results.finding import (
    Caveat,
    Departure,
    Finding,
    Grounds,
    Method,
    Role,
    Verdict,
)
from icl_verify.verify.results.rules import (
    Outcome,
    Trial,
    amend,
    doubt,
    excused,
    without_a_pass,
)
from icl_verify.verify.source import Source


class Published(NamedTuple):
    """The authors' own values. With a `remedy`, ours are a stand-in's, and have to agree.

    `recorded` has our repeats from an earlier run at their size. They decide nothing.
    """

    values: Mapping[Symbol, float]
    remedy: str = ""
    recorded: Mapping[Symbol, Array] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Means(Source):
    """`repeats` are paired across the quantities, and were made at the setting `at`.

    Two sides count as equal within `tolerance` times the right side, or times `scale` if more.
    """

    repeats: Mapping[Symbol, Array]
    at: Mapping[Symbol, float] = field(default_factory=dict)
    tolerance: float = 0
    scale: float = 0
    published: Published | None = None

    @property
    def quantities(self) -> list[Expr]:
        return list(self.repeats)

    @property
    def given(self) -> set[Symbol]:
        return set(self.at)


def mean_tests(statement: Statement, claim: Claim, source: Means) -> Iterator[Outcome]:
    known = {*source.repeats, *source.at}
    is_further = claim in statement.also.values()
    plain = alone(statement, claim, definitions_in(statement, known))
    plain, claim = replace(plain, probability=None), plain.formula
    samples = np.stack(list(source.repeats.values()), 1)
    if missing := ordered(plain.symbols - known):
        yield unknown(plain, missing[0])
    elif isinstance(claim, ORDERS):
        yield doubt("one setting shows no rate")
    elif problem := why_unusable(samples[:, _used(claim, source)], needs_logarithm=False):
        yield doubt(problem)
    elif not _meets(plain, source):
        yield doubt("the setting is outside the hypotheses", role=Role.CONTEXT)
    elif source.published:
        yield from _beside(statement, claim, source, source.published)
        if recorded := source.published.recorded:
            yield _on_record(claim, source, replace(source, repeats=recorded), is_further)
    else:
        yield _test(claim, source)


def _used(claim: Claim, source: Means) -> list[bool]:
    return [claim.has(quantity) for quantity in source.repeats]


def _means(source: Means) -> dict[Symbol, float]:
    return {**source.at, **{name: float(draws.mean()) for name, draws in source.repeats.items()}}


def _meets(statement: Statement, source: Means) -> bool:
    point = {name: exact(value) for name, value in _means(source).items() if np.isfinite(value)}
    return not statement.broken_hypotheses(point)


def _margin(claim: Claim) -> Expr:
    """By how much an inequality holds."""
    return claim.lhs - claim.rhs if is_lower_bound(claim) else claim.rhs - claim.lhs


def _pseudo_values(expression: Expr, source: Means) -> Array:
    """Tukey's: repeats of a function of the means. For a linear one, they are its own values."""
    left_out = {name: leave_one_out_means(draws) for name, draws in source.repeats.items()}
    count = len(next(iter(left_out.values())))
    whole, others = (
        numerically(expression, {**source.at, **x}) for x in (_means(source), left_out)
    )
    return np.broadcast_to(whole + (count - 1) * (whole - others), count)


def _test(claim: Claim, source: Means) -> Finding | Trial:
    right = float(numerically(claim.rhs, _means(source)))
    tolerance = source.tolerance * max(abs(right), source.scale)
    if isinstance(claim, Equal):
        left = _pseudo_values(claim.lhs - claim.rhs, source) + right
        return equals("", left, right, tolerance, subject="", role=Role.DECIDING)
    margins = _pseudo_values(_margin(claim), source)
    test = adds("", margins, subject="", role=Role.DECIDING)
    if abs(margins.mean()) < tolerance:
        reason = "the sides are too close for this measurement to put them in order"
        return excused(without_a_pass(test, reason), reason)
    return test


def _on_record(claim: Claim, source: Means, record: Means, is_further: bool) -> Departure:
    here, there = (_pseudo_values(_margin(claim), x) for x in (source, record))
    figures = " and ".join(
        f"{x.mean():+.2f} ± {x.std(ddof=1) / len(x) ** 0.5:.2f} {place}"
        for x, place in ((there, "there"), (here, "here"))
    )
    lead = "For the further claim it is"
    if not is_further:
        lead = "We have runs of the authors' model on record, and the claim's margin is"
    return Departure("At full size", f"{lead} {figures}.")


def _beside(
    statement: Statement, claim: Claim, source: Means, published: Published
) -> Iterator[Outcome]:
    ours, theirs = (
        float(numerically(_margin(claim), {**source.at, **values}))
        for values in (_means(source), published.values)
    )
    holds_for_them = theirs == 0 if isinstance(claim, Equal) else theirs > 0

    def withheld(finding: Finding) -> Finding:
        agrees = finding.verdict is (Verdict.PASS if holds_for_them else Verdict.FAIL)
        # More repeats can help only where ours lean the way of theirs.
        may_agree = finding.is_noisy and (ours > 0) == holds_for_them
        if agrees or may_agree or finding.evidence is None or not published.remedy:
            return finding
        detail = (
            f"the margin is {ours:+.2f} here, and {theirs:+.2f} in the authors' released results; "
            f"{published.remedy}"
        )
        fields: dict[str, Any] = {"detail": detail, "is_noisy": False, "grounds": Grounds.PUBLISHED}
        return replace(finding, verdict=Verdict.INCONCLUSIVE, **fields)

    yield amend(_test(claim, source), withheld)
    if published.remedy:
        side, closed = ("support", "fail") if holds_for_them else ("contradict", "pass")
        yield Departure(
            "Stand-in",
            f"Our model is smaller than the authors', whose released results {side} the claim. So "
            f"only one outcome is open at this size: it cannot {closed}.",
        )
    if holds_for_them:
        yield Method("", f"In the authors' released results, its margin is {theirs:+.2f}.")
    else:
        note = f"The authors' own released results point the other way, by {abs(theirs):.2f}."
        yield Caveat(statement.label, note)
