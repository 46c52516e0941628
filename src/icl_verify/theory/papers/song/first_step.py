"""What one gradient step does to the ReLU layer: Appendix B."""

from dataclasses import replace

from sympy import Sum, factorial, sqrt

from icl_verify.theory.claims import AtMostOrder, Equal
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.lemmas import LEMMAS
from icl_verify.theory.papers.song.setting import HIGH_PROBABILITY, SOFT, SOFT_NOTE, SUBSPACE
from icl_verify.theory.papers.song.symbols import PAPER, N, P, T, d, k, r
from icl_verify.theory.statement import Statement

_a, _F, _G = paper.relu_coefficient, paper.along_w, paper.along_w_and_u
_RANDOM_IS_ENOUGH = "Algorithm 1 draws its neurons at random, so this form is all that is used."

STEIN_EXPANSION = Statement(
    paper=PAPER,
    label="lemma 4",
    title="A label's correlation with a neuron, and with its gradient",
    source="Appendix B",
    claim=Equal(
        paper.gradient_correlation,
        Sum(_a(k + 1) * _G(k) / factorial(k), (k, 1, P))
        + paper.w_along_u * Sum(_a(k + 2) * _F(k) / factorial(k), (k, 2, P)),
    ),
    also={
        "with the neuron": Equal(
            paper.neuron_correlation, Sum(_a(k) * _F(k) / factorial(k), (k, 2, P))
        )
    },
    given=[
        "w is a unit vector, and a(k) is the k-th Hermite coefficient of ReLU",
        "F(k) is E ∇^k f applied to w in every index",
        "G(k) is E ∇^(k+1) f applied to w in k indices, and to u in the last",
    ],
    notes=["The first identity is between vectors. Here it is taken along any vector u."],
)

MAIN_TERM = replace(LEMMAS["observation main-gradient"], rests_on=[STEIN_EXPANSION])

RESIDUAL = Statement(
    paper=PAPER,
    label="lemma 5",
    title="The rest of the population gradient is small",
    source="Appendix B",
    claim=AtMostOrder(paper.worst_residual, r / d**2),
    assuming=SUBSPACE,
    given=["w is on the unit sphere"],
    rests_on=[STEIN_EXPANSION],
    defence=(
        "The lemma writes w ∼ S^(d-1), and the moment bounds that its proof cites are for a random "
        "w, so a mean may have been meant. That is possible, and is the corrected form. But "
        "the lemma and its proof both write a supremum, which has only one reading."
    ),
).with_correction(
    suffices=True,
    claim=AtMostOrder(paper.typical_residual, r / d**2),
    given=["w is uniform on the unit sphere"],
    notes=[_RANDOM_IS_ENOUGH],
)

CONTEXT_NOISE = (sqrt(1 / d) + sqrt(d / N)) * sqrt(d / T)
_QUERY_NOISE = (1 / d + sqrt(d / N)) * sqrt(d / T)

SAMPLING_NOISE = Statement(
    paper=PAPER,
    label="lemma 6",
    title="The sampled gradient is near its mean",
    source="Appendix B",
    claim=AtMostOrder(paper.worst_query_noise, _QUERY_NOISE),
    also={"through the context": AtMostOrder(paper.worst_context_noise, CONTEXT_NOISE)},
    probability=HIGH_PROBABILITY,
    up_to_logs=SOFT,
    assuming=SUBSPACE,
    given=["w is on the unit sphere"],
    notes=[
        "The proof takes E y·σ(w·x) = O(1/d), which holds for a random w and not for one in S. "
        "The bound on z₁ is judged only in the corrected form.",
        SOFT_NOTE,
    ],
    defence=(
        "Only the m random neurons of Algorithm 1 matter, and for those the bound holds. That is "
        "right, so no result is harmed. But the lemma is printed, and announced, as uniform in w."
    ),
).with_correction(
    suffices=True,
    claim=AtMostOrder(paper.typical_query_noise, _QUERY_NOISE),
    also={"through the context": AtMostOrder(paper.typical_context_noise, CONTEXT_NOISE)},
    probability=None,
    up_to_logs=(),
    given=["w is uniform on the unit sphere, and the mean is over the data too"],
    notes=[
        _RANDOM_IS_ENOUGH,
        "The noise lies below a polynomial of Gaussians, so the high probability and the higher "
        "moments that Corollary 7 and Lemma 10 need cost only logarithms.",
    ],
)

GRADIENT_SIZE = Statement(
    paper=PAPER,
    label="corollary 7",
    title="The size of the sampled gradient",
    source="Appendix B",
    claim=AtMostOrder(paper.gradient_norm, sqrt(r / d**3)),
    also={"outside the subspace": AtMostOrder(paper.gradient_outside, r / d**2)},
    probability=HIGH_PROBABILITY,
    up_to_logs=SOFT,
    assuming={**SUBSPACE, "enough tasks": d**4 <= T, "long prompts": d**2 <= N},
    rests_on=[MAIN_TERM, RESIDUAL, SAMPLING_NOISE],
    departures=[
        "The corollary does not say which w it is about. It is judged for a random w, as Algorithm "
        "1 draws it. Read for every w, like Lemmas 5 and 6, it is false."
    ],
    notes=[SOFT_NOTE],
).with_correction(
    claim=AtMostOrder(paper.gradient_norm, 1 / sqrt(r * d**3)),
    given=["w is uniform on the unit sphere"],
    notes=["This is smaller by a factor r. The step size of Theorem 1 should be its inverse."],
)
