"""Rows of measurements, gathered into the points at which they were made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.grid import Grid
from icl_verify.verify.measured.measurements import (
    Index,
    Mask,
    Measurements,
    number_of,
    one_of_each,
)
from icl_verify.verify.results.rules import FEWEST_POINTS

# A variable is headed for the side of 1 that has this share of its logarithmic range.
_CLEAR_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class Design:
    """Every array has a value for each row. `labels` tell points apart, and have no order."""

    values: Array
    variables: Mapping[str, Array]
    unit: Index | None
    labels: Mapping[str, Index] = field(default_factory=dict)
    run_along: str | None = None  # the variable along which the rows are checkpoints of one run

    def where(self, rows: Mask | Index) -> "Design":
        return Design(
            self.values[rows],
            {name: column[rows] for name, column in self.variables.items()},
            None if self.unit is None else self.unit[rows],
            {name: column[rows] for name, column in self.labels.items()},
            self.run_along,
        )

    def sharing(self, *, apart_from: Iterable[str] = ()) -> Index:
        """A number for each row, shared by the rows that agree in every other column."""
        columns = {**self.variables, **self.labels}
        kept = [column for name, column in columns.items() if name not in set(apart_from)]
        return number_of(*kept) if kept else np.zeros(len(self.values), np.intp)

    @cached_property
    def settings(self) -> Index:
        return self.sharing()

    @cached_property
    def is_scattered(self) -> bool:
        """Were most settings measured only once?"""
        return bool(np.median(np.bincount(self.settings)) == 1)

    @cached_property
    def point(self) -> Index:
        """Each row's point. Scattered rows are points themselves, even where two tie by chance."""
        return np.arange(len(self.values)) if self.is_scattered else self.settings

    @cached_property
    def row_at(self) -> Index:
        """One row for each point."""
        return one_of_each(self.point)

    @cached_property
    def measured(self) -> Measurements:
        unit = np.arange(len(self.values)) if self.unit is None else number_of(self.unit)
        measured = Measurements.of_rows(self.values, self.point, unit)
        if measured.alone.all() and self.unit is not None and not self.is_scattered:
            rows = Measurements.of_rows(self.values, self.point, np.arange(len(self.values)))
            measured = replace(measured, within=rows.agreement if rows.is_positive else None)
        if self.run_along is None:
            return measured
        keys = self.variables[self.run_along], self.sharing(apart_from=[self.run_along])
        return replace(measured, sequence=np.lexsort([key[self.row_at] for key in keys]))

    def grid(self, name: str, *, in_slices: bool = False) -> Grid:
        """Along `name`. The other variables are held fixed `in_slices`, or else regressed out."""
        at = self.row_at
        if in_slices:
            return Grid(self.variables[name][at], self.sharing(apart_from=[name])[at])
        others = [column[at] for other, column in self.variables.items() if other != name]
        return Grid(
            self.variables[name][at],
            self.sharing(apart_from=self.variables)[at] if self.labels else None,
            [np.log(column) if (column > 0).all() else column for column in others],
        )

    def slices(self, name: str) -> list[Index]:
        """The sets of rows in which `name` alone moves, over enough values for a rate."""
        slice_of = self.sharing(apart_from=[name])
        levels = np.bincount(slice_of[one_of_each(number_of(slice_of, self.variables[name]))])
        rows = np.flatnonzero(levels[slice_of] >= FEWEST_POINTS)
        rows = rows[np.argsort(slice_of[rows], kind="stable")]
        return np.split(rows, np.flatnonzero(np.diff(slice_of[rows])) + 1) if len(rows) else []


def heads_for_zero(x: Array) -> bool | None:
    """Sizes grow and tolerances shrink. None if `x` lies well on both sides of 1."""
    low, high = np.log([x.min(), x.max()])
    below = -low / (high - low) if high > low else 0
    return None if 1 - _CLEAR_SHARE < below < _CLEAR_SHARE else bool(below > 0.5)
