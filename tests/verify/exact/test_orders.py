"""Claims in order of magnitude that are lower bounds, two-sided, or soft."""

import numpy as np
import pytest
from sympy import log, sqrt, symbols

from icl_verify import judge
from icl_verify.checks import Sweep, sweep_trial
from icl_verify.theory import AtLeastOrder, AtMostOrder, SameOrder, Statement
from icl_verify.theory.typeset.latex import as_equation
from icl_verify.theory.typeset.summary import summarise
from icl_verify.verify.exact.cases import Case
from icl_verify.verify.results.rules import settle

n, d = symbols("n d", positive=True, integer=True)
y = symbols("y", positive=True)


def claiming(claim, *up_to_logs):
    return Statement(label="claim", title="", claim=claim, up_to_logs=up_to_logs)


@pytest.mark.parametrize(
    ("statement", "truth", "verdict"),
    [
        (claiming(AtLeastOrder(y, n)), n**2, "pass"),
        (claiming(AtLeastOrder(y, n)), sqrt(n), "fail"),
        (claiming(SameOrder(y, n)), 3 * n + 5, "pass"),
        (claiming(SameOrder(y, n)), sqrt(n), "fail"),
        (claiming(SameOrder(y, n)), n**2, "fail"),
        (claiming(AtMostOrder(y, 1 / n)), log(d) ** 3 / n, "fail"),
        (claiming(AtMostOrder(y, 1 / n), d), log(d) ** 3 / n, "inconclusive"),
        (claiming(AtMostOrder(y, 1 / n), d), sqrt(d) / n, "fail"),
        (claiming(AtMostOrder(y, 1 / n), d), log(n) / n, "fail"),
    ],
)
def test_an_exact_value(statement, truth, verdict):
    checks = {statement.label: lambda statement, setup: [Case("exact", {y: truth})]}
    assert judge(statement, checks=checks).verdict == verdict


@pytest.mark.parametrize(
    ("statement", "exponent", "others", "verdict"),
    [
        (claiming(AtLeastOrder(y, n)), 1.5, {}, "pass"),
        (claiming(AtLeastOrder(y, n)), 0.5, {}, "fail"),
        (claiming(AtMostOrder(y, n), n), 1.5, {}, "inconclusive"),
        (claiming(AtMostOrder(y, n), d), 1.5, {d: 8}, "fail"),
        (claiming(AtMostOrder(y, n), d), 1.5, {d: 2 * n}, "inconclusive"),
        (claiming(AtMostOrder(y, n), d), 1.0, {d: 2 * n}, "pass"),
    ],
)
def test_a_measured_rate(statement, exponent, others, verdict):
    rng = np.random.default_rng(0)
    sweep = Sweep(name="n", variable=n, grid=(16, 64, 256, 1024), others=others)
    trial = sweep_trial(
        statement, sweep, lambda at: int(at[n]) ** exponent * rng.lognormal(0, 0.05, 8)
    )
    (finding,) = settle([trial])
    assert finding.verdict == verdict


def test_a_soft_claim_says_so():
    statement = claiming(AtMostOrder(y, n), d)
    assert summarise(statement).claim == "y ≲ n, up to powers of log d"
    assert r"up to powers of $\log(d)$" in as_equation(statement)
