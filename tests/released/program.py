"""A user's program for release 7ca6cc5. It must keep running as it is: do not adapt it."""

import json
import math
import tempfile
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from icl_verify.theory.positional.symbols import PAPER, d, k, sigma_min, t
from sympy import Rational, exp, oo, sqrt, symbols
from torch import nn

import icl_verify
from icl_verify import estimators
from icl_verify.checks import Lab, Setup, Sweep, sweep_trial, tail_trial
from icl_verify.testing import assert_bound, assert_scaling, assert_verified
from icl_verify.theory import (
    Above,
    AtLeast,
    AtLeastOrder,
    AtMost,
    AtMostOrder,
    Below,
    Claim,
    Equal,
    InWords,
    SameOrder,
    Statement,
    find,
    statements,
)
from icl_verify.verify import Basis, Finding, Referee, Report, Role, Verdict

n = symbols("n", positive=True, integer=True)
a, delta, error, sigma = symbols("a delta error sigma", positive=True)
SIZES = [10, 30, 100, 300, 1000]

CLAIMS = """
[[claim]]
name = "Square root is subadditive"
holds = "sqrt(a + b) <= sqrt(a) + sqrt(b)"
where = ["a >= 0", "b >= 0"]

[[claim]]
name = "The sample mean has the parametric rate"
holds = "error <~ 1 / sqrt(n)"
data = "runs.csv"
"""

MODULE = """
from sympy import symbols

from icl_verify.checks import Sweep, sweep_trial
from icl_verify.theory import AtMost, SameOrder, Statement

n, risk = symbols("n risk", positive=True)
STEP = Statement(label="step", title="A step", claim=AtMost(1 / (n + 1), 1 / n))
RISK = Statement(label="risk", title="A rate", claim=SameOrder(risk, 1 / n), rests_on=[STEP])


def check(statement, setup):
    import numpy as np

    noise = np.random.default_rng(setup.seed)
    sweep = Sweep(name="n", variable=n, grid=(10, 30, 100, 300, 1000), others={})
    yield sweep_trial(statement, sweep, lambda at: noise.chisquare(500, 30) / float(at[n]))


STATEMENTS = [RISK]
CHECKS = {RISK: check}
"""

GUARD = """
import pytest

from icl_verify.testing import assert_verified


@pytest.mark.scaling
def test_a_lemma(icl_referee):
    (report,) = assert_verified("lemma B.1", referee=icl_referee)
    assert (report.provenance.seed, report.provenance.preset) == (3, "quick")
"""


def mean_error(size, seed):
    """The mean of `size` Gaussians in 50 dimensions has a length near sqrt(50/size)."""
    return np.linalg.norm(np.random.default_rng([size, seed]).standard_normal((size, 50)).mean(0))


def write_runs(folder):
    rows = [f"{size},{seed},{mean_error(size, seed)}" for size in SIZES for seed in range(8)]
    (folder / "runs.csv").write_text("\n".join(["n,seed,error", *rows]))
    return folder / "runs.csv"


def built_in_statements(folder):
    assert icl_verify.__version__[0].isdigit()
    lemma = find("lemma B.2")
    assert lemma in statements()
    assert (lemma in statements("he-xing"), lemma in statements("song")) == (True, False)
    assert (lemma.paper, lemma.label, lemma.name) == (PAPER, "lemma B.2", "Lemma B.2")
    assert isinstance(lemma.claim, Claim)
    assert {d, k, t} <= lemma.symbols
    assert lemma.bound == sqrt(t) - sqrt(d) - k
    assert r"\sqrt{t}" in lemma._repr_latex_()
    with pytest.raises(icl_verify.InputError):
        find("lemma Z.99")

    copied = Statement(
        paper=PAPER,
        label="lemma B.2",
        title="Smallest singular value of a Gaussian matrix",
        assuming={"more examples than dimensions": t > d},
        claim=AtLeast(sigma_min, sqrt(t) - sqrt(d) - k),
        probability=1 - exp(-(k**2) / 2),
    )
    referee = Referee(
        seed=1,
        preset="quick",
        device="cpu",
        settings={"seeds": 8},
        track=lambda work, title: work,
        announce=lambda message: None,
        store=folder / "store",
        fresh=True,
        jobs=1,
        time_limit=30,
    )
    assert referee.judge(lemma).verdict == referee.judge(copied).verdict == "pass"
    assert referee.judge(lemma.with_bound(2 * sqrt(t))).verdict == "fail"
    assert callable(referee.judge_all)

    report = icl_verify.judge("lemma B.1", seed=2)
    assert isinstance(report, Report)
    assert (report.verdict, report.basis) == (Verdict.PASS, Basis.PROVED) == ("pass", "proved")
    assert (report.statement, report.paper, report.conditional) == ("lemma B.1", "he-xing", False)
    assert report.provenance.seed == 2
    assert all(isinstance(finding, Finding) for finding in report.findings)


def formulas(folder):
    assert icl_verify.evaluate("lemma B.2", t=100, d=4, k=Fraction(1, 2)).value == 7.5
    rate = Statement(label="rate", title="A rate", claim=AtMostOrder(error, 1 / sqrt(n)))
    assert icl_verify.solve(rate, "n", 0.125).value == 64
    theorem = {"t": 30, "d": 5, "r": 1, "d_m": 64}
    m = icl_verify.solve("theorem 4.1", "m", 0.1, **theorem).value
    reached = [icl_verify.evaluate("theorem 4.1", m=size, **theorem).value for size in (m, m - 1)]
    assert reached[0] <= 0.1 < reached[1]

    assert r"\lesssim" in icl_verify.latex(rate, "lemma B.2")
    assert r"\begin{lemma}" in icl_verify.latex("lemma B.2", environment="theorem")
    assert r"\Phi" not in icl_verify.latex("theorem 4.4", expand=True)
    assert r"\documentclass" in icl_verify.latex(rate, standalone=True)
    words = Statement(label="remark", title="In words", claim=InWords("50% of the time"))
    assert r"50\% of the time" in icl_verify.latex(words)


def own_claims(folder):
    true_and_false = [
        (Equal((a + 1) ** 2, a**2 + 2 * a + 1), Equal((a + 1) ** 2, a**2 + 1)),
        (AtMost(2 * a, a**2 + 1), AtMost(3 * a, a**2 + 1)),
        (AtLeast(a + 1 / a, 2), AtLeast(a + 1 / a, 3)),
        (Below(a, a + 1), Below(a + 1, a)),
        (Above(2 * a, a), Above(a, 2 * a)),
        (AtMostOrder(n, n**2), AtMostOrder(n**2, n)),
        (AtLeastOrder(n**2, n), AtLeastOrder(n, n**2)),
        (SameOrder(n + 1, n), SameOrder(n**2, n)),
    ]
    for claims in true_and_false:
        true, false = (
            icl_verify.judge(Statement(label="mine", title="Mine", claim=claim)) for claim in claims
        )
        assert (true.verdict, true.basis) == (Verdict.PASS, Basis.PROVED), claims
        assert (false.verdict, false.basis) == (Verdict.FAIL, Basis.COUNTEREXAMPLE), claims

    empty = Statement(label="empty", title="", claim=AtMost(a, 1), assuming={"": a**2 + 1 < a})
    assert icl_verify.judge(empty).verdict == Verdict.INCONCLUSIVE


@dataclass(frozen=True)
class MeanError:
    size: int
    seed: int

    def run(self, lab):
        assert isinstance(lab, Lab)
        assert lab.device == torch.device("cpu")
        return {"error": np.array([mean_error(self.size, 100 * self.seed + i) for i in range(16)])}


def own_checks(folder):
    titles = []

    def track(work, title):
        titles.append(title)
        return work

    def rates(statement, setup):
        assert isinstance(setup, Setup)
        assert (setup.seed, setup.preset) == (5, "quick")
        results = setup.lab.run_all([MeanError(size, setup.seed) for size in SIZES], "Means")
        assert setup.lab.run(MeanError(SIZES[0], setup.seed)) is results[0]

        def measure(at):
            return float(at[sigma]) * setup.lab.run(MeanError(int(at[n]), setup.seed))["error"]

        sweep = Sweep(name="n", variable=n, grid=SIZES, others={sigma: 1})
        yield sweep_trial(statement, sweep, measure, subject="Gaussian means")
        sweep = Sweep(
            name="sigma",
            variable=sigma,
            grid=(0.001, 0.01, 0.1, 1),
            others={n: 100},
            toward_zero=True,
            role=Role.CONTEXT,
            lower_estimate=True,
            gap="The noise does not scale.",
        )
        yield sweep_trial(statement, sweep, measure)

    def tails(statement, setup):
        draws = {error: np.random.default_rng(setup.seed).exponential(size=20_000)}
        yield tail_trial(
            statement, {delta: 0.1}, draws, label="one", subject="a wait", role=Role.DECIDING
        )

    rate = Statement(
        label="rate", title="A rate", claim=AtMostOrder(error, sigma / sqrt(n)), limits={n: oo}
    )
    markov = Statement(
        label="markov", title="Markov", claim=AtMost(error, 1 / delta), probability=1 - delta
    )
    referee = Referee(seed=5, device="cpu", track=track, checks={"rate": rates, "markov": tails})

    report = referee.judge(rate)
    assert (report.verdict, report.basis) == (Verdict.PASS, Basis.MEASURED)
    assert "Means" in titles
    found = {finding.name: finding for finding in report.findings}
    assert (found["n"].subject, found["n"].role) == ("Gaussian means", Role.DECIDING)
    assert found["n"].evidence.fitted == pytest.approx(-0.5, abs=0.05)
    assert (found["sigma"].role, found["sigma"].evidence.toward) == (Role.CONTEXT, "zero")
    assert Role.CONTROL == "control"
    assert referee.judge(rate.with_bound(sigma / n)).verdict == Verdict.FAIL

    assert referee.judge(markov).verdict == Verdict.PASS
    assert referee.judge(markov.with_bound(Rational(1, 2))).verdict == Verdict.FAIL
    assert Lab("cpu").run(MeanError(10, 0))["error"].shape == (16,)


def files_and_exports(folder):
    write_runs(folder)
    (folder / "claims.toml").write_text(CLAIMS)
    (folder / "mine.py").write_text(MODULE)
    assert icl_verify.claims(folder / "claims.toml")[0].label == "Square root is subadditive"
    reports = icl_verify.check(str(folder / "claims.toml"), time_limit=30)
    assert [(report.verdict, report.basis) for report in reports] == [
        ("pass", "proved"),
        ("pass", "measured"),
    ]
    assert [report.verdict for report in icl_verify.check(folder / "mine.py")] == ["pass"]
    assert "subadditive" in reports._repr_html_()
    assert "<table" in reports[1]._repr_html_()

    for suffix in ("json", "html", "md", "tex"):
        icl_verify.save(reports, folder / f"saved.{suffix}")
        assert "subadditive" in (folder / f"saved.{suffix}").read_text(encoding="utf-8")
    icl_verify.save(reports[1], folder / "one.tex", standalone=True)
    assert r"\documentclass" in (folder / "one.tex").read_text()
    assert json.loads((folder / "saved.json").read_text())[0]["verdict"] == "pass"
    loaded = icl_verify.load(folder / "saved.json")
    assert [report.headline for report in loaded] == [report.headline for report in reports]
    plots = icl_verify.save_plots(reports, folder / "plots", "svg")
    assert {plot.read_bytes()[:5] for plot in plots} == {b"<?xml"}

    assert len(assert_verified(folder / "claims.toml")) == 2
    assert_verified(reports[0], conditional=True)


def fits(folder):
    fitted = icl_verify.fit(write_runs(folder), x="n", y="error", expect=-0.5, tolerance=0.1)
    (fit,) = fitted.fits
    assert (fit.x, fit.points, fit.rows, fit.verdict) == ("n", 5, 40, "pass")
    assert fit.interval[0] < fit.exponent < fit.interval[1]
    assert fit.exponent == pytest.approx(-0.5, abs=0.05)
    assert fitted.report.verdict == "pass"
    assert "<table" in fitted._repr_html_()

    sizes = np.tile(2.0 ** np.arange(2, 12), 2)
    powers = np.repeat([1, 2], 10)
    columns = {"n": sizes, "power": powers, "loss": 3 + 100 / sizes**powers}
    groups = icl_verify.fit(columns, x=["n"], y="loss", by="power", unit="none", offset=True).fits
    assert [fit.exponent for fit in groups] == pytest.approx([-1, -2], abs=0.01)
    assert [fit.offset for fit in groups] == pytest.approx([3, 3], abs=0.01)

    rows = ["1;1,000", "2;0,500", "4;0,250", "8;0,125"] * 20 + ["4;0", "4;0,500", "16;none"]
    (folder / "commas.csv").write_text("\n".join(["n;y", *rows]))
    options = {"decimal": ",", "skip_bad_rows": True, "keep_nonpositive": True}
    (fit,) = icl_verify.fit(folder / "commas.csv", x="n", y="y", **options).fits
    assert fit.exponent == pytest.approx(-1)


def guards(folder):
    assert isinstance(assert_scaling(SIZES, mean_error, exponent=-0.5), Finding)
    assert_scaling(SIZES, mean_error, -0.5, tolerance=0.1, seeds=range(12), offset=False)
    assert_bound(SIZES, mean_error, "sqrt(50/n)", constant=2)
    assert_bound(SIZES, mean_error, lambda size: 1 / size, at_least=True, toward_zero=False)
    assert_bound(SIZES, mean_error, [size**-0.5 for size in SIZES], tolerance=0.1, seeds=12)
    with pytest.raises(AssertionError):
        assert_scaling(SIZES, mean_error, exponent=-1)
    with pytest.raises(AssertionError):
        assert_bound(SIZES, mean_error, "sqrt(50/n)", constant=0.5)
    with pytest.raises(AssertionError):
        assert_verified(Statement(label="false", title="", claim=AtMost(a + 1, a)), seed=1)
    with pytest.raises(icl_verify.InputError):
        assert_scaling(SIZES, [1, 2], exponent=-1)

    (folder / "test_guard.py").write_text(GUARD)
    options = ["-q", "--strict-markers", "--icl-seed", "3", "--icl-preset", "quick"]
    assert pytest.main([*options, str(folder / "test_guard.py")]) == 0


def own_models(folder):
    training, validation = (
        estimators.regression_prompts(m=16, t=10, d=5, seed=seed) for seed in (0, 1)
    )
    assert isinstance(training, estimators.Prompts)
    assert (training.tokens.shape, training.targets.shape) == ((16, 11, 6), (16,))
    model = nn.Sequential(nn.Flatten(), nn.Linear(11 * 6, 1))
    attacked = estimators.attack(model, training, eps=0.2, steps=10)
    assert torch.equal(attacked[..., -1], training.tokens[..., -1])
    assert (attacked - training.tokens).flatten(1).norm(dim=1).max() <= 0.2001
    risks = [estimators.risk(model, data, eps=0.2, steps=10) for data in (training, validation)]
    gap = estimators.gap(model, training, validation, eps=0.2, steps=10)
    assert gap == pytest.approx(risks[1] - risks[0], abs=1e-5)

    # At one point x, weights w miss by |w·x| + eps |w|, and the complexity is radius |x|.
    line = nn.Linear(2, 1, bias=False)
    nn.init.ones_(line.weight)
    data = torch.tensor([[3.0, 4.0]]), torch.zeros(1)
    assert estimators.risk(line, data) == 49
    assert estimators.risk(line, data, 1) == pytest.approx((7 + math.sqrt(2)) ** 2, rel=1e-3)
    complexity = estimators.rademacher(line, data, radius=2, draws=2, steps=20, seed=1)
    assert complexity == pytest.approx(10, rel=1e-2)


for part in (
    built_in_statements,
    formulas,
    own_claims,
    own_checks,
    files_and_exports,
    fits,
    guards,
    own_models,
):
    with tempfile.TemporaryDirectory() as scratch:
        part(Path(scratch))
print("All is as it was released.")
