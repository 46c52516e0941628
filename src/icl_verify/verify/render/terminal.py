"""A report for the terminal: the verdict first, then the evidence, then its limits."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text
from rich.tree import Tree

from icl_verify.theory.statement import capitalised
from icl_verify.verify.finding import Report, Support, Table
from icl_verify.verify.render.evidence import evidence_sections
from icl_verify.verify.render.parts import (
    COLOURS,
    bullets,
    cell,
    section,
    statement_body,
    table,
    verdict_text,
)


def render(report: Report) -> Group:
    return Group(*_pages(report))


def _pages(report: Report) -> Iterator[RenderableType]:
    summary, made = report.summary, report.provenance
    title = Text.assemble(
        (f"{capitalised(report.statement)}: ", "bold"),
        verdict_text(report.verdict, report.conditional),
        f" · {report.basis}" if report.basis else "",
    )
    yield Panel(
        Text(report.headline), title=title, title_align="left", border_style=COLOURS[report.verdict]
    )
    source = f" ({summary.source})" if summary.source else ""
    yield section(summary.title + source, statement_body(summary))
    yield from evidence_sections(report.findings)
    yield from map(_figures, report.tables)
    if report.corrected:
        yield from _correction(report.corrected)
    if report.rests_on:
        yield section("What it rests on", _tree(report))
    if report.caveats:
        notes = (each.sentence for each in report.caveats)
        yield section("Caveats", bullets(notes))
    methods = [
        Text.assemble(
            (f"{capitalised(each.subject)}. " if each.subject else "", "italic"), each.text
        )
        for each in report.methods
    ]
    if methods:
        yield section("What was measured, and what it can show", bullets(methods))
    if summary.notes:
        yield section("How the paper was read", bullets(summary.notes))
    settings = "".join(f" · {name}={value}" for name, value in made.settings.items())
    yield Text(
        f"\nicl-verify {made.version} · preset {made.preset} · seed {made.seed}{settings}"
        f" · {made.device} · {made.seconds:.0f} s",
        style="dim",
    )


def _figures(figures: Table) -> Group:
    first, *others = figures.columns
    grid = table(first, *(f"{each}>" for each in others))
    for row in figures.rows:
        grid.add_row(*(Text(cell(each)) for each in row))
    return section(figures.title, grid, *([Text(figures.note, style="dim")] * bool(figures.note)))


def _correction(corrected: Report) -> Iterator[RenderableType]:
    verdict = Text.assemble(
        verdict_text(corrected.verdict, corrected.conditional), f" · {corrected.basis}. "
    )
    yield section(
        "Corrected form",
        statement_body(corrected.summary),
        verdict + Text(" ".join(corrected.summary.notes)),
        Group(*evidence_sections(corrected.findings)),
    )


def _tree(report: Report) -> Tree:
    root = Tree(
        Text.assemble(f"{report.statement}  ", verdict_text(report.verdict, report.conditional))
    )
    drawn: set[str] = set()

    def grow(branch: Tree, supports: Sequence[Support]) -> None:
        for each in supports:
            mark = verdict_text(each.verdict, each.conditional, each.marks)
            repeated = each.statement in drawn and each.rests_on
            twig = branch.add(
                Text.assemble(
                    f"{each.statement}  ", mark, ("  (see above)" if repeated else "", "dim")
                )
            )
            drawn.add(each.statement)
            if not repeated:
                grow(twig, each.rests_on)

    grow(root, report.rests_on)
    return root
