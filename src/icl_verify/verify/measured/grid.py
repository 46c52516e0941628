"""Log-log slopes along one variable, with the others held fixed or regressed out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icl_verify.verify.measured.estimates import Array, Estimate
from icl_verify.verify.measured.measurements import (
    Index,
    Measurements,
    Residuals,
    mean_by,
    number_of,
)
from icl_verify.verify.results.finding import Point

MOST_SHOWN = 40
# A column is explained by the others if this share of its spread is all that they leave.
_EXPLAINED = 1e-3


class Slopes(NamedTuple):
    overall: Estimate
    late: Estimate  # on the second half of the grid
    bend: Estimate  # that, less the first half's

    def times(self, sign: int) -> "Slopes":
        return Slopes(*(slope.times(sign) for slope in self))


@dataclass(frozen=True, eq=False)
class Grid:
    """Points of one `group` differ in x alone. `others` are logarithms, one array to a variable."""

    x: Array
    group: Index | None = None
    others: list[Array] = field(default_factory=list)

    @cached_property
    def levels(self) -> Array:
        return np.unique(self.x)

    @cached_property
    def log_x(self) -> Array:
        return np.log(self.x)

    @cached_property
    def _group(self) -> Index:
        return np.zeros(len(self.x), np.intp) if self.group is None else self.group

    @cached_property
    def weights(self) -> Array | None:
        """The slope of logarithms is `weights @ logarithms`. None if x moves with the others."""
        return self._slope_weights(slice(None))

    def weights_at_end(self, share: float, *, is_low: bool) -> Array | None:
        """For the slope over that share of the values of x, and at least two."""
        count = min(len(self.levels), max(2, math.ceil(share * len(self.levels))))
        if (key := (count, is_low)) not in self._ends:
            low, high = self.levels[count - 1], self.levels[-count]
            self._ends[key] = self._slope_weights(self.x <= low if is_low else self.x >= high)
        return self._ends[key]

    def weights_at_sides(self) -> Iterator[Array | None]:
        """For the slope at the lower values of each other variable, and at its higher ones."""
        for other in self.others:
            if np.ptp(other):
                is_low = other <= other.mean()
                yield from map(self._slope_weights, (is_low, ~is_low))

    @cached_property
    def _ends(self) -> dict[tuple[int, bool], Array | None]:
        return {}

    def _slope_weights(self, chosen: slice | NDArray[np.bool_]) -> Array | None:
        columns = [column[chosen] for column in (*self.others, self.log_x)]
        if (own := _orthonormal(number_of(self._group[chosen]), columns)[-1]) is None:
            return None
        weights = np.zeros(len(self.x))
        weights[chosen] = own / (own @ columns[-1])
        return weights

    @cached_property
    def _axes(self) -> list[Array | None]:
        square = (self.log_x - self.log_x.mean()) ** 2
        return _orthonormal(self._group, [*self.others, self.log_x, square])

    def residuals(self, logs: Array, *, curved: bool = False) -> Residuals:
        left = logs - mean_by(self._group, logs)[self._group]
        leverage = 1 / np.bincount(self._group)[self._group]
        for axis in self._axes if curved else self._axes[:-1]:
            if axis is not None:
                left, leverage = left - (left @ axis) * axis, leverage + axis**2
        return Residuals(left, leverage)

    def slopes(
        self, measured: Measurements, against: Array | float = 0, *, toward_zero: bool = False
    ) -> Slopes:
        """Of log(means) - `against`, in the direction of the limit."""
        logs, sign = np.log(measured.means) - against, -1 if toward_zero else 1

        def contrast(weights: Array | None, curved: bool) -> Estimate:
            if weights is None:
                return Estimate(0.0, math.inf, 1)
            residuals = partial(self.residuals, logs, curved=curved)
            return measured.estimate(float(weights @ logs), weights, residuals).times(sign)

        early, late = (self.weights_at_end(1 / 2, is_low=x) for x in (True, False)[::sign])
        bend = None if early is None or late is None else late - early
        # Around a straight line, a bend would be taken for noise and hide itself.
        return Slopes(contrast(self.weights, False), contrast(late, True), contrast(bend, True))

    @cached_property
    def _bins(self) -> tuple[Index, Array]:
        """Each point's bin, and each bin's x."""
        rank, count = np.searchsorted(self.levels, self.x), len(self.levels)
        if count <= MOST_SHOWN:
            return rank, self.levels
        bins = rank * MOST_SHOWN // count
        return bins, np.exp(mean_by(bins, self.log_x))

    def _averaged(self, values: Array) -> tuple[Array, Array]:
        """Each bin's value with the other variables at their mean, and each point's residual."""
        assert self.weights is not None
        (bins, x), logs = self._bins, np.log(values)
        left = self.residuals(logs).values
        line = logs.mean() + (self.weights @ logs) * (np.log(x) - self.log_x.mean())
        return np.exp(line + mean_by(bins, left)), left

    def shown(self, measured: Measurements, bound: Array | None = None) -> list[Point]:
        """A point for each value of x, or for each bin of them."""
        means, left = self._averaged(measured.means)
        noise = None if measured.alone.all() else measured.standard_errors / measured.means
        bounds = None if bound is None else self._averaged(bound)[0]
        return self._points(means, means * self._errors(left, noise), bounds)

    def binned(self, values: Array, noise: Array | None) -> list[Point]:
        """The same for `values` that depend on x alone, and may be negative."""
        return self._points(mean_by(self._bins[0], values), self._errors(values, noise), None)

    def _errors(self, values: Array, noise: Array | None) -> Array:
        """Of each bin's mean: from its points' own `noise`, or else from their scatter."""
        bins, _ = self._bins
        counts = np.bincount(bins)
        if noise is None:
            noise, counts = values - mean_by(bins, values)[bins], np.maximum(counts - 1, 1)
        return np.asarray(np.sqrt(mean_by(bins, noise**2) / counts))

    def _points(self, means: Array, errors: Array, bounds: Array | None) -> list[Point]:
        bounds = np.full(len(means), np.nan) if bounds is None else bounds
        rows = np.stack([self._bins[1], means, errors, bounds], 1).tolist()
        return [
            Point(x=at, measured=mean, standard_error=error, bound=limit, held_out=False)
            for at, mean, error, limit in rows
        ]


def _orthonormal(group: Index, columns: list[Array]) -> list[Array | None]:
    """Gram-Schmidt within groups. None for a column that the earlier ones explain."""
    axes: list[Array | None] = []
    for column in columns:
        left = column - mean_by(group, column)[group]
        for axis in axes:
            if axis is not None:
                left = left - (left @ axis) * axis
        length, before = np.linalg.norm(left), np.linalg.norm(column - column.mean())
        axes.append(left / length if length > max(_EXPLAINED * before, 1e-12) else None)
    return axes
