"""Severity, what a verdict rests on, more repeats, and runs outside a paper's hypotheses."""

import csv
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from sympy import Symbol, exp, log, sqrt

import icl_verify
from icl_verify.checks import Sweep, sweep_trial
from icl_verify.errors import InputError
from icl_verify.theory import AtMost, AtMostOrder, Statement, find
from icl_verify.verify import Referee
from icl_verify.verify.exact.onset import late_onset
from icl_verify.verify.render.markdown import to_markdown

x, n, y = (Symbol(name, positive=True) for name in "xny")
FALSE = Statement(label="mine", title="", claim=AtMost(2 * x, x))


def gist_of(report):
    return {remark.topic: remark.text for remark in report.gist}


@pytest.mark.parametrize(
    ("statement", "severity"),
    [
        (FALSE.with_bound(3 * x), None),
        (FALSE, "unknown"),
        (FALSE.with_correction(claim=AtMost(2 * x, 2 * x)), "slip"),
        (FALSE.with_correction(claim=AtMost(2 * x, 1 + x**2)), "local"),
        (FALSE.with_correction(claim=AtMost(2 * x, x / 2)), "unknown"),  # the repair is false too
        (FALSE.with_correction(claim=AtMost(1, 2)), "unknown"),  # it is about something else
        (replace(FALSE, claim=AtMost(x**2, x)).with_correction(assuming={"": x <= 1}), "local"),
    ],
)
def test_severity_follows_the_repair(statement, severity):
    assert Referee().judge(statement).severity == severity


@pytest.mark.parametrize(
    ("suffices", "severity"), [(True, "local"), (False, "affects"), (None, "unknown")]
)
def test_severity_follows_what_the_repair_serves(referee, suffices, severity):
    printed = find("lemma 23")
    report = referee.judge(
        replace(printed, corrected=replace(printed.corrected, suffices=suffices))
    )
    assert report.severity == severity
    assert set(report.affects) == ({"proposition 20", "theorem 1"} if suffices is False else set())


def test_a_fault_names_the_results_that_lose_their_support(referee):
    for label in ("assumption 4.3", "proposition 4.2"):
        report = referee.judge(label)
        assert report.affects == ("theorem 4.3", "theorem 4.4")
        assert "Theorem 4.3 and Theorem 4.4" in gist_of(report)["Severity"]
    assert referee.judge(replace(find("lemma 23"), corrected=None)).severity == "affects"


@pytest.mark.parametrize(
    ("label", "grounds"),
    [
        *((f"lemma {number}", "formula") for number in (11, 16)),
        ("observation kernel-baseline", "formula"),
        ("observation rotary", "formula"),
        ("lemma 4.4", "reading"),
        ("observation rotary-gap", "published"),
        ("lemma 10", "measurement"),
        ("lemma B.1", None),
    ],
)
def test_a_verdict_says_what_it_rests_on(referee, label, grounds):
    report = referee.judge(label)
    assert (report.grounds, report.basis) == (grounds, "measured" if grounds else "proved")


def test_a_stand_in_for_the_authors_model_says_which_outcome_is_closed(referee):
    assert "cannot fail" in gist_of(referee.judge("observation attack-gap"))["Stand-in"]
    assert "cannot pass" in gist_of(referee.judge("observation attack-encoding-gap"))["Stand-in"]


def test_the_errata_say_how_a_plain_pass_was_read(referee):
    report = referee.judge("observation attack-gap")
    page = " ".join(to_markdown([report], [find("lemma B.2").paper], "page.md").split())
    assert ("it cannot fail" in page, "clean training loss" in page) == (True, True)
    assert "both losses attacked" in [finding.name for finding in report.findings]


@pytest.mark.parametrize("label", ["theorem 1", "theorem 8", "proposition 9"])
def test_a_step_that_is_read_kindly_has_the_least_one_beside_it(referee, label):
    report = referee.judge(label)
    assert "some step of at least that size" in gist_of(report)["Read as"]
    rows = [str(row) for table in report.tables for row in table.rows]
    assert any("least step" in x for x in [*rows, *(found.name for found in report.findings)])


def test_a_late_breach_says_where_it_begins(referee):
    report = referee.judge("proposition 14")
    # The sides' ratio is about log(d)/2000.
    assert report.findings[0].evidence.begins == math.ceil(2000 / math.log(10))
    assert "beyond any use" in report.headline
    assert late_onset(n ** (1 / 64) / 9, n) == math.ceil(64 * math.log10(9))
    assert {late_onset(ratio, n) for ratio in (log(n) / 9, exp(exp(n)), n / x, 1 / n / 2)} == {None}


@pytest.mark.parametrize(("exponent", "verdict"), [(-0.5, "pass"), (-0.1, "fail")])
def test_a_noisy_check_draws_more_until_it_is_decided(exponent, verdict):
    counts = []

    def check(statement, setup):
        counts.append(setup.repeats.starting_at(4))

        def measure(at):
            noise = np.random.default_rng(int(at[n])).standard_normal(counts[-1])
            return float(at[n]) ** exponent * np.exp(0.6 * noise)

        sweep = Sweep(name="n", variable=n, grid=(32, 128, 512), others={})
        yield sweep_trial(statement, sweep, measure)

    statement = Statement(label="mine", title="", claim=AtMostOrder(y, 1 / sqrt(n)))
    report = Referee(checks={"mine": check}).judge(statement)
    assert (report.verdict, counts[:2]) == (verdict, [4, 8])
    assert f"{counts[-1] // 4} times its repeats" in report.methods[-1].text


def test_a_check_that_cannot_draw_more_is_run_once():
    calls = []

    def check(statement, setup):
        calls.append(setup)
        sweep = Sweep(name="n", variable=n, grid=(32, 64, 128), others={})
        yield sweep_trial(statement, sweep, lambda at: np.roll([1, 2, 3, 9], int(at[n]) // 32))

    statement = Statement(label="mine", title="", claim=AtMostOrder(y, 1))
    report = Referee(checks={"mine": check}).judge(statement)
    assert (report.verdict, report.findings[0].is_noisy, len(calls)) == ("inconclusive", True, 1)


def test_a_number_of_seeds_that_was_set_stands():
    small = {"seeds": 3, "steps": 5, "validation": 20, "width": 4, "trained_t": (28, 29, 30)}
    report = Referee(settings=small).judge("assumption 4.2")
    assert report.findings[0].is_noisy
    assert not any("too noisy" in method.text for method in report.methods)


def test_a_cost_of_zero_is_refused_and_a_tiny_one_accuses_nobody():
    penalty = replace(find("observation clean-penalty"), rests_on=())
    with pytest.raises(InputError, match="C_PE > 0"):
        Referee(settings={"C_PE": 0}).judge(penalty)
    assert Referee(settings={"C_PE": 1e-9, "class_width": 2}).judge(penalty).verdict == "pass"


def test_a_run_in_another_setting_is_marked_and_is_no_fault_of_the_papers(tmp_path):
    # Neighbours that are nearly equal leave a direction of small variance.
    report = Referee(settings={"covariance": 0.9}).judge("lemma B.2")
    assert (report.verdict, report.severity) == ("fail", None)
    assert "outside the hypotheses" in report.marks
    assert report.headline.startswith("With covariance=0.9, this run counts as outside the paper's")
    assert "--set covariance=0.9" in report.provenance.command
    page = to_markdown([report], [find("lemma B.2").paper], "page.md")
    assert ("## Outside" in page, "## Fails as printed" in page) == (True, False)
    icl_verify.save(report, tmp_path / "saved.json")
    assert icl_verify.load(tmp_path / "saved.json")[0].marks == report.marks


@pytest.mark.parametrize(
    ("label", "setting", "verdict", "is_marked", "is_used"),
    [
        ("assumption 4.1", "noise=0.5", "fail", True, True),
        ("assumption 4.1", "design=uniform", "fail", True, True),
        ("assumption 1", "covariance=0.5", "fail", True, True),
        ("proposition C.1", "design=uniform", "pass", True, True),  # its witness is Gaussian
        ("assumption D.1", "design=sparse", "pass", True, True),
        ("assumption D.1", "design=student", "inconclusive", True, True),
        ("assumption 4.1", "noise=0", "pass", False, True),
        ("lemma B.1", "design=uniform", "pass", False, False),
        ("lemma B.2", "activation=tanh", "pass", False, False),
    ],
)
def test_a_setting_has_its_effect_or_a_warning(run, label, setting, verdict, is_marked, is_used):
    _, out, err = run(f"{label} --json --set {setting}")
    report = json.loads(out)
    assert report["verdict"] == verdict
    assert ("outside the hypotheses" in report["marks"]) == is_marked
    assert ("Unused" not in err) == is_used


def test_a_setting_that_reaches_only_what_a_statement_rests_on_says_so():
    report = Referee(settings={"design": "rademacher"}).judge(
        replace(find("lemma D.1"), corrected=None)
    )
    assert "only the statements under this one" in gist_of(report)["Setting"]


def test_a_measurement_in_another_setting_says_so_and_has_a_column(run):
    line = "simulate sigma-min --set t=400 --set d=2 --set contexts=50 --csv -"
    assert "covariance" not in run(line).out
    _, out, err = run(f"{line} --set covariance=0.75")
    (row,) = csv.DictReader(out.splitlines())
    assert float(row["mean"]) == pytest.approx(math.sqrt(400 * (1 - 0.75)), rel=0.03)
    assert (row["covariance"], "outside the paper's hypotheses" in err) == ("0.75", True)


@pytest.mark.slow
@pytest.mark.parametrize("label", ["theorem 4.4", "theorem 1", "observation attack-gap"])
def test_the_experiments_run_with_everything_changed(label):
    changed = {"design": "student", "covariance": 0.3, "noise": 0.1, "activation": "softplus"}
    small = {"seeds": 3, "steps": 10, "validation": 50, "width": 8, "contexts": 10}
    if label == "theorem 1":
        small = {"seeds": 3, "P": 2, "m": 32, "T2": 2000, "N2": 64, "N_star": 256, "sampled_d": 5}
    statement = replace(find(label), rests_on=(), proof=None, corrected=None)
    report = Referee(settings=changed | small).judge(statement)
    assert "outside the hypotheses" in report.marks
    assert changed.keys() <= report.provenance.settings.keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "seed"),
    [("assumption 4.2", 855298856), ("lemma 10", 12), ("observation prompt-length", 17)],
)
def test_a_seed_on_which_the_first_look_is_too_noisy(label, seed):
    report = Referee(seed=seed).judge(replace(find(label), rests_on=()))
    assert report.verdict == "pass"
    assert "too noisy" in report.methods[-1].text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "seed"), [("remark B.1", 1572866902), ("zhang:lemma D.2", 1935418711)]
)
def test_a_seed_on_which_an_attained_bound_leans_by_chance(label, seed):
    assert Referee(seed=seed).judge(replace(find(label), rests_on=())).verdict == "pass"
