"""Tells a row on which a logger recorded another metric from a run that gave no result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icl_verify.verify.measured.measurements import Index, Mask, number_of
from icl_verify.verify.sources.column_names import (
    counts_steps,
    is_bookkeeping,
    names_runs,
    records_a_failure,
)
from icl_verify.verify.sources.sheet import Sheet

_LEAST_SHARE = 0.4  # of rows without it, for a metric that is logged less often than another


def densified(
    sheet: Sheet, metrics: Sequence[str], settings: Sequence[str], groups: Sequence[str] = ()
) -> Sheet:
    """Without the rows that log something else. A lost run keeps its row, and its empty cell."""
    if not (sparse := [header for header in metrics if sheet.blank(header).any()]):
        return sheet
    logged, sheet = sheet, _joined(sheet, sparse)
    is_other = np.zeros(len(sheet.rows), bool)
    for header in sparse:
        is_absent = sheet.blank(header) & ~_is_missed(sheet, header, settings, groups)
        is_absent &= ~_has_gone_silent(sheet, header, settings, groups)
        is_other |= is_absent & _logs_another(logged, header, [*settings, *groups])
    if is_other.all() or not is_other.any():
        return sheet
    note = f"{is_other.sum():,} rows log other metrics and not {' and '.join(sparse)}."
    return sheet.where(np.flatnonzero(~is_other)).noting(f"{note} They are left out.")


def _joined(sheet: Sheet, sparse: Sequence[str]) -> Sheet:
    """Lightning writes the metrics of one step on separate rows. They move to the first one's."""
    first, *others = sparse
    keys = [x for x in sheet.columns if not sheet.blank(x).any()] if others else []
    keys = [x for x in keys if counts_steps(x) or names_runs(x) or not is_bookkeeping(x)]
    if not keys:
        return sheet
    step, columns = sheet.sharing(keys), dict(sheet.columns)
    for header in others:
        filled = np.flatnonzero(~sheet.blank(header))
        if np.bincount(step[filled]).max(initial=0) == 1:
            source = np.full(step.max() + 1, -1)
            source[step[filled]] = filled
            wanting = ~sheet.blank(first) & (source[step] >= 0)
            columns[header] = columns[header][np.where(wanting, source[step], np.arange(len(step)))]
    return replace(sheet, columns=columns, _numbers={})


def _logs_another(sheet: Sheet, header: str, settings: Sequence[str]) -> Mask:
    blank = sheet.blank(header)
    is_a_log = any(map(counts_steps, sheet.columns))
    found = np.zeros(len(blank), bool)
    for other in sheet.columns:
        if other in (header, *settings) or is_bookkeeping(other) or records_a_failure(other):
            continue
        values = sheet.rough_numbers(other)
        logged = blank & np.isfinite(values)
        varies = len(np.unique(values[logged][:1000])) > 1
        # A column that is empty wherever this one is filled marks another kind of row.
        if sheet.blank(other)[~blank].all():
            found |= logged & (is_a_log or varies)
        elif is_a_log and varies and blank.mean() >= _LEAST_SHARE:
            found |= logged
    return found


def _step_columns(sheet: Sheet) -> list[str]:
    return [x for x in sheet.columns if counts_steps(x) and not sheet.blank(x).any()]


def _is_missed(sheet: Sheet, header: str, settings: Sequence[str], groups: Sequence[str]) -> Mask:
    """Other runs have a value at this setting and step, and this run has none."""
    steps = _step_columns(sheet)
    setting = sheet.sharing([*settings, *groups, *steps])
    run = number_of(setting, sheet.sharing(list(filter(names_runs, sheet.columns))))
    filled = ~sheet.blank(header)
    return np.asarray(
        (np.bincount(setting, filled) > 0)[setting] & (np.bincount(run, filled) == 0)[run]
    )


def _has_gone_silent(
    sheet: Sheet, header: str, settings: Sequence[str], groups: Sequence[str]
) -> Mask:
    """Its run never has a value, or has had none for longer than any run waits between two."""
    filled = ~sheet.blank(header)
    run, clock = _runs_and_clock(sheet, filled, settings, groups)
    moment = number_of(run, clock)
    heard = np.unique(moment[filled])
    first, last = np.full(run.max() + 1, len(run)), np.full(run.max() + 1, -1)
    np.minimum.at(first, run, moment)
    np.maximum.at(last, run[filled], moment[filled])
    run_of = np.zeros(moment.max() + 1, np.intp)
    run_of[moment] = run
    before = np.maximum(np.concatenate([[-1], heard[:-1]]), first[run_of[heard]] - 1)
    is_silent = (last[run] < 0) | (moment - last[run] > (heard - before).max(initial=0))
    has_a_setting = ~np.any([sheet.blank(x) for x in settings], 0)
    return np.asarray(is_silent & has_a_setting)


def _runs_and_clock(
    sheet: Sheet, filled: Mask, settings: Sequence[str], groups: Sequence[str]
) -> tuple[Index, Index]:
    """A setting such as tokens moves with the step. Any other tells runs apart."""
    names = [*groups, *filter(names_runs, sheet.columns)]
    steps = _step_columns(sheet)
    if steps:
        moment = number_of(sheet.sharing([*names, *steps])[filled])
        most = moment.max(initial=0)
        moving = [
            x for x in settings if number_of(moment, sheet.labels(x)[filled]).max(initial=0) == most
        ]
    else:
        steps = moving = sorted(settings, key=lambda x: sheet.labels(x).max())[-1:]
    run = sheet.sharing([*names, *(x for x in settings if x not in moving)])
    return run, number_of(run, *map(sheet.rough_numbers, steps))
