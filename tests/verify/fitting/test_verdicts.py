"""Rows that tempt a wrong verdict. The laws are planted."""

import numpy as np
import pytest

import icl_verify

N = 2.0 ** np.arange(4, 12)


def planted(law, noise=0.05, seeds=4, draw=0):
    seed, n = (each.ravel() for each in np.meshgrid(range(seeds), N))
    factors = np.random.default_rng(draw).lognormal(0, noise, len(n))
    return {"n": n, "seed": seed, "error": law(n) * factors}


def stacked(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def fitted(data, expect=-0.5, **options):
    (fit,) = icl_verify.fit(data, **({"x": "n", "y": "error", "expect": expect} | options)).fits
    return fit


def test_a_pass_on_a_small_exponent_rules_out_zero():
    assert fitted(planted(lambda n: n**0.01, noise=0.1), -0.076).verdict != "pass"
    assert fitted(planted(lambda n: n**-0.076, noise=0.02), -0.076).verdict == "pass"


def test_the_margin_says_what_a_pass_rules_out():
    rows = planted(lambda n: n**-0.46, noise=0.02)
    assert [fitted(rows, margin=x).verdict for x in (None, 0.02)] == ["pass", "inconclusive"]


@pytest.mark.parametrize("has_seeds", [True, False])
def test_copies_of_rows_count_once(has_seeds):
    once = planted(lambda n: n**-0.5, noise=0.4, seeds=1)
    thrice = stacked(*(once | {"seed": once["seed"] + k} for k in range(3)))
    if not has_seeds:
        del thrice["seed"]
    alone, copied = fitted(once), fitted(thrice)
    assert (copied.interval, copied.verdict) == (pytest.approx(alone.interval), alone.verdict)
    assert "identical" in str(copied.warnings)


@pytest.mark.parametrize("column", ["run", "run_id", "who", None])
def test_checkpoints_count_as_their_runs(column):
    random, steps = np.random.default_rng(0), np.arange(1000, 11_000, 100)
    drift = np.cumsum(random.normal(0, 0.05, (3, len(steps))), 1)
    run = np.repeat(["a", "b", "c"], len(steps))
    log = {"n": np.tile(steps, 3), "error": (steps**-0.5 * np.exp(drift)).ravel()}
    told = fitted(log | {"who": run}, unit="who")
    assert fitted(log | ({column: run} if column else {})).interval == pytest.approx(told.interval)
    assert np.ptp(fitted(log, unit="none").interval) < np.ptp(told.interval) / 3


def test_groups_with_laws_of_their_own_are_named():
    def pooled(first, second):
        parts = (
            planted(lambda n: (n / 181) ** first),
            planted(lambda n: (n / 181) ** second, draw=1),
        )
        return stacked(*parts) | {"method": np.repeat(["sgd", "adam"], len(parts[0]["n"]))}

    mixed = fitted(pooled(-0.35, -0.65))
    assert (mixed.verdict, "--by method" in str(mixed.warnings)) == ("inconclusive", True)
    apart = icl_verify.fit(pooled(-0.35, -0.65), x="n", y="error", by="method", expect=-0.5)
    assert [fit.verdict for fit in apart.fits] == ["fail", "fail"]
    assert fitted(pooled(-0.5, -0.5)).verdict == "pass"


@pytest.mark.parametrize(
    ("law", "verdict"),
    [
        (lambda n: np.maximum((n / 181) ** -0.8, (n / 181) ** -0.2), "inconclusive"),
        (lambda n: np.minimum((n / 181) ** -0.8, (n / 181) ** -0.2), "inconclusive"),
        (lambda n: 1 / n + 0.0055, "inconclusive"),
        (lambda n: n**-0.5, "pass"),
    ],
)
def test_only_one_power_passes_as_one_power(law, verdict):
    assert fitted(planted(law, noise=0.07, seeds=3)).verdict == verdict


@pytest.mark.parametrize(("order", "passes"), [(2, True), (3, False), (1, False)])
def test_a_table_with_no_noise_is_judged_by_its_last_orders(order, passes):
    h = 2.0 ** -np.arange(1, 8)
    assert (fitted({"n": h, "error": h**2 * (1 - h)}, order).verdict == "pass") == passes


@pytest.mark.parametrize(
    ("law", "options"),
    [
        (lambda n: n**-0.5 * np.where(n == 256, 4, 1), {}),
        (lambda n: n**-0.5 * np.where(n == 2048, 10, 1), {"robust": True}),
        (lambda n: n**-0.5 * np.where(n == 256, 2, 1) + 0.2, {"offset": True}),
    ],
)
def test_a_setting_that_leaves_the_law_in_every_seed_is_no_stray_row(law, options):
    assert fitted(planted(law, noise=0.003), **options).verdict == "inconclusive"


def test_an_exponent_that_depends_on_another_variable_is_no_single_power():
    def verdict(spread):
        parts = [
            planted(lambda n, at=at: n**-0.5 * 2**at * (n / 181) ** (spread * at), draw=at + 1)
            | {"d": np.full(32, 4.0 ** (at + 2))}
            for at in (-1, 0, 1)
        ]
        found = icl_verify.fit(stacked(*parts), x=["n", "d"], y="error", expect=[-0.5, 0.5])
        return found.report.verdict

    assert (verdict(0), verdict(0.4)) == ("pass", "inconclusive")


@pytest.mark.parametrize("name", ["loss_fn", "grad_acc", "epochs", "run_name"])
def test_groups_are_found_whatever_their_column_is_called(name):
    parts = [
        planted(lambda n, b=b: (n / 181) ** b, draw=at) | {name: np.full(32, at)}
        for at, b in enumerate((-0.4, -0.6))
    ]
    parts[0]["error"] *= 100
    found = fitted(stacked(*parts))
    assert found.verdict == "inconclusive"
    assert f"--by {name}" in " ".join(found.warnings)


def test_the_last_printed_digit_refutes_nothing():
    rows = planted(lambda n: 2.9 / n, noise=0.02)
    rows["error"] = rows["error"].round(3)
    rows["error"][rows["n"] == 1024] = 0.003
    assert fitted(rows, -1, tolerance=0.01).verdict != "fail"
    assert fitted(rows, -2).verdict == "fail"


@pytest.mark.parametrize(
    "others",
    [
        lambda lost: {"epochs": np.full(32, 10), "train": np.arange(32.0)},
        lambda lost: {"step": np.where(lost, 300, 1000), "grad_norm": np.arange(32.0)},
        lambda lost: {"diverged_at": np.where(lost, np.arange(32.0), np.nan)},
        lambda lost: {"last_norm": np.where(lost, np.arange(32.0), np.nan)},
    ],
)
def test_a_lost_run_is_not_taken_for_a_row_of_another_metric(others):
    rows = planted(lambda n: n**-0.5)
    rows["error"][lost := rows["n"] > 128] = np.nan
    assert fitted(rows | others(lost), skip_bad_rows=True).verdict == "inconclusive"


def logged(law, steps, draw=0, **columns):
    """Only the last step obeys the law."""
    final = planted(law, draw=draw)
    return stacked(
        *(
            final
            | {"step": np.full(32, step), "error": final["error"] + (steps - step)}
            | {name: np.resize(value(step), 32) for name, value in columns.items()}
            for step in range(1, steps + 1)
        )
    )


def test_a_schedule_does_not_tell_runs_apart():
    rows = logged(lambda n: n**-0.5, 6, lr=lambda step: np.array([1, 1.1, 1.2, 1.3]) / step)
    del rows["seed"]
    assert fitted(rows, last="step").verdict == "pass"


@pytest.mark.parametrize("last", ["step", "epoch"])
def test_a_step_may_restart_in_each_epoch(last):
    rows = logged(lambda n: n**-0.5, 6, epoch=lambda step: (step - 1) // 3)
    rows["step"] = (rows["step"] - 1) % 3
    assert fitted(rows, last=last).verdict == "pass"


def test_the_last_step_does_not_drop_a_group_of_shorter_runs():
    long = logged(lambda n: n**-0.5, 6, loss_fn=lambda _: "mse")
    short = logged(lambda n: n**-0.1, 3, draw=1, loss_fn=lambda _: "l1")
    found = fitted(stacked(long, short), last="step")
    assert (found.rows, found.verdict) == (64, "inconclusive")
