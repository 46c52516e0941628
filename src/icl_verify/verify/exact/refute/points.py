"""Looks for one point that breaks a claim, and says how much a failure to find one is worth."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sympy import Rational, S

from icl_verify.theory.conditions import Clause, Sign
from icl_verify.verify.exact.algebra import ordered
from icl_verify.verify.exact.chart import chart_of
from icl_verify.verify.exact.equations import all_solved
from icl_verify.verify.exact.prove import Budget, smt
from icl_verify.verify.exact.refute.sampling import Landscape, distinct
from icl_verify.verify.exact.refute.witnesses import Certifier, closed_form_near, exact_point
from icl_verify.verify.exact.region import Region
from icl_verify.verify.numeric import balls
from icl_verify.verify.numeric.balls import Point
from icl_verify.verify.numeric.floats import Floats, approximate

_ATTEMPTS = 10  # at certifying, for each way to choose
_PRECISE = 250  # ordinary and extreme points that floats cannot judge, and that balls are tried on
_FAR = (1e30, 1e-30, 1e300, 1e-300)


@dataclass(frozen=True)
class Search:
    witness: Point | None = None
    tests: int = 0  # distinct points inside the hypotheses, at which the claim surely held
    is_unexplained: bool = False  # floats showed a breach that could not be certified
    least_room: float = 1  # as a share of the size of the terms
    least_gap: float = 1
    is_blind: bool = False  # at many ordinary points, no precision told the sides apart


def search(
    claim: Sign,
    within: Region,
    needs: Sequence[Clause] = (),
    *,
    seed: int = 0,
    is_brief: bool = False,
) -> Search:
    """A witness lies in the region, meets the `needs`, and breaks the claim."""
    symbols = claim.gap.free_symbols.union(
        *(x.gap.free_symbols for clause in needs for x in clause)
    )
    chart = chart_of(within, frozenset(symbols))
    certifier, inside = Certifier(within, [*needs, (claim.opposite,)]), Certifier(within, needs)
    if not chart.symbols:
        is_tested = inside.certified({}) is not None and balls.surely(claim, {})
        return Search(certifier.certified({}), int(is_tested))
    land = Landscape(claim, chart, seed)

    def exact(rows: Floats) -> Iterator[Point]:
        for row in rows[np.isfinite(rows).all(1)]:
            point = exact_point(chart.symbols, row)
            yield {symbol: point[symbol] for symbol in ordered(point)}

    def first(points: Iterable[Point], bits: int = 8192) -> Search | None:
        found = next((x for at in points if (x := certifier.certified(at, bits)) is not None), None)
        return None if found is None else Search(certifier.simplified(found))

    def breaches() -> Floats:
        is_broken = (
            land.is_inside & (land.signs != 0) & ((land.signs < 0) | (claim.relation == "=="))
        )
        order = land.ranked()
        # The first points are the roundest, and the best ones the surest.
        return land.points[
            [*np.flatnonzero(is_broken)[:_ATTEMPTS], *order[is_broken[order]][:_ATTEMPTS]]
        ]

    stages = land.sample, land.count_up, land.breed, land.descend
    for stage in stages[:1] if is_brief else stages:
        stage()
        if found := first(exact(breaches())):
            return found
    unsure = distinct(land.points[land.is_inside & (land.signs == 0)])
    shuffled = land.random.permutation(unsure[20:])
    is_tame = (np.abs(np.log10(np.abs(shuffled) + (shuffled == 0))) < 2).all(1)
    chosen = shuffled[is_tame][:_PRECISE], shuffled[~is_tame][:_PRECISE]
    unsure = np.concatenate([unsure[:20], *chosen, _far(land)])
    signs = [(point, _sign(claim, point)) for point in exact(unsure)]
    broken = (point for point, sign in signs if sign is not None and not claim.allows(sign))
    if found := first(itertools.islice(broken, 4 * _ATTEMPTS)):
        return found
    gaps = np.abs(
        np.broadcast_to(approximate(claim.gap, chart.columns(land.points)), len(land.points))
    )
    gaps = np.where(land.is_inside & np.isfinite(gaps), gaps, np.inf)
    if claim.relation == ">":
        nearest = land.points[
            np.argsort(np.where(np.abs(land.points).max(1) < 1e4, gaps, np.inf))[:200]
        ]
        ties = dict.fromkeys(
            tuple(map(closed_form_near, row)) for row in distinct(nearest.round(7))[:12].tolist()
        )
        if found := first((dict(zip(chart.symbols, tie, strict=True)) for tie in ties), 1024):
            return found
    held = distinct(land.points[land.is_inside & (land.signs > 0)])
    tests = len(held) + sum(sign is not None for _, sign in signs)
    doubtful = [
        point
        for point, sign in signs
        if sign is None and all(x == 0 or Rational(1, 100) < abs(x) < 100 for x in point.values())
    ]
    blind = list(
        itertools.islice((x for x in doubtful if balls.enclose(claim.gap, x).is_finite()), 12)
    )
    for point in blind:
        if found := first([point]):
            return found
    is_met = any(
        inside.certified(point) is not None for point in exact(land.points[land.is_inside][:50])
    )
    is_unexplained = any(
        (at := inside.certified(point)) is not None
        and not (balls.surely(claim, at) or chart.equations)
        for point in exact(breaches())
    )
    return Search(
        tests=tests * is_met,
        is_unexplained=is_unexplained,
        least_room=float(np.where(land.is_inside, np.nan_to_num(land.room, nan=1), 1).min()),
        least_gap=float(gaps.min()),
        is_blind=sum(balls.sign_at(claim.gap, point) is None for point in blind) > 8
        and claim.relation != "==",
    )


def _sign(claim: Sign, point: Point) -> int | None:
    for bits in balls.BITS[:2]:
        ball = balls.enclose(claim.gap, point, bits)
        if ball > 0 or ball < 0 or ball == 0:
            return 1 if ball > 0 else -1 if ball < 0 else 0
    return 0 if ball.is_finite() and balls.is_a_clear_tie(claim.gap, point) else None


def _far(land: Landscape) -> Floats:
    """The best points with one value made extreme, as a logarithm needs."""
    best, size = land.points[land.ranked()[:200:40]], land.points.shape[1]
    moved = [
        np.where(column, side * value, best)
        for value in _FAR
        for side in (1, -1)
        for column in np.eye(size)[:6]
    ]
    far = np.concatenate(moved)
    is_whole = (far == np.round(far))[:, land.chart.is_whole].all(1)
    return np.asarray(far[is_whole & (land.chart.miss(far) == 0)])


def point_in(within: Region, budget: Budget, seed: int = 0) -> Point | bool | None:
    """A certified point of the region.

    Failing that: True if there is one, False if there is none, and None if that is unknown.
    """
    if not all(within.clauses):
        return False
    values, smaller = all_solved(within)
    nothing = Sign(-S.One, ">=")
    found = (
        search(nothing, smaller, seed=seed, is_brief=True).witness if all(smaller.clauses) else None
    )
    if found is None:
        answer = smt.solve(within, budget)
        if answer.is_empty or not all(smaller.clauses):
            return False
        if found_by_z3 := certified_near(answer.near, within):
            return found_by_z3
        if (found := search(nothing, smaller, seed=seed).witness) is None:
            return answer.is_exact or None
    free = set().union(*(value.free_symbols for value in values.values())) - found.keys()
    return found | dict.fromkeys(free, S.One) | values


def certified_near(point: Point | None, within: Region) -> Point | None:
    certifier = Certifier(within)
    found = None if point is None else certifier.certified({x: point[x] for x in ordered(point)})
    return found and certifier.simplified(found)
