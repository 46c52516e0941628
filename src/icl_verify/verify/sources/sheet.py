"""A user's measurements as named columns, with every bad value named by its row and column."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icl_verify.errors import InputError
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index, Mask, number_of
from icl_verify.verify.sources import numerals
from icl_verify.verify.sources.column_names import as_header, matching, missing_column

_MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    rows: Index  # each row's number in the file
    columns: dict[str, NDArray[Any]]  # of text, or of numbers
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)  # how it was read
    asked: Collection[str] | None = None  # the columns that were named, if not all
    derived: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each from these columns
    _marks: dict[str, set[str]] = field(default_factory=dict)
    _numbers: dict[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', but got {self.decimal!r}.")
        if not len(self.rows):
            raise InputError(f"{self.name} has no rows of measurements. Add some under its header.")

    @classmethod
    def of_columns(cls, columns: Mapping[str, Any]) -> "Sheet":
        """From a dictionary of sequences, or a data frame."""
        arrays = {as_header(str(name)): np.asarray(columns[name]) for name in columns}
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

    def where(self, rows: Index) -> "Sheet":
        """Its decimal marks are still those that all the rows show."""
        if len(rows) == len(self.rows):
            return self
        marks = {header: self._evident_marks(header) for header in self.columns}
        columns = {header: column[rows] for header, column in self.columns.items()}
        return replace(self, rows=self.rows[rows], columns=columns, _marks=marks, _numbers={})

    def noting(self, *notes: str) -> "Sheet":
        return replace(self, notes=[*self.notes, *notes])

    def is_text(self, header: str) -> bool:
        return self.columns[header].dtype.kind == "T"

    def text(self, header: str, row: int) -> str:
        """Fit to print."""
        return as_header(str(self.columns[header][row]))

    def labels(self, header: str, rows: Index | slice = slice(None)) -> Index:
        """A number for each row, from 0, shared by the rows that agree in this column."""
        column = self.columns[header][rows]
        if not self.is_text(header):
            return number_of(column)
        # To sort text takes five times as long.
        number = defaultdict[str, int](itertools.count().__next__)
        return np.fromiter(map(number.__getitem__, column), np.intp)

    def sharing(self, headers: Sequence[str]) -> Index:
        """The same for several columns at once."""
        if not headers:
            return np.zeros(len(self.rows), np.intp)
        return number_of(*map(self.labels, headers))

    def _evident_marks(self, header: str) -> set[str]:
        if header not in self._marks:
            column = self.columns[header]
            self._marks[header] = numerals.evident_marks(column) if self.is_text(header) else set()
        return self._marks[header]

    def _mark(self, header: str) -> str:
        """A column's own values decide its decimal mark, and failing that the other columns'."""
        own = self._evident_marks(header)
        if self.decimal or len(own) == 2:
            return self.decimal or "."
        others = map(self._evident_marks, self.columns if self.asked is None else self.asked)
        if len(marks := own or set().union(*others)) == 1:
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
        if not self.is_text(header):
            return column.astype(float, copy=False)
        if header not in self._numbers:
            if numerals.may_be_bytes(column):
                raise InputError(
                    f"In {self.name}, column {header!r}, B may mean bytes or billions. "
                    "Write those values as plain numbers."
                )
            mark = self._mark(header)
            self._note("Commas are read as decimal marks." * (mark == ","))
            sizes = "K is read as a thousand, M as a million and B as a billion."
            self._note(sizes * bool(numerals.size_endings(column) - {"m"}))
            self._numbers[header] = numerals.values_of(column, mark)
        return self._numbers[header]

    def drop_text(self, headers: Collection[str]) -> None:
        """Keeps only the numbers of these columns, since their text takes twice the room."""
        self.columns.update({header: self.numbers(header) for header in headers})

    def _note(self, note: str) -> None:
        self.notes.extend([note] * (note not in ("", *self.notes)))

    def rough_numbers(self, header: str, rows: Index | slice = slice(None)) -> Array:
        """Of a column that nobody named, and that therefore must not stop the command."""
        column = self.columns[header][rows]
        if not self.is_text(header):
            return column.astype(float)
        return numerals.values_of(column, self.decimal or max(self._evident_marks(header) or "."))

    def blank(self, header: str) -> Mask:
        if header in self.derived:
            return np.asarray(np.any([self.blank(x) for x in self.derived[header]], 0))
        column = self.columns[header]
        return np.asarray(column == "" if self.is_text(header) else np.isnan(column))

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
        for source in self.derived.get(header, ()):
            if not np.isfinite(self.numbers(source)[index]):
                return f"needs {source!r}, which {self._fault(source, index)}"
        if not (text := self.text(header, index)):
            return "is missing"
        value = numerals.value_of(text, self._mark(header) if self.is_text(header) else ".")
        if not np.isfinite(value):
            return f"is not a finite number ({text[:30]!r})"
        return f"is {'zero' if value == 0 else 'negative' if value < 0 else 'wrong'} ({text[:30]})"
