"""Matches a statement's names with a sheet's columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sympy import Basic, Expr, Symbol, default_sort_key

from icl_verify.errors import InputError
from icl_verify.theory.claims import BY_RELATION, Claim
from icl_verify.theory.statement import Statement
from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index, number_of
from icl_verify.verify.numeric.arithmetic import RELATIONS, approximate
from icl_verify.verify.sources.sheet import Mask, Sheet, matching

# A column that the claim does not name is a setting if it has no more values than this.
_MOST_LEVELS = 50
_MIRRORED = str.maketrans("<>", "><")


@dataclass(frozen=True, kw_only=True, eq=False)
class Observed:
    """One claim, with its measured side on the left, and the rows that it is about.

    columns    a value on each row for every symbol
    variables  the symbols that were set, not measured
    unnamed    columns that were set too, and that the claim does not name
    """

    statement: Statement
    claim: Claim
    sheet: Sheet
    columns: Mapping[Symbol, Array]
    variables: Sequence[Symbol]
    unnamed: Mapping[str, Index]
    unit: str | None
    tolerance: float

    def values(self, expression: Expr, columns: Mapping[Symbol, Array] | None = None) -> Array:
        columns = self.columns if columns is None else columns
        rows = len(next(iter(columns.values())))
        return np.broadcast_to(approximate(expression, columns), rows)

    def inside(self) -> Mask:
        """Which rows meet the hypotheses."""
        meets = np.ones(len(self.sheet.rows), bool)
        for each in self.statement.assuming.values():
            meets &= RELATIONS[each.rel_op](*map(self.values, each.args))
        return meets

    def with_definitions(self, columns: Mapping[Symbol, Array]) -> dict[Symbol, Array]:
        return _with_definitions(self.statement, self.sheet, columns)

    def design(self, values: Array) -> Design:
        return Design(
            values,
            {each.name: self.columns[each] for each in self.variables},
            self.sheet.labels(self.unit) if self.unit else None,
            self.unnamed,
        )

    def setting(self, row: int, *, apart_from: str = "") -> dict[str, str]:
        """What was set on that row."""
        shown = {each.name: f"{self.columns[each][row]:g}" for each in self.variables}
        shown |= {name: str(self.sheet.columns[name][row])[:30] for name in self.unnamed}
        return {name: text for name, text in shown.items() if name != apart_from}


def in_words(setting: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in setting.items())


def ordered(symbols: Iterable[Symbol]) -> list[Symbol]:
    return sorted(symbols, key=default_sort_key)


def fixed_by_hypotheses(statement: Statement) -> dict[Symbol, Expr]:
    """Those of the form C == 2. Such a name needs no column."""
    return {
        each.lhs: each.rhs
        for each in statement.assuming.values()
        if each.is_Equality and each.lhs.is_Symbol and not each.rhs.has(each.lhs)
    }


def read_columns(
    statement: Statement, sheet: Sheet, unit: str | None, optional: set[Symbol]
) -> dict[Symbol, Array]:
    """Raises InputError for a value that is no number. An `optional` symbol may have no column."""
    headers = {
        each: sheet.header(each.name)
        for each in ordered(statement.symbols)
        if each not in optional or matching(each.name, sheet.columns)
    }
    for header in set(headers.values()):
        if len(same := [each.name for each in headers if headers[each] == header]) > 1:
            raise InputError(f"{same[0]} and {same[1]} both match the column {header!r}. Add one.")
    columns = {each: sheet.numbers(header) for each, header in headers.items()}
    bad = {headers[each]: ~np.isfinite(values) for each, values in columns.items()}
    bad |= {unit: sheet.blank(unit)} if unit else {}
    if any(each.any() for each in bad.values()):
        raise InputError(f"In {sheet.name}, {sheet.name_values(bad)}.\nCorrect those values.")
    for each, values in columns.items():
        if each.is_integer and (broken := values != np.round(values)).any():
            named = sheet.name_values({headers[each]: broken})
            raise InputError(f"{each} is in integers, but in {sheet.name}, {named}.")
    columns |= {
        each: np.ones(len(sheet.rows)) for each in statement.constants if each not in columns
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
    claim: Claim,
    sheet: Sheet,
    columns: Mapping[Symbol, Array],
    unit: str | None,
    tolerance: float,
) -> Observed:
    settings = {each for each, values in columns.items() if _looks_set(values)}
    if _is_backwards(claim, settings):
        claim = BY_RELATION[claim.relation.translate(_MIRRORED)](claim.rhs, claim.lhs)
    left, chance = claim.lhs.free_symbols, _symbols(statement.probability)
    variables = claim.rhs.free_symbols | chance | set(statement.limits)
    if left - settings - variables:
        variables |= left & settings
    defined = fixed_by_hypotheses(statement)
    for each in [each for each in variables if not matching(each.name, sheet.columns)]:
        variables = variables - {each} | _symbols(defined.get(each))
    variables |= {each for each in statement.constants if matching(each.name, sheet.columns)}
    observed = Observed(
        statement=statement,
        claim=claim,
        sheet=sheet,
        columns=columns,
        variables=ordered(variables),
        unnamed={},
        unit=unit,
        tolerance=tolerance,
    )
    return replace(observed, unnamed=dict(_unnamed_settings(observed)))


def _symbols(expression: Basic | None) -> set[Symbol]:
    return set() if expression is None else set(expression.free_symbols)


def _looks_set(values: Array) -> bool:
    return bool(2 * len(np.unique(values)) <= len(values) or (values == np.round(values)).all())


def _is_backwards(claim: Claim, settings: set[Symbol]) -> bool:
    """As in sqrt(d/n) >~ error."""
    is_all_set = not claim.lhs.is_Symbol and claim.lhs.free_symbols <= settings
    return is_all_set and (claim.lhs.is_number or bool(claim.rhs.free_symbols - settings))


def _unnamed_settings(observed: Observed) -> Iterator[tuple[str, Index]]:
    """Columns with few values, which tell apart rows that would otherwise be one measurement.

    With no column of seeds, such a column may be what counts the repeats. It is then left alone
    unless repeats remain.
    """
    sheet = observed.sheet
    named = (*observed.variables, *observed.claim.lhs.free_symbols)
    taken = {observed.unit, *(each for x in named for each in matching(x.name, sheet.columns))}
    rows = len(sheet.rows)
    known: list[Any] = [np.zeros(rows), *(observed.columns[each] for each in observed.variables)]
    entries = number_of(*known, *([sheet.labels(observed.unit)] if observed.unit else []))
    for header in sheet.columns:
        if entries.max() + 1 == rows:
            return
        if header in taken or header.lower() == "seed":
            continue
        labels = sheet.labels(header)
        finer = number_of(entries, labels)
        has_few = labels.max() < min(_MOST_LEVELS, rows / 3)
        keeps_repeats = observed.unit or 2 * (finer.max() + 1) <= rows
        if has_few and keeps_repeats and finer.max() > entries.max():
            entries = finer
            yield header, labels
