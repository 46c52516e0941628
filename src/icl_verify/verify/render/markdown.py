"""A page of verdicts and errata, written from reports."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from icl_verify.theory.statement import Paper, capitalised
from icl_verify.theory.summary import Summary
from icl_verify.verify.finding import Family, Finding, Mark, ProofStep, Report, Role, Table, Verdict
from icl_verify.verify.render.overview import tally
from icl_verify.verify.render.parts import cell, verdict_words

_WIDTH = 100


def to_markdown(paper: Paper, reports: Sequence[Report], command: str) -> str:
    return "\n\n".join(_blocks(paper, reports, command)) + "\n"


def _text(words: str) -> str:
    """Plain text. An underscore inside a word is safe as it is."""
    return re.sub(
        r"[\\`*|\[\]]|<(?! )|(?<!\w)_", lambda found: f"\\{found[0]}", " ".join(words.split())
    )


def _paragraph(words: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    lines = textwrap.wrap(
        # A line that began with one of these signs would start a list or a quotation.
        re.sub(r" ([-+>=#]|\d+\.) ", "\0\\1 ", words),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ")


def _blocks(paper: Paper, reports: Sequence[Report], command: str) -> Iterator[str]:
    made = reports[0].provenance
    yield f"# {_text(paper.authors)}: verdicts and errata"
    yield _paragraph(f"*{_text(paper.title)}* ({_text(paper.reference)}).")
    yield _paragraph(
        f"{len(reports)} statements: {tally(reports)}. Each is judged as printed, under the "
        "reading that favours the authors. A measured pass is not a proof, and a failure of one "
        "statement says nothing against another. The names of observations are ours."
    )
    yield f"Written by icl-verify {made.version} on {made.device}, with:"
    yield f"```sh\n{command}\n```"
    yield "## Verdicts"
    yield "\n".join(
        ["| Statement | Subject | Verdict | Basis |", "|---|---|---|---|", *map(_row, reports)]
    )

    conditional = [each for each in reports if each.conditional]
    if conditional:
        yield "## Conditional passes"
        yield "\n".join(_paragraph(_text(each.headline), "- ") for each in conditional)
    failed = [each for each in reports if each.verdict is Verdict.FAIL]
    gaps = [each for each in reports if each not in failed and Mark.PROOF_GAP in each.marks]
    undecided = [
        each for each in reports if each not in gaps and each.verdict is Verdict.INCONCLUSIVE
    ]
    remarks = [
        each
        for each in reports
        if each not in [*conditional, *failed, *gaps, *undecided] and _counter_evidence(each)
    ]
    for title, chosen in (
        ("Fails as printed", failed),
        ("Gaps in proofs", gaps),
        ("Undecided", undecided),
        ("True as used, but not in every reading", remarks),
    ):
        if chosen:
            yield f"## {title}"
            yield from (block for each in chosen for block in _erratum(each))
    if vacuous := [
        each for report in reports for each in report.caveats if each.mark is Mark.VACUOUS
    ]:
        yield "## Size of the bounds"
        yield "\n".join(_paragraph(_text(each.sentence), "- ") for each in dict.fromkeys(vacuous))
    if tables := dict.fromkeys(each for report in reports for each in report.tables):
        yield "## Measurements"
        yield from (block for each in tables for block in _figures(each))


def _line(cells: Sequence[str | float]) -> str:
    return f"| {' | '.join(_text(cell(each)) for each in cells)} |"


def _figures(figures: Table) -> Iterator[str]:
    yield f"### {_text(figures.title)}"
    rule = "|---" + "|--:" * (len(figures.columns) - 1) + "|"
    yield "\n".join([_line(figures.columns), rule, *map(_line, figures.rows)])
    if figures.note:
        yield _paragraph(_text(figures.note))


def _row(report: Report) -> str:
    verdict = ", ".join([verdict_words(report.verdict, report.conditional), *report.marks])
    cells = (capitalised(report.statement), report.summary.title, verdict, report.basis or "")
    return _line(cells)


def _counter_evidence(report: Report) -> list[Finding]:
    return [
        each
        for each in report.findings
        if each.verdict is Verdict.FAIL
        and each.role is not Role.CONTROL
        and not isinstance(each.evidence, ProofStep)
    ]


def _claim(summary: Summary) -> str:
    chance = [f"with probability at least {summary.probability}"] if summary.probability else []
    lines = [summary.claim, *summary.also, *chance]
    lines += [f"where {each}" for each in summary.where] + [
        f"assuming {each}" for each in summary.assuming
    ]
    return "\n".join(f"    {' '.join(line.split())}" for line in lines)


def _erratum(report: Report) -> Iterator[str]:
    yield f"### {_text(capitalised(report.statement))} ({_text(report.summary.source)})"
    yield _claim(report.summary)
    gaps = [each.note for each in report.caveats if each.statement == report.statement]
    # For a failure, the findings below say all that the headline does.
    opening = [] if report.verdict is Verdict.FAIL else [report.headline]
    if sentences := [*opening, *gaps, *report.summary.notes]:
        yield _paragraph(_text(" ".join(sentences)))
    if findings := _counter_evidence(report):
        yield "\n".join(_paragraph(_text(_found(each)), "- ") for each in findings)
    if methods := [each.text for each in report.methods if report.verdict is Verdict.FAIL]:
        yield _paragraph(_text(" ".join(methods)))
    if corrected := report.corrected:
        verdict = verdict_words(corrected.verdict, corrected.conditional)
        yield f"Corrected form ({verdict}, {corrected.basis}):"
        yield _claim(corrected.summary)
        yield _paragraph(_text(" ".join(corrected.summary.notes)))


def _found(finding: Finding) -> str:
    name = "" if finding.name in finding.detail else f", {finding.name}"
    ratio = (
        f" The ratio of the sides is {finding.evidence.ratio}."
        if isinstance(finding.evidence, Family)
        else ""
    )
    return f"{capitalised(finding.basis)}{name}: {finding.detail}.{ratio}"
