import csv
import json
import os
import secrets
from contextlib import nullcontext
from typing import NamedTuple

import pytest

import icl_verify
from icl_verify.cli import main
from icl_verify.verify import Referee


def pytest_xdist_setupnodes(specs):
    """Workers that each took every core would spend their time waiting for each other."""
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, os.cpu_count() // len(specs))))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a referee go to one worker, so that its experiments run once."""
    for item in items:
        if "fresh_referee" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(f"seed{item.callspec.params['fresh_referee']}"))
        elif "referee" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("referee"))


@pytest.fixture(scope="session", autouse=True)
def empty_store(tmp_path_factory):
    """No test reads or writes the user's own runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ICL_VERIFY_STORE", str(tmp_path_factory.mktemp("store")))
        yield


@pytest.fixture(scope="session")
def referee():
    """The quick preset as users get it. Tests share its experiments."""
    return Referee(device="cpu", jobs=None)


@pytest.fixture(scope="session")
def apart():
    """For what needs none of those experiments, and so need not wait for that one worker."""
    return Referee(device="cpu")


@pytest.fixture(scope="session", params=range(10))
def fresh_referee():
    """A seed that nothing was tuned on. A failing test prints it."""
    seed = secrets.randbits(31)
    print(f"\nseed {seed}")
    return Referee(seed=seed, jobs=None)


@pytest.fixture(params=["pretended", pytest.param("real", marks=pytest.mark.gpu)])
def gpu(request):
    """Gives a context in which "cuda" can be used."""
    import torch
    from pretend_gpu import pretending

    if request.param == "real" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return nullcontext if request.param == "real" else pretending


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command line in this process, on a screen of 80 by 25."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "25")

    def command(line, *more):
        status = main([*line.split(), *map(str, more)])
        return Outcome(status, *capsys.readouterr())

    return command


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


@pytest.fixture
def csv_file(tmp_path):
    """Writes a list of rows, each a dictionary."""

    def write(rows):
        with (tmp_path / "runs.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return tmp_path / "runs.csv"

    return write


@pytest.fixture
def claim_file(tmp_path, csv_file):
    """Writes one claim, and its data if `rows` are given."""

    def write(holds, *where, rows=None, **keys):
        keys |= {"holds": holds, "where": where} | ({"data": csv_file(rows).name} if rows else {})
        lines = ["[[claim]]", *(f"{key} = {_toml(value)}" for key, value in keys.items())]
        (tmp_path / "claims.toml").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "claims.toml"

    return write


@pytest.fixture
def judged(claim_file):
    return lambda *claim, **keys: icl_verify.check(claim_file(*claim, **keys))[0]
