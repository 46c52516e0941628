"""Rows of numbers for one claim. Tables, sweeps and draws all come down to these."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from sympy import And, Basic, Expr, Or, S, Symbol, default_sort_key, to_nnf
from sympy.logic.boolalg import Boolean

from icl_verify.errors import InputError
from icl_verify.settings import TOLERANCE
from icl_verify.theory.claims import Claim
from icl_verify.theory.conditions import RELATIONS
from icl_verify.theory.statement import Statement
from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index, Mask
from icl_verify.verify.numeric.floats import numerically
from icl_verify.verify.results.finding import Caveat, Finding, Method
from icl_verify.verify.source import Source

Columns = Mapping[Symbol, Array]


@dataclass(frozen=True, kw_only=True, eq=False)
class Observed:
    """The statement has one conclusion, with its measured side on the left.

    columns    a value on each row for every symbol that the source knows
    variables  the symbols that were set, not measured, and that tell one setting from another
    unnamed    columns that were set too, and that the claim does not name
    unit       for each row, the independent repeat that it belongs to; None if each row is one
    run_along  the variable along which the rows are checkpoints of one run, if they are
    margin     a pass rules out an exponent that is worse by this much; None for the default
    is_path    the rows lie along a path toward a limit, and stand for all of that path
    summary    for a random quantity whose rows are not its draws: "mean", or the level of the
               quantile that each row is
    excuse     why a failure on these rows would refute nothing
    divisor    what both sides were divided by, which therefore has to be positive
    """

    statement: Statement
    columns: Columns
    row_numbers: Index
    variables: Sequence[Symbol] = ()
    unnamed: Mapping[str, Index] = field(default_factory=dict)
    unit: Index | None = None
    run_along: str | None = None
    tolerance: float = TOLERANCE
    margin: float | None = None
    title: str = "all rows"
    is_path: bool = False
    summary: str | Expr | None = None
    excuse: str = ""
    divisor: Expr = S.One

    @property
    def claim(self) -> Claim:
        return self.statement.formula

    @property
    def measured(self) -> set[Symbol]:
        """The symbols that differ between the repeats of one setting, or might."""
        return set(self.claim.lhs.free_symbols) - set(self.variables)

    def values(self, expression: Expr, columns: Columns | None = None) -> Array:
        if columns is None:
            return np.broadcast_to(numerically(expression, self.columns), len(self.row_numbers))
        return np.broadcast_to(numerically(expression, columns), len(next(iter(columns.values()))))

    def inside(self) -> Mask:
        """Which rows meet the hypotheses."""
        return self._holds(And(*self.statement.assuming.values(), evaluate=False))

    def _holds(self, condition: Boolean) -> Mask:
        if isinstance(condition, And | Or) and condition.args:
            combine = np.logical_and if isinstance(condition, And) else np.logical_or
            return np.asarray(combine.reduce([self._holds(part) for part in condition.args]))
        if condition.is_Relational:
            holds = RELATIONS[condition.rel_op](*map(self.values, condition.args))
            return np.asarray(holds | self.is_lost(condition))
        if condition in (S.true, S.false) or isinstance(condition, And):
            return np.full(len(self.row_numbers), condition != S.false)
        if (plain := to_nnf(condition, simplify=False)) == condition:
            raise InputError(f"The hypothesis {condition} is no comparison. Write it as one.")
        return self._holds(plain)

    def is_lost(self, *formulas: Basic) -> Mask:
        """The rows on which one of their symbols is NaN. No hypothesis excuses such a row."""
        symbols = set().union(*(formula.free_symbols for formula in formulas))
        lost = (np.isnan(self.columns[symbol]) for symbol in symbols)
        return np.asarray(np.any([np.zeros(len(self.row_numbers), bool), *lost], 0))

    def design(self, values: Array) -> Design:
        variables = {symbol.name: self.columns[symbol] for symbol in self.variables}
        return Design(values, variables, self.unit, self.unnamed, self.run_along)

    def setting(self, row: int, *, apart_from: str = "") -> dict[str, str]:
        """What was set on that row."""
        shown = {symbol.name: f"{self.columns[symbol][row]:g}" for symbol in self.variables}
        return {name: text for name, text in shown.items() if name != apart_from}

    def moved(self, rows: Index, symbol: Symbol, value: float) -> Columns | None:
        """Those rows' settings with `symbol` at another value, if the others can follow it."""
        return None

    def scaled(self, rows: Index, factors: Mapping[Symbol, float]) -> Columns | None:
        """The same with several variables multiplied at once."""
        return None

    def unnamed_values(self) -> Iterator[tuple[str, Array]]:
        """The unnamed columns, as numbers."""
        return iter(())

    def notes(self, rows: Index) -> Iterable[Caveat | Method]:
        """How the rows that count were read."""
        return ()

    def described(self, finding: Finding) -> Finding:
        return finding


@dataclass(frozen=True, eq=False)
class Measured(Source):
    """A source of rows."""

    def observed(self, statement: Statement, claim: Claim) -> Observed:
        raise NotImplementedError


def in_words(setting: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in setting.items())


def ordered(symbols: Iterable[Symbol]) -> list[Symbol]:
    return sorted(symbols, key=default_sort_key)
