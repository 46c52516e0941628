"""An attention matrix that works, and the concentration that it needs: Appendices C.2 and C.3."""

from sympy import Expr, Sum, log, sqrt

from icl_verify.theory.claims import AtMostOrder
from icl_verify.theory.expressions import Terms
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.approximation import (
    AFTER_STAGE_ONE,
    BASIS_FIT,
    ENOUGH_NEURONS,
    SOME_STEP,
)
from icl_verify.theory.papers.song.lemmas import LEMMAS
from icl_verify.theory.papers.song.setting import HERMITE_EXPANSION, HIGH_PROBABILITY, SOFT
from icl_verify.theory.papers.song.symbols import N_2, PAPER, D, N, P, d, delta, k, m, r
from icl_verify.theory.statement import Statement

_BASIS = "g is a product of Hermite polynomials in the coordinates of S, of degree 2 to P"
_LARGE_DIMENSION = {"a positive logarithm": d >= 3}

POLYNOMIAL_TAIL = Statement(
    paper=PAPER,
    label="lemma 15",
    title="The tail of a mean of polynomials",
    source="Appendix C.2",
    claim=AtMostOrder(
        paper.task_deviation,
        Sum(paper.derivative_norm(k) * log(2 / delta) ** (k / 2), (k, 1, D)) / sqrt(N),
    ),
    probability=1 - delta,
    assuming={"a probability": delta < 1},
    given=[_BASIS, "n(k) = ‖E ∇^k(f·g)‖"],
    notes=[
        "The paper bounds the probability of exceeding a level t, with free constants. Here that "
        "is solved for t, and the largest of the D terms is written as their sum."
    ],
)

DERIVATIVE_NORM = Statement(
    paper=PAPER,
    label="lemma 16",
    title="The mean derivatives of a task times a basis function",
    source="Appendix C.2",
    claim=AtMostOrder(paper.squared_derivative_norm, r ** (3 * P)),
    given=[_BASIS],
    rests_on=[HERMITE_EXPANSION],
    departures=["The lemma is printed without the square. Its proof and its use both have it."],
)

BASIS_SIZE = LEMMAS["lemma 18"]


def _concentration(label: str, title: str, deviation: Expr, *rests_on: Statement) -> Statement:
    return Statement(
        paper=PAPER,
        label=label,
        title=title,
        source="Appendix C.2",
        claim=AtMostOrder(deviation, r ** (3 * P / 2) * log(d) ** (P / 2) / sqrt(N)),
        probability=HIGH_PROBABILITY,
        assuming=_LARGE_DIMENSION,
        given=[_BASIS],
        rests_on=rests_on,
        notes=[
            "The fault is slight: a power of log d, which Theorem 8 hides. The product has degree "
            "up to 2P, so its tail is heavier than the logarithm allows for. The example has "
            "r = 10, since the paper assumes P ≪ r. At r = 2 it would pass 1 near d = 10^7."
        ],
        defence=(
            "The bound holds once r³ ≳ log d, and at every r once N ≳ (log d)^P, as on the long "
            "prompts that it is used for. Theorem 8 also hides the missing power of log d. All "
            "this is so, and no result is harmed. But the paper states neither condition."
        ),
    ).with_correction(
        suffices=True,
        claim=AtMostOrder(deviation, log(d) ** P / sqrt(N)),
        notes=["It needs no power of r. It serves Theorem 8, which hides every power of log d."],
    )


TASK_CONCENTRATION = _concentration(
    "corollary 17",
    "A noiseless prompt estimates a task's coordinates",
    paper.task_deviation,
    POLYNOMIAL_TAIL,
    DERIVATIVE_NORM,
)
LABEL_CONCENTRATION = _concentration(
    "proposition 14",
    "A prompt estimates a task's coordinates",
    paper.label_deviation,
    TASK_CONCENTRATION,
    BASIS_SIZE,
)

LEAK = Statement(
    paper=PAPER,
    label="lemma 19",
    title="The fit's error adds little to those estimates",
    source="Appendix C.3",
    claim=AtMostOrder(
        paper.leak,
        log(d) ** (P / 2)
        * Terms({"width": r ** (P / 2) / sqrt(m), "prompt length": 1 / sqrt(N_2)}),
    ),
    probability=HIGH_PROBABILITY,
    assuming=ENOUGH_NEURONS,
    given=["εᵢ is the error of the fit in Proposition 9"],
    rests_on=[BASIS_FIT],
)

GOOD_ATTENTION = Statement(
    paper=PAPER,
    label="theorem 8",
    title="Some attention matrix learns in context",
    source="Appendix C",
    claim=AtMostOrder(
        paper.training_excess,
        Terms({"prompt length": r ** (5 * P / 2) / sqrt(N_2), "width": r ** (3 * P / 2) / sqrt(m)}),
    ),
    also={"with a small matrix": AtMostOrder(paper.gamma_norm, r ** (5 * P / 2) / m)},
    probability=HIGH_PROBABILITY,
    up_to_logs=SOFT,
    assuming=ENOUGH_NEURONS,
    given=[AFTER_STAGE_ONE, "one matrix Γ does this on every prompt of stage 2"],
    departures=[SOME_STEP],
    rests_on=[HERMITE_EXPANSION, BASIS_FIT, LABEL_CONCENTRATION, BASIS_SIZE, LEAK],
)
