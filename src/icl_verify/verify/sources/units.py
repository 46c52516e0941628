"""Which of a sheet's rows are independent repeats, and which are groups of their own."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.laws import some_of
from icl_verify.verify.measured.measurements import Index, number_of
from icl_verify.verify.measured.pooling import Pooled, differing_slopes
from icl_verify.verify.measured.repeats import Repeats, true_repeats
from icl_verify.verify.results.rules import FEWEST_POINTS, FEWEST_REPEATS
from icl_verify.verify.sources.column_names import (
    counts_steps,
    is_an_outcome,
    is_bookkeeping,
    matching,
    names_runs,
)
from icl_verify.verify.sources.sheet import Sheet

DEFAULT_UNIT = "seed"
_NO_UNIT = "none"
_MOST_GROUPS = 50
_MOST_ROWS = 30_000  # that groups are compared on


def named_unit(name: str | None) -> list[str]:
    """The column that the user asked for, if any."""
    return [name] if name and name.lower() != _NO_UNIT else []


def unit_of(sheet: Sheet, name: str | None, taken: Collection[str] = ()) -> str | None:
    """The column of independent repeats. None if each row is one."""
    if name is not None:
        return next(map(sheet.header, named_unit(name)), None)
    for header in (*matching(DEFAULT_UNIT, sheet.columns), *filter(names_runs, sheet.columns)):
        if header in taken:
            continue
        count, is_seed = sheet.labels(header).max() + 1, header.lower() == DEFAULT_UNIT
        is_a_log = any(map(counts_steps, sheet.columns))
        if count >= (2 if is_seed or is_a_log else FEWEST_REPEATS) and (
            is_seed or not sheet.blank(header).any()
        ):
            return header
    return None


def repeats_in(sheet: Sheet, rows: Index, design: Design, asked: str | None) -> Repeats:
    """`design` has those rows of the sheet, and `asked` is the unit that the user named."""
    is_trusted, warnings = asked is not None, []
    named = [
        header for x in (*design.variables, *design.labels) for header in matching(x, sheet.columns)
    ]
    for header in filter(counts_steps, sheet.columns):
        if header in named or design.is_scattered or any(map(counts_steps, named)):
            continue
        run = design.settings if design.unit is None else number_of(design.settings, design.unit)
        if _is_a_counter(run, sheet.labels(header, rows), has_runs=design.unit is not None):
            warnings.append(
                f"a run has rows at several values of {header}, which are averaged; "
                f"to take the last, give {header} as last"
            )
            if design.unit is None and not is_trusted:
                design = replace(design, unit=run)
            break
    found = true_repeats(
        design, list(filter(counts_steps, design.variables)), is_trusted=is_trusted
    )
    return found._replace(warnings=[*warnings, *found.warnings])


def _is_a_counter(run: Index, step: Index, *, has_runs: bool) -> bool:
    """Steps recur from run to run. A measured count, such as steps to converge, does not."""
    entries = number_of(run, step).max() + 1
    return bool(entries >= 2 * (run.max() + 1) and (has_runs or entries >= 2 * (step.max() + 1)))


def may_be_a_result(sheet: Sheet, header: str) -> bool:
    """By its name, a run or its logger filled it in. Words, as in loss_fn, are no result."""
    return is_bookkeeping(header) or (
        is_an_outcome(header) and not np.isnan(sheet.rough_numbers(header, slice(1000))).all()
    )


def is_crossed(labels: Index, setting: Index, least_rows: int = 1) -> bool:
    """Was nearly every value tried at every setting? Then it was chosen, whatever its name."""
    cells = np.count_nonzero(np.bincount(number_of(labels, setting)) >= least_rows)
    return bool(cells >= 0.9 * (labels.max() + 1) * (setting.max() + 1))


def _groupings(
    sheet: Sheet, rows: Index, setting: Index, taken: Collection[str | None]
) -> Iterator[tuple[str, Index]]:
    """Each other column that splits those rows into a few groups."""
    for header in (x for x in sheet.columns if x not in taken):
        labels = sheet.labels(header, rows)
        if 2 <= labels.max() + 1 <= min(_MOST_GROUPS, len(rows) / FEWEST_POINTS) and (
            not may_be_a_result(sheet, header)
            or is_crossed(labels, setting, 2 if is_bookkeeping(header) else 1)
        ):
            yield header, labels


def pooled_groups(
    sheet: Sheet, rows: Index, design: Design, taken: Collection[str | None], least: float
) -> dict[str, Pooled]:
    """For each variable whose exponent differs between the groups of some other column."""
    if len(rows) > _MOST_ROWS:
        few = some_of(len(rows), _MOST_ROWS)
        rows, design = rows[few], design.where(few)
    found: dict[str, Pooled] = {}
    for header, labels in _groupings(sheet, rows, design.settings, taken):
        for name in (x for x in design.variables if x not in found):
            if slopes := differing_slopes(design, name, labels, least):
                reason = (
                    f"the rows pool several values of {header}, whose own exponents in {name} run "
                    f"from {min(slopes):+z.2f} to {max(slopes):+z.2f}; use --by {header}"
                )
                found[name] = Pooled(slopes, reason)
    return found


def describe_repeats(design: Design, unit: str | None, *, is_amended: bool) -> str:
    """Where the uncertainty comes from."""
    if is_amended:
        return "The warnings say which rows count as independent."
    if unit is not None and design.unit is not None:
        count = design.measured.units
        text = f"The column {unit} has {count:,} independent repeat{'s' * (count > 1)}."
        remedy = f' If its rows are independent too, set the unit to "{_NO_UNIT}".'
        return text + remedy * (
            count < FEWEST_REPEATS or len(design.measured.unit) < len(design.values)
        )
    if design.is_scattered:
        return "No setting is repeated, so the noise is the scatter about the fit, row by row."
    return "There is no column of seeds, so the rows are taken as independent."
