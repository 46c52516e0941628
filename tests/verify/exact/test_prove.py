import os
import subprocess
import sys
import time

import pytest
import sympy
from sympy import (
    Abs,
    Integral,
    Limit,
    Max,
    Rational,
    ceiling,
    erfc,
    exp,
    log,
    oo,
    pi,
    sqrt,
    symbols,
)
from sympy.core.relational import Le, Lt

from icl_verify.verify.exact import prove
from icl_verify.verify.exact.prove import calculus
from icl_verify.verify.exact.prove.deadline import within

x, y = symbols("x y", real=True)
a, b, c = symbols("a b c", positive=True)
n = symbols("n", positive=True, integer=True)


def at_most(lhs, rhs):
    return Le(lhs, rhs, evaluate=False)


@pytest.mark.parametrize(
    ("lhs", "rhs", "hypotheses"),
    [
        (2 * x * y, x**2 + y**2, []),
        (sqrt(x + y), sqrt(x) + sqrt(y), [x >= 0, y >= 0]),
        (Abs(x + y), Abs(x) + Abs(y), []),
        ((x + y) / 2, Max(x, y), []),
        (1 / n, 1, []),
        (a ** Rational(-3, 2), 1, [a >= 1]),
        (log(a), log(a + b), []),
        (log(1 + a), a, []),
        (2, log(a), [a >= 8]),
        (log(a), -2, [8 * a <= 1]),
        (exp(-a), 1, []),
        (a**c, (a + b) ** c, []),
        (ceiling(a), a + 1, []),
        (3 * a, pi * a, []),
    ],
)
def test_true_inequalities_are_proved_and_their_converses_are_not(lhs, rhs, hypotheses):
    assert prove.inequality(at_most(lhs, rhs), hypotheses)
    assert not prove.inequality(at_most(rhs, lhs), hypotheses)


@pytest.mark.parametrize(
    ("claim", "hypotheses"),
    [
        (at_most(x, x - 1), [x > 1, x < 0]),  # contradictory hypotheses prove anything
        (at_most(0, sqrt(x)), []),  # a root must not assume its argument's sign
        (at_most(0, x + sqrt(x)), [x > -1]),
        (at_most(0, 1 / x**2), []),  # z3 gives 1/0 a value
        (at_most(log(x), x), []),
        (Lt(0, x**2, evaluate=False), []),
        (at_most(a**x, (a + b) ** x), []),  # false for a negative power
        (at_most(sympy.sin(x), 1), []),  # true, but beyond it
    ],
)
def test_traps_prove_nothing(claim, hypotheses):
    assert not prove.inequality(claim, hypotheses)


def test_a_hard_inequality_is_given_up_on():
    unknowns = symbols("u0:9", positive=True)
    nesbitt = sum(each / (sum(unknowns) - each) for each in unknowns)
    assert not prove.inequality(at_most(Rational(9, 8), nesbitt), seconds=0.2)


def test_endless_work_is_stopped_and_later_work_is_not():
    def endless():
        while True:
            try:
                time.sleep(0.001)
            except Exception:
                continue

    assert within(0.05, endless) is None
    assert within(60, lambda: 7) == 7


def test_the_entropy_integral_has_its_known_value():
    value = prove.closed_form(Integral(sqrt(log(3 * a / b)), (b, 0, a)))
    assert float(value / a) == pytest.approx(1.41573488, abs=1e-8)
    assert prove.identity(value, a * (sqrt(log(3)) + 3 * sqrt(pi) * erfc(sqrt(log(3))) / 2))


def test_an_integral_that_sympy_gets_wrong_is_not_believed(monkeypatch):
    integral = Integral(x**2 + a, (x, 0, 1))
    monkeypatch.setattr(calculus, "integrate", lambda *_: a + Rational(1, 3) + Rational(1, 10**20))
    assert prove.closed_form(integral) is None
    monkeypatch.undo()
    assert prove.closed_form(Integral(sqrt(2 - x) * sqrt(1 / (2 - x)), (x, 0, 1))) in (None, 1)


def test_limits():
    assert prove.closed_form(Limit((1 + a / b) ** b, b, oo)) == exp(a)
    assert prove.limit_of(sqrt(log(b)), b, oo) is oo
    assert prove.limit_of(1 / log(b), b, 0 * a) == 0
    assert prove.limit_of(sympy.sin(b), b, oo) is None


@pytest.mark.parametrize("wrong", [oo, Rational(1, 2)])
def test_a_limit_that_sympy_gets_wrong_is_not_believed(monkeypatch, wrong):
    monkeypatch.setattr(calculus, "limit", lambda *_: wrong)
    assert prove.limit_of(b / (1 + b), b, oo) is None


def test_identities(monkeypatch):
    assert prove.identity((x + y) ** 2, x**2 + 2 * x * y + y**2)
    assert not prove.identity(sqrt(x**2), x)
    monkeypatch.setattr(calculus, "simplify", lambda _: 0)
    assert not prove.identity(x + Rational(1, 10**20), x)


@pytest.mark.parametrize(
    ("lhs", "rhs", "hypotheses", "expected"),
    [
        (a * b, a**2 + b**2, [], True),
        (a**2 + b**2, a * b, [], False),
        (sqrt(a + b), sqrt(a) + sqrt(b), [], True),
        (1 / n, 1 / sqrt(n), [], True),
        (1 / a, 1 / sqrt(a), [], False),
        (a / b, sqrt(a / b), [a <= 5 * b], True),
        (a / b, sqrt(a / b), [a >= 5 * b], False),
        (a, a * log(1 / a), [a <= Rational(1, 2)], True),
        (a, a * log(1 / a), [a < 1], False),
        (a * log(1 / a), a, [a <= Rational(1, 2)], False),
        (a, a - b, [b < a], False),
        (a, -a, [], False),
        (a**2, a, [a < 1, a > 2], False),
        (1 / n, 1 / (n + 2), [], True),
        (1 / a, 1 / (a + 2), [], False),
        (a / (a + b), a / b, [], True),
        (a / b, a / (a + b), [], False),
    ],
)
def test_orders_of_magnitude(lhs, rhs, hypotheses, expected):
    assert prove.dominated(lhs, rhs, hypotheses) == expected


def test_only_a_declared_constant_is_absorbed():
    assert not prove.dominated(c * a, a)
    assert prove.dominated(c * a, a, constants=[c])
    assert not prove.dominated(a, (c - 1) * a, constants=[c])


def test_importing_a_job_does_not_count_against_its_time_limit(tmp_path):
    (tmp_path / "slow.py").write_text("import time\ntime.sleep(1)\ndef answer(): return 42")
    program = (
        "import slow; from icl_verify.verify.exact.prove.isolation import isolated\n"
        "print(isolated(0.5, slow.answer))"
    )
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": path}, capture_output=True
    )
    assert (done.stdout.split(), done.stderr) == ([b"42"], b"")
