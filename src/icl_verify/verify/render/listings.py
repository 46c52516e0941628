"""Findings as rows of words and figures, for every format to lay out in its own way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from icl_verify.theory.statement import capitalised
from icl_verify.verify.results.finding import (
    Derivation,
    Effect,
    Exponent,
    Family,
    Finding,
    Grounds,
    Mark,
    ProofStep,
    Report,
    Role,
    Table,
    Tail,
    Verdict,
    Witness,
)

_Evidence = TypeVar("_Evidence")
_IN_PLAIN_WORDS = {Mark.LEVELLING: "excess may fade", Mark.INHERITED_GAP: "rests on a gap"}


class Outcome(NamedTuple):
    words: str
    tone: Verdict | None  # for its colour
    marks: Sequence[Mark] = ()

    @property
    def remarks(self) -> list[str]:
        return [_IN_PLAIN_WORDS.get(mark, mark) for mark in self.marks]

    def __str__(self) -> str:
        return ", ".join([self.words, *self.remarks])


@dataclass(frozen=True)
class Listing:
    """A header that ends in > stands over numbers."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str | Outcome]]
    notes: Sequence[str] = ()


def verdict_outcome(
    verdict: Verdict | None, conditional: bool = False, marks: Sequence[Mark] = ()
) -> Outcome:
    words = f"{verdict} (conditional)" if conditional else str(verdict or "no verdict")
    return Outcome(words, verdict, marks)


def footing(judged: Finding | Report) -> str:
    """Its basis, except that what no measurement could change is not called measured."""
    is_plain = judged.grounds in (None, Grounds.MEASUREMENT)
    return str((judged.basis if is_plain else judged.grounds) or "")


def outcome(finding: Finding) -> Outcome:
    if finding.role is Role.CONTROL:
        if finding.verdict is Verdict.FAIL:
            return Outcome("fail, as it must", None)
        return Outcome("should have failed", Verdict.INCONCLUSIVE)
    if _is_unrefuted_estimate(finding):
        return Outcome("not refuted", None)
    marks = [mark for mark in finding.marks if mark is not Mark.LOWER_ESTIMATE]
    return verdict_outcome(finding.verdict, marks=marks)


def _is_unrefuted_estimate(finding: Finding) -> bool:
    return finding.verdict is Verdict.INCONCLUSIVE and Mark.UNREFUTED in finding.marks


def name_of(finding: Finding) -> str:
    return f"control: {finding.name}" if finding.role is Role.CONTROL else finding.name


def by_subject(findings: Sequence[Finding]) -> Iterator[tuple[str, list[Finding]]]:
    """Each subject's heading and findings, the deciding ones first."""
    findings = [x for x in findings if (x.grounds, x.role) != (Grounds.DRAFT, Role.DECIDING)]
    deciding_first = sorted(findings, key=lambda finding: finding.role is not Role.DECIDING)
    for subject in dict.fromkeys(finding.subject for finding in deciding_first):
        group = [finding for finding in findings if finding.subject == subject]
        heading = "For comparison" if any(finding.verdict for finding in group) else "Fitted"
        if all(finding.grounds is Grounds.DRAFT for finding in group):
            heading = "Leads"
        elif any(finding.role is Role.DECIDING for finding in group):
            heading = "Evidence"
            group = [
                replace(finding, name=f"aside: {finding.name}")
                if finding.role is Role.CONTEXT
                else finding
                for finding in group
            ]
        yield f"{heading}: {subject}" if subject else heading, group


def having(kind: type[_Evidence], findings: Sequence[Finding]) -> list[tuple[Finding, _Evidence]]:
    return [
        (finding, finding.evidence) for finding in findings if isinstance(finding.evidence, kind)
    ]


def listings(findings: Sequence[Finding]) -> list[Listing]:
    """One for each kind of evidence that is present."""
    every = (kind(findings) for kind in (exponents, _effects, _tails, _steps))
    return [listing for listing in every if listing.rows]


def _interval(bounds: tuple[float, float] | None, form: str) -> str:
    return f"{bounds[0]:{form}} to {bounds[1]:{form}}" if bounds else ""


def exponents(findings: Sequence[Finding]) -> Listing:
    fits = having(Exponent, findings)
    if not any(finding.verdict for finding, _ in fits):
        return Listing(
            ("exponent in", "fitted>", "95% interval>"),
            [
                (finding.name, _signed(fit.fitted, 3), _interval(fit.interval, "+z.3f"))
                for finding, fit in fits
            ],
        )
    notes = [
        f"Outside the hypotheses, and left out of the row '{finding.name}': {fit.variable} = "
        + ", ".join(f"{x:g}" for x in fit.outside)
        for finding, fit in fits
        if fit.outside
    ]
    if any(finding.role is Role.DECIDING for finding, _ in fits):
        fit = fits[0][1]
        wrong = "off" if fit.two_sided else "worse"
        notes.append(
            "Claimed is the bound's own slope on the same grid. A rate fails if it is surely "
            f"{wrong} by {fit.tolerance:g}; a pass rules out one that is {wrong} by {fit.margin:g}."
        )
    rows = [
        (
            name_of(finding),
            _signed(fit.claimed, 2),
            _signed(fit.fitted, 2),
            _interval(fit.interval, "+z.2f"),
            outcome(finding),
        )
        for finding, fit in fits
    ]
    return Listing(("exponent in", "claimed>", "fitted>", "95% interval>", "verdict"), rows, notes)


def _signed(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:+z.{digits}f}"


def _effects(findings: Sequence[Finding]) -> Listing:
    rows = []
    for finding, effect in having(Effect, findings):
        form = ".2f" if effect.scale == "ratio" else "+z.2f"
        form = "+.2g" if 0 < max(map(abs, effect.interval)) < 0.02 else form
        size = f"{effect.scale} {effect.estimate:{form}}"
        rows.append((name_of(finding), size, _interval(effect.interval, form), outcome(finding)))
    return Listing(("effect", "size>", "95% interval>", "verdict"), rows)


def _tails(findings: Sequence[Finding]) -> Listing:
    rows = [
        (name_of(finding), f"{tail.allowed:.2%}", _interval(tail.interval, ".2%"), outcome(finding))
        for finding, tail in having(Tail, findings)
    ]
    return Listing(("share of draws that fail", "allowed>", "95% interval>", "verdict"), rows)


def _steps(findings: Sequence[Finding]) -> Listing:
    steps = having(ProofStep, findings)
    rows = [
        (name_of(finding), step.by or "algebra", outcome(finding), footing(finding))
        for finding, step in steps
    ]
    notes = [f"The chain ends at {step.step}" for _, step in steps[-1:]]
    return Listing(("step", "by", "verdict", "basis"), rows, notes)


def single_findings(findings: Sequence[Finding]) -> Iterator[tuple[Finding, list[str]]]:
    """Those that stand in no listing, each with its sentences."""
    for finding in findings:
        found = finding.evidence
        if isinstance(found, Exponent | Effect | Tail | ProofStep):
            continue
        sentences = [f"{capitalised(finding.detail)}."]
        if isinstance(found, Family) and found.ratio:
            sentences.append(f"The ratio of the sides is {found.ratio}, which has no bound.")
        elif isinstance(found, Witness) and "of the witness" in finding.detail:
            sentences += [f"{name} = {text}" for name, text in found.exact.items() if "[" in text]
        elif isinstance(found, Witness) and not found.exact:
            # A searched witness is spelled out in the detail; a constructed one is not.
            numbers = (
                f"{name}: {value:.3g}" if isinstance(value, float) else f"{name}: {value}"
                for name, value in found.witness.items()
                if not isinstance(value, list)
            )
            sentences.append(
                f"Left side {found.lhs:g}, right side {found.rhs:g}. {'; '.join(numbers)}."
            )
        yield finding, sentences


def steps_of(finding: Finding) -> tuple[str, ...]:
    """Of its proof. Each is indented under the one that it supports."""
    return finding.evidence.steps if isinstance(finding.evidence, Derivation) else ()


def doubts(findings: Sequence[Finding]) -> list[str]:
    """What would settle the listed findings that are undecided."""
    return [
        f"{finding.name}: {finding.detail}." for finding in findings if _needs_explaining(finding)
    ]


def _needs_explaining(finding: Finding) -> bool:
    if isinstance(finding.evidence, Exponent) and finding.evidence.fitted is None:
        return True
    is_listed = isinstance(finding.evidence, Exponent | Effect | Tail)
    is_doubtful = finding.verdict is Verdict.INCONCLUSIVE and not _is_unrefuted_estimate(finding)
    return is_listed and is_doubtful


def curves(findings: Sequence[Finding]) -> list[tuple[Finding, Exponent]]:
    """The exponents that have points to draw."""
    return [
        (finding, fit)
        for finding, fit in having(Exponent, findings)
        if fit.fitted is not None
        and sum(point.x > 0 and point.measured > 0 for point in fit.points) > 1
    ]


def cell(value: str | float) -> str:
    """A count in full, and any other number to three digits."""
    if isinstance(value, str):
        return value
    return f"{value:.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:#.3g}"


def of_table(figures: Table) -> Listing:
    first, *others = figures.columns
    rows = [[cell(value) for value in row] for row in figures.rows]
    is_words = not any(
        isinstance(value, float | int) or value[:1].isdigit()
        for row in figures.rows
        for value in row[1:]
    )
    return Listing(
        [first, *(column + ">" * (not is_words) for column in others)],
        rows,
        [figures.note] * bool(figures.note),
    )
