"""Turns a point of floats into a simple, exact one that surely meets some conditions."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from flint import ctx
from sympy import E, Expr, Rational, Symbol, exp, log, pi, sqrt

from icl_verify.theory.conditions import Clause
from icl_verify.verify.exact.algebra import nodes
from icl_verify.verify.exact.region import Region
from icl_verify.verify.numeric.balls import Between, Point, enclose, sign_at, surely

_ROUND = [Rational(text) for text in "0 1 -1 2 -2 3 4 5 1/2 -1/2 10 1/10".split()]  # noqa: SIM905
_MOST_TRIALS = 1500


def exact_point(symbols: Sequence[Symbol], row: Sequence[float]) -> Point:
    return {x: Rational(Fraction(str(value))) for x, value in zip(symbols, row, strict=True)}


class Certifier:
    """Of points in a region at which the `wanted` clauses hold too."""

    def __init__(self, within: Region, wanted: Sequence[Clause] = ()) -> None:
        self._region = within
        # The clause that is likeliest to fail comes first.
        clauses = [*wanted[::-1], *within.clauses]
        self._equations = [x[0].gap for x in clauses if len(x) == 1 and x[0].relation == "=="]
        self._others = [x for x in clauses if len(x) != 1 or x[0].relation != "=="]

    def certified(self, point: Point, most_bits: int = 8192) -> Point | None:
        """The point, or one beside it in which one value is the root of an equation."""
        if not all(point[x].is_Integer for x in self._region.integers & point.keys()):
            return None
        unmet = [gap for gap in self._equations if sign_at(gap, point, 128) != 0]
        options = [point] if not unmet else self._roots(unmet[0], point) if len(unmet) == 1 else []
        for option in options:
            is_kept = all(
                sign_at(gap, option, 128) == 0 for gap in self._equations if gap not in unmet
            )
            if is_kept and all(surely(clause, option, most_bits) for clause in self._others):
                return option
        return None

    def _roots(self, gap: Expr, point: Point) -> Iterator[Point]:
        """A continuous function that changes its sign between two points has a root there."""
        for x in (x for x in reversed(point) if gap.has(x) and x not in self._region.integers):
            if any(node.has(x) for node in nodes(gap, "floor", "ceiling", "sign", "log_or_zero")):
                continue
            root = _secant(gap, x, point)
            for digits in (6, 14, 30) if root is not None else ():
                assert root is not None
                step = Fraction(10) ** (math.floor(math.log10(abs(root) or 1)) - digits)
                ends = [
                    Rational(end * step) for end in (math.ceil(root / step) - 1, root // step + 1)
                ]
                around = point | {x: Between(*ends)}
                signs = {sign_at(gap, point | {x: end}, 128) for end in ends}
                if signs == {-1, 1} and enclose(gap, around).is_finite():
                    yield around

    def simplified(self, point: Point) -> Point:
        """Replaces one value at a time by a simpler one, until none can be."""
        trials, before = 0, None
        while point != before and trials < _MOST_TRIALS:
            before = point
            for symbol in (x for x in before if point[x].is_Rational):
                # Equal values may have to stay equal, as on the edge of a hypothesis.
                tied = [other for other in point if point[other] == point[symbol]]
                for group in [tied, [symbol]] if len(tied) > 1 else [tied]:
                    for value in _simpler_than(point[symbol]) if point[symbol].is_Rational else ():
                        trials += 10 if self._equations else 1
                        near = {
                            x: y.args[0] if isinstance(y, Between) else y for x, y in point.items()
                        }
                        found = self.certified(near | dict.fromkeys(group, value), 1024)
                        if found and found[symbol] == value:
                            point = found
                            break
        return point


def _secant(gap: Expr, x: Symbol, point: Point) -> Fraction | None:
    def value(at: Fraction) -> Fraction:
        ball = enclose(gap, point | {x: Rational(at)}, 256)
        with ctx.workprec(256):
            if not (ball.is_finite() and abs(ball) < 1e300):
                raise ArithmeticError
            return (
                Fraction(0)
                if abs(ball.mid()) < 1e-300
                else Fraction(ball.mid().str(50, radius=False))
            )

    first = Fraction(str(float(enclose(x, point))))
    pair = [first, first + Fraction(abs(first) or 1, 10**7)]
    try:
        values = [value(at) for at in pair]
        for _ in range(14):
            step = values[1] * (pair[1] - pair[0]) / (values[1] - values[0])
            following = Fraction(str(Rational(pair[1] - step).evalf(50)))
            if abs(step) <= abs(following) / 10**36 or not following:
                return following
            pair, values = [pair[1], following], [values[1], value(following)]
    except ArithmeticError:
        pass
    return None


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


def closed_form_near(value: float) -> Expr:
    """A simple number such as 2/3, √2, π/2 or e, if one is that near. A tie is often at one."""
    size, side = abs(value), 1 if value > 0 else -1
    if size < 1e-6:
        return Rational(0)
    if size < 1e6:
        forms = [(value, lambda x: x), (size**2, lambda x: side * sqrt(x))]
        forms += [(value / math.pi, lambda x: x * pi), (value / math.e, lambda x: x * E)]
        forms += [
            (math.log(size), lambda x: side * exp(x)),
            (math.exp(min(size, 20)), lambda x: side * log(x)),
        ]
        for inner, form in forms:
            guess = form(Rational(Fraction(inner).limit_denominator(24)))
            if abs(float(guess) - value) < 2e-5 * min(size, 1):
                return guess
    return Rational(Fraction(str(value)))
