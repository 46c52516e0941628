"""The solver's process. Whatever happens to it, no claim gets a verdict that it did not earn."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import icl_verify
from icl_verify.verify.exact import pointwise, settling, solver
from icl_verify.verify.exact.isolation import StoppedError, isolated
from icl_verify.verify.exact.prove import Budget, Proof, smt

# The claims alternate between true and false, so that a swapped answer shows.
PROGRAM = """
import multiprocessing, sympy, icl_verify
from icl_verify.theory import AtMost, Statement

def verdict(k):
    x = sympy.Symbol("x", real=True)
    claim = AtMost(2 * k * x, x**2 + k**2 - k % 2)
    return str(icl_verify.judge(Statement(label=str(k), title="", claim=claim)).verdict)

print(verdict(0))
"""
FORKING = """
pool = multiprocessing.get_context("fork").Pool(2)
print(*pool.map(verdict, range(1, 7), 1))
pool.close()
pool.join()
print(verdict(7))
"""


def output_of(folder, program, *options):
    (folder / "program.py").write_text(program)
    line = [sys.executable, *options, "program.py"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_each_claim_of_a_forked_pool_gets_its_own_verdict(tmp_path):
    assert output_of(tmp_path, PROGRAM + FORKING) == ["pass", "fail"] * 4


@pytest.mark.parametrize("tool", ["coverage run", "cProfile -o profile"])
@pytest.mark.slow
def test_it_runs_under_a_tracer(tmp_path, tool):
    assert output_of(tmp_path, PROGRAM + "print(verdict(1))", "-m", *tool.split()) == [
        "pass",
        "fail",
    ]


def test_a_users_file_named_like_a_library_does_not_reach_it(tmp_path):
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    assert output_of(tmp_path, PROGRAM, "-P") == ["pass"]


def test_each_claim_of_many_threads_gets_its_own_verdict(capsys):
    exec(PROGRAM, names := {})
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(names["verdict"], range(8))) == ["pass", "fail"] * 4


def test_a_call_that_hangs_inside_c_code_is_stopped():
    before = isolated(30, "os:getpid")
    with pytest.raises(StoppedError, match="--time-limit"):
        isolated(0.2, "builtins:pow", 9, 9**12)
    assert isolated(30, "os:getpid") != before


def test_a_killed_solver_gives_no_verdict_and_the_next_claim_gets_one(judged):
    process = isolated(30, "os:getpid")
    # Stopped, it cannot answer before it is killed.
    os.kill(process, signal.SIGSTOP)
    killer = threading.Timer(0.3, os.kill, (process, signal.SIGKILL))
    killer.start()
    assert judged("x^2 <= x").verdict == "fail"  # it had not begun, so another process took over
    killer.join()

    def killed_at_work(seconds, function, *arguments):
        return isolated(seconds, "signal:raise_signal", signal.SIGKILL)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solver, "isolated", killed_at_work)
        report = judged("x^2 <= x")
    assert (report.verdict, "was killed" in report.headline) == ("inconclusive", True)
    assert judged("x^2 <= x").verdict == "fail"


def test_importing_does_not_count_against_the_time_limit(tmp_path):
    (tmp_path / "slow.py").write_text("import time\ntime.sleep(1)\ndef answer(): return 42")
    program = "from icl_verify.verify.exact.isolation import *\nprint(isolated(0.5, 'slow:answer'))"
    assert output_of(tmp_path, program) == ["42"]


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.setattr(solver, "isolated", lambda _, name, *rest: settling.settle(*rest))


@pytest.mark.usefixtures("in_this_process")
def test_a_stalled_z3_turns_a_search_that_found_nothing_into_no_pass(judged, monkeypatch):
    claim = "Gamma(x + y)^2 <= Gamma(2x) Gamma(2y)", "x, y > 0"
    assert judged(*claim).verdict == "pass"
    monkeypatch.setattr(settling, "Budget", lambda seconds: Budget(seconds, has_stalled=True))
    assert "z3 stalled" in judged(*claim).headline


@pytest.mark.usefixtures("in_this_process")
def test_a_longer_time_limit_reaches_z3(claim_file, monkeypatch):
    given, real = [], smt.z3.Solver.set
    monkeypatch.setattr(smt.z3.Solver, "set", lambda own, **x: given.append(x) or real(own, **x))

    def most(seconds):
        given.clear()
        icl_verify.check(claim_file("|a + b| <= |a| + |b|"), time_limit=seconds)
        return [max(options.get(name, 0) for options in given) for name in ("rlimit", "timeout")]

    assert most(200) == [10 * value for value in most(20)]


@pytest.mark.usefixtures("in_this_process")
def test_a_false_proof_is_an_internal_error_that_spares_the_other_claims(
    run, tmp_path, monkeypatch
):
    real = pointwise.search

    def blind_at_first(*arguments, is_brief, **options):
        return real(*arguments, **options) if is_brief else pointwise.Search(tests=1000)

    monkeypatch.setattr(pointwise, "search", blind_at_first)
    monkeypatch.setattr(pointwise, "proof_of", lambda *_: Proof(None, "Trust me."))
    (tmp_path / "c.toml").write_text('[[claim]]\nholds = "x <= x^2"\n[[claim]]\nholds = "0 <= x^2"')
    status, out, _ = run("check --json", tmp_path / "c.toml")
    broken, sound = json.loads(out)
    assert (status, broken["verdict"], sound["verdict"]) == (4, "inconclusive", "pass")
    assert "proved, and yet it breaks" in broken["headline"]
