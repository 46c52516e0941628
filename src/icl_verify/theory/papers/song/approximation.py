"""The ReLU layer can fit the Hermite basis: Appendix C.1."""

from icl_verify.theory.claims import AtLeastOrder, AtMostOrder
from icl_verify.theory.expressions import Terms
from icl_verify.theory.papers.song import first_step
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.setting import HIGH_PROBABILITY, SOFT, SOFT_NOTE, SUBSPACE
from icl_verify.theory.papers.song.symbols import N_1, N_2, PAPER, T_1, N, P, T, d, i, k, m, r
from icl_verify.theory.statement import Statement

ENOUGH_NEURONS = {"enough neurons": m >= r**P}
AFTER_STAGE_ONE = "the neurons come from stage 1, with η₁ = Ω(√(d³/r)) up to logarithms"
SOME_STEP = (
    "The step η₁ = Ω(·) is read as some step of at least that size. The one that is run is r/2 "
    "times the least, and the least is shown beside it."
)
SMALL_RANK = {"a small rank": r**2 <= d}
_TENSOR = "T is a symmetric tensor on S, of order k < P, and w is uniform on the unit sphere"
_LARGER_STEP = "A step size that is r times larger makes up for the factor in what follows."
_FOR_A_FIXED_RANK = (
    "It is true for a fixed r, and the lost power of r is made good by a larger step, which the "
    "theorems' Ω(·) allows. So the fault harms no result. But the paper lets r grow, and tracks "
    "its powers."
)

REMAINDER = Statement(
    paper=PAPER,
    label="lemma 10",
    title="Within the subspace, the gradient is near its main term",
    source="Appendix C.1",
    claim=AtMostOrder(
        paper.remainder,
        Terms(
            {"sampling": first_step.CONTEXT_NOISE.xreplace({T: T_1, N: N_1}), "residual": r / d**2}
        ),
    ),
    probability=HIGH_PROBABILITY,
    up_to_logs=SOFT,
    assuming=SUBSPACE,
    rests_on=[first_step.MAIN_TERM, first_step.SAMPLING_NOISE],
    departures=["The lemma is for any moment j over w. The second is judged."],
    notes=[SOFT_NOTE],
)

TENSOR_BOUND = Statement(
    paper=PAPER,
    label="lemma 11",
    title="Contracting a tensor loses little",
    source="Appendix C.1",
    claim=AtLeastOrder(
        paper.full_contraction, r ** (2 * i) / d ** (3 * i) * paper.partial_contraction
    ),
    assuming=SUBSPACE,
    given=[_TENSOR, "u = ‖w_S‖²·w_S"],
)

SCALED_TENSOR_BOUND = Statement(
    paper=PAPER,
    label="corollary 12",
    title="The same, at the scale of the gradient",
    source="Appendix C.1",
    claim=AtLeastOrder(paper.full_contraction, paper.partial_contraction / d ** (3 * i)),
    assuming=SUBSPACE,
    given=[_TENSOR, "u = ‖w_S‖²·w_S/(r·(r + 2))"],
    rests_on=[TENSOR_BOUND],
    defence=_FOR_A_FIXED_RANK,
).with_correction(
    suffices=True,
    claim=AtLeastOrder(
        paper.full_contraction, paper.partial_contraction / (r ** (2 * i) * d ** (3 * i))
    ),
    notes=[f"Scaling u by 1/r² costs r^(4i), and Lemma 11 gives back r^(2i). {_LARGER_STEP}"],
)

GRADIENT_SPREAD = Statement(
    paper=PAPER,
    label="lemma 13",
    title="The gradients spread over the subspace",
    source="Appendix C.1",
    claim=AtLeastOrder(paper.full_contraction, d ** (-3 * k)),
    assuming={**SMALL_RANK, "enough tasks": d**3 <= T_1, "long prompts": d**2 <= N_1},
    given=[_TENSOR, "T has norm 1, and u is the part of g_T(w) within S"],
    rests_on=[REMAINDER, SCALED_TENSOR_BOUND],
    defence=_FOR_A_FIXED_RANK,
).with_correction(
    suffices=True,
    claim=AtLeastOrder(paper.full_contraction, 1 / (r ** (2 * k) * d ** (3 * k))),
    notes=[_LARGER_STEP],
)

BASIS_FIT = Statement(
    paper=PAPER,
    label="proposition 9",
    title="The ReLU layer fits each basis function",
    source="Appendix C.1",
    claim=AtMostOrder(paper.fit_error, Terms({"width": r**P / m, "prompt length": 1 / N_2})),
    also={"with small weights": AtMostOrder(paper.fit_norm, r**P / m)},
    probability=HIGH_PROBABILITY,
    up_to_logs=SOFT,
    assuming=ENOUGH_NEURONS,
    given=[AFTER_STAGE_ONE, "some weights a do this at every input x of stage 2"],
    rests_on=[REMAINDER, GRADIENT_SPREAD],
    departures=[SOME_STEP],
    notes=[SOFT_NOTE],
)
