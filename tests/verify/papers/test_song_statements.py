"""Every statement of Song et al.: its verdict, a false variant, and its witness checked by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats
from sympy import Rational, log, sqrt
from variants import also, bound, putting, times

from icl_verify.theory import AtLeastOrder, AtMost, AtMostOrder, Equal, SameOrder, statements
from icl_verify.theory.papers.song import symbols as s
from icl_verify.theory.papers.song.symbols import N_2, T_1, N, N_star, P, T, d, m, r
from icl_verify.verify import Referee
from icl_verify.verify.results.finding import Exponent, Family

STATEMENTS = {each.label: each for each in statements("song")}
STATEMENTS |= {
    each.corrected.label: each.corrected for each in STATEMENTS.values() if each.corrected
}
JUDGED = [label for label, each in STATEMENTS.items() if each.kind != "definition"]

# Worked out from the paper, apart from this code. Every other statement with a verdict is true.
FALSE_AS_PRINTED = {
    *(f"lemma {number}" for number in (5, 6, 13, 23)),
    "corollary 12",
    "corollary 17",
    "proposition 14",
}


def expected(label):
    return "fail" if label in FALSE_AS_PRINTED else "pass"


FALSE_VARIANTS = [
    ("assumption 1", also(Equal(s.beta_kurtosis, 3 / r**2))),
    ("assumption 1", also(Equal(s.label_noise, 2 * s.tau))),
    ("observation simplified-attention", putting({N: N + 1})),
    ("theorem 1", putting({N_star: N_star**3})),
    ("theorem 1", putting({m: m**4})),
    ("theorem 1 (corrected)", putting({N_star: N_star**3})),
    ("observation sample-sizes", bound(r ** (5 * P))),
    ("observation sample-sizes", also(SameOrder(s.needed_tasks, r ** (5 * P) * d**4))),
    ("observation prompt-length", bound(1)),
    ("observation prompt-length", bound(P**2)),
    ("observation kernel-baseline", times(sqrt(d))),
    ("observation descent-baseline", times(d)),
    ("observation linear-transformer", times(2)),
    ("observation linear-transformer", also(AtLeastOrder(s.excess_risk, sqrt(N_star)))),
    ("lemma 3", times(s.factorials)),
    ("lemma 4", putting({s.w_along_u: 0})),
    ("lemma 4", also(Equal(s.neuron_correlation, s.relu_coefficient(2) * s.along_w(2) / 2))),
    ("observation main-gradient", putting({r + 2: r})),
    ("lemma 5", bound(1 / d)),
    ("lemma 5 (corrected)", times(1 / r**2)),
    ("lemma 6", times(r ** Rational(1, 2))),
    ("lemma 6 (corrected)", bound(sqrt(d / N) * sqrt(d / T))),
    ("lemma 6 (corrected)", also(AtMostOrder(s.typical_context_noise, 1 / sqrt(N * T)))),
    ("corollary 7", times(1 / sqrt(d))),
    ("corollary 7", also(AtMostOrder(s.gradient_outside, 1 / d**3))),
    ("corollary 7 (corrected)", times(1 / r)),
    ("theorem 8", times(1 / sqrt(m))),
    ("theorem 8", putting({N_2: N_2**2})),
    ("theorem 8", also(AtMostOrder(s.gamma_norm, 1 / m ** Rational(3, 2)))),
    ("proposition 9", times(1 / m**2)),
    ("proposition 9", also(AtMostOrder(s.fit_norm, 1 / m ** Rational(3, 2)))),
    ("lemma 10", bound(r / d**2)),
    ("lemma 10", times(1 / T_1)),
    ("lemma 11", times(r)),
    ("corollary 12", times(1 / r)),
    ("corollary 12 (corrected)", times(r)),
    ("lemma 13", times(1 / r)),
    ("lemma 13 (corrected)", times(r)),
    ("proposition 14", times(sqrt(log(d)))),
    ("proposition 14 (corrected)", times(1 / sqrt(N))),
    ("lemma 15", putting({log(2 / s.delta): sqrt(log(2 / s.delta))})),
    ("lemma 15", times(1 / sqrt(N))),
    ("lemma 16", bound(1 / r)),
    ("corollary 17", times(r**5)),
    ("corollary 17 (corrected)", times(1 / sqrt(log(d)))),
    ("lemma 18", times(1 / sqrt(log(d)))),
    ("lemma 19", times(1 / N_2**2)),
    ("proposition 20", bound(m * s.G / sqrt(T))),
    ("proposition 20 (corrected)", bound(m * s.G / sqrt(T))),
    ("lemma 21", times(Rational(99, 100))),
    ("lemma 21", also(AtMost(STATEMENTS["lemma 21"].bound, s.R_1 * s.R_2 + s.R_2 * s.R_3))),
    ("lemma 22", times(Rational(1, 1000))),
    ("lemma 23", times(r**2)),
    ("lemma 23 (corrected)", bound(log(T) ** (s.k / 2))),
    ("proposition 24", times(1 / N**2)),
]

# A failure that rests on one example goes away with the fault, but that example proves nothing.
REPAIRED = [
    ("lemma 5", bound(1 / r**2), "inconclusive"),
    ("lemma 6", bound(sqrt(d / T)), "inconclusive"),
    *(
        (label, bound(STATEMENTS[label].corrected.bound), "pass")
        for label in sorted(FALSE_AS_PRINTED - {"lemma 5", "lemma 6"})
    ),
]


@pytest.mark.parametrize("label", JUDGED)
def test_verdict(referee, label):
    report = referee.judge(STATEMENTS[label])
    assert report.verdict == expected(label)
    severities = dict.fromkeys([*FALSE_AS_PRINTED, "theorem 1", "proposition 20"], "local")
    assert report.severity == severities.get(label)
    assert report.summary.defence or report.verdict == "pass"


def test_every_statement_with_a_verdict_has_a_false_variant():
    assert {label for label, _ in FALSE_VARIANTS} == set(JUDGED)


@pytest.mark.parametrize(
    ("label", "change"), FALSE_VARIANTS, ids=[each for each, _ in FALSE_VARIANTS]
)
def test_false_variant_fails(referee, label, change):
    assert referee.judge(change(STATEMENTS[label])).verdict == "fail"


@pytest.mark.parametrize(("label", "change", "verdict"), REPAIRED)
def test_a_failure_goes_away_with_the_fault(referee, label, change, verdict):
    assert referee.judge(change(STATEMENTS[label])).verdict == verdict


@pytest.mark.parametrize("label", sorted(FALSE_AS_PRINTED))
def test_a_failure_has_a_counterexample_and_a_correction_that_passes(referee, label):
    report = referee.judge(label)
    assert report.basis == "counterexample"
    assert any(
        isinstance(each.evidence, Family) and each.role == "deciding" for each in report.findings
    )
    assert report.corrected.verdict == "pass"
    assert report.corrected.summary.notes


def test_lemma_23s_family_by_quadrature():
    def ratio(draws):
        mean, _ = integrate.quad(lambda x: -math.expm1(2 * draws * stats.chi2.logcdf(x, 2)), 0, 120)
        assert mean > 1 + math.log(2 * draws)
        return mean / math.sqrt(1 + math.log(draws))

    assert ratio(10**16) > 1.8 * ratio(10**4) > 1.8**2 * ratio(5)


def test_proposition_14s_family_by_the_chi_squared_law():
    dimensions = np.array([1e3, 1e12, 1e48])
    level = stats.chi2.isf(1 / dimensions, 1)
    assert (level > 1 + np.log(dimensions)).all()
    ratios = ((level - 1) ** 2 / 2 - 1) / np.log(dimensions)
    assert (ratios[1:] > 4 * ratios[:-1]).all()


def test_corollary_7_is_false_if_read_for_every_neuron(referee):
    findings = {each.name: each for each in referee.judge("corollary 7").findings}
    assert (findings["for every w"].role, findings["for every w"].verdict) == ("context", "fail")


def exponents(report):
    return {each.name: each for each in report.findings if isinstance(each.evidence, Exponent)}


def test_the_length_needs_r_and_not_d(referee):
    fitted = {
        name: each.evidence.fitted for name, each in exponents(referee.judge("theorem 1")).items()
    }
    assert abs(fitted["length needed: d, P = 2"]) < 0.2
    assert 1.5 < fitted["length needed: r, P = 2"] < 4
    assert fitted["kernel ridge: d"] == pytest.approx(1.85, abs=0.2)
    assert fitted["two-layer network: d"] == pytest.approx(1.15, abs=0.25)


def test_both_controls_fail(referee):
    controls = [each for each in referee.judge("theorem 1").findings if each.role == "control"]
    assert [(each.evidence.variable, each.verdict) for each in controls] == [
        ("r", "fail"),
        ("d", "fail"),
    ]


def test_three_exponents_stand_side_by_side(referee):
    (table,) = [each for each in referee.judge("theorem 1").tables if "proved" in each.columns]
    assert [row[:3] for row in table.rows] == [("2", "12", "2"), ("3", "17", "3"), ("4", "22", "4")]
    assert [float(row[4]) for row in table.rows] == pytest.approx([0.97, 1.12, 1.23], abs=0.05)
    assert (float(table.rows[0][-1]) > 1, table.rows[-1][-1]) == (True, "not run")
    assert "hides P" in table.note


def test_the_gaps_reach_the_theorem_and_the_correction_closes_its_own(referee):
    report = referee.judge("theorem 1")
    assert {each.statement for each in report.caveats} == {
        *FALSE_AS_PRINTED,
        "theorem 1",
        "proposition 20",
    }
    assert [each.verdict for each in report.findings if each.gap] == ["fail"]
    assert [each.verdict for each in report.corrected.findings if each.gap] == ["pass"]


def test_a_measured_excess_in_d_is_no_refutation_of_a_soft_bound(referee):
    report = referee.judge(times(1 / d)(STATEMENTS["theorem 1"]))
    assert report.verdict == "inconclusive"
    assert "hidden power of log d" in report.headline


def test_a_short_test_prompt_leaves_proposition_24_a_grid():
    settings = {"m": 8, "T2": 200, "N2": 16, "N_star": 8, "seeds": 3}
    assert exponents(Referee(settings=settings).judge("proposition 24"))["N, with M = 4N"]


@pytest.mark.slow
def test_a_model_too_small_to_learn_accuses_nobody():
    theorem = replace(STATEMENTS["theorem 1"], rests_on=(), corrected=None)
    settings = {"P": 2, "m": 8, "T2": 200, "N2": 16, "N_star": 128, "seeds": 3, "d": (4, 6, 8)}
    report = Referee(settings=settings | {"target": 0.05}).judge(theorem)
    assert report.verdict == "inconclusive"
    assert any("not reached" in row for each in report.tables for row in each.rows)


@pytest.mark.slow
def test_verdicts_do_not_depend_on_the_seed(fresh_referee):
    reports = {label: fresh_referee.judge(STATEMENTS[label]) for label in JUDGED}
    assert not [
        (report.provenance.seed, report.headline)
        for label, report in reports.items()
        if (report.verdict, report.conditional) != (expected(label), False)
    ]
