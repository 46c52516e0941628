"""Keeps the last step of each run, or the best value of a column that was swept."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from icl_verify.errors import InputError
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index, mean_by, number_of, one_of_each
from icl_verify.verify.sources.column_names import counts_steps, is_bookkeeping, names_runs
from icl_verify.verify.sources.sheet import Sheet
from icl_verify.verify.sources.units import is_crossed, may_be_a_result


def last_steps(sheet: Sheet, step: str, settings: Sequence[str], measured: Sequence[str]) -> Sheet:
    """`settings` tell runs apart, and so does any other column that has to."""
    if step in (*settings, *measured):
        raise InputError(
            f"last takes the column that counts steps, and {step} is in use. Drop one."
        )
    steps = sheet.numbers(step)
    if (bad := ~np.isfinite(steps)).any():
        raise InputError(f"In {sheet.name}, {sheet.name_values({step: bad})}.\nCorrect that.")
    keys = [*settings, *filter(names_runs, sheet.columns)]
    # A step may restart in each epoch. A plural, as in epochs, is a setting.
    counters = [x for x in sheet.columns if counts_steps(x) and x.lower()[-1] != "s" and x != step]
    counters = [x for x in counters if x not in (*keys, *measured)]
    lasts_a_run = partial(_lasts_a_run, sheet, sheet.sharing(keys), steps)
    keys += _telling_apart(sheet, [*keys, step], [*measured, *counters], lasts_a_run)
    run = sheet.sharing(keys)
    ends = _highest(run, steps)
    low, high = ends.min(), ends.max()
    span = f"{low:g}" if low == high else f"from {low:g} to {high:g}"
    notes = [f"Each run is taken at its last {step}, which is {span}."]
    is_last = steps == ends[run]
    for header in counters:
        counts = np.where(is_last, np.nan_to_num(sheet.rough_numbers(header)), -np.inf)
        if (is_early := is_last & (counts < _highest(run, counts)[run])).any():
            is_last &= ~is_early
            notes.append(f"Of those rows, the one with the last {header} is kept.")
    setting = sheet.sharing([x for x in keys if not names_runs(x)])[one_of_each(run)]
    if early := np.count_nonzero(ends < _highest(setting, ends)[setting]):
        notes.append(f"{early:,} of {len(ends):,} stop before another at the same setting.")
    return sheet.where(np.flatnonzero(is_last)).noting(*notes)


def _highest(numbers: Index, values: Array) -> Array:
    found = np.full(numbers.max() + 1, -np.inf)
    np.maximum.at(found, numbers, values)
    return found


def _lasts_a_run(sheet: Sheet, run: Index, steps: Array, header: str) -> bool:
    """The runs of a method go on side by side. The values of a schedule follow one another."""
    part = number_of(run, sheet.labels(header))
    parent, starts, ends = run[one_of_each(part)], -_highest(part, -steps), _highest(part, steps)
    latest_start = _highest(parent, starts)
    start_together = latest_start == -_highest(parent, -starts)
    overlap = start_together | (latest_start < -_highest(parent, -ends))
    is_split = np.bincount(parent) > 1
    if may_be_a_result(sheet, header):
        return bool(start_together[is_split].all())
    return bool(overlap[is_split].mean() > 0.5)


def best_of(
    sheet: Sheet,
    swept: str,
    scores: Array,
    settings: Sequence[str],
    measured: Sequence[str],
    *,
    highest: bool,
) -> Sheet:
    """At each setting, the rows of the value with the best mean. One that diverged is the worst."""
    if swept in (*settings, *measured):
        raise InputError(f"best takes a column that was swept, and {swept} is in use. Drop one.")
    runs = list(filter(names_runs, sheet.columns))
    is_shared = [x for x in runs if sheet.labels(x).max() < sheet.sharing([x, swept]).max()]

    def was_chosen(header: str) -> bool:
        return not may_be_a_result(sheet, header) or (
            not is_bookkeeping(header)
            and is_crossed(sheet.labels(header), sheet.sharing([*settings, swept]))
        )

    keys = [*settings, *_telling_apart(sheet, [*settings, swept, *is_shared], measured, was_chosen)]
    setting = sheet.sharing(keys)
    choice = number_of(setting, sheet.labels(swept))
    means = mean_by(choice, np.where(np.isfinite(scores), -scores if highest else scores, np.inf))
    row = one_of_each(choice)
    order = np.lexsort([means, setting[row]])
    winners = order[np.unique(setting[row][order], return_index=True)[1]]
    notes = [
        f"At each setting of {', '.join(keys)}, the {swept} with the "
        f"{'highest' if highest else 'lowest'} mean is kept."
    ]
    if count := _at_an_end(sheet.rough_numbers(swept)[row], setting[row], winners):
        notes.append(f"At {count} of {len(winners)}, it is at an end of the sweep; widen that.")
    return sheet.where(np.flatnonzero(np.isin(choice, winners))).noting(*notes)


def _at_an_end(values: Array, setting: Index, winners: Index) -> int:
    best = values[winners][setting]
    below, above = (np.bincount(setting, side) for side in (values < best, values > best))
    return int(np.count_nonzero((below == 0) != (above == 0)))


def _telling_apart(
    sheet: Sheet, keys: Sequence[str], measured: Sequence[str], is_a_key: Callable[[str], bool]
) -> Iterator[str]:
    """Columns of few values, such as a method, that differ between rows which share the keys."""
    entry = sheet.sharing(keys)
    for header in (x for x in sheet.columns if x not in (*keys, *measured)):
        labels = sheet.labels(header)
        finer = number_of(entry, labels)
        if finer.max() > entry.max() and 3 * (labels.max() + 1) <= len(labels) and is_a_key(header):
            entry = finer
            yield header
