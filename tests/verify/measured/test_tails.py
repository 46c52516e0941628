from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sympy import exp, symbols

from icl_verify.checks import tail_trial
from icl_verify.theory import AtMost, Statement
from icl_verify.verify.measured.tails import clopper_pearson, count_trial
from icl_verify.verify.results.rules import settle

x, k = symbols("x k", positive=True)
CHERNOFF = Statement(
    label="claim",
    title="",
    assuming={"small": k < 5},
    claim=AtMost(x, k),
    probability=1 - exp(-(k**2) / 2),
)
NORMALS = np.random.default_rng(0).standard_normal(20_000)


def judge(trial):
    return settle([trial])[0]


@pytest.mark.parametrize("failures", [0, 1, 37, 200])
def test_interval_is_scipys_exact_one(failures):
    expected = stats.binomtest(failures, 200).proportion_ci(method="exact")
    assert clopper_pearson(failures, 200, 0.025) == pytest.approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize(("draws", "allowed"), [(50, 0.05), (400, 0.05), (1000, 0.3)])
def test_at_the_boundary_each_wrong_verdict_stays_within_the_budget(draws, allowed):
    verdicts = np.array(
        [judge(count_trial("", each, draws, allowed)).verdict for each in range(draws + 1)]
    )
    chances = stats.binom.pmf(np.arange(draws + 1), draws, allowed)
    assert 0 < chances[verdicts == "fail"].sum() <= 0.005
    assert chances[verdicts == "pass"].sum() <= 0.005


def test_no_failure_in_too_few_draws_is_no_pass():
    assert judge(count_trial("", 0, 1000, 1e-6)).verdict == "inconclusive"


def test_a_probability_that_promises_nothing_is_vacuous():
    assert judge(count_trial("", 10, 10, 2)).marks == ("vacuous",)


def test_a_true_tail_bound_passes_and_a_false_one_fails():
    finding = judge(tail_trial(CHERNOFF, {k: 2}, {x: NORMALS}))
    assert (finding.verdict, finding.marks) == ("pass", ("loose",))
    assert finding.evidence.interval[0] < stats.norm.sf(2) < finding.evidence.interval[1]
    false = replace(CHERNOFF, probability=1 - exp(-2 * k**2))
    assert judge(tail_trial(false, {k: 2}, {x: NORMALS})).verdict == "fail"


def test_nan_is_reported_and_never_passes():
    finding = judge(tail_trial(CHERNOFF, {k: 2}, {x: np.append(NORMALS, np.nan)}))
    assert (finding.verdict, "NaN" in finding.detail) == ("inconclusive", True)


def test_a_point_outside_the_hypotheses_does_not_decide():
    finding = judge(tail_trial(CHERNOFF, {k: 6}, {x: NORMALS + 100}))
    assert (finding.role, finding.verdict) == ("context", "inconclusive")
