"""Claims with data. The rows come from planted laws."""

import itertools

import numpy as np
import pytest

from icl_verify import InputError

N, D = (10, 30, 100, 300, 1000), (2, 8, 32, 128)


def planted(law, *, noise=0.05, seeds=6, **grids):
    random, grids = np.random.default_rng(0), grids or {"n": N, "d": D}
    points = [dict(zip(grids, each, strict=True)) for each in itertools.product(*grids.values())]
    return [
        at | {"seed": seed, "error": law(**at) * random.lognormal(0, noise)}
        for at in points
        for seed in range(seeds)
    ]


PARAMETRIC = planted(lambda n, d: 3 * (d / n) ** 0.5)


def deciding(report):
    return {each.name: each for each in report.findings if each.role == "deciding"}


@pytest.mark.parametrize(
    ("holds", "failing"),
    [
        ("error <~ sqrt(d/n)", None),
        ("error ≍ √(d/n)", None),
        ("sqrt(d/n) >~ error", None),
        ("ERROR^2 <~ d/n", None),
        ("error*sqrt(n) <~ sqrt(d)", None),
        ("error <~ d/n^(1/4)", None),
        ("error >~ 1/n + 0*d", None),
        ("error <~ sqrt(d)/n", "n"),
        ("error <~ d^(1/4)/sqrt(n)", "d"),
        ("error ~ d/sqrt(n)", "d"),
        ("error >~ sqrt(d)/n^(1/4)", "n"),
    ],
)
def test_every_variable_that_the_data_vary_is_tested(judged, holds, failing):
    report = judged(holds, rows=PARAMETRIC)
    assert (report.verdict, report.basis) == ("fail" if failing else "pass", "measured")
    if failing:
        assert deciding(report)[failing].verdict == "fail"


def test_the_exponents_are_the_planted_ones_and_the_constant_is_held_out(judged):
    report = judged("error <~ sqrt(d/n)", rows=PARAMETRIC)
    fits = {name: each.evidence for name, each in deciding(report).items()}
    assert (fits["n"].fitted, fits["d"].fitted) == pytest.approx((-0.5, 0.5), abs=0.01)
    assert fits["n"].constant == pytest.approx(3, rel=0.03)
    wrong = judged("error <~ sqrt(d)/n", rows=PARAMETRIC)
    held_out = {each.name: each for each in wrong.findings}["held-out constant, at n = 1000"]
    assert (held_out.verdict, held_out.evidence.estimate) == ("fail", pytest.approx(10**0.5, 0.05))


def test_a_column_that_the_claim_leaves_out_makes_the_pass_conditional(judged):
    report = judged("error <~ 1/sqrt(n)", rows=PARAMETRIC)
    assert (report.verdict, report.conditional) == ("pass", True)
    assert "may depend on d" in report.headline
    declared = judged("error <~ 1/sqrt(n)", "d > 0", rows=PARAMETRIC, limits={"d": "infinity"})
    assert declared.verdict == "fail"


def test_one_bad_slice_cannot_hide_in_the_average(judged):
    rows = planted(lambda n, d: d * n ** (-0.1 if d == 8 else -0.8))
    report = judged("error <~ d/sqrt(n)", rows=rows)
    assert (report.verdict, deciding(report)["n"].verdict) == ("fail", "pass")
    assert "d = 8" in report.headline


def test_a_term_that_has_yet_to_dominate_accuses_nobody(judged):
    rows = planted(lambda d, n: (d / n) ** 0.5, d=(4, 8, 16, 32), n=[2048], noise=0.01)
    assert judged("error <~ sqrt(d/n) + sqrt(9/n)", "d < n", rows=rows).verdict != "fail"


def test_rows_outside_the_hypotheses_count_for_nothing(judged):
    rows = planted(lambda n: 1e-3 if n < 20 else n**-0.5, n=(3, *N))
    assert judged("error <~ 1/sqrt(n)", rows=rows).verdict != "pass"
    report = judged("error <~ 1/sqrt(n)", "n >= 20", rows=rows)
    assert (report.verdict, deciding(report)["n"].evidence.outside) == ("pass", (3, 10))


@pytest.mark.parametrize(("power", "verdict"), [(0.5, "fail"), (1, "pass"), (2, "pass")])
def test_a_small_parameter_is_tested_toward_zero(judged, power, verdict):
    rows = planted(lambda eps: eps**power, eps=(0.001, 0.01, 0.1, 0.5))
    assert judged("error <~ ε", rows=rows).verdict == verdict


def test_an_unclear_direction_accuses_nobody(judged):
    rows = planted(lambda x: x**2, x=(0.01, 0.1, 1, 10, 100))
    assert judged("error <~ x", rows=rows).verdict == "inconclusive"
    assert judged("error <~ x", rows=rows, limits={"x": 0}).verdict == "pass"
    assert judged("error <~ x", rows=rows, limits={"x": "infinity"}).verdict == "fail"


@pytest.mark.parametrize(
    ("rows", "where", "reason"),
    [
        (PARAMETRIC, ["n > 5000"], "no row satisfies"),
        (planted(lambda n, d: 1 / n, n=(10, 1000), d=D), [], "a rate needs 3"),
        (planted(lambda n, d: 1, n=[10], d=[2]), [], "no variable"),
        (planted(lambda n, d: 1 / n, seeds=2), [], "seeds"),
        ([each | {"d": each["n"], "error": 1} for each in PARAMETRIC], [], "in step"),
    ],
)
def test_data_that_cannot_refute_a_claim_do_not_pass_it(judged, rows, where, reason):
    report = judged("error <~ sqrt(d/n)", *where, rows=rows)
    assert (report.verdict, reason in report.headline) == ("inconclusive", True)


def test_copies_of_a_seeds_rows_add_no_confidence(judged):
    rows = planted(lambda n: n**-0.5, noise=0.3, n=N)
    once, often = (
        deciding(judged("error <~ n^-0.5", rows=rows * copies))["n"].evidence for copies in (1, 50)
    )
    assert often.interval == pytest.approx(once.interval)


@pytest.mark.parametrize(
    ("holds", "outcome"),
    [
        ("error <= 4*sqrt(d/n)", ("pass", False)),
        ("error <= 3.3*sqrt(d/n)", ("pass", True)),  # in the mean, though not on every row
        ("error <= 3*sqrt(d/n)", ("inconclusive", False)),
        ("error <= 2*sqrt(d/n)", ("fail", False)),
        ("error >= 4*sqrt(d/n)", ("fail", False)),
    ],
)
def test_a_plain_inequality_is_about_size(judged, holds, outcome):
    report = judged(holds, rows=planted(lambda n, d: 3 * (d / n) ** 0.5, seeds=20))
    assert (report.verdict, report.conditional) == outcome


def gaussian_means(draws):
    random = np.random.default_rng(0)
    sizes = [(n, abs(random.normal(0, n**-0.5))) for n in N for _ in range(draws)]
    return [{"n": n, "error": error} for n, error in sizes]


@pytest.mark.parametrize(
    ("holds", "probability", "draws", "verdict"),
    [
        ("error <= sqrt(2*log(2/delta)/n)", "1 - delta", 1000, "pass"),
        ("error <= sqrt(log(1/delta)/n)", "1 - delta", 1000, "fail"),
        ("error <= 2/sqrt(n)", "0.9", 1000, "pass"),
        ("error <= 2/sqrt(n)", "0.99", 1000, "fail"),
        ("error <= 9/sqrt(n)", "0.99", 20, "inconclusive"),
        ("error <~ 1/sqrt(n)", "0.9", 1000, "pass"),
        ("error <~ 1/n", "1 - delta", 1000, "fail"),
        ("error <~ 1/sqrt(n)", "0.99", 20, "inconclusive"),
    ],
)
def test_a_probability_is_about_the_rows(judged, holds, probability, draws, verdict):
    assert judged(holds, rows=gaussian_means(draws), probability=probability).verdict == verdict


@pytest.mark.parametrize("bad", ["", "nan", "inf", "n/a"])
def test_a_value_that_is_no_number_is_named(judged, bad):
    rows = [*PARAMETRIC[:5], PARAMETRIC[5] | {"error": bad}, *PARAMETRIC[6:]]
    with pytest.raises(InputError, match="row 7, column 'error'"):
        judged("error <~ sqrt(d/n)", rows=rows)


def test_a_negative_value_is_kept_and_named(judged):
    report = judged("error <~ sqrt(d/n)", rows=[PARAMETRIC[0] | {"error": -0.1}, *PARAMETRIC[1:]])
    assert "row 2, column 'error' is negative" in report.caveats[0].note


def test_a_name_with_no_column_is_refused(judged):
    with pytest.raises(InputError, match="Did you mean 'error'"):
        judged("eror <~ sqrt(d/n)", rows=PARAMETRIC)


def test_a_bound_that_is_never_positive_fails_unless_a_free_constant_made_it_so(judged):
    rows = [{"n": n, "seed": k, "error": (1 + k / 50) / n} for n in (40, 80, 160) for k in range(5)]
    assert judged("error <~ log(n/2000)", rows=rows).verdict == "fail"
    assert judged("error <~ log(K)/n", rows=rows, constants=["K"]).verdict == "inconclusive"


def scattered_losses():
    """No setting repeats, and the rounded losses do."""
    size, data = np.exp(np.random.default_rng(0).uniform(15, 22, (2, 200))).round()
    losses = (1.7 + 400 * size**-0.35 + 400 * data**-0.3).round(1)
    return [{"N": a, "D": b, "loss": c} for a, b, c in zip(size, data, losses, strict=True)]


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ("1/D >~ loss", True),
        ("loss - 1.7 <~ 1/N^2 + 1/D^2", True),
        ("loss - 1.7 <~ 1/N^0.35 + 1/D^0.3", False),
        ("loss - 1.7 <~ 1/N^0.1 + 1/D^0.1", False),
    ],
)
def test_a_loss_whose_values_repeat_is_no_setting(judged, holds, fails):
    assert (judged(holds, rows=scattered_losses()).verdict == "fail") == fails


def test_where_the_measured_side_is_unclear_it_asks(judged):
    sizes = np.geomspace(11.3, 1234.5, 9)
    rows = [{"u": u, "v": u**-0.5 * (1 + 0.01 * (-1) ** k)} for k, u in enumerate(sizes)]
    report = judged(
        "1/u^0.4 >~ 2*v", rows=[row | {"u": row["u"] + np.sin(row["u"])} for row in rows]
    )
    assert (report.verdict, "measured = " in report.headline) == ("inconclusive", True)
    assert judged("1/u^0.4 >~ 2*v", rows=rows, measured=["v"]).verdict == "pass"
    assert judged("1/u >~ 2*v", rows=rows, measured=["v"]).verdict == "fail"


@pytest.mark.parametrize(("power", "verdict"), [("1/2", "pass"), ("1", "fail")])
def test_backticks_name_any_column(judged, power, verdict):
    rows = [{"n": x["n"], "d": x["d"], "val/loss %": x["error"]} for x in PARAMETRIC]
    assert judged(f"`val/loss %` <~ d / n^({power})", rows=rows).verdict == verdict


def test_a_claim_has_a_margin(judged):
    rows = planted(lambda n: n**-0.46, noise=0.02, n=N)
    verdicts = [judged("error <~ n^(-1/2)", rows=rows, margin=x).verdict for x in (0.2, 0.02)]
    assert verdicts == ["pass", "inconclusive"]
    with pytest.raises(InputError, match="margin is about exponents"):
        judged("error <= 1", rows=rows, margin=0.1)
