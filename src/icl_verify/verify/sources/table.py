"""A sheet of measurements as the source of a statement's numbers."""

from dataclasses import dataclass, replace

from sympy import Symbol

from icl_verify.errors import InputError
from icl_verify.settings import TOLERANCE
from icl_verify.theory.claims import ORDERS, Claim
from icl_verify.theory.language.claim_file import Written
from icl_verify.theory.statement import Statement
from icl_verify.verify.measured.observed import Columns, Measured, Observed, ordered
from icl_verify.verify.measured.row_tests import failure_symbol
from icl_verify.verify.reading import only_scale
from icl_verify.verify.sources.csv_file import read_sheet
from icl_verify.verify.sources.sheet import NO_UNIT, Sheet, matching
from icl_verify.verify.sources.sheet_rows import fixed_by_hypotheses, observe, read_columns


@dataclass(frozen=True, eq=False, kw_only=True)
class Tabled(Measured):
    """It speaks of every conclusion, since it has a column for every name."""

    sheet: Sheet
    columns: Columns
    unit: str | None
    tolerance: float

    def observed(self, statement: Statement, claim: Claim) -> Observed:
        observed = observe(statement, claim, self.sheet, self.columns, self.unit, self.tolerance)
        for constant in statement.constants if isinstance(claim, ORDERS) else ():
            is_set = matching(constant.name, self.sheet.columns) or constant in fixed_by_hypotheses(
                statement
            )
            if not (is_set or only_scale([constant], claim)):
                return replace(observed, excuse=f"{constant} is free to take another value than 1")
        return observed

    def title(self, statement: Statement, part: str, name: str) -> str:
        number = list(statement.claims).index(part) + 1
        return f"part {number}: {name}" if statement.also else name


def from_file(written: Written) -> Tabled:
    assert written.data
    statement, unit = written.statement, written.unit
    required = [symbol.name for symbol in ordered(statement.symbols - _optional(statement))]
    required += [unit] if unit and unit.lower() != NO_UNIT else []
    sheet = read_sheet(written.data, required, decimal=written.decimal)
    if "e" in sheet.columns and written.uses_eulers_number:
        raise InputError('e is read as 2.718..., not as the column. Add: where = ["e > 0"]')
    tolerance = TOLERANCE if written.tolerance is None else written.tolerance
    return from_sheet(statement, sheet, unit, tolerance)


def from_sheet(statement: Statement, sheet: Sheet, unit: str | None, tolerance: float) -> Tabled:
    """Bad values are refused now, before any claim is judged."""
    unit = sheet.unit(unit)
    columns = read_columns(statement, sheet, unit, _optional(statement))
    return Tabled(sheet=sheet, columns=columns, unit=unit, tolerance=tolerance, subject=sheet.name)


def _optional(statement: Statement) -> set[Symbol]:
    """The symbols that need no column."""
    return {*statement.constants, *fixed_by_hypotheses(statement), *failure_symbol(statement)}
