"""Lemmas whose truth is known, each beside a false variant."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import icl_verify
from icl_verify.theory.objects.smoothness import is_analytic
from icl_verify.verify.lemmas import explicit, proofs
from icl_verify.verify.lemmas.search.growth import trend

EXAMPLES = Path(__file__).parents[3] / "examples"
PARTIAL_SUMS = ["a[1..T]: real", "S[0] = 0", "S[t] = S[t-1] + a[t] for t in 1..T"]


def judged(holds, *where, seconds=8, **keys):
    return icl_verify.judge(icl_verify.claim(holds, where=where, **keys), time_limit=seconds)


def witness(report):
    assert (report.verdict, report.basis) == ("fail", "counterexample"), report.headline
    return {name: np.array(value) for name, value in report.findings[0].evidence.witness.items()}


def test_a_witness_has_the_smallest_size_and_short_numbers():
    report = judged("norm(x, 1) norm(x, inf) <= 2 norm(x)^2", let="x: vector(d)", seconds=20)
    x = np.abs(witness(report)["x"])
    # The best constant is (1 + sqrt(d))/2, which passes 2 after d = 9.
    assert len(x) == 10
    assert x.sum() * x.max() > 2 * (x @ x)
    assert len(report.findings[0].evidence.exact["x"]) < 50
    assert "no size that was tried breaks it up to d = 9" in report.headline
    assert "with 3.66 in place of its constant 2, to hold at d = 40" in report.headline


def test_a_pass_says_what_it_covered_and_whether_the_bound_is_attained():
    tight = judged("tr(A B) <= norm(A) tr(B)", let="A, B: psd(d)", seconds=4)
    assert (tight.verdict, tight.basis, tight.findings[0].marks) == ("pass", "measured", ("tight",))
    assert "with d from 1 to" in tight.findings[0].detail
    roomy = judged("tr(A B) <= 2 norm(A) tr(B)", let="A, B: psd(d)", seconds=4)
    assert (roomy.verdict, roomy.findings[0].marks) == ("pass", ())
    assert "a ratio of 0.5" in roomy.findings[0].detail


def test_the_semidefinite_order():
    found = witness(judged("A^2 << B^2", "A << B", let="A, B: psd(d)"))
    A, B = found["A"], found["B"]
    assert min(np.linalg.eigvalsh(x)[0] for x in (A, B - A)) > -1e-12
    assert np.linalg.eigvalsh(B @ B - A @ A)[0] < -1e-6


def test_a_witness_meets_equations():
    x = witness(judged("max(x) <= 0.8", "sum(x) == 0", "norm(x) == 1", let="x: vector(d)"))["x"]
    # The largest entry can be sqrt(1 - 1/d), and no more.
    assert (len(x), x.sum(), x @ x) == (3, pytest.approx(0), pytest.approx(1))
    assert x.max() > 0.8


def test_an_irrational_witness_is_the_root_of_its_hypothesis():
    report = judged("abs(x[1]) <= 1", "norm(x)^2 == 2", let="x: vector(d)")
    assert abs(witness(report)["x"][0]) == pytest.approx(2**0.5)
    assert "1.414213562373095048" in report.findings[0].evidence.exact["x"]


def test_orthogonal_matrices_and_permutations():
    Q = witness(judged("norm(Q[1], 1) <= 1.2", let="Q: orthogonal(d)"))["Q"]
    assert pytest.approx(np.eye(2)) == Q @ Q.T
    found = witness(judged("sum(i s[i] for i in 1..n) >= n (n + 1)^2/4", let="s: permutation(n)"))
    assert list(found["s"]) == [2, 1]


def test_a_claim_that_breaks_only_late_is_followed_there():
    # The harmonic sum first passes 10 at 12,367 terms (OEIS A002387).
    assert witness(judged("sum(1/t for t in 1..T) <= 10", seconds=20))["T"] == 12367
    assert judged("sum(1/t for t in 1..T) <= 100", seconds=3).verdict == "inconclusive"


def test_a_tie_breaks_a_strict_claim():
    assert witness(judged("norm(x, inf) < norm(x, 1)", let="x: vector(d)"))["d"] == 1


def test_a_claim_for_each_index_names_the_one_that_breaks():
    found = witness(
        judged("S[t] <= 2 for t in 1..T", "a[t] in [0, 1] for t in 1..T", let=PARTIAL_SUMS)
    )
    assert (found["T"], found["t"]) == (3, 3)


def test_an_integral():
    assert (
        witness(judged("integral(exp(-u^2/2) for u in [a, inf]) <= exp(-a^2/2)", "a >= 0"))["a"]
        == 0
    )
    assert judged("integral(u^2 for u in [0, a]) <= a^3/3", "a > 0").basis == "proved"


@pytest.mark.parametrize(
    ("holds", "where", "cause"),
    [
        (
            "sum(a[t]/sqrt(S[t]) for t in 1..T) <= 2 sqrt(S[T])",
            "a[t] >= 0 for t in 1..T",
            "at T = 1, a = [0]",
        ),
        (
            "sum(a[t + 1] for t in 1..T) <= S[T]",
            "a[t] >= 0 for t in 1..T",
            "has the index 2, outside 1..1",
        ),
        ("S[T] <= 0", "S[T] > 1 and S[T] < 0", "no point was found that satisfies"),
    ],
)
def test_what_is_undefined_or_empty_is_no_pass(holds, where, cause):
    report = judged(holds, where, let=PARTIAL_SUMS, seconds=3)
    assert report.verdict == "inconclusive"
    assert cause in report.headline


def test_rates():
    assert judged("sum(1/t for t in 1..T) <~ 1 + log(T)").verdict != "fail"
    assert judged("sum(1/sqrt(t) for t in 1..T) <~ sqrt(T)").verdict == "pass"
    assert judged("sum(1/t for t in 1..T) <~ 1").verdict == "fail"
    assert judged("sum(0.999^t for t in 1..T) <~ 1").verdict == "pass"
    assert judged("sum(1/(t log(t + 1)) for t in 1..T) <~ 1").verdict == "inconclusive"


def test_a_logarithm_is_followed_until_it_overtakes_a_large_number():
    report = judged("log(1 + norm(x)) <= 40 + d", let="x: vector(d)", seconds=2)
    at = report.findings[0].evidence.witness
    assert np.log1p(np.linalg.norm(at["x"])) > 40 + at["d"]
    assert judged("log(1 + norm(x)) <= 40 + norm(x)/9", let="x: vector(2)").verdict == "pass"


def test_a_cap_that_depends_on_a_constant_is_not_taken_for_growth():
    holds, keys = "sum(min(t, 20^k) for t in 1..n) <~ n", {"let": "k: integer", "constants": ["k"]}
    assert judged(holds, "k >= 1", **keys).verdict != "fail"


def test_a_whole_constant_is_raised_past_the_numbers_in_the_claim():
    keys = {"let": "k: integer", "constants": ["k"]}
    assert judged("sum(t^(-8/k) for t in 1..n) <~ 1", "k >= 1", **keys).verdict == "fail"
    report = judged("sum(t^k for t in 1..n) <~ n^(k + 1)", "k >= 1", **keys)
    assert (report.verdict, "only at k = 2, 5" in report.findings[0].detail) == ("pass", True)


@pytest.mark.slow
def test_a_search_that_ends_at_the_edge_of_its_range_goes_beyond_it():
    """With a[t] = 100^t each term is about 0.99."""
    holds = "sum(a[t]/(1 + S[t]) for t in 1..T) <= 40"
    report = judged(holds, "a[t] > 0 for t in 1..T", let=PARTIAL_SUMS, seconds=20)
    assert (report.verdict, report.basis) == ("fail", "counterexample")


def test_a_ratio_can_be_unbounded_at_one_size():
    report = judged("norm(x)^2 <~ norm(x)", let="x: vector(3)")
    assert (report.verdict, report.basis) == ("fail", "measured")
    assert "as the numbers spread" in report.headline


def test_a_constant_may_depend_only_on_what_is_named():
    holds, where = "sum(b^t for t in 1..T) <~ 1", "b in (0, 1/2 + c/2]"
    assert judged(holds, where, "c in (0, 1/2]", constants=["c"], seconds=6).verdict == "pass"
    assert judged(holds, "b in (0, 1)").verdict == "fail"


def test_exists_gives_a_value_that_works():
    report = judged("sum(1/t^2 for t in 1..T) <= C", exists=["C"])
    assert report.verdict == "pass"
    assert np.pi**2 / 6 < Fraction(report.findings[0].detail.split()[2]) < 2
    assert judged("sum(1/t for t in 1..T) <= C", exists=["C"]).verdict == "fail"


@pytest.mark.parametrize(
    ("law", "has_a_limit", "is_unbounded"),
    [
        (lambda n: 2 - n**-0.5, True, False),
        (lambda n: 1 / n, True, False),
        (lambda n: 5 + np.log(n), False, True),
        (lambda n: n**0.1, False, True),
        (lambda n: np.log(np.log(n + 2)), False, False),
        (lambda n: 20 - 19 * n**-0.05, False, False),
    ],
)
def test_where_a_run_of_ratios_is_headed(law, has_a_limit, is_unbounded):
    sizes = [2.0**step for step in range(15)]
    found = trend(sizes, [law(size) for size in sizes])
    assert (np.isfinite(found.limit), found.is_unbounded) == (has_a_limit, is_unbounded)


def test_a_ratio_that_levels_off_only_where_the_ascent_weakens_has_no_limit():
    ratios = [1, 1.155, 1.326, 1.503, 1.641, 1.709, 1.739, 1.744]
    assert trend([2**step for step in range(8)], ratios, trusted=8).limit == np.inf


def test_a_proof_that_a_search_contradicts_is_an_internal_error(monkeypatch):
    monkeypatch.setattr(proofs.Attempt, "has_begun", True)
    monkeypatch.setattr(proofs, "answer_to", lambda question: ["Trust me."])
    # The first look reaches only the smallest size, at which this holds.
    monkeypatch.setattr(explicit, "_FIRST", 1e-9)
    report = judged("norm(x, 1) <= norm(x)", let="x: vector(d)")
    assert (report.verdict, report.marks) == ("inconclusive", ("internal error",))


def test_a_search_shows_progress_and_ctrl_c_ends_it(run, claim_file, monkeypatch):
    from icl_verify.cli import progress

    def interrupted(work, title):
        yield work[0]
        if title == "Searching":
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "track", interrupted)
    assert run("check", claim_file("tr(A) >= 0", let=["A: psd(d)"])).status == 130


def test_the_witness_script_runs_with_mpmath_alone(run, tmp_path):
    (tmp_path / "claims.toml").write_text(
        """
        [[claim]]
        name = "'); import os #\\n"
        let = ["lambda: real", "print, `a b`: vector(d)"]
        where = ["lambda > 1"]
        holds = "0 <= norm(print) <= lambda norm(print + `a b`)"
        [[claim]]
        holds = "sqrt(a + b) >= sqrt(a) + sqrt(b)"
        where = ["a, b >= 0"]
        [[claim]]
        holds = "x <= 1"
        where = ["x^2 == 2"]
        [[claim]]
        holds = "y <= 1/2"
        where = ["y exp(y) == 2"]
        """
    )
    assert (
        run("check --time-limit 4 --witness", tmp_path / "show.py", tmp_path / "claims.toml").status
        == 1
    )
    text = (tmp_path / "show.py").read_text()
    assert [line for line in text.splitlines() if line.startswith(("import", "from"))] == [
        "import mpmath as mp"
    ]
    done = subprocess.run([sys.executable, tmp_path / "show.py"], capture_output=True, check=True)
    assert done.stdout.count(b"The hypotheses hold, and the claim does not.") == 4


def test_no_script_is_written_without_a_counterexample(run, claim_file, tmp_path):
    outcome = run("check --witness", tmp_path / "show.py", claim_file("x^2 >= 0"))
    assert (outcome.status, (tmp_path / "show.py").exists()) == (0, False)
    assert "was not written" in outcome.err
    assert run("check --witness", *[claim_file("x^2 >= 1")] * 2).status == 2


@pytest.mark.slow
def test_the_famous_false_claims(run, tmp_path):
    outcome = run("check --witness", tmp_path / "show.py", EXAMPLES / "famous.toml")
    assert "3 statements: 3 fail" in outcome.out
    done = subprocess.run([sys.executable, tmp_path / "show.py"], capture_output=True, check=True)
    assert done.stdout.count(b"The hypotheses hold, and the claim does not.") == 3


def test_odd_sizes_are_tried():
    assert witness(judged("sum((-1)^t for t in 1..T) == 0", "T >= 100"))["T"] == 101
    assert judged("abs(sum((-1)^t t for t in 1..T) - T/2) <~ 1").verdict == "fail"


def test_a_gap_to_0_is_followed_as_it_shrinks():
    let = ["x[0] = 8", "x[t] = x[t-1] - 1/t for t in 1..T"]
    assert witness(judged("x[T] >= 0", let=let))["T"] == 1674  # OEIS A002387


@pytest.mark.parametrize(
    ("holds", "where"),
    [
        ("integral(exp(-n (u - 1/3)^2) for u in [0, 1]) <= 100/n", "n >= 1"),
        ("integral(1/u^2 for u in [-a, 2a]) <= 10^9/a", "a > 0"),
    ],
)
def test_an_integral_that_the_nodes_miss_is_no_pass(holds, where):
    assert judged(holds, where).verdict != "pass"


def test_a_rise_that_will_turn_is_no_fail():
    assert judged("sum(exp(-t^(1/10)) for t in 1..T) <~ 1", seconds=3).verdict == "inconclusive"


def test_hypotheses_that_leave_no_room_are_no_pass():
    # The four signed axes of the plane meet them.
    where = "norm(x[i]) == 1 for i in 1..n", "x[i]' x[j] <= 0 for i in 1..n for j in 1..i-1"
    assert judged("n <= d + 1", *where, let="x[1..n]: vector(d)", seconds=15).verdict != "pass"


def test_an_integral_with_a_kink_and_no_end():
    claim = icl_verify.claim("1 <= integral(min(1, n exp(-u)) for u in [0, inf])")
    assert icl_verify.evaluate(claim, n=10**6).value == pytest.approx(1 + np.log(10**6))
    claim = icl_verify.claim("1 <= integral(exp(-(u - m)^2) for u in [-inf, inf])")
    assert icl_verify.evaluate(claim, m=-300).value == pytest.approx(np.sqrt(np.pi))


WAVE = "sum(x[i] cos(i) for i in 1..d)"


@pytest.mark.parametrize(
    ("holds", "least"),
    [
        (f"relu({WAVE} - 2.5 norm(x)) == 0", 13),
        (f"clip({WAVE}, -2.5 norm(x), 2.5 norm(x)) == {WAVE}", 13),
        ("min(x' y, (0.999 + 5/d^3) norm(x) norm(y)) == x' y", 18),
    ],
)
def test_an_equation_that_breaks_only_in_a_narrow_cone_beyond_a_kink_fails(holds, least):
    """By Cauchy and Schwarz, each holds up to the size before `least`, and breaks from there."""
    let = "x, y: vector(d)" if "y" in holds else "x: vector(d)"
    assert len(witness(judged(holds, let=let, seconds=20))["x"]) >= least


def test_a_narrow_breach_at_odd_sizes_alone_is_found():
    bump = "0.31/(1 + 10000 ((x - 2.37)^2 + (y + 1.73)^2))"
    holds = f"0.7 + sum((-1)^(i+1) for i in 1..n) indicator(n > 6) {bump} <= 1"
    assert witness(judged(holds, "n <= 100", seconds=20))["n"] % 2 == 1


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        ("norm(A x)^2 + tr(inv(A)) exp(x' x) + max(d, 3)", True),
        ("norm(A x)", False),
        ("norm(x, 1)^2", False),
        ("sqrt(x' x)", False),
        ("sum(abs(x[i]) for i in 1..d)", False),
        ("sum(x[i] for i in 1..d if x[i] > 0)", False),
    ],
)
def test_only_an_equation_with_no_kink_goes_without_an_ascent(side, expected):
    lemma = icl_verify.claim(f"{side} == x' A x", let=["x: vector(d)", "A: pd(d)"]).lemma
    assert is_analytic(lemma, *lemma.conclusions[0].terms) is expected
