"""What a check found, as plain frozen data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from icl_verify.notebook import VIEWS
from icl_verify.theory.statement import Citation, capitalised
from icl_verify.theory.typeset.summary import Summary

FORMAT = 1  # of a saved report
BEYOND_REACH = "Beyond the reach of the draws"  # the title of a table whose rows count for nothing


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


class Basis(StrEnum):
    PROVED = "proved"
    COUNTEREXAMPLE = "counterexample"
    MEASURED = "measured"


class Grounds(StrEnum):
    """What a verdict rests on, where its basis is `measured`."""

    MEASUREMENT = "measurement"
    FORMULA = "formula"  # for a family of cases; nothing was sampled
    PUBLISHED = "published"  # the authors' own numbers
    READING = "reading"  # of the proof
    DRAFT = "draft"  # nobody has checked it against the paper


class Severity(StrEnum):
    SLIP = "slip"
    LOCAL = "local"
    AFFECTS = "affects"
    UNKNOWN = "unknown"


class Role(StrEnum):
    DECIDING = "deciding"  # makes the verdict
    CONTEXT = "context"  # is shown beside it
    CONTROL = "control"  # a false claim, which the same test has to fail


class Mark(StrEnum):
    TIGHT = "tight"
    LOOSE = "loose"
    VACUOUS = "vacuous"
    PROOF_GAP = "proof gap"
    INHERITED_GAP = "inherited gap"
    OUTSIDE = "outside the hypotheses"  # a setting changed the paper's data or model
    CONDITIONAL = "conditional"
    LEVELLING = "levelling off"
    LOWER_ESTIMATE = "lower estimate"
    INTERNAL_ERROR = "internal error"
    UNREFUTED = "not refuted"  # all that a lower estimate can say on its own


@dataclass(frozen=True, kw_only=True)
class Point:
    x: float
    measured: float
    standard_error: float
    bound: float  # times the calibrated constant
    held_out: bool


@dataclass(frozen=True, kw_only=True)
class Exponent:
    """Log-log slopes over one grid. They are None where no slope could be fitted."""

    variable: str
    claimed: float | None = None
    fitted: float | None = None
    interval: tuple[float, float] | None = None
    toward: str  # "infinity" or "zero": the end at which the claim could break
    two_sided: bool = False
    tolerance: float
    margin: float  # a pass rules out a rate that is worse by this much
    constant: float | None = None
    points: tuple[Point, ...] = ()
    outside: tuple[float, ...] = ()  # grid values that break a hypothesis
    fixed: Mapping[str, str] = field(default_factory=dict)
    less_offset: bool = False  # the points are what is left once a fitted constant is taken away


@dataclass(frozen=True, kw_only=True)
class Effect:
    estimate: float
    interval: tuple[float, float]
    scale: str  # "ratio", "difference", "exponent" or "mean"


@dataclass(frozen=True, kw_only=True)
class Witness:
    witness: Mapping[str, Any]
    lhs: float
    rhs: float
    exact: Mapping[str, str] = field(default_factory=dict)  # the certified point, as fractions


@dataclass(frozen=True, kw_only=True)
class Family:
    family: Mapping[str, str]
    parameter: str
    ratio: (
        str  # of the side that should be smaller to the other; empty unless it grows without bound
    )
    begins: int | None = None  # if that ratio passes 1 only beyond any use: at which power of ten


@dataclass(frozen=True, kw_only=True)
class Derivation:
    steps: tuple[str, ...]  # each is indented by two spaces under the one that it supports


@dataclass(frozen=True, kw_only=True)
class Tail:
    failures: int
    draws: int
    allowed: float
    interval: tuple[float, float]  # of the failure probability


@dataclass(frozen=True, kw_only=True)
class ProofStep:
    step: str
    by: str | None  # the statement that it cites; None for algebra


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The outcome of one test.

    part        the conclusion that it tests, by name; None if it is about something else
    subject     what was tested, worded to fit in a sentence
    detail      what was found, as a clause; if inconclusive, also what would settle it
    hypothesis  set where the finding asks whether the real model meets that hypothesis
    proviso     set where a pass needs a reading that the claim leaves open: that reading
    is_noisy    set where it is inconclusive only for want of repeats
    gap         set where the finding tests a step of the proof: what it means if that fails
    grounds     None unless the basis is `measured`
    """

    name: str
    verdict: Verdict | None  # None for an exponent that was fitted with nothing claimed
    basis: Basis
    role: Role = Role.DECIDING
    part: str | None = None
    subject: str = ""
    detail: str = ""
    marks: tuple[Mark, ...] = ()
    hypothesis: str | None = None
    proviso: str | None = None
    gap: str | None = None
    is_noisy: bool = False
    evidence: Exponent | Effect | Witness | Family | Derivation | Tail | ProofStep | None = None
    grounds: Grounds | None = None

    def __post_init__(self) -> None:
        grounds = self.grounds or Grounds.MEASUREMENT
        object.__setattr__(self, "grounds", grounds if self.basis == Basis.MEASURED else None)


@dataclass(frozen=True)
class Caveat:
    statement: str
    note: str
    mark: Mark | None = None


@dataclass(frozen=True)
class Method:
    """What was measured on a subject, and what that can and cannot show."""

    subject: str
    text: str


class Departure(Method):
    """Where a check judges something other than what is printed. It stands beside the verdict."""


@dataclass(frozen=True)
class Remark:
    """A line under the headline."""

    topic: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Table:
    """Figures to be read side by side. They decide nothing. A row starts with its name."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str | float, ...], ...]
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Support:
    """A statement that another rests on. Its verdict is None if it has none."""

    statement: str
    title: str
    verdict: Verdict | None
    conditional: bool = False
    marks: tuple[Mark, ...] = ()
    severity: Severity | None = None
    rests_on: tuple["Support", ...] = ()


@dataclass(frozen=True, kw_only=True)
class Provenance:
    version: str
    seed: int
    preset: str
    device: str
    seconds: float
    settings: Mapping[str, str]  # those that had an effect
    unused: Mapping[str, str] = field(default_factory=dict)  # those that had none
    command: str = ""  # that repeats it, if there is one


@dataclass(frozen=True, kw_only=True)
class Report:
    """A definition has no verdict and no basis.

    severity  of its own fault, which is a failure or a gap in its proof; None if it has none
    affects   the results that lose their support through that fault
    citation  of its paper, if that is a user's own
    """

    statement: str
    paper: str | None
    citation: Citation | None = None
    verdict: Verdict | None
    basis: Basis | None
    grounds: Grounds | None = None
    conditional: bool
    severity: Severity | None = None
    affects: tuple[str, ...] = ()
    marks: tuple[Mark, ...]
    headline: str
    gist: tuple[Remark, ...] = ()
    summary: Summary
    findings: tuple[Finding, ...]
    caveats: tuple[Caveat, ...]
    methods: tuple[Method, ...]
    tables: tuple[Table, ...] = ()
    rests_on: tuple[Support, ...]
    corrected: "Report | None" = None
    provenance: Provenance

    def __repr__(self) -> str:
        return f"<Report {self.verdict or 'with no verdict'}: {self.headline}>"

    @property
    def key(self) -> tuple[str | None, str]:
        return self.paper, self.statement

    @property
    def is_built_in(self) -> bool:
        return self.paper is not None and self.citation is None

    @property
    def name(self) -> str:
        """The statement as a heading. A user's own name stays as it was typed."""
        return capitalised(self.statement) if self.paper else self.statement

    def sentence(self, caveat: Caveat) -> str:
        """Its note, led by the statement that it is about unless that is plain."""
        name = capitalised(caveat.statement)
        is_plain = caveat.note.startswith(name) or (
            caveat.statement == self.name and not self.paper
        )
        return capitalised(caveat.note) if is_plain else f"{name}. {caveat.note}"

    def _repr_html_(self) -> str | None:
        return VIEWS["reports"]([self])
