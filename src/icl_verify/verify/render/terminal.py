"""A report for the terminal: the verdict first, then the evidence, then its limits."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text
from rich.tree import Tree

from icl_verify.verify.finding import (
    Effect,
    Exponent,
    Finding,
    Mark,
    Report,
    Role,
    Support,
    Verdict,
    Witness,
)
from icl_verify.verify.render.parts import (
    COLOURS,
    bullets,
    capitalised,
    labelled,
    section,
    statement_body,
    table,
    verdict_text,
)

_CURVES_SHOWN = 3


def render(report: Report) -> Group:
    return Group(*_pages(report))


def _pages(report: Report) -> Iterator[RenderableType]:
    summary, made = report.summary, report.provenance
    title = Text.assemble(
        (f"{capitalised(report.statement)}: ", "bold"),
        verdict_text(report.verdict, report.conditional),
        f" · {report.basis}",
    )
    yield Panel(
        Text(report.headline), title=title, title_align="left", border_style=COLOURS[report.verdict]
    )
    source = f" ({summary.source})" if summary.source else ""
    yield section(summary.title + source, statement_body(summary))
    yield from _evidence(report.findings)
    if report.rests_on:
        yield section("What it rests on", _tree(report))
    if report.caveats:
        notes = (f"{capitalised(each.statement)}. {each.note}" for each in report.caveats)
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


def _evidence(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    for subject in dict.fromkeys(each.subject for each in findings):
        group = [each for each in findings if each.subject == subject]
        decides = any(each.role is Role.DECIDING for each in group)
        title = f"{'Deciding' if decides else 'Context'}{f': {subject}' if subject else ''}"
        parts = [*_single_findings(group, decides), *_exponents(group), *_effects(group)]
        if doubts := [_doubt(each) for each in group if _needs_explaining(each)]:
            parts.append(bullets(doubts))
        yield section(title, *_spaced(parts))
        if decides:
            yield from _curves(group)


def _spaced(parts: Sequence[RenderableType]) -> list[RenderableType]:
    return [each for part in parts for each in (Text(), part)][1:]


def _outcome(finding: Finding) -> Text:
    if finding.role is Role.CONTROL:
        if finding.verdict is Verdict.FAIL:
            return Text("fail, as it must", style="dim")
        return Text("should have failed", style="yellow")
    if _is_unrefuted_estimate(finding):
        return Text("not refuted")
    marks = [mark for mark in finding.marks if mark is not Mark.LOWER_ESTIMATE]
    return Text.assemble(verdict_text(finding.verdict), *(f", {mark}" for mark in marks))


def _is_unrefuted_estimate(finding: Finding) -> bool:
    return finding.verdict is Verdict.INCONCLUSIVE and Mark.UNREFUTED in finding.marks


def _name(finding: Finding) -> Text:
    return Text(f"control: {finding.name}" if finding.role is Role.CONTROL else finding.name)


def _interval(bounds: tuple[float, float] | None, form: str) -> str:
    return f"{bounds[0]:{form}} to {bounds[1]:{form}}" if bounds else ""


def _exponents(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    rows = [(each, each.evidence) for each in findings if isinstance(each.evidence, Exponent)]
    if not rows:
        return
    grid = table("exponent in", "claimed>", "fitted>", "95% interval>", "verdict")
    for finding, fit in rows:
        slopes = ("" if each is None else f"{each:+z.2f}" for each in (fit.claimed, fit.fitted))
        grid.add_row(_name(finding), *slopes, _interval(fit.interval, "+z.2f"), _outcome(finding))
    notes = [
        f"Outside the hypotheses, and left out of the row '{finding.name}': {fit.variable} = "
        + ", ".join(f"{x:g}" for x in fit.outside)
        for finding, fit in rows
        if fit.outside
    ]
    if any(finding.role is Role.DECIDING for finding, _ in rows):
        fit = rows[0][1]
        notes.append(
            "Claimed is the bound's own slope on the same grid. A rate fails if it is surely "
            f"worse by {fit.tolerance:g}; a pass rules out worse by {fit.margin:g}."
        )
    yield Group(grid, *(Text(note, style="dim") for note in notes))


def _effects(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    rows = [(each, each.evidence) for each in findings if isinstance(each.evidence, Effect)]
    if not rows:
        return
    grid = table("effect", "size>", "95% interval>", "verdict")
    for finding, effect in rows:
        form = ".2f" if effect.scale == "ratio" else "+z.2f"
        size = f"{effect.scale} {effect.estimate:{form}}"
        grid.add_row(
            _name(finding), Text(size), _interval(effect.interval, form), _outcome(finding)
        )
    yield grid


def _single_findings(findings: Sequence[Finding], decides: bool) -> Iterator[RenderableType]:
    for finding in findings:
        if isinstance(finding.evidence, Exponent | Effect):
            continue
        role = " (context)" if decides and finding.role is Role.CONTEXT else ""
        line = Text.assemble(
            _name(finding),
            role,
            ": ",
            _outcome(finding),
            f" · {finding.basis}. ",
            f"{capitalised(finding.detail)}." if finding.detail else "",
        )
        if isinstance(found := finding.evidence, Witness):
            values = [
                (name, _value(value))
                for name, value in found.witness.items()
                if not isinstance(value, list)
            ]
            sides = f"left {found.lhs:.9g}, right {found.rhs:.9g}"
            yield Group(line, labelled([*values, ("the two sides", sides)]))
        else:
            yield line


def _value(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _needs_explaining(finding: Finding) -> bool:
    if isinstance(finding.evidence, Exponent) and finding.evidence.fitted is None:
        return True
    in_a_table = isinstance(finding.evidence, Exponent | Effect)
    doubtful = finding.verdict is Verdict.INCONCLUSIVE and not _is_unrefuted_estimate(finding)
    return in_a_table and doubtful


def _doubt(finding: Finding) -> str:
    return f"{finding.name}: {finding.detail}."


def _curves(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    """The points of the first few deciding sweeps, with any that failed first."""
    deciding = [each for each in findings if each.role is Role.DECIDING]
    deciding.sort(key=lambda each: each.verdict is not Verdict.FAIL)
    fits = [(each.name, each.evidence) for each in deciding if isinstance(each.evidence, Exponent)]
    curves = []
    for name, fit in [(name, fit) for name, fit in fits if fit.points][:_CURVES_SHOWN]:
        # Longer grids are thinned to what fits in 80 columns; --json has every point.
        points = fit.points[:: -(-len(fit.points) // 7)]
        grid = table(name, *(f"{each.x:g}{'*' * each.held_out}>" for each in points))
        grid.box = None
        grid.columns[0].min_width = 16
        grid.add_row("measured", *(f"{each.measured:#.3g}" for each in points))
        grid.add_row(f"{fit.constant:.3g} × bound", *(f"{each.bound:#.3g}" for each in points))
        curves.append(grid)
    if curves:
        note = Text("* held out: the constant was set on the other points.", style="dim")
        yield section("Bound against measurement", *curves, note)


def _tree(report: Report) -> Tree:
    root = Tree(
        Text.assemble(f"{report.statement} ", verdict_text(report.verdict, report.conditional))
    )
    drawn: set[str] = set()

    def grow(branch: Tree, supports: Sequence[Support]) -> None:
        for each in supports:
            mark = (
                verdict_text(each.verdict, each.conditional)
                if each.verdict
                else Text("no verdict", style="dim")
            )
            repeated = each.statement in drawn
            title = "see above" if repeated else each.title
            twig = branch.add(Text.assemble(f"{each.statement} ", mark, (f"  {title}", "dim")))
            drawn.add(each.statement)
            if not repeated:
                grow(twig, each.rests_on)

    grow(root, report.rests_on)
    return root
