"""Solves the equations among a region's conditions, so that fewer variables are left."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from sympy import Expr, Symbol, exp, log

from icl_verify.theory.conditions import Sign, domain
from icl_verify.verify.exact.algebra import (
    TooLargeError,
    factors,
    is_real,
    linear_in,
    nodes,
    ordered,
    put,
)
from icl_verify.verify.exact.region import Region, region


class Solution(NamedTuple):
    """The equation holds exactly where the variable has this value, and `needs` hold."""

    value: Expr
    needs: tuple[Sign, ...] = ()


def solution(gap: Expr, variable: Symbol, within: Region, depth: int = 4) -> Solution | None:
    """Of gap = 0, if it has only the one in the region."""
    if not (depth and gap.has(variable)):
        return None
    for part in (variable, *reversed(nodes(gap, "Pow", "Whole", "exp", "log"))):
        pair = linear_in(gap, part) if part.has(variable) else None
        if not pair or pair[0].has(variable) or pair[1].has(variable):
            continue
        if not within.plainly(nonzero := Sign(pair[0], "!=")):
            continue
        if part == variable:
            return Solution(-pair[1] / pair[0], (nonzero,))
        for inner, needs in _undone(part, -pair[1] / pair[0], variable, within):
            if found := solution(inner, variable, within, depth - 1):
                return Solution(found.value, (nonzero, *needs, *found.needs))
    with suppress(TooLargeError):
        parts = [
            x for x, power in factors(gap)[1] if power > 0 and not within.plainly(Sign(x, "!="))
        ]
        if len(parts) == 1 and parts[0] != gap:
            return solution(parts[0], variable, within, depth - 1)
    return None


def _undone(
    part: Expr, value: Expr, variable: Symbol, within: Region
) -> Iterator[tuple[Expr, list[Sign]]]:
    """An equation for what is inside `part`, given that it has that value."""
    if isinstance(part, exp):
        yield part.exp - log(value), [Sign(value, ">")]
    elif isinstance(part, log):
        yield part.args[0] - exp(value), []
    elif part.exp == -1:
        yield part.base - 1 / value, [Sign(value, "!=")]
    elif part.exp.is_Rational:
        if within.plainly(Sign(part.base, ">=")) or not part.exp.is_Integer:
            yield part.base - value ** (1 / part.exp), [Sign(value, ">=" if part.exp > 0 else ">")]
    elif within.plainly(Sign(part.base, ">")):
        yield part.exp * log(part.base) - log(value), [Sign(value, ">")]


def one_solved(
    within: Region, kept: Collection[Symbol] = ()
) -> tuple[dict[Expr, Expr], Region] | None:
    """One variable in terms of the others, and the region without it. `kept` ones go last."""
    for equation in (x for x in within.conditions if x.relation == "=="):
        symbols = ordered(equation.gap.free_symbols)
        candidates = [x for x in symbols if x not in kept] or symbols
        # A variable that stands alone is the one that the equation defines.
        for variable in sorted(candidates, key=lambda x: -_complexity(equation.gap, x))[::-1]:
            found = solution(equation.gap, variable, within)
            if not (found and is_real(found.value)):
                continue
            if variable in within.integers and not within.is_whole(found.value):
                continue
            others = [clause for clause in within.clauses if clause != (equation,)]
            larger = region(others, within.integers).where(*found.needs, *domain(found.value))
            with suppress(TooLargeError):
                return {variable: found.value}, larger.putting({variable: found.value})
    return None


def _complexity(gap: Expr, variable: Symbol) -> int:
    pair = linear_in(gap, variable)
    return 2 if not pair else int(not pair[0].is_number)


def all_solved(within: Region, kept: Collection[Symbol] = ()) -> tuple[dict[Expr, Expr], Region]:
    values: dict[Expr, Expr] = {}
    while step := one_solved(within, kept):
        new, within = step
        values = {variable: put(value, new) for variable, value in values.items()} | new
    return values, within
