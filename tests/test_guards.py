"""The guards and the plugin, as they run in someone else's suite."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sympy import Symbol, log

from icl_verify import InputError
from icl_verify.testing import assert_bound, assert_scaling, assert_verified

SIZES = [10, 30, 100, 300, 1000]


def error_of_the_mean(n, seed):
    """Its expectation is sqrt(2/(pi n))."""
    return abs(np.random.default_rng([n, seed]).standard_normal((n, 100)).mean(0)).mean()


TABLE = np.array([[error_of_the_mean(n, seed) for n in SIZES] for seed in range(8)])


@pytest.mark.parametrize("y", [error_of_the_mean, TABLE, TABLE.T, TABLE.mean(0)])
def test_y_may_be_a_function_a_table_or_a_row(y):
    expected = np.polyfit(np.log(SIZES), np.log(TABLE.mean(0)), 1)[0]
    assert assert_scaling(SIZES, y, exponent=-0.5).evidence.fitted == pytest.approx(expected)


@pytest.mark.parametrize("exponent", [-0.25, -1])
def test_a_failure_prints_both_exponents_the_interval_and_the_points(exponent):
    with pytest.raises(AssertionError) as failure:
        assert_scaling(SIZES, TABLE, exponent=exponent)
    fitted = np.polyfit(np.log(SIZES), np.log(TABLE.mean(0)), 1)[0]
    wanted = [f"{exponent:.3f}", f"{fitted:.3f}", "95% interval"]
    assert all(x in str(failure.value) for x in wanted + [f"{y:.4g}" for y in TABLE.mean(0)])


@pytest.mark.parametrize(
    ("y", "reason"),
    [
        (TABLE * np.random.default_rng(0).lognormal(0, 3, TABLE.shape), "inconclusive"),
        (TABLE[:2], "fewer than 3 seeds"),
        (np.where(TABLE[0, 0] == TABLE, np.nan, TABLE), "NaN"),
        (-TABLE, "not clearly positive"),
    ],
)
def test_what_is_not_a_pass_fails_the_test(y, reason):
    with pytest.raises(AssertionError, match=reason):
        assert_scaling(SIZES, y, exponent=-0.5)


def test_a_square_table_is_read_by_rows_with_a_warning_that_seed_axis_settles():
    square = TABLE[:5]
    with pytest.warns(UserWarning, match="seed_axis=1"):
        found = assert_scaling(SIZES, square, -0.5)
    assert assert_scaling(SIZES, square.T, -0.5, seed_axis=1) == found
    with pytest.raises(AssertionError, match="fail"):
        assert_scaling(SIZES, square.T, 0, seed_axis=1)


def test_a_function_that_ignores_its_seed_has_one_repeat():
    values = dict(zip(SIZES, [0.25, 0.24, 0.08, 0.09, 0.035], strict=True))
    with pytest.raises(AssertionError, match=r"(?s)inconclusive.*identical"):
        assert_scaling(SIZES, lambda n, seed: values[n], -0.5)
    assert assert_scaling(SIZES, lambda n, seed: n**-0.5, -0.5).verdict == "pass"


class Noisy:
    """Too noisy for eight seeds. It has no more than `seeds`, and records those it is asked for."""

    def __init__(self, seeds=None):
        self.seeds, self.asked = seeds, []

    def __call__(self, n, seed):
        self.asked.append(range(self.seeds or 10**6)[seed])
        return n**-0.5 * np.random.default_rng([n, seed]).lognormal(0, 0.9)


def test_a_guard_draws_each_seed_once_until_it_has_decided():
    y = Noisy()
    assert assert_scaling(SIZES, y, -0.5).verdict == "pass"
    assert 8 <= max(y.asked) < 128
    assert len(y.asked) == len(SIZES) * (max(y.asked) + 1)
    with pytest.raises(AssertionError, match="fail"):
        assert_scaling(SIZES, Noisy(), -0.75)


@pytest.mark.parametrize(("has", "given"), [(None, 8), (None, range(8)), (8, None)])
def test_the_verdict_on_eight_seeds_stands_if_no_more_may_be_drawn(has, given):
    y = Noisy(has)
    with pytest.raises(AssertionError, match="too noisy"):
        assert_scaling(SIZES, y, -0.5, seeds=given)
    assert max(y.asked) == 7


def test_a_guard_has_a_margin():
    assert assert_bound(SIZES, TABLE, "n^(-0.53)").verdict == "pass"
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_bound(SIZES, TABLE, "n^(-0.53)", margin=0.01)


n = Symbol("n")


@pytest.mark.parametrize(
    "bound", ["sqrt(log(n)/n)", log(n) / n**0.5, lambda n: n**-0.5, np.array(SIZES) ** -0.2, 1]
)
def test_a_bound_is_one_sided_and_takes_any_form(bound):
    assert assert_bound(SIZES, TABLE, bound).verdict == "pass"


@pytest.mark.parametrize(
    ("bound", "options"),
    [
        ("1/n", {}),
        ("n^(-1/4)", {"at_least": True}),
        ("1/sqrt(n)", {"constant": 0.5}),
        ("1/sqrt(n)", {"constant": 1.2, "at_least": True}),
    ],
)
def test_a_false_bound_fails(bound, options):
    with pytest.raises(AssertionError, match="fail"):
        assert_bound(SIZES, TABLE, bound, **options)


def test_a_bound_with_its_constant_passes():
    assert assert_bound(SIZES, TABLE, "sqrt(2/(pi*n))", constant=1.3).verdict == "pass"


@pytest.mark.parametrize(
    "call",
    [
        lambda: assert_scaling([0, 1, 2], [1, 2, 3], 1),
        lambda: assert_scaling(SIZES, [1, 2, 3], 1),
        lambda: assert_bound(SIZES, TABLE, "d/n"),
        lambda: assert_bound(SIZES, TABLE, "__import__('os')"),
        lambda: assert_bound([0.01, 1, 100], [1, 1, 1], "x"),
    ],
)
def test_a_misused_guard_is_an_error_and_no_failure(call):
    with pytest.raises(InputError):
        call()


def test_a_statement_a_report_or_a_file_is_verified(referee, claim_file):
    (report,) = assert_verified("observation phi-monotone", referee=referee)
    with pytest.raises(AssertionError, match="conditional=True"):
        assert_verified(replace(report, conditional=True))
    assert assert_verified(replace(report, conditional=True), conditional=True)
    with pytest.raises(AssertionError, match="left side is"):
        assert_verified("observation phi-limit", referee=referee)
    assert assert_verified(claim_file("x^2 >= 0"))
    with pytest.raises(AssertionError, match="nothing satisfies"):
        assert_verified(claim_file("x^2 >= 0", "x < x - 1"))


OTHER_SUITE = """
import sys
import pytest

def test_the_plugin_is_loaded_and_is_light():
    assert "icl_verify.pytest_plugin" in sys.modules
    assert not {"sympy", "torch", "scipy", "rich", "click"} & set(sys.modules)

@pytest.mark.scaling
def test_its_fixture(icl_referee):
    assert icl_referee.judge("definition A.1").provenance.seed == 7
"""


def test_the_plugin_in_a_project_that_has_its_own_simulate_and_cli(tmp_path):
    (tmp_path / "test_it.py").write_text(OTHER_SUITE)
    for name in ("simulate", "cli", "theory", "verify"):
        (tmp_path / f"{name}.py").write_text("raise RuntimeError")
    command = [sys.executable, "-m", "pytest", "--strict-markers", "--icl-seed", "7"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed" in done.stdout


@pytest.mark.parametrize("bound", ["1/log(n)", lambda n: 1 / np.log(n)])
def test_a_constant_does_not_pass_for_a_slowly_falling_bound(bound):
    sizes = [10, 30, 100, 300, 1000, 3000]
    flat = np.random.default_rng(0).lognormal(0, 0.01, (8, 6))
    with pytest.raises(AssertionError):
        assert_bound(sizes, flat, bound)
    assert assert_bound(sizes, flat / np.log(sizes), bound).verdict == "pass"
    assert assert_bound(sizes, flat, "1 + 10/sqrt(n)").verdict == "pass"
