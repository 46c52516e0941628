"""A user's measurements as named columns, with every bad value named by its row and column."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icl_verify.errors import InputError
from icl_verify.files import printable
from icl_verify.theory.letters import spelled
from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index, Mask, number_of
from icl_verify.verify.results.rules import FEWEST_REPEATS
from icl_verify.verify.sources import numerals

DEFAULT_UNIT = "seed"
NO_UNIT = "none"
_MOST_NAMED = 5


def matching(name: str, headers: Collection[str]) -> list[str]:
    """The headers that `name` may mean. Letter case counts only where it tells two apart."""
    for form in (str, spelled, lambda text: spelled(text.casefold()).replace(" ", "_")):
        if found := [header for header in headers if form(header) == form(name)]:
            return found
    return []


def missing_column(source: str, name: str, headers: Sequence[str]) -> InputError:
    nearest = difflib.get_close_matches(name, headers, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    shown = printable(", ".join(headers[:20]))[:300]
    return InputError(f"{source} has no column {name!r}.{hint}\nIts columns: {shown}.")


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    rows: Index  # each row's number in the file
    columns: Mapping[str, NDArray[Any]]  # of text, or of numbers
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)  # how it was read

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', but got {self.decimal!r}.")
        if not len(self.rows):
            raise InputError(f"{self.name} has no rows of measurements. Add some under its header.")

    @classmethod
    def of_columns(cls, columns: Mapping[str, Any]) -> "Sheet":
        """From a dictionary of sequences, or a data frame."""
        arrays = {str(name): np.asarray(columns[name]) for name in columns}
        shapes = {column.shape for column in arrays.values()}
        if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
            raise InputError("The columns must be flat sequences of one length.")
        text = np.dtypes.StringDType()
        arrays = {
            name: column if column.dtype.kind in "fiub" else column.astype(text)
            for name, column in arrays.items()
        }
        return cls("the data", np.arange(1, shape[0] + 1), arrays)

    def header(self, name: str) -> str:
        found = matching(name, self.columns)
        if len(found) > 1:
            raise InputError(
                f"{name!r} could be the column {found[0]!r} or {found[1]!r}. Name one."
            )
        if not found:
            raise missing_column(self.name, name, list(self.columns))
        return found[0]

    def unit(self, name: str | None) -> str | None:
        """The column of independent repeats. None if each row is one."""
        if name is None:
            return self.header(DEFAULT_UNIT) if matching(DEFAULT_UNIT, self.columns) else None
        return None if name.lower() == NO_UNIT else self.header(name)

    def labels(self, header: str) -> Index:
        """A number for each row, from 0, shared by the rows that agree in this column."""
        column, seen = self.columns[header], dict[str, int]()
        if column.dtype.kind != "T":
            return number_of(column)
        # To sort text takes five times as long.
        return np.fromiter((seen.setdefault(value, len(seen)) for value in column), np.intp)

    @cached_property
    def _marks(self) -> dict[str, set[str]]:
        texts = {name: column for name, column in self.columns.items() if column.dtype.kind == "T"}
        return {name: numerals.evident_marks(column) for name, column in texts.items()}

    def _mark(self, header: str) -> str:
        """A column's own values decide its decimal mark, and failing that the other columns'."""
        own = self._marks[header]
        if self.decimal or len(own) == 2:
            return self.decimal or "."
        if len(marks := own or set().union(*self._marks.values())) == 1:
            return min(marks)
        if text := numerals.ambiguous_value(self.columns[header]):
            row = self.rows[np.argmax(self.columns[header] == text)]
            raise InputError(
                f"{self.name}, row {row}, column {header!r}: the comma in {text!r} may mark "
                "decimals or thousands.\nSay which: --decimal , or --decimal . (in a claim, "
                'decimal = ",").'
            )
        return "."

    def numbers(self, header: str) -> Array:
        """NaN where a value is no number."""
        column = self.columns[header]
        if column.dtype.kind != "T":
            return column.astype(float)
        if (mark := self._mark(header)) == "," and _COMMAS not in self.notes:
            self.notes.append(_COMMAS)
        return numerals.values_of(column, mark)

    def blank(self, header: str) -> Mask:
        column = self.columns[header]
        return np.asarray(column == "" if column.dtype.kind == "T" else np.isnan(column))

    def name_values(self, bad: Mapping[str, Mask]) -> str:
        """The first few of the marked values, each with its row and column."""
        places = sorted(
            (index, header)
            for header, mask in bad.items()
            for index in np.flatnonzero(mask)[:_MOST_NAMED]
        )[:_MOST_NAMED]
        named = [
            f"row {self.rows[index]}, column {header!r} {self._fault(header, index)}"
            for index, header in places
        ]
        rest = sum(int(mask.sum()) for mask in bad.values()) - len(named)
        return "; ".join(named) + (f"; and {rest:,} more" if rest else "")

    def _fault(self, header: str, index: int) -> str:
        text = str(self.columns[header][index])
        if not text:
            return "is missing"
        value = numerals.value_of(text, self._mark(header) if header in self._marks else ".")
        if not np.isfinite(value):
            return f"is not a finite number ({text[:30]!r})"
        return f"is {'zero' if value == 0 else 'negative' if value < 0 else 'wrong'} ({text[:30]})"


_COMMAS = "Commas are read as decimal marks."


def describe_repeats(design: Design, unit: str | None) -> str:
    """Where the uncertainty comes from."""
    if unit is not None:
        count = design.measured.units
        text = f"The column {unit} has {count:,} independent repeat{'s' * (count > 1)}."
        remedy = f' If its rows are independent too, set the unit to "{NO_UNIT}".'
        return text + remedy * (
            count < FEWEST_REPEATS or len(design.measured.unit) < len(design.values)
        )
    if design.is_scattered:
        return "No setting is repeated, so the noise is the scatter about the fit, row by row."
    return "There is no column of seeds, so the rows are taken as independent."
