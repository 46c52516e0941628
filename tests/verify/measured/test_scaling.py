"""The exponent test, on planted laws."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from icl_verify.verify.measured import effects
from icl_verify.verify.measured.estimates import Estimate
from icl_verify.verify.measured.scaling import Rate, rate_trial
from icl_verify.verify.results.finding import Mark
from icl_verify.verify.results.rules import settle

X = np.logspace(1, 3, 8)


def planted(law, *, noise=0.02, seeds=8):
    return law * np.random.default_rng(0).lognormal(0, noise, (seeds, len(law)))


def judge(samples, bound, x=X, **options):
    (finding,) = settle([rate_trial(x, samples, bound, Rate(**options))])
    return finding


def calibration(*flags):
    script = Path(__file__).parents[3] / "benchmarks" / "calibration.py"
    done = subprocess.run([sys.executable, script, *flags], capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done.returncode, done.stdout.count("%")


@pytest.mark.slow
def test_error_rates_on_a_typical_design():
    assert calibration("--only", "log-normal, 5 seeds, long") == (0, 4)


@pytest.mark.slow
def test_error_rates_across_designs():
    status, figures = calibration()
    assert (status, figures > 60) == (0, True)


def test_fit_is_the_slope_of_the_log_of_the_mean():
    samples = planted(X**-0.5, noise=0.8)
    fit = judge(samples, np.log(X) / X).evidence
    assert fit.fitted == pytest.approx(np.polyfit(np.log(X), np.log(samples.mean(0)), 1)[0])
    assert fit.claimed == pytest.approx(np.polyfit(np.log(X), np.log(np.log(X) / X), 1)[0])


def test_with_little_noise_the_interval_is_students_on_each_seeds_slope():
    samples = planted(X**-0.5, noise=1e-3)
    slopes = np.polyfit(np.log(X), np.log(samples).T, 1)[0]
    expected = stats.ttest_1samp(slopes, 0).confidence_interval()
    assert judge(samples, X**-0.5).evidence.interval == pytest.approx(tuple(expected), abs=2e-6)


@pytest.mark.parametrize("lean", [-3, 0, 3])
def test_an_interval_ends_where_the_test_has_that_level(lean):
    estimate = Estimate(1, 0.2, 4, lean)
    low, high = estimate.interval
    assert (estimate.p_above(low), estimate.p_below(high)) == pytest.approx((0.025, 0.025))
    assert np.sign(round(high + low - 2, 9)) == np.sign(lean)


def test_noise_shared_within_a_seed_does_not_widen_the_interval():
    samples = X**-0.5 * np.array([[1.0], [5], [0.2], [3]])
    assert judge(samples, X**-0.5).evidence.interval == pytest.approx((-0.5, -0.5))


@pytest.mark.parametrize(
    ("exponent", "toward_zero", "verdict", "marks"),
    [
        (-0.5, False, "pass", (Mark.TIGHT,)),
        (-1.0, False, "pass", (Mark.LOOSE,)),
        (-0.4, False, "fail", ()),
        (-0.6, True, "fail", ()),
        (-0.2, True, "pass", (Mark.LOOSE,)),
    ],
)
def test_an_upper_bound_is_one_sided(exponent, toward_zero, verdict, marks):
    finding = judge(planted(1000 * X**exponent), X**-0.5, toward_zero=toward_zero)
    assert (finding.verdict, finding.marks) == (verdict, marks)


def test_exact_data_on_the_edge_of_the_tolerance_does_not_fail():
    assert judge(np.tile(X**-0.45, (3, 1)), X**-0.5).verdict == "pass"


def test_too_much_noise_is_inconclusive_and_says_what_to_do():
    finding = judge(planted(X**-0.5, noise=2, seeds=3), X**-0.5)
    assert finding.verdict == "inconclusive"
    assert "more seeds" in finding.detail


def test_a_ratio_that_levels_off_refutes_nothing():
    finding = judge(planted(X**-0.5 * X / (X + 15), noise=0.005), X**-0.5)
    assert (finding.verdict, finding.marks) == ("pass", (Mark.LEVELLING,))
    assert judge(planted(X**-0.5 * X / (X + 100), noise=0.005), X**-0.5).verdict == "inconclusive"


def test_a_rate_that_the_bound_will_come_to_allow_refutes_nothing():
    samples, bound = planted(np.ones(8)), 1 + 1e4 / X**0.5
    assert judge(samples, bound).verdict == "fail"
    assert judge(samples, bound, eventual_exponent=0).verdict == "inconclusive"


def test_the_bounds_own_bend_does_not_excuse_a_flat_measurement():
    bound = X**-0.5 / (1 - (8 / X) ** 0.5)
    assert judge(planted(np.ones(8)), bound, eventual_exponent=-0.5).verdict == "fail"


def test_a_late_rise_is_no_pass():
    finding = judge(planted(X**-0.5 * (30 / X + X / 1000), noise=0.005), X**-0.5)
    assert finding.evidence.fitted < -0.5
    assert finding.verdict == "inconclusive"


@pytest.mark.parametrize("broken", [np.nan, np.inf])
def test_a_diverged_run_is_reported_and_never_passes(broken):
    samples = planted(X**-0.5)
    samples[3, 2] = broken
    finding = judge(samples, X**-0.5)
    assert finding.verdict == "inconclusive"
    assert "1 of 64" in finding.detail


@pytest.mark.parametrize(
    ("samples", "x"), [(planted(X[:2]), X[:2]), (planted(X, seeds=2), X), (planted(-X), X)]
)
def test_too_little_to_fit_is_inconclusive(samples, x):
    assert judge(samples, x, x).verdict == "inconclusive"


def test_a_bound_of_zero_fails():
    assert judge(planted(X), 0 * X).verdict == "fail"


def test_the_constant_is_set_on_the_first_half_only():
    fit = judge(np.tile(3 * X, (3, 1)), X**0.5).evidence
    assert fit.constant == pytest.approx(3 * X[3] ** 0.5)
    assert [each.held_out for each in fit.points] == [False] * 4 + [True] * 4
    assert [each.measured > each.bound * 1.001 for each in fit.points] == [False] * 4 + [True] * 4


@pytest.mark.parametrize(("shift", "verdict"), [(1, "pass"), (-1, "fail"), (0, "inconclusive")])
def test_effects_have_a_direction(shift, verdict):
    noise = np.array([-0.3, 0.1, 0.25, -0.05, 0.1, -0.1])
    trials = [
        effects.adds("", shift + noise, subject=""),
        effects.multiplies("", 3 - noise, 3 + 2 * shift + noise, subject=""),
        effects.falls("", X, X ** (noise[:, None] / 100 - shift), subject=""),
    ]
    findings = settle(trials)
    assert [each.verdict for each in findings] == [verdict] * 3
    expected = stats.ttest_1samp(shift + noise, 0).confidence_interval()
    assert findings[0].evidence.interval == pytest.approx(tuple(expected))
    assert findings[1].evidence.estimate == pytest.approx(1 + 2 * shift / 3)


@pytest.mark.parametrize(("exponent", "verdict"), [(-0.5, "pass"), (-0.3, "fail"), (-0.7, "fail")])
def test_a_two_sided_claim_fails_either_way(exponent, verdict):
    assert judge(planted(X**exponent), X**-0.5, two_sided=True).verdict == verdict


@pytest.mark.parametrize(
    ("value", "tolerance", "verdict"),
    [(0, 1, "pass"), (0, 0.1, "inconclusive"), (2, 1, "fail"), (-2, 1, "fail")],
)
def test_a_mean_is_equal_only_if_surely_close(value, tolerance, verdict):
    noise = np.array([-0.3, 0.1, 0.25, -0.05, 0.1, -0.1])
    trial = effects.equals("", noise, value, tolerance, subject="", role="deciding")
    assert settle([trial])[0].verdict == verdict


def test_a_break_that_three_seeds_barely_show_spares_the_fail_and_earns_no_pass():
    """Each seed bends by its own amount, so the seeds alone leave the levelling unsure."""
    place = np.log(X / 100)
    law = np.exp(0.3 * np.minimum(place, 0) - 0.01 * place)
    own_bend = np.exp(np.outer([-0.04, 0, 0.04], np.abs(place)))
    finding = judge(planted(law, noise=0.005, seeds=3) * own_bend, np.ones(8))
    assert finding.verdict == "inconclusive"
    assert "shrinks along the grid" in finding.detail
    assert judge(planted(X**0.14, noise=0.005, seeds=3), np.ones(8)).verdict == "fail"
