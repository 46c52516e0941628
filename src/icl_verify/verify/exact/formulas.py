"""Proves or refutes a statement that has no measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from icl_verify.errors import InputError
from icl_verify.theory.claims import ORDERS, Claim
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact import refute
from icl_verify.verify.exact.cases import Case, exact_findings
from icl_verify.verify.exact.prove.isolation import isolated
from icl_verify.verify.exact.symbolic import undefined_at
from icl_verify.verify.reading import alone, definitions_in
from icl_verify.verify.results.finding import Finding, Method, Verdict
from icl_verify.verify.results.rules import doubt
from icl_verify.verify.source import Source


@dataclass(frozen=True, eq=False, kw_only=True)
class Formula(Source):
    """Every symbol is a variable. The formula, as it was typed, is defined where `needs` hold."""

    needs: Sequence[Boolean] = ()


def check_formula(statement: Statement, setup: Setup, needs: Sequence[Boolean] = ()) -> Evidence:
    """The check of a statement in which nothing is measured."""
    if statement.probability is not None:
        raise InputError(f"{statement.name} states a probability, so it needs measurements.")
    yield Formula(needs=needs)
    if free := unexplained_quantity(statement):
        yield Method("", f"With no data, {free} is a variable that may take any value.")


def formula_finding(statement: Statement, claim: Claim, source: Formula, setup: Setup) -> Finding:
    plain, finding = _plain(statement, claim), None
    try:
        # If the proof hangs, what the search found still stands.
        for try_proof in (False, True):
            found = isolated(setup.time_limit, _judge, plain, source.needs, setup.seed, try_proof)
            if found is None:
                return _stopped(finding, setup.time_limit)
            finding = found
            if found.verdict is Verdict.FAIL or isinstance(claim, ORDERS):
                break
    except (ArithmeticError, NotImplementedError, TypeError, ValueError, MemoryError) as error:
        return doubt(f"the solvers cannot handle it ({str(error).rstrip('.')[:100]})")
    assert finding is not None
    return finding


def unexplained_quantity(statement: Statement) -> Symbol | None:
    """A left side that nothing else mentions. It was probably meant to be measured."""
    lhs = statement.formula.lhs
    others = statement.expressions[1:]
    return lhs if lhs.is_Symbol and not any(expression.has(lhs) for expression in others) else None


def _plain(statement: Statement, claim: Claim) -> Statement:
    """In SymPy's own types alone, so that another process can read it."""

    plain = alone(statement, claim, definitions_in(statement, ()))
    return Statement(
        label=statement.label,
        title="",
        claim=plain.claim,
        assuming=plain.assuming,
        constants=statement.constants,
        up_to_logs=statement.up_to_logs,
    )


def _stopped(searched: Finding | None, seconds: float) -> Finding:
    stop = f"stopped after {seconds:g} s; raise --time-limit"
    if searched is None:
        return doubt(f"the solver was {stop}")
    return replace(searched, detail=f"{searched.detail}. The proof was {stop}")


def _judge(statement: Statement, needs: Sequence[Boolean], seed: int, try_proof: bool) -> Finding:
    hypotheses = list(statement.assuming.values())
    inside = refute.point_where(hypotheses, seed=seed)
    if inside is False:
        return doubt("nothing satisfies the hypotheses, so it says nothing; correct them")
    if inside is None:
        return doubt("no point was found that satisfies the hypotheses; check them")
    values = _solved(hypotheses)
    assumed = [need.xreplace(values) for need in needs]
    # A variable that is solved for leaves its declared sign behind as a hypothesis.
    assumed += [value >= 0 for symbol, value in values.items() if symbol.is_nonnegative]
    assumed += [value > 0 for symbol, value in values.items() if symbol.is_positive]
    # An order's proof and refutation are one search, so it is done in one go.
    covers_all = try_proof or isinstance(statement.formula, ORDERS)
    case = Case(setting=values, assuming=assumed, covers="all" if covers_all else "some")
    (finding,) = exact_findings(statement, statement.formula, case, seed)
    if finding.verdict is not Verdict.FAIL:
        for need in needs:
            hole = refute.point_where([*hypotheses, ~need], seed=seed)
            if isinstance(hole, dict):
                return undefined_at(hole)
    return finding


def _solved(hypotheses: Sequence[Boolean]) -> dict[Expr, Expr]:
    """A search seldom lands on an equation, so each is solved for a variable where it can be."""
    values: dict[Expr, Expr] = {}
    for equation in (test for test in hypotheses if test.is_Equality):
        zero = (equation.lhs - equation.rhs).xreplace(values)
        for symbol in sorted(zero.free_symbols, key=str, reverse=True):
            factor = zero.diff(symbol)
            if factor.is_Rational and factor != 0 and not symbol.is_integer:
                solution = {symbol: -zero.xreplace({symbol: 0}) / factor}
                values = {solved: value.xreplace(solution) for solved, value in values.items()}
                values |= solution
                break
    return values
