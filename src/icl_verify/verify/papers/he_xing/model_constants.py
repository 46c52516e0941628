"""Constants that the paper takes the trained transformer to have."""

from dataclasses import replace

import numpy as np
from sympy import Abs, Symbol, sqrt
from sympy.core.function import AppliedUndef

from icl_verify.simulate.papers.he_xing.probes import NeededTolerance, RightInverse, TunedAttention
from icl_verify.theory.claims import AtMostOrder
from icl_verify.theory.maths.evaluation import Point
from icl_verify.theory.papers.he_xing.symbols import (
    L_G,
    c_G,
    c_U,
    gram_deviation,
    t,
    weight_distance,
)
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.symbolic import Case, judge_case
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.papers.he_xing import trained_models
from icl_verify.verify.papers.he_xing.inverse_lipschitz import SUBJECT, centre_for
from icl_verify.verify.papers.he_xing.plan import plan_for
from icl_verify.verify.results.finding import Basis, Finding, Method, Role, Verdict
from icl_verify.verify.sources.sweep import Sweep, sweep_trial


def bounded_encoding_effect(statement: Statement, setup: Setup) -> Evidence:
    lengths = plan_for(setup).trained_t
    plain, encoded = (
        trained_models.measure(setup, encoding, lengths)["effective_weight"]
        for encoding in ("none", "trainable")
    )
    shifts = np.linalg.norm(encoded - plain, axis=-1)  # (seed, length, context)
    sweep = Sweep(name="t", variable=t, grid=lengths, others={})
    yield sweep_trial(
        statement,
        sweep,
        lambda at: shifts[:, lengths.index(at[t])].max(1),
        subject=trained_models.SUBJECT,
    )
    yield Method(
        trained_models.SUBJECT,
        "Pairs of models, trained on the same prompts with and without the encoding. A finite "
        "set of shifts always has a bound, so the test is that the largest over "
        f"{shifts.shape[-1]} contexts does not grow with t. The largest seen is "
        f"{shifts.max():.2g}.",
    )


def smooth_ideal_attention(statement: Statement, setup: Setup) -> Evidence:
    untilted = TunedAttention(centre=centre_for(setup), deviation=0.0, seeds=plan_for(setup).seeds)

    def measure(point: Point) -> Array:
        tilted = replace(untilted, deviation=float(point[gram_deviation]))
        change = setup.runner.run(tilted)["attention"] - setup.runner.run(untilted)["attention"]
        return np.asarray(np.linalg.norm(change, axis=(1, 2)))

    sweep = Sweep(
        name="‖G - I‖, toward 0",
        variable=gram_deviation,
        grid=(0.16, 0.04, 0.01),
        others={},
        toward_zero=True,
    )
    yield sweep_trial(statement, sweep, measure, subject=SUBJECT)
    yield Method(
        SUBJECT,
        "Ψ(G) is taken to be a trained model's W_QK after tuning it on contexts whose Gram "
        "matrix is exactly G, with a penalty on the distance moved and ReLU smoothed. Another Ψ "
        "could behave otherwise.",
    )


def right_inverse(statement: Statement, setup: Setup) -> Evidence:
    plan = plan_for(setup)

    def measure(point: Point) -> Array:
        shift = float(point[weight_distance])
        experiment = RightInverse(
            centre=centre_for(setup), shift=shift, eps=plan.eps, seeds=plan.seeds
        )
        return setup.runner.run(experiment)["distance"]

    sweep = Sweep(
        name="the weight's shift, toward 0",
        variable=weight_distance,
        grid=(1e-3, 1e-4, 1e-5),
        others={},
        toward_zero=True,
    )
    yield sweep_trial(statement, sweep, measure, subject=SUBJECT)
    yield Method(
        SUBJECT,
        "Newton's method finds parameters for a given effective weight, on attacked contexts.",
    )


def constants_exist(statement: Statement, setup: Setup) -> Evidence:
    sigma, a, b = (Symbol(name, positive=True) for name in ("sigma", "a", "b"))
    # The lemma leaves M open. On invertible linear maps 1/c_G would do.
    some_bound = dict.fromkeys(statement.bound.atoms(AppliedUndef), 1 / c_G)
    invertible = Case(
        "invertible linear maps G", {L_G: 1 / sigma, **some_bound}, [c_G <= sigma, sigma <= c_U]
    )
    yield judge_case(statement, invertible, setup.seed)

    projection = Case(
        "the step 'these bounds give Eq. 13', for G(a, b) = a",
        role=Role.CONTEXT,
        gap="The proof builds a local right inverse of G, which does not give Eq. 13.",
    )
    step = judge_case(
        replace(statement, assuming={}),
        projection,
        setup.seed,
        AtMostOrder(sqrt(a**2 + b**2), Abs(a)),
    )
    yield step
    if step.verdict is not Verdict.PASS:
        yield Finding(
            name="other maps G",
            verdict=Verdict.INCONCLUSIVE,
            basis=Basis.MEASURED,
            detail=(
                "the map that breaks the proof also breaks the lemma's hypotheses, so it refutes "
                "nothing; a proof for nonlinear G would settle it"
            ),
        )
    yield from _tolerance(statement, setup)


def _tolerance(statement: Statement, setup: Setup) -> Evidence:
    plan = plan_for(setup)

    def measure(point: Point) -> Array:
        experiment = NeededTolerance(
            centre=centre_for(setup), t=int(point[t]), contexts=4 * plan.seeds
        )
        return setup.runner.run(experiment)["tolerance"]

    for name, claim in statement.also.items():
        sweep = Sweep(
            name=f"t, {name}",
            variable=t,
            grid=plan.class_t,
            others={},
            role=Role.CONTEXT,
            gap="The proof bounds r by a constant, but on a trained transformer it grows with t.",
        )
        yield sweep_trial(replace(statement, claim=claim), sweep, measure, subject=SUBJECT)
    yield Method(
        SUBJECT,
        "r* is a sum over the t examples. The lemma assumes Eq. 13, so this row is context.",
    )
