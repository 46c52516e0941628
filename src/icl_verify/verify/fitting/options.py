"""What `fit` is asked, and which rows of a sheet answer it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from icl_verify.errors import InputError
from icl_verify.files import printable
from icl_verify.settings import TOLERANCE
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.measurements import Index, number_of, places_of_each
from icl_verify.verify.sources.sheet import Sheet

MOST_GROUPS = 1000
MOST_VARIABLES = 6


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """The options of `icl-verify fit`."""

    x: Sequence[str]
    y: str
    by: Sequence[str] = ()
    unit: str | None = None
    offset: bool = False
    expect: Sequence[float] = ()
    tolerance: float = TOLERANCE
    skip_bad_rows: bool = False
    keep_nonpositive: bool = False

    def __post_init__(self) -> None:
        if not 1 <= len(self.x) <= MOST_VARIABLES:
            raise InputError(f"Name 1 to {MOST_VARIABLES} columns with --x.")
        if self.expect and len(self.expect) != len(self.x):
            raise InputError(
                f"Give --expect once for each --x, in their order: {len(self.x)} in all."
            )
        if not all(abs(exponent) <= 100 for exponent in self.expect):
            raise InputError("An expected exponent must lie between -100 and 100.")
        if not 0 <= self.tolerance <= 10:
            raise InputError(f"The tolerance must lie between 0 and 10, but got {self.tolerance}.")

    def flags(self) -> list[str]:
        words = []
        for option in fields(self):
            value, flag = getattr(self, option.name), f"--{option.name.replace('_', '-')}"
            if value is True:
                words.append(flag)
            elif value != option.default:
                values = [value] if isinstance(value, str | float | int) else value
                words += [word for x in values for word in (flag, str(x))]
        return words


def usable_rows(
    sheet: Sheet, options: FitOptions, numbers: Mapping[str, Array], labels: Sequence[str]
) -> tuple[Index, list[str], bool]:
    """The rows to fit, what to say of the others, and whether one of those is NaN or infinite."""
    y, remarks = next(iter(numbers)), []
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
    texts = np.unique(sheet.columns[y][~np.isfinite(numbers[y])]).tolist()
    diverged = any(str(text).lower().lstrip("+-") in ("nan", "inf", "infinity") for text in texts)
    return np.flatnonzero(~dropped), remarks, diverged


def groups(sheet: Sheet, by: Sequence[str], rows: Index) -> list[tuple[str | None, Index]]:
    """In the order of the file."""
    if not by:
        return [(None, rows)]
    group = number_of(*(sheet.labels(column)[rows] for column in by))
    if group.max() >= MOST_GROUPS:
        raise InputError(
            f"--by makes {group.max() + 1:,} groups, and the limit is {MOST_GROUPS:,}. "
            "Name a column with fewer values."
        )
    parts = [rows[places] for places in places_of_each(group)]
    return [
        (printable(", ".join(str(sheet.columns[column][part[0]]) for column in by)), part)
        for part in sorted(parts, key=lambda part: int(part[0]))
    ]
