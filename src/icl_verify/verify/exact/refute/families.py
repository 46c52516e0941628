"""Refutes `lhs <= C rhs` by a family of points along which lhs/rhs provably grows without bound."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cache

from sympy import Expr, Gt, Rational, S, Symbol, exp
from sympy.logic.boolalg import Boolean

from icl_verify.verify.exact import prove
from icl_verify.verify.exact.refute.points import search
from icl_verify.verify.numeric.arithmetic import enclose, surely

PARAMETER = Symbol("s", positive=True, integer=True)

_SAMPLED_AT = (10, 10**3, 10**6)
_MOST_MOVING = 2
_MOST_LIMITS = 5
_SLOWEST_POWER = Rational(1, 100)

_Family = dict[Symbol, Expr]


def diverging_family(
    lhs: Expr, rhs: Expr, hypotheses: Sequence[Boolean] = (), constants: Sequence[Symbol] = ()
) -> _Family | None:
    """Each symbol as a formula in PARAMETER. It works whatever positive values `constants` have."""
    every = set().union(*(part.free_symbols for part in (lhs, rhs, *hypotheses)))
    symbols = sorted(every - set(constants), key=str)
    promising = (
        family
        for family in _families(symbols, hypotheses)
        if _seems_to_diverge(lhs, rhs, hypotheses, family, constants)
    )
    tried = itertools.islice(promising, _MOST_LIMITS)
    return next((family for family in tried if _diverges(lhs, rhs, hypotheses, family)), None)


def _families(symbols: Sequence[Symbol], hypotheses: Sequence[Boolean]) -> Iterator[_Family]:
    """One symbol moves, then two. The others rest at a simple point inside the hypotheses."""
    rest = _simple_point(tuple(symbols), tuple(hypotheses))
    for count in range(1, _MOST_MOVING + 1):
        for moving in itertools.combinations(symbols, count):
            for paths in itertools.product(
                *(_paths(symbol, rest[symbol], hypotheses) for symbol in moving)
            ):
                yield {symbol: rest[symbol] for symbol in symbols} | dict(
                    zip(moving, paths, strict=True)
                )


@cache
def _simple_point(symbols: tuple[Symbol, ...], hypotheses: tuple[Boolean, ...]) -> _Family:
    positive = [Gt(symbol, 0, evaluate=False) for symbol in symbols]
    return search(S.One, S.Zero, [*hypotheses, *positive]).witness or dict.fromkeys(symbols, S.One)


def _paths(symbol: Symbol, rest: Rational, hypotheses: Sequence[Boolean]) -> Iterator[Expr]:
    """To infinity, to zero, and to each number that bounds the symbol."""
    s = PARAMETER
    yield from (rest * s if rest > _SAMPLED_AT[0] else s, s**2)
    if symbol.is_integer:
        return
    yield from (rest / s if 0 < rest * _SAMPLED_AT[0] < 1 else 1 / s, exp(-s))
    for hypothesis in hypotheses:
        if (
            hypothesis.is_Relational
            and hypothesis.lhs == symbol
            and hypothesis.rhs.is_number
            and hypothesis.rhs != 0
        ):
            yield from (hypothesis.rhs - 1 / s, hypothesis.rhs + 1 / s)


def _seems_to_diverge(
    lhs: Expr,
    rhs: Expr,
    hypotheses: Sequence[Boolean],
    family: _Family,
    constants: Sequence[Symbol],
) -> bool:
    ratios = []
    for value in _SAMPLED_AT:
        point = {
            symbol: path.xreplace({PARAMETER: Rational(value)}) for symbol, path in family.items()
        }
        point |= dict.fromkeys(constants, S.One)
        if not all(surely(hypothesis, point) for hypothesis in hypotheses):
            return False
        ratios.append(enclose(lhs, point) / enclose(rhs, point))
    return bool(ratios[0] > 0 and ratios[1] > 1.05 * ratios[0] and ratios[2] > 1.05 * ratios[1])


def _diverges(lhs: Expr, rhs: Expr, hypotheses: Sequence[Boolean], family: _Family) -> bool:
    eventually = [_SAMPLED_AT[0] <= PARAMETER]
    if not all(
        prove.inequality(hypothesis.xreplace(family), eventually) for hypothesis in hypotheses
    ):
        return False
    left = lhs.xreplace(family)
    if not surely(
        Gt(left, 0, evaluate=False), dict.fromkeys(left.free_symbols, S(_SAMPLED_AT[-1]))
    ):
        return False
    # Powers alone need no limit, and SymPy is slow on high ones.
    if prove.dominated(rhs.xreplace(family) * PARAMETER**_SLOWEST_POWER, left):
        return True
    # Over the reals: SymPy's limits assume a continuous variable.
    x = Symbol("x", positive=True)
    ratio = (lhs / rhs).xreplace(family).xreplace({PARAMETER: x})
    return prove.limit_of(ratio, x, S.Infinity) is S.Infinity
