"""Claims about chance, laws, functions and suprema whose truth is known, each with a false twin."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import icl_verify
from icl_verify.verify.lemmas.sampling.explicit import Sampled
from icl_verify.verify.lemmas.sampling.growth import growth

ROOT = Path(__file__).parents[3]
Z, G, DESIGN = "Z ~ normal(0, 1)", "g[1..n] ~ normal(0, 1)", "X: matrix(n, d) ~ normal(0, 1)"
DESCENT = ["x0: vector(d)", "x[0] = x0", "x[t] = x[t-1] - grad(f, x[t-1]) for t in 1..2"]


def judged(holds, *where, seconds=6, **keys):
    return icl_verify.judge(icl_verify.claim(holds, where=where, **keys), time_limit=seconds)


@pytest.mark.parametrize(("power", "verdict"), [("d/2", "pass"), ("1", "fail")])
def test_a_rate_is_followed_at_a_second_value_of_a_whole_constant(power, verdict):
    let = ["x: vector(d) ~ normal(0, 1)", "n: integer"]
    holds = f"E[prod(abs(x[i]) sqrt(n) for i in 1..d)] <~ n^({power})"
    assert judged(holds, "n >= 1", "d <= 3", let=let, constants=["d"]).verdict == verdict


def test_a_size_with_few_values_and_a_jump_has_a_verdict():
    holds = "E[max(g)] <~ sqrt(n) + floor(k/2)"
    assert judged(holds, "1 <= k <= 2", let=[G, "k: integer"], seconds=2).verdict == "pass"


@pytest.mark.parametrize("is_short", [True, False])
@pytest.mark.parametrize("ratios", [[1, 1e12, 1e24, 1e36, 1e48, 1e60], [1, 1, 1, 1, 1, 1000]])
def test_a_ratio_that_soars_at_a_noisy_last_place_is_not_level(ratios, is_short):
    errors = [*[0] * 5, 0.25 * ratios[-1]]
    assert growth(2.0 ** np.arange(6), ratios, errors, is_short=is_short).kind in ("open", "rising")


def test_a_real_breach_that_cannot_be_pursued_leans_again(monkeypatch):
    """E|Z| is 0.798."""
    monkeypatch.setattr(Sampled, "_pursued", lambda self, test, _: setattr(test, "is_stuck", True))
    report = judged("E[abs(Z)] <= 0.74", let=[Z], method="sampling")
    assert (report.verdict, "leans toward a breach" in report.headline) == ("inconclusive", True)


def witness(report):
    assert (report.verdict, report.basis) == ("fail", "counterexample"), report.headline
    return report.findings[0].evidence


# Each with the constant that makes it true, one that makes it false, and the basis of the failure.
TWINS = {
    "a tail": ("P(abs(Z) >= t) <= # exp(-t^2/2)", ["t > 0"], [Z], 2, 0.9, "counterexample"),
    "a moment": ("E[norm(g)^4] == n^2 + # n", [], [G], 2, 3, "counterexample"),
    "a maximum": ("E[max(g)] <= # sqrt(log(n))", [], [G], 1.42, 1.1, "measured"),
    "almost surely": (
        "abs(sum(s)) <= # n",
        [],
        ["s[1..n] ~ rademacher"],
        1,
        0.99,
        "counterexample",
    ),
    "any law": ("Var[X] <= # (b - a)^2", [], ["X ~ any(a, b)"], 0.25, 0.24, "counterexample"),
    "a narrowed law": (
        "P(X >= t) <= # E[X]/t",
        ["X >= 0", "t > 0"],
        ["X ~ any"],
        1,
        0.9,
        "counterexample",
    ),
    "a subgaussian law": ("E[X^4] <= # s^4", [], ["X ~ subgaussian(s)"], 16, 3, "counterexample"),
    "a Lipschitz function": (
        "abs(h(a) - h(b)) <= # abs(a - b)",
        [],
        ["h: function, lipschitz(2)"],
        2,
        1.9,
        "counterexample",
    ),
    # Drori and Teboulle's rate is 1/(4 T + 2).
    "gradient descent": (
        "f(x[2]) - f(z) <= # norm(x0 - z)^2",
        ["grad(f, z) == 0"],
        ["f: function(d), convex, smooth(1)", "z: vector(d)", *DESCENT],
        0.1,
        0.095,
        "counterexample",
    ),
    "a concave supremum": (
        "sup(w' x - norm(w)^2 for w in ball(d, 1)) <= # norm(x)^2",
        [],
        ["x: vector(d)"],
        0.25,
        0.24,
        "counterexample",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_true_claim_passes_and_its_false_twin_fails(name):
    holds, where, let, true, false, basis = TWINS[name]
    report = judged(holds.replace("#", f"{true} *"), *where, let=let)
    assert report.verdict == "pass", report.headline
    report = judged(holds.replace("#", f"{false} *"), *where, let=let, seconds=20)
    assert (report.verdict, report.basis) == ("fail", basis), report.headline


def test_a_witness_in_a_far_tail_is_right_by_scipy():
    holds = "P(X >= lam + t) <= exp(-t^2/(2 lam))"
    found = witness(judged(holds, "lam >= 100", "0 < t <= lam", let="X ~ poisson(lam)"))
    lam, t = found.witness["lam"], found.witness["t"]
    assert found.lhs == pytest.approx(stats.poisson.sf(np.ceil(lam + t) - 1, lam))
    assert found.rhs < found.lhs < 1e-6


def test_a_witness_of_an_unknown_law_is_a_few_atoms():
    report = judged("P(X - E[X] >= t) <= Var[X]/(2 t^2)", "t > 0", let="X ~ any")
    point = witness(report).witness
    atoms, chances = np.array(point["X_values"]), np.array(point["X_chances"])
    centred = atoms - atoms @ chances
    assert chances @ (centred >= point["t"] - 1e-12) > chances @ centred**2 / (2 * point["t"] ** 2)
    assert "X_chances" in report.methods[0].text


def test_a_family_is_no_proof():
    (finding,) = judged("E[X]^2 <= E[X^2]", let="X ~ any", seconds=3).findings
    assert (finding.verdict, finding.basis) == ("pass", "measured")
    assert finding.detail.startswith("among laws with a few atoms")


def test_a_probability_is_joint_over_a_trailing_range():
    keys = {"let": G, "probability": "1 - delta"}
    report = judged("g[i] <= sqrt(2 log(1/delta)) for i in 1..n", **keys)
    found = witness(report)
    edge = np.sqrt(2 * np.log(1 / found.witness["delta"]))
    assert found.lhs == pytest.approx(1 - stats.norm.cdf(edge) ** found.witness["n"])
    assert "the chance that it fails" in report.headline


def test_one_draw_of_a_continuous_law_refutes_nothing():
    assert judged("Z^2 > 0", let=Z, seconds=2).verdict != "fail"
    assert witness(judged("Z <= 10", let=Z)).witness["Z"] > 10


def test_a_sampled_tail_says_how_far_it_reached_and_fails_beyond_plain_draws():
    let = "X[1..20] ~ laplace(0, 1)"
    true = judged("P(mean(X) >= t) <= exp(-5 t^2/(1 + t))", "t > 0", let=let)
    assert true.verdict == "pass"
    assert float(true.findings[0].detail.split("reached is ")[1].split(";")[0]) < 1e-10
    false = judged("P(mean(X) >= t) <= exp(-5 t^2)", "t > 0", let=let, seconds=20)
    assert false.verdict == "fail"
    assert "particles of a splitting" in false.headline


@pytest.mark.parametrize(
    ("holds", "let", "reason"),
    [
        ("E[abs(Z/Y)] <= 1000", [Z, "Y ~ normal(0, 1)"], "heavy-tailed"),
        ("E[sqrt(Z + Y)] <= 9", [Z, "Y ~ uniform(0, 1)"], "undefined"),
        (
            "E[10^7 B + abs(Z) - abs(Y)] >= 1",
            [Z, "Y ~ normal(0, 1)", "B ~ bernoulli(1e-7)"],
            "settle",
        ),
        ("sup(sin(w[1] w[d]) for w in ball(d, 1)) <= 0.9", [], "found by search"),
    ],
)
def test_what_draws_or_an_ascent_cannot_show_is_inconclusive(holds, let, reason):
    report = judged(holds, let=let, seconds=3)
    assert report.verdict == "inconclusive"
    assert reason in report.headline


def test_the_bias_of_a_nested_mean_does_not_fail_an_identity():
    """With k inner draws, the left side comes out as 1 + 100/k."""
    let = [Z, "Y ~ normal(0, 100)"]
    assert judged("E[E[Z + Y over Y]^2] == 1", let=let, method="sampling").verdict != "fail"
    let = [Z, "Y ~ normal(0, 1)"]
    assert (
        judged("E[E[Z + Y over Y]^2] == 1.2", let=let, method="sampling", seconds=20).verdict
        == "fail"
    )


def test_a_tolerance_is_what_a_pass_rules_out():
    report = judged("E[Z^2] == 1", let=Z, method="sampling", tolerance=0.01)
    assert "rules out a breach of 1%" in report.findings[0].detail


def test_a_rate_is_fitted_on_paths_of_its_own():
    true = judged("E[abs(mean(U))] <~ 1/sqrt(n)", let="U[1..n] ~ uniform(-1, 1)")
    fit = true.findings[1].evidence
    assert (true.verdict, fit.variable, fit.claimed) == ("pass", "n", pytest.approx(-0.5))
    assert fit.interval[0] - 0.02 < -0.5 < fit.interval[1] + 0.02
    assert judged("E[max(abs(g))] <~ 1", let=G, seconds=20).verdict == "fail"


def test_a_ratio_that_nears_its_limit_as_a_fourth_root_is_no_failure():
    """Where n = d², the ratio of these sides is still rising toward 2 at n = 1,024."""
    holds = "E[norm(X' X/n - eye(d))] <~ sqrt(d/n) + d/n"
    assert judged(holds, let=DESIGN, seconds=12).verdict != "fail"


def test_a_constant_beside_a_probability_is_judged_as_a_rate():
    keys = {"let": "T[1..3] ~ exponential(1)", "exists": "C", "probability": "1 - delta"}
    true = judged("sum(T) <= C log(2/delta)", "delta <= 1/2", seconds=12, **keys)
    assert true.verdict == "pass", true.headline
    served = float(true.findings[0].detail.split()[2])
    assert served >= stats.gamma.isf(0.5, 3) / np.log(4)
    assert (
        judged("sum(T) <= C sqrt(log(2/delta))", "delta <= 1/2", seconds=20, **keys).verdict
        != "pass"
    )


PLACES = 2.0 ** np.arange(13)


@pytest.mark.parametrize(
    ("ratios", "kind"),
    [
        (2 - PLACES**-0.5, "level"),
        (1 / PLACES**0.1, "level"),
        (PLACES**0.1, "rising"),
        (np.sqrt(1 + np.log(PLACES)), "rising"),
        (np.log(1 + np.log(1 + PLACES)), "noisy"),
    ],
)
def test_growth(ratios, kind):
    assert growth(PLACES, ratios, 0.001 * ratios, is_short=False).kind == kind
    assert growth(PLACES, ratios, 0.2 * ratios, is_short=False).kind != "rising"


def test_a_last_point_that_the_search_lost_does_not_make_a_rise_level():
    ratios = np.sqrt(1 + np.log(PLACES)) * np.array([1] * 12 + [0.92])
    assert "level" not in growth(PLACES, ratios, 0.003 * ratios, is_short=False).kind


def test_the_examples_and_their_witness_script(run, tmp_path):
    script = tmp_path / "show.py"
    outcome = run("check --json --witness", script, ROOT / "examples" / "chance.toml")
    verdicts = [report["verdict"] for report in json.loads(outcome.out)]
    assert verdicts == ["fail"] * 4
    shown = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert shown.stdout.count("the claim does not") == 4


@pytest.mark.slow
def test_sampled_verdicts_are_calibrated():
    subprocess.run([sys.executable, ROOT / "benchmarks" / "sampled_verdicts.py"], check=True)


@pytest.mark.parametrize(
    ("holds", "where", "keys"),
    [
        ("E[prod(U)] >= 1", ["n >= 500"], {"let": "U[1..n] ~ uniform(0, 2)"}),
        ("E[abs(Z) + 10^12 indicator(Z Y > 20)] >= 10", [], {"let": [Z, "Y ~ normal(0, 1)"]}),
        (
            "E[abs(E[Z (Y - 1) over Y])] <= 1e-4",
            [],
            {"let": [Z, "Y ~ exponential(1)"], "method": "sampling"},
        ),
    ],
)
def test_a_mean_that_the_draws_cannot_see_accuses_nobody(holds, where, keys):
    assert judged(holds, *where, seconds=2, **keys).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("holds", "where", "keys"),
    [
        ("P(X < Y) <= 0.45", [], {"let": "X, Y ~ any"}),  # five atoms give only 0.4
        ("E[abs(X)^p]^(1/p) <~ 1", ["p >= 1"], {"let": "X ~ subgaussian(1)"}),
        ("P(Q >= 3 + t) <= 2 exp(-c t^2)", ["t > 0"], {"let": "Q ~ chi2(3)", "exists": "c"}),
        ("E[f(g)] - f(zeros(n)) <= 2", [], {"let": [G, "f: function(n), lipschitz(1)"]}),
        ("P(w' g > 0) == 1/2", [], {"let": [G, "w: vector(n)"]}),  # at w = 0
        ("E[1/(Z + 10)^2] <= 1", [], {"let": Z}),
        ("sum(E[g[i]^2] for i in 1..n + 1) == n + 1", [], {"let": G}),
    ],
)
def test_what_is_false_only_out_of_the_way_gets_no_pass(holds, where, keys):
    assert judged(holds, *where, **keys).verdict != "pass"


def test_the_absolute_value_is_tried_as_a_lipschitz_function():
    let = ["F: matrix(2, 3)", "s[1..3] ~ rademacher", "phi: function, lipschitz(1)"]
    report = judged("E[norm(phi(F) s, inf)] <= E[norm(F s, inf)]", "phi(0) == 0", let=let)
    assert witness(report).lhs > witness(report).rhs


def test_a_whole_number_that_is_no_length_may_be_large():
    let = ["x: vector(d)", "N, M: integer"]
    report = judged("x' x (1 + 1/1000 - 1/N - 100/M) <= norm(x)^2", "N >= 1", "M >= 1", let=let)
    at = witness(report).witness
    assert (at["N"] % 1, at["M"] % 1, 1 / at["N"] + 100 / at["M"] < 1e-3) == (0, 0, True)


def test_a_supremum_of_a_quotient_has_its_closed_form():
    holds = "sup(sqrt(1/(u' A u)) for u in sphere(d)) == #/sqrt(lambda_min(A))"
    true, false = (judged(holds.replace("#", x), let=["A: pd(d)"]) for x in ("1", "2"))
    assert (true.basis, false.basis) == ("proved", "counterexample")


def test_a_power_of_a_small_base_is_not_taken_to_rise():
    assert witness(judged("sup(0.9^t for t in [0, 10]) <= 0.5")).lhs > 0.5


def test_rounding_in_an_equation_among_the_hypotheses_refutes_nothing():
    assert judged("E[X] <= 0", "E[X] == 0", let=["X ~ any"], seconds=3).verdict != "fail"
