"""Two things that the proofs take for granted of the transformer's outputs."""

from dataclasses import replace

from sympy import S, sqrt

from icl_verify.simulate.papers.he_xing.responses import EncodingEffect, ParameterSlope
from icl_verify.simulate.papers.he_xing.transformer_class import RADIUS
from icl_verify.theory.claims import AtMostOrder
from icl_verify.theory.papers.he_xing.symbols import (
    bias_complexity,
    m,
    output_slope,
    residual_effect,
    t,
)
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.cases import Case
from icl_verify.verify.measured.effects import multiplies
from icl_verify.verify.papers.he_xing.inverse_lipschitz import SUBJECT, centre_for
from icl_verify.verify.papers.he_xing.plan import Plan
from icl_verify.verify.results.finding import Departure, Finding, Method, Role
from icl_verify.verify.results.rules import Trial, amend
from icl_verify.verify.source import about
from icl_verify.verify.sources.experiments import run_at_each
from icl_verify.verify.sources.sweep import Sweep

# As for the theorems, t starts at 64: on shorter contexts the slope is still on its way up.
_LENGTHS = (64, 256, 1024)


def lipschitz(statement: Statement, setup: Setup) -> Evidence:
    centre, seeds = centre_for(setup), Plan(setup).seeds
    yield run_at_each(
        Sweep(name="t", variable=t, grid=_LENGTHS, others={}),
        output_slope,
        setup,
        lambda at: ParameterSlope(centre=centre, t=int(at[t]), seeds=seeds),
        lambda result, at: result["slope"],
        subject=SUBJECT,
    )
    yield Departure(
        "Stand-in", f"Θ is sampled, at distance {RADIUS:g} of one trained model, and not searched."
    )
    yield Method(
        SUBJECT,
        "At each model the steepest direction is exact: it is the top singular value of the "
        f"Jacobian on {ParameterSlope.m} prompts. A seed keeps the largest of "
        f"{ParameterSlope.models} models. The grid starts at t = {_LENGTHS[0]}, as the theorems' "
        "does: on shorter contexts, such as the paper's, the slope still rises a little.",
    )


def _effect(setup: Setup, length: int) -> EncodingEffect:
    return EncodingEffect(centre=centre_for(setup), t=length, repeats=8 * Plan(setup).seeds)


def linear_effect_dominates(setup: Setup) -> Finding | Trial:
    parts = setup.runner.run(_effect(setup, centre_for(setup).t))
    dominates = multiplies(
        "linear part over residual", parts["residual"], parts["linear"], subject=SUBJECT
    )
    return amend(dominates, _as_a_premise)


def residual(statement: Statement, setup: Setup) -> Evidence:
    plan, centre = Plan(setup), centre_for(setup)
    yield run_at_each(
        Sweep(name="t", variable=t, grid=plan.class_t, others={}),
        residual_effect,
        setup,
        lambda at: _effect(setup, int(at[t])),
        lambda result, at: result["residual"],
        subject=SUBJECT,
    )
    yield linear_effect_dominates(setup)
    yield Departure(
        "Stand-in",
        f"A random encoding of norm 1 is added to one trained model of width {centre.width}.",
    )
    every_bounded_function = Case(
        "the step 'a bounded residual can be left out', for all functions of size 1",
        {bias_complexity: S.One},
        role=Role.CONTEXT,
        gap="Appendix C.4 bounds the residual by a constant, which gives no rate in m.",
    )
    yield about(statement, AtMostOrder(bias_complexity, 1 / sqrt(m)), every_bounded_function)
    yield Method(
        SUBJECT,
        "The change in the outputs is fitted linearly in the query, a context at a time. The two "
        f"parts are compared at t = {centre.t}.",
    )


def _as_a_premise(finding: Finding) -> Finding:
    detail = finding.detail.replace("the ratio", "its ratio to the residual")
    return replace(
        finding, hypothesis="the premise that the linear effect dominates", detail=detail
    )
