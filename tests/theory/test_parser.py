"""Formulas that users type."""

import math
import operator

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sympy import Symbol

from icl_verify import InputError
from icl_verify.theory.language.parsing import Parser

POINT = {"x": 1.3, "y": 0.7, "N": 2.9, "lambda": 0.4, "E": 1.9, "I": 3.1, "S": 0.2, "ε": 0.6}
POINT |= {"gamma": 2.3, "beta": 1.1}


def parse(text):
    return Parser(lambda name: Symbol(name, real=True)).parse(text)


def value(text):
    expression = parse(text)
    return float(expression.xreplace({each: POINT[each.name] for each in expression.free_symbols}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2^3^2", 512),
        ("-2^2", -4),
        ("2^-1", 0.5),
        ("1 + 2*3^2", 19),
        ("8/4/2", 1),
        ("x**2 - x^2 + x²", 1.69),
        ("x⁻¹", 1 / 1.3),
        ("√x·y", 1.3**0.5 * 0.7),
        ("|y − x| × 2", 1.2),
        ("[x + y]*{1e-1}", 0.2),
        ("log(8, 2) + log2(4) + ln(1)", 5),
        ("min(x, y, N) + max(x, y)", 2),
        ("N*S + E*I + gamma*beta + lambda", 2.9 * 0.2 + 1.9 * 3.1 + 2.3 * 1.1 + 0.4),
        ("binomial(5, 2) + factorial(3) + Gamma(4)", 22),
    ],
)
def test_a_formula_has_its_usual_value(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9**9**9**9", "too large"),
        ("(" * 10_000 + "x" + ")" * 10_000, "limit is 2,000"),
        ("(" * 100 + "x" + ")" * 100, "nested"),
        ("-" * 400 + "x", "nested"),
        ("x^" * 200 + "x", "nested"),
        ("x+" * 400 + "x", "parts"),
        ("((x^999)^999)^999", "powers multiply"),
        ("factorial(10^9)", "too large"),
        ("exp(exp(exp(9)))", "beyond"),
        ("1e999999999", "beyond"),
        ("__import__('os')", "cannot stand in a formula"),
        ("__import__(os)", "not a known function"),
        ("x.real", "cannot stand"),
        ("x # + y", "cannot stand"),
        ("x if y else N", "Cannot read"),
        ("2x", "every product with *"),
        ("x(y + 1)", "write x*(...)"),
        ("sqr(x)", "Did you mean sqrt?"),
        ("sqrt(x, y)", "takes 1"),
        ("log x", "Cannot read"),
        ("(x, y)", "Cannot read"),
        ("", "Cannot read"),
        ("1/0", "no real value"),
        ("sqrt(-1)", "no real value"),
    ],
    ids=lambda each: each[:20],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(InputError) as refusal:
        parse(text)
    assert cause in str(refusal.value)
    assert len(str(refusal.value)) < 200


SIGNS = {"+": operator.add, "-": operator.sub, "−": operator.sub, "*": operator.mul}
SIGNS |= {"·": operator.mul, "/": operator.truediv}
FUNCTIONS = {"sqrt": math.sqrt, "√": math.sqrt, "log": math.log, "tanh": math.tanh, "abs": abs}


def _computed(text, function, *arguments):
    """A text with its value by plain floats. NaN stands for one that is undefined or unstable."""
    try:
        result = function(*arguments)
    except (ArithmeticError, ValueError):
        result = math.nan
    is_tame = isinstance(result, float) and 1e-4 < abs(result) < 1e4
    return text, result if is_tame else math.nan


def _combined(parts):
    return st.one_of(
        st.builds(
            lambda a, sign, b: _computed(f"({a[0]} {sign}{b[0]})", SIGNS[sign], a[1], b[1]),
            *(parts, st.sampled_from(sorted(SIGNS)), parts),
        ),
        st.builds(
            lambda a, sign, power: _computed(f"({a[0]}{sign}{power})", pow, a[1], power),
            *(parts, st.sampled_from(["^", "**"]), st.sampled_from([2, 3, -1, 0.5, -1.5])),
        ),
        st.builds(
            lambda name, a: _computed(f"({name}({a[0]}))", FUNCTIONS[name], a[1]),
            *(st.sampled_from(sorted(FUNCTIONS)), parts),
        ),
    )


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.recursive(st.sampled_from([*POINT.items(), ("2", 2.0), (".5e1", 5.0)]), _combined))
def test_a_random_formula_has_the_value_that_floats_give(written):
    text, expected = written
    assume(not math.isnan(expected) and text.count("(") < 25)
    assert value(text) == pytest.approx(expected, rel=1e-6)


PIECES = [*"xy0129.e+-*/^()[]|,'\"#\\\n\0 ²√≤ε", "**", "log", "exp", "max", "lambda", "1e300", "__"]


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=8))
def test_any_text_is_a_formula_in_its_own_names_or_is_refused(text):
    try:
        names = parse(text).free_symbols
    except InputError:
        return
    assert len(names) <= sum(map(str.isalnum, text)) + text.count("_")
