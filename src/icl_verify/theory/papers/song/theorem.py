"""Theorem 1, and what Section 3 draws from it."""

from sympy import Rational, oo, sqrt

from icl_verify.theory.claims import AtLeast, AtLeastOrder, AtMostOrder, SameOrder
from icl_verify.theory.expressions import Terms
from icl_verify.theory.papers.song import construction, first_step, generalisation
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.approximation import ENOUGH_NEURONS, SMALL_RANK, SOME_STEP
from icl_verify.theory.papers.song.rates import sufficient
from icl_verify.theory.papers.song.setting import DATA_MODEL, SIMPLIFIED_ATTENTION, SOFT, SUBSPACE
from icl_verify.theory.papers.song.symbols import (
    N_2,
    PAPER,
    T_2,
    N_star,
    P,
    c,
    d,
    eps,
    eta,
    k_star,
    m,
    r,
)
from icl_verify.theory.statement import Statement

_BOUND = Terms(
    {
        "width": r ** (3 * P / 2) / sqrt(m),
        "tasks": r ** (5 * P / 2) * d * sqrt(d) / sqrt(T_2),
        "prompt length": r ** (5 * P / 2) * sqrt(r**2 / N_2 + r**2 / N_star),
    }
)

_PRETRAINING = [
    "the tasks follow Assumption 1, and the model is pretrained by Algorithm 1",
    "T₁ ≳ d⁴ and N₁ ≳ d², up to logarithms; λ₁ = 1/η₁; some λ₂ > 0",
]

MAIN = Statement(
    paper=PAPER,
    label="theorem 1",
    title="A pretrained transformer learns single-index tasks in context",
    source="Section 3.1",
    claim=AtMostOrder(paper.excess_risk, _BOUND),
    probability=Rational(99, 100),
    up_to_logs=(*SOFT, T_2),
    assuming={**SUBSPACE, **ENOUGH_NEURONS},
    given=[*_PRETRAINING, "the step size η₁ is Ω of the stated value, up to logarithms"],
    where={eta: sqrt(d**3 / r)},
    limits={r: oo, d: oo, m: oo, T_2: oo},
    rests_on=[
        DATA_MODEL,
        SIMPLIFIED_ATTENTION,
        construction.GOOD_ATTENTION,
        generalisation.COMPLEXITY,
        generalisation.LENGTH_TRANSFER,
        first_step.GRADIENT_SIZE,
    ],
    departures=[
        SOME_STEP,
        "Powers of log T₂ and log d are hidden, so a measured rate in T₂, r or d can withhold the "
        "pass, but cannot fail the theorem.",
    ],
    defence=(
        "Ω(·) allows the larger step. We accept that, so the theorem passes. It is a gap only "
        "because the paper names the smaller step, and its proof takes that to be enough."
    ),
    notes=[
        "Algorithm 1 pairs neuron j with m - j, where m + 1 - j is meant, and counts its weight "
        "decay twice, where Appendix B counts it once. The step size also needs an upper limit, "
        "since the proof takes the neurons to be O(1).",
    ],
).with_correction(
    assuming={**SMALL_RANK, **ENOUGH_NEURONS},
    given=[*_PRETRAINING, "the step size η₁ is Θ of the stated value, up to logarithms"],
    where={eta: sqrt(r * d**3)},
    notes=[
        "The larger step closes the gap, and r² ≤ d is what Lemma 13 asks for. The bound is as "
        "printed, so the paper's message stands."
    ],
)

SAMPLE_SIZES = Statement(
    paper=PAPER,
    label="observation sample-sizes",
    title="The sizes that make Theorem 1's bound small",
    source="Section 3.1",
    claim=SameOrder(paper.needed_length, r ** (5 * P + 2)),
    also={
        "width": SameOrder(paper.needed_width, r ** (3 * P)),
        "tasks": SameOrder(paper.needed_tasks, r ** (5 * P) * d**3),
    },
    where={
        paper.needed_length: sufficient(MAIN.bound, N_star),
        paper.needed_width: sufficient(MAIN.bound, m),
        paper.needed_tasks: sufficient(MAIN.bound, T_2),
    },
    constants=[eps],
    given=["ε is a constant, and logarithms are left out"],
    notes=[
        "Each size brings its term of Theorem 1 down to ε. It is enough, and may not be needed."
    ],
)

PROMPT_LENGTH = Statement(
    paper=PAPER,
    label="observation prompt-length",
    title="The prompt length that is needed is r^Theta(P)",
    source="Sections 1.1 and 3.1",
    claim=SameOrder(paper.length_exponent, P),
    departures=[
        "Theorem 1 gives only the upper side. Both sides are judged on attention over the exact "
        "Hermite basis, which is what the proof builds."
    ],
)

KERNEL_BASELINE = Statement(
    paper=PAPER,
    label="observation kernel-baseline",
    title="A kernel method on the test prompt needs d^P examples",
    source="Sections 1.1 and 3.1, after Ghorbani et al. (2021)",
    claim=AtLeastOrder(paper.examples_needed, d**P),
    up_to_logs=[d],
    given=["the kernel is invariant under rotations, so it does not know S"],
)

DESCENT_BASELINE = Statement(
    paper=PAPER,
    label="observation descent-baseline",
    title="Gradient descent on the test prompt needs d^Theta(k*) examples",
    source="Sections 1.1 and 3.1, after Ben Arous et al. (2021) and Damian et al. (2022)",
    claim=AtLeastOrder(paper.examples_needed, d ** (c * k_star)),
    where={c: Rational(1, 2)},
    departures=[
        "The constant is that of the bound d^(k*/2) for correlational statistical queries (CSQ), "
        "which the paper applies to gradient descent. One network is judged, not all CSQ learners."
    ],
)

LINEAR_BASELINE = Statement(
    paper=PAPER,
    label="observation linear-transformer",
    title="A linear transformer cannot learn these tasks",
    source="Section 1.1",
    claim=AtLeast(paper.squared_error, paper.task_variance),
    also={"however long the prompt": AtLeastOrder(paper.excess_risk, 1)},
    given=["the tasks follow Assumption 1"],
    departures=[
        "A linear transformer is read as the paper's model with no activation, as in the works "
        "that it cites: one layer, whose prediction is affine in the query. Not to learn is to do "
        "no better in squared error than to predict 0."
    ],
)

# The examples that a learner needs if it has only the test prompt.
BASELINE_RATES = {
    "kernel": KERNEL_BASELINE.bound,
    "gradient descent": DESCENT_BASELINE.bound,
    "CSQ": DESCENT_BASELINE.bound.xreplace(DESCENT_BASELINE.where),
}
