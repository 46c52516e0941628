"""Proposition 4.2: the attacked loss class against L_h times the function class."""

from icl_verify.simulate.papers.he_xing.linear_class import LinearComplexity
from icl_verify.theory.papers.he_xing.symbols import L_x, M, M_y, attacked_complexity, eps
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.measured.effects import multiplies
from icl_verify.verify.numeric.arithmetic import approximate
from icl_verify.verify.papers.he_xing.finite_classes import monotonicity
from icl_verify.verify.papers.he_xing.plan import plan_for
from icl_verify.verify.results.finding import Mark, Method, Role
from icl_verify.verify.results.rules import tagged

SUBJECT = "the linear class of Lemma 4.3"


def check(statement: Statement, setup: Setup) -> Evidence:
    plan = plan_for(setup)
    result = setup.runner.run(
        LinearComplexity(
            m=plan.m,
            t=plan.t,
            r=plan.r,
            d=plan.d,
            query_attack=plan.eps,
            of="loss",
            contexts=plan.contexts,
            draws=2,
            seeds=plan.seeds,
            seed=setup.seed,
        )
    )
    known = {M: result["output"], M_y: result["label"], L_x: result["lipschitz"], eps: plan.eps}
    bound = approximate(
        statement.bound.xreplace(statement.where), known | {attacked_complexity: result["function"]}
    )
    room = multiplies(
        "right side over left side",
        result["complexity"].mean(1),
        bound.mean(1),
        subject=SUBJECT,
        role=Role.DECIDING,
    )
    yield tagged(room, marks=(Mark.LOWER_ESTIMATE,))
    yield from monotonicity(statement, setup)
    yield Method(
        SUBJECT,
        "The left side is found by ascent, so it can refute the proposition but not confirm it. "
        "The counterexample among other classes needs a special sample, and is not a transformer.",
    )
