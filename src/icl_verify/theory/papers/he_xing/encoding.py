"""What a positional encoding adds to the complexity."""

from sympy import Expr, oo, sqrt

from icl_verify.theory.claims import AtMost, Equal, SameOrder
from icl_verify.theory.expressions import Terms
from icl_verify.theory.papers.he_xing.assumptions import BOUNDED_ENCODING_EFFECT
from icl_verify.theory.papers.he_xing.concentration import ENOUGH_EXAMPLES
from icl_verify.theory.papers.he_xing.geometry import WEAK_ATTACK
from icl_verify.theory.papers.he_xing.symbols import (
    C_PE,
    PAPER,
    adversarial_penalty,
    bias_complexity,
    clean_penalty,
    d,
    eps,
    m,
    query_energy,
)
from icl_verify.theory.statement import Statement

BIAS_TERM = Statement(
    paper=PAPER,
    label="observation bias-term",
    title="Complexity of the encoding's linear effect",
    source="Appendix C.4",
    given=["F_bias = {x ↦ w·x : ‖w‖ ≤ C_PE}"],
    claim=AtMost(bias_complexity, C_PE * sqrt(query_energy) / m),
    constants=[C_PE],
    rests_on=[BOUNDED_ENCODING_EFFECT],
    notes=[
        "The paper prints ‖Σxⱼ‖² for Σ‖xⱼ‖², a slip: both have the mean m·d that it goes on with."
    ],
)


def _for_queries_of_norm(norm: Expr) -> Expr:
    return BIAS_TERM.bound.xreplace({query_energy: m * norm**2})


positional, positional_attack = _for_queries_of_norm(sqrt(d)), _for_queries_of_norm(eps)

_AS_AN_ORDER = "The paper's ≈ is read as equality up to constants"

CLEAN_PENALTY = Statement(
    paper=PAPER,
    label="observation clean-penalty",
    title="What a trainable encoding costs",
    source="Section 4.3",
    assuming=ENOUGH_EXAMPLES,
    claim=SameOrder(clean_penalty, Terms({"positional": positional})),
    constants=[C_PE],
    limits={m: oo},
    rests_on=[BIAS_TERM],
    notes=[f"{_AS_AN_ORDER}."],
)

ADVERSARIAL_PENALTY = Statement(
    paper=PAPER,
    label="observation adversarial-penalty",
    title="What it costs under attack",
    source="Section 4.3",
    assuming=ENOUGH_EXAMPLES | WEAK_ATTACK,
    claim=SameOrder(
        adversarial_penalty,
        Terms({"positional": positional, "positional attack": positional_attack}),
    ),
    constants=[C_PE],
    limits={m: oo},
    rests_on=[BIAS_TERM],
    notes=[
        f"{_AS_AN_ORDER}. It leaves out Theorem 4.4's factor L_h, so it is about the functions."
    ],
)

ROTARY = Statement(
    paper=PAPER,
    label="observation rotary",
    title="Rotary encoding adds no complexity",
    source="Appendix E.1",
    given=["what the rotation adds to the model is one fixed function"],
    claim=Equal(bias_complexity, 0),
    notes=[
        "The paper's evidence, its Table 1, comes from a GPT-2 block of width 1024. The models "
        "here follow its Section 3.1, so they neither confirm nor contradict that table."
    ],
)
