"""Theorems 4.1 to 4.4, assembled from their parts as Appendices C.3 to C.7 do."""

from sympy import Expr, oo

from icl_verify.theory.claims import AtMostOrder
from icl_verify.theory.expressions import Terms
from icl_verify.theory.maths.asymptotics import without_constants
from icl_verify.theory.papers.he_xing import (
    assumptions,
    concentration,
    dudley,
    encoding,
    geometry,
    proofs,
    rademacher,
    surrogate,
)
from icl_verify.theory.papers.he_xing.encoding import positional, positional_attack
from icl_verify.theory.papers.he_xing.symbols import (
    C_PE,
    PAPER,
    L_f,
    L_h,
    adversarial_complexity,
    adversarial_complexity_with_pe,
    attacked_complexity,
    complexity,
    complexity_with_pe,
    m,
    r,
    t,
)
from icl_verify.theory.statement import Statement


def _through_the_loss(function_complexity: Expr) -> Expr:
    contraction = surrogate.CONTRACTION_TO_FUNCTIONS.bound
    return contraction.xreplace({attacked_complexity: function_complexity})


content = without_constants(dudley.complexity_from_diameter(geometry.clean_diameter))
# Appendix C.6 carries Phi outside the logarithm, where it could only have lowered the bound.
attacked_content = content * geometry.ATTACKED_DIAMETER.formula.rhs / geometry.clean_diameter

_CLEAN = {**concentration.ENOUGH_EXAMPLES, "a positive logarithm": t > r}
_ATTACKED = {**_CLEAN, **geometry.WEAK_ATTACK}
_LIMITS = {m: oo, t: oo, r: 0}
_DUDLEY_STEPS = [
    dudley.DUDLEY_INTEGRAL,
    assumptions.LIPSCHITZ_IN_PARAMETERS,
    dudley.COVERING_NUMBER,
    dudley.ENTROPY_INTEGRAL,
]
_ATTACKED_STEPS = [
    surrogate.CONTRACTION_TO_FUNCTIONS,
    *_DUDLEY_STEPS,
    concentration.GRAM_SHIFT,
    geometry.ATTACKED_DIAMETER,
    assumptions.ROBUST_INVERSE_LIPSCHITZ,
    geometry.CONSTANTS_EXIST,
]
_ENCODING_STEPS = [rademacher.SUBADDITIVITY, encoding.BIAS_TERM, encoding.RESIDUAL]
_ITS_SETTING = [
    "the data follow Assumption 4.1, and W_QK lies within γ of an ideal attention matrix",
    "with probability at least 1 - δ over the context, for some L_f and r that may depend on γ",
]
_AS_IN_THE_FIRST = "the setting of Theorem 4.1, whose L_f and r it uses"
_FROM_THE_PROOF = "not printed, but taken from its proof: the hypotheses of Lemma 4.3"
_ADDED = (
    "We add what its proof uses and it does not print: that G is inverse Lipschitz and its values "
    "form an ellipsoid (Lemma 4.3), and that t exceeds d and r."
)
_ADDED_UNDER_ATTACK = (
    "We add from its proof: Lemma 4.3's ellipsoid, t > r, and a margin below the limit on ε."
)
_ON_DECAY = (
    "The rate in t comes from a class that shrinks as t grows. A ball of fixed radius does not, so "
    "a slower rate there would be no counterexample. We accept that. But only the inverse "
    "Lipschitz hypothesis makes the class shrink, and no transformer wider than d + 1 meets that."
)
_NOTES = [
    "The paper's log t/r is read as log(t/r), as in the proof of Lemma C.1. That proof asks for a "
    "small diameter √(r/t), so the bound is not judged as r approaches t.",
    dudley.COUNT_NOTE,
    "Our stand-in is the class of x ↦ (w + v)·x with ‖X·w‖² ≤ r, and ‖v‖ ≤ C_PE if there is an "
    "encoding. Its complexity is E (√r·‖(XᵀX)^(-1/2)·Σⱼ σⱼxⱼ‖ + C_PE·‖Σⱼ σⱼxⱼ‖)/m.",
]

WITHOUT_ENCODING = Statement(
    paper=PAPER,
    label="theorem 4.1",
    title="Complexity with no encoding",
    source="Eq. 7",
    assuming=_CLEAN,
    given=[*_ITS_SETTING, _FROM_THE_PROOF],
    departures=[_ADDED],
    defence=_ON_DECAY,
    claim=AtMostOrder(complexity, Terms({"content": content})),
    where=dudley.PARAMETER_COUNT,
    constants=[L_f],
    limits=_LIMITS,
    rests_on=[*_DUDLEY_STEPS, geometry.SOLUTION_DIAMETER, geometry.CONSTANTS_EXIST],
    proof=proofs.WITHOUT_ENCODING,
    notes=_NOTES,
)

WITH_ENCODING = Statement(
    paper=PAPER,
    label="theorem 4.2",
    title="Complexity with a trainable encoding",
    source="Eq. 18",
    assuming=_CLEAN,
    given=["Assumption 4.2", _AS_IN_THE_FIRST, _FROM_THE_PROOF],
    departures=[_ADDED],
    defence=_ON_DECAY,
    claim=AtMostOrder(complexity_with_pe, Terms({"content": content, "positional": positional})),
    where=dudley.PARAMETER_COUNT,
    constants=[L_f, C_PE],
    limits=_LIMITS,
    rests_on=[WITHOUT_ENCODING, *_ENCODING_STEPS],
    proof=proofs.WITH_ENCODING,
    notes=_NOTES,
)

ATTACKED_WITHOUT_ENCODING = Statement(
    paper=PAPER,
    label="theorem 4.3",
    title="Adversarial complexity with no encoding",
    source="Eq. 23",
    assuming=_ATTACKED,
    given=["Assumption 4.3", _AS_IN_THE_FIRST, _FROM_THE_PROOF],
    departures=[_ADDED_UNDER_ATTACK],
    defence=_ON_DECAY,
    claim=AtMostOrder(
        adversarial_complexity, _through_the_loss(Terms({"content": attacked_content}))
    ),
    where=dudley.PARAMETER_COUNT | surrogate.LOSS_CONSTANT,
    constants=[L_h, L_f],
    limits=_LIMITS,
    rests_on=_ATTACKED_STEPS,
    proof=proofs.ATTACKED_WITHOUT_ENCODING,
    notes=_NOTES,
)

ATTACKED_WITH_ENCODING = Statement(
    paper=PAPER,
    label="theorem 4.4",
    title="Adversarial complexity with a trainable encoding",
    source="Eq. 24",
    assuming=_ATTACKED,
    given=["Assumptions 4.2 and 4.3", _AS_IN_THE_FIRST, _FROM_THE_PROOF],
    departures=[_ADDED_UNDER_ATTACK],
    defence=(
        "Nothing that we measure on the transformer contradicts the bound, and with the surrogate "
        "loss on its left side the gap in Proposition 4.2 closes. Both are so. But a transformer "
        "wider than d + 1 cannot meet Assumption 4.3, so the theorem as printed does not cover it."
    ),
    claim=AtMostOrder(
        adversarial_complexity_with_pe,
        _through_the_loss(
            Terms(
                {
                    "positional": positional,
                    "positional attack": positional_attack,
                    "content": attacked_content,
                }
            )
        ),
    ),
    where=dudley.PARAMETER_COUNT | surrogate.LOSS_CONSTANT,
    constants=[L_h, L_f, C_PE],
    limits=_LIMITS,
    rests_on=[*_ATTACKED_STEPS, *_ENCODING_STEPS],
    proof=proofs.ATTACKED_WITH_ENCODING,
    notes=_NOTES,
)

BEYOND_GAUSSIAN = Statement(
    paper=PAPER,
    label="observation sub-gaussian",
    title="The rates hold for sub-Gaussian inputs",
    source="Appendix D",
    assuming=_CLEAN,
    given=["Assumption D.1 in place of Gaussian inputs", *WITH_ENCODING.given],
    claim=WITH_ENCODING.claim,
    departures=[_ADDED],
    where=WITH_ENCODING.where,
    constants=WITH_ENCODING.constants,
    limits=_LIMITS,
    rests_on=[
        concentration.SUB_GAUSSIAN_SINGULAR_VALUE,
        geometry.CONSTANTS_EXIST,
        *_ENCODING_STEPS,
    ],
    notes=["The appendix says this of all four theorems. Theorem 4.2 has both of their terms."],
)
