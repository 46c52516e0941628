"""From the prompts of stage 2 to new prompts of any length: Appendix D."""

from sympy import Expr, log, sqrt

from icl_verify.theory.claims import AtMostOrder
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.lemmas import LEMMAS
from icl_verify.theory.papers.song.setting import SOFT, SOFT_NOTE, SUBSPACE
from icl_verify.theory.papers.song.symbols import (
    PAPER,
    B,
    G,
    L,
    M,
    N,
    P,
    R,
    R_out,
    T,
    W,
    d,
    k,
    m,
    r,
    tau,
)
from icl_verify.theory.statement import Statement

_REACH = W * (R + R_out) + B

PRODUCT_LIPSCHITZ, CONTRACTION = LEMMAS["lemma 21"], LEMMAS["lemma 22"]

CHI_MAXIMUM = Statement(
    paper=PAPER,
    label="lemma 23",
    title="The largest of many chi variables",
    source="Appendix D.1",
    claim=AtMostOrder(paper.largest_chi, (r + sqrt(8 * r)) ** (k / 2) * (1 + log(T)) ** (k / 4)),
    given=["k is a constant"],
    notes=["The proof uses the sub-Gaussian part of the χ² tail where that no longer holds."],
    defence=(
        "It holds once r² ≳ log T, and Proposition 20 hides every power of log T. Both are "
        "so, and no result is harmed. But it is printed for r and T that grow freely."
    ),
).with_correction(
    suffices=True,
    claim=AtMostOrder(paper.largest_chi, (r + log(T)) ** (k / 2)),
    notes=["It serves Proposition 20, which hides every power of log T."],
)

COMPLEXITY = Statement(
    paper=PAPER,
    label="proposition 20",
    title="Rademacher complexity of the transformers",
    source="Appendix D.1",
    claim=AtMostOrder(paper.complexity, m * G / sqrt(T) * (r ** (P / 2) * sqrt(d) + d * sqrt(d))),
    up_to_logs=[T],
    assuming=SUBSPACE,
    given=["‖Γ‖ ≤ G, and each neuron's weights and bias are O(1)"],
    rests_on=[CONTRACTION, CHI_MAXIMUM],
    defence=(
        "The proof bounds a label through the norm of x within S, which is wasteful. A label "
        "depends on β·x alone, so all T of them are below a power of log T, and the printed bound "
        "follows. It also follows from the proof as written once d ≥ r^P, and the paper has "
        "r ≪ d. We accept both, so it passes."
    ),
).with_correction(
    suffices=True,
    claim=AtMostOrder(paper.complexity, m * G / sqrt(T) * d * sqrt(d)),
    notes=["With that bound on the labels no power of r is left, and this is Theorem 1's term."],
)


def complexity_from(label: Expr) -> Expr:
    """The leading terms of the proof's last product, where Lemma 23 puts R′ at √d."""
    return (m * G / sqrt(T) * CONTRACTION.where[L] * _REACH).xreplace(
        {paper.label_bound(R): label, R: 0, R_out: sqrt(d), W: 1, B: 0, tau: 0}
    )


LENGTH_TRANSFER = Statement(
    paper=PAPER,
    label="proposition 24",
    title="The risk changes little with the prompt length",
    source="Appendix D.2",
    claim=AtMostOrder(
        paper.risk_change, paper.gamma_norm * sqrt(r**2 * m**2 / N + r**2 * m**2 / M)
    ),
    up_to_logs=SOFT,
    given=["each neuron has O(1) weight within S, O(√(r/d)) outside it, and an O(1) bias"],
    departures=[
        "The paper prints the part within S in both hypotheses. Its proof uses the second for the "
        "part outside, and so do we."
    ],
    notes=[SOFT_NOTE],
)
