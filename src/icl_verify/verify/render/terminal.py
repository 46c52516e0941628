"""A report for the terminal: the verdict first, then the evidence, then its limits."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text
from rich.tree import Tree

from icl_verify.verify.render import listings, outline
from icl_verify.verify.render.evidence import evidence_sections
from icl_verify.verify.render.parts import (
    COLOURS,
    bullets,
    labelled,
    listed,
    section,
    statement_body,
    verdict_text,
)
from icl_verify.verify.results.finding import Mark, Report

_LONGEST_TITLE = 74  # that fits in 80 columns; a long name gives way to the verdict


def render(report: Report) -> Group:
    return Group(*_pages(report))


def panel(report: Report) -> Panel:
    name, verdict = Text(report.name, "bold"), verdict_text(report.verdict, report.conditional)
    if Mark.OUTSIDE in report.marks:
        name.append(", in another setting")
    ending = Text.assemble(": ", verdict, f" · {listings.footing(report)}" if report.basis else "")
    name.truncate(_LONGEST_TITLE - len(ending), overflow="ellipsis")
    title = Text.assemble(name, ending)
    gist = Group(Text(), labelled((remark.topic, remark.text) for remark in report.gist))
    body = Group(Text(report.headline), *[gist] * bool(report.gist))
    return Panel(body, title=title, title_align="left", border_style=COLOURS[report.verdict])


def _pages(report: Report) -> Iterator[RenderableType]:
    yield panel(report)
    yield section(outline.subtitle(report), statement_body(report.summary))
    yield from evidence_sections(report.findings)
    yield from (
        section(figures.title, listed(listings.of_table(figures))) for figures in report.tables
    )
    if report.corrected:
        yield from _correction(report.corrected)
    if report.rests_on:
        verdict = verdict_text(report.verdict, report.conditional)
        root = Tree(Text.assemble(f"{report.statement}  ", verdict))
        yield section("What it rests on", _grown(root, outline.tree(report.rests_on)))
    yield from (section(title, bullets(lines)) for title, lines in outline.remarks(report))
    yield Text(f"\n{outline.footer(report)}", style="dim")


def _correction(corrected: Report) -> Iterator[RenderableType]:
    verdict = Text.assemble(
        verdict_text(corrected.verdict, corrected.conditional),
        f" · {listings.footing(corrected)}. ",
    )
    yield section(
        "Corrected form",
        statement_body(corrected.summary),
        verdict + Text(" ".join(corrected.summary.notes)),
        Group(*evidence_sections(corrected.findings)),
    )


def _grown(branch: Tree, twigs: Sequence[outline.Twig]) -> Tree:
    for support, is_repeat, further in twigs:
        mark = verdict_text(support.verdict, support.conditional, support.marks)
        severity = f" ({support.severity})" if support.severity else ""
        repeat = ("  (see above)" * is_repeat, "dim")
        label = Text.assemble(f"{support.statement}  ", mark, severity, repeat)
        _grown(branch.add(label), further)
    return branch
