"""Claim files with no data."""

import json
import math
import os
import time
from pathlib import Path

import pytest

import icl_verify
from icl_verify.verify.exact import formulas
from icl_verify.verify.exact.prove.isolation import isolated

SAVED = Path(__file__).parents[2] / "saved"


@pytest.mark.parametrize(
    ("holds", "where", "keys"),
    [
        ("a*b ≤ (a² + b²)/2", [], {}),
        ("N*S + E*I <= (N^2 + S^2 + E^2 + I^2)/2", [], {}),
        ("gamma*lambda < beta*lambda", ["gamma < beta", "lambda > 0"], {}),
        ("eps^2 < ε", ["0 < epsilon < 1"], {}),
        ("0 <= x*(1 - x) <= 1/4", ["x >= 0 and x <= 1"], {}),
        ("n^2 >= n", [], {"integers": ["n"]}),
        ("x*y <= 1/4", ["x + y == 1"], {}),
        ("(a + b)^2 == a^2 + 2*a*b + b^2", [], {}),
        ("d/n + sqrt(d/n) <~ sqrt(d/n)", ["d >= 1", "n >= d"], {}),
        ("log(n) <~ sqrt(n)", ["n >= 2"], {}),
        ("n + 1 ~ n", ["n >= 1"], {}),
    ],
)
def test_a_true_claim_is_proved(judged, holds, where, keys):
    report = judged(holds, *where, **keys)
    assert (report.verdict, report.basis) == ("pass", "proved")


@pytest.mark.parametrize(
    ("holds", "where", "is_breach"),
    [
        ("a*b <= (a^2 + b^2)/2.001", [], lambda a, b: a * b > (a * a + b * b) / 2.001),
        ("n^2 >= n", [], lambda n: 0 < n < 1),
        ("x^2 > 0", [], lambda x: x == 0),
        ("log(x) <= x - 1.01", ["x > 0"], lambda x: math.log(x) > x - 1.01),
        ("(x - 1234.5)^2 >= 1e-12", [], lambda x: abs(x - 1234.5) < 1e-6),
        ("x*y <= 1/5", ["x + y == 1"], lambda x, y: x + y == pytest.approx(1) and x * y > 0.2),
        ("log(log(n)) <= 5", ["n >= 3"], lambda n: math.log(math.log(n)) > 5),
        ("E <= 3", ["E > 0"], lambda E: E > 3),
    ],
)
def test_a_false_claim_has_a_witness_that_checks_by_hand(judged, holds, where, is_breach):
    report = judged(holds, *where)
    assert (report.verdict, report.basis) == ("fail", "counterexample")
    assert is_breach(**report.findings[0].evidence.witness)


@pytest.mark.parametrize("holds", ["sqrt(d/n) <~ d/n", "n*log(n) <~ n*d", "n^2 ~ n*d", "d >~ n"])
def test_a_false_order_is_refuted_by_a_family(judged, holds):
    report = judged(holds, "d >= 2", "n >= d")
    assert (report.verdict, bool(report.findings[0].evidence.family)) == ("fail", True)


def test_a_search_that_finds_nothing_is_not_called_a_proof(judged):
    report = judged("sin(x) <= x", "x >= 0")
    assert (report.verdict, report.basis) == ("pass", "measured")


@pytest.mark.parametrize(
    ("holds", "where", "keys", "reason"),
    [
        ("x <= x - 1", ["x > 1", "x < 0"], {}, "nothing satisfies"),
        ("n^2 <~ n", ["n > 5", "n < 3"], {}, "nothing satisfies"),
        ("n <= 7", ["0 < n < 1"], {"integers": ["n"]}, "nothing satisfies"),
        ("x <= 0", ["exp(x) < 0"], {}, "satisfies the hypotheses"),
        ("x/x <= 1", [], {}, "undefined at x = 0"),
        ("sqrt(x)^2 <= abs(x)", [], {}, "undefined"),
    ],
)
def test_an_empty_or_undefined_claim_is_no_pass(judged, holds, where, keys, reason):
    report = judged(holds, *where, **keys)
    assert (report.verdict, reason in report.headline) == ("inconclusive", True)


def test_a_call_that_hangs_inside_c_code_is_stopped():
    before = isolated(30, os.getpid)
    assert isolated(0.2, time.sleep, 3600) is None
    assert isolated(0.2, pow, 9, 9**12) is None
    assert isolated(30, os.getpid) not in (None, before)


@pytest.mark.parametrize(("hangs_from", "verdict"), [(0, "inconclusive"), (1, "pass")])
def test_a_claim_whose_solver_hangs_is_inconclusive_or_measured(
    judged, monkeypatch, hangs_from, verdict
):
    def hanging(seconds, function, *arguments):
        if arguments[-1] >= hangs_from:  # the search comes first, and then the proof
            return isolated(0.1, time.sleep, 3600)
        return isolated(seconds, function, *arguments)

    monkeypatch.setattr(formulas, "isolated", hanging)
    report = judged("a*b <= (a^2 + b^2)/2")
    assert (report.verdict, report.basis) == (verdict, "measured")
    assert "--time-limit" in report.findings[0].detail


def test_the_time_limit_stops_a_real_solver(run, claim_file):
    path = claim_file("(a + b + c + d + f)^40 <= 5^39*(a^40 + b^40 + c^40 + d^40 + f^40)")
    (report,) = json.loads(run("check --time-limit 0.05 --json", path).out)
    assert report["verdict"] == "inconclusive"
    assert "stopped after 0.05 s" in report["headline"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no claim"),
        ("[[claim]\n", "is not TOML"),
        ('holds = "x <= x"', "outside a claim"),
        ("format = 2", "Upgrade"),
        ('[[claim]]\nname = "a"', "claims nothing"),
        ('[[claim]]\nhold = "x <= x"', "Did you mean holds?"),
        ("[[claim]]\nholds = 3", "in quotes"),
        ('[[claim]]\nholds = "x + 1"', "compares nothing"),
        ('[[claim]]\nholds = "x != 1"', "in where alone"),
        ('[[claim]]\nholds = "x <= 9**9**9**9"', "too large"),
        ("[[claim]]\nholds = \"x <= __import__('os')\"", "cannot stand"),
        ('[[claim]]\nholds = "x <= y"\nwhere = ["x <~ y"]', "cannot hide a constant"),
        ('[[claim]]\nholds = "x <= y"\nintegers = ["n"]', "in no formula"),
        ('[[claim]]\nholds = "x <= y"\nprobability = "1/2"', "about measurements"),
        ('[[claim]]\nholds = "x <= y"\ndata = "absent.csv"', "Cannot read"),
        ('[[claim]]\nname = "a"\nholds = "x <= y"\n' * 2, "Give each its own"),
    ],
)
def test_a_bad_file_gets_a_short_error(run, tmp_path, content, cause):
    (tmp_path / "claims.toml").write_text(content)
    status, out, err = run("check", tmp_path / "claims.toml")
    assert (status, out, cause in err) == (2, "", True)
    assert len(err.splitlines()) <= 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_opens(tmp_path, encoding):
    (tmp_path / "claims.toml").write_bytes('[[claim]]\r\nholds = "ε ≤ 1"\r\n'.encode(encoding))
    assert str(icl_verify.claims(tmp_path / "claims.toml")[0].formula.lhs) == "ε"


def test_a_name_stays_text_in_the_terminal(run, claim_file):
    status, out, _ = run("check", claim_file("x <= x + 1", name="[red]a[/b] \x1b[2J"))
    assert (status, "[red]a[/b]" in out, "\x1b" in out) == (0, True, False)


def test_a_claims_file_in_format_1_keeps_its_verdicts(run):
    status, out, _ = run("check --json", SAVED / "claims-1.toml")
    assert status == 1
    assert [each["verdict"] for each in json.loads(out)] == ["pass", "fail", "pass", "pass"]
