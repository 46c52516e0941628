"""A report's findings for the terminal, grouped by what they tested."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from rich.console import Group, RenderableType
from rich.text import Text

from icl_verify.theory.statement import capitalised
from icl_verify.verify.finding import (
    Effect,
    Exponent,
    Family,
    Finding,
    Mark,
    ProofStep,
    Role,
    Tail,
    Verdict,
    Witness,
)
from icl_verify.verify.render.parts import (
    bullets,
    labelled,
    section,
    table,
    verdict_text,
)

_Evidence = TypeVar("_Evidence")

_CURVES_SHOWN = 3
_IN_TABLES = Exponent | Effect | Tail | ProofStep


def evidence_sections(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    deciding_first = sorted(findings, key=lambda each: each.role is not Role.DECIDING)
    for subject in dict.fromkeys(each.subject for each in deciding_first):
        group = [each for each in findings if each.subject == subject]
        decides = any(each.role is Role.DECIDING for each in group)
        title = f"{'Deciding' if decides else 'Context'}{f': {subject}' if subject else ''}"
        if decides:
            group = [
                replace(each, name=f"context: {each.name}") if each.role is Role.CONTEXT else each
                for each in group
            ]
        yield section(title, *evidence_parts(group))
        if decides:
            yield from _curves(group)


def evidence_parts(findings: Sequence[Finding]) -> list[RenderableType]:
    """A table for each kind of evidence, with blank lines between."""
    kinds = (_single_findings, _exponents, _effects, _tails, _steps)
    parts = [part for kind in kinds for part in kind(findings)]
    if doubts := [_doubt(each) for each in findings if _needs_explaining(each)]:
        parts.append(bullets(doubts))
    return [each for part in parts for each in (Text(), part)][1:]


def _outcome(finding: Finding) -> Text:
    if finding.role is Role.CONTROL:
        if finding.verdict is Verdict.FAIL:
            return Text("fail, as it must", style="dim")
        return Text("should have failed", style="yellow")
    if _is_unrefuted_estimate(finding):
        return Text("not refuted")
    marks = [mark for mark in finding.marks if mark is not Mark.LOWER_ESTIMATE]
    return verdict_text(finding.verdict, marks=marks)


def _is_unrefuted_estimate(finding: Finding) -> bool:
    return finding.verdict is Verdict.INCONCLUSIVE and Mark.UNREFUTED in finding.marks


def _name(finding: Finding) -> Text:
    return Text(f"control: {finding.name}" if finding.role is Role.CONTROL else finding.name)


def _interval(bounds: tuple[float, float] | None, form: str) -> str:
    return f"{bounds[0]:{form}} to {bounds[1]:{form}}" if bounds else ""


def _having(kind: type[_Evidence], findings: Sequence[Finding]) -> list[tuple[Finding, _Evidence]]:
    return [(each, each.evidence) for each in findings if isinstance(each.evidence, kind)]


def _exponents(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    rows = _having(Exponent, findings)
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
    rows = _having(Effect, findings)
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


def _tails(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    rows = _having(Tail, findings)
    if not rows:
        return
    grid = table("share of draws that fail", "allowed>", "95% interval>", "verdict")
    for finding, tail in rows:
        grid.add_row(
            _name(finding),
            f"{tail.allowed:.2%}",
            _interval(tail.interval, ".2%"),
            _outcome(finding),
        )
    yield grid


def _steps(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    rows = _having(ProofStep, findings)
    if not rows:
        return
    grid = table("step", "by", "verdict", "basis")
    for finding, step in rows:
        grid.add_row(_name(finding), Text(step.by or "algebra"), _outcome(finding), finding.basis)
    yield Group(grid, Text(f"The chain ends at {rows[-1][1].step}", style="dim"))


def _single_findings(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    for finding in findings:
        found = finding.evidence
        if isinstance(found, _IN_TABLES):
            continue
        line = Text.assemble(_name(finding), ": ", _outcome(finding), f" · {finding.basis}")
        rows = [("", f"{capitalised(finding.detail)}.")]
        if isinstance(found, Family):
            rows.append(("", f"The ratio of the sides is {found.ratio}, which has no bound."))
        elif isinstance(found, Witness) and not found.exact:
            # A searched witness is spelled out in the detail; a constructed one is not.
            numbers = (
                f"{name}: {value:.3g}" if isinstance(value, float) else f"{name}: {value}"
                for name, value in found.witness.items()
                if not isinstance(value, list)
            )
            rows.append(
                ("", f"Left side {found.lhs:g}, right side {found.rhs:g}. {'; '.join(numbers)}.")
            )
        yield Group(line, labelled(rows))


def _needs_explaining(finding: Finding) -> bool:
    if isinstance(finding.evidence, Exponent) and finding.evidence.fitted is None:
        return True
    in_a_table = isinstance(finding.evidence, Exponent | Effect | Tail)
    doubtful = finding.verdict is Verdict.INCONCLUSIVE and not _is_unrefuted_estimate(finding)
    return in_a_table and doubtful


def _doubt(finding: Finding) -> str:
    return f"{finding.name}: {finding.detail}."


def _curves(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    """The points of the first few deciding sweeps, with any that failed first."""
    deciding = [each for each in findings if each.role is Role.DECIDING]
    deciding.sort(key=lambda each: each.verdict is not Verdict.FAIL)
    fits = [(each.name, fit) for each, fit in _having(Exponent, deciding) if fit.points]
    curves = []
    for name, fit in fits[:_CURVES_SHOWN]:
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
