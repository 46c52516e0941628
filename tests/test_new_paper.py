"""The manual's example paper is dropped into a copy of the package, which is otherwise unedited."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import icl_verify

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "adding-a-paper.md").read_text("utf-8")
FILES = dict(re.findall(r'^```python title="(.*?)"\n(.*?)^```', PAGE, re.M | re.S))

pytestmark = pytest.mark.xdist_group("new paper")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with-a-paper")
    package = shutil.copytree(Path(icl_verify.__file__).parent, folder / "icl_verify")
    for name, text in FILES.items():
        with (package / name).open("x", encoding="utf-8") as new_file:
            new_file.write(text)
    return folder


@pytest.fixture(scope="module")
def python(folder):
    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(folder), "COLUMNS": "100"}
        return subprocess.run(
            [sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True
        )

    return run


@pytest.fixture(scope="module")
def command(python):
    return lambda line, *more: python("-m", "icl_verify", *line.split(), *more)


@pytest.fixture(scope="module")
def reports(command):
    return json.loads(command("all --paper coins --json").stdout)


@pytest.mark.parametrize("line", re.findall(r"^\$ icl-verify (.*)", PAGE, re.M))
@pytest.mark.slow
def test_the_pages_commands_pass(command, line):
    done = command(line)
    assert (done.returncode, done.stderr) == (0, "")


def test_its_statements_are_judged(reports):
    assert [(x["paper"], x["statement"], x["verdict"], x["basis"]) for x in reports] == [
        ("coins", "lemma 1", "pass", "proved"),
        ("coins", "theorem 1", "pass", "measured"),
        ("coins", "theorem 2", "pass", "measured"),
    ]
    assert reports[1]["findings"][0]["fitted"] == pytest.approx(-0.5, abs=0.05)


def test_its_command_has_the_key_only_where_the_label_is_taken(reports):
    lemma, theorem, _ = (report["provenance"]["command"] for report in reports)
    assert lemma.startswith("icl-verify lemma 1 ")
    assert theorem.startswith("icl-verify coins:theorem 1 ")


def test_a_released_label_keeps_its_meaning(python):
    labels = ["theorem 1", "song:theorem 1", "Coins:Theorem 1", "lemma 1"]
    program = f"from icl_verify.theory import find; print(*(find(x).paper.key for x in {labels}))"
    assert python("-c", program).stdout.split() == ["song", "song", "coins", "coins"]


def test_a_label_that_two_new_papers_have_is_not_guessed(folder, command):
    second = folder / "icl_verify" / "theory" / "papers" / "more_coins.py"
    second.write_text(FILES["theory/papers/coins.py"].replace('"coins"', '"more-coins"'), "utf-8")
    try:
        done = command("show lemma 1")
    finally:
        second.unlink()
    assert (done.returncode, "coins:lemma 1 or more-coins:lemma 1" in done.stderr) == (2, True)


@pytest.mark.slow
def test_the_conformance_suite_covers_it(python):
    suite = ROOT / "tests" / "verify" / "test_conformance.py"
    done = python("-m", "pytest", suite, "-k", "coins", "-n", "0", "-p", "no:cacheprovider")
    assert (done.returncode, " 13 passed" in done.stdout) == (0, True), done.stdout


def test_two_reports_of_one_label_stay_apart_in_every_format(folder, command, reports):
    twin = reports[1] | {"paper": "song", "rests_on": []}
    (folder / "both.json").write_text(json.dumps([*reports, twin]))
    shown = command("report both.json --html both.html --latex both.tex --plots plots").stdout
    for text in (shown, *((folder / f"both.{end}").read_text("utf-8") for end in ("html", "tex"))):
        assert ("coins:theorem 1" in text, "song:theorem 1" in text) == (True, True)
    assert len(list((folder / "plots").iterdir())) == 2
    chosen = json.loads(command("report both.json --json --only", "song:theorem 1").stdout)
    assert chosen == twin


@pytest.mark.slow
def test_a_baseline_says_whose_theorem_changed(folder, command, reports):
    before = [reports[1] | {"verdict": "fail"}, reports[1] | {"paper": "song"}]
    (folder / "before.json").write_text(json.dumps(before))
    done = command("all --paper coins --baseline before.json")
    assert (done.returncode, "coins:theorem 1: was fail, is now pass" in done.stdout) == (1, True)
