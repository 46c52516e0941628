"""`icl-verify reproduce` and `store`: the files, and that no finished run is ever lost."""

import csv
import errno
import json
import logging
import math
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from icl_verify.errors import InputError
from icl_verify.processes.crew import WORKERS, usable_cores
from icl_verify.simulate.common.variation import Variation
from icl_verify.simulate.execution import keeping, workers
from icl_verify.simulate.execution.runner import Runner
from icl_verify.simulate.execution.store import Entry, Store
from icl_verify.simulate.papers.he_xing.runs import Run
from icl_verify.verify.papers.he_xing import reproduction
from icl_verify.verify.papers.he_xing.gaps import Design

TINY = "--set t=4,6 --set seeds=3 --set width=8 --set steps=5 --set m=20 --set validation=30"
# Long enough to be caught midway.
LONGER = "reproduce figure-1 " + TINY.replace("steps=5", "steps=80")
COMMAND = [sys.executable, "-m", "icl_verify"]


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ICL_VERIFY_STORE", str(tmp_path / "store"))
    return Store(tmp_path / "store")


@pytest.fixture
def tiny(run, monkeypatch):
    """The figures take most of such a command's time, so they are drawn only on request."""

    def command(name="table-1", more="", is_drawn=False):
        with monkeypatch.context() as patch:
            if not is_drawn:
                patch.setattr("icl_verify.verify.render.figure.draw", lambda _: {})
            return run(f"reproduce {name} {TINY} --jobs 1 {more}")

    return command


def rows(folder="reproduction"):
    (file,) = Path(folder).glob("*.csv")
    return list(csv.DictReader(file.read_text().splitlines()))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The rows of LONGER, from one process and an empty store."""
    folder = tmp_path_factory.mktemp("undisturbed")
    environment = os.environ | {"ICL_VERIFY_STORE": str(folder / "store")}
    line = [*COMMAND, *LONGER.split(), "--jobs", "1", "--out", folder]
    subprocess.run(line, env=environment, check=True, capture_output=True)
    return rows(folder)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("model", ["block", "theorem"])
@pytest.mark.parametrize(
    ("name", "curves", "published", "tested"),
    [
        ("table-1", 3, "1.57±0.02", "rotary-gap"),
        ("figure-1", 2, "2.01±0.09", "encoding-gap"),
        ("figure-2", 4, "1.72±0.04", "attack-encoding-gap"),
        ("figure-3", 3, "2.84±", "gap-falls"),
    ],
)
def test_ours_stands_beside_the_published(tiny, model, name, curves, published, tested):
    status, out, _ = tiny(name, f"--model {model}", is_drawn=model == "block")
    assert (status, published in out, tested in out) == (0, True, True)
    assert max(map(len, out.splitlines())) <= 80
    assert "…" not in out
    found = rows()
    assert len(found) == curves * 2 * 3
    first = [float(each["gap"]) for each in found[:: 2 * curves]]
    assert f"{sum(first) / 3:.2f}±" in out
    for each in found:
        assert float(each["gap"]) == float(each["val_loss"]) - float(each["train_loss"])
    if model == "block":
        stem = Path("reproduction") / f"{name}-{model}-quick"
        assert stem.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
        assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_a_diverged_run_is_reported_and_passes_nothing(tiny, monkeypatch):
    monkeypatch.setattr(
        "icl_verify.simulate.papers.he_xing.runs.risk", lambda *args, **kwargs: math.inf
    )
    for reused in (0, 12):
        words = " ".join(tiny("figure-1").out.split())
        assert f" {reused} of 12 results came" in words
        assert ("12 of 12 runs diverged" in words, " pass" in words) == (True, False)


def test_a_result_that_is_no_number_survives_the_store(store):
    store.put(Entry({"t": 6}, {"gap": math.inf}, {}))
    assert store.get({"t": 6}).result["gap"] == math.inf


def test_t_counts_the_query_and_lengths_are_paired():
    short, long = (Run(model="block", encoding="none", t=t, validation=5) for t in (4, 9))
    assert short.prompts("training").tokens.shape == (1, 309, 4, 6)
    for purpose in ("training", "validation"):
        assert torch.allclose(
            *(each.prompts(purpose).tokens[:, :, :3] for each in (short, long)), atol=1e-6
        )
    assert torch.allclose(
        *(each.prompts("validation").targets for each in (short, long)), atol=1e-6
    )


@pytest.mark.parametrize(("data", "same"), [("fresh", False), ("shared", True)])
def test_seeds_share_their_data_only_if_asked(data, same):
    first, second = (Run(model="block", encoding="none", t=4, data=data, repeat=n) for n in (0, 1))
    assert first.prompts("training").tokens.equal(second.prompts("training").tokens) == same


def test_a_result_does_not_depend_on_the_attacks_beside_it():
    sizes = {
        "model": "block",
        "encoding": "rotary",
        "t": 4,
        "width": 8,
        "steps": 3,
        "validation": 9,
    }
    clean, attacked = (Run(**sizes, eps=eps) for eps in (0, 0.3))
    together = Runner("cpu").run_all([clean, attacked], "")
    assert together == [Runner("cpu").run(run) for run in (clean, attacked)]
    assert together[1]["gap"] > together[0]["gap"]


def test_a_second_command_reuses_the_runs_and_says_so(tiny, monkeypatch):
    assert "0 of 18 results came" in " ".join(tiny().out.split())
    before = rows()
    monkeypatch.setattr(Run, "prepare", None)
    assert "18 of 18 results came" in " ".join(tiny().out.split())
    assert rows() == before
    assert "12 of 12 results came" in " ".join(tiny("figure-1").out.split())


@pytest.mark.parametrize(
    "change", ["--fresh", "--seed 1", "--model theorem", "--set rate=0.01", "--set data=shared"]
)
def test_nothing_is_reused_that_could_differ(tiny, change):
    tiny("figure-1")
    assert " 0 of 12 results came" in " ".join(tiny("figure-1", change).out.split())


@pytest.mark.parametrize(
    "damage",
    [
        lambda text, other: text[:40],
        lambda text, other: "",
        lambda text, other: "[1]",
        lambda text, other: text.replace('"gap": ', '"gap": 1'),
        lambda text, other: other,
    ],
    ids=["cut short", "empty", "no entry", "a changed number", "another run's"],
)
def test_a_damaged_entry_is_named_and_computed_again(run, tiny, store, damage):
    tiny("figure-1")
    before, (victim, other, *_) = rows(), store.files()
    victim.write_text(damage(victim.read_text(), other.read_text()))
    assert victim.name in run("store list").err
    status, out, err = tiny("figure-1")
    assert (status, victim.name in err, "11 of 12" in " ".join(out.split())) == (0, True, True)
    assert (rows(), store.contents()[1]) == (before, [])


def test_an_entry_in_format_1_still_opens(run, store):
    shutil.copytree(Path(__file__).parents[1] / "saved" / "store-1", store.folder)
    (entry,) = json.loads(run("store list --json").out)
    assert entry["run"]["width"] == 8
    assert entry["result"]["gap"] == -0.3028067350387573
    (row,) = csv.DictReader(run("store export").out.splitlines())
    assert (row["gap"], row["revision"]) == ("-0.3028067350387573", "1")
    assert "width=8" in run("store list").out


def test_an_entry_from_a_later_version_is_left_alone(tiny, store, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("icl_verify.simulate.execution.store.FORMAT", 3)
        tiny("figure-1")
    before = [each.read_bytes() for each in store.files()]
    status, _, err = tiny("figure-1")
    assert (status, "Upgrade" in err) == (2, True)
    assert [each.read_bytes() for each in store.files()] == before


def test_list_export_move_and_clear(run, tiny, store, monkeypatch):
    assert (run("store list").status, run("store export").status) == (0, 2)
    tiny("figure-1")
    moved = store.folder.rename(store.folder.with_name("moved"))
    monkeypatch.setenv("ICL_VERIFY_STORE", str(moved))
    assert run("store path").out.strip() == str(moved)
    assert "12 results" in run("store list").out
    exported = csv.DictReader(run("store export").out.splitlines())
    assert sorted(each["gap"] for each in exported) == sorted(each["gap"] for each in rows())
    (moved / "notes.json").write_text("mine")
    monkeypatch.setattr("click.confirm", lambda *args, **kwargs: False)
    assert "Nothing was deleted" in run("store clear").out
    assert "Deleted 12" in run("store clear --yes").out
    assert [each.name for each in moved.iterdir()] == ["notes.json"]


def test_a_full_disk_gives_a_clear_error_and_harms_nothing(tiny, store, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    tiny("figure-1")
    before = {each: each.read_bytes() for each in store.folder.iterdir()}
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        for more in ("", "--fresh"):
            status, _, err = tiny("table-1", more)
            assert (status, "No space left" in err, len(err.splitlines())) == (2, True, 2)
    assert {each: each.read_bytes() for each in store.folder.iterdir()} == before
    assert "12 of 18 results came" in " ".join(tiny().out.split())


@pytest.fixture
def every_model_is_kept(monkeypatch):
    monkeypatch.setattr(keeping, "_WORTH_KEEPING_SECONDS", 0)
    monkeypatch.setattr(keeping, "_BYTES_LEFT_FREE", 0)


@pytest.mark.parametrize("model", ["block", "theorem"])
def test_a_new_attack_takes_the_kept_models(tiny, store, monkeypatch, every_model_is_kept, model):
    attacked = f"--model {model} --set eps=0.3 --set attack_steps=3"
    tiny("table-1", f"{attacked} --out trained")
    store.clear()
    assert len(store.weights.files()) == 18
    monkeypatch.setattr(Run, "prepare", lambda *args: 1 / 0)
    assert tiny("table-1", f"{attacked} --out kept").status == 0
    assert rows("kept") == rows("trained")
    assert tiny("table-1", f"--model {model} --set eps=0.1 --set attack_steps=2").status == 0
    run = Run(model=model, encoding="none", t=4, m=20, width=8, steps=5, validation=7)
    run = replace(run, rate=float(rows()[0]["rate"]))
    assert Runner("cpu", store=store.folder).run(run)["steps_taken"] == 5
    for other, fresh in [(run, True), (replace(run, stop="settled"), False)]:
        with pytest.raises(ZeroDivisionError):
            Runner("cpu", store=store.folder, fresh=fresh).run(other)


def test_a_damaged_model_is_trained_again_and_models_can_be_deleted_alone(
    run, tiny, store, every_model_is_kept
):
    tiny("figure-1")
    before, victim = rows(), store.weights.files()[0]
    victim.write_text(victim.read_text()[:-50])
    store.clear()
    assert (tiny("figure-1").status, rows(), store.weights.contents()[1]) == (0, before, [])
    assert "Trained models take" in run("store list").out
    assert "Deleted 12 models" in run("store clear --weights --yes").out
    assert (len(store.files()), store.weights.files()) == (12, [])


def test_models_leave_the_last_of_a_disk_to_results(tiny, store, monkeypatch, every_model_is_kept):
    monkeypatch.setattr(keeping, "_BYTES_LEFT_FREE", math.inf)
    assert (tiny("figure-1").status, len(store.files()), store.weights.files()) == (0, 12, [])


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        ({}, [], ["authors' experiment"]),
        ({"validation": 5, "data": "shared", "stop": "settled"}, [], ["authors' experiment"]),
        ({"steps": 800}, ["steps is 800, not 3000", "stop=settled"], ["--preset", "directions"]),
        ({"width": 8, "m": 9}, ["m is 9, not 309; width is 8, not 1024", "directions"], ["rate"]),
        ({"variation": Variation(noise=0.5)}, ["noise is 0.5, not 0"], ["width"]),
        ({"model": "theorem"}, ["model is theorem, not block"], ["width"]),
    ],
)
def test_the_advice_names_what_differs(changes, said, unsaid):
    run = replace(Run(model="block", encoding="none", t=0), **changes)
    advice = " ".join(reproduction._advice(Design(run=run, series=[], seeds=4)))
    assert [x for x in said + unsaid if x in advice] == said


def test_a_run_that_never_settles_takes_every_step_and_says_so(tiny):
    words = " ".join(tiny("figure-1", "--set stop=settled").out.split())
    assert "12 of the runs took them all" in words
    assert {(each["stop"], each["steps_taken"]) for each in rows()} == {("settled", "5")}


def test_bfloat16_needs_a_processor_that_has_it(tiny, monkeypatch):
    offered = {"avx512_bf16": False}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: offered)
    coarse = "--set products=bfloat16 --device cpu"
    status, _, err = tiny("figure-1", coarse)
    assert (status, "Leave out products=bfloat16" in err) == (2, True)
    assert "Unused: products" in tiny("figure-1", f"{coarse} --model theorem --out unused").err
    offered["avx512_bf16"] = True
    assert "with bfloat16 products" in " ".join(tiny("figure-1", coarse).out.split())
    tiny("figure-1", "--device cpu --out plain")
    found, plain = ([float(x["gap"]) for x in rows(name)] for name in ("reproduction", "plain"))
    assert plain != found == pytest.approx(plain, abs=0.005)


def test_a_long_sweep_says_how_long_before_it_starts(run, monkeypatch):
    monkeypatch.setattr(Run, "seconds_per_step", lambda *args: 0.01)
    monkeypatch.setattr(Run, "prepare", lambda *args: sys.exit())
    messages = []
    runs = [Run(model="block", encoding="none", t=t, validation=309, steps=6000) for t in (6, 7)]
    with pytest.raises(SystemExit):
        Runner("cpu", announce=messages.append).run_all(runs, "")
    (message,) = messages
    assert ("2 models" in message, "0:02:00" in message) == (True, True)


@pytest.mark.slow
def test_a_killed_sweep_resumes_to_the_same_result(run, store, undisturbed):
    with subprocess.Popen([*COMMAND, *LONGER.split(), "--jobs", "2"]) as process:
        wait_for(lambda: len(store.files()) >= 2)
        process.kill()
    kept = len(store.files())
    assert kept < len(undisturbed)
    status, out, _ = run(f"{LONGER} --jobs 1")
    assert (status, f"{kept} of 12 results came" in " ".join(out.split())) == (0, True)
    assert rows() == undisturbed


@pytest.mark.slow
def test_two_commands_share_one_store(store, undisturbed):
    lines = ([*COMMAND, *LONGER.split(), "--jobs", "1", "--out", name] for name in "ab")
    processes = [subprocess.Popen(each, stdout=subprocess.DEVNULL) for each in lines]
    assert [each.wait() for each in processes] == [0, 0]
    assert rows("a") == rows("b") == undisturbed
    assert (len(list(store.folder.iterdir())), store.contents()[1]) == (12, [])


def killing_a_worker(store, process_id):
    """A thread that kills one worker as soon as the first run is stored."""

    def kill():
        wait_for(store.files)
        os.kill(process_id(), signal.SIGKILL)
        thread.stored = len(store.files())

    thread = threading.Thread(target=kill)
    thread.start()
    return thread


@pytest.mark.slow
@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_local_processes_give_the_same_rows_even_if_one_dies(run, store, undisturbed):
    killer = killing_a_worker(store, lambda: WORKERS._working[0]._process.pid)
    status = run(f"{LONGER} --jobs 2").status
    killer.join()
    assert (status, killer.stored < 12, rows()) == (0, True, undisturbed)


def test_workers_that_keep_dying_end_in_a_clear_error():
    with pytest.raises(InputError, match="Lower --jobs"):
        list(workers.Local(2).results(os._exit, [1, 1]))


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_rows_even_if_a_worker_dies(run, store, undisturbed):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    local = {"silence_logs": logging.CRITICAL} | {
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        killer = killing_a_worker(store, lambda: cluster.workers[0].pid)
        status = run(f"{LONGER} --scheduler {cluster.scheduler_address}").status
        killer.join()
    assert (status, killer.stored < 12, rows()) == (0, True, undisturbed)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("reproduce table-2", "figure-3"),
        ("reproduce table-1 --set t=1", "between"),
        ("reproduce table-1 --set width=7", "even"),
        ("reproduce table-1 --set widht=8", "Did you mean width?"),
        ("reproduce table-1 --jobs 0", "--jobs"),
        ("reproduce table-1 --jobs 2 --scheduler tcp://127.0.0.1:1", "Leave out --jobs"),
        ("reproduce table-1 --scheduler nonsense://", "No Dask scheduler"),
        ("reproduce table-1 --out file/results", "is a file"),
    ],
)
def test_bad_input_is_refused_before_any_work(run, store, line, cause):
    Path("file").touch()
    status, out, err = run(line)
    assert (status, out, cause in err, store.files()) == (2, "", True, [])
    assert len(err.splitlines()) <= 2


def test_a_store_that_is_a_file_is_refused(tiny, store):
    store.folder.touch()
    status, _, err = tiny()
    assert (status, "ICL_VERIFY_STORE" in err) == (2, True)
