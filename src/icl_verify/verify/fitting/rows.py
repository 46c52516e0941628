"""Which rows of a sheet answer what `fit` is asked, group by group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icl_verify.errors import InputError
from icl_verify.verify.fitting.options import FitOptions
from icl_verify.verify.measured.measurements import Index, Mask, places_of_each
from icl_verify.verify.sources.selection import best_of, last_steps
from icl_verify.verify.sources.sheet import Sheet
from icl_verify.verify.sources.sheet_formulas import (
    filtered,
    formula_in,
    headers_of,
    names_in,
    with_column,
)
from icl_verify.verify.sources.sparse_logs import densified
from icl_verify.verify.sources.units import DEFAULT_UNIT, named_unit, unit_of

MOST_GROUPS = 1000


@dataclass(frozen=True)
class Group:
    title: str | None
    rows: Index
    has_lost_a_run: bool


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """The names are headers of the sheet. `remarks` say what became of bad rows."""

    sheet: Sheet
    y: str
    xs: Sequence[str]
    by: Sequence[str]
    unit: str | None
    used: Sequence[str]  # every column that has a part in the fit
    groups: Sequence[Group]
    remarks: Sequence[str]


def columns_wanted(options: FitOptions) -> tuple[list[str], list[str]]:
    """Those that the file must have, and the names that may be columns of it."""
    required = [*options.by, *named_unit(options.unit), *filter(None, (options.last, options.best))]
    return required, [*names_in([*options.x, options.y, *options.where]), DEFAULT_UNIT]


def choose(sheet: Sheet, options: FitOptions) -> Chosen:
    formulas = {text: formula_in(sheet, text) for text in (*options.x, options.y)}
    read = {
        text: [sheet.header(text)] if formula is None else headers_of(sheet, formula)
        for text, formula in formulas.items()
    }
    by = list(map(sheet.header, options.by))
    settings = [header for text in options.x for header in read[text]]
    metrics = [header for header in read[options.y] if header not in settings]
    last, swept = (name and sheet.header(name) for name in (options.last, options.best))
    sheet = densified(filtered(sheet, options.where), metrics, settings, by)
    runs = list(map(sheet.header, named_unit(options.unit)))
    if last:
        sheet = last_steps(sheet, last, [*settings, *by, *runs, *filter(None, [swept])], metrics)
    headers = {}
    for text, formula in formulas.items():
        sheet, headers[text] = with_column(sheet, text, formula)
    y, xs = headers[options.y], [headers[text] for text in options.x]
    if swept:
        scores, others = sheet.numbers(y), [y, *metrics, *runs]
        sheet = best_of(sheet, swept, scores, [*settings, *by], others, highest=options.highest)
    unit = unit_of(sheet, options.unit, [*metrics, *settings, *by])
    labels = [*by, *filter(None, [unit])]
    if len(named := [y, *xs, *labels]) > len(set(named)):
        raise InputError("One column is named twice among --x, --y, --by and --unit. Name it once.")
    is_usable, remarks = _usable(sheet, options, y, xs, labels)
    # A row with no setting, such as a line of totals, is no run.
    is_lost = ~np.isfinite(sheet.numbers(y)) & np.any([sheet.numbers(x) > 0 for x in xs], 0)
    return Chosen(
        sheet=sheet,
        y=y,
        xs=xs,
        by=by,
        unit=unit,
        used=[*named, *settings, *metrics, *filter(None, (last, swept))],
        groups=_groups(sheet, by, is_usable, is_lost),
        remarks=remarks,
    )


def _usable(
    sheet: Sheet, options: FitOptions, y: str, xs: Sequence[str], labels: Sequence[str]
) -> tuple[Mask, list[str]]:
    """The rows to fit, and what to say of the others."""
    numbers, remarks = {name: sheet.numbers(name) for name in (y, *xs)}, []
    bad = {name: ~(np.isfinite(values) & (values > 0)) for name, values in numbers.items()}
    if options.keep_nonpositive:
        bad[y] = ~np.isfinite(numbers[y])
        if (low := numbers[y] <= 0).any():
            remarks.append(f"Kept, and averaged with their repeats: {sheet.name_values({y: low})}.")
    bad |= {label: sheet.blank(label) for label in labels}
    dropped = np.logical_or.reduce(list(bad.values()))
    if dropped.any():
        if dropped.all() or not options.skip_bad_rows:
            keep = ", or average them in with --keep-nonpositive" * bool((numbers[y] <= 0).any())
            raise InputError(
                f"In {sheet.name}, {sheet.name_values(bad)}.\nA power law needs positive numbers. "
                f"Correct them, leave their rows out with --skip-bad-rows{keep}."
            )
        remarks.append(f"Left out, {dropped.sum():,} rows: {sheet.name_values(bad)}.")
    return ~dropped, remarks


def _groups(sheet: Sheet, by: Sequence[str], is_usable: Mask, is_lost: Mask) -> list[Group]:
    """In the order of the file."""
    if not by:
        return [Group(None, np.flatnonzero(is_usable), bool(is_lost.any()))]
    group = sheet.sharing(by)
    if group.max() >= MOST_GROUPS:
        raise InputError(
            f"--by makes {group.max() + 1:,} groups, and the limit is {MOST_GROUPS:,}. "
            "Name a column with fewer values."
        )
    parts = sorted(places_of_each(group), key=lambda part: int(part[0]))
    # A run that was lost with all the rest of its group counts against every group.
    is_one_gone = any(is_lost[part].any() and not is_usable[part].any() for part in parts)
    return [
        Group(
            ", ".join(sheet.text(column, part[0]) for column in by),
            part[is_usable[part]],
            is_one_gone or bool(is_lost[part].any()),
        )
        for part in parts
        if is_usable[part].any()
    ]
