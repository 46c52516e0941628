"""Finds a statement's check, and gathers what it yields for the judge."""

from collections.abc import Mapping
from dataclasses import replace
from types import ModuleType

from icl_verify.discovery import paper_module, resolved
from icl_verify.errors import InputError
from icl_verify.settings import VARIATIONS
from icl_verify.theory.catalog import as_written, is_built_in, statements
from icl_verify.theory.claims import Claim
from icl_verify.theory.statement import MAIN, Paper, Statement
from icl_verify.verify.check import Check, Evidence, Setup, Supplied
from icl_verify.verify.lemmas.check import check_lemma
from icl_verify.verify.reading import declared_quantities
from icl_verify.verify.results.finding import Caveat, Finding, Method, Role, Table
from icl_verify.verify.results.rules import Trial, amend
from icl_verify.verify.source import Auxiliary, Defined, Source


def evidence_for(statement: Statement, setup: Setup, users_checks: Mapping[str, Check]) -> Evidence:
    own = users_checks.get(statement.full_label) or users_checks.get(statement.label)
    for item in (own or _built_in_check(statement))(statement, setup):
        if isinstance(item, Supplied):
            yield from _unwrapped(item, statement)
        elif own and isinstance(item, Finding | Trial):
            # A finding that users wrote themselves is their word on the claim.
            yield amend(item, lambda finding: replace(finding, part=finding.part or MAIN))
        elif isinstance(item, Source | Auxiliary | Finding | Trial | Caveat | Method | Table):
            yield item
        else:
            raise InputError(
                f"The check of {statement.name} gave a {type(item).__name__}. "
                "It must yield the results of sweep_trial or tail_trial."
            )


def _unwrapped(item: Supplied, statement: Statement) -> Evidence:
    """Numbers that were gathered for a variant are held against the statement itself as well."""
    named, is_deciding = item.statement, item.source.role is Role.DECIDING
    is_a_part = (
        named.claim in statement.claims.values() and named.probability == statement.probability
    )
    if named is not statement and not (is_a_part and is_deciding):
        yield Auxiliary(replace(named, also={}), item.source)
    if named is statement or is_deciding:
        yield item.source
    yield from item.notes


def module_of(paper: Paper | None) -> ModuleType | None:
    """The checks, experiments and settings of a built-in paper."""
    return paper_module("verify", paper.key) if paper and is_built_in(paper) else None


def with_its_definitions(statement: Statement) -> Statement:
    """One that a program has built under a built-in label means the same by its symbols."""
    paper = statement.paper
    if statement.defined or not (paper and is_built_in(paper)):
        return statement
    forms = (form for x in statements(paper.key) for form in (x, x.corrected) if form)
    twin = next((x for x in forms if x.label == statement.label and x.defined), None)
    return replace(statement, defined=twin.defined) if twin else statement


def _by_itself(statement: Statement, setup: Setup) -> Evidence:
    """From its own definitions, or as a formula. Its other readings stand beside it."""
    from icl_verify.verify.exact.formulas import Formula, check_formula  # slow to import

    is_varied = any(map(setup.settings.peek, VARIATIONS))

    def source(form: Statement) -> Source:
        if not form.defined:
            return Formula()
        defined, module = form.defined, module_of(form.paper)
        if module and hasattr(module, "IN_THIS_SETTING") and is_varied:
            lines = resolved(module, module.IN_THIS_SETTING)(defined.let, setup.settings)
            defined = replace(defined, let=tuple(lines))
        return Defined(definitions=defined, estimate="supremum" if defined.largest else "exact")

    yield from [source(statement)] if statement.defined else check_formula(statement, setup)
    for name, reading in statement.readings.items():
        yield Auxiliary(reading, replace(source(reading), name=name, role=Role.CONTEXT))


def _built_in_check(statement: Statement) -> Check:
    module = module_of(statement.paper)
    if module and statement.paper and statement.measured_in:
        from icl_verify.verify.measuring import checks_for

        return checks_for(as_written(statement.paper), module)[statement.label]
    if statement.measured_in and statement.lemma:
        raise InputError(f"{statement.name} needs its rows. Judge it with icl_verify.check(path).")
    if statement.lemma:
        return check_lemma
    if module and statement.label in getattr(module, "CHECKS", ()):
        check: Check = resolved(module, module.CHECKS[statement.label])
        return check
    unexplained = statement.symbols & declared_quantities(statement) - statement.where.keys()
    if statement.defined or (isinstance(statement.claim, Claim) and not unexplained):
        return _by_itself
    raise InputError(f"{statement.name} has no check. Give it one, or judge a built-in statement.")
