"""A pass, cut down until it fits one screen."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console, Group, RenderableType
from rich.text import Text

from icl_verify.verify.render import listings, outline, terminal
from icl_verify.verify.render.evidence import evidence_parts
from icl_verify.verify.render.parts import (
    bullets,
    formula,
    labelled,
    listed,
    section,
    statement_body,
)
from icl_verify.verify.results.finding import Derivation, Exponent, Finding, Remark, Report, Role

_LEAST_HEIGHT = 24
_FIRST_TO_GO = ("Holds", "Its proof", "Not known", "Stand-in", "Read as", "At full size")


def fitted_to(console: Console, report: Report) -> RenderableType:
    """It leaves a line for the prompt."""
    for page in _ever_shorter(report):
        if len(console.render_lines(page)) < max(console.height, _LEAST_HEIGHT):
            break
    return page


def _ever_shorter(report: Report) -> Iterator[Group]:
    yield terminal.render(report)
    tests = [
        replace(x, evidence=None) if isinstance(x.evidence, Derivation) else x
        for x in report.findings
        if x.role is Role.DECIDING
    ]
    caveats = [report.sentence(caveat) for caveat in report.caveats]
    # A user asked for these, with such options as --predict, and has to see them.
    own = [
        section(x.title, listed(listings.of_table(x))) for x in report.tables if not report.paper
    ]
    own += [section("Caveats", bullets(caveats))] * bool(caveats and not report.is_built_in)
    hidden = f", with {len(caveats)} caveat{'s' * (len(caveats) > 1)}" * (
        bool(caveats) and report.is_built_in
    )
    hint = Text(f"Add --verbose for the whole report{hidden}.", style="dim")
    statement = section(outline.subtitle(report), statement_body(report.summary))
    evidence = section("Evidence", *evidence_parts(tests))
    yield Group(terminal.panel(report), statement, evidence, *own, Text(), hint)
    summary, found = report.summary, [*_in_a_line(tests), *_repaired(report)]
    chance = [f"at least {summary.probability}"] * bool(summary.probability)
    parts = (
        ("and", summary.also),
        ("probability", chance),
        ("where", summary.where),
        ("assuming", summary.assuming),
        ("read as", [summary.reading]),
    )
    read = [(label, "; ".join(lines)) for label, lines in parts if any(lines)]
    head = formula(summary.claim)
    yield Group(terminal.panel(report), head, labelled([*read, *found]), *own, hint)
    # Users have to see how their own claim was read, so its definitions and its evidence go first.
    if not report.is_built_in:
        short = [
            (label, text.partition("; ")[0] if label == "evidence" else text)
            for label, text in found
        ]
        yield Group(terminal.panel(report), head, labelled([*read, *short]), *own, hint)
        found = [*(row for row in read if row[0] != "where"), *short]
    claim = Group(head, labelled(found), *own, hint)
    yield Group(terminal.panel(report), claim)
    gist = [Remark(x.topic, re.split(r"(?<=\.) (?=[A-Z])", x.text)[0]) for x in report.gist]
    for topic in ("", *_FIRST_TO_GO):
        gist = [remark for remark in gist if remark.topic != topic]
        yield Group(terminal.panel(replace(report, gist=tuple(gist))), claim)


def _in_a_line(tests: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    fits = [(x, fit) for x, fit in listings.having(Exponent, tests) if fit.fitted is not None]
    texts = (
        f"{x.name} {fit.fitted:+z.2f}" + ("" if fit.claimed is None else f" ({fit.claimed:+z.2f})")
        for x, fit in fits
    )
    if fits:
        yield (
            "exponents, fitted\n(and claimed)",
            "; ".join(x.replace(" ", "\N{NO-BREAK SPACE}") for x in texts),
        )
    if others := [x for x in tests if not isinstance(x.evidence, Exponent)]:
        is_alone = len(tests) == 1 and others[0].detail
        yield (
            "evidence",
            f"{others[0].detail}."
            if is_alone
            else f"{len(others)} {'other ' * bool(fits)}test{'s' * (len(others) > 1)} passed",
        )


def _repaired(report: Report) -> Iterator[tuple[str, str]]:
    if corrected := report.corrected:
        yield (
            "corrected form",
            str(listings.verdict_outcome(corrected.verdict, corrected.conditional)),
        )
