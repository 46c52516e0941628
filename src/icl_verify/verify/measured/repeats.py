"""Finds which rows are independent. Copies and checkpoints only look like repeats."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index, mean_by, number_of, one_of_each
from icl_verify.verify.results.rules import FEWEST_POINTS, FEWEST_REPEATS

_MOST_REPEATS = 1000  # at a setting. Among more, ties come by chance.
_JITTER = 1e-5  # the noise of arithmetic, as a share of the value
_FEWEST_IN_A_SERIES = 12


class Repeats(NamedTuple):
    design: Design
    kept: Index  # the rows that it has
    warnings: list[str]


def true_repeats(
    design: Design, steps: Collection[str] = (), *, is_trusted: bool = False
) -> Repeats:
    """`steps` are the variables that count a run's steps.

    With `is_trusted` the user has said that the rows are independent, so only copies are sought.
    """
    kept, warnings = np.arange(len(design.values)), list[str]()
    if design.unit is not None and np.ptp(design.unit) == 0:
        design = replace(design, unit=None)
    if not design.variables:
        return Repeats(design, kept, warnings)
    if (single := _without_copies(design)) is not None:
        kept, design = single, replace(design.where(single), unit=None)
        warnings.append("the repeats are identical, so each counts once")
    for merged in (with_copies_joined, _with_settings_as_units):
        if not design.is_scattered and (found := merged(design)):
            design, warnings = found[0], [*warnings, found[1]]
    if not is_trusted:
        for design_of_runs, warning in _as_runs(design, steps):
            design, warnings = design_of_runs, [*warnings, warning]
    return Repeats(design, kept, warnings)


def _without_copies(design: Design) -> Index | None:
    """One row of each setting, if its repeats are all the same and yet the settings differ."""
    first = one_of_each(design.settings)
    values = design.values[first]
    is_copied = len(first) < len(design.values) and (values[design.settings] == design.values).all()
    return np.sort(first) if is_copied and len(np.unique(values)) >= FEWEST_POINTS else None


def with_copies_joined(design: Design) -> tuple[Design, str] | None:
    """A copy joins the unit of its original, which leaves each mean as it is."""
    if len(design.values) > _MOST_REPEATS * len(design.row_at):
        return None
    entry = number_of(design.point, design.values)
    counts, distinct = np.bincount(entry), np.unique(design.values)
    # Counts and shares tie by chance, and then also between settings.
    if counts.max() == 1 or len(distinct) < 0.9 * len(counts):
        return None
    if design.unit is None:
        is_fine = np.mean([float(f"{x:.3g}") != x for x in distinct[:100]]) > 0.5
        if not (is_fine or (np.gcd.reduce(counts) > 1 and len(counts) > 5)):
            return None
        copies = len(entry) - len(counts)
        return replace(
            design, unit=entry
        ), f"{copies:,} rows are identical to others, and add nothing"
    unit = number_of(design.unit)
    marks = np.random.default_rng(0).integers(2**30, size=len(counts))
    joined = number_of(np.bincount(unit, marks[entry]))
    if joined.max() == unit.max() or np.bincount(unit).min() < FEWEST_POINTS:
        return None
    words = f"some repeats are identical, so only {joined.max() + 1} of {unit.max() + 1} count"
    return replace(design, unit=joined[unit]), words


def _with_settings_as_units(design: Design) -> tuple[Design, str] | None:
    """Where the seed changes only a small part of what is random, the scatter is the noise."""
    measured = design.measured
    if measured.alone.all() or not measured.is_positive or len(measured.means) < FEWEST_POINTS:
        return None
    noise = measured.standard_errors / measured.means
    if not (np.median(noise) < _JITTER or _zigzags(design, noise)):
        return None
    if len(np.unique(measured.means)) < FEWEST_POINTS:
        return None
    words = "the repeats agree far better than the settings line up, so each setting counts once"
    return replace(design, unit=design.point), words


def _zigzags(design: Design, noise: Array) -> bool:
    """Do the means lie above and below their neighbours' line in turn, far beyond their noise?"""
    (x, *others), at = design.variables.values(), design.row_at
    if others or design.labels or len(at) < 4 or not (x > 0).all():
        return False
    slopes = np.diff(np.log(design.measured.means)) / (gaps := np.diff(np.log(x[at])))
    offsets = np.diff(slopes) * gaps[1:] * gaps[:-1] / (gaps[1:] + gaps[:-1])
    local = np.maximum.reduce([noise[2:], noise[1:-1], noise[:-2], np.median(noise) + 0 * offsets])

    def turns(errors: float) -> int:
        return int(np.count_nonzero(np.diff(np.sign(offsets[np.abs(offsets) > errors * local]))))

    # A short grid has room for few turns.
    return turns(6) >= max(2, len(offsets) // 8) or (len(offsets) < 6 and turns(15) >= 1)


def _as_runs(design: Design, steps: Collection[str]) -> Iterator[tuple[Design, str]]:
    """Rows that follow one run are not independent, whether or not a column says so."""
    is_alone = design.is_scattered or design.measured.alone.all()
    if design.unit is not None and not (is_alone and design.measured.units == len(design.row_at)):
        return
    is_plain = len(design.variables) == 1 and not design.labels
    name = next(iter(steps), next(iter(design.variables)) if is_plain else None)
    if name is None or not design.measured.is_positive or not (design.variables[name] > 0).all():
        return
    if not is_alone:
        if steps or len(design.values) <= _MOST_REPEATS * len(design.row_at):
            run = _turns(design.point)
            if steps or _is_correlated(design, name, run):
                words = f"the rows at successive values of {name} look like checkpoints"
                yield replace(design, unit=run), f"{words}, so they count as {run.max() + 1} runs"
        return
    run = design.sharing(apart_from=[name])
    if FEWEST_REPEATS <= run.max() + 1 <= len(run) / FEWEST_POINTS:
        yield (
            replace(design, unit=run),
            f"the rows along {name} are checkpoints of {run.max() + 1} runs",
        )
    elif (steps and run.max() + 1 < FEWEST_REPEATS) or (is_plain and _wanders(design, name)):
        yield (
            replace(design, run_along=name),
            f"the rows along {name} look like one run, so the interval allows for its drift",
        )


def _turns(point: Index) -> Index:
    """For each row, how many rows before it have its point."""
    order = np.argsort(point, kind="stable")
    counts, turns = np.bincount(point), np.empty_like(point)
    turns[order] = np.arange(len(point)) - np.repeat(np.cumsum(counts) - counts, counts)
    return turns


def _is_correlated(design: Design, name: str, run: Index) -> bool:
    """Does a row that lies above its point's mean tend to be followed by another that does?"""
    above = np.sign(design.values - design.measured.means[design.point])
    above -= mean_by(design.point, above)[design.point]
    return _lag_score(above[np.lexsort([design.variables[name], run])]) > 3.5


def _wanders(design: Design, name: str) -> bool:
    grid = design.grid(name)
    if len(grid.x) < _FEWEST_IN_A_SERIES or grid.weights is None:
        return False
    left = grid.residuals(np.log(design.measured.means), curved=True).values
    return bool(np.ptp(left) > _JITTER) and _lag_score(left[np.argsort(grid.x)]) > 2


def _lag_score(series: Array) -> float:
    """The correlation of neighbours, in its standard errors under independence."""
    return float(series[1:] @ series[:-1] / (series @ series + 1e-300) * np.sqrt(len(series)))
