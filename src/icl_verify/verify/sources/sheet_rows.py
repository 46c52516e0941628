"""Matches a statement's names with a sheet's columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sympy import Basic, Expr, Symbol

from icl_verify.errors import InputError
from icl_verify.theory.claims import ORDERS
from icl_verify.theory.statement import Statement, capitalised
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index, number_of
from icl_verify.verify.measured.observed import Columns, Observed, ordered
from icl_verify.verify.measured.repeats import Repeats, with_copies_joined
from icl_verify.verify.measured.scaling import LEAST_COUNT
from icl_verify.verify.numeric.floats import approximate
from icl_verify.verify.reading import alone
from icl_verify.verify.results.finding import Caveat, Finding, Method, Verdict
from icl_verify.verify.sources.column_names import matching
from icl_verify.verify.sources.sheet import Sheet
from icl_verify.verify.sources.sides import Sides
from icl_verify.verify.sources.units import describe_repeats, pooled_groups, repeats_in

# A column that the claim does not name is a setting if it has no more values than this.
_MOST_LEVELS = 50


@dataclass(frozen=True, kw_only=True, eq=False)
class SheetRows(Observed):
    sheet: Sheet
    unit_name: str | None
    unclear: str = ""  # which side was measured
    warnings: Sequence[str] = ()

    def setting(self, row: int, *, apart_from: str = "") -> dict[str, str]:
        labels = {name: self.sheet.text(name, row)[:30] for name in self.unnamed}
        shown = super().setting(row) | labels
        return {name: text for name, text in shown.items() if name != apart_from}

    def moved(self, rows: Index, symbol: Symbol, value: float) -> Columns:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return _with_definitions(
            self.statement, self.sheet, columns | {symbol: np.full(len(rows), value)}
        )

    def scaled(self, rows: Index, factors: Mapping[Symbol, float]) -> Columns:
        columns = {x: column[rows] * factors.get(x, 1) for x, column in self.columns.items()}
        return _with_definitions(self.statement, self.sheet, columns)

    def unnamed_values(self) -> Iterator[tuple[str, Array]]:
        return ((header, self.sheet.rough_numbers(header)) for header in self.unnamed)

    def described(self, finding: Finding) -> Finding:
        finding = replace(finding, name=finding.name or "the data")
        # What holds on every row does so whichever side was measured.
        is_plain = self.statement.probability is None and not isinstance(self.claim, ORDERS)
        is_sure = is_plain and finding.verdict is Verdict.PASS and not finding.proviso
        if self.unclear and not is_sure:
            return replace(finding, verdict=Verdict.INCONCLUSIVE, detail=self.unclear, marks=())
        return finding

    def notes(self, rows: Index) -> Iterator[Caveat | Method]:
        sheet, claim, label = self.sheet, self.claim, self.statement.label
        lhs = self.values(claim.lhs)
        names = ", ".join([*(symbol.name for symbol in self.variables), *self.unnamed])
        measured = as_text(claim.lhs, decimals=self.statement.decimals)
        text = [
            f"In {sheet.name}, {len(rows):,} rows give {measured}"
            + (f" at settings of {names}." if names else "."),
            describe_repeats(
                self.design(lhs).where(rows), self.unit_name, is_amended=bool(self.warnings)
            ),
            *sheet.notes,
        ]
        if outside := len(sheet.rows) - len(rows):
            text.append(f"{outside:,} more rows are outside the hypotheses, and count for nothing.")
        yield Method("", " ".join(text))
        yield from (Caveat(label, f"{capitalised(warning)}.") for warning in self.warnings)
        if not isinstance(claim, ORDERS):
            if self.statement.probability is not None and self.unit_name:
                yield Method("", f"One row of each {self.unit_name} is counted at each setting.")
            return
        if (low := self.inside() & (lhs <= 0)).any():
            named = f"the left side is 0 or less on row {sheet.rows[np.argmax(low)]}"
            if claim.lhs.is_Symbol and (headers := matching(claim.lhs.name, sheet.columns)):
                named = sheet.name_values({headers[0]: low})
            yield Caveat(label, f"In {sheet.name}, {named}. Such values are kept.")
        for symbol in (x for x in self.variables if x not in self.statement.constants):
            values = self.columns[symbol][rows]
            if symbol.is_integer and values.min() < values.max() < LEAST_COUNT:
                note = f"A rate is a limit, and {symbol} stops at {values.max():g}."
                yield Caveat(label, f"{note} Confirm the verdict on a longer grid.")


def fixed_by_hypotheses(statement: Statement) -> dict[Symbol, Expr]:
    """Those of the form C == 2. Such a name needs no column."""
    return {
        test.lhs: test.rhs
        for test in statement.assuming.values()
        if test.is_Equality and test.lhs.is_Symbol and not test.rhs.has(test.lhs)
    }


def read_columns(
    statement: Statement, sheet: Sheet, unit: str | None, optional: set[Symbol]
) -> dict[Symbol, Array]:
    """Raises InputError for a value that is no number. An `optional` symbol may have no column."""
    headers = {
        symbol: sheet.header(symbol.name)
        for symbol in ordered(statement.symbols)
        if symbol not in optional or matching(symbol.name, sheet.columns)
    }
    for header in set(headers.values()):
        if len(same := [symbol.name for symbol in headers if headers[symbol] == header]) > 1:
            raise InputError(f"{same[0]} and {same[1]} both match the column {header!r}. Add one.")
    columns = {symbol: sheet.numbers(header) for symbol, header in headers.items()}
    bad = {headers[symbol]: ~np.isfinite(values) for symbol, values in columns.items()}
    bad |= {unit: sheet.blank(unit)} if unit else {}
    if any(rows.any() for rows in bad.values()):
        raise InputError(f"In {sheet.name}, {sheet.name_values(bad)}.\nCorrect those values.")
    for symbol, values in columns.items():
        if symbol.is_integer and (broken := values != np.round(values)).any():
            named = sheet.name_values({headers[symbol]: broken})
            raise InputError(f"{symbol} is in integers, but in {sheet.name}, {named}.")
    columns |= {
        constant: np.ones(len(sheet.rows))
        for constant in statement.constants
        if constant not in columns
    }
    return _with_definitions(statement, sheet, columns)


def _with_definitions(
    statement: Statement, sheet: Sheet, given: Mapping[Symbol, Array]
) -> dict[Symbol, Array]:
    columns = dict(given)
    rows = len(next(iter(columns.values()), sheet.rows))
    for symbol, value in fixed_by_hypotheses(statement).items():
        if not matching(symbol.name, sheet.columns):
            if unknown := ordered(value.free_symbols - columns.keys()):
                raise InputError(f"{symbol} is defined by {unknown[0]}. Define that one first.")
            columns[symbol] = np.broadcast_to(approximate(value, columns), rows)
    return columns


def observe(
    statement: Statement,
    sides: Sides,
    sheet: Sheet,
    columns: Mapping[Symbol, Array],
    unit: str | None,
    **fields: Any,
) -> SheetRows:
    claim = sides.claim
    variables = claim.rhs.free_symbols | _symbols(statement.probability) | set(statement.limits)
    if claim.lhs.free_symbols - sides.settings - variables:
        variables |= sides.settings
    defined = fixed_by_hypotheses(statement)
    for symbol in [symbol for symbol in variables if not matching(symbol.name, sheet.columns)]:
        variables = variables - {symbol} | _symbols(defined.get(symbol))
    variables |= {
        constant for constant in statement.constants if matching(constant.name, sheet.columns)
    }
    observed = SheetRows(
        statement=alone(statement, claim, {}),
        sheet=sheet,
        row_numbers=sheet.rows,
        columns=columns,
        variables=ordered(variables),
        unit=sheet.labels(unit) if unit else None,
        unit_name=unit,
        unclear=sides.unclear,
        **fields,
    )
    return replace(observed, unnamed=dict(_unnamed_settings(observed)))


def _symbols(expression: Basic | None) -> set[Symbol]:
    return set() if expression is None else set(expression.free_symbols)


def with_true_repeats(observed: SheetRows, asked: str | None) -> SheetRows:
    """`asked` is the unit that the user named."""
    rows, values = np.flatnonzero(observed.inside()), observed.values(observed.claim.lhs)
    if not (len(rows) and observed.variables and np.isfinite(values[rows]).all()):
        return observed
    design = observed.design(values).where(rows)
    if isinstance(observed.claim, ORDERS) and observed.statement.probability is None:
        found = repeats_in(observed.sheet, rows, design, asked)
    elif joined := with_copies_joined(design):
        found = Repeats(joined[0], rows, [joined[1]])
    else:
        return observed
    own = found.design.unit if len(found.kept) == len(rows) else design.settings
    unit = np.zeros(len(values), np.intp)
    unit[rows] = 0 if own is None else own
    return replace(
        observed,
        unit=None if own is None else unit,
        run_along=found.design.run_along,
        warnings=found.warnings,
    )


def _unnamed_settings(observed: SheetRows) -> Iterator[tuple[str, Index]]:
    """Columns with few values, which tell apart rows that would otherwise be one measurement.

    With no column of seeds, such a column may be what counts the repeats. It is then left alone
    unless repeats remain, or its groups have different exponents.
    """
    sheet = observed.sheet
    named = (*observed.variables, *observed.claim.lhs.free_symbols)
    taken = {
        observed.unit_name,
        *(header for x in named for header in matching(x.name, sheet.columns)),
    }
    rows = len(sheet.rows)
    known: list[Any] = [
        np.zeros(rows),
        *(observed.columns[symbol] for symbol in observed.variables),
    ]
    entries = number_of(*known, *([] if observed.unit is None else [observed.unit]))
    for header in sheet.columns:
        if entries.max() + 1 == rows:
            return
        if header in taken or header.lower() == "seed":
            continue
        labels = sheet.labels(header)
        finer = number_of(entries, labels)
        has_few = labels.max() < min(_MOST_LEVELS, rows / 3)
        keeps_repeats = observed.unit_name or 2 * (finer.max() + 1) <= rows
        if has_few and finer.max() > entries.max() and (keeps_repeats or _differ(observed, header)):
            entries = finer
            yield header, labels


def _differ(observed: SheetRows, header: str) -> bool:
    sheet, design = observed.sheet, observed.design(observed.values(observed.claim.lhs))
    is_usable = np.all([x > 0 for x in (design.values, *design.variables.values())], 0)
    rows, others = np.flatnonzero(is_usable & observed.inside()), sheet.columns.keys() - {header}
    least = 2 * observed.tolerance
    return bool(len(rows) and pooled_groups(sheet, rows, design.where(rows), others, least))
