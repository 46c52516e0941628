"""How large, or how small, a variable must be for a bound to reach a target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from icl_verify.errors import InputError, unknown_name
from icl_verify.theory.claims import AtLeast, AtLeastOrder
from icl_verify.theory.maths.evaluation import Evaluation, evaluate
from icl_verify.theory.statement import Statement

# The search covers the powers of 2 up to this one, and down to its inverse.
_FURTHEST = 100
_DIGITS = 6


@dataclass(frozen=True, kw_only=True)
class Solution:
    """The bound reaches the target from `least` to `most`. None is no limit that was found."""

    variable: str
    target: float
    value: float  # `least`, or else `most`
    least: float | None
    most: float | None
    evaluation: Evaluation  # at `value`


def solve(
    statement: Statement, variable: str, target: float, values: Mapping[str, Fraction | float]
) -> Solution:
    """An upper bound reaches the target from above, and a lower one from below.

    A bound need not be monotone, so the answer is the last range in which it stays at the target.
    """
    by_name = {symbol.name: symbol for symbol in statement.symbols if symbol.name.isidentifier()}
    if variable not in by_name:
        raise unknown_name(variable, sorted(by_name))
    if variable in values:
        raise InputError(f"{variable} is what --solve looks for. Leave out {variable}=...")
    is_whole = bool(by_name[variable].is_integer)
    sign = -1 if isinstance(statement.formula, AtLeast | AtLeastOrder) else 1
    refusals: list[InputError] = []

    def bound(x: Fraction) -> float | None:
        try:
            return evaluate(statement, {**values, variable: x}).value
        except InputError as error:
            refusals.append(error)
            return None

    def reaches(value: float | None) -> bool:
        return value is not None and sign * value <= sign * target

    powers = range(0 if is_whole else -_FURTHEST, _FURTHEST + 1)
    grid = [Fraction(2) ** power for power in powers if abs(power) < 16 or power % 4 == 0]
    bounds = [bound(candidate) for candidate in grid]
    if not (known := {value for value in bounds if value is not None}):
        raise refusals[len(refusals) // 2]
    if len(known) == 1 and None not in bounds:
        raise InputError(f"The bound does not depend on {variable} here. Solve for another name.")
    if not any(map(reaches, bounds)):
        best = sign * min(sign * value for value in known)
        raise InputError(
            f"No {variable} brings the bound to {target:g}: the nearest is about {best:.4g}. "
            "Change the target, or the other values."
        )
    first = last = max(place for place, value in enumerate(bounds) if reaches(value))
    while first and reaches(bounds[first - 1]):
        first -= 1
    least, most = (
        _edge(grid[inside], grid[outside], lambda x: reaches(bound(x)), is_whole)
        if 0 <= outside < len(grid)
        else None
        for inside, outside in ((first, first - 1), (last, last + 1))
    )
    least = grid[0] if least is None and most is None else least
    value = most if least is None else least
    assert value is not None
    plain = int if is_whole else float
    return Solution(
        variable=variable,
        target=target,
        value=plain(value),
        least=None if least is None else plain(least),
        most=None if most is None else plain(most),
        evaluation=evaluate(statement, {**values, variable: value}),
    )


def _edge(
    inside: Fraction, outside: Fraction, holds: Callable[[Fraction], bool], is_whole: bool
) -> Fraction:
    """The last whole or six-digit number, on the way from `inside`, at which `holds` does."""
    while True:
        middle = (inside + outside) / 2
        middle = Fraction(int(middle) if is_whole else f"{float(middle):.{_DIGITS}g}")
        if not min(inside, outside) < middle < max(inside, outside):
            return inside
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
