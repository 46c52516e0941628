"""A page of verdicts and errata, written from reports."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from icl_verify.theory.statement import Citation, Paper, capitalised
from icl_verify.theory.typeset.summary import Summary
from icl_verify.verify.render.listings import footing, of_table, verdict_outcome
from icl_verify.verify.render.markup import code, paragraph, table, text
from icl_verify.verify.render.outline import (
    counter_evidence,
    defence,
    faults,
    statement_lines,
    tally,
    verdict_listing,
)
from icl_verify.verify.results.finding import (
    BEYOND_REACH,
    Family,
    Finding,
    Mark,
    Report,
    Table,
    Verdict,
)

_LIMITS = (
    "A measured pass is not a proof, and a failure of one statement says nothing against another."
)
_OUR_RULES = (
    f"Each is judged as printed, under the reading that favours the authors. {_LIMITS} "
    "The names of observations are ours, and so is each defence."
)
_THEIR_RULES = f"Each is judged as the claim file states it. {_LIMITS}"
_KEY = (
    "A fault is a failure, or a gap in a proof. It is a *slip* if its repair says all that was "
    "meant, *local* if its repair serves every result that uses it, *affects* if some results lose "
    "their support, and *unknown* otherwise. Under Basis, *formula*, *published* (numbers) and "
    "*reading* (of the proof) mark the verdicts that no sampling could change."
)


def to_markdown(reports: Sequence[Report], papers: Sequence[Paper], file_name: str) -> str:
    """A page for each paper, one after the other."""
    known = {paper.key: paper for paper in papers}
    blocks: list[str] = []
    for key in dict.fromkeys(report.paper for report in reports):
        own = [report for report in reports if report.paper == key]
        made, paper = own[0].provenance, own[0].citation or known.get(key or "")
        command = made.command
        if key and own[0].is_built_in and len(own) > 1:
            words = ["--paper", key, "--preset", made.preset, "--seed", str(made.seed)]
            used = {name: x for report in own for name, x in report.provenance.settings.items()}
            words += [word for setting in used.items() for word in ("--set", "=".join(setting))]
            command = shlex.join(["icl-verify", "all", *words])
        blocks += _blocks(paper, own, command and f"{command} --markdown {shlex.quote(file_name)}")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _blocks(paper: Citation | None, reports: Sequence[Report], command: str) -> Iterator[str]:
    made = reports[0].provenance
    count = f"{len(reports)} statements: {tally(reports)}.{faults(reports)}"
    if paper:
        yield f"# {text(paper.byline)}: verdicts and errata"
        yield paragraph(f"*{text(paper.title)}* {text(paper.venue)}".strip() + ".")
        yield paragraph(f"{count} {_OUR_RULES if reports[0].is_built_in else _THEIR_RULES}")
        yield paragraph(_KEY)
    else:
        yield from ("# Verdicts and errata", f"{count} A measured pass is not a proof.")
    yield text(
        f"Written by icl-verify {made.version} on {made.device}{', with:' if command else '.'}"
    )
    if command:
        yield code([command], "sh")
    yield "## Verdicts"
    verdicts = verdict_listing(reports)
    yield table(replace(verdicts, headers=[capitalised(header) for header in verdicts.headers]))

    if varied := [report for report in reports if Mark.OUTSIDE in report.marks]:
        yield "## Outside the paper's hypotheses"
        yield "\n".join(paragraph(text(report.headline), "- ") for report in varied)
        reports = [report for report in reports if report not in varied]
    conditional = [report for report in reports if report.conditional and not report.severity]
    if conditional:
        yield "## Conditional passes"
        yield from (block for report in conditional for block in _qualified(report))
    failed = [report for report in reports if report.verdict is Verdict.FAIL]
    gaps = [report for report in reports if report not in failed and Mark.PROOF_GAP in report.marks]
    undecided = [
        report
        for report in reports
        if report not in gaps and report.verdict is Verdict.INCONCLUSIVE
        if not report.summary.is_draft or report.findings[1:]
    ]
    remarks = [
        report
        for report in reports
        if report not in [*conditional, *failed, *gaps, *undecided] and counter_evidence(report)
    ]
    for title, chosen in (
        ("Fails as printed", failed),
        ("Gaps in proofs", gaps),
        ("Undecided", undecided),
        ("True as used, but not in every reading", remarks),
    ):
        if chosen:
            yield f"## {title}"
            yield from (block for report in chosen for block in _erratum(report))
    shown = [*conditional, *failed, *gaps, *undecided, *remarks]
    if read := [report for report in reports if report not in shown and report.gist]:
        yield "## Passes, and how they were read"
        yield from (block for report in read for block in _qualified(report))
    if vacuous := [
        report.sentence(caveat)
        for report in reports
        for caveat in report.caveats
        if caveat.mark is Mark.VACUOUS
    ]:
        yield "## Size of the bounds"
        yield "\n".join(paragraph(text(sentence), "- ") for sentence in dict.fromkeys(vacuous))
    figures = (own for report in reports for own in report.tables)
    if tables := dict.fromkeys(x for x in figures if x.title != BEYOND_REACH or not paper):
        yield "## Measurements"
        yield from (block for own in tables for block in _figures(own))


def _figures(figures: Table) -> Iterator[str]:
    yield f"### {text(figures.title)}"
    yield table(of_table(figures))
    if figures.note:
        yield paragraph(text(figures.note))


def _claim(summary: Summary) -> str:
    return "\n".join(f"    {line}" for line in statement_lines(summary))


def _heading(report: Report) -> str:
    source = f" ({report.summary.source})" if report.summary.source else ""
    return f"### {text(report.name + source)}"


def _gist(report: Report) -> Iterator[str]:
    lines = [(remark.topic, remark.text) for remark in report.gist]
    lines += [("Best defence", words) for words in [defence(report)] if words]
    if lines:
        yield "\n".join(paragraph(f"**{text(x)}.** {text(y)}", "- ") for x, y in lines)


def _qualified(report: Report) -> Iterator[str]:
    yield from (_heading(report), paragraph(text(report.headline)), *_gist(report))


def _erratum(report: Report) -> Iterator[str]:
    yield _heading(report)
    yield _claim(report.summary)
    said = " ".join([report.headline, *(remark.text for remark in report.gist)])
    gaps = [
        caveat.note
        for caveat in report.caveats
        if caveat.statement == report.statement
        and caveat.note not in said
        and not (caveat.mark is Mark.CONDITIONAL and report.conditional)
    ]
    yield paragraph(text(" ".join([report.headline, *gaps, *report.summary.notes])))
    yield from _gist(report)
    if findings := counter_evidence(report):
        yield "What was found:"
        yield "\n".join(paragraph(text(_found(finding)), "- ") for finding in findings)
    if methods := [method.text for method in report.methods if report.verdict is Verdict.FAIL]:
        yield paragraph(text(" ".join(methods)))
    if corrected := report.corrected:
        verdict = verdict_outcome(corrected.verdict, corrected.conditional)
        yield f"Corrected form ({verdict}, {footing(corrected)}):"
        yield _claim(corrected.summary)
        yield paragraph(text(" ".join(corrected.summary.notes)))


def _found(finding: Finding) -> str:
    name = "" if finding.name in finding.detail else f", {finding.name}"
    ratio = (
        f" The ratio of the sides is {finding.evidence.ratio}."
        if isinstance(finding.evidence, Family) and finding.evidence.ratio
        else ""
    )
    return f"{capitalised(finding.basis)}{name}: {finding.detail}.{ratio}"
