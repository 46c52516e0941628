"""Proves or refutes a statement that has no measurements."""

import re
from dataclasses import dataclass, replace

from sympy import S, Sum, Symbol

from icl_verify.errors import InputError
from icl_verify.theory.claims import ORDERS, Claim
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.algebra import ordered
from icl_verify.verify.exact.problem import Problem, plain, posed, with_definitions
from icl_verify.verify.exact.solver import finding_on
from icl_verify.verify.reading import definitions_in, substituted
from icl_verify.verify.results.finding import Finding, Method, Verdict
from icl_verify.verify.results.rules import doubt, excused
from icl_verify.verify.source import Source


@dataclass(frozen=True, eq=False, kw_only=True)
class Formula(Source):
    """Every symbol is a variable."""


def check_formula(statement: Statement, setup: Setup) -> Evidence:
    """The check of a statement in which nothing is measured."""
    if statement.probability is not None:
        raise InputError(f"{statement.name} states a probability, so it needs measurements.")
    yield Formula()
    if free := unexplained_quantity(statement):
        yield Method("", f"With no data, {free} is a variable that may take any value.")


def formula_finding(statement: Statement, claim: Claim, setup: Setup) -> Finding:
    if not (claim.free_symbols or statement.domains.get(claim)):
        return _finding(replace(statement, limits={}), claim, setup)  # no limit changes a number
    if claim in statement.big_o or not (statement.big_o and statement.limits):
        return _finding(statement, claim, setup)
    # In a chain, the limits that O(.) implies may or may not be meant for the other links too.
    everywhere = _finding(replace(statement, limits={}), claim, setup)
    if everywhere.verdict is not Verdict.FAIL:
        return everywhere
    near = _finding(statement, claim, setup)
    if near.verdict is Verdict.FAIL:
        return near
    return doubt(f"{everywhere.detail}; if only large values are meant, name them in limits")


def _finding(statement: Statement, claim: Claim, setup: Setup) -> Finding:
    if odd := [end for end in statement.limits.values() if end not in (0, S.Infinity)]:
        return doubt(f"a limit is 0 or infinity, so write it in the distance to {odd[0]}")
    others = [x for x in statement.claims.values() if statement.exists and x != claim]
    beside = [_problem(statement, other, setup) for other in others]
    found = finding_on(replace(_problem(statement, claim, setup), beside=beside), setup)
    if glued := _perhaps_a_product(statement):
        remedy = f'write it with a space, or declare it with let = ["{glued}: real"]'
        softened = excused(found, f"{glued} is read as one name; {remedy}")
        assert isinstance(softened, Finding)
        return softened
    return found


def _perhaps_a_product(statement: Statement) -> str:
    """A name such as ab beside a and b, or πx beside x, of which nothing else is said."""
    known = "|".join(map(re.escape, ["π", *(symbol.name for symbol in statement.symbols)]))
    for symbol in ordered(statement.symbols) if not statement.has_notation else ():
        is_explained = any(test.has(symbol) for test in statement.assuming.values()) or any(
            symbol.name in re.findall(r"\w+", line) for line in statement.given
        )
        if not is_explained and re.fullmatch(f"(?:{known}){{2,4}}", symbol.name):
            return str(symbol.name)
    return ""


def _problem(statement: Statement, claim: Claim, setup: Setup) -> Problem:
    meanings = {name: plain(value) for name, value in definitions_in(statement, ()).items()}
    is_explicit = not (isinstance(claim, ORDERS) or statement.limits or statement.exists)
    # A constant with a range of its own, such as K >= 1, is claimed for all of that range.
    alone = (x.free_symbols for x in statement.assuming.values() if len(x.free_symbols) == 1)
    ranged = set().union(*alone)
    problem = posed(
        claim.mapped(lambda side: substituted(side, {})) if claim.has(Sum) else claim,
        list(statement.assuming.values()),
        domains=statement.domains,
        up_to_logs=statement.up_to_logs,
        constants=[] if is_explicit else [x for x in statement.constants if x not in meanings],
        are_free=statement.has_notation and not {*statement.constants} <= ranged,
        exists=statement.exists,
        limits={name: end for name, end in statement.limits.items() if name not in meanings},
        lacks_a_limit=claim in statement.big_o and not statement.limits,
        paper=statement.paper,
        seed=setup.seed,
    )
    return with_definitions(problem, meanings)


def unexplained_quantity(statement: Statement) -> Symbol | None:
    """A left side that nothing else mentions. It was probably meant to be measured."""
    lhs = statement.formula.lhs
    others = statement.expressions[1:]
    return lhs if lhs.is_Symbol and not any(expression.has(lhs) for expression in others) else None
