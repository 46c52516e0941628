"""Plots, saved reports, notebooks and completion."""

import json
from pathlib import Path

import numpy as np
import pytest

import icl_verify
from icl_verify.theory import find
from icl_verify.verify import Referee
from icl_verify.verify.render.data import to_json
from icl_verify.verify.render.plots import plot

SAVED = Path(__file__).parents[2] / "saved"


def test_a_plot_has_the_points_the_fit_its_band_the_claim_and_what_is_outside(odd_reports):
    finding = next(each for each in odd_reports[0].findings if each.name == "n")
    fit, figure = finding.evidence, plot(finding, finding.evidence)
    (axes,) = figure.axes
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    slopes = [np.polyfit(*np.log(each.get_data()), 1)[0] for each in axes.lines[:2]]
    assert slopes == pytest.approx([fit.fitted, -0.5])
    drawn = np.hstack([each.lines[0].get_data() for each in axes.containers]).T.astype(float)
    assert drawn == pytest.approx(np.array([(each.x, each.measured) for each in fit.points]))
    assert all(each.has_yerr for each in axes.containers)
    (shaded,) = axes.patches
    assert shaded.get_x() < 10 < shaded.get_x() + shaded.get_width() < 30
    assert "95% band of the slope" in [each.get_text() for each in figure.legends[0].texts]


@pytest.mark.parametrize(
    ("form", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_plots_are_saved_inside_their_folder(odd_reports, tmp_path, form, start):
    files = icl_verify.save_plots(odd_reports[0], tmp_path / "plots", form)
    assert sorted(files) == sorted(tmp_path.glob("*/*"))
    assert [each.read_bytes()[: len(start)] for each in files] == [start] * 4


def test_every_report_is_saved_and_opened_whole(referee, odd_reports, tmp_path):
    reports = [*referee.judge_all(), *odd_reports]
    icl_verify.save(reports, tmp_path / "all.json")
    assert to_json(icl_verify.load(tmp_path / "all.json")) == to_json(reports)


def test_a_saved_report_is_shown_again_with_nothing_run(run, referee, monkeypatch, tmp_path):
    report, saved = referee.judge("lemma D.1"), tmp_path / "saved.json"
    monkeypatch.setattr(Referee, "judge", lambda self, statement: report)
    saved.write_text(run("lemma D.1 --json").out)

    def outputs(*command):
        files = {"--html": "a.html", "--latex": "a.tex", "--markdown": "a.md"}
        result = run(*command, *(f"{flag}={tmp_path / name}" for flag, name in files.items()))
        return result, [(tmp_path / each).read_text(encoding="utf-8") for each in files.values()]

    first = outputs("lemma D.1")
    monkeypatch.setattr(Referee, "judge", None)
    assert outputs("report", saved) == first


def is_within(old, new):
    if isinstance(old, dict):
        return all(is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize("name", ["format-1.json", "format-1-check.json", "format-1-fit.json"])
def test_what_a_release_saved_opens_whole(run, tmp_path, name):
    old = json.loads((SAVED / name).read_text(encoding="utf-8"))
    old = old if isinstance(old, list) else [old.get("report", old)]
    assert is_within(old, json.loads(to_json(icl_verify.load(SAVED / name))))
    status, out, err = run("report", SAVED / name, "--html", tmp_path / "a.html")
    assert (status in (0, 1), err) == (True, "")
    assert old[0]["headline"].split()[-1] in out


def test_one_report_is_picked_from_several(run):
    out = run("report --json", SAVED / "format-1-check.json", "--only", "a rate").out
    assert json.loads(out)["statement"] == "A rate"


@pytest.mark.parametrize(
    "change",
    [
        {"verdict": "maybe"},
        {"findings": [3]},
        {"summary": None},
        {"headline": 3},
        {"conditional": "no"},
        {"marks": ""},
        {"tables": [{"title": "", "columns": ["a"], "rows": [["b", 1]]}]},
    ],
)
def test_a_damaged_report_is_bad_input(run, tmp_path, change):
    first, *_ = json.loads((SAVED / "format-1-check.json").read_text(encoding="utf-8"))
    (tmp_path / "a.json").write_text(json.dumps(first | change))
    status, out, err = run("report", tmp_path / "a.json")
    assert (status, out, "damaged" in err) == (2, "", True)


def test_a_saved_report_cannot_command_a_terminal_and_null_is_nan(tmp_path):
    first, *_ = json.loads((SAVED / "format-1-check.json").read_text(encoding="utf-8"))
    table = {"title": "a\x1b", "columns": ["a", "b"], "rows": [["c\x07", None]]}
    (tmp_path / "a.json").write_text(json.dumps(first | {"tables": [table]}))
    (loaded,) = icl_verify.load(tmp_path / "a.json")[0].tables
    ((name, number),) = loaded.rows
    assert (loaded.title, name, np.isnan(number)) == ("a\ufffd", "c\ufffd", True)


def test_a_notebook_gets_mathematics_and_tables(odd_reports):
    assert r"\lesssim" in find("theorem 4.4")._repr_latex_()
    for each in (odd_reports, odd_reports[0]):
        page = each._repr_html_()
        assert ("<table>" in page, "<math" in page, "<script" in page) == (True, True, False)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("theo", "theorem"),
        ("lemma D", "D.1"),
        ("show theorem 4.", "4.4"),
        ("all --paper s", "song"),
    ],
)
def test_tab_completes(run, monkeypatch, typed, offered):
    assert "_ICL_VERIFY_COMPLETE" in run("completion zsh").out
    monkeypatch.setenv("_ICL_VERIFY_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"icl-verify {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert f"plain,{offered}" in run("").out.splitlines()
