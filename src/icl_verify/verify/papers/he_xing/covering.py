"""Covering numbers, and the integral over them."""

from dataclasses import replace

from sympy import Expr, Max, S, Symbol, ceiling, log, pi, sqrt

from icl_verify.theory.papers.he_xing.symbols import (
    D,
    D_t,
    K,
    V,
    covering_number,
    d,
    eps,
    parameter_entropy,
    r,
    t,
)
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact import prove
from icl_verify.verify.exact.symbolic import Case, judge_between, judge_case
from icl_verify.verify.results.finding import Method, Role

_VOLUMES = (
    "Taken as known, by comparing volumes: a ball of radius R in d dimensions has a covering "
    "number between (R/ε)^d and (1 + 2R/ε)^d."
)
_SMALL = "small diameters"
_R, _a, _b = (Symbol(name, positive=True) for name in "Rab")


def ball(statement: Statement, setup: Setup) -> Evidence:
    def case(name: str, count: Expr) -> Case:
        return Case(
            name,
            {covering_number: count, V: _R**d},
            [eps <= _R],
            covers="all",
            subject="balls of radius at least ε",
        )

    fewest, most = (_R / eps) ** d, (1 + 2 * _R / eps) ** d
    name = "the upper bound"
    yield judge_between(statement, case(name, fewest), case(name, most), setup.seed)
    for name, claim in statement.also.items():
        yield judge_between(statement, case(name, most), case(name, fewest), setup.seed, claim)

    box = {d: S(2), V: _a * _b / pi}
    along_a_side = box | {covering_number: ceiling(_a / (2 * eps))}
    any_set = Case("any set: an a × b box", along_a_side, [2 * eps < _a], role=Role.CONTEXT)
    yield judge_case(statement, any_set, setup.seed)
    squares = box | {covering_number: ceiling(_a / (sqrt(2) * eps)) * ceiling(_b / (sqrt(2) * eps))}
    wide = Case(
        "boxes that hold a ball of radius ε",
        squares,
        [2 * eps <= _a, 2 * eps <= _b],
        role=Role.CONTEXT,
    )
    yield judge_case(statement, wide, setup.seed)
    yield Method(
        "", f"{_VOLUMES} A box needs a ball for each 2ε of a side; a grid of squares covers it."
    )


def parameter_space(statement: Statement, setup: Setup) -> Evidence:
    count = D.xreplace(statement.where)
    a_ball = {D: count, parameter_entropy: Max(0, count * log(D_t / (2 * eps)))}
    any_set = {parameter_entropy: count * log(1 + 2 * D_t / eps)}
    yield judge_between(
        statement,
        Case("a ball of diameter D_t", a_ball),
        Case("every set of diameter D_t", any_set, covers="all", subject="radii up to D_t"),
        setup.seed,
    )
    unrestricted = replace(statement, assuming={"a positive radius": eps > 0})
    yield judge_case(
        unrestricted, Case("every ε, however large", a_ball, role=Role.CONTEXT), setup.seed
    )
    yield Method("", f"{_VOLUMES} A set of diameter D_t lies in a ball of radius D_t.")


def entropy_integral(statement: Statement, setup: Setup) -> Evidence:
    as_used = Case("K = 3", {K: S(3)}, subject=_SMALL)
    yield judge_between(
        statement, as_used, Case("every K", covers="all", subject=_SMALL), setup.seed
    )
    for name, claim in statement.also.items():
        case = Case(name, assuming=[r < t], covers="all", subject=_SMALL)
        yield judge_case(replace(statement, assuming={}), case, setup.seed, claim)
    up_to_one = replace(statement, assuming={"a positive logarithm": D_t < 1})
    yield judge_case(
        up_to_one, Case("every D_t below 1, at K = 3", {K: S(3)}, role=Role.CONTEXT), setup.seed
    )
    exact = prove.closed_form(statement.formula.lhs, list(statement.assuming.values()))
    if exact is not None:
        yield Method(
            "",
            f"SymPy gives the integral as {as_text(exact, statement.paper)}, and quadrature "
            "confirms it. No logarithm of D_t appears.",
        )
