"""Stand-ins for the SymPy functions that jump, and so must not be worked out from rounded numbers.

SymPy's own would make floor(erf(20)) 1, or search without end for whether a number is whole. These
have the same names, so they print alike, and they give a value only where it is certain.
"""

from collections.abc import Callable
from typing import ClassVar

from sympy import (
    Add,
    Basic,
    Expr,
    Float,
    Function,
    Integer,
    Rational,
    S,
    factor_terms,
    log,
    primerange,
)

_DIGITS = (30, 400, 2000)


def with_logs_of_primes(expression: Expr) -> Expr:
    """log(12) becomes 2 log(2) + log(3). Only small primes are tried, so that it always ends."""

    def of_whole(number: int) -> Expr:
        terms = []
        for prime in primerange(200):
            while number % prime == 0:
                number //= prime
                terms.append(log(prime))
        return factor_terms(Add(*terms, log(number)))

    fractions = (x.args[0] for x in expression.atoms(log) if x.args[0].is_Rational)
    return expression.xreplace({log(x): of_whole(x.p) - of_whole(x.q) for x in fractions if x > 0})


class _Step(Function):
    """A function of one number that is constant between its jumps."""

    is_real = True
    of_fraction: ClassVar[Callable[..., int]]

    @classmethod
    def eval(cls, argument: Expr) -> Expr | None:
        if isinstance(argument, _Step) and cls is not sign:  # it is whole already
            return argument
        argument = with_logs_of_primes(argument) if argument.is_number else argument
        is_known = argument.is_Rational or argument.is_Float
        return Integer(cls.of_fraction(Rational(argument))) if is_known else None

    def _eval_evalf(self, prec: int) -> Expr | None:
        for digits in _DIGITS if self.is_number else ():
            value, finer = (self.args[0].evalf(x, maxn=2 * x) for x in (digits, 2 * digits))
            if not (value.is_Float and finer.is_Float and 1e-300 < abs(finer) < 1e300):
                continue
            blur = Rational(10 * abs(value - finer) + abs(finer) / 10**digits)
            low, high = (type(self).of_fraction(Rational(finer) + x) for x in (-blur, blur))
            if low == high:
                return Float(low, precision=prec)
        return None


class floor(_Step):
    is_integer = True
    of_fraction = staticmethod(lambda x: int(x.p // x.q))


class ceiling(_Step):
    is_integer = True
    of_fraction = staticmethod(lambda x: -int(-x.p // x.q))


class sign(_Step):
    is_integer = True
    of_fraction = staticmethod(lambda x: (x.p > 0) - (x.p < 0))


class _Extreme(Function):
    is_real = True
    pick: ClassVar[Callable[..., Expr]]

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr | None:
        is_known = all(argument.is_Rational or argument.is_Float for argument in arguments)
        return cls.pick(arguments) if is_known or len(set(arguments)) == 1 else None

    def _eval_evalf(self, prec: int) -> Expr | None:
        values = [argument.evalf(prec) for argument in self.args] if self.is_number else [S.NaN]
        return type(self).pick(values) if all(value.is_Number for value in values) else None


class Max(_Extreme):
    pick = staticmethod(lambda values: max(values) if len(set(values)) > 1 else values[0])


class Min(_Extreme):
    pick = staticmethod(lambda values: min(values) if len(set(values)) > 1 else values[0])


class Abs(Function):
    """SymPy's own would bring in the real part of a root whose base it cannot sign."""

    is_real = is_nonnegative = True

    @classmethod
    def eval(cls, argument: Expr) -> Expr | None:
        if argument.is_Rational or argument.is_Float:
            return abs(argument)
        return cls(-argument) if argument.could_extract_minus_sign() else None

    def _eval_evalf(self, prec: int) -> Expr | None:
        return abs(self.args[0].evalf(prec)) if self.is_number else None


class log_or_zero(Function):
    """A logarithm whose factor is 0 wherever its argument is, as in p log(p)."""

    @classmethod
    def eval(cls, argument: Expr) -> Expr | None:
        return S.Zero if argument is S.Zero or argument is S.One else None


_BY_NAME = {kind.__name__: kind for kind in (floor, ceiling, sign, Max, Min, Abs)}


def with_stand_ins(expression: Basic) -> Basic:
    return expression.replace(
        lambda node: node.is_Function and type(node).__name__ in _BY_NAME,
        lambda node: _BY_NAME[type(node).__name__](*node.args),
    )
