"""Proofs by calculus: the gap is least at some anchor, and its derivative has the right sign."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from sympy import Expr, Rational, S, Symbol

from icl_verify.theory.conditions import Sign, domain
from icl_verify.verify.exact.algebra import (
    factors,
    is_real,
    linear_in,
    nodes,
    put,
    put_in,
    slope,
    smoothness,
    together,
)
from icl_verify.verify.exact.equations import solution
from icl_verify.verify.exact.prove.bisection import cover_of
from icl_verify.verify.exact.prove.goal import Goal, Proof
from icl_verify.verify.exact.region import Edge, Region
from icl_verify.verify.exact.series import Expansion, eventually
from icl_verify.verify.numeric.floats import Floats

_FAR = Symbol("s ", positive=True)
_MOST_STRETCHES = 4


def by_stretches(goal: Goal) -> Proof | None:
    """In one variable, intervals settle all but a few stretches, and calculus may settle those."""
    found = cover_of(goal) if len(goal.variables) == 1 else None
    if found is None or len(found.symbols) != 1 or not len(found.lows):
        return None
    (variable,), (least, most) = found.symbols, goal.region.box[found.symbols[0]]
    stretches = _stretches(found.lows[:, 0], found.highs[:, 0])
    if len(stretches) > _MOST_STRETCHES or any(a <= least and most <= b for a, b in stretches):
        return None
    cases = [
        (
            [
                Sign(side * (variable - Rational(x)), ">=")
                for x, side in zip(ends, (1, -1), strict=True)
                if abs(x) != math.inf
            ],
            goal.gap,
        )
        for ends in stretches
    ]
    proof = goal.by_cases(cases)
    return proof and proof._replace(reason="by interval arithmetic, except in these cases")


def _stretches(lows: Floats, highs: Floats) -> list[list[Fraction | float]]:
    """The open boxes, widened to short numbers and joined."""
    joined: list[list[Fraction | float]] = []
    for low, high in sorted(zip(lows, highs, strict=True)):
        ends = [_short(low, -1), _short(high, 1)]
        if joined and ends[0] <= joined[-1][1] + Fraction(1, 4):
            joined[-1][1] = max(joined[-1][1], ends[1])
        else:
            joined.append(ends)
    return joined


def _short(value: float, side: int) -> Fraction | float:
    if math.isinf(value):
        return value
    step = Fraction(1, 10) if abs(value) < 10 else Fraction(10) ** int(math.log10(abs(value)) - 1)
    return (
        Fraction(value) // step + (side > 0) - (side < 0 and Fraction(value) % step == 0)
    ) * step


def by_derivative(goal: Goal) -> Proof | None:
    if ">" not in goal.claim.relation:
        return None
    for form, reason in _forms(goal):
        for variable in form.variables:
            if proof := _along(form, variable):
                return (
                    goal.because("by dividing by {}", reason.shown.gap, parts=[reason, proof])
                    if reason and reason.shown
                    else proof
                )
    return None


def _forms(goal: Goal) -> Iterator[tuple[Goal, Proof | None]]:
    """A logarithm or the like that stands alone is gone after one derivative."""
    alike = [x for x in reversed(nodes(goal.gap, "log", "atan", "erf", "erfc")) if x.free_symbols]
    for node in alike:
        pair = linear_in(goal.gap, node)
        if (
            pair
            and pair[0].free_symbols & node.free_symbols
            and (found := goal.proved_sign(pair[0]))
        ):
            gap, rest = node, pair[1]
            for other in alike:
                if inner := linear_in(rest, other):
                    gap, rest = gap + other * together(inner[0] / pair[0]), inner[1]
            gap = found[0] * (gap + rest / pair[0])
            yield replace(goal, claim=Sign(gap, goal.claim.relation)), found[1]
    yield goal, None


def _along(goal: Goal, x: Symbol) -> Proof | None:
    derivative = slope(goal.gap, x)
    # 0^0 is 1, so a variable power can jump where its base reaches 0.
    if derivative is None or any(not p.exp.is_number and p.has(x) for p in nodes(goal.gap, "Pow")):
        return None
    goal.prover.budget.spend(2)
    signs, edges = goal.seen(derivative), goal.region.edges(x)
    lower, upper = ([edge for edge in edges if edge.is_lower == side] for side in (True, False))
    line = _Line(goal, x, derivative, lower, upper)
    for side, own in ((1, lower), (-1, upper)):
        if not (signs * side < 0).any():
            for anchor in [edge.value for edge in own] or [-side * S.Infinity]:
                if proof := line.from_anchor(anchor, [side]):
                    return proof
    if (signs > 0).any() and (signs < 0).any():
        for anchor in _turning_points(goal, x, derivative):
            places = goal.seen(x - anchor)
            if not (signs * places < 0).any() and (proof := line.from_anchor(anchor, [1, -1])):
                return proof
        return line.by_concavity()
    return None


def _turning_points(goal: Goal, x: Symbol, derivative: Expr) -> Iterator[Expr]:
    guesses = [S.Zero, S.One, *(other for other in goal.variables if other != x)]
    low, high = goal.region.box[x]
    if np.isfinite(high - low):
        guesses += [Rational((low + high) / 2).limit_denominator(x) for x in (1, 4, 12)]
    yield from dict.fromkeys(guesses)
    for part, power in factors(derivative)[1]:
        found = solution(part, x, goal.region) if power > 0 else None
        if found and is_real(found.value) and found.value not in guesses:
            yield found.value


class _Line:
    """A goal, as one variable moves between its edges and the others stay."""

    def __init__(
        self, goal: Goal, x: Symbol, derivative: Expr, lower: list[Edge], upper: list[Edge]
    ) -> None:
        self._goal, self._x, self._derivative = goal, x, derivative
        self._edges = {1: upper, -1: lower}  # that are met on moving that way
        gaps = (
            Sign(b.value - a.value, ">" if a.is_strict or b.is_strict else ">=")
            for a in lower
            for b in upper
        )
        self._others = goal.region.without(x).where(*gaps)

    def _stretch(self, anchor: Expr, side: int) -> Region:
        """From the anchor to the edges on that side, with its ends left out."""
        ends = [edge.condition(self._x, is_strict=True) for edge in self._edges[side]]
        return self._others.where(
            *ends, *[Sign(side * (self._x - anchor), ">")] * (not anchor.is_infinite)
        )

    def _is_smooth(self, within: Region) -> bool:
        gap = self._goal.gap
        return self._goal.meets([*domain(gap), *smoothness(gap, self._x)], within)

    def from_anchor(self, anchor: Expr, sides: Sequence[int]) -> Proof | None:
        goal, x = self._goal, self._x
        if not (anchor.is_infinite or goal.is_defined(anchor, self._others)):
            return None
        stretches = {side: self._stretch(anchor, side) for side in sides}
        claims = {side: Sign(side * self._derivative, ">=") for side in sides}
        if any((goal.seen(claims[side].gap, stretches[side]) < 0).any() for side in sides):
            return None
        start = self._at(anchor, sides, goal.claim.relation)
        if goal.is_strict and not start:
            if not (anchor.is_infinite or goal.lemma(Sign(x - anchor, "!="), cost=99)):
                return None
            start = self._at(anchor, sides, ">=")
            # An analytic function that never falls, and rises somewhere, rises all the way.
            for side, within in stretches.items():
                if (
                    within.symbols | set(goal.variables) != {x}
                    or not goal.seen(claims[side].gap, within).any()
                ):
                    claims[side] = Sign(claims[side].gap, ">")
        if not (start and all(map(self._is_smooth, stretches.values()))):
            return None
        slopes = (goal.lemma(claims[side], stretches[side]) for side in sides)
        words: dict[tuple[int, ...], str] = {
            (1,): "grows with {} from {}",
            (-1,): "falls as {} grows to {}",
        }
        proof = goal.because(
            f"since the difference {words.get(tuple(sides), 'is least in {} at {}')}",
            x,
            anchor,
            parts=slopes,
        )
        if not proof:
            return None
        heads = (
            f"{'Above' if side > 0 else 'Below'} that, its slope has the right sign:"
            for side in sides
        )
        rises = (
            Proof(None, head, (), (part,)) for head, part in zip(heads, proof.parts, strict=True)
        )
        return proof._replace(parts=(start, *rises))

    def _at(self, anchor: Expr, sides: Sequence[int], relation: str) -> Proof | None:
        """The gap at the anchor, or its limits there."""
        goal, values = self._goal, {self._x: anchor}
        if not anchor.is_infinite:
            needs = [put_in(clause, values) for clause in domain(goal.gap)]
            if goal.meets(needs, self._others):
                proof = goal.lemma(Sign(put(goal.gap, values), relation), self._others)
                return proof and Proof(None, "At {} = {}:", (self._x, anchor), (proof,))
            # A series speaks of the points beside the anchor, and a tie could lie on it.
            if relation == ">" and not goal.lemma(Sign(self._x - anchor, "!="), cost=99):
                return None
        for side in sides:
            path = -side * _FAR if anchor.is_infinite else anchor + side / _FAR
            near = put(goal.gap, {self._x: path})

            def holds(expansion: Expansion, near: Expr = near) -> bool:
                series = expansion.of(near)
                return (relation == ">=" and expansion.vanishes(series)) or expansion.sign(
                    series
                ) > 0

            goal.prover.budget.spend(20)
            if not eventually(holds, _FAR, lambda value: goal.sign_in(value, self._others)):
                return None
        return Proof(
            None, "By its series, it has the right sign as {} nears {}.", (self._x, anchor)
        )

    def by_concavity(self) -> Proof | None:
        goal, bend = self._goal, slope(self._derivative, self._x)
        if bend is None or any(len(edges) != 1 for edges in self._edges.values()):
            return None
        (high,), (low,) = self._edges.values()
        between = self._stretch(low.value, 1)
        if (goal.seen(bend, between) > 0).any() or not self._is_smooth(between):
            return None

        def parts() -> Iterator[Proof | None]:
            yield self._at(low.value, [1], goal.claim.relation)
            yield self._at(high.value, [-1], goal.claim.relation)
            yield goal.lemma(Sign(-bend, ">="), between)

        return goal.because("since the difference is concave in {}", self._x, parts=parts())
