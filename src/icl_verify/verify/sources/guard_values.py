"""What a guard is given, as rows: a row of values, a table with seeds, or a function of a seed."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from icl_verify.errors import InputError
from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.estimates import Array

Values = ArrayLike | Callable[[Any, int], Any]

FIRST_SEEDS, MOST_SEEDS = 8, 128


class Draws:
    """With a function and no `seeds`, more can be drawn. Each seed is drawn once."""

    def __init__(
        self, x: ArrayLike, y: Values, seeds: int | Iterable[int] | None, seed_axis: int | None
    ) -> None:
        __tracebackhide__ = True
        self._grid, self._sizes, self._y = np.asarray(x, float), np.asarray(x).tolist(), y
        grid = self._grid
        if grid.ndim != 1 or not grid.size or not (np.isfinite(grid) & (grid > 0)).all():
            raise InputError("x must be a flat sequence of positive numbers.")
        self.is_open = callable(y) and seeds is None
        if callable(y):
            if seed_axis is not None:
                raise InputError("seed_axis is about a table, and y is a function. Remove it.")
            seeds = FIRST_SEEDS if seeds is None else seeds
            self._values = self._drawn(seeds if isinstance(seeds, Iterable) else range(seeds))
        else:
            self._values = _with_a_row_for_each_seed(np.asarray(y, float), grid.size, seed_axis)
        values = self._values
        if values.ndim not in (1, 2) or values.shape[-1] != grid.size or not values.size:
            raise InputError(
                f"x has {grid.size} values, so y needs that many, or a row of that many for each "
                f"seed. Its shape is {values.shape if callable(y) else np.shape(y)}."
            )
        if (broken := ~np.isfinite(values.ravel())).any():
            raise AssertionError(
                f"{broken.sum()} of {values.size} measurements are NaN or infinite, the first at "
                f"x = {np.resize(grid, values.size)[broken][0]:g}."
            )

    def _drawn(self, seeds: Iterable[int]) -> Array:
        assert callable(self._y)
        return np.array([[float(self._y(size, seed)) for size in self._sizes] for seed in seeds])

    def design(self, seeds: int) -> Design | None:
        """On that many seeds, if they can be had. The first call gets all that was given."""
        values = self._values
        if seeds > FIRST_SEEDS:
            if not self.is_open or (values == values[0]).all():
                return None
            try:
                more = self._drawn(range(len(values), seeds))
            except Exception:  # the function may be written for eight seeds and no more
                return None
            if not np.isfinite(more).all():
                return None
            values = self._values = np.concatenate([values, more])
        unit = np.indices(values.shape)[0].ravel() if values.ndim == 2 else None
        return Design(values.ravel(), {"x": np.resize(self._grid, values.size)}, unit)


def _with_a_row_for_each_seed(values: Array, sizes: int, seed_axis: int | None) -> Array:
    if seed_axis is not None:
        if values.ndim != 2 or seed_axis not in (0, 1, -1, -2):
            raise InputError("seed_axis is 0 or 1, and goes with a table of values.")
        return np.moveaxis(values, seed_axis, 0)
    if values.shape == (sizes, sizes) and sizes > 1:
        warnings.warn(
            "y is square, and is read as a row for each seed. Say so with seed_axis=0, or give "
            "seed_axis=1 if it has a row for each x.",
            stacklevel=4,
        )
    return values.T if values.ndim == 2 and values.shape[1] != sizes else values
