"""Robust fits, predictions, and the choice of rows."""

import itertools

import numpy as np
import pytest
from scipy import optimize, special, stats

import icl_verify
from icl_verify import InputError


def scaling_runs(strays):
    """The form of Hoffmann et al.'s law, with some runs that went badly."""
    random = np.random.default_rng(0)
    size, data = np.exp(random.uniform([17, 20], [23, 26], (200, 2))).T
    loss = (1.8 + 480 * size**-0.35 + 2000 * data**-0.37) * random.lognormal(0, 0.005, 200)
    loss[np.argsort(data)[:strays]] *= 1.6
    return {"N": size, "D": data, "loss": loss}


LAW = {"x": ["N", "D"], "y": "loss", "offset": True, "expect": [-0.35, -0.37]}


def test_stray_rows_neither_fail_a_law_nor_move_its_robust_fit():
    runs = scaling_runs(5)
    assert icl_verify.fit(runs, **LAW).report.verdict == "inconclusive"
    found = icl_verify.fit(runs, **LAW, robust=True, predict={"N": 7e10, "D": 1.4e12})
    assert found.report.verdict == "pass"
    assert [fit.exponent for fit in found.fits] == pytest.approx(LAW["expect"], abs=0.02)
    (predicted,) = found.predictions
    true = 1.8 + 480 * 7e10**-0.35 + 2000 * 1.4e12**-0.37
    assert predicted.value == pytest.approx(true, rel=0.01)
    low, high = predicted.interval
    assert 0.98 * true < low < predicted.value < high < 1.02 * true
    false = icl_verify.fit(runs, **LAW | {"expect": [-0.35, -0.6]}, robust=True)
    assert false.report.verdict == "fail"


def test_the_robust_fit_is_the_minimum_that_a_general_optimiser_finds():
    runs = scaling_runs(5)
    size, data, loss = np.log(list(runs.values()))

    def misfit(p):
        return (
            special.logsumexp([p[0] + 0 * size, p[1] + p[3] * size, p[2] + p[4] * data], 0) - loss
        )

    start, exact = [0.6, 6, 7.6, -0.35, -0.37], {"ftol": 1e-14, "xtol": 1e-14, "gtol": 1e-14}
    plain = optimize.least_squares(misfit, start, loss="huber", f_scale=1e-3, **exact).x[3:]
    fits = icl_verify.fit(runs, **LAW, robust=True).fits
    assert [fit.exponent for fit in fits] == pytest.approx(plain, abs=1e-3)


def test_a_prediction_has_the_line_its_interval_and_its_distance(fit_json):
    x = np.log(np.geomspace(10, 1000, 12))
    y = -x / 2 + 0.05 * (-1) ** np.arange(12)
    text = "n,error\n" + "".join(f"{a},{b}\n" for a, b in np.exp([x, y]).T)
    flags = ("--x", "n", "--y", "error", "--predict", "n=1M", "--predict", "n=100")
    far, near = fit_json(text, *flags)["predictions"]
    line, at = stats.linregress(x, y), np.log(1e6)
    error = line.stderr * np.hypot(x.std(), at - x.mean())
    assert far["at"] == {"n": 1e6}
    assert np.log(far["value"]) == pytest.approx(line.intercept + line.slope * at)
    reach = np.ptp(np.log(far["interval"])) / 2
    assert reach == pytest.approx(stats.t.ppf(0.975, 10) * error, rel=0.1)
    assert (far["extrapolation"], near["extrapolation"]) == (pytest.approx({"n": 1000}), {"n": 1})


def sweep():
    """At the best rate and the last step, the loss is n^(-1/2), or 1/n with the other method."""
    random = np.random.default_rng(0)
    grid = itertools.product(
        ("adam", "sgd"), (10, 100, 1000, 10_000), 10.0 ** np.arange(-6, 1), range(4), (1, 2, 4)
    )
    return [
        {"method": method, "n": n, "lr": lr, "seed": seed, "step": step}
        | {
            "loss": (n ** (-0.5 if method == "adam" else -1) + np.log(lr * n) ** 2 + 4 / step - 1)
            * random.lognormal(0, 0.02)
        }
        for method, n, lr, seed, step in grid
    ]


@pytest.mark.parametrize(
    ("where", "exponent"),
    [("method == adam", -0.5), ("method != 'adam'", -1), ("method = 'sgd' and n <= 1k", -1)],
)
def test_the_best_rate_at_the_last_step(csv_file, where, exponent):
    found = icl_verify.fit(csv_file(sweep()), x="n", y="loss", where=where, last="step", best="lr")
    assert found.fits[0].exponent == pytest.approx(exponent, abs=0.01)
    assert found.fits[0].rows == (12 if "1k" in where else 16)


def test_the_best_is_found_in_each_group_and_may_be_the_highest(csv_file):
    options = {"x": "n", "y": "1/loss", "by": "method", "last": "step", "best": "lr"}
    found = icl_verify.fit(csv_file(sweep()), **options, highest=True)
    assert [fit.exponent for fit in found.fits] == pytest.approx([0.5, 1], abs=0.01)


@pytest.mark.parametrize(("method", "verdict"), [("sgd", "pass"), ("adam", "fail")])
def test_a_claim_chooses_rows_in_the_same_way(judged, method, verdict):
    report = judged("loss <~ 1/n", f"method == '{method}'", rows=sweep(), last="step", best="lr")
    assert report.verdict == verdict


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "n > 1e9"}, "No row"),
        ({"where": "method == lion"}, "never 'lion'"),
        ({"where": "m == 3"}, "no column 'm'"),
        ({"y": "loss - __import__('os')"}, "."),
        ({"last": "n"}, "in use"),
        ({"highest": True}, "--best"),
        ({"margin": 0.1}, "--expect"),
        ({"predict": {"d": 3}}, "one value for each --x"),
        ({"predict": {"n": -3}}, "positive"),
    ],
)
def test_an_option_that_cannot_be_followed_is_refused(csv_file, options, cause):
    with pytest.raises(InputError, match=cause):
        icl_verify.fit(csv_file(sweep()), **{"x": "n", "y": "loss"} | options)
