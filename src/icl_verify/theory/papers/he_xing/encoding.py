"""What a positional encoding adds to the complexity."""

from sympy import Expr, oo, sqrt

from icl_verify.theory.claims import AtMost, Equal, SameOrder
from icl_verify.theory.expressions import Terms
from icl_verify.theory.papers.he_xing.concentration import ENOUGH_EXAMPLES
from icl_verify.theory.papers.he_xing.geometry import WEAK_ATTACK
from icl_verify.theory.papers.he_xing.lemmas import LEMMAS
from icl_verify.theory.papers.he_xing.symbols import (
    C_PE,
    PAPER,
    C_zeta,
    adversarial_penalty,
    bias_complexity,
    clean_penalty,
    d,
    eps,
    m,
    query_energy,
    residual_effect,
)
from icl_verify.theory.statement import Statement

BIAS_TERM = LEMMAS["observation bias-term"]

RESIDUAL = Statement(
    paper=PAPER,
    label="observation residual",
    title="The encoding's nonlinear effect is bounded",
    source="Section 4.2 and Appendix C.4",
    given=["f_PE - f_NoPE = Δw·x + ζ, where Δw·x is its best linear fit in the query"],
    claim=AtMost(residual_effect, C_zeta),
    constants=[C_zeta],
    departures=[
        "The paper calls ζ a lower-order effect, and explains that it is bounded by a constant in "
        "t. That decides. That the linear effect dominates it is tested as a premise."
    ],
    defence=(
        "The paper assumes a model close to an ideal one that is exactly linear, and ours is not, "
        "so a large residual here refutes nothing. We accept that. Also, the residuals have "
        "few parameters, so their complexity falls as 1/√m too. That may repair the proof, but "
        "with a factor that counts the encoding's parameters, which the theorems do not have."
    ),
)


def _for_queries_of_norm(norm: Expr) -> Expr:
    return BIAS_TERM.bound.xreplace({query_energy: m * norm**2})


positional, positional_attack = _for_queries_of_norm(sqrt(d)), _for_queries_of_norm(eps)

_AS_AN_ORDER = "The paper's ≈ is read as equality up to constants"
_OF_THE_BOUNDS = (
    "The paper takes Δ from its theorems, as the difference of two bounds, and that is exactly "
    "this term. That is so, and it passes. But it is the difference of the two complexities only "
    "if the encoding acts linearly."
)

CLEAN_PENALTY = Statement(
    paper=PAPER,
    label="observation clean-penalty",
    title="What a trainable encoding costs",
    source="Section 4.3",
    assuming=ENOUGH_EXAMPLES,
    claim=SameOrder(clean_penalty, Terms({"positional": positional})),
    constants=[C_PE],
    limits={m: oo},
    rests_on=[BIAS_TERM, RESIDUAL],
    defence=_OF_THE_BOUNDS,
    departures=[f"{_AS_AN_ORDER}."],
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
    rests_on=[BIAS_TERM, RESIDUAL],
    defence=_OF_THE_BOUNDS,
    departures=[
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
    departures=[
        "Under the paper's premise the claim is true of any function, so the pass says only that. "
        "What is measured is the premise, whose ≈ 0 we read as a tenth of the whole complexity."
    ],
    defence=(
        "The paper writes ≈ 0, and its point is that a rotation adds no parameters. That is true, "
        "and its Table 1 supports the conclusion. But the rotation's effect changes with the other "
        "weights, so Eq. 16 does not give it."
    ),
    notes=[
        "The paper's evidence, its Table 1, comes from a GPT-2 block of width 1024. The models "
        "here follow its Section 3.1, so they neither confirm nor contradict that table."
    ],
)
