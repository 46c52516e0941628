"""What holds with high probability over a random context."""

from dataclasses import replace

from sympy import exp, log, oo, sqrt

from icl_verify.theory.claims import AtLeast, AtMostOrder
from icl_verify.theory.papers.he_xing import assumptions
from icl_verify.theory.papers.he_xing.lemmas import LEMMAS
from icl_verify.theory.papers.he_xing.symbols import (
    PAPER,
    K,
    c_1,
    c_2,
    d,
    delta,
    gram_deviation,
    sigma_min,
    singular_shortfall,
    t,
)
from icl_verify.theory.statement import Statement

ENOUGH_EXAMPLES = {"more examples than dimensions": t > d}
A_PROBABILITY = {"a probability": delta < 1}

SMALLEST_SINGULAR_VALUE, WEYL = LEMMAS["lemma B.2"], LEMMAS["lemma B.5"]
BOUNDED_LABELS = LEMMAS["lemma C.2"]

_usual_deviation = sqrt(d / t) + sqrt(log(1 / delta) / t)

GRAM_CONCENTRATION = Statement(
    paper=PAPER,
    label="proposition C.1",
    title="The Gram matrix concentrates",
    source="Appendix C.1",
    assuming=ENOUGH_EXAMPLES | A_PROBABILITY,
    claim=AtMostOrder(gram_deviation, _usual_deviation),
    probability=1 - delta,
    limits={t: oo},
    rests_on=[assumptions.SMOOTH_IDEAL_ATTENTION],
    notes=[
        "This is the second inequality, which the proof states for one absolute constant and every "
        "δ. The first is Assumption C.1 itself."
    ],
    defence=(
        "This is the textbook form once t ≥ d + log(1/δ), and the paper uses it at a fixed δ. Both "
        "are so, and no result is harmed. But it is printed for every δ, with one constant."
    ),
).with_correction(
    suffices=True,
    claim=AtMostOrder(gram_deviation, _usual_deviation + (d + log(1 / delta)) / t),
    notes=[
        "The correction is enough. The paper uses the proposition at a fixed δ, where the added "
        "term is of lower order."
    ],
)

GRAM_SHIFT = replace(
    LEMMAS["observation gram-shift"], corrected=LEMMAS["observation gram-shift (corrected)"]
)

SUB_GAUSSIAN_SINGULAR_VALUE = Statement(
    paper=PAPER,
    label="lemma D.1",
    title="Smallest singular value, sub-Gaussian inputs",
    source="Appendix D.1",
    assuming=ENOUGH_EXAMPLES,
    claim=AtLeast(sigma_min, c_1 * (sqrt(t) - sqrt(d))),
    probability=1 - 2 * exp(-c_2 * t),
    constants=[c_1, c_2],
    rests_on=[assumptions.SUB_GAUSSIAN_DESIGN],
    notes=["The lemma says that its constants depend only on K, so they may not depend on d."],
    defence=(
        "The paper keeps d fixed and lets t grow, and there the lemma is true. So the fault harms "
        "no result. It lies only in the words 'depending only on K', for t close to d."
    ),
).with_correction(
    suffices=True,
    assuming=ENOUGH_EXAMPLES | A_PROBABILITY,
    claim=AtMostOrder(singular_shortfall, K**2 * (sqrt(d) + sqrt(log(2 / delta)))),
    probability=1 - delta,
    constants=[K],
    notes=[
        "This is the usual bound for sub-Gaussian rows (Vershynin, 2018, Theorem 4.6.1). It gives "
        "the printed one once t ≳ K⁴·d, which is enough for the paper, since that keeps d fixed."
    ],
)
