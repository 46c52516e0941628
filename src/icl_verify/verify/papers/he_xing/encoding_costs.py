"""What each kind of encoding costs, and the same rates on other inputs."""

from dataclasses import replace
from functools import partial

import numpy as np

from icl_verify.errors import InputError
from icl_verify.simulate.common.randomness import DESIGNS
from icl_verify.simulate.papers.he_xing.transformer_class import TransformerComplexity
from icl_verify.theory.papers.he_xing import symbols as paper
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.measured.effects import adds, equals
from icl_verify.verify.papers.he_xing import linear_class, trained_models
from icl_verify.verify.papers.he_xing.finite_classes import fixed_function
from icl_verify.verify.papers.he_xing.inverse_lipschitz import SUBJECT, as_hypothesis, centre_for
from icl_verify.verify.papers.he_xing.plan import Plan
from icl_verify.verify.papers.he_xing.regimes import laws, require_held_point
from icl_verify.verify.papers.he_xing.responses import linear_effect_dominates
from icl_verify.verify.results.finding import Method, Role
from icl_verify.verify.results.rules import tagged

# The paper's "about 0" is read as: under this share of the whole class's complexity.
_NEGLIGIBLE = 0.1


def _penalty(statement: Statement, setup: Setup, *, attack: bool) -> Evidence:
    require_held_point(statement, setup, attacked=attack)
    plan, quantity = Plan(setup), paper.adversarial_penalty if attack else paper.clean_penalty
    if not plan.C_PE:
        raise InputError("Assumption 4.2 has C_PE > 0, and at 0 there is no cost. Set it above 0.")
    probes = linear_class.encoding_probes(plan)
    probes += linear_class.query_probes(plan, encoding=True) if attack else []
    yield from linear_class.sources(
        quantity, setup, [*map(linear_class.without_the_ellipsoid, probes)]
    )
    yield linear_class.STAND_IN
    yield linear_effect_dominates(setup)
    yield Method(
        linear_class.SUBJECT,
        "Suprema over the ellipsoid and the ball add up exactly, so the difference is the ball's "
        "complexity. Each rate is tested from both sides.",
    )


clean_penalty = partial(_penalty, attack=False)
adversarial_penalty = partial(_penalty, attack=True)


def beyond_gaussian(statement: Statement, setup: Setup) -> Evidence:
    require_held_point(statement, setup, attacked=False)
    plan = Plan(setup)
    probes = linear_class.content_probes(plan, attack=False, in_step=False)
    probes += linear_class.encoding_probes(plan, [paper.m, paper.d])
    yield linear_class.STAND_IN
    for law in laws(setup, DESIGNS[1:]):
        subject = f"the linear class with {law.design} inputs"
        yield from linear_class.sources(paper.complexity_with_pe, setup, probes, law, subject)
    yield as_hypothesis(setup, attacked=False)
    yield Method("", "Theorem 4.2's sweeps, with other inputs in both the context and the queries.")


def rotary(statement: Statement, setup: Setup) -> Evidence:
    plan = Plan(setup)
    yield fixed_function()

    whole = TransformerComplexity(
        centre=replace(centre_for(setup), rotary=True),
        m=plan.class_m[1],
        t=plan.class_t[0],
        seeds=2 * plan.seeds,
    )
    results = setup.runner.run_all([whole, replace(whole, of="rotation")], "Rotary class")
    of_models, of_differences = (result["complexity"] for result in results)
    share = equals(
        "Rad(F_bias) as a share of Rad(F)",
        of_differences / np.mean(of_models),
        0,
        _NEGLIGIBLE,
        subject=SUBJECT,
        role=Role.CONTEXT,
    )
    yield tagged(share, hypothesis="the premise that the rotation's effect is fixed")

    none, trainable, rotated = (
        trained_models.measure(setup, encoding, plan.trained_t)["gap"][..., 0].mean(1)
        for encoding in ("none", "trainable", "rotary")
    )
    subject = trained_models.SUBJECT
    yield adds("a smaller gap than trainable", trainable - rotated, subject=subject)
    yield adds(
        "nearer to no encoding than to it", (trainable + none) / 2 - rotated, subject=subject
    )
    yield Method(
        SUBJECT,
        "The rotation has no parameters, but its effect on the output depends on W_in, W_Q and "
        "W_K, so the differences form a class. Both complexities are found by ascent.",
    )
    yield Method(
        subject,
        f"Paired gaps at width {plan.width}, averaged over t = {plan.trained_t[0]} to "
        f"{plan.trained_t[-1]}.",
    )
