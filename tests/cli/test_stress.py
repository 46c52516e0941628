"""Closed pipes, a lost cluster and huge sizes cost no result, and never look like a verdict."""

import os
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from icl_verify.simulate.execution.jobs import Job

COMMAND = [sys.executable, "-m", "icl_verify"]
TINY = "--set t=4,6 --set seeds=3 --set width=8 --set steps=5 --set m=20 --set validation=30"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ICL_VERIFY_STORE", str(tmp_path / "store"))


@contextmanager
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w", buffering=1) as stream:
        yield stream


def test_a_closed_pipe_does_not_cost_reproduce_its_files(run, monkeypatch):
    with closed_pipe() as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        status = run(f"reproduce figure-1 {TINY} --jobs 1 --html page.html").status
    assert (status, Path("page.html").exists()) == (141, True)
    assert sorted(x.suffix for x in Path("reproduction").iterdir()) == [".csv", ".pdf", ".png"]


def test_bad_input_keeps_its_status_when_nobody_reads_the_error():
    with closed_pipe() as stream:
        assert subprocess.run([*COMMAND, "no-such-command"], stderr=stream).returncode == 2


def test_a_warning_that_nobody_reads_leaves_the_verdict(run, monkeypatch):
    with closed_pipe() as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        status, out, _ = run("assumption D.1 --set steps=3")
    assert (status, "pass" in out.lower()) == (0, True)


@pytest.mark.parametrize("mode", [0o600, 0o775])
def test_a_file_that_is_written_over_keeps_its_mode(run, mode):
    (path := Path("rows.csv")).touch()
    path.chmod(mode)
    run("simulate sigma-min --set t=6 --set contexts=10 --csv rows.csv")
    assert (stat.S_IMODE(path.stat().st_mode), "median" in path.read_text()) == (mode, True)


@pytest.mark.parametrize(
    "line",
    [
        "simulate sigma-min --set t=6,1000000 --set d=1000 --set design=uniform",
        "simulate gap --set m=1000000 --set t=1000",
        "simulate gap --set width=8192",
        "simulate rademacher --set m=1000000 --set d=1000",
        "simulate rademacher --set class=transformer --set m=1000000 --set t=1000",
        "simulate single-index --set T2=10000000 --set m=4096",
        "simulate single-index --set learner=kernel --set N_star=16,65536",
        "simulate single-index --set learner=ideal --set r=32 --set d=32 --set P=6",
        "reproduce table-1 --set validation=10000000",
        "reproduce table-1 --set width=8192",
    ],
)
def test_sizes_that_cannot_fit_are_refused_before_they_run(run, monkeypatch, line):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=4e9))
    monkeypatch.setattr(Job, "perform", None)
    status, out, err = run(line)
    assert (status, out, "4.0 GB are free" in err, len(err.splitlines())) == (2, "", True, 1)


@pytest.mark.slow
def test_a_lost_scheduler_with_no_workers_says_both():
    pytest.importorskip("distributed", reason="needs the cluster extra")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = f"dask scheduler --host 127.0.0.1 --port {port} --dashboard-address 127.0.0.1:0"
    ask = f"simulate sigma-min --scheduler tcp://127.0.0.1:{port}"
    with subprocess.Popen([sys.executable, "-m", *serve.split()], stderr=subprocess.PIPE) as server:
        try:
            next(line for line in server.stderr if b"Scheduler at" in line)
            with subprocess.Popen([*COMMAND, *ask.split()], stderr=subprocess.PIPE) as command:
                first = command.stderr.readline()
                server.kill()
                rest = command.stderr.read().decode()
        finally:
            server.kill()
    assert b"has no workers" in first
    assert (command.returncode, len(rest.splitlines())) == (2, 2)
    assert rest.startswith("Error: The cluster lost a run")
