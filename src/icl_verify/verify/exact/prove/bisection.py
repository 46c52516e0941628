"""Branch and bound: a region is cut into boxes until intervals settle each of them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sympy import Symbol

from icl_verify.theory.conditions import Clause, Sign, domain
from icl_verify.verify.exact.algebra import ordered, slope, smoothness
from icl_verify.verify.exact.prove.goal import Goal, Proof
from icl_verify.verify.exact.region import Region
from icl_verify.verify.numeric import boxes
from icl_verify.verify.numeric.boxes import Range
from icl_verify.verify.numeric.floats import Floats
from icl_verify.verify.numeric.program import program

_MOST_VARIABLES = 4
_BATCH = 256  # fewer boxes than this take as long
_MOST_ROUNDS = 14


class Cover(NamedTuple):
    """The boxes that are left open, as arrays (boxes, symbols)."""

    symbols: Sequence[Symbol]
    lows: Floats
    highs: Floats
    tried: int
    steps: float


def by_intervals(goal: Goal, *, at_length: bool = False) -> Proof | None:
    found = cover_of(goal, at_length=at_length)
    if found is None or len(found.lows):
        return None
    return goal.because(f"by interval arithmetic on {found.tried:,} boxes")


def by_intervals_at_length(goal: Goal) -> Proof | None:
    """It can take a second to fail, so the rewrites have their try first."""
    is_due = goal.is_main and goal.depth == 1 and len(goal.variables) > 1
    return by_intervals(goal, at_length=True) if is_due else None


def cover_of(goal: Goal, *, at_length: bool = False) -> Cover | None:
    if not 0 < len(goal.variables) <= _MOST_VARIABLES or ">" not in goal.claim.relation:
        return None
    most = 30_000 if at_length else 1500
    found = cover(goal.claim, goal.region, int(most * min(20, max(1, goal.prover.budget.scale))))
    goal.prover.budget.spend(found.steps)
    return found


@lru_cache(64)
def cover(claim: Sign, within: Region, most: int) -> Cover:
    symbols = ordered(claim.gap.free_symbols | within.symbols)
    symbols = symbols if len(symbols) <= _MOST_VARIABLES else ordered(claim.gap.free_symbols)
    lows, highs = (np.array([[within.box[x][end] for x in symbols]], float) for end in (0, 1))
    is_whole = np.array([symbol in within.integers for symbol in symbols])
    ends = np.abs(np.concatenate([lows, highs]))
    horizon = 64 * max(1, ends[np.isfinite(ends)].max(initial=1))
    count, steps, axis = 0, 0.0, 0
    for _ in range(_MOST_ROUNDS):
        for cuts in range(8):
            if cuts and len(lows) >= _BATCH:
                break
            lows, highs = _halved(lows, highs, axis % len(symbols), is_whole, horizon)
            axis += 1
        box = within.box | {x: (lows[:, at], highs[:, at]) for at, x in enumerate(symbols)}
        box = {x: box.get(x, within.box[x]) for x in (*symbols, *within.symbols)}
        is_open = ~np.broadcast_to(_settled(claim, within, box, symbols), len(lows))
        count += len(lows)
        steps += len(program(claim.gap)) * (1 + len(symbols)) * (0.02 + len(lows) / 30_000)
        lows, highs = lows[is_open], highs[is_open]
        if not 0 < len(lows) <= most or (len(symbols) > 1 and _is_lost(lows, highs, horizon)):
            break
    return Cover(symbols, lows, highs, count, steps)


def _is_lost(lows: Floats, highs: Floats, horizon: float) -> bool:
    return bool(((lows >= horizon) & np.isinf(highs)).all(1).any())


def _halved(
    lows: Floats, highs: Floats, axis: int, is_whole: NDArray[np.bool_], horizon: float
) -> tuple[Floats, Floats]:
    """A box that reaches infinity from beyond the horizon is left whole."""
    low, high = lows[:, axis], highs[:, axis]
    with np.errstate(all="ignore"):
        middle = np.where(
            (low > 0) & (high > 8 * low), np.sqrt(low) * np.sqrt(high), low / 2 + high / 2
        )
        middle = np.where((low < 0) & (high > 0), 0, middle)
        middle = np.where(np.isinf(high) & (low >= 0), np.maximum(1, 2 * low), middle)
        middle = np.where(np.isinf(low) & (high <= 0), np.minimum(-1, 2 * high), middle)
    is_far = (np.isinf(high) & (low >= horizon)) | (np.isinf(low) & (high <= -horizon))
    below = above = middle
    if is_whole[axis]:
        below = np.where(np.abs(middle) < 2**50, np.floor(middle), middle)
        above = np.where(np.abs(middle) < 2**50, below + 1, middle)
    is_cut = (low <= below) & (below < high) & (low < above) & (above <= high) & ~is_far
    upper_lows, lower_highs = lows[is_cut], highs.copy()
    upper_lows[:, axis], lower_highs[is_cut, axis] = above[is_cut], below[is_cut]
    return np.concatenate([lows, upper_lows]), np.concatenate([lower_highs, highs[is_cut]])


def _holds(relation: str, values: Range) -> NDArray[np.bool_]:
    low, high = values
    sure = {
        ">": low > 0,
        ">=": low >= 0,
        "!=": (low > 0) | (high < 0),
        "==": (low >= 0) & (high <= 0),
    }
    return np.asarray(sure[relation])


def _any_holds(clause: Clause, box: dict[Symbol, Range]) -> NDArray[np.bool_]:
    sure = np.asarray(False)
    for option in clause:
        sure = sure | _holds(option.relation, boxes.bounds(option.gap, box))
    return sure


def _settled(
    claim: Sign, within: Region, box: dict[Symbol, Range], symbols: Sequence[Symbol]
) -> NDArray[np.bool_]:
    """Which boxes hold the claim, or lie outside the region."""
    settled = _any_holds((claim, *(condition.opposite for condition in within.conditions)), box)
    moving = [symbol for symbol in symbols if claim.gap.has(symbol)]
    slopes = [slope(claim.gap, symbol) for symbol in moving]
    if None in slopes:
        return settled
    # Near a minimum the mean value form is far tighter. It needs a gap that is smooth on the box.
    with np.errstate(all="ignore"):
        centres = {x: np.nan_to_num(box[x][0] / 2 + box[x][1] / 2).clip(*box[x]) for x in moving}
    at_centre = boxes.bounds(claim.gap, {x: (centre, centre) for x, centre in centres.items()})
    offsets = [boxes.offset(box[x], centre) for x, centre in centres.items()]
    tighter = _holds(
        claim.relation, boxes.spread(at_centre, [boxes.bounds(x, box) for x in slopes], offsets)
    )
    for clause in (*domain(claim.gap), *smoothness(claim.gap, *moving)):
        tighter = tighter & _any_holds(clause, box)
    return np.asarray(settled | tighter)
