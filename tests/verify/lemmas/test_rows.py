"""Claims whose numbers come from an experiment that the user names."""

import pytest

import icl_verify
from icl_verify import InputError

MODULE = """
import numpy as np
from os import getcwd

calls = []

def solved(setup):
    calls.append(1)
    assert len(calls) == 1
    random = np.random.default_rng(setup.seed)
    for d in (1, 2, 5):
        root, b = random.normal(size=(d, d)), random.normal(size=d)
        A = root @ np.diag(np.arange(1, d + 1) / 3) @ root.T + np.eye(d)
        yield {"A": A, "b": b, "x": np.linalg.solve(A, b)}

def means(setup, count=12, noise=0.02):
    random = np.random.default_rng(setup.seed)
    for mu in ([1, 2], [-3, 0, 1]):
        for seed in range(count):
            yield {"mu": mu, "seed": seed, "x": mu + noise * random.normal(size=len(mu))}

def noisy(setup):
    return means(setup, noise=1)

def two(setup):
    return means(setup, count=2)

def twice(setup):
    return 2 * list(means(setup))

def errors(setup):
    random = np.random.default_rng(setup.seed)
    return [
        {"n": n, "seed": seed, "error": random.chisquare(200) / n, "spare": [1, 2]}
        for n in (10, 40, 160, 640) for seed in range(8)
    ]

def refilled(setup):
    x = [1.0, 1.0]
    for x[0] in (100.0, 1.0):
        yield {"x": x, "H": 7}

def tiny(setup):
    return [{"x": [1e-14], "mu": [-5e-14]}, {"x": [1.0], "mu": [1.0]}]

def rare(setup):
    return [{"seed": seed, "x": np.array([False]), "mu": [0.01]} for seed in range(12)]

def rounded(setup):
    random = np.random.default_rng(0)
    X, y = 1000 * random.normal(size=(6, 3)), 1000 * random.normal(size=6)
    Q = np.linalg.qr(X.T @ X)[0]
    yield {"X": X, "y": y, "w": np.linalg.lstsq(X, y)[0], "Q": Q, "G": X @ X.T}

def nothing(setup):
    return 3

def broken(setup):
    return 1 / 0
"""
SYSTEM = {"let": ["A: pd(d)", "x, b: vector(d)"], "experiment": "solved"}
FIT = ["X: matrix(n, d)", "y: vector(n)", "w: vector(d)"]
MEANS = {"let": ["x, mu: vector(d)"], "experiment": "means", "measured": ["x"]}


@pytest.fixture
def module(tmp_path):
    (tmp_path / "runs.py").write_text(MODULE)
    return tmp_path / "runs.py"


@pytest.fixture
def verdict(claim_file, module):
    return lambda *claim, **keys: (
        icl_verify.check(claim_file(*claim, **keys), experiments=module)[0].verdict
    )


@pytest.mark.parametrize(
    ("holds", "keys", "expected"),
    [
        ("x == inv(A) b", {"tolerance": 1e-9}, "pass"),
        ("x == 1.001 inv(A) b", {"tolerance": 1e-6}, "fail"),
        ("x == 1.001 inv(A) b", {}, "pass"),
        ("A x - b == 0", {"tolerance": 1e-9}, "pass"),
        ("A x - b/2 == 0", {}, "fail"),
        ("x' b > 0, A >> eye(d)", {}, "pass"),
        ("x' b < 0, A >> 0", {}, "fail"),
        ("x' b > 0, A << eye(d)", {}, "fail"),
        ("x[i] == (inv(A) b)[i] for i in 1..d", {}, "pass"),
        ("x' b < x' A x", {}, "inconclusive"),
        ("log(-x' b) <= tr(A)", {}, "inconclusive"),
    ],
)
def test_exact_rows(verdict, holds, keys, expected):
    assert verdict(holds, **SYSTEM, **keys) == expected


def test_a_conclusion_with_nothing_measured_in_it_needs_no_variance(verdict):
    claims = (f"x == mu, norm(mu) <= {bound}" for bound in (4, 2))
    assert [verdict(holds, **MEANS) for holds in claims] == ["pass", "fail"]


def test_only_rows_inside_the_hypotheses_count(verdict):
    one_by_one = "x == b/A[1, 1]"
    assert [verdict(one_by_one, x, **SYSTEM) for x in ("d == 1", "d <= 2", "d > 9")] == [
        "pass",
        "fail",
        "inconclusive",
    ]


@pytest.mark.parametrize(
    ("holds", "experiment", "expected"),
    [
        ("x == mu", "means", "pass"),
        ("x == 1.15 mu", "means", "fail"),
        ("x <= mu", "means", "pass"),
        ("x == mu", "noisy", "inconclusive"),
        ("x == 2 mu", "two", "inconclusive"),
        ("x == mu", "rare", "inconclusive"),
    ],
)
def test_repeats(verdict, holds, experiment, expected):
    assert verdict(holds, **MEANS | {"experiment": experiment}) == expected


@pytest.mark.parametrize(
    ("holds", "let", "experiment", "expected"),
    [
        ("norm(x) <= 3", ["x: vector(d)"], "refilled", "fail"),
        ("x == mu", ["x, mu: vector(d)"], "tiny", "fail"),
        ("norm(X' X w - X' y) <= 0", FIT, "rounded", "pass"),
        ("norm(X w - y) <= 0", FIT, "rounded", "fail"),
        ("Q Q' == eye(d)", ["Q: orthogonal(d)"], "rounded", "pass"),
        ("rank(G) <= 3", ["G: psd(n)"], "rounded", "inconclusive"),
    ],
)
def test_rows_are_taken_as_they_came_and_as_the_floats_that_they_are(
    verdict, holds, let, experiment, expected
):
    assert verdict(holds, let=let, experiment=experiment) == expected


def test_a_value_that_would_be_ignored_is_refused(verdict):
    with pytest.raises(InputError, match="H has a value already"):
        verdict("H <= 10", let=["x: vector(d)", "H = x' x"], experiment="refilled")
    with pytest.raises(InputError, match="error is defined in let, and is a column"):
        verdict("error <= 1/n", let=["error = 0"], experiment="errors")


def test_single_numbers_are_judged_as_a_table(verdict):
    rates = ("error <~ 1/n", "error <~ 1/n^2")
    assert [verdict(holds, experiment="errors") for holds in rates] == ["pass", "fail"]


def test_an_experiment_runs_once_for_a_claim_and_its_repair(claim_file, module):
    path = claim_file("x == A b", **SYSTEM, corrected={"holds": "A x == b"})
    (report,) = icl_verify.check(path, experiments=module)
    assert (report.verdict, report.corrected.verdict) == ("fail", "pass")
    assert report.provenance.command.endswith(f"--experiments {module}")


def test_a_claim_file_alone_runs_nothing(claim_file, tmp_path, run):
    (tmp_path / "solved.py").write_text("raise SystemExit(9)")
    status, _, err = run("check", claim_file("A x == b", **SYSTEM))
    assert (status, "--experiments FILE.py" in err) == (2, True)


@pytest.mark.parametrize(
    ("holds", "keys", "message"),
    [
        ("x == mu", {"experiment": "getcwd"}, "defines no function 'getcwd'"),
        ("x == mu", {"experiment": "mean"}, "Did you mean 'means'"),
        ("x == mu", {"experiment": "nothing"}, "must return rows"),
        ("x == mu", {"experiment": "broken"}, r"runs.py, line \d+ raised ZeroDivisionError"),
        ("x == mu", {"experiment": "twice"}, "repeats a seed"),
        ("x == mu", {"measured": []}, "Name what varies"),
        ("x == c mu", {}, "Row 1: It has no value for c"),
        ("norm(x) <~ norm(mu)", {}, "single numbers"),
        ("x == mu", {"unit": "run"}, "unit has no effect"),
        ("x == mu", {"data": "runs.csv"}, "Keep one"),
    ],
)
def test_a_mistake_is_named(verdict, holds, keys, message):
    with pytest.raises(InputError, match=message):
        verdict(holds, **MEANS | keys)


def test_a_module_that_no_claim_needs_is_refused(verdict):
    with pytest.raises(InputError, match="No claim"):
        verdict("a <= a")
