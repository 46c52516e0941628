"""Measured rows, averaged at each point, with what is needed to leave out one unit at a time.

A unit is what is independent: a seed, or a row where there are no seeds.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icl_verify.verify.measured.estimates import Array, Estimate

Index = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Residuals(NamedTuple):
    """Of a smooth fit to the logarithms. They stand in for repeats at a point that has none."""

    values: Array
    leverage: Array


def number_of(*columns: NDArray[np.generic]) -> Index:
    """Numbers the distinct rows of `columns` from 0, in their sorted order."""
    numbers = np.unique(columns[0], return_inverse=True)[1]
    for column in columns[1:]:
        digits = number_of(column)
        numbers = number_of(numbers * (digits.max(initial=0) + 1) + digits)
    return numbers


def one_of_each(numbers: Index) -> Index:
    """For each number, a place at which it stands."""
    places = np.zeros(numbers.max(initial=-1) + 1, np.intp)
    places[numbers] = np.arange(len(numbers))
    return places


def places_of_each(numbers: Index) -> list[Index]:
    """For each number, every place at which it stands, in order."""
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])


def mean_by(numbers: Index, values: Array) -> Array:
    return np.asarray(np.bincount(numbers, values) / np.bincount(numbers))


@dataclass(frozen=True, eq=False)
class Measurements:
    """An entry is one unit's rows at one point."""

    means: Array  # (points,)
    point: Index  # of each entry
    unit: Index  # of each entry
    share: Array  # of its point's rows
    left_out: Array  # its point's mean without it; NaN where it is alone

    @classmethod
    def of_rows(cls, values: Array, point: Index, unit: Index) -> "Measurements":
        """`point` and `unit` are numbered from 0, with no number skipped."""
        entry = number_of(point, unit)
        rows, sums = np.bincount(entry), np.bincount(entry, values)
        first = one_of_each(entry)
        point, unit = point[first], unit[first]
        all_rows, all_sums = np.bincount(point, rows), np.bincount(point, sums)
        others = all_rows[point] - rows
        left_out = (all_sums[point] - sums) / np.where(others > 0, others, np.nan)
        return cls(all_sums / all_rows, point, unit, rows / all_rows[point], left_out)

    @classmethod
    def of_grid(cls, samples: Array) -> "Measurements":
        """From (units, points)."""
        unit, point = np.indices(samples.shape).reshape(2, -1)
        return cls.of_rows(samples.ravel(), point, unit)

    @cached_property
    def units(self) -> int:
        return int(self.unit.max(initial=-1)) + 1

    @cached_property
    def alone(self) -> NDArray[np.bool_]:
        return np.asarray(self.share == 1)

    @property
    def is_positive(self) -> bool:
        """Has every mean a logarithm, whichever unit is left out?"""
        return bool((self.means > 0).all() and (self.left_out[~self.alone] > 0).all())

    @cached_property
    def repeats(self) -> Index:
        """How many units each point has."""
        return np.bincount(self.point)

    @cached_property
    def standard_errors(self) -> Array:
        """Of the means. 0 where there is one unit."""
        shifts = np.nan_to_num(self.left_out - self.means[self.point])
        lengths = np.zeros(len(self.means))
        np.hypot.at(lengths, self.point, shifts)  # a sum of squares could overflow
        return np.asarray(lengths * np.sqrt(1 - 1 / self.repeats))

    @property
    def _log_shifts(self) -> Array:
        return np.log(self.left_out / self.means[self.point])

    def estimate(
        self, value: float, weights: Array, residuals: Callable[[], Residuals]
    ) -> Estimate:
        """`value` with its jackknife error, given that it moves as `weights @ log(means)` does."""
        unknown = Estimate(value, math.inf, 1)
        if self.units < 2:
            return unknown
        shifts, weight = self._log_shifts, weights[self.point]
        if self.alone.any():
            left, leverage = residuals()
            spare = round(len(left) - float(leverage.sum()))
            if spare < 1:
                return unknown
            inflated = left / np.sqrt(np.maximum(1 - leverage, 1e-9))
            if self.alone.all() and self.units == len(left):
                # Ordinary least squares, or MacKinnon and White's HC2 where the noise is uneven.
                even = float((left @ left) / spare * (weights @ weights))
                variance = max(even, float(np.sum((weights * inflated) ** 2)))
                return Estimate(value, math.sqrt(variance), spare)
            inflated *= self.units / (self.units - 1)
            shifts = np.where(self.alone, -inflated[self.point], shifts)
        replicates = np.bincount(self.unit, weight * shifts)
        # Satterthwaite: a unit that hardly moves the estimate adds little to what is known of it.
        pull = np.bincount(self.unit, (weight * self.share) ** 2)
        freedom = max(1.0, float(pull.sum() ** 2 / (pull @ pull)) - 1)
        error = math.sqrt((self.units - 1) * float(np.var(replicates)))
        return Estimate(value, error, freedom, 0 if self.alone.all() else self._lean(weights))

    def _lean(self, weights: Array) -> float:
        """For log-normal rows, the log of a mean and its variance v have the covariance v²."""
        variances = (self.standard_errors / self.means) ** 2
        total = float(weights**2 @ variances)
        return float(weights**3 @ (variances / total) ** 2) if total else 0
