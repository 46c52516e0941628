"""`icl-verify fit`, and the reading of CSV."""

import io
import json
import sys

import numpy as np
import pytest
from scipy import optimize, stats

import icl_verify
from icl_verify.verify.measured.grid import Grid
from icl_verify.verify.measured.measurements import Measurements

X = np.geomspace(10, 10_000, 7)
PLAIN = "n,error\n10,2.5\n100,0.75\n1000,0.26\n10000,0.081\n"
SLOPE = np.polyfit(np.log([10, 100, 1000, 10000]), np.log([2.5, 0.75, 0.26, 0.081]), 1)[0]


def planted(law, noise=0.02, seeds=6, x=X):
    seed, n = (each.ravel() for each in np.meshgrid(range(seeds), x))
    factors = np.random.default_rng(0).lognormal(0, noise, len(n))
    return {"n": n, "seed": seed, "error": law(n) * factors}


def fitted(data, **options):
    (fit,) = icl_verify.fit(data, **({"x": "n", "y": "error"} | options)).fits
    return fit


@pytest.fixture
def fit_text(run, tmp_path):
    def command(content, flags=""):
        (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return run(f"fit --x n --y error {flags}", tmp_path / "a.csv")

    return command


def test_single_rows_get_the_wider_of_the_textbook_and_the_hc2_interval():
    data = planted(lambda n: n**-0.5, noise=0.2, seeds=1)
    del data["seed"]
    line, fit = stats.linregress(np.log(X), np.log(data["error"])), fitted(data)
    design = np.stack([np.log(X), np.ones(7)], 1)
    inverse = np.linalg.pinv(design)
    residuals = np.log(data["error"]) - design @ (line.slope, line.intercept)
    robust = np.sqrt(inverse[0] ** 2 @ (residuals**2 / (1 - np.diag(design @ inverse))))
    reach = stats.t.ppf(0.975, len(X) - 2) * max(line.stderr, robust)
    assert fit.exponent == pytest.approx(line.slope)
    assert fit.interval == pytest.approx((line.slope - reach, line.slope + reach))


def test_the_jackknife_agrees_with_refitting_without_each_seed():
    random = np.random.default_rng(1)
    point, seed = random.integers(0, (7, 5), (400, 2)).T
    values = X[point] ** -0.5 * random.lognormal(0, 0.5, 400)

    def slope(kept):
        means = [values[kept & (point == each)].mean() for each in range(7)]
        return np.polyfit(np.log(X), np.log(means), 1)[0]

    estimate = Grid(X).slopes(Measurements.of_rows(values, point, seed)).overall
    assert estimate.value == pytest.approx(slope(seed >= 0))
    assert estimate.standard_error == pytest.approx(
        2 * np.std([slope(seed != x) for x in range(5)])
    )


def test_several_x_are_a_multiple_regression():
    random = np.random.default_rng(0)
    n, other = random.lognormal(5, 2, (2, 200))
    d = n**0.5 * other
    error = n**-0.7 * d**0.3 * random.lognormal(0, 0.1, 200)
    expected = np.linalg.lstsq(np.log([n, d, np.full(200, np.e)]).T, np.log(error))[0][:2]
    fits = icl_verify.fit({"n": n, "d": d, "error": error}, x=["n", "d"], y="error").fits
    assert [each.exponent for each in fits] == pytest.approx(expected)


def test_groups_are_fitted_and_judged_apart(run, csv_file):
    rows = [
        {"method": name, "n": n, "seed": seed, "error": n**power * (1 + seed / 9)}
        for name, power in {"[b]slow": -0.2, "fast": -0.5}.items()
        for n in X
        for seed in range(3)
    ]
    line = "fit --x n --y error --by method --expect -1/2"
    status, out, _ = run(f"{line} --json", csv_file(rows))
    fits = json.loads(out)["fits"]
    assert status == 1
    assert [(x["group"], x["points"], x["verdict"]) for x in fits] == [
        ("[b]slow", 7, "fail"),
        ("fast", 7, "pass"),
    ]
    assert [each["exponent"] for each in fits] == pytest.approx([-0.2, -0.5])
    assert "[b]slow" in run(line, csv_file(rows)).out


@pytest.mark.parametrize(
    ("expect", "noise", "verdict"),
    [(-0.5, 0.02, "pass"), (-0.4, 0.02, "fail"), (-0.6, 0.02, "fail"), (-0.5, 3, "inconclusive")],
)
def test_an_expected_exponent_is_tested_on_both_sides(expect, noise, verdict):
    assert fitted(planted(lambda n: n**-0.5, noise), expect=expect).verdict == verdict


def test_an_offset_is_recovered_and_its_absence_is_warned_of():
    data = planted(lambda n: 4 * n**-0.4 + 0.3, noise=0.01)
    means = np.log(data["error"].reshape(len(X), -1).mean(1))
    (_, power, offset), _ = optimize.curve_fit(
        lambda n, a, b, c: np.log(a * n**b + c), X, means, (4, -0.4, 0.3)
    )
    fit = fitted(data, offset=True, expect=-0.4)
    assert (fit.exponent, fit.offset) == pytest.approx((power, offset), rel=1e-4)
    assert (fit.verdict, fit.warnings) == ("pass", ())
    assert fitted(data, offset=True, expect=-0.7).verdict == "fail"
    assert "bend away" in fitted(data).warnings[0]


def test_an_offset_on_many_rows_is_the_least_squares_one():
    data = planted(lambda n: 4 * n**-0.4 + 0.3, 0.2, seeds=1, x=np.geomspace(10, 1e4, 5000))
    (_, power, _), _ = optimize.curve_fit(
        lambda n, a, b, c: np.log(a * n**b + c), data["n"], np.log(data["error"]), (4, -0.4, 0.3)
    )
    assert fitted(data, offset=True, unit="none").exponent == pytest.approx(power, rel=1e-5)


def test_an_offset_with_two_x_finds_a_sum_of_powers():
    n, d = np.exp(np.random.default_rng(0).uniform(2, 9, (2, 100)))
    data = {"n": n, "d": d, "loss": 1.7 + 40 * n**-0.34 + 30 * d**-0.6}
    fits = icl_verify.fit(data, x=["n", "d"], y="loss", offset=True).fits
    assert [fits[0].exponent, fits[1].exponent, fits[0].offset] == pytest.approx([-0.34, -0.6, 1.7])


def test_a_stray_row_is_pointed_to():
    data = planted(lambda n: 4 * n**-0.4 + 0.3, seeds=1, x=np.geomspace(10, 1e4, 61))
    data["error"][20] *= 2
    assert "the worst is at n = 100" in fitted(data, offset=True, unit="none").warnings[0]


def test_only_a_short_range_is_warned_of():
    assert fitted(planted(lambda n: 1 / n)).warnings == ()
    assert "factor of 4" in fitted(planted(lambda n: 1 / n, x=(10, 20, 40))).warnings[0]


SAVED_AS = {
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'n,error\n10,"2,5"\n100,"0,75"\n1000,"0,26"\n10000,"0,081"\n',
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", "   "),
    "thousands": PLAIN.replace("10000", '"10,000"'),
    "a title": "My runs, March\n\n" + PLAIN,
    "a hint for Excel": "sep=;\n" + PLAIN.replace(",", ";"),
    "blank rows": PLAIN.replace("\n", "\n\n,\n"),
    "other letter case": PLAIN.replace("n,error", " N , Error"),
    "old line ends": PLAIN.replace("\n", "\r"),
    "BOM": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": ("Größe\n" + PLAIN).encode("cp1252"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_csv_is_read_as_people_save_it(fit_text, form):
    (fit,) = json.loads(fit_text(SAVED_AS[form], "--json").out)["fits"]
    assert (fit["exponent"], fit["points"]) == (pytest.approx(SLOPE), 4)


def test_stdin_is_read(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(PLAIN.encode())))
    assert f"{SLOPE:.3f}" in run("fit --x n --y error").out


@pytest.mark.parametrize(
    ("bad", "fault"),
    [("0", "zero"), ("-1", "negative"), ("", "missing"), ("oops", "not a finite number")],
)
def test_a_bad_value_is_named_and_never_dropped_in_silence(fit_text, bad, fault):
    content, named = f"{PLAIN}\n50,{bad}\n", f"row 7, column 'error' is {fault}"
    status, _, err = fit_text(content)
    assert (status, named in err) == (2, True)
    (fit,) = json.loads(fit_text(content, "--skip-bad-rows --json").out)["fits"]
    assert (fit["exponent"], named in fit["warnings"][0]) == (pytest.approx(SLOPE), True)


def test_a_diverged_run_never_passes():
    data = planted(lambda n: n**-0.5)
    data["error"][3] = np.nan
    assert fitted(data, expect=-0.5, skip_bad_rows=True).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("", "", "is empty"),
        ("n,error\n", "", "no rows"),
        ("n,eror\n1,2\n", "", "Did you mean 'eror'?"),
        ("n,error,error\n1,2,3\n", "", "two columns"),
        ("n,error\n10,2,5\n20,1\n30,1\n", "", "row 2 has 3 values"),
        ("n;error\n1,500;2\n2,500;1\n", "", "--decimal"),
        ("n,error\n10,2\n10,3\n", "", "needs 2 values"),
        (b"PK\3\4\0\0\x08\0\xff\xfe\1", "", "not a text file"),
        (PLAIN, "--expect half", "finite number"),
        (PLAIN, "--expect 1 --expect 2", "once for each"),
        (PLAIN, "--by n", "named twice"),
    ],
)
def test_a_bad_file_gets_a_short_error(fit_text, content, flags, cause):
    status, out, err = fit_text(content, flags)
    assert (status, out, cause in err) == (2, "", True)
    assert len(err.splitlines()) <= 2


def test_an_output_cannot_replace_the_data(fit_text, tmp_path):
    assert fit_text(PLAIN, f"--html {tmp_path / 'a.csv'}").status == 2
    assert (tmp_path / "a.csv").read_text() == PLAIN
