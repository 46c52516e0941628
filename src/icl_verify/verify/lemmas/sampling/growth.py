"""Whether a noisy ratio levels off along a path, or keeps rising."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr

from icl_verify.verify.measured.estimates import Array

_SURE = 2.5  # standard errors
_FLAT = 0.035  # an exponent that counts as none; a root of a logarithm has it only near 10^6
MARGIN = 0.1  # the exponent that a pass rules out, however noisy the ratio is
_FINEST = 5e-4  # no ratio is taken to be known better than this
# The last three places, the three that end where they begin, all five, and the last two.
_LATE, _EARLY, _BOTH, _LAST = slice(-3, None), slice(-5, -2), slice(-5, None), slice(-2, None)


class Growth(NamedTuple):
    """`exponent` is that of the ratio, at the end of the path."""

    kind: Literal["level", "nearly level", "slowing", "rising", "noisy", "open"]
    exponent: float = math.nan
    p_value: float = 1


class _Slope(NamedTuple):
    value: float
    error: float

    @property
    def at_most(self) -> float:
        return self.value + _SURE * self.error

    def less(self, share: float, other: "_Slope") -> "_Slope":
        return _Slope(self.value - share * other.value, math.hypot(self.error, share * other.error))


class _Run(NamedTuple):
    logs: Array  # of the places
    ratios: Array
    noise: Array  # as a share of each ratio

    def slope(self, part: slice, power: float = 0) -> _Slope:
        """Of a power of the ratio, or with 0 of its logarithm, by weighted least squares."""
        shares = self.ratios[part] / self.ratios[-1]
        values = shares**power / power if power else np.log(shares)
        weights = (self.noise[part] * np.maximum(shares, 0.1) ** power) ** -2.0
        centred = self.logs[part] - np.average(self.logs[part], weights=weights)
        total = float(weights @ centred**2)
        return _Slope(float(weights * centred @ values) / total, total**-0.5)


def growth(
    places: Sequence[float], ratios: Sequence[float], errors: Sequence[float], *, is_short: bool
) -> Growth:
    """A path is short if it ends where the draws do. Only a power can show on such a one."""
    logs, values = np.log(places), np.array(ratios)
    if len(logs) < 4 or logs[-1] - logs[0] < math.log(7):
        return Growth("open")
    reach = _SURE * max(errors[-1], _FINEST * abs(values[-1]))
    has_fallen = (
        values[-1] + reach <= 0.9 * values[:-2].max() and values[-1] <= values[-2:].min() + reach
    )
    if has_fallen or values[-3:].max() <= 0:
        return Growth("level")
    if values[-3:].min() <= 0:
        return Growth("open")
    has_leapt = values[-1] > 4 * values[:-1].max()
    values = np.where(values > 0, values, 1e-6 * values[-1])
    run = _Run(logs, values, np.maximum(np.array(errors) / values, _FINEST))
    found = _of_a_short_path(run) if is_short else _of_a_long_path(run)
    # A fit gives a noisy last place little weight, however far it lies above the others.
    if has_leapt and found.kind != "rising":
        return Growth("open")
    if is_short:
        return found
    # A search that misses the worst setting at the last place can make a rise look level.
    if "level" in found.kind and _ends_in_a_dip(run):
        before = _of_a_long_path(_Run(*(part[:-1] for part in run)))
        return found if before.kind in ("level", "nearly level", "slowing") else Growth("noisy")
    return found


def _ends_in_a_dip(run: _Run) -> bool:
    last = run.slope(_LAST)
    return len(run.logs) > 5 and last.at_most < 0


def _of_a_short_path(run: _Run) -> Growth:
    late, early = run.slope(_LATE), run.slope(_EARLY).value
    if late.at_most < 0.3 and late.value < max(0.75 * early, MARGIN):
        return Growth("level", late.value)
    keeps_its_pace = run.slope(_LAST).value > 0.85 * late.value > 0.6 * min(early, 0.7)
    p_value = float(ndtr((1 / 3 - late.value) / late.error))
    if len(run.logs) > 4 and keeps_its_pace and p_value < 1e-4:
        return Growth("rising", late.value, p_value)
    return Growth("noisy" if late.error > 0.01 else "open", late.value)


def _of_a_long_path(run: _Run) -> Growth:
    late, both, span = run.slope(_LATE), run.slope(_BOTH), run.logs[-1] - run.logs[0]
    if min(late.at_most, max(both.at_most, late.value - late.error)) < _FLAT:
        return Growth("level", late.value)
    if len(run.logs) < 5:
        return Growth("noisy" if late.error > 0.01 else "open", late.value)
    rise, rise_before = run.slope(_LATE, 1), run.slope(_EARLY, 1)
    if rise.less(0.62, rise_before).at_most < 0 and late.value < 0.2:
        return Growth("level", late.value)
    p_value = float(ndtr((_FLAT - late.value) / late.error))
    # Over a long range, the square of a root of a logarithm is seen to rise steadily.
    is_steady = _is_steady(run, 2 if span >= math.log(500) else 1)
    if is_steady and p_value < 1e-5 and span >= math.log(16 if late.value > 0.3 else 60):
        return Growth("rising", late.value, p_value)
    if rise.less(0.85, rise_before).at_most < 0 and late.at_most < 2 * MARGIN:
        return Growth("slowing", late.value)
    may_be_flat = both.value < 0.01 + 1.5 * both.error and late.value < _FLAT + 2 * late.error
    if both.at_most < MARGIN and may_be_flat:
        return Growth("nearly level", both.value)
    return Growth("noisy" if late.error > 0.001 else "open", late.value)


def _is_steady(run: _Run, power: float) -> bool:
    late, early, last = (run.slope(part, power) for part in (_LATE, _EARLY, _LAST))
    gain = late.less(0.8, early)
    is_kept_up = late.value > 0.93 * early.value > 0 and last.at_most > 0.95 * late.value
    return is_kept_up and gain.value > 3 * gain.error
