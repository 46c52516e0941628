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
