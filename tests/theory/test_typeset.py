import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Float, Rational, log, sqrt, symbols

from icl_verify.theory import InWords, Statement, find, statements
from icl_verify.theory.typeset.formulas import as_latex, as_text
from icl_verify.theory.typeset.latex import as_equation

x, y, z = symbols("x y z", positive=True)


def test_theorem_reads_like_the_paper():
    theorem = find("theorem 4.4")
    assert as_text(theorem.formula.rhs, theorem.paper) == (
        "L_h·[C_PE·√d/√m + C_PE·ε/√m + L_f·√(r·D·log(t/r))/√(m·t)·Φ(ε, t, d)]"
    )
    latex = as_equation(theorem)
    assert r"\lesssim" in latex
    assert r"\frac{L_{f} \sqrt{r D \log(t/r)}}{\sqrt{m t}} \Phi(\varepsilon, t, d)" in latex
    assert r"$\varepsilon < \sqrt{t} - \sqrt{d}$" in latex


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ((x + y) / (2 * z), r"\frac{x + y}{2 z}"),
        (x - (y + z) ** 2, "x - (y + z)^{2}"),
        (x * (y + z), r"x \, (y + z)"),
        (log(x) ** 2, r"(\log x)^{2}"),
        (x ** (3 * y / 2), "x^{3 y/2}"),
        (x ** (2 + 5 * y), "x^{5 y + 2}"),
        (1 + log(x), r"1 + \log(x)"),
        (1 - x, "1 - x"),
        (sqrt(2) * x, r"\sqrt{2} x"),
        (1 / sqrt(x), r"\frac{1}{\sqrt{x}}"),
    ],
)
def test_latex_brackets(expression, expected):
    assert as_latex(expression) == expected


@pytest.mark.parametrize("statement", statements(), ids=lambda each: each.label)
def test_latex_is_balanced_ascii(statement):
    latex = as_equation(statement)
    assert latex.isascii()
    assert latex.count("{") == latex.count("}")
    assert latex.count(r"\left") == latex.count(r"\right")
    assert latex.count("$") % 2 == 0


def test_words_stay_text_in_latex():
    statement = Statement(label="claim", title="a\n\\b", claim=InWords(r"50% of a_b \input"))
    assert as_equation(statement).splitlines() == [
        r"% claim: a \b",
        r"50\% of a\_b \textbackslash{}input",
    ]


def _combine(parts):
    pairs = st.tuples(parts, parts)
    powers = st.sampled_from([2, 3, -1, -2, Rational(1, 2), Rational(-1, 2), Rational(3, 2), x])
    return st.one_of(
        pairs.map(lambda pair: pair[0] + pair[1]),
        pairs.map(lambda pair: pair[0] - pair[1]),
        pairs.map(lambda pair: pair[0] * pair[1]),
        st.tuples(parts, powers).map(lambda pair: pair[0] ** pair[1]),
    )


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.recursive(st.sampled_from([x, y, z, Rational(2), Rational(3, 4)]), _combine, max_leaves=7)
)
def test_printed_text_has_the_value_of_the_expression(expression):
    point = {x: Float(1.3), y: Float(0.7), z: Float(2.9)}
    expected = expression.xreplace(point).evalf()
    if not all(
        each.xreplace(point).evalf().is_real
        for each in [expression, *expression.find(lambda _: True)]
    ):
        return
    python = re.sub(r"√(\w+)", r"√(\1)", as_text(expression))
    for mark, code in {"√": "sqrt", "·": "*", "²": "**2", "^": "**"}.items():
        python = python.replace(mark, code)
    python = re.sub(r"\|([^|]*)\|", r"abs(\1)", python)
    names = {"sqrt": sqrt} | {symbol.name: value for symbol, value in point.items()}
    assert float(eval(python, names)) == pytest.approx(float(expected), rel=1e-9, abs=1e-9)
