"""General facts about Rademacher complexity that He & Xing use."""

from sympy import log, sqrt

from icl_verify.theory.claims import AtMost
from icl_verify.theory.expressions import Terms
from icl_verify.theory.papers.he_xing.concentration import A_PROBABILITY
from icl_verify.theory.papers.he_xing.symbols import (
    PAPER,
    bias_complexity,
    c,
    complexity,
    complexity_with_pe,
    delta,
    image_complexity,
    largest_gap,
    loss_complexity,
    m,
    rho,
    set_complexity,
)
from icl_verify.theory.statement import Statement

GENERALISATION = Statement(
    paper=PAPER,
    label="proposition 3.1",
    title="Complexity bounds the generalisation gap",
    source="Section 3.3",
    assuming=A_PROBABILITY,
    given=["the loss is at most c in size"],
    claim=AtMost(
        largest_gap,
        Terms(
            {"complexity": 2 * loss_complexity, "confidence": 4 * c * sqrt(2 * log(4 / delta) / m)}
        ),
    ),
    probability=1 - delta,
    notes=["The paper's squared loss is unbounded, so it has to be clipped for this to apply."],
)

CONTRACTION = Statement(
    paper=PAPER,
    label="lemma B.4",
    title="Talagrand's contraction lemma",
    source="Appendix B",
    given=["φ applies a ρ-Lipschitz function φᵢ to coordinate i"],
    claim=AtMost(image_complexity, rho * set_complexity),
)

CONTRACTION_BY_ONE_MAP = Statement(
    paper=PAPER,
    label="remark B.1",
    title="Contraction by a single function",
    source="Appendix B",
    given=["φ applies the same ρ-Lipschitz function to every coordinate"],
    claim=CONTRACTION.claim,
    rests_on=[CONTRACTION],
)

SUBADDITIVITY = Statement(
    paper=PAPER,
    label="observation subadditivity",
    title="Complexity is subadditive",
    source="Eq. 16",
    given=["each function of F_PE is one of F plus one of F_bias"],
    claim=AtMost(complexity_with_pe, complexity + bias_complexity),
)
