"""Judges a statement by the rows of a sheet."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from sympy import Symbol

from icl_verify.errors import InputError
from icl_verify.settings import TOLERANCE
from icl_verify.theory.claims import ORDERS, AtLeastOrder, Claim
from icl_verify.theory.language.claim_file import Written
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.check import Check, Evidence, Setup
from icl_verify.verify.measured import rates, sizes
from icl_verify.verify.measured.design import describe_repeats
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index
from icl_verify.verify.results.finding import Basis, Caveat, Finding, Method, Role, Tail, Verdict
from icl_verify.verify.results.rules import ERROR_BUDGET, Trial, amend, tagged
from icl_verify.verify.sources.csv_file import read_sheet
from icl_verify.verify.sources.observed import (
    Observed,
    fixed_by_hypotheses,
    observe,
    ordered,
    read_columns,
)
from icl_verify.verify.sources.sheet import NO_UNIT, Sheet, matching

# Where the data have no column for the delta of "probability 1 - delta", it takes these values.
_DELTAS = (0.1, 0.05, 0.01)


def file_check(written: Written) -> Check:
    assert written.data
    statement, unit = written.statement, written.unit
    required = [each.name for each in ordered(statement.symbols - _optional(statement))]
    required += [unit] if unit and unit.lower() != NO_UNIT else []
    sheet = read_sheet(written.data, required, decimal=written.decimal)
    if "e" in sheet.columns and written.uses_eulers_number:
        raise InputError('e is read as 2.718..., not as the column. Add: where = ["e > 0"]')
    tolerance = TOLERANCE if written.tolerance is None else written.tolerance
    return sheet_check(statement, sheet, unit, tolerance)


def sheet_check(statement: Statement, sheet: Sheet, unit: str | None, tolerance: float) -> Check:
    """Bad values are refused now, before any claim is judged."""
    unit = sheet.unit(unit)
    return _SheetCheck(
        sheet, read_columns(statement, sheet, unit, _optional(statement)), unit, tolerance
    )


def _optional(statement: Statement) -> set[Symbol]:
    """The symbols that need no column."""
    return {*statement.constants, *fixed_by_hypotheses(statement), *_delta(statement)}


def _delta(statement: Statement) -> list[Symbol]:
    """That of a probability such as 1 - delta or 1 - 2*delta."""
    if statement.probability is None:
        return []
    _, failure = (1 - statement.probability).as_coeff_Mul()
    return [failure] if failure.is_Symbol else []


@dataclass(frozen=True, eq=False)
class _SheetCheck:
    sheet: Sheet
    columns: Mapping[Symbol, Array]
    unit: str | None
    tolerance: float

    def __call__(self, statement: Statement, setup: Setup) -> Evidence:
        notes: dict[Caveat | Method, None] = {}
        for number, claim in enumerate(statement.claims.values(), 1):
            part = f"part {number}: " if statement.also else ""
            for each in self._evidence(statement, claim, setup):
                if isinstance(each, Finding | Trial):
                    yield _placed(each, part, self.sheet.name)
                elif isinstance(each, Caveat | Method):
                    notes[each] = None
        yield from notes

    def _evidence(self, statement: Statement, claim: Claim, setup: Setup) -> Evidence:
        def observed(more: Mapping[Symbol, float]) -> Observed:
            rows = len(self.sheet.rows)
            columns = {**self.columns, **{each: np.full(rows, x) for each, x in more.items()}}
            return observe(statement, claim, self.sheet, columns, self.unit, self.tolerance)

        free = [each for each in _delta(statement) if each not in self.columns]
        if not free:
            yield from _tests(observed({}), setup)
            return
        (delta,) = free
        tried = [x for x in _DELTAS if observed({delta: x}).inside().any()] or list(_DELTAS[:1])
        tried = tried[:1] if isinstance(claim, ORDERS) else tried
        values = ", ".join(f"{each:g}" for each in tried)
        yield Method("", f"The data have no column {delta}, so it is tested at {values}.")
        for index, value in enumerate(tried):
            for each in _tests(observed({delta: value}), setup):
                if isinstance(each, Finding | Trial):
                    each = _placed(each, f"{delta} = {value:g}, ", "")
                    each = amend(each, _context_if_too_rare) if index else each
                yield each


def _placed(test: Finding | Trial, prefix: str, subject: str) -> Finding | Trial:
    return amend(test, lambda found: replace(found, name=prefix + found.name, subject=subject))


def _context_if_too_rare(finding: Finding) -> Finding:
    """A smaller delta that we chose may fail the claim, but cannot hold back its pass."""
    tail = finding.evidence
    if finding.verdict is Verdict.INCONCLUSIVE and isinstance(tail, Tail):
        is_rare = tail.draws * tail.allowed < -4 * math.log(ERROR_BUDGET)
        return replace(finding, role=Role.CONTEXT) if is_rare else finding
    return finding


def _undecided(detail: str) -> Finding:
    return Finding(
        name="the data", verdict=Verdict.INCONCLUSIVE, basis=Basis.MEASURED, detail=detail
    )


def _tests(observed: Observed, setup: Setup) -> Evidence:
    statement, claim, sheet = observed.statement, observed.claim, observed.sheet
    rows = np.flatnonzero(observed.inside())
    if not len(rows):
        yield _undecided("no row satisfies the hypotheses, so it says nothing; correct them")
        return
    lhs, rhs = observed.values(claim.lhs), observed.values(claim.rhs)
    if (undefined := ~np.isfinite(lhs[rows] + rhs[rows])).any():
        number = sheet.rows[rows[np.argmax(undefined)]]
        yield _undecided(f"a side has no finite value on row {number}; add a hypothesis")
        return
    yield from _notes(observed, rows)
    allowed = None
    if statement.probability is not None:
        allowed = observed.values(1 - statement.probability)[rows]
        if not (allowed >= 0).all():
            raise InputError(f"The probability of {statement.name} is above 1 on some rows.")
    design = observed.design(lhs).where(rows)
    if isinstance(claim, ORDERS):
        yield from _order_tests(observed, rows, allowed)
    elif allowed is not None:
        yield from sizes.count_tests(observed, rows, allowed, setup.seed)
        if observed.unit:
            yield Method("", f"One row of each {observed.unit} is counted at each setting.")
    else:
        yield from sizes.mean_tests(observed, rows)
        if design.measured.is_positive and (rhs[rows] > 0).all():
            for each in rates.rate_tests(observed, design, rows):
                if isinstance(each, Finding | Trial):
                    yield tagged(each, role=Role.CONTEXT, proviso=None)


def _order_tests(observed: Observed, rows: Index, allowed: Array | None) -> Evidence:
    claim, sheet = observed.claim, observed.sheet
    lhs = observed.values(claim.lhs)
    design = observed.design(lhs).where(rows)
    if (low := observed.inside() & (lhs <= 0)).any():
        named = f"the left side is 0 or less on row {sheet.rows[np.argmax(low)]}"
        if claim.lhs.is_Symbol and (headers := matching(claim.lhs.name, sheet.columns)):
            named = sheet.name_values({headers[0]: low})
        yield Caveat(observed.statement.label, f"In {sheet.name}, {named}. Such values are kept.")
    if allowed is not None:
        level = allowed if isinstance(claim, AtLeastOrder) else 1 - allowed
        if (batched := rates.as_quantiles(design, level)) is None:
            least = rates.BATCHES / max(float(np.minimum(level, 1 - level).min()), 1e-9)
            yield _undecided(f"that quantile needs {least:,.0f} rows at each setting; add more")
            return
        design, rows = batched[0], rows[batched[1]]
        yield Method("", f"The rate is that of the stated quantile, in {rates.BATCHES} batches.")
    if all(len(np.unique(each)) == 1 for each in design.variables.values()):
        yield _undecided(
            "no variable of the bound varies, so it has no rate; vary one, or name it in limits"
        )
    yield from rates.rate_tests(observed, design, rows)


def _notes(observed: Observed, rows: Index) -> Evidence:
    sheet = observed.sheet
    design = observed.design(np.zeros(len(sheet.rows))).where(rows)
    names = ", ".join([*(each.name for each in observed.variables), *observed.unnamed])
    text = [
        f"In {sheet.name}, {len(rows):,} rows give {as_text(observed.claim.lhs)}"
        + (f" at settings of {names}." if names else "."),
        describe_repeats(design, observed.unit),
        *sheet.notes,
    ]
    if outside := len(sheet.rows) - len(rows):
        text.append(f"{outside:,} more rows are outside the hypotheses, and count for nothing.")
    yield Method("", " ".join(text))
