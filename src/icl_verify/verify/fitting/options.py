"""What `fit` is asked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

from icl_verify.errors import InputError
from icl_verify.settings import TOLERANCE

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
    margin: float | None = None
    robust: bool = False
    where: Sequence[str] = ()
    last: str | None = None
    best: str | None = None
    highest: bool = False
    predict: Sequence[Mapping[str, float]] = ()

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
        if self.margin is not None and not (self.expect and 0 < self.margin <= 10):
            raise InputError("--margin goes with --expect, and lies above 0 and at most at 10.")
        if self.highest and not self.best:
            raise InputError("--highest says how to choose the best. Add --best COLUMN.")
        if self.robust and self.keep_nonpositive:
            raise InputError("--robust fits each row's logarithm, so drop --keep-nonpositive.")
        if not all(0 < value < math.inf for at in self.predict for value in at.values()):
            raise InputError("--predict takes positive numbers, as in --predict n=1e6.")

    def flags(self) -> list[str]:
        words = []
        for option in fields(self):
            value, flag = getattr(self, option.name), f"--{option.name.replace('_', '-')}"
            if value is True:
                words.append(flag)
            elif option.name == "predict":
                for at in value:
                    words += [flag, ",".join(f"{name}={size!r}" for name, size in at.items())]
            elif value != option.default:
                values = [value] if isinstance(value, str | float | int) else value
                words += [word for x in values for word in (flag, str(x))]
        return words
