"""`icl-verify all`: the table, the baseline and the page of errata."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from icl_verify.cli import judging
from icl_verify.theory import find, statements
from icl_verify.verify.render.listings import footing
from icl_verify.verify.render.markdown import to_markdown

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def shared_referee(monkeypatch, referee):
    monkeypatch.setattr(judging, "_referee", lambda **options: referee)


@pytest.fixture
def saved(run):
    return json.loads(run("all --paper he-xing --json").out, parse_constant=pytest.fail)


def against(run, folder, reports, flags="", encoding="utf-8"):
    (folder / "saved.json").write_text(json.dumps(reports), encoding=encoding)
    return run(f"all --paper he-xing {flags} --baseline", folder / "saved.json")


def test_one_table_has_every_statement(run, referee):
    status, out, _ = run("all --paper he-xing")
    assert status == 1
    for report in referee.judge_all("he-xing"):
        (line,) = [each for each in out.splitlines() if each.startswith(f"{report.statement} ")]
        assert (report.verdict or "no verdict") in line
        assert footing(report) in line
        assert (report.severity or "") in line


def test_json_is_a_list_of_reports(saved):
    assert [each["statement"] for each in saved] == [each.label for each in statements("he-xing")]
    (gram,) = [each for each in saved if each["statement"] == "proposition C.1"]
    assert {"family", "parameter", "ratio"} <= gram["findings"][0].keys()
    assert {"verdict", "basis", "findings"} <= gram["corrected"].keys()


@pytest.mark.parametrize("statement", statements(), ids=lambda each: each.full_label)
def test_every_statement_has_a_command_whose_report_fits(run, referee, statement):
    status, out, _ = run(statement.full_label, "--verbose")
    assert status == {"fail": 1, "inconclusive": 3}.get(referee.judge(statement).verdict, 0)
    assert "…" not in out
    assert max(map(len, out.splitlines())) <= 80
    assert ("Corrected form" in out) == bool(statement.corrected)
    assert not re.search("deciding|levelling", out, re.IGNORECASE)
    if referee.judge(statement).verdict == "pass":
        assert len(run(statement.full_label).out.splitlines()) <= 24


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_unchanged_baseline_exits_zero(run, tmp_path, saved, encoding):
    status, out, _ = against(run, tmp_path, saved, encoding=encoding)
    assert status == 0
    assert f"0 of {len(saved)} verdicts differ" in out


@pytest.mark.parametrize("change", [{"verdict": "fail"}, {"conditional": True}])
def test_a_changed_verdict_is_named(run, tmp_path, saved, change):
    saved[0] |= change
    status, out, err = against(run, tmp_path, saved, "--json")
    assert status == 1
    assert f"{saved[0]['statement']}: was" in err
    assert len(json.loads(out)) == len(saved)


def test_statements_on_one_side_only_are_listed_and_are_no_change(run, tmp_path, saved):
    status, out, _ = against(run, tmp_path, [*saved[1:], saved[0] | {"statement": "lemma \x1b[2J"}])
    assert status == 0
    assert f"Not in the baseline, so not compared: {saved[0]['statement']}" in out
    assert "Only in the baseline" in out
    assert "\x1b" not in out


def test_a_single_report_serves_as_a_baseline(run, tmp_path, saved):
    assert "0 of 1 verdicts" in against(run, tmp_path, saved[0]).out


def test_a_report_saved_in_format_1_still_opens(run):
    status, out, _ = run("all --baseline", Path(__file__).parents[1] / "saved" / "format-1.json")
    assert (status, "0 of 1 verdicts differ" in out) == (0, True)


def test_a_baseline_with_nothing_in_common_is_no_pass(run, tmp_path, saved):
    assert against(run, tmp_path, [saved[0] | {"paper": "another"}]).status == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (b"[]", "no saved reports"),
        (b'[{"format": 1, "verdict": "pa', "damaged"),
        (b'[{"statement": "theorem 4.4", "paper": "he-xing", "title": ""}]', "no saved reports"),
        (b"[" * 100_000, "damaged"),
        (b"\xff\x00\xfe", "not a text file"),
        (b'{"format": 2}', "Upgrade"),
    ],
    ids=range(7),
)
def test_a_bad_baseline_is_refused_before_any_work(run, tmp_path, content, cause):
    (tmp_path / "saved.json").write_bytes(content)
    status, out, err = run("all --baseline", tmp_path / "saved.json")
    assert (status, out, cause in err) == (2, "", True)


@pytest.mark.parametrize("paper", ["he-xing", "song", "zhang"])
def test_the_manuals_page_has_todays_verdicts(run, tmp_path, paper):
    def outline(page):
        # Measured figures may differ in their last digit from one machine to another.
        lines = page.read_text(encoding="utf-8").partition("## Measurements")[0].splitlines()
        return [each for each in lines if each.startswith(("|", "#", "    "))]

    run(f"all --paper {paper} --markdown", tmp_path / "page.md")
    assert outline(tmp_path / "page.md") == outline(DOCS / f"{paper}.md")


def test_without_a_paper_all_are_judged(run):
    reports = json.loads(run("all --json").out, parse_constant=pytest.fail)
    assert [each["statement"] for each in reports] == [each.label for each in statements()]
    assert {each["paper"] for each in reports} == {"he-xing", "song", "zhang"}


def test_a_title_stays_text_in_markdown(referee):
    statement = replace(find("lemma B.1"), title="a|b <script> *c* [d](e)")
    page = to_markdown([referee.judge(statement)], [statement.paper], "page.md")
    assert r"| a\|b \<script> \*c\* \[d\](e) |" in page
