"""Finds one point that breaks an inequality, makes it simple, and certifies it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np
from sympy import Expr, Gt, Le, Matrix, Rational, S, Symbol
from sympy.logic.boolalg import Boolean

from icl_verify.verify.exact import prove
from icl_verify.verify.exact.refute.sampling import Landscape
from icl_verify.verify.numeric.arithmetic import Floats, Point, admits, enclose, surely

_CERTIFICATION_ATTEMPTS = 30
_ROUND = [Rational(text) for text in "0 1 -1 2 -2 3 4 5 1/2 -1/2 10 1/10".split()]  # noqa: SIM905
# A relative excess that rounding does not explain.
_CLEAR_EXCESS = 1e-6


@dataclass(frozen=True)
class Search:
    witness: Point | None
    points: int  # how many points met the hypotheses; 0 unless one of them is certified to
    undefined_at: Point | None = None  # a point inside the hypotheses where a side has no value
    unexplained: bool = False  # floats showed a breach that intervals could not settle


def matrix(name: str, rows: int, columns: int) -> Matrix:
    """A matrix of real unknowns. A witness shows them together, as `name`."""
    return Matrix(rows, columns, lambda i, j: Symbol(f"{name}[{i},{j}]", real=True))


def search(lhs: Expr, rhs: Expr, hypotheses: Sequence[Boolean] = (), *, seed: int = 0) -> Search:
    """Looks for a point that meets every hypothesis and has lhs > rhs."""
    symbols = sorted(set().union(*(part.free_symbols for part in (lhs, rhs, *hypotheses))), key=str)
    landscape = Landscape(lhs, rhs, hypotheses, symbols, seed)
    points, scores = landscape.explore()

    def exact(rows: Floats) -> Iterator[Point]:
        for row in rows[:_CERTIFICATION_ATTEMPTS]:
            yield {
                symbol: Rational(Fraction(str(number)))
                for symbol, number in zip(symbols, row, strict=True)
            }

    is_inside = partial(_meets, hypotheses)

    def is_witness(point: Point) -> bool:
        return is_inside(point) and surely(Gt(lhs, rhs, evaluate=False), point)

    # The first points are the roundest; the best-scoring ones are the surest.
    best = points[np.argsort(-scores)[: np.count_nonzero(scores > 0)]]
    inside = points[scores >= -1]
    far = landscape.far_breaches(inside)
    for point in (*exact(points[scores > _CLEAR_EXCESS]), *exact(best), *exact(far)):
        if is_witness(point):
            return Search(_shrink(point, is_witness), len(inside))
    unexplained = any(
        is_inside(point)
        and enclose(lhs - rhs, point).is_finite()
        and not surely(Le(lhs, rhs, evaluate=False), point)
        for point in exact(points[scores > _CLEAR_EXCESS])
    )
    # Among small values only: at a large one, floats merely overflow.
    holes = exact(points[np.isneginf(scores) & (np.abs(points) <= 100).all(1)])
    undefined = (at for at in holes if is_inside(at) and not enclose(lhs - rhs, at).is_finite())
    count = len(inside) if any(map(is_inside, exact(inside))) else 0
    return Search(None, count, next(undefined, None), unexplained)


def point_where(conditions: Sequence[Boolean], *, seed: int = 0) -> Point | bool | None:
    """A certified point that meets every condition, found by search or by z3.

    Failing that: True if there is one, False if there is none, and None if that is unknown.
    """
    if (found := search(S.One, S.Zero, conditions, seed=seed).witness) is not None:
        return found
    answer, near = prove.satisfiable(conditions)
    if near is not None and _meets(conditions, near):
        ordered = {symbol: near[symbol] for symbol in sorted(near, key=str)}
        return _shrink(ordered, partial(_meets, conditions))
    return answer


def _meets(conditions: Sequence[Boolean], point: Point) -> bool:
    declared = all(admits(symbol, value) for symbol, value in point.items())
    return declared and all(surely(condition, point) for condition in conditions)


def _shrink(point: Point, is_witness: Callable[[Point], bool]) -> Point:
    """Replaces one value at a time by a simpler one, until none can be."""
    while True:
        before = point
        for symbol in point:
            # Equal values may have to stay equal, as on the edge of a hypothesis.
            tied = [other for other in point if point[other] == point[symbol]]
            for group in [tied, [symbol]] if len(tied) > 1 else [tied]:
                trials = (
                    point | dict.fromkeys(group, value) for value in _simpler_than(point[symbol])
                )
                point = next(filter(is_witness, trials), point)
        if point == before:
            return point


def _simpler_than(value: Rational) -> list[Rational]:
    if value in _ROUND:
        return _ROUND[: _ROUND.index(value)]
    rounded = [Rational(Fraction(f"{float(value):.{digits}e}")) for digits in range(12)]
    sign = 1 if value > 0 else -1
    powers = [sign * Rational(10) ** power for size in range(2, 16) for power in (size, -size)]
    candidates = {*rounded, *powers, rounded[0] / 10, rounded[0] * 10}
    simpler = [candidate for candidate in candidates if _length(candidate) < _length(value)]
    return [*_ROUND, *sorted(simpler, key=lambda candidate: (_length(candidate), candidate))]


def _length(value: Rational) -> int:
    return int(abs(value.p) * value.q)
