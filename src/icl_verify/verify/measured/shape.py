"""What the shape of the points says, beyond their one slope."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.grid import Grid
from icl_verify.verify.measured.measurements import Measurements
from icl_verify.verify.results.finding import Point
from icl_verify.verify.results.rules import ERROR_BUDGET

SECOND_HALF = "second half of the grid"
# A stretch of the grid: its name, its share, whether it is at the limit's end, and by what share
# of the margin its slope may stray.
_STRETCHES = (
    (SECOND_HALF, 1 / 2, True, 0.4),
    ("first half of the grid", 1 / 2, False, 0.4),
    ("last quarter of the grid", 1 / 4, True, 0.6),
)
_SIDE_SHARE = 0.4  # the same, for the slope at the low or high values of another variable
_SURE_MISFIT = 5  # standard errors
_MOST_ORDERS = 8
_SETTLED = 0.005  # a change in the order that rounded digits could make
_SLOWEST_DECAY = 0.85


class Bend(NamedTuple):
    """`slope` is that on the stretch, and `departure` that less the whole grid's."""

    stretch: str
    is_late: bool
    slope: float
    departure: float


def bends(
    grid: Grid, measured: Measurements, against: Array, margin: float, *, toward_zero: bool
) -> Iterator[Bend]:
    """Each stretch on which log(means) - `against` surely and clearly leaves its straight line."""
    logs = np.log(measured.means) - against
    for name, own, is_late, allowed in _stretches(grid, toward_zero):
        if own is None or grid.weights is None:
            continue
        departure = float((weights := own - grid.weights) @ logs)
        if abs(departure) <= allowed * margin:
            continue
        # With three seeds the jackknife alone would miss half of the plainest bends.
        estimates = (
            measured.estimate(departure, weights, partial(grid.residuals, logs, curved=True)),
            measured.point_by_point(departure, weights),
        )
        if any(x.times(1 if departure > 0 else -1).p_above(0) <= ERROR_BUDGET for x in estimates):
            yield Bend(name, is_late, float(own @ logs), departure)


def _stretches(grid: Grid, toward_zero: bool) -> Iterator[tuple[str, Array | None, bool, float]]:
    for name, share, is_late, allowed in _STRETCHES:
        yield name, grid.weights_at_end(share, is_low=is_late == toward_zero), is_late, allowed
    for own in grid.weights_at_sides():
        yield "low or high side of another variable", own, False, _SIDE_SHARE


def why_no_power(
    grid: Grid, measured: Measurements, misfit: Array, margin: float, gain: Array | float = 1
) -> str | None:
    """A point whose repeats agree on a value far off the law, as in a bump that no slope shows.

    `misfit` is in logarithms, and `gain` scales it to the part of y that is a power.
    """
    if not (noise := measured.agreement).any():
        return None
    allowed = min(_SIDE_SHARE * margin * np.ptp(grid.log_x) / 2, 0.5)
    is_sure = (noise > 0) & (np.abs(misfit) > _SURE_MISFIT * np.maximum(noise, np.median(noise)))
    sizes = np.abs(misfit * gain) * is_sure
    if sizes[at := sizes.argmax()] <= allowed:
        return None
    return (
        f"but it is no single power: at {grid.x[at]:g} the repeats agree on "
        f"{np.exp(misfit[at]):.3g} times the fitted law; look at that setting, or narrow the range"
    )


class Order(NamedTuple):
    """The exponent between the last two points, less the bound's, and where that is heading."""

    last: float
    limit: float
    steps: int


def settling_order(points: Sequence[Point]) -> Order | None:
    """Of points in their order toward the limit, if they have no noise.

    Then the exponents between neighbours move one way, by ever smaller steps. Noise zigzags.
    """
    x, ratio = np.log([(point.x, point.measured / point.bound) for point in points]).T
    marks = np.linspace(x[0], x[-1], _MOST_ORDERS + 1)
    kept = np.unique(np.abs(x[:, None] - marks).argmin(0)) if len(x) > len(marks) else slice(None)
    x, ratio = x[kept], ratio[kept]
    orders, middles = np.diff(ratio) / np.diff(x), (x[1:] + x[:-1]) / 2
    changes, spacing = np.diff(orders), np.abs(np.diff(middles))
    if len(changes) < 2 or np.abs(changes).max() < _SETTLED:
        return None
    # The first order may still be far from the others, and on either side.
    if len(changes) > 4:
        changes, spacing = changes[1:], spacing[1:]
    paces = changes / spacing * np.sign(changes[0])
    is_moving = np.abs(changes[1:]) >= _SETTLED
    decays = paces[1:][is_moving] / np.where(paces[:-1] == 0, 1e-12, paces[:-1])[is_moving]
    # Three orders line up by chance too often, unless they have almost stopped.
    largest_last = 0.1 if len(changes) > 2 else 0.07
    if not ((decays > 0) & (decays < _SLOWEST_DECAY)).all() or abs(changes[-1]) > largest_last:
        return None
    decay = float(decays[-1]) if is_moving[-1] else 0
    return Order(
        float(orders[-1]), float(orders[-1] + changes[-1] * decay / (1 - decay)), len(orders)
    )
