"""The parts of a report around its findings, in words that every format shares."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from icl_verify.theory.statement import capitalised
from icl_verify.verify.render.listings import Listing, verdict_outcome
from icl_verify.verify.results.finding import Report, Support


def verdict_listing(reports: Sequence[Report]) -> Listing:
    """A user's claim has no subject apart from its name."""
    has_subjects = any(each.summary.title != each.statement for each in reports)
    rows = [
        (
            each.name,
            *[each.summary.title] * has_subjects,
            verdict_outcome(each.verdict, each.conditional, each.marks),
            each.basis or "",
        )
        for each in reports
    ]
    return Listing(("statement", *["subject"] * has_subjects, "verdict", "basis"), rows)


def tally(reports: Sequence[Report]) -> str:
    counts = Counter(verdict_outcome(each.verdict, each.conditional).words for each in reports)
    return ", ".join(f"{count} {words}" for words, count in counts.most_common())


class Twig(NamedTuple):
    support: Support
    is_repeat: bool  # what it rests on is drawn further up
    twigs: list["Twig"]


def tree(supports: Sequence[Support], drawn: set[str] | None = None) -> list[Twig]:
    """What a statement rests on, with each shared part drawn out once."""
    drawn, twigs = set() if drawn is None else drawn, []
    for each in supports:
        is_repeat = each.statement in drawn and bool(each.rests_on)
        drawn.add(each.statement)
        twigs.append(Twig(each, is_repeat, [] if is_repeat else tree(each.rests_on, drawn)))
    return twigs


def footer(report: Report) -> str:
    made = report.provenance
    settings = [f"{name}={value}" for name, value in made.settings.items()]
    sizes = [f"preset {made.preset}"] if report.paper or made.preset != "quick" else []
    parts = [f"icl-verify {made.version}", *sizes, f"seed {made.seed}", *settings, made.device]
    return " · ".join([*parts, f"{made.seconds:.0f} s"])


def subtitle(report: Report) -> str:
    title, source = report.summary.title, report.summary.source
    title = "Claim" if title == report.statement else title
    return f"{title} ({source})" if source else title


def remarks(report: Report) -> list[tuple[str, Sequence[str]]]:
    """The closing lists, by title."""
    methods = [
        f"{capitalised(each.subject)}. {each.text}" if each.subject else each.text
        for each in report.methods
    ]
    lists = (
        ("Caveats", [report.sentence(each) for each in report.caveats]),
        ("What was measured, and what it can show", methods),
        ("How the paper was read", report.summary.notes),
    )
    return [(title, lines) for title, lines in lists if lines]
