"""The one runner: what it stores, what it reuses, and that the place of a run changes nothing."""

import importlib
import json
import logging
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

import icl_verify
from icl_verify.processes.crew import usable_cores
from icl_verify.simulate.common.spectra import ContextSpectrum
from icl_verify.simulate.execution.jobs import Job
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.execution.store import Store
from icl_verify.simulate.papers.he_xing.linear_class import LinearComplexity

SMALL = LinearComplexity(m=16, t=12, r=1, d=3, contexts=3, seeds=3)
LEMMA = "proposition C.1 --json --set seeds=3 --set contexts=10"
MODULE = """
from dataclasses import dataclass
from pathlib import Path
import numpy as np
from sympy import symbols
from icl_verify.checks import Sweep, sweep_trial
from icl_verify.theory import AtMostOrder, Statement
from {helper} import POWER

n, error = symbols("n error", positive=True)
RATE = Statement(label="rate", title="", claim=AtMostOrder(error, 1 / n))

@dataclass(frozen=True)
class Errors:
    stored = {stored}
    n: int

    def run(self, lab):
        with open({log!r}, "a") as log:
            log.write("x")
        return dict(error=np.random.default_rng(self.n).uniform(1, 2, 20) / self.n**POWER)

def check(statement, setup):
    sweep = Sweep(name="n", variable=n, grid=(64, 512, 4096), others=dict())
    setup.lab.run_all([Errors(size) for size in sweep.grid], "")
    yield sweep_trial(statement, sweep, lambda at: setup.lab.run(Errors(int(at[n])))["error"])

CHECKS = dict(rate=check)
"""


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("ICL_VERIFY_STORE", str(tmp_path / "store"))
    return Store(tmp_path / "store")


@pytest.fixture
def module(tmp_path):
    """Writes a user's module, and the one that it imports. Each run adds a letter to the log."""
    helper, log = f"law_{tmp_path.name}", tmp_path / "log"

    def write(*, stored, power=1):
        (tmp_path / f"{helper}.py").write_text(f"POWER = {power}")
        text = MODULE.format(helper=helper, stored=stored, log=str(log))
        (tmp_path / "mine.py").write_text(text)
        return tmp_path / "mine.py"

    write.runs = lambda: len(log.read_text())
    return write


@pytest.fixture
def scheduler():
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    local["threads_per_worker"] = 1
    with LocalCluster(n_workers=1, silence_logs=logging.CRITICAL, **local) as cluster:
        yield cluster.scheduler_address


def findings(outcome):
    return json.loads(outcome.out)["findings"]


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], strict=True)


def test_a_second_judgement_takes_the_stored_numbers_unless_fresh(run, monkeypatch):
    first = findings(run(f"{LEMMA} --jobs 1"))
    monkeypatch.setattr(Job, "perform", None)
    assert findings(run(f"{LEMMA} --jobs 1")) == first
    assert run(f"{LEMMA} --jobs 1 --fresh").status == 4


@pytest.mark.slow
@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_workers_and_a_cluster_give_the_findings_of_one_process(
    run, monkeypatch, scheduler, module
):
    alone = findings(run(f"{LEMMA} --jobs 1"))
    assert findings(run(f"{LEMMA} --fresh --jobs 2")) == alone
    # Only another process can still do the work.
    monkeypatch.setattr(Job, "perform", None)
    assert findings(run(f"{LEMMA} --fresh --scheduler {scheduler}")) == alone
    assert run(f"check --scheduler {scheduler}", module(stored=True)).status == 0


@pytest.mark.parametrize(("stored", "runs"), [(False, 6), (True, 3)])
def test_a_users_experiment_is_stored_only_if_it_asks(run, module, store, stored, runs):
    path = module(stored=stored)
    assert [run("check --jobs 1", path).status for _ in range(2)] == [0, 0]
    assert (module.runs(), len(store.files())) == (runs, 3 * stored)


@pytest.mark.slow
def test_an_edit_to_an_imported_module_is_never_answered_from_the_store(module):
    def status(power):
        line = [sys.executable, "-B", "-m", "icl_verify", "check", module(stored=True, power=power)]
        return subprocess.run(line, capture_output=True, check=False).returncode

    assert (status(1), status(0)) == (0, 1)


def test_the_callers_torch_settings_reach_no_result():
    experiments = [SMALL, ContextSpectrum(t=12, d=3, contexts=5)]
    expected = Runner("cpu").run_all(experiments, "")
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"):
            found = Runner("cpu").run_all(experiments, "")
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    for results in zip(expected, found, strict=True):
        assert_same(*results)


def test_python_writes_nothing_unless_it_is_given_a_store(module, store, tmp_path):
    path = module(stored=True)
    assert icl_verify.check(path)[0].verdict == "pass"
    assert not store.folder.exists()
    icl_verify.check(path, store=tmp_path / "asked")
    assert len(os.listdir(tmp_path / "asked")) == 3


def test_a_store_that_cannot_be_used_costs_a_warning_and_not_the_verdict(run, module, store):
    store.folder.touch()
    status, _, err = run("check --jobs 1", module(stored=True))
    assert (status, err.count("Going on without it")) == (0, 1)


def test_arrays_come_back_from_the_store_as_they_went_in(run, store):
    made = Runner("cpu", store=store.folder).run(SMALL)
    later = Runner("cpu", store=store.folder)
    assert_same(later.run(SMALL), made)
    assert later.reused == {SMALL}
    assert json.loads(run("store list --json").out) == []
    (entry,) = json.loads(run("store list --json --all").out)
    assert entry["result"] == {name: array.tolist() for name, array in made.items()}


@dataclass(frozen=True)
class Opaque:
    stored = True
    field: object
    result: object = None

    def run(self, lab):
        return self.result


@pytest.mark.parametrize(
    ("experiment", "cause"),
    [(Opaque(print), "Opaque.field is a"), (Opaque(1, "words"), "arrays of numbers")],
)
def test_what_cannot_be_stored_is_refused(store, experiment, cause):
    with pytest.raises(icl_verify.InputError, match=cause):
        Runner("cpu", store=store.folder).run(experiment)


def test_an_entry_in_format_2_opens(run, store):
    shutil.copytree(Path(__file__).parents[1] / "saved" / "store-2", store.folder)
    (entry,) = json.loads(run("store list --json --all").out)
    assert (entry["run"]["t"], entry["made"]["experiment"]) == (1, "Sample")
    assert entry["result"] == {"values": [[1.5, -2.0]], "lost": None}


def test_classes_of_one_name_in_two_modules_keep_their_own_results(store, tmp_path, monkeypatch):
    (package := tmp_path / "twins").mkdir()
    (package / "__init__.py").write_text("from . import first, second")
    for value, name in enumerate(("first", "second")):
        (package / f"{name}.py").write_text(
            "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass Run:\n"
            f"    stored = True\n    def run(self, lab): return dict(x={value})"
        )
    monkeypatch.syspath_prepend(tmp_path)
    twins = importlib.import_module("twins")
    runs = (Runner("cpu", store=store.folder).run(x.Run()) for x in (twins.first, twins.second))
    assert [result["x"] for result in runs] == [0, 1]


def test_a_class_that_a_function_made_is_not_stored(store):
    def made(value):
        @dataclass(frozen=True)
        class Run:
            stored = True

            def run(self, lab):
                return {"x": value}

        return Run()

    assert [Runner("cpu", store=store.folder).run(made(x))["x"] for x in (1, 2)] == [1, 2]
