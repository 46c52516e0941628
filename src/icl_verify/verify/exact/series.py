"""How a formula behaves as one variable grows: its largest terms, and a bound on the rest.

A term is a coefficient times a scale, such as s^2, log(s)/s or exp(-s log s). Other symbols are
constants. Nothing is guessed: where a sign that matters is unknown, UndecidedError is raised.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key, reduce
from typing import Any, NamedTuple

import sympy
from sympy import Dummy, Expr, Pow, Rational, S, Symbol, exp, log, pi, sqrt

from icl_verify.theory.functions import with_logs_of_primes
from icl_verify.verify.exact.algebra import TooLargeError, is_real, put, together

# The whole number k is the k-fold logarithm of s, so 0 is s and -1 is e^s. Any other scale is
# given by its own logarithm: a set of scales that grow, each with a coefficient.
Scale = int | frozenset[tuple[Any, Expr]]
ONE: Scale = frozenset()
_MOST_STEPS = 20_000


class UndecidedError(Exception):
    pass


class Series(NamedTuple):
    terms: tuple[tuple[Scale, Expr], ...] = ()  # from the largest down
    rest: Scale | None = None  # what is left out is at most a constant times this

    @property
    def size(self) -> Scale | None:
        """None if it is exactly 0."""
        return self.terms[0][0] if self.terms else self.rest


def _constant(value: Expr) -> Series:
    return Series(((ONE, value),) if value != 0 else ())


def _tidy(value: Expr) -> Expr:
    if value.is_Rational:
        return value
    if not is_real(value):
        raise UndecidedError
    return together(with_logs_of_primes(value))


def _called(function: Any, *values: Expr) -> Expr:
    """Unless that would write out a huge number."""
    places = [Dummy() for _ in values]
    return put(function(*places), dict(zip(places, values, strict=True)))


def _logarithm(scale: Scale) -> dict[Scale, Expr]:
    return {scale + 1: S.One} if isinstance(scale, int) else dict(scale)


def _scale(pairs: Iterable[tuple[Scale, Expr]]) -> Scale:
    """The one with this logarithm."""
    total: dict[Scale, Expr] = {}
    for key, factor in pairs:
        total[key] = _tidy(total.get(key, S.Zero) + factor)
    left = [(key, factor) for key, factor in total.items() if factor != 0]
    if len(left) == 1 and isinstance(left[0][0], int) and left[0][1] == 1:
        return left[0][0] - 1
    return frozenset(left)


def _times(a: Scale, b: Scale, power: Expr = S.One) -> Scale:
    return _scale([*_logarithm(a).items(), *((x, power * y) for x, y in _logarithm(b).items())])


class Expansion:
    """`sign_of` tells whether a constant is positive or negative, or gives None."""

    def __init__(
        self, variable: Symbol, sign_of: Callable[[Expr], int | None], length: int
    ) -> None:
        self._variable, self._sign_of, self._length = variable, sign_of, length
        self._known: dict[Expr, Series] = {}
        self._steps = 0

    def _sign(self, value: Expr) -> int:
        if (sign := self._sign_of(value)) not in (-1, 1):
            raise UndecidedError
        return sign

    def compare(self, a: Scale, b: Scale) -> int:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise UndecidedError
        if a == b:
            return 0
        if isinstance(a, int) and isinstance(b, int):
            return 1 if a < b else -1
        gap = _logarithm(_times(a, b, -S.One))
        return self._sign(gap[max(gap, key=cmp_to_key(self.compare))]) if gap else 0

    def sign(self, series: Series) -> int:
        """From some s on."""
        return self._sign(self._lead(series)[1]) if series.size is not None else 0

    def vanishes(self, series: Series) -> bool:
        return series.size is None or self.compare(series.size, ONE) < 0

    def _lead(self, series: Series) -> tuple[Scale, Expr]:
        if not series.terms:
            raise UndecidedError
        return series.terms[0]

    def _gathered(
        self, terms: Iterable[tuple[Scale, Expr]], rests: Iterable[Scale | None]
    ) -> Series:
        order = cmp_to_key(self.compare)
        rest = max((x for x in rests if x is not None), key=order, default=None)
        total: dict[Scale, Expr] = {}
        for scale, factor in terms:
            total[scale] = total.get(scale, S.Zero) + factor
        kept = [x for x in total if rest is None or self.compare(x, rest) > 0]
        tidied = ((scale, _tidy(total[scale])) for scale in sorted(kept, key=order, reverse=True))
        found = [term for term in tidied if term[1] != 0]
        beyond = found[self._length :]
        return Series(tuple(found[: self._length]), beyond[0][0] if beyond else rest)

    def _add(self, *parts: Series) -> Series:
        return self._gathered((x for part in parts for x in part.terms), (x.rest for x in parts))

    def _multiply(self, a: Series, b: Series) -> Series:
        pairs = ((a.size, b.rest), (b.size, a.rest))
        return self._gathered(
            ((_times(x, y), p * q) for x, p in a.terms for y, q in b.terms),
            (_times(x, y) for x, y in pairs if x is not None and y is not None),
        )

    def _scaled(self, series: Series, factor: Expr, scale: Scale = ONE) -> Series:
        return self._multiply(series, Series(((scale, factor),)))

    def _taylor(self, coefficients: Sequence[Expr], small: Series) -> Series:
        """Of a function that is analytic at 0."""
        powers = [_constant(S.One)]
        for _ in coefficients:
            powers.append(self._multiply(powers[-1], small))
        parts = map(self._scaled, powers, coefficients)
        return self._add(*parts, Series((), powers[-1].size))

    def _around_its_lead(self, series: Series) -> tuple[Scale, Expr, Series]:
        """It is the coefficient, times the scale, times 1 plus something small."""
        scale, factor = self._lead(series)
        self._sign(factor)
        others = Series(series.terms[1:], series.rest)
        return scale, factor, self._scaled(others, 1 / factor, _times(ONE, scale, -S.One))

    def _split(self, series: Series) -> tuple[Series, Expr, Series]:
        """What grows, what stays and what vanishes."""
        if series.rest is not None and self.compare(series.rest, ONE) >= 0:
            raise UndecidedError
        large = tuple(term for term in series.terms if self.compare(term[0], ONE) > 0)
        small = tuple(term for term in series.terms[len(large) :] if term[0] != ONE)
        return Series(large), dict(series.terms).get(ONE, S.Zero), Series(small, series.rest)

    def _power(self, series: Series, power: Expr) -> Series:
        if power.is_Integer and 0 < power < 5:
            return reduce(self._multiply, [series] * int(power))
        if series.size is None and self._sign(power) > 0:
            return series
        scale, factor, small = self._around_its_lead(series)
        if not power.is_Integer and self._sign(factor) < 0:
            raise UndecidedError
        steps = [S.One]
        for k in range(self._length - 1):
            steps.append(steps[-1] * (power - k) / (k + 1))
        return self._scaled(
            self._taylor(steps, small), _called(Pow, factor, power), _times(ONE, scale, power)
        )

    def _log(self, series: Series) -> Series:
        scale, factor, small = self._around_its_lead(series)
        if self._sign(factor) < 0:
            raise UndecidedError
        steps = [S.Zero, *(Rational((-1) ** (k + 1), k) for k in range(1, self._length))]
        own = self._gathered([*_logarithm(scale).items(), (ONE, log(factor))], ())
        return self._add(own, self._taylor(steps, small))

    def _exp(self, series: Series) -> Series:
        if series.rest == ONE:
            return Series((), _scale(series.terms))
        large, constant, small = self._split(series)
        steps = [1 / sympy.factorial(k) for k in range(self._length)]
        return self._scaled(self._taylor(steps, small), _called(exp, constant), _scale(large.terms))

    def of(self, node: Expr) -> Series:
        if node not in self._known:
            try:
                self._known[node] = self._of(node)
            except TooLargeError:
                raise UndecidedError from None
        return self._known[node]

    def _of(self, node: Expr) -> Series:
        if not node.has(self._variable):
            return _constant(_tidy(node))
        if node.is_Symbol:
            return Series(((0, S.One),))
        if node.is_Add:
            return self._add(*map(self.of, node.args))
        if node.is_Mul:
            return reduce(self._multiply, map(self.of, node.args))
        if node.is_Pow and node.exp.has(self._variable):
            return self._exp(self._multiply(self.of(node.exp), self._log(self.of(node.base))))
        if node.is_Pow:
            return self._power(self.of(node.base), node.exp)
        return self._function(node, type(node).__name__, node.args[0])

    def _function(self, node: Expr, name: str, x: Expr) -> Series:
        if name in ("Max", "Min"):
            side = 1 if name == "Max" else -1
            return self.of(
                reduce(lambda a, b: a if side * self.sign(self.of(a - b)) > 0 else b, node.args)
            )
        if name == "binomial":
            k = node.args[1]
            if k.is_Integer and 0 <= k < 20:
                return self.of(sympy.Mul(*((x - j) / (j + 1) for j in range(k))))
            return self.of(sympy.gamma(x + 1) / (sympy.gamma(k + 1) * sympy.gamma(x - k + 1)))
        if name == "factorial":
            return self.of(sympy.gamma(x + 1))
        inner = self.of(x)
        if name in ("exp", "log", "log_or_zero"):
            return self._exp(inner) if name == "exp" else self._log(inner)
        if name in ("Abs", "sign"):
            if name == "Abs" and not inner.terms:
                return inner
            return self._scaled(inner if name == "Abs" else _constant(S.One), S(self.sign(inner)))
        if inner.size is not None and self.compare(inner.size, ONE) > 0:
            return self._far_out(name, x, inner)
        _, centre, small = self._split(inner)
        if name in ("floor", "ceiling"):
            return self._step(node, centre, small)
        if name == "gamma" and self._sign(centre) > 0:
            return Series(((ONE, _called(node.func, centre)),), small.size)
        if name not in ("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf", "erfc"):
            raise UndecidedError
        if name == "tan":
            return self.of(sympy.sin(x) * sympy.Pow(sympy.cos(x), -1))
        u = Dummy(real=True)
        steps = (node.func(u).diff(u, k) / sympy.factorial(k) for k in range(self._length + 1))
        return self._taylor([step.xreplace({u: centre}) for step in steps], small)

    def _step(self, node: Expr, centre: Expr, small: Series) -> Series:
        if not centre.is_Rational:
            return Series((), ONE)
        return _constant(node.func(centre + Rational(self.sign(small), 2 * centre.q)))

    def _far_out(self, name: str, x: Expr, inner: Series) -> Series:
        """A function whose argument may grow without bound."""
        if name in ("sin", "cos", "floor", "ceiling"):
            return self._add(Series((), ONE), inner if name in ("floor", "ceiling") else Series())
        side = self.sign(inner)
        alike = {
            "atan": side * pi / 2 - sympy.atan(1 / x),
            "sinh": (exp(x) - exp(-x)) / 2,
            "cosh": (exp(x) + exp(-x)) / 2,
            "tanh": 1 - 2 / (exp(2 * x) + 1),
        }
        if name in alike:
            return self.of(alike[name])
        if name in ("erf", "erfc"):
            head = self.of(1 - 1 / (2 * x**2) + 3 / (4 * x**4))
            series = self._add(head, Series((), self.of(x**-6).size))
            tail = self._multiply(self.of(exp(-(x**2)) / (x * sqrt(pi))), series)
            erfc = self._add(_constant(S(1 - side)), tail)
            return (
                erfc if name == "erfc" else self._add(_constant(S.One), self._scaled(erfc, -S.One))
            )
        if name == "gamma" and side > 0:
            stirling = (x - S.Half) * log(x) - x + log(2 * pi) / 2 + 1 / (12 * x) - 1 / (360 * x**3)
            return self._exp(self._add(self.of(stirling), Series((), self.of(x**-5).size)))
        raise UndecidedError


def eventually(
    question: Callable[[Expansion], Any], variable: Symbol, sign_of: Callable[[Expr], int | None]
) -> Any:
    """The answer, from as few terms as will give one. None if none do."""
    for length in (2, 4, 7):
        try:
            return question(Expansion(variable, sign_of, length))
        except UndecidedError:
            continue
    return None
