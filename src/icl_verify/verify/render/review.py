"""A referee's page, as blocks that LaTeX and Markdown each lay out."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from icl_verify.theory.statement import Citation, Paper, capitalised
from icl_verify.theory.typeset.summary import Summary
from icl_verify.verify.render.listings import Listing, single_findings
from icl_verify.verify.render.outline import counter_evidence, defence
from icl_verify.verify.results.finding import (
    Basis,
    Exponent,
    Finding,
    Mark,
    Report,
    Role,
    Severity,
    Verdict,
    Witness,
)
from icl_verify.verify.results.headline import listed

_WORST_FIRST = (Severity.AFFECTS, Severity.UNKNOWN, Severity.LOCAL, Severity.SLIP)
_SEVERITIES = {
    Severity.AFFECTS: "affects other results",
    Severity.UNKNOWN: "no repair known",
    Severity.LOCAL: "local",
    Severity.SLIP: "a slip",
}
_HOW = (
    "Each statement was put into a formal language, and then proved, refuted or tested by "
    "computation. Every fault below shows how the statement was read, so that a misreading can be "
    "told from an error. A statement that holds in every test is not thereby proved."
)
_FALSE = "false as printed"
_NONE = "No statement has been checked yet."
_ON_OTHER_POINTS = re.compile(r"; (no size|the (right side|left side|ratio)) .*")
_ATOMS = re.compile(r"(\w+)_values = (\[[^][]*\]), \1_chances = ")


class Heading(NamedTuple):
    level: int
    text: str


class Paragraph(NamedTuple):
    lead: str
    text: str = ""


class Bullets(NamedTuple):
    lines: Sequence[str]


class Verbatim(NamedTuple):
    text: str
    language: str


Block = Heading | Paragraph | Bullets | Verbatim | Summary | Listing


class Page(NamedTuple):
    blocks: list[Block]
    is_built_in: bool


def pages(reports: Sequence[Report], papers: Sequence[Paper]) -> Iterator[Page]:
    """One for each paper."""
    known = {paper.key: paper for paper in papers}
    for key in dict.fromkeys(report.paper for report in reports):
        own = [report for report in reports if report.paper == key]
        yield Page([*_blocks(own[0].citation or known.get(key or ""), own)], own[0].is_built_in)


def _blocks(paper: Citation | None, reports: Sequence[Report]) -> Iterator[Block]:
    yield Heading(1, "Referee's report")
    if paper:
        yield Paragraph(
            "", f"On {paper.title}{f', by {paper.authors}' * bool(paper.authors)}{paper.venue}."
        )
    drafts = [x for x in reports if x.summary.is_draft]
    varied = [x for x in reports if Mark.OUTSIDE in x.marks]
    judged = [x for x in reports if x.verdict and x not in drafts and x not in varied]
    faults = [x for x in judged if x.severity or x.verdict is Verdict.FAIL]
    faults.sort(key=lambda report: _WORST_FIRST.index(report.severity or Severity.UNKNOWN))
    others = [x for x in judged if x not in faults]
    passes = [x for x in others if x.verdict is Verdict.PASS]
    undecided = [x for x in others if x not in passes]
    failed = [_breach(x) for x in faults if x.verdict is Verdict.FAIL]
    counts = (
        (failed.count(_FALSE), "is", "are", _FALSE),
        (
            len(failed) - failed.count(_FALSE),
            "is an assumption that is",
            "are assumptions that are",
            "not met",
        ),
        (len(faults) - len(failed), "has", "have", "a gap in the proof"),
        (len(undecided), "is", "are", "not settled"),
        (len(passes), "has", "have", "no fault that we found"),
    )
    tally = [f"{x} {many if x > 1 else one} {words}" for x, one, many, words in counts if x]
    yield Paragraph(
        "", f"Of the statements that were checked, {listed(tally)}. {_HOW}" if tally else _NONE
    )
    if faults[1:]:
        yield Listing(("statement", "finding", "severity"), [*map(_row, faults)])
    if faults:
        yield Heading(2, "Faults")
        yield from (block for report in faults for block in _fault(report))
    for title, chosen in (
        ("Not settled", undecided),
        ("True under a condition", [x for x in passes if x.conditional]),
        ("In settings that the paper does not claim", varied),
    ):
        if chosen:
            yield from (Heading(2, title), Bullets([report.headline for report in chosen]))
    yield from _clean([x for x in passes if not x.conditional], drafts)
    made = reports[0].provenance
    yield Paragraph("", f"Computed by icl-verify {made.version}, with the seed {made.seed}.")


def _clean(passes: Sequence[Report], drafts: Sequence[Report]) -> Iterator[Block]:
    if passes:
        yield Heading(2, "No fault found")
    for lead, is_proved in (("Proved", True), ("Held in every test", False)):
        if names := [x.name for x in passes if (x.basis is Basis.PROVED) == is_proved]:
            yield Paragraph(lead, f"{listed(names)}.")
    if drafts:
        yield from (Heading(2, "Not reviewed"), Paragraph("", f"{listed(x.name for x in drafts)}."))


def _breach(report: Report) -> str:
    """An assumption is not claimed, so it cannot be false."""
    is_assumed = report.paper and report.statement.lower().startswith("assumption")
    return "not met" if is_assumed else _FALSE


def _row(report: Report) -> tuple[str, ...]:
    finding = _breach(report) if report.verdict is Verdict.FAIL else "a gap in its proof"
    return report.name, finding, _SEVERITIES[report.severity or Severity.UNKNOWN]


def _fault(report: Report) -> Iterator[Block]:
    summary, said = report.summary, {remark.topic: remark.text for remark in report.gist}
    yield Heading(3, report.name + f": {summary.title}" * (summary.title != report.statement))
    yield Paragraph("The statement as read", f"From {summary.source}." * bool(summary.source))
    yield summary
    if reading := " ".join(filter(None, [summary.reading, said.get("Read as"), *summary.notes])):
        yield Paragraph("", reading)
    gaps = [
        x.note
        for x in report.caveats
        if (x.statement, x.mark) == (report.statement, Mark.PROOF_GAP)
    ]
    verdicts = {Verdict.FAIL: f"It is {_breach(report)}.", Verdict.PASS: "It holds in every test."}
    verdicts |= {Verdict.PASS: "It is true."} if report.basis is Basis.PROVED else {}
    verdict = verdicts.get(report.verdict or Verdict.INCONCLUSIVE, "It is not settled.")
    yield Paragraph(
        "What was found", " ".join([verdict, *["Its proof has a gap."] * bool(gaps), *gaps])
    )
    found = [x for x in counter_evidence(report) if x.role is Role.DECIDING or x.gap]
    if found := found or counter_evidence(report):
        yield Bullets([_witness(finding, len(found) > 1) for finding in found])
    if not report.is_built_in:  # they say how to read a witness that is a law or a function
        yield from (Paragraph("", method.text) for method in report.methods)
    if "Severity" in said:
        yield Paragraph("Severity", said["Severity"])
    yield from _repair(report.corrected)
    if text := defence(report):
        yield Paragraph("In its defence", text)
    if command := _command(report):
        yield from (Paragraph("To see it again"), Verbatim(command, "sh"))


def _witness(finding: Finding, is_one_of_several: bool) -> str:
    sentences = next(
        (own for _, own in single_findings([finding])), [f"{capitalised(finding.detail)}."]
    )
    fit = finding.evidence
    if isinstance(fit, Witness):
        text = _ATOMS.sub(r"\1 taking the values \2 with the chances ", sentences[0])
        sentences[0] = re.sub(r"atoms = \d+, ", "", _ON_OTHER_POINTS.sub(".", text))
    if isinstance(fit, Exponent) and fit.fitted is not None and fit.claimed is not None:
        interval = " ({:+.2f} to {:+.2f})".format(*fit.interval) if fit.interval else ""
        sentences = [
            f"The exponent is {fit.fitted:+.2f}{interval}, and {fit.claimed:+.2f} is claimed."
        ]
    is_named = is_one_of_several or finding.name not in ("the claim", "claim", "")
    is_named &= finding.name not in finding.detail
    is_a_word = finding.name.partition(" ")[0].isalpha() and finding.name[1:2] != " "
    name = capitalised(finding.name) if is_a_word else f"For {finding.name}"
    return f"{name}. " * is_named + " ".join(sentences)


def _repair(corrected: Report | None) -> Iterator[Block]:
    if corrected is None:
        yield Paragraph("Repair", "None is proposed.")
        return
    outcome = {Verdict.FAIL: "fails too", Verdict.PASS: "holds in every test"}.get(
        corrected.verdict or Verdict.INCONCLUSIVE, "is not settled"
    )
    is_proved = corrected.basis is Basis.PROVED
    yield Paragraph("Repair", f"This form {'is proved' if is_proved else outcome}:")
    yield corrected.summary
    if corrected.summary.notes:
        yield Paragraph("", " ".join(corrected.summary.notes))


def _command(report: Report) -> str:
    """That of a file's claim is the whole file's, so it gets the claim's name."""
    try:
        words = shlex.split(report.provenance.command)
    except ValueError:  # a saved report was edited
        return report.provenance.command
    is_of_a_file = words[1:2] == ["check"] and words[2:] and not words[2].startswith("--")
    if is_of_a_file and words[3:4] != [report.statement] and not report.statement.startswith("-"):
        words.insert(3, report.statement)
    return shlex.join(words)
