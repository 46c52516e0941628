"""Finds which side of a claim a table measured. Where the signs disagree, it does not choose."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from sympy import Symbol

from icl_verify.errors import InputError
from icl_verify.theory.claims import Claim, mirrored
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.measured.observed import ordered
from icl_verify.verify.sources.column_names import is_an_outcome

_FREE, _ROUND, _ON_A_GRID = range(3)


class Sides(NamedTuple):
    claim: Claim  # with the measured side on the left
    settings: set[Symbol]  # those on the left that were set
    unclear: str = ""


def sides_of(claim: Claim, columns: Mapping[Symbol, Array], measured: Collection[Symbol]) -> Sides:
    """`measured` is what the user said, if anything."""
    left, right = (side.free_symbols & columns.keys() for side in (claim.lhs, claim.rhs))
    if told := (left | right) & set(measured):
        if told & left:
            return Sides(claim, left - told)
        return Sides(mirrored(claim), right - told)
    if measured and left | right:
        raise InputError(
            "measured names nothing in one link of the claim. Add what that link measures."
        )
    looks = {symbol: _look(columns[symbol]) for symbol in left | right}
    is_left = _is_left_measured(claim, left, right, looks) if left and right else not right
    if is_left is False:
        claim, left = mirrored(claim), right
    outcomes = {symbol for symbol in left if is_an_outcome(symbol.name)}
    least = min(map(looks.__getitem__, left), default=_FREE)
    settings = {x for x in left - outcomes if looks[x] > (_FREE if outcomes else least)}
    if is_left is not None:
        return Sides(claim, settings)
    first, second = (min(ordered(side), key=looks.__getitem__) for side in (left, right))
    remedy = f'say which, with measured = ["{first}"] or ["{second}"]'
    return Sides(claim, settings, f"it is not clear which side was measured; {remedy}")


def _is_left_measured(
    claim: Claim, left: set[Symbol], right: set[Symbol], looks: Mapping[Symbol, int]
) -> bool | None:
    """By the columns' values, by their names, and by a name that stands alone on the left."""
    values = [min(map(looks.__getitem__, side)) for side in (left, right)]
    names = [any(is_an_outcome(x.name) for x in side) for side in (left, right)]
    if all(names) or (values == [_FREE, _FREE] and "~" not in claim.relation and not any(names)):
        return True  # both were measured, or else each row is judged alone
    by_values = [values[0] < values[1]] * (values[0] != values[1])
    votes = [
        *by_values,
        *[names[0]] * any(names),
        *[True] * (claim.lhs.is_Symbol and not claim.rhs.is_Symbol),
    ]
    for side in (True, False):
        is_overruled = by_values == [not side] and _ON_A_GRID in values
        if side in votes and (len(set(votes)) == 1 or votes.count(side) > 1) and not is_overruled:
            return side
    return None


def _look(values: Array) -> int:
    """How much it looks as if somebody chose these values."""
    levels, counts = np.unique(values, return_counts=True)
    few = levels[:: len(levels) // 200 + 1]
    is_round = np.mean([float(f"{x:.3g}") == x or x == round(x) for x in few.tolist()]) > 0.8
    gaps = [np.diff(levels), *([np.diff(np.log(levels))] if levels[0] > 0 else [])]
    is_even = len(levels) > 2 and any(np.ptp(x) <= 1e-3 * x.mean() for x in gaps)
    is_balanced = counts.min() >= max(2, counts.max() / 4)
    return (
        _ON_A_GRID
        if is_balanced or (is_even and is_round)
        else _ROUND
        if is_round or is_even
        else _FREE
    )
