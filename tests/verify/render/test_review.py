"""The referee's page, Markdown that stays text, and a pass on one screen."""

import json
import shlex
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

import icl_verify
from icl_verify import api

FILE = """
[[claim]]
name = "lemma 1"
holds = "a*b <= (a^2 + b^2)/4"
[claim.corrected]
holds = "a*b <= (a^2 + b^2)/2"

[[claim]]
name = "lemma 2"
holds = "x^2 >= 0"
"""
MARKUP = [
    "<img src=x> &amp; ![a](b) *c* _d_ `e` ~~f~~ $g$ a|b \\",
    "# a #",
    "- a",
    "1. a",
    "> a",
    "``` a",
    "a " * 48 + "--- === > 2) b",
    "https://example.org www.example.org",
]


@pytest.fixture
def claims(tmp_path):
    (tmp_path / "my claims.toml").write_text(FILE)
    return tmp_path / "my claims.toml"


def test_a_fault_has_all_that_a_referee_needs(run, claims, tmp_path):
    status, out, _ = run("check --json", claims, "--referee", tmp_path / "page.md")
    witness, page = json.loads(out)[0]["findings"][0], (tmp_path / "page.md").read_text()
    a, b = (witness["witness"][name] for name in "ab")
    text = " ".join(page.split())
    assert status == 1
    assert f"the left side is {a * b:g} and the right side {(a * a + b * b) / 4:g}" in text
    for part in ("a·b ≤ a²/4 + b²/4", "**Severity.** Local", "This form is proved", "a²/2 + b²/2"):
        assert part in text
    (command,) = (line for line in page.splitlines() if line.startswith("icl-verify check"))
    again = json.loads(run("", *shlex.split(command)[1:], "--json").out)
    assert [(x["statement"], x["verdict"]) for x in again] == [("lemma 1", "fail")]


def test_the_page_is_latex_or_markdown(run, claims, tmp_path):
    status, _, err = run("check", claims, "--referee", tmp_path / "page.pdf")
    assert (status, ".tex or .md" in err) == (2, True)


def test_the_tables_have_the_witness(claims):
    assert "Counterexamples" in (tables := api.render(icl_verify.check(claims), "tex"))
    assert r"lemma 1 & a = 1, b = 1 & 1 & $0.5$" in tables
    assert r"\documentclass" not in tables


def test_a_saved_formula_cannot_command_tex(claims):
    report = icl_verify.check(claims)[0]
    summary = replace(report.summary, latex={report.summary.claim: r"\input{a}"})
    assert r"\input" not in api.referee_page([replace(report, summary=summary)], "tex")


@pytest.mark.parametrize("words", MARKUP)
def test_users_text_stays_text_in_markdown(claim_file, words):
    def structure(page):
        tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
        leaves = [x for token in tokens for x in token.children or [token]]
        text = "".join(" " if x.type == "softbreak" else x.content for x in leaves)
        return [x.type for x in leaves if x.type not in ("text", "softbreak")], text

    def pages(text):
        keys = dict.fromkeys(("name", "title", "source", "defence"), text)
        keys |= {"notes": [text], "departures": [text]}
        reports = icl_verify.check(claim_file("x <= 0", **keys))
        return api.render(reports, "md"), api.referee_page(reports, "md")

    for plain, odd in zip(pages("plain"), pages(words), strict=True):
        assert structure(odd)[0] == structure(plain)[0]
        assert structure(odd)[1].count(words) >= 3
        assert "://" not in odd.replace(r"\://", "").partition("```")[0]


def test_a_long_proof_is_left_for_verbose(run, monkeypatch):
    monkeypatch.setenv("LINES", "24")
    flags = ["--holds", "sum(t^2 for t in 1..T) <= T^3 <= sum(3 t^2 for t in 1..T)"]
    brief, whole = (run(line, *flags).out for line in ("check", "check --verbose"))
    assert len(brief.splitlines()) < 24 <= len(whole.splitlines())
    assert ("--verbose" in brief, "read as" in brief, "--verbose" in whole) == (True, True, False)
