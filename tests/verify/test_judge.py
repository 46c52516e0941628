"""The judge reads every part of a statement, whichever front end brought the numbers."""

from dataclasses import replace

import numpy as np
import pytest
from sympy import Gt, Rational, S, log, oo, sqrt, symbols

import icl_verify
from icl_verify.checks import Sweep, sweep_trial, tail_trial
from icl_verify.theory import (
    AtLeast,
    AtLeastOrder,
    AtMost,
    AtMostOrder,
    Equal,
    SameOrder,
    Statement,
)
from icl_verify.theory.typeset.formulas import as_text

n, k, C, error, bias = symbols("n k C error bias", positive=True)
gain, loss = symbols("gain loss", real=True)
GRID = (64, 256, 1024, 4096, 16384)
RATE = Statement(label="mine", title="", claim=AtMostOrder(error, 1 / sqrt(n)))
TAIL = replace(RATE, claim=AtMost(error, 3 / sqrt(n)), probability=Rational(9, 10))


def errors(size, count=50):
    """Uniform between 1/sqrt(n) and 2/sqrt(n), so that each claim's truth is known."""
    return np.random.default_rng(int(size)).uniform(1, 2, count) / float(size) ** 0.5


def swept(statement, measure=lambda at: {error: errors(at[n])}, **others):
    def check(statement, setup):
        sweep = Sweep(name="n", variable=n, grid=GRID, others={k: 1}, **others)
        yield sweep_trial(statement, sweep, measure)

    return icl_verify.judge(statement, checks={"mine": check})


def drawn(statement):
    def check(statement, setup):
        yield tail_trial(statement, {n: 100}, {error: errors(100, 5000)})

    return icl_verify.judge(statement, checks={"mine": check})


CLAIMS = [
    (AtMostOrder(error, 1 / sqrt(n)), "pass"),
    (AtMostOrder(error, 1 / n), "fail"),
    (AtLeastOrder(error, 1 / n), "pass"),
    (AtLeastOrder(error, n ** Rational(-1, 10)), "fail"),
    (SameOrder(error, 1 / sqrt(n)), "pass"),
    (SameOrder(error, 1 / n), "fail"),
    (AtMost(error, 3 / sqrt(n)), "pass"),
    (AtMost(error, 1 / sqrt(n)), "fail"),
    (AtLeast(error, 1 / sqrt(n)), "pass"),
    (AtLeast(error, 3 / sqrt(n)), "fail"),
    (Equal(error, 10 * n), "fail"),
    (AtMostOrder(error**2, 1 / n), "pass"),
    (AtMostOrder(n * error, 1 / sqrt(n)), "fail"),
]


def named(value):
    return value if isinstance(value, str) else as_text(value)


@pytest.mark.parametrize(("claim", "verdict"), CLAIMS, ids=named)
def test_a_sweep_is_held_to_both_sides_and_the_relation(claim, verdict):
    assert swept(replace(RATE, claim=claim)).verdict == verdict


@pytest.mark.parametrize(("claim", "verdict"), CLAIMS, ids=named)
def test_a_table_of_the_same_numbers_gets_the_same_verdict(tmp_path, claim, verdict):
    rows = [f"{size},{seed},{x}" for size in GRID for seed, x in enumerate(errors(size))]
    (tmp_path / "runs.csv").write_text("\n".join(["n,seed,error", *rows]))
    sign = {"≲": "<~", "≳": ">~", "≍": "~", "=": "=="}.get(claim.text, claim.text)
    holds = f"{claim.lhs} {sign} {claim.rhs}"
    (tmp_path / "c.toml").write_text(f'[[claim]]\nholds = "{holds}"\ndata = "runs.csv"', "utf-8")
    assert icl_verify.check(tmp_path / "c.toml")[0].verdict == verdict


def test_a_further_conclusion_is_held_against_the_same_numbers():
    assert swept(replace(RATE, also={"floor": AtLeast(error, 1 / sqrt(n))})).verdict == "pass"
    report = swept(replace(RATE, also={"floor": AtLeast(error, 3 / sqrt(n))}))
    assert (report.verdict, {x.part for x in report.findings if x.verdict == "fail"}) == (
        "fail",
        {"floor"},
    )


def test_a_conclusion_about_something_unmeasured_withholds_the_pass_by_name():
    statement = replace(RATE, also={"small bias": AtMostOrder(bias, 1 / n)})
    report = swept(statement)
    assert (report.verdict, "small bias" in report.headline) == ("inconclusive", True)
    both = swept(statement, lambda at: {error: errors(at[n]), bias: errors(at[n]) ** 2})
    assert both.verdict == "pass"


def test_a_symbol_with_no_value_withholds_the_pass_by_name():
    report = swept(RATE.with_bound(bias / sqrt(n)))
    assert (report.verdict, "bias" in report.headline) == ("inconclusive", True)


def test_a_free_constant_may_be_as_large_as_it_needs_but_cannot_mend_a_rate():
    statement = replace(RATE, claim=AtMost(error, C / (100 * sqrt(n))), constants=[C])
    assert swept(statement).verdict == "pass"
    assert swept(statement.with_bound(C / n)).verdict == "fail"


def test_a_bound_that_holds_on_the_grid_and_is_heading_for_a_breach_does_not_pass():
    assert swept(replace(RATE, claim=AtMost(error, 10**6 / n))).verdict == "inconclusive"


def test_points_outside_the_hypotheses_refute_nothing():
    statement = replace(RATE, claim=AtMost(error, Rational(1, 10)))
    assert swept(statement).verdict == "fail"
    assert swept(replace(statement, assuming={"long": n >= 1000})).verdict == "pass"
    assert swept(replace(statement, assuming={"never met": n < 2})).verdict == "inconclusive"


def test_a_variable_that_no_test_moves_is_named():
    inflated = swept(replace(RATE, claim=AtMostOrder(k * error, 1 / sqrt(n))))
    assert (inflated.verdict, "sweep it" in inflated.headline) == ("inconclusive", True)
    (caveat,) = swept(RATE.with_bound(k / sqrt(n))).caveats
    assert caveat.note.endswith(": k.")


def test_bare_repeats_that_could_be_the_whole_left_side_accuse_nobody():
    statement = replace(RATE, claim=AtMostOrder(n * error, 1 / sqrt(n)))
    report = swept(statement, lambda at: errors(at[n]))
    assert (report.verdict, "{error: repeats}" in report.headline) == ("inconclusive", True)


def test_a_lower_estimate_refutes_an_upper_bound_and_no_lower_one():
    assert swept(RATE.with_bound(1 / n), lower_estimate=True).verdict == "fail"
    lower_bound = replace(RATE, claim=AtLeastOrder(error, n))
    assert swept(lower_bound, lower_estimate=True).verdict == "inconclusive"


def test_a_check_that_tests_another_statement_earns_no_pass():
    def check(statement, setup):
        sweep = Sweep(name="n", variable=n, grid=GRID, others={})
        yield sweep_trial(RATE, sweep, lambda at: errors(at[n]))

    assert icl_verify.judge(RATE.with_bound(1 / n), checks={"mine": check}).verdict == "fail"


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "pass"),
        # The chance of error <= x / sqrt(n) is x - 1.
        ({"claim": AtMost(error, Rational(195, 100) / sqrt(n))}, "pass"),
        ({"claim": AtMost(error, Rational(185, 100) / sqrt(n))}, "fail"),
        ({"claim": AtMost(error, Rational(195, 100) / sqrt(n)), "probability": S(0.99)}, "fail"),
        ({"claim": AtLeast(error, 3 / sqrt(n))}, "fail"),
        ({"claim": AtMost(n * error, 3 / sqrt(n))}, "fail"),
        ({"claim": AtMostOrder(error, 1 / n**2)}, "inconclusive"),
        ({"also": {"absurd": AtMost(3, 2)}}, "fail"),
        ({"assuming": {"long": n > 1000}}, "inconclusive"),
    ],
)
def test_draws_are_held_to_the_whole_statement(changes, verdict):
    assert drawn(replace(TAIL, **changes)).verdict == verdict


def law(function):
    """Repeats that lie within 3% of a known law."""
    return lambda at: {
        name: value * np.random.default_rng(int(at[n])).uniform(0.97, 1.03, 400)
        for name, value in function(float(at[n])).items()
    }


FAST, SLOW = law(lambda x: {error: 100 / x}), law(lambda x: {error: x**-0.5})
NEGATIVE = law(lambda x: {gain: -1 / x, loss: -1})


@pytest.mark.parametrize(
    ("claim", "fields", "measure"),
    [
        (AtMost(error, C / n), {"constants": [C], "assuming": {"small": C <= 2}}, FAST),
        (AtMost(error, C / (1 + C) / n), {"constants": [C]}, FAST),
        (AtMost(error, C / n), {"constants": [C], "also": {"low": AtLeast(1 / n, C / n)}}, FAST),
        (AtMost(error, 1 / n), {"constants": [C], "probability": 1 - C}, SLOW),
        (AtMost(k * error, C / n), {"constants": [C]}, FAST),
        (AtMostOrder(2**k * error, 1 / n), {}, FAST),
        (AtMostOrder(bias * error, 1 / n), {"where": {bias: k**2}}, FAST),
        (AtMostOrder(gain, loss), {}, NEGATIVE),
        # Each of these breaks beyond the grid.
        (AtLeast(1 - error, 1 - 1000 / n), {}, SLOW),
        (AtMost(error - 1000 / n, 0), {}, SLOW),
        (AtMost(log(error), log(1000 / n)), {}, SLOW),
        (AtMost(error, 1000 / n), {"probability": 0.9}, SLOW),
    ],
)
def test_a_false_claim_in_an_unusual_form_does_not_pass(claim, fields, measure):
    assert swept(replace(RATE, claim=claim, **fields), measure).verdict != "pass"


@pytest.mark.parametrize(
    ("claim", "fields", "measure"),
    [
        (AtMostOrder(error, n**-C), {"constants": [C]}, SLOW),
        (AtMostOrder(error, sqrt(log(1 / C) / n)), {"constants": [C]}, SLOW),
        (AtMost(error, 1 / sqrt(n)), {"constants": [C], "assuming": {"long": n >= C}}, FAST),
        (AtMostOrder(loss, gain), {}, NEGATIVE),
        (AtMostOrder(error, 1 / bias), {"where": {bias: n}, "up_to_logs": [bias]}, SLOW),
    ],
)
def test_a_claim_that_another_reading_saves_does_not_fail(claim, fields, measure):
    assert swept(replace(RATE, claim=claim, **fields), measure).verdict != "fail"


def test_a_hypothesis_does_not_hide_diverged_runs():
    def half_lost(at):
        return {error: np.where(np.arange(50) % 2, errors(at[n]), np.nan)}

    report = swept(replace(RATE, assuming={"positive": Gt(error, 0, evaluate=False)}), half_lost)
    assert (report.verdict, "NaN" in report.headline) == ("inconclusive", True)


def test_two_tails_share_the_chance_of_failure():
    def spread(tail):
        chances = [tail, 1 - 2 * tail, tail]
        random = np.random.default_rng(0)
        return lambda at: {
            error: random.choice([1 / int(at[n]), 1, int(at[n])], 20_000, p=chances)
            * random.uniform(1, 2, 20_000)
        }

    statement = replace(RATE, claim=SameOrder(error, 1), probability=0.9)
    verdicts = [swept(statement, spread(tail)).verdict for tail in (0.02, 0.08, 0.15)]
    assert verdicts == ["pass", "inconclusive", "fail"]


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [({}, "fail"), ({k: 0.0, n: oo}, "fail"), ({k: oo}, "pass"), ({k: 1}, "inconclusive")],
)
def test_a_sweep_heads_where_the_statement_does(limits, verdict):
    def check(statement, setup):
        sweep = Sweep(name="k", variable=k, grid=(1e-4, 1e-3, 1e-2, 0.1), others={n: 7})
        yield sweep_trial(statement, sweep, lambda at: {error: errors(1 / at[k])})

    statement = replace(RATE, claim=AtMostOrder(error, k), limits=limits)
    assert icl_verify.judge(statement, checks={"mine": check}).verdict == verdict


def test_a_lower_estimate_is_one_for_each_of_its_quantities():
    both = law(lambda x: {bias: 1 / x, error: 1 / x})
    assert swept(RATE, both, lower_estimate=True).verdict == "inconclusive"


def test_a_role_may_be_given_as_text():
    assert swept(RATE.with_bound(1 / n), role="deciding").verdict == "fail"


@pytest.mark.parametrize(
    "repeats", [[], {error: [1, 2, 3], bias: [1, 2]}, {"error": [1, 2, 3]}], ids=str
)
def test_repeats_that_cannot_be_read_are_refused(repeats):
    with pytest.raises(icl_verify.InputError):
        swept(RATE, lambda at: repeats)
