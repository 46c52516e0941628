"""Turns draws into quantiles, whose rate can be tested as that of a mean is."""

from dataclasses import replace

import numpy as np

from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index, mean_by, number_of, places_of_each

BATCHES = 5


def as_quantiles(design: Design, level: Array) -> tuple[Design, Index] | None:
    """The quantile of each of a few batches at each point, and a row that each stands for.

    `level` is given for each row. None if a batch is too small to reach it.
    """
    point = design.point
    # Batches are made of whole units, so that they are independent.
    order = np.argsort(point, kind="stable")
    batch = (np.argsort(order) if design.unit is None else design.unit) % BATCHES
    cell = number_of(point, batch)
    levels = mean_by(cell, level)
    if (np.bincount(cell) * np.minimum(levels, 1 - levels) < 1 - 1e-9).any():
        return None
    cells = places_of_each(cell)
    quantiles = [
        np.quantile(design.values[rows], quantile, method="median_unbiased")
        for rows, quantile in zip(cells, levels, strict=True)
    ]
    first = np.array([rows[0] for rows in cells])
    return replace(design.where(first), values=np.array(quantiles), unit=batch[first]), first
