"""The one judge. It holds every conclusion of a statement against whatever the sources supply."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sympy import Basic, Expr, Symbol

from icl_verify.theory.claims import ORDERS, Claim
from icl_verify.theory.statement import MAIN, Statement
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.lemmas.check import defined_findings
from icl_verify.verify.measured.means import Means, mean_tests
from icl_verify.verify.measured.observed import Measured, ordered
from icl_verify.verify.measured.power_law import PowerLaw, exponent_tests
from icl_verify.verify.measured.row_tests import row_tests
from icl_verify.verify.reading import (
    declared_quantities,
    definitions_in,
    meanings_in,
    power_of,
    substituted,
    up_to,
)
from icl_verify.verify.results.finding import (
    Basis,
    Caveat,
    Finding,
    Grounds,
    Mark,
    Method,
    Role,
    Table,
)
from icl_verify.verify.results.rules import (
    Outcome,
    Trial,
    amend,
    amend_all,
    doubt,
    excused,
    settle,
    without_a_pass,
)
from icl_verify.verify.source import Auxiliary, Defined, Source
from icl_verify.verify.sources.experiments import Swept

_DERIVED = "some of its symbols were illegible, so the fault may lie in our reading"


class Judgement(NamedTuple):
    findings: tuple[Finding, ...]
    notes: tuple[Caveat | Method | Table, ...]
    measured: set[Expr]


@dataclass
class _Coverage:
    """What the sources so far have said of one statement."""

    served: set[str] = field(default_factory=set)  # conclusions that some source spoke of
    swept: set[str] = field(default_factory=set)
    refuted: set[str] = field(default_factory=set)  # by a counterexample
    quantities: set[Expr] = field(default_factory=set)
    variables: set[Symbol] = field(default_factory=set)
    held: dict[str, set[Symbol]] = field(default_factory=dict)  # in a test of each conclusion
    varied: dict[str | None, set[Symbol]] = field(default_factory=lambda: defaultdict(set))


def judge(statement: Statement, evidence: Evidence, setup: Setup) -> Judgement:
    """A ready-made finding counts toward a conclusion only if it names that as its part."""
    coverage = _Coverage()
    outcomes: list[Outcome] = []
    for item in evidence:
        before = len(outcomes)
        if isinstance(item, Auxiliary):
            outcomes += _auxiliary(item, setup, coverage)
        elif isinstance(item, Source):
            outcomes += _apply(statement, item, setup, coverage)
        else:
            outcomes.append(item)
        for test in _tests_among(outcomes[before:]):
            _tell(statement, test, setup)
    findings = settle(_tests_among(outcomes))
    tested = {finding.part for finding in findings if finding.role is Role.DECIDING}
    for part, claim in statement.claims.items():
        if part not in tested:
            outcomes += _untested(statement, part, claim, setup, coverage)
        elif part not in coverage.refuted:
            outcomes += _unvaried(statement, part, claim, coverage)
    return Judgement(
        settle([excused(x, _DERIVED) if statement.derived else x for x in _tests_among(outcomes)]),
        tuple(dict.fromkeys(note for note in outcomes if not isinstance(note, Finding | Trial))),
        coverage.quantities,
    )


def _tell(statement: Statement, test: Finding | Trial, setup: Setup) -> None:
    """With no verdict, which waits for the other tests."""
    finding = test.otherwise if isinstance(test, Trial) else test
    place = statement.name if finding.name in ("", MAIN) else f"{statement.name}, {finding.name}"
    setup.on_finding(f"{place}: {finding.detail}")


def _tests_among(outcomes: Iterable[Outcome]) -> list[Finding | Trial]:
    return [test for test in outcomes if isinstance(test, Finding | Trial)]


def tests_of(statement: Statement, source: Source, setup: Setup) -> list[Outcome]:
    """What one source says of a statement, before a report's error budget is shared out."""
    return list(_apply(statement, source, setup, _Coverage()))


def _apply(
    statement: Statement, source: Source, setup: Setup, coverage: _Coverage
) -> Iterator[Outcome]:
    coverage.quantities |= set(source.quantities)
    for part, claim in statement.claims.items():
        if not _serves(source, statement, part, claim):
            continue
        if source.role is Role.DECIDING:
            if part in coverage.refuted and not isinstance(source, Measured):
                continue
            _record(source, part, claim, coverage)
        for outcome in _tests(statement, claim, source, setup):
            if isinstance(outcome, Finding | Trial):
                outcome = _placed(outcome, statement, part, source)
            is_refuted = isinstance(outcome, Finding) and outcome.basis is Basis.COUNTEREXAMPLE
            if is_refuted and source.role is Role.DECIDING:
                coverage.refuted.add(part)
            yield outcome


def _serves(source: Source, statement: Statement, part: str, claim: Claim) -> bool:
    if source.parts is not None and part not in source.parts:
        return False
    if source.role is Role.CONTROL and part != MAIN:
        return False
    return source.serves(claim) and not _unsupplied(statement, claim, source)


def _unsupplied(statement: Statement, claim: Claim, source: Source) -> set[Symbol]:
    """The declared quantities of a claim for which the source has nothing."""
    defined = definitions_in(statement, ())
    symbols = claim.mapped(lambda side: side.xreplace(defined)).free_symbols
    return (symbols & declared_quantities(statement)) - {*source.quantities, *source.given}


def _record(source: Source, part: str, claim: Claim, coverage: _Coverage) -> None:
    coverage.served.add(part)
    coverage.variables |= claim.free_symbols | source.given
    held = coverage.held.setdefault(part, set())
    held |= source.pinned
    if isinstance(source, Swept):
        held.update(source.sweep.others)
        coverage.swept.add(part)
        coverage.varied[part] |= source.sweep.moving
    elif source.is_general:
        coverage.varied[part] |= claim.free_symbols - source.given


def _tests(statement: Statement, claim: Claim, source: Source, setup: Setup) -> Iterable[Outcome]:
    if isinstance(source, PowerLaw):
        return exponent_tests(statement, claim, source)
    if isinstance(source, Defined):
        defined = replace(statement, defined=source.definitions)
        return _as_estimated(defined_findings(defined, claim, setup), claim, source)
    if isinstance(source, Means):
        return _as_estimated(mean_tests(statement, claim, source), claim, source)
    if isinstance(source, Measured):
        observed = source.observed(statement, claim)
        tests = _as_estimated(row_tests(observed, setup.seed), claim, source)
        is_guessed = source.estimate != "exact" and any(
            hypothesis.has(*source.estimated) for hypothesis in statement.assuming.values()
        )
        excuse = "an estimate cannot show that the hypotheses are met" * is_guessed
        return (_excusing(test, observed.excuse or excuse) for test in tests)
    # The solvers are slow to import, and a judgement of data alone does not wait for them.
    from icl_verify.verify.exact.cases import Exact, exact_findings
    from icl_verify.verify.exact.formulas import Formula, formula_finding

    if isinstance(source, Formula):
        return [formula_finding(statement, claim, setup)]
    assert isinstance(source, Exact)
    findings = exact_findings(statement, claim, source, setup)
    return [replace(finding, grounds=Grounds.FORMULA) for finding in findings]


def _excusing(outcome: Outcome, reason: str) -> Outcome:
    return excused(outcome, reason) if reason and isinstance(outcome, Finding | Trial) else outcome


def _as_estimated(outcomes: Iterable[Outcome], claim: Claim, source: Source) -> Iterator[Outcome]:
    """Keeps of each test what holds for the true quantity too."""
    power, kind = power_of(source, claim), f"{source.estimate} estimate"
    article = "an" if source.estimate == "upper" else "a"
    for test in outcomes:
        if isinstance(test, Finding | Trial) and not power.confirms:
            if source.estimate == "lower" and power.refutes:
                test = amend(test, lambda x: replace(x, marks=(*x.marks, Mark.LOWER_ESTIMATE)))
            else:
                test = without_a_pass(test, f"{article} {kind} cannot confirm that")
        yield test if power.refutes else _excusing(test, f"{article} {kind} refutes nothing")


def _placed(
    test: Finding | Trial, statement: Statement, part: str, source: Source
) -> Finding | Trial:
    def placed(finding: Finding) -> Finding:
        return replace(
            finding,
            name=source.title(statement, part, finding.name),
            part=part,
            subject=finding.subject or source.subject,
            role=source.role if finding.role is Role.DECIDING else finding.role,
            gap=source.gap,
            hypothesis=source.hypothesis,
        )

    return amend(excused(test, source.excuse) if source.excuse else test, placed)


def _auxiliary(item: Auxiliary, setup: Setup, coverage: _Coverage) -> Iterator[Outcome]:
    statement, source = item.statement, item.source
    if isinstance(source, Swept) and source.role is Role.DECIDING:
        coverage.varied[None] |= source.sweep.moving
    nothing = _placed(doubt("nothing was found that settles it"), statement, MAIN, source)
    outcomes = tests_of(statement, source, setup) or [nothing]
    return amend_all(outcomes, lambda finding: replace(finding, part=None))


def _untested(
    statement: Statement, part: str, claim: Claim, setup: Setup, coverage: _Coverage
) -> list[Outcome]:
    """A further conclusion with nothing measured in it is a formula. Any other is in doubt."""
    defined = definitions_in(statement, coverage.quantities)
    symbols = claim.mapped(lambda side: side.xreplace(defined)).free_symbols
    variables = coverage.variables - coverage.quantities - declared_quantities(statement)
    unknown = ordered(symbols - variables - coverage.quantities)
    has_constant = bool(symbols & set(statement.constants)) and not isinstance(claim, ORDERS)
    if part != MAIN and symbols <= variables and not has_constant:
        from icl_verify.verify.exact.formulas import Formula

        return tests_of(replace(statement, probability=None), Formula(parts=[part]), setup)
    named = "its claim" if part == MAIN else f"its conclusion {part!r}"
    detail = f"nothing tested {named}, {as_text(claim, statement.paper)}"
    if part in coverage.served:
        detail = f"nothing that was tried refutes {named}, and none of it could confirm it"
    elif unknown and coverage.quantities and not statement.has_notation:
        detail += f"; supply values for {as_text(unknown[0], statement.paper)}"
    return [doubt(detail, name=part, part=part)]


def _unvaried(statement: Statement, part: str, claim: Claim, coverage: _Coverage) -> list[Outcome]:
    """A factor that is the same in every test hides in the constant."""
    held = coverage.held.get(part, set()) - set(statement.constants)
    if not held:
        return []
    meanings = meanings_in(statement, {*coverage.quantities, *coverage.held.get(part, ())})
    claim = claim.mapped(lambda side: substituted(side, meanings))
    constants = claim.free_symbols & set(statement.constants)
    if not (isinstance(claim, ORDERS) or (part in coverage.swept and up_to(constants, claim))):
        return []
    held -= coverage.varied[part] | coverage.varied[None]
    sides = (claim.lhs, claim.rhs)
    measured = [side for side in sides if side.has(*coverage.quantities)]
    if hidden := ordered(held & _bases(*measured)):
        name = as_text(hidden[0], statement.paper)
        detail = f"nothing tested the {name} on its measured side; sweep it, or make it a constant"
        return [doubt(detail, name=part, part=part)]
    held -= set().union(*coverage.varied.values())
    names = [as_text(symbol, statement.paper) for symbol in ordered(held & _bases(*sides))]
    note = f"Held fixed in every test, so that no rate in it is tested: {', '.join(names)}."
    return [Caveat(statement.label, note)] if names else []


def _bases(*expressions: Basic) -> set[Symbol]:
    """The symbols that are more than a degree, which stands in the exponent of a variable."""
    found = {node for node in expressions if node.is_Symbol}
    for node in expressions:
        found |= _bases(*(node.args[:1] if node.is_Pow and not node.base.is_number else node.args))
    return found
