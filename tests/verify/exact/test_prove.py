"""The prover alone, with no search before it. Each step proves a claim, and not its spoilt twin."""

import pytest
import sympy
from sympy import Integral, Limit, Rational, erfc, exp, log, oo, pi, sqrt, symbols

from icl_verify.theory.language.claim_file import read_claim
from icl_verify.verify.exact import pointwise
from icl_verify.verify.exact.problem import posed, with_real_symbols
from icl_verify.verify.exact.prove import Budget, calculus, goal, prover
from icl_verify.verify.exact.prove.orders import Comparison
from icl_verify.verify.exact.region import region

x, y = symbols("x y", real=True)
a, b = symbols("a b", positive=True)
ANYWHERE = region([])


def problem_of(holds, where):
    entry = {
        "holds": holds,
        "where": where,
        "integers": ["n"] * (" n" in f" {where} {holds}".replace("'", " ")),
    }
    statement = read_claim("claim", entry).statement
    assumed = list(statement.assuming.values())
    return with_real_symbols(posed(statement.claim, assumed, domains=statement.domains))


def proof_of(holds, where, seconds=20):
    problem, own = problem_of(holds, where), prover(Budget(seconds))
    return own.establishes(problem.needs, problem.region) and pointwise.proof_of(problem, own)


def reasons(proof):
    return " ".join([proof.reason, *map(reasons, proof.parts)])


STEPS = [
    ("by z3", "|x + y| <= {} |x| + |y|", "0.99", []),
    ("each order", "a/(b + c) + b/(a + c) + c/(a + b) >= {} 3/2", "1.001", ["a, b, c > 0"]),
    ("powers of", "a^3 + b^3 + c^3 + d^3 >= {} 4", "1.001", ["a, b, c, d > 0", "a b c d == 1"]),
    ("interval arithmetic", "sin(x) cos(y) + 1.39 {} >= x y/4", "0.2", ["x, y in [0, 2]"]),
    ("grows with", "sin(x) >= x - {} x^3/6", "0.999", ["x >= 0"]),
    ("is least in", "cosh(x) >= 1 + {} x^2/2", "1.001", []),
    ("dividing", "(1 + x) log(1 + x) - x >= {} x^2/(2 + 2x/3)", "1.001", ["x >= 0"]),
    ("series", "erfc(x) <= {} exp(-x^2)/(x sqrt(pi))", "0.999", ["x > 0"]),
    ("logarithms", "(1 + 1/x)^x <= {} e", "0.999", ["x > 0"]),
    ("known bound", "factorial(n) >= {} sqrt(2 pi n) (n/e)^n", "1.001", ["n >= 1"]),
    ("each value", "n^2 + {} >= 2^n", "-0.5", ["1 <= n <= 4"]),
    ("concave", "sin(x) >= {} 2x/pi", "1.001", ["0 <= x <= pi/2"]),
]


@pytest.mark.parametrize(("step", "holds", "_", "where"), STEPS, ids=[row[0] for row in STEPS])
def test_each_kind_of_step_proves_a_known_inequality(step, holds, _, where):
    assert step in reasons(proof_of(holds.format("(1)"), where))


@pytest.mark.parametrize(("_", "holds", "factor", "where"), STEPS, ids=[row[0] for row in STEPS])
def test_no_step_relies_on_the_sample_points_to_stay_sound(monkeypatch, _, holds, factor, where):
    monkeypatch.setattr(goal.Goal, "is_plausible", lambda self: True)
    assert not proof_of(holds.format(f"({factor})"), where, seconds=3)


@pytest.mark.parametrize(
    ("holds", "where"),
    [
        ("0 <= sqrt(x)", []),  # a root must not assume its argument's sign
        ("0 <= 1/x^2", []),  # z3 gives 1/0 a value
        ("0 < x^2", []),
        ("a^x <= (a + b)^x", ["a, b > 0"]),  # false for a negative power
        ("-1/x >= 1", ["x >= -1", "x != 0"]),  # it rises from -1, but across a pole
        ("tan(x) >= 0", ["0 <= x <= 2", "cos(x) != 0"]),
        ("x^y > 0", ["x, y >= 0"]),
        ("(x - 1/3)^2 >= 1e-40", []),
    ],
)
def test_traps_prove_nothing(monkeypatch, holds, where):
    monkeypatch.setattr(goal.Goal, "is_plausible", lambda self: True)
    assert not proof_of(holds, where, seconds=3)


def test_the_budget_is_in_steps_and_so_is_spent_alike_each_time():
    def spent():
        problem = problem_of("Gamma(x) + sin(x y) + cos(x)^2 + y^x >= 0.1", ["x, y > 0"])
        pointwise.proof_of(problem, prover(budget := Budget(1)))
        return budget.spent

    assert spent() == spent() < 2 * Budget(1).most


def test_the_entropy_integral_has_its_known_value():
    value = calculus.closed_form(Integral(sqrt(log(3 * a / b)), (b, 0, a)), ANYWHERE)
    assert float(value / a) == pytest.approx(1.41573488, abs=1e-8)
    known = a * (sqrt(log(3)) + 3 * sqrt(pi) * erfc(sqrt(log(3))) / 2)
    assert calculus.identity(value, known, ANYWHERE)


def test_an_integral_that_sympy_gets_wrong_is_not_believed(monkeypatch):
    monkeypatch.setattr(calculus, "integrate", lambda *_: a + Rational(1, 3) + Rational(1, 10**20))
    assert calculus.closed_form(Integral(x**2 + a, (x, 0, 1)), ANYWHERE) is None
    monkeypatch.undo()
    treacherous = Integral(sqrt(2 - x) * sqrt(1 / (2 - x)), (x, 0, 1))
    assert calculus.closed_form(treacherous, ANYWHERE) in (None, 1)


def test_limits():
    assert calculus.closed_form(Limit((1 + a / b) ** b, b, oo), ANYWHERE) == exp(a)
    assert calculus.closed_form(Limit(1 / log(b), b, 0), ANYWHERE) == 0
    assert calculus.closed_form(Limit(sympy.sin(b), b, oo), ANYWHERE) is None


@pytest.mark.parametrize("wrong", [oo, Rational(1, 2)])
def test_a_limit_that_sympy_gets_wrong_is_not_believed(monkeypatch, wrong):
    monkeypatch.setattr(calculus, "limit", lambda *_: wrong)
    assert calculus.closed_form(Limit(b / (1 + b), b, oo), ANYWHERE) is None


def test_identities(monkeypatch):
    assert calculus.identity((x + y) ** 2, x**2 + 2 * x * y + y**2, ANYWHERE)
    assert not calculus.identity(sqrt(x**2), x, ANYWHERE)
    monkeypatch.setattr(calculus, "simplify", lambda _: 0)
    assert not calculus.identity(x + Rational(1, 10**20), x, ANYWHERE)


@pytest.mark.parametrize(
    ("holds", "where", "expected"),
    [
        ("a b <~ a^2 + b^2", [], True),
        ("a^2 + b^2 <~ a b", [], False),
        ("sqrt(a + b) <~ sqrt(a) + sqrt(b)", [], True),
        ("1/n <~ 1/sqrt(n)", ["n > 0"], True),
        ("1/a <~ 1/sqrt(a)", [], False),
        ("a/b <~ sqrt(a/b)", ["a <= 5b"], True),
        ("a/b <~ sqrt(a/b)", ["a >= 5b"], False),
        ("a <~ a log(1/a)", ["a <= 1/2"], True),
        ("a <~ a log(1/a)", ["a < 1"], False),
        ("a log(1/a) <~ a", ["a <= 1/2"], False),
        ("a <~ a - b", ["b < a"], False),
        ("a <~ -a", [], False),
        ("1/n <~ 1/(n + 2)", ["n > 0"], True),
        ("1/a <~ 1/(a + 2)", [], False),
        ("a/(a + b) <~ a/b", [], True),
        ("a/b <~ a/(a + b)", [], False),
        ("a b/(a + b) <~ min(a, b)", [], True),
        ("max(a, b) <~ sqrt(a b)", [], False),
        ("c a <~ a", [], True),
        ("b a <~ a", [], False),
        ("a <~ (c - 1) a", [], False),
    ],
)
def test_orders_of_magnitude(holds, where, expected):
    problem = problem_of(holds, ["a, b, c > 0", *where])
    constants = [symbol for symbol in problem.symbols if symbol.name == "c"]
    sides = problem.claim.lhs, problem.claim.rhs
    assert (
        bool(Comparison(*sides, problem.region, constants, prover(Budget())).by_exponents())
        == expected
    )
