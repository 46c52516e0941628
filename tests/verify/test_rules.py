import pytest

from icl_verify.verify import Basis, Finding, Role, Verdict
from icl_verify.verify.results.finding import Mark
from icl_verify.verify.results.rules import Trial, decide, settle


def finding(words, **fields):
    role, verdict, basis = [*words.split(), "measured"][:3]
    return Finding(
        name=words, role=Role(role), verdict=Verdict(verdict), basis=Basis(basis), **fields
    )


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        ([], "inconclusive measured"),
        (["context pass"], "inconclusive measured"),
        (["deciding pass proved"], "pass proved"),
        (["deciding pass proved", "deciding pass"], "pass measured"),
        (["deciding pass proved", "context fail"], "pass proved"),
        (["deciding pass", "deciding inconclusive"], "inconclusive measured"),
        (["deciding pass", "control fail"], "pass measured"),
        (["deciding pass", "control pass"], "inconclusive measured"),
        (["deciding pass", "control inconclusive"], "inconclusive measured"),
        (["deciding inconclusive", "deciding fail", "control pass"], "fail measured"),
        (["deciding fail", "deciding fail counterexample"], "fail counterexample"),
    ],
)
def test_findings_make_a_verdict(findings, expected):
    assert " ".join(decide([finding(each) for each in findings])) == expected


@pytest.mark.parametrize(
    ("p_values", "refuted"),
    [
        ([0.004], [True]),
        ([0.004, 0.9], [False, False]),
        ([0.004, 0.002], [True, True]),
        ([0.002, 0.002, 0.002], [False] * 3),
        ([0.003, 0.001, 0.004], [False, True, False]),
    ],
)
def test_failures_share_one_budget(p_values, refuted):
    trials = [Trial(p, finding("deciding fail"), finding("deciding pass")) for p in p_values]
    assert [each.verdict == "fail" for each in settle(trials)] == refuted


def test_a_lower_estimate_refutes_but_does_not_pass_alone():
    def lower(words):
        return finding(words, marks=(Mark.LOWER_ESTIMATE,))

    exact = finding("deciding pass")
    assert decide(settle([lower("deciding pass")]))[0] == "inconclusive"
    assert decide(settle([lower("deciding pass"), exact]))[0] == "pass"
    assert decide(settle([lower("deciding fail"), exact]))[0] == "fail"
    assert settle([lower("context pass"), exact])[0].verdict == "inconclusive"
