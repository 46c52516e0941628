"""Turns what `prove` and `refute` say about a formula into a finding."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sympy import Expr, Ge, Gt, Le, Lt, Mul, Rational, S, Symbol, powsimp
from sympy.logic.boolalg import Boolean

from icl_verify.theory.claims import ORDERS, AtLeast, AtLeastOrder, AtMostOrder, Claim, Equal
from icl_verify.theory.expressions import unfold
from icl_verify.theory.statement import Paper
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.exact import prove, refute
from icl_verify.verify.exact.refute.families import PARAMETER
from icl_verify.verify.numeric.arithmetic import RELATIONS, Point, enclose
from icl_verify.verify.results.finding import Basis, Family, Finding, Mark, Verdict, Witness
from icl_verify.verify.results.rules import doubt, reasons

# With fewer points inside the hypotheses, a search had no power to refute anything.
_FEWEST_POINTS = 200
# Any positive power outgrows every power of a logarithm.
_BEYOND_LOGS = Rational(1, 20)
_NEAR = Rational(1, 10**9)
_LARGE_CONSTANT = 1000
_LAST_TRY = 2  # seconds


def judge_claim(
    claim: Claim,
    hypotheses: Sequence[Boolean] = (),
    *,
    constants: Sequence[Symbol] = (),
    up_to_logs: Sequence[Expr] = (),
    paper: Paper | None = None,
    seed: int = 0,
    try_proof: bool = True,
    shown: Mapping[Symbol, Expr] | None = None,
) -> Finding:
    """Refutes the claim if it can, else proves it if it can, else says how hard it looked.

    `shown` are symbols that were substituted away. A counterexample gives their values too.
    """
    hypotheses = [unfold(hypothesis) for hypothesis in hypotheses]
    lhs, rhs = (prove.closed_form(unfold(side), hypotheses) for side in (claim.lhs, claim.rhs))
    if lhs is None or rhs is None:
        return doubt("an integral or limit has no confirmed closed form")
    if isinstance(claim, ORDERS):
        pairs = {AtMostOrder: [(lhs, rhs)], AtLeastOrder: [(rhs, lhs)]}
        allowance = Mul(*up_to_logs) ** _BEYOND_LOGS
        findings = [
            _judge_order(small, large, allowance, hypotheses, constants, paper, shown or {})
            for small, large in pairs.get(type(claim), [(lhs, rhs), (rhs, lhs)])
        ]
        return next(iter(reasons(findings)), findings[0])

    if claim.relation not in RELATIONS:
        raise NotImplementedError(f"No symbolic test for {type(claim).__name__}.")
    return _judge_exact(replace(claim, lhs=lhs, rhs=rhs), hypotheses, seed, try_proof, shown or {})


def _judge_exact(
    claim: Claim,
    hypotheses: Sequence[Boolean],
    seed: int,
    try_proof: bool,
    shown: Mapping[Symbol, Expr],
) -> Finding:
    lhs, rhs, is_strict = claim.lhs, claim.rhs, claim.relation in ("<", ">")
    if isinstance(claim, Equal) and not (try_proof or hypotheses) and _expand_alike(lhs, rhs):
        return _finding(Verdict.PASS, "both sides expand to the same polynomial")
    orders = [(rhs, lhs)] if isinstance(claim, AtLeast) else [(lhs, rhs)]
    if isinstance(claim, Equal):
        orders.append((rhs, lhs))
    searches = []
    for small, large in orders:
        searches.append(refute.search(small, large, hypotheses, seed=seed))
        if searches[-1].witness is not None:
            return _refuted(lhs, rhs, searches[-1].witness, shown)
    if (hole := searches[0].undefined_at) is not None:
        return undefined_at(hole)
    points = min(search.points for search in searches)
    if not points and not (try_proof and isinstance(refute.point_where(hypotheses), dict)):
        return doubt("no point was found that meets the hypotheses; check them")
    if try_proof:
        if isinstance(claim, Equal) and prove.identity(lhs, rhs, hypotheses):
            return _finding(Verdict.PASS, "by SymPy, confirmed to 25 digits", Basis.PROVED)
        holds = Lt if is_strict else Le
        goals = [holds(powsimp(small), powsimp(large), evaluate=False) for small, large in orders]
        if all(prove.inequality(goal, hypotheses) for goal in goals):
            return _finding(Verdict.PASS, "by z3", Basis.PROVED)
        for small, large in orders:  # z3 finds a breach that is too narrow for the search
            breach = (Ge if is_strict else Gt)(small, large, evaluate=False)
            found = refute.point_where([*hypotheses, breach], seed=seed)
            if isinstance(found, dict):
                return _refuted(lhs, rhs, found, shown)
            if found:
                return doubt("z3 finds a breach, at a point that no fraction certifies")
    if any(search.unexplained for search in searches):
        return doubt("floats show a breach that intervals cannot settle")
    if points < _FEWEST_POINTS:
        return doubt(f"only {points} points met the hypotheses; widen them")
    if is_strict:
        ((small, large),) = orders
        close = refute.search(small + _NEAR * (1 + abs(small)), large, hypotheses, seed=seed)
        if close.witness is not None:
            return doubt("the sides come too close for a search to rule out a tie; try <= or >=")
    return _finding(Verdict.PASS, f"no counterexample among {points:,} points")


def _expand_alike(lhs: Expr, rhs: Expr) -> bool:
    return bool(lhs.is_polynomial() and rhs.is_polynomial() and (lhs - rhs).expand() == 0)


def undefined_at(point: Point) -> Finding:
    return doubt(f"a side is undefined at {_where(_by_name(point))}; add a hypothesis")


def _judge_order(
    lhs: Expr,
    rhs: Expr,
    allowance: Expr,
    hypotheses: Sequence[Boolean],
    constants: Sequence[Symbol],
    paper: Paper | None,
    shown: Mapping[Symbol, Expr],
) -> Finding:
    if prove.dominated(lhs, rhs, hypotheses, constants):
        finding = _finding(Verdict.PASS, "by a linear program over the exponents", Basis.PROVED)
        ones = dict.fromkeys(constants, S.One)
        right, left, *assumed = (part.xreplace(ones) for part in (rhs, lhs, *hypotheses))
        is_tight = prove.dominated(right, left, assumed)  # far cheaper than a search that fails
        is_loose = not is_tight and refute.diverging_family(right, left, assumed) is not None
        return replace(finding, marks=(Mark.LOOSE,) if is_loose else ())
    ratio = powsimp(lhs / rhs)  # a variable in the exponents may cancel
    if rhs.is_positive and ratio.free_symbols <= set(constants) and ratio.is_finite:
        return _finding(Verdict.PASS, "the two sides differ by a constant factor", Basis.PROVED)
    family = refute.diverging_family(lhs, rhs * allowance, hypotheses, constants)
    if family is None:
        with_a_constant = Le(abs(lhs), _LARGE_CONSTANT * rhs, evaluate=False)
        if prove.inequality(with_a_constant, hypotheses, seconds=_LAST_TRY):
            return _finding(
                Verdict.PASS, f"by z3, with the constant {_LARGE_CONSTANT}", Basis.PROVED
            )
        return doubt("neither a proof nor a diverging family was found")
    paths = family | {symbol: value.xreplace(family) for symbol, value in shown.items()}
    formulas = {symbol.name: as_text(path, paper) for symbol, path in paths.items()}

    return replace(
        _finding(
            Verdict.FAIL,
            f"along {_where(formulas)}, no constant is large enough as {PARAMETER} grows",
            Basis.COUNTEREXAMPLE,
        ),
        evidence=Family(
            family=formulas,
            parameter=PARAMETER.name,
            ratio=as_text((lhs / rhs).xreplace(family), paper),
        ),
    )


def _finding(verdict: Verdict, detail: str, basis: Basis = Basis.MEASURED) -> Finding:
    return Finding(name="", verdict=verdict, basis=basis, detail=detail)


def _refuted(lhs: Expr, rhs: Expr, point: Point, shown: Mapping[Symbol, Expr]) -> Finding:
    left, right = (float(enclose(side, point, 2048)) for side in (lhs, rhs))
    implied = {symbol: value.xreplace(point) for symbol, value in shown.items()}
    point = point | {symbol: value for symbol, value in implied.items() if value.is_Rational}
    witness = _by_name(point)
    detail = f"at {_where(witness)} the left side is {left:.6g} and the right side {right:.6g}"
    finding = _finding(Verdict.FAIL, detail, Basis.COUNTEREXAMPLE)
    exact = {symbol.name: str(value) for symbol, value in point.items()}
    return replace(finding, evidence=Witness(witness=witness, lhs=left, rhs=right, exact=exact))


def _where(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items()) or "every point"


def _by_name(point: Point) -> dict[str, Any]:
    """Plain numbers, with the entries of a matrix gathered into rows."""
    values: dict[str, Any] = {}
    for symbol, value in point.items():
        if entry := re.fullmatch(r"(.+)\[(\d+),\d+\]", symbol.name):
            rows = values.setdefault(entry[1], [])
            rows += [[] for _ in range(int(entry[2]) + 1 - len(rows))]
            rows[int(entry[2])].append(_plain(value))
        else:
            values[symbol.name] = _plain(value)
    return values


def _plain(value: Rational) -> float:
    return int(value) if value.is_Integer and abs(value) < 2**53 else float(value)
