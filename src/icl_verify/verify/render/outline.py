"""The parts of a report around its findings, in words that every format shares."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from icl_verify.theory.statement import capitalised
from icl_verify.theory.typeset.summary import Summary
from icl_verify.verify.render.listings import Listing, Outcome, footing, verdict_outcome
from icl_verify.verify.results.finding import (
    Finding,
    Mark,
    ProofStep,
    Report,
    Role,
    Severity,
    Support,
    Verdict,
)
from icl_verify.verify.results.labels import with_keys_where_shared

_FAULTS = {Severity.AFFECTS: "affecting other results", Severity.UNKNOWN: "with no known repair"}


def headings(reports: Sequence[Report]) -> list[str]:
    """Their names, with the paper's key where two have one label."""
    labels = with_keys_where_shared(report.key for report in reports)
    return [
        report.name if labels[report.key] == report.statement else labels[report.key]
        for report in reports
    ]


def verdict_listing(reports: Sequence[Report]) -> Listing:
    """A user's claim has no subject apart from its name."""
    has_subjects = any(report.summary.title != report.statement for report in reports)
    has_faults = any(report.severity for report in reports)
    rows: list[tuple[str | Outcome, ...]] = [
        (
            heading,
            *[report.summary.title] * has_subjects,
            verdict_outcome(report.verdict, report.conditional, report.marks),
            footing(report),
            *[report.severity or ""] * has_faults,
        )
        for heading, report in zip(headings(reports), reports, strict=True)
    ]
    headers = ("statement", *["subject"] * has_subjects, "verdict", "basis")
    return Listing((*headers, *["severity"] * has_faults), rows)


def faults(reports: Sequence[Report]) -> str:
    """How many of each severity there are, as a sentence."""
    counts = Counter(report.severity for report in reports if report.severity)
    tallied = ", ".join(f"{count} {_FAULTS.get(x, x)}" for x, count in counts.most_common())
    return f" Faults by severity: {tallied}." if counts else ""


def defence(report: Report) -> str:
    """A clean pass needs none, and neither does a run in another setting."""
    is_clean = report.verdict is Verdict.PASS and not (report.conditional or report.severity)
    return "" if is_clean or Mark.OUTSIDE in report.marks else report.summary.defence


def counter_evidence(report: Report) -> list[Finding]:
    return [
        finding
        for finding in report.findings
        if finding.verdict is Verdict.FAIL
        and finding.role is not Role.CONTROL
        and not isinstance(finding.evidence, ProofStep)
    ]


def statement_lines(summary: Summary) -> list[str]:
    chance = [f"with probability at least {summary.probability}"] if summary.probability else []
    lines = [summary.claim, *summary.also, *chance]
    lines += [f"where {definition}" for definition in summary.where]
    lines += [f"assuming {hypothesis}" for hypothesis in summary.assuming]
    return [" ".join(line.split()) for line in lines]


def tally(reports: Sequence[Report]) -> str:
    counts = Counter(
        verdict_outcome(report.verdict, report.conditional).words for report in reports
    )
    return ", ".join(f"{count} {words}" for words, count in counts.most_common())


class Twig(NamedTuple):
    support: Support
    is_repeat: bool  # what it rests on is drawn further up
    twigs: list["Twig"]


def tree(supports: Sequence[Support], drawn: set[str] | None = None) -> list[Twig]:
    """What a statement rests on, with each shared part drawn out once."""
    drawn, twigs = set() if drawn is None else drawn, []
    for support in supports:
        is_repeat = support.statement in drawn and bool(support.rests_on)
        drawn.add(support.statement)
        twigs.append(Twig(support, is_repeat, [] if is_repeat else tree(support.rests_on, drawn)))
    return twigs


def footer(report: Report) -> str:
    made = report.provenance
    settings = [f"{name}={value}" for name, value in made.settings.items()]
    sizes = [f"preset {made.preset}"] if report.is_built_in or made.preset != "quick" else []
    parts = [f"icl-verify {made.version}", *sizes, f"seed {made.seed}", *settings, made.device]
    unused = [f"unused: {', '.join(made.unused)}"] if made.unused else []
    return " · ".join([*parts, f"{made.seconds:.0f} s", *unused])


def subtitle(report: Report) -> str:
    title, source = report.summary.title, report.summary.source
    title = "Claim" if title == report.statement else title
    return f"{title} ({source})" if source else title


def remarks(report: Report) -> list[tuple[str, Sequence[str]]]:
    """The closing lists, by title."""
    methods = [
        f"{capitalised(method.subject)}. {method.text}" if method.subject else method.text
        for method in report.methods
    ]
    lists = (
        ("The best defence that we can give", list(filter(None, [defence(report)]))),
        ("Caveats", [report.sentence(caveat) for caveat in report.caveats]),
        ("What was measured, and what it can show", methods),
        ("How the paper was read", report.summary.notes),
    )
    return [(title, lines) for title, lines in lists if lines]
