"""Every command and example in the README and the manual."""

import importlib
import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from icl_verify.cli import judging

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# .ci/run runs the first, and a cluster of the test's own stands in for the others.
SET_UP = r"python3 -m venv |pip install |(CUDA_VISIBLE_DEVICES=\d )?dask "
JUDGES = re.compile(rf"^icl-verify (\S+:)?(all|{'|'.join(judging.KINDS)})\b", re.M)
FEW_STEPS = "--set steps=2 --set validation=20 --set width=8"
SMALL = {
    "reproduce": f"{FEW_STEPS} --jobs 1",
    "reproduce (?!.*seeds=)": f"{FEW_STEPS} --set seeds=1 --jobs 1",
    "reproduce .*--scheduler": f"{FEW_STEPS} --set seeds=1",
    "simulate gap": FEW_STEPS,
    "simulate rademacher.*transformer": "--set steps=2 --set seeds=2 --set m=16",
    "simulate single-index": "--set m=8 --set T2=100 --set seeds=1 --set N_star=8,16",
}


def blocks(language):
    return [
        pytest.param(
            text,
            id=f"{page.stem}-{number}",
            marks=[pytest.mark.xdist_group("referee")] * bool(JUDGES.search(text)),
        )
        for page in PAGES
        for number, text in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        )
    ]


@pytest.fixture(autouse=True)
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shared_experiments(monkeypatch, referee):
    """A command with no options of its own shares the suite's experiments, at full size."""
    own = judging._referee
    monkeypatch.setattr(judging, "_referee", lambda **x: own(**x) if x["assignments"] else referee)


@pytest.fixture
def scheduler():
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("block", blocks("sh"))
def test_the_commands(block, run, request, monkeypatch):
    if JUDGES.search(block):
        request.getfixturevalue("shared_experiments")
    for line in block.splitlines():
        if line.startswith("eval "):
            programs = f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH"
            subprocess.run(
                ["bash", "-ec", f"{programs}; {line}; complete -p icl-verify"], check=True
            )
            continue
        if re.match(SET_UP, line):
            continue
        parts = re.fullmatch(
            r"icl-verify (.*?)(?: ([<>]) ([\w./]+))?(?:  # exit status (\d))?", line
        )
        words, arrow, file, status = parts.groups()
        status = status or words.startswith("all ") * ("--baseline" not in words)
        small = [flags for start, flags in SMALL.items() if re.match(start, words)][-1:]
        if "--scheduler" in words:
            words = re.sub(r"tcp://\S+", request.getfixturevalue("scheduler"), words)
        if arrow == "<":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(file).read_bytes())))
        outcome = run("", *shlex.split(" ".join([words, *small])))
        # At a small size a pass may lack the power, and then it is inconclusive.
        assert outcome.status in (int(status), *[3] * len(small)), (line, outcome.err)
        if arrow == ">":
            Path(file).write_text(outcome.out, encoding="utf-8")


@pytest.mark.parametrize("block", blocks("python"))
def test_the_examples(block):
    names = {}
    exec(block, names)
    for name in [each for each in names if each.startswith("test_")]:
        names[name]()


@pytest.mark.parametrize("block", blocks("toml"))
def test_the_claims(block, run):
    Path("examples/mine.toml").write_text(block, encoding="utf-8")
    assert run("check examples/mine.toml").status == 0


@pytest.mark.parametrize("module", ["", ".theory", ".verify", ".checks", ".estimators", ".testing"])
def test_every_public_name_is_there_and_in_the_manual(module):
    public, page = importlib.import_module(f"icl_verify{module}"), ROOT / "docs" / "python.md"
    for name in public.__all__:
        assert getattr(public, name)
        assert re.search(rf"`{name}[`(]", page.read_text("utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda each: each.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / (path or page.name)).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.M)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings)]
