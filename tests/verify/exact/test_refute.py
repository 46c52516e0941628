import random
from collections import Counter

import mpmath
import numpy as np
import pytest
from sympy import (
    Abs,
    Eq,
    Gt,
    Le,
    Matrix,
    Max,
    Rational,
    S,
    erfc,
    exp,
    lambdify,
    log,
    oo,
    sqrt,
    symbols,
)

from icl_verify.theory import AtLeast, AtMost, AtMostOrder, Equal
from icl_verify.verify.exact import prove, refute
from icl_verify.verify.exact.refute.families import PARAMETER
from icl_verify.verify.exact.symbolic import judge_claim
from icl_verify.verify.numeric.arithmetic import SingularValue, approximate, enclose, surely

x, y = symbols("x y", real=True)
a, b, c = symbols("a b c", positive=True)
n = symbols("n", positive=True, integer=True)


def test_floats_and_intervals_agree_with_mpmath():
    expression = erfc(sqrt(log(a))) * exp(-x) + Max(a, x) ** x / Abs(x) ** 3
    point = {a: Rational(7, 3), x: Rational(-5, 7)}
    expected = expression.xreplace(point).evalf(50)
    assert approximate(expression, {a: 7 / 3, x: -5 / 7}) == pytest.approx(
        float(expected), rel=1e-12
    )
    assert enclose(expression - Rational(str(expected)), point).abs_upper() < 1e-30


@pytest.mark.parametrize("rows", [[[1, 2], [3, 4], [5, 6]], [[1, 2], [2, 4]], [[2, 0], [0, 2]]])
def test_certified_singular_values_match_an_svd(rows):
    found = [float(enclose(each, {})) for each in SingularValue.all_of(Matrix(rows))]
    assert found == pytest.approx(np.linalg.svd(rows, compute_uv=False), abs=1e-12)


def test_a_tie_or_an_undefined_side_certifies_nothing():
    third = {x: Rational(1, 3)}
    assert surely(3 * x <= 1, third)
    assert not surely(3 * x < 1, third)
    assert not surely(Gt(sqrt(x - 1), -5, evaluate=False), third)
    assert not surely(Le(sqrt(x - 1), 5, evaluate=False), third)
    assert not surely(Gt(1 / (3 * x - 1), 0, evaluate=False), third)
    assert surely(Gt(sqrt(2) + x / 10**100, sqrt(2), evaluate=False), third)


@pytest.mark.parametrize(
    ("lhs", "rhs", "hypotheses", "witness"),
    [
        (a**2, a, [], {a: 2}),
        (sqrt(a), a, [], {a: S.Half}),
        (n**2, 2**n, [], {n: 3}),  # the only whole number
        (log(a), 20, [], None),  # only huge values
        (1 / sqrt(a), 10**5, [], None),  # only tiny ones
        (
            1,
            10**4 * (x - Rational(731, 100)) ** 2 + 10**4 * (y + 3) ** 2,
            [],
            None,
        ),  # needs descent
        (a, b * (1 - Rational(1, 10**8)), [a <= b], {a: 1, b: 1}),  # only on the edge
        (x, 7, [Eq(x, 3 * y), y > 0], None),
    ],
)
def test_a_witness_is_found_and_simple(lhs, rhs, hypotheses, witness):
    found = refute.search(S(lhs), S(rhs), hypotheses).witness
    assert (S(lhs) - rhs).xreplace(found) > 0
    assert all(each.xreplace(found) for each in hypotheses)
    assert witness is None or found == witness


def test_matrices_are_searched_and_shown_as_matrices():
    first, second = refute.matrix("A", 2, 2), refute.matrix("B", 2, 2)
    smallest = [SingularValue.all_of(each)[-1] for each in (first + second, first, second)]
    found = judge_claim(AtMost(smallest[0], smallest[1] + smallest[2])).evidence
    left, right = np.array(found.witness["A"]), np.array(found.witness["B"])
    assert np.linalg.norm(left + right, -2) == pytest.approx(found.lhs)
    assert np.linalg.norm(left, -2) + np.linalg.norm(right, -2) < found.lhs


def test_rounding_refutes_nothing():
    # Equal for every a, though floats differ wildly at a large one.
    assert refute.search(sqrt(a + 1) - sqrt(a), 1 / (sqrt(a + 1) + sqrt(a))).witness is None


@pytest.mark.parametrize(
    ("lhs", "rhs", "hypotheses"),
    [
        (log(n), sqrt(log(n)), []),
        (1 / a, 1 / sqrt(a), []),
        (a, a * log(1 / a), [a < 1]),
        (a * b, a + b, []),  # only if both grow
        (a**2, c * a, []),
    ],
)
def test_a_diverging_family_is_found(lhs, rhs, hypotheses):
    family = refute.diverging_family(lhs, rhs, hypotheses, constants=[c])
    ratio = (lhs / rhs).xreplace(family).xreplace({PARAMETER: b})
    assert ratio.limit(b, oo) is oo


@pytest.mark.parametrize(("lhs", "rhs"), [(10**9 * n / (n + 10**12), S.One), (a * b, a**2 + b**2)])
def test_a_large_but_bounded_ratio_is_no_counterexample(lhs, rhs):
    assert refute.diverging_family(lhs, rhs) is None


@pytest.mark.parametrize(
    ("claim", "hypotheses", "expected"),
    [
        (AtMost(2 * a, 1 + a**2), [], "pass proved"),
        (AtLeast(2 * a, 1 + a**2), [], "fail counterexample"),
        (AtMost(erfc(a), exp(-(a**2))), [], "pass measured"),
        (AtMost(x, 0), [x > 1, x < 0], "inconclusive measured"),
        (AtMost(n, 0), [n > 1, n < 2], "inconclusive measured"),
        (AtMost(-sqrt(x), 1), [], "inconclusive measured"),  # undefined for half of its domain
        (Equal((a + 1) ** 2, a**2 + 2 * a + 1), [], "pass proved"),
        (Equal(a, Max(a, 3)), [], "fail counterexample"),
        (AtMostOrder(1000 * a, a + b), [], "pass proved"),
        (AtMostOrder(n * log(n), n), [], "fail counterexample"),
        (AtMostOrder(log(n), n), [], "pass proved"),
        (AtMostOrder(erfc(a), exp(-(a**2))), [], "inconclusive measured"),
    ],
)
def test_claims_become_findings(claim, hypotheses, expected):
    finding = judge_claim(claim, hypotheses)
    assert f"{finding.verdict} {finding.basis}" == expected


def random_positive(generator, depth):
    if depth == 0:
        return generator.choice(
            [a, b, n, Rational(generator.randint(1, 9), generator.randint(1, 4))]
        )
    p, q = (random_positive(generator, generator.randrange(depth)) for _ in range(2))
    return generator.choice([p + q, p * q, p / q, sqrt(p), p**2, log(1 + p)])


def random_true_inequality(generator):
    """(smaller, larger): a classical inequality in two random positive expressions."""
    p, q = (random_positive(generator, 2) for _ in range(2))
    return generator.choice(
        [
            (2 * p * q, p**2 + q**2),
            (sqrt(p * q), (p + q) / 2),
            (sqrt(p + q), sqrt(p) + sqrt(q)),
            (log(1 + p), p),
            (p / (1 + p), log(1 + p)),
            (4 / (p + q), 1 / p + 1 / q),
            (p, p + q / 10**6),
        ]
    )


@pytest.mark.parametrize("count", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_random_inequalities_are_never_both_proved_and_refuted(count):
    generator, tally = random.Random(count), Counter()
    for index in range(count):
        small, large = random_true_inequality(generator)
        hypotheses = generator.choice([[], [a <= b], [a * b >= 1, n < 50]])
        # The converse is false unless the sides are always equal; the nudged one may be either.
        cases = {
            "true": (small, large),
            "converse": (large, small),
            "nudged": (small * Rational(101, 100), large),
        }
        for kind, (lhs, rhs) in cases.items():
            witness = refute.search(lhs, rhs, hypotheses, seed=index).witness
            proved = prove.inequality(Le(lhs, rhs, evaluate=False), hypotheses, seconds=0.3)
            assert not (proved and witness is not None), (lhs, rhs, witness)
            tally[kind, "proved" if proved else "unknown" if witness is None else "refuted"] += 1
            if witness is not None:
                assert kind != "true", (lhs, rhs, witness)
                with mpmath.workdps(200):
                    values = [mpmath.mpf(each.p) / each.q for each in witness.values()]
                    assert lambdify(list(witness), lhs - rhs, "mpmath")(*values) > 0
    print(f"\n{sorted(tally.items())}")
    assert tally["true", "proved"] >= 0.8 * count
    assert tally["converse", "refuted"] >= 0.8 * count


def test_a_tie_between_huge_singular_values_certifies_nothing():
    (before, _), (after, _) = (SingularValue.all_of(Matrix([[x, 1], [y, 3]])) for y in (1, 2))
    relation = Gt(Max(abs(after - before), x, evaluate=False), x, evaluate=False)
    assert not surely(relation, {x: Rational(10**36, 3)})
