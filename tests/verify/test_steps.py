"""Searches and solvers' steps: when a later run takes them, and where they may run."""

import json
import math
import os
import subprocess
import sys

import pytest
from sympy import Dummy, Float, Function, Symbol

import icl_verify
from icl_verify.processes.crew import usable_cores
from icl_verify.simulate.execution.store import Store
from icl_verify.verify import Finding, steps
from icl_verify.verify.exact import solver
from icl_verify.verify.exact.isolation import StoppedError
from icl_verify.verify.lemmas import proofs, searching
from icl_verify.verify.render.data import to_data
from icl_verify.verify.results.finding import Basis, Effect, Mark, Table, Verdict, Witness
from icl_verify.verify.results.rules import Trial, doubt
from icl_verify.verify.steps.encoding import decoded, encoded
from icl_verify.verify.steps.keys import key_of

LEMMA = {"holds": "norm(x, 1) <= 1.2 norm(x)", "let": ["x: vector(d)"]}
FORMULA = {"holds": "x^2 <= x", "where": ["x > 0"]}


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("ICL_VERIFY_STORE", str(tmp_path / "store"))
    return Store(tmp_path / "store")


@pytest.fixture
def work(monkeypatch):
    """A letter for each search and each call of the solver."""
    done = []
    for module, name in ((searching, "findings_on"), (solver, "isolated")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *x, real=real: done.append("x") or real(*x))
    return done


def findings(store, keys, **options):
    return icl_verify.judge(icl_verify.claim(**keys), store=store.folder, **options).findings


@pytest.mark.parametrize("keys", [LEMMA, FORMULA], ids=["search", "solver"])
def test_a_second_run_takes_the_step_unless_something_went_into_it_otherwise(
    store, work, keys, monkeypatch
):
    first = findings(store, keys)
    assert (first[0].verdict, findings(store, keys), len(work)) == ("fail", first, 1)
    others = [{"seed": 1}, {"time_limit": 9}, {"fresh": True}]
    assert all(findings(store, keys, **x)[0].verdict == "fail" for x in others)
    monkeypatch.setattr(steps, "revision", lambda: "other code")
    findings(store, keys)
    assert len(work) == 5


def test_a_stored_step_never_answers_for_an_edited_claim(store):
    edits = [{}, {"where": ["0 < x < 1"]}, {"where": ["0 < x < 1"], "holds": "x^2 < x/2"}]
    assert [findings(store, FORMULA | x)[0].verdict for x in edits] == ["fail", "pass", "fail"]
    edits = [{}, {"where": ["d <= 1"]}, {"where": ["d <= 1"], "holds": "norm(x, 1) <= norm(x)/2"}]
    assert [findings(store, LEMMA | x)[0].verdict for x in edits] == ["fail", "pass", "fail"]


def test_what_the_clock_or_a_crash_had_a_part_in_is_not_kept(store, monkeypatch):
    def stopped(*_):
        raise StoppedError("was stopped")

    monkeypatch.setattr(solver, "isolated", stopped)
    assert findings(store, FORMULA)[0].verdict == "inconclusive"
    real = proofs.asked
    monkeypatch.setattr(proofs, "asked", lambda *_: real(0.01, "time:sleep", 9))
    true = {"holds": "0 <= norm(x)", "let": ["x: vector(2)"]}
    assert findings(store, true, time_limit=2)[0].basis == "measured"
    monkeypatch.setattr(searching, "_each", None)
    assert findings(store, LEMMA)[0].marks == ("internal error",)
    assert store.steps.files() == []


def test_a_damaged_step_is_named_and_taken_again_and_clear_deletes_steps(run, claim_file, store):
    path = claim_file("x^2 <= x")
    first = run("check", path)
    (file,) = store.steps.files()
    file.write_text(file.read_text().replace('"fail"', '"pass"'))
    status, _, err = run("check", path)
    assert (first.status, status, file.name in err) == (1, 1, True)
    assert (run("check", path).err, json.loads(run("store list --json --all").out)) == ("", [])
    assert ("Deleted 1" in run("store clear --yes").out, store.steps.files()) == (True, [])


def test_findings_come_back_exactly():
    point = Witness(witness={"x": [[1, 0.1]], "n": 3}, lhs=math.inf, rhs=-math.inf)
    broken = Finding(name="", verdict=Verdict.FAIL, basis=Basis.COUNTEREXAMPLE, evidence=point)
    unsure = doubt("∑", marks=(Mark.TIGHT,), evidence=Effect(estimate=1, interval=(0, 2), scale=""))
    found = (
        [[Trial(1e-300, broken, unsure), Table(title="", columns=("a",), rows=((1.5,),))]],
        "cpu",
    )
    assert repr(decoded(json.loads(json.dumps(encoded(found), allow_nan=False)))) == repr(found)


def test_a_key_tells_apart_all_that_differs_and_nothing_else():
    x, first, second = Symbol("x"), Dummy("i"), Dummy("i")
    different = [x, Symbol("x", positive=True), "x", [x], 1, 1.0, True, Float(1), Float(1, 30)]
    different += [(first, second), (first, first), Function("f")(x), Function("f", real=True)(x)]
    assert len({key_of(each) for each in different} - {None}) == len(different)
    assert key_of((first, second)) == key_of((second, first))
    lemmas = [icl_verify.claim(**LEMMA).lemma for _ in range(2)]
    assert key_of(lemmas[0]) == key_of(lemmas[1]) is not None

    class own(Function):
        """Its rules lie in code that no key sees."""

    assert key_of(own(x)) is None


CLAIMS = """
[[claim]]
name = "a [bold]"
let = ["x: vector(d)"]
holds = "norm(x, 1) <= 2 norm(x)"
[[claim]]
let = ["x[1..n] ~ normal(0, 1)"]
holds = "E[max(x)] <= sqrt(log(n))"
[[claim]]
let = ["A, B: psd(d)"]
holds = "norm(A B) <= norm(A) norm(B)"
[[claim]]
holds = "2 a b <= a^2 + b^2"
"""


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_side_by_side_they_get_the_findings_of_one_process_and_tell_each_as_it_comes(tmp_path):
    (path := tmp_path / "c.toml").write_text(CLAIMS)
    lines = []
    alone, together = (
        icl_verify.check(path, time_limit=10, jobs=jobs, on_finding=lines.append) for jobs in (1, 2)
    )
    assert [x.verdict for x in alone] == ["fail", "fail", "pass", "pass"]
    assert to_data([x.findings for x in alone]) == to_data([x.findings for x in together])
    assert all(lines.count(report.headline) == 2 for report in alone)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_shows_findings_before_the_report_and_as_plain_text(tmp_path, store):
    (path := tmp_path / "c.toml").write_text(CLAIMS)
    ours, theirs = os.openpty()
    line = [sys.executable, "-m", "icl_verify", "check", path, "--jobs", "1", "--json"]
    terminal = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    with subprocess.Popen(line, stderr=theirs, stdout=subprocess.PIPE, env=terminal) as process:
        os.close(theirs)
        shown = b""
        while not (b"a [bold]" in shown and b"the left side is" in shown):
            shown += os.read(ours, 4096)
        was_working = process.poll() is None
        process.kill()
    os.close(ours)
    assert was_working
