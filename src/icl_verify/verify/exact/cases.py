"""Sources that give a quantity as a formula, and the tests of a claim on them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from icl_verify.theory.claims import (
    ORDERS,
    AtLeast,
    AtMost,
    AtMostOrder,
    Claim,
    is_lower_bound,
    one_sided,
)
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Setup
from icl_verify.verify.exact.problem import plain, posed
from icl_verify.verify.exact.solver import finding_on
from icl_verify.verify.reading import Power, alone, definitions_in, power_of, substituted, up_to
from icl_verify.verify.results.finding import Basis, Finding, Mark, Verdict, Witness
from icl_verify.verify.results.rules import doubt
from icl_verify.verify.source import Source


@dataclass(frozen=True, eq=False)
class Case(Source):
    """`values` has each quantity as a formula in some unknowns, for which `assuming` holds.

    covers       "all" if a proof here is a proof of the statement, "some" for a family that is
                 evidence for it, and "example" for one that is too narrow to be
    probability  for a random quantity: an upper estimate holds with this probability, and a lower
                 one is exceeded more often than that leaves room for
    story        for a point that was built outside the formulas: what it is, in words and figures
    """

    values: Mapping[Expr, Expr] = field(default_factory=dict)
    assuming: Sequence[Boolean] = ()
    _: KW_ONLY
    covers: Literal["all", "some", "example"] = "some"
    probability: Expr | None = None
    story: tuple[str, Mapping[str, Any]] | None = None

    @property
    def quantities(self) -> list[Expr]:
        return list(self.values)

    @property
    def is_general(self) -> bool:
        return self.covers != "example"


@dataclass(frozen=True, eq=False, kw_only=True)
class _Cases(Source):
    cases: Sequence[Case]

    @property
    def quantities(self) -> list[Expr]:
        return list({quantity: None for case in self.cases for quantity in case.quantities})

    @property
    def given(self) -> set[Symbol]:
        return set().union(*(case.given for case in self.cases if case.is_general))

    @property
    def pinned(self) -> set[Symbol]:
        return set().union(*(case.pinned for case in self.cases if case.is_general))

    @property
    def is_general(self) -> bool:
        return any(case.is_general for case in self.cases)


class Bracket(_Cases):
    """What is known of one quantity from both sides. The first case to settle a claim decides."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Distribution(Source):
    """The continuous law of a quantity in one example. `below(x)` is its chance to be below x."""

    quantity: Expr
    below: Callable[[Expr], Expr]

    @property
    def quantities(self) -> list[Expr]:
        return [self.quantity]


Exact = Case | Bracket | Distribution


def exact_findings(
    statement: Statement, claim: Claim, source: Exact, setup: Setup
) -> list[Finding]:
    """None, if the source has only examples and the claim survives them."""
    if isinstance(source, Distribution):
        return _by_its_law(statement, claim, source, setup)
    cases = source.cases if isinstance(source, Bracket) else [source]
    is_exact = all(case.estimate == "exact" for case in cases)
    sides = [claim] if is_exact else one_sided(claim)
    return [finding for side in sides for finding in _settled(statement, side, cases, setup)]


def _settled(
    statement: Statement, claim: Claim, cases: Sequence[Case], setup: Setup
) -> Iterator[Finding]:
    detail, is_reached = "the claim falls between what is known from above and from below", False
    for case in cases:
        instance = _instance(statement, claim, case)
        is_reached |= case.estimate != "upper" and instance.formula.lhs == instance.formula.rhs
        by_chance = _power_by_chance(statement, case)
        power = power_of(case, claim).within(by_chance).within(Power(case.covers != "example"))
        if not by_chance.confirms:
            detail = "what is known of it does not reach the stated probability"
        if not any(power):
            continue
        finding = _judged(instance, case, setup)
        if finding.verdict is Verdict.PASS and power.confirms:
            is_tight = is_reached and len(cases) > 1 and not isinstance(claim, ORDERS)
            yield replace(finding, marks=(Mark.TIGHT,)) if is_tight else finding
            return
        if power.refutes and (finding.verdict is Verdict.FAIL or all(power)):
            yield finding
            return
    if any(case.covers != "example" for case in cases):
        yield doubt(detail, name=cases[-1].name, subject=cases[-1].subject)


def _power_by_chance(statement: Statement, case: Case) -> Power:
    if case.probability is None:
        # One outcome of something random refutes no claim that allows for failures.
        return Power(True, statement.probability is None or not case.values)
    claimed = S.One if statement.probability is None else statement.probability
    spare = case.probability - substituted(claimed, definitions_in(statement, ()))
    return Power(bool(spare.is_nonnegative), bool(spare.is_nonpositive))


def _values(case: Case) -> dict[Expr, Expr]:
    values = {name: S(value).xreplace(case.setting) for name, value in case.values.items()}
    return values | dict(case.setting)


def _instance(statement: Statement, claim: Claim, case: Case) -> Statement:
    """The claim in the unknowns of the case. A constant that the case uses is no longer free."""
    values = _values(case)
    defined = definitions_in(statement, values)
    every = {name: substituted(value, values) for name, value in defined.items()} | values
    instance = alone(statement, claim, every)
    constants = statement.constants
    if case.values and not isinstance(claim, ORDERS):
        constants = [
            symbol
            for symbol in constants
            if instance.formula.has(symbol) and not any(x.has(symbol) for x in values.values())
        ]
    return replace(
        instance,
        constants=constants if case.values or isinstance(claim, ORDERS) else (),
    )


def _judged(instance: Statement, case: Case, setup: Setup) -> Finding:
    claim, constants = instance.formula, instance.constants
    if constants and not isinstance(claim, ORDERS):
        claim = up_to(constants, claim) or claim
    problem = posed(
        claim,
        [*instance.assuming.values(), *case.assuming],
        constants=constants,
        up_to_logs=instance.up_to_logs,
        paper=instance.paper,
        seed=setup.seed,
        try_proof=case.covers == "all",
        shown={name: plain(x) for name, x in _values(case).items() if str(name).isidentifier()},
    )
    finding = finding_on(problem, setup)
    if finding.verdict is Verdict.FAIL and constants and not isinstance(claim, ORDERS):
        finding = doubt(f"{finding.detail}, but {constants[0]} is free to take another value")
    if finding.basis is Basis.PROVED and case.covers != "all":
        finding = replace(
            finding, basis=Basis.MEASURED, detail="it holds throughout this family", evidence=None
        )
    if case.story and isinstance(found := finding.evidence, Witness):
        words, figures = case.story
        told = Witness(witness=figures, lhs=found.lhs, rhs=found.rhs)
        finding = replace(finding, detail=words, evidence=told)
    return replace(finding, name=case.name, subject=case.subject)


def _by_its_law(
    statement: Statement, claim: Claim, law: Distribution, setup: Setup
) -> list[Finding]:
    """It refutes a claim that fails more often than any multiple of what is allowed."""
    is_plain = claim.lhs == law.quantity and not claim.rhs.has(law.quantity)
    if not (is_plain and isinstance(claim, AtMost | AtLeast)) or statement.probability is None:
        return []
    below = law.below(claim.rhs)
    failures = AtMostOrder(below if is_lower_bound(claim) else 1 - below, 1 - statement.probability)
    example = Case(law.name, setting=law.setting, covers="example")
    return exact_findings(replace(statement, probability=None), failures, example, setup)
