"""Largest terms, against known expansions and against values at a large point."""

import pytest
import sympy
from sympy import E, Rational, Symbol, atan, binomial, erfc, exp, factorial, log, pi, sin, sqrt

from icl_verify.theory.functions import floor
from icl_verify.verify.exact.region import region
from icl_verify.verify.exact.series import ONE, eventually

s = Symbol("s", positive=True)


def limit(expression):
    def answer(expansion):
        series = expansion.of(expression)
        if expansion.vanishes(series):
            return 0
        sign = expansion.sign(series)
        return series.terms[0][1] if series.size == ONE else sign * sympy.oo

    return eventually(answer, s, region([]).sign)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ((1 + 1 / s) ** s, E),
        (s * ((1 + 1 / s) ** s - E), -E / 2),
        (s**3 * (sin(1 / s) - 1 / s), Rational(-1, 6)),
        (s * (pi / 2 - atan(s)), 1),
        (sqrt(s**2 + s) - s, Rational(1, 2)),
        (log(log(s)) / log(s) ** Rational(1, 100), 0),
        (s**200 / Rational(1001, 1000) ** s, 0),
        (exp(sqrt(log(s))) - log(s) ** 9, sympy.oo),
        (s * (factorial(s) * exp(s) / (s**s * sqrt(2 * pi * s)) - 1), Rational(1, 12)),
        (binomial(2 * s, s) * sqrt(pi * s) / 4**s, 1),
        (erfc(s) * s * exp(s**2) * sqrt(pi), 1),
        ((floor(s) + sin(s)) / s, 1),
        # Richardson's example
        (
            (exp(exp(log(log(s)) + 1 / s)) - log(log(s * exp(s * exp(s)) + 1))) * s / log(s) ** 2,
            Rational(1, 2),
        ),
    ],
    ids=str,
)
def test_a_known_limit(expression, expected):
    found = limit(expression)
    assert found == expected or sympy.simplify(found - expected) == 0


@pytest.mark.parametrize(
    "expression", [sin(s), s - floor(s), s ** Symbol("a", real=True), log(-s), (-1) ** s], ids=str
)
def test_what_has_no_one_limit_gets_none(expression):
    assert limit(expression) is None
