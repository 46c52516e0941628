"""Claim files with no data."""

import json
import math
from pathlib import Path

import pytest

import icl_verify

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
    report = judged("Gamma(x + y)^2 <= Gamma(2x) Gamma(2y)", "x, y > 0")
    assert (report.verdict, report.basis) == ("pass", "measured")


@pytest.mark.parametrize(
    ("holds", "where", "keys", "reason"),
    [
        ("x <= x - 1", ["x > 1", "x < 0"], {}, "nothing satisfies"),
        ("n^2 <~ n", ["n > 5", "n < 3"], {}, "nothing satisfies"),
        ("n <= 7", ["0 < n < 1"], {"integers": ["n"]}, "nothing satisfies"),
        ("x <= 0", ["exp(x) < 0"], {}, "satisfies the hypotheses"),
        ("1/n <= 0", ["1 <= n <= 9"], {"limits": {"n": "infinity"}}, "away from its limits"),
        ("tan(x) cos(x) == sin(x)", ["0 <= x <= 2"], {}, "undefined at x = 1.57"),
        ("n >= 2e9", ["n <= 1e9"], {"limits": {"n": "infinity"}}, "away from its limits"),
        ("n < 0", ["n <= d"], {"limits": {"n": "infinity"}, "constants": ["d"]}, "away from"),
        ("2 <= C <= 1", [], {"exists": ["C"]}, "no proof was found"),
        ("ab <= (a^2 + b^2)/2", [], {}, "ab is read as one name"),
        ("sin(πx) >= 0", ["0 <= x <= 1"], {}, "πx is read as one name"),
        ("2k == 1", [], {"exists": ["k"], "integers": ["k"]}, "no proof was found"),
        ("T/log(T) = O(T)", ["T > 1"], {}, "name it, as in limits"),
        ("log(1 - x) = -x + O(x^2)", ["0 < x < 1"], {}, "limits = {x = 0}"),
        ("log(n)^4 <= n = O(n^2)", ["n >= 1"], {"integers": ["n"]}, "only large values"),
        ("n = O(n^2)", ["n > 0"], {}, "name it, as in limits"),
        ("d <~ n", ["d, n >= 1"], {"limits": {"n": "infinity"}}, "for each fixed d"),
        ("x/x <= 1", [], {}, "undefined at x = 0"),
        ("sqrt(x)^2 <= abs(x)", [], {}, "undefined"),
    ],
)
def test_an_empty_or_undefined_claim_is_no_pass(judged, holds, where, keys, reason):
    report = judged(holds, *where, **keys)
    assert (report.verdict, reason in report.headline) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("holds", "where", "whole"),
    [
        ("abs(p^2 - 61 q^2 - 1) >= 1", ["p, q >= 1"], "pq"),  # Fermat's 1766319049 and 226153980
        ("sin(n) <= 1 - 1e-13", ["n >= 1"], "n"),  # the whole numbers are dense on the circle
        ("sin(x) + sin(sqrt(2) x) + sin(sqrt(3) x) + sin(sqrt(5) x) <= 3.9999", [], ""),
        ("floor(x + 1e-11) + floor(y) <= floor(x) + y", ["x >= 5.5", "y == 1"], ""),
        ("cos(x) - (x - floor(x)) <= 1 - 1e-12", ["x >= 1"], ""),  # at 2292816
        ("abs(floor(x)^2 - 61 floor(y)^2 - 1) >= 1/2", ["x, y >= 1"], ""),
        ("(-1)^n + abs(sin(n)) >= -1 + 1e-9", ["n >= 1"], "n"),  # at 2549491779
        ("log(n)^2 <= 10^6 + n^(1/1000)", ["n >= 1"], ""),  # at exp(2000)
        ("log(1/x)^2 <= 10^6 + x^(-1/1000)", ["0 < x < 1"], ""),
        ("log(log(n)) <= 7 + log(n)/10^5", ["n >= 3"], "n"),
        ("abs(sign(exp(x) - 3)) >= 1", [], ""),
        ("abs(x - exp(-x))^(1/100) >= 1/10", ["0 <= x <= 1"], ""),
        ("log(abs(x - exp(-x))) <= 10", ["0 <= x <= 1"], ""),
        ("sin(x)^2/sin(x)^2 == 1", ["1 <= x <= 4"], ""),
    ],
)
@pytest.mark.slow
def test_a_false_claim_that_no_slope_leads_to_gets_no_pass(judged, holds, where, whole):
    assert judged(holds, *where, integers=list(whole)).verdict != "pass"


def test_a_breach_at_one_whole_number_in_thousands_is_found(judged):
    report = judged("|mod(n, 1093) - 700| + |mod(n, 7) - 3| >= 1", "n >= 1", integers=["n"])
    assert report.findings[0].evidence.witness["n"] % (1093 * 7) == 3979


def test_a_huge_value_from_a_hypothesis_is_never_written_out(judged):
    assert judged("factorial(n) >= 1", "n == 10^9", integers=["n"]).verdict != "fail"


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
        ('[[claim]]\nholds = "x <= y"\nwhere = ["x <~ y"]\ndata = "a"', "cannot hide a constant"),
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


FAR, NEAR_0, WHOLE = {"limits": {"n": "infinity"}}, {"limits": {"x": 0}}, {"integers": ["n"]}


@pytest.mark.parametrize(
    ("holds", "spoilt", "where", "keys"),
    [
        # A hypothesis keeps its domain, and a variable power may have a base of 0.
        ("p <= 1", "p < 1", ["0 <= p <= 1", "n >= 1", "(1-p)^n <= 1/2"], WHOLE),
        ("x >= 0", "x > 0", ["sqrt(x)^2 <= 4"], {}),
        ("x <= 1", "x >= 0", ["x^n <= 1", "n == 2"], {}),
        ("log(n) >= 1", "log(n) > 1", ["e <= n"], {}),
        ("-p log(p) - (1-p) log(1-p) >= 0", "-p log(p) - (1-p) log(1-p) > 0", ["p in [0, 1]"], {}),
        # Equations
        (
            "log(K)/h + h T/8 <= sqrt(T log(K)/2)",
            "log(K)/h + h T/8 <= 0.7 sqrt(T log(K))",
            ["h == sqrt(8*log(K)/T)", "K, T > 1"],
            {},
        ),
        ("a + b <= 1.42", "a + b <= 1.41", ["a^2 + b^2 == 1"], {}),
        ("t <= 15", "t <= 14", ["1.05^t == 2"], {}),
        ("x <= 0.6", "x <= 0.56", ["x exp(x) == 1", "0 < x < 1"], {}),
        # Beyond floats
        ("factorial(n) >= (n/e)^n", "factorial(n) <= 100^n", ["n >= 1"], WHOLE),
        ("erf(b) >= erf(a)", "erf(b) <= erf(a)", ["7 <= a < b"], {}),
        ("floor(erf(20)) == 0", "floor(erf(20)) == 1", [], {}),
        ("floor(log10(10^150 - 1)) == 149", "floor(log10(10^150 - 1)) == 150", [], {}),
        ("log(log(log(x))) <= x", "log(log(log(x))) <= 9", ["x >= 16"], {}),
        # Ties and poles
        ("log(x) <= x/e", "log(x) < x/e", ["x > 0"], {}),
        ("(x^2 - 2)^2 >= 0", "(x^2 - 2)^2 > 0", [], {}),
        ("tan(x) >= x", "tan(x) <= 1e6", ["0 <= x < pi/2"], {}),
        ("||a| - |b|| <= |a - b|", "||a| - |b|| < |a - b|", [], {}),
        # Limits, orders, and constants that exist
        ("x^2 <~ x", "x <~ x^2", ["x > 0"], NEAR_0),
        ("exp(x) = 1 + x + O(x^2)", "exp(x) = 1 + x + O(x^3)", [], NEAR_0),
        ("sin(x) = x + O(x^3)", "sin(x) = x + O(x^5)", [], NEAR_0),
        ("c x <= x + x^2 <= C x", "c x <= x^2 <= C x", ["0 < x < 1"], {"exists": ["c", "C"]}),
        ("log(n)^9 <= n", "n <= log(n)^9", [], FAR),
        ("n = O(n log(n))", "n <~ n log(n)", ["n >= 1"], WHOLE),
        ("n = O(n^2)", "n^2 = O(n)", ["n >= 1"], {}),
        ("log(n) <= n = O(n^2)", "n <= log(n) = O(n^2)", ["n >= 1"], WHOLE),
        ("n^2 = Omega(n)", "n^2 = Theta(n)", [], WHOLE),
        ("n^d <~ 2^n", "n^d <~ n", ["d, n >= 1"], {"constants": ["d"]}),
        ("d/n <~ sqrt(d/n)", "sqrt(d/n) <~ d/n", ["d, n >= 1", "d <~ n"], {}),
        ("log(1 + n) <= C sqrt(n)", "log(log(n)) <= C", ["n >= 3"], {"exists": ["C"]}),
        ("x^2 <= C (1 + x^4)", "x^4 <= C (1 + x^2)", [], {"exists": ["C"]}),
        ("d/n <= 1/3", "1/d <= 1/3", ["d >= 1", "n >= C d"], {"exists": ["C"]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_claim_is_proved_and_its_spoilt_twin_refuted(judged, holds, spoilt, where, keys):
    true, false = (judged(text, *where, **keys) for text in (holds, spoilt))
    assert (true.verdict, true.basis) == ("pass", "proved"), true.headline
    assert (false.verdict, false.basis) == ("fail", "counterexample"), false.headline


def test_a_root_in_a_witness_is_bracketed(judged):
    (finding,) = judged("a + b <= 1.41", "a^2 + b^2 == 1").findings
    a, b = finding.evidence.witness.values()
    assert (a * a + b * b, a + b > 1.41) == (pytest.approx(1, abs=1e-5), True)
    assert any(text.startswith("the root between") for text in finding.evidence.exact.values())


def test_a_chain_fails_by_the_name_of_its_link(judged):
    assert "fails in x·(1 - x) ≤ 1/5" in judged("0 <= x (1 - x) <= 1/5", "0 <= x <= 1").headline


def test_a_proof_lists_its_steps_in_every_format(run, claim_file, tmp_path):
    path = claim_file("exp(x) >= 1 + x + x^2/2", "x >= 0")
    shown = run("check --html", tmp_path / "a.html", path).out
    (tmp_path / "a.json").write_text(run("check --json", path).out)
    (steps,) = (found.evidence.steps for found in icl_verify.load(tmp_path / "a.json")[0].findings)
    assert "grows with x from 0" in steps[0]
    for text in (" ".join(shown.split()), (tmp_path / "a.html").read_text("utf-8")):
        assert ("At x = 0" in text, "For all real x" in text) == (True, True)


def test_a_corrected_form_is_judged_with_the_keys_that_differ(judged):
    report = judged("x^2 <= x", "x >= 0", corrected={"where": ["x in [0, 1]"], "notes": ["Small."]})
    assert (report.verdict, report.corrected.verdict) == ("fail", "pass")
    assert report.corrected.summary.notes == ("Small.",)


def test_a_claim_keeps_its_domain_when_it_is_judged_from_python(claim_file):
    (statement,) = icl_verify.claims(claim_file("x/x == 1"))
    assert icl_verify.judge(statement).verdict == "inconclusive"


def test_a_witness_has_a_value_for_a_symbol_that_cancels(judged):
    (found,) = judged("a + b <= a + b^2").findings
    assert (found.verdict, 0 < found.evidence.witness["b"] < 1) == ("fail", True)
    assert found.evidence.lhs == pytest.approx(sum(found.evidence.witness.values()))


@pytest.mark.parametrize(("holds", "verdict"), [("n^2 <= C n", "fail"), ("2 n <= C n", "pass")])
def test_a_hypothesis_on_a_constant_only_narrows_the_choice(judged, holds, verdict):
    assert judged(holds, "n >= 1", "C >= 2", exists=["C"]).verdict == verdict
