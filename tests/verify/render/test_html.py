"""The one-file report, in a real browser."""

import pytest
from playwright.sync_api import sync_playwright

import icl_verify
from icl_verify.verify.results.finding import Exponent


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    """On a phone, once it has loaded with no request, no message and no dialog."""
    page, events = browser.new_page(viewport={"width": 390, "height": 800}), []

    def open_(reports=None):
        path = tmp_path / "report.html"
        if reports:
            icl_verify.save(reports, path)
        for name in ("request", "console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(getattr(event, "url", event)))
        page.goto(path.as_uri())
        assert events == [path.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        return page

    yield open_
    page.close()


def test_a_theorems_report_has_all_its_parts(opened, referee):
    report = referee.judge("theorem 4.4")
    page = opened(report)
    exponents = [each for each in report.findings if isinstance(each.evidence, Exponent)]
    assert page.locator("svg").count() == len(exponents) > 5
    assert page.locator("svg").first.bounding_box()["height"] > 200
    top, bottom = (each.bounding_box() for each in page.locator("mfrac").first.locator("> *").all())
    assert top["y"] + top["height"] <= bottom["y"]  # the browser has typeset it
    assert "assumption 4.3: fail" in page.locator(".tree").inner_text()
    assert page.locator("pre").inner_text() == "icl-verify theorem 4.4 --preset quick --seed 0"


@pytest.mark.slow
def test_every_statement_is_typeset_and_every_failure_has_its_witness(opened, referee):
    reports = referee.judge_all()
    page = opened(reports)
    assert page.locator("table").first.locator("tbody tr").count() == len(reports)
    assert "\\" not in "".join(page.locator("math").all_text_contents())
    for report, text in zip(reports, page.locator("article").all_inner_texts(), strict=True):
        assert " ".join(report.headline.split()) in " ".join(text.split())
    assert "Certified witness" in page.content()


def test_a_reproduction_has_its_figure_its_table_and_its_verdicts(opened, run, tmp_path):
    sizes = "--set t=4,6 --set seeds=3 --set width=8 --set steps=2 --set validation=20 --jobs 1"
    run(f"reproduce table-1 {sizes} --out", tmp_path, "--html", tmp_path / "report.html")
    page = opened()
    figures, verdicts = page.locator("table").all_inner_texts()
    assert (page.locator("svg").count(), "1.61±0.03" in figures) == (1, True)
    assert "encoding-gap" in verdicts
    assert page.locator("pre").inner_text().endswith("--set validation=20")


def test_a_claim_named_script_is_shown_as_text(opened, odd_reports):
    page = opened(odd_reports)
    assert page.locator("script").count() == 0
    for report, heading in zip(odd_reports, page.locator("h2").all_inner_texts(), strict=True):
        assert heading.startswith(report.statement)
