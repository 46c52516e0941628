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
from icl_verify.verify.results.rules import FEWEST_REPEATS

Index = NDArray[np.intp]
Mask = NDArray[np.bool_]

_BLOCKS = 8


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
    last_digit: float = 0  # such as 0.001, if the rows were rounded to that
    sequence: Index | None = None  # the points in their order, if they are checkpoints of one run
    within: Array | None = None  # the `agreement` of rows that count as one unit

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
        means, share = all_sums / all_rows, rows / all_rows[point]
        return cls(means, point, unit, share, left_out, _last_digit(values))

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

    @cached_property
    def agreement(self) -> Array:
        """The error of each mean as a share of it, by its own rows. 0 where there are too few."""
        if self.within is not None:
            return self.within
        errors = np.hypot(self.standard_errors / self.means, self._rounding)
        return np.where(self.repeats >= FEWEST_REPEATS, errors, 0)

    @cached_property
    def _rounding(self) -> Array | float:
        """The same from the last printed digit, where the repeats are too close to average it."""
        if not self.last_digit:
            return 0
        is_stuck = self.standard_errors * np.sqrt(self.repeats) < self.last_digit / 2
        return np.asarray(is_stuck * (self.repeats > 1) * self.last_digit / 12**0.5 / self.means)

    @property
    def _log_shifts(self) -> Array:
        return np.log(self.left_out / self.means[self.point])

    def estimate(
        self, value: float, weights: Array, residuals: Callable[[], Residuals]
    ) -> Estimate:
        """`value` with its jackknife error, given that it moves as `weights @ log(means)` does."""
        unknown = Estimate(value, math.inf, 1)
        if self.units < 2 or not weights.any():
            return unknown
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
                if self.sequence is not None and len(left) > 2:
                    drift, blocks = _drift(inflated[self.sequence], weights[self.sequence])
                    return Estimate(value, math.sqrt(max(variance, drift)), min(spare, blocks))
                return Estimate(value, math.sqrt(variance), spare)
            inflated *= self.units / (self.units - 1)
            shifts = np.where(self.alone, -inflated[self.point], self._log_shifts)
        else:
            shifts = self._log_shifts
        weight = weights[self.point]
        replicates = np.bincount(self.unit, weight * shifts)
        # Satterthwaite: a unit that hardly moves the estimate adds little to what is known of it.
        pull = np.bincount(self.unit, (weight * self.share) ** 2)
        freedom = max(1.0, float(pull.sum() ** 2 / (pull @ pull)) - 1)
        error = math.sqrt((self.units - 1) * float(np.var(replicates)))
        error = math.hypot(error, float(np.linalg.norm(weights * self._rounding)))
        return Estimate(value, error, freedom, 0 if self.alone.all() else self._lean(weights))

    def point_by_point(self, value: float, weights: Array) -> Estimate:
        """The same if no noise is shared between points. Few seeds then give Welch's freedom."""
        parts = (weights * np.hypot(self.standard_errors / self.means, self._rounding)) ** 2
        if self.alone.any() or not parts.any():
            return Estimate(value, math.inf, 1)
        shares = parts / parts.sum()
        return Estimate(
            value, math.sqrt(parts.sum()), 1 / float(shares**2 @ (1 / (self.repeats - 1)))
        )

    def _lean(self, weights: Array) -> float:
        """For log-normal rows, the log of a mean and its variance v have the covariance v²."""
        variances = (self.standard_errors / self.means) ** 2
        total = float(weights**2 @ variances)
        return float(weights**3 @ (variances / total) ** 2) if total > 1e-150 else 0


def _last_digit(values: Array) -> float:
    """0 unless it is a hundredth of the least value or more. Whole numbers may be exact counts."""
    few = values[:: len(values) // 1000 + 1]
    few = few[(few > 0) & (few < 1e6)]
    for places in range(13 if len(few) else 0):
        if few.min() * 10**places > 100:
            break
        if np.allclose(scaled := few * 10**places, scaled.round(), rtol=1e-9, atol=0):
            return 10.0**-places if places else 0
    return 0


def _drift(residuals: Array, weights: Array) -> tuple[float, int]:
    """The variance of a contrast, and its freedom, if the noise wanders as a random walk does.

    One run cannot show how soon its noise forgets itself, so it is taken never to.
    """
    count = min(_BLOCKS, len(residuals))
    block = np.arange(len(residuals)) * count // len(residuals)
    levels, totals = mean_by(block, residuals), np.bincount(block, weights)
    # The mean of a stretch of a walk moves with two thirds of the walk's own variance.
    stride = 1.5 * float(np.square(np.diff(levels)).sum()) / (count - 2)
    reach = float(np.square(np.cumsum(totals - totals.mean())).sum())
    return stride * (reach + float(totals.sum()) ** 2), count - 2
