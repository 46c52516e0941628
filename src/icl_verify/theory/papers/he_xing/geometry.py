"""The size of the set of solutions, clean and under attack."""

from sympy import Expr, Function, Lambda, Limit, expand, oo, sqrt

from icl_verify.theory.claims import AtLeast, AtMost, AtMostOrder, Equal
from icl_verify.theory.expressions import NamedFunction
from icl_verify.theory.maths.asymptotics import without_constants
from icl_verify.theory.papers.he_xing.assumptions import DATA_MODEL
from icl_verify.theory.papers.he_xing.concentration import (
    ENOUGH_EXAMPLES,
    SMALLEST_SINGULAR_VALUE,
    WEYL,
)
from icl_verify.theory.papers.he_xing.lemmas import LEMMAS
from icl_verify.theory.papers.he_xing.symbols import (
    L_G,
    PAPER,
    C_r,
    attacked_diameter,
    c_G,
    c_U,
    d,
    eps,
    eps_2,
    lambda_min,
    needed_tolerance,
    parameter_diameter,
    t,
    t_2,
)
from icl_verify.theory.statement import Statement

WEAK_ATTACK = {"the domain of Phi": eps < sqrt(t) - sqrt(d)}

ELLIPSOID_DIAMETER = LEMMAS["lemma B.1"]


def solution_diameter(sigma_min: Expr) -> Expr:
    """Lemma B.1 for A = X'X, whose smallest eigenvalue is the square of X's sigma_min."""
    return ELLIPSOID_DIAMETER.bound.xreplace({sqrt(lambda_min) ** -1: 1 / sigma_min})


# sigma_min of a Gaussian context grows as sqrt(t). An attack takes at most eps off its lower edge.
_clean = solution_diameter(sqrt(t))
_attacked = solution_diameter(sqrt(t) - sqrt(d) - eps)
clean_diameter = without_constants(_clean)


class Phi(NamedFunction):
    """The factor by which an attack widens the solution set."""

    text, latex = "Φ", r"\Phi"
    definition = Lambda((eps, t, d), 1 / expand(_clean / _attacked))


SOLUTION_DIAMETER = Statement(
    paper=PAPER,
    label="lemma 4.3",
    title="A longer context shrinks the parameter space",
    source="Eq. 15",
    assuming=ENOUGH_EXAMPLES,
    given=[
        "the map G from parameters to effective linear weights is inverse Lipschitz (Eq. 13)",
        "those weights form the ellipsoid (w - ŵ)ᵀXᵀX(w - ŵ) ≤ r (Eq. 14)",
        "with high probability over the context X",
    ],
    claim=AtMostOrder(parameter_diameter, L_G * clean_diameter),
    constants=[L_G],
    limits={t: oo},
    rests_on=[DATA_MODEL, ELLIPSOID_DIAMETER, SMALLEST_SINGULAR_VALUE],
    defence=(
        "The lemma states the inverse Lipschitz hypothesis openly, and claims nothing without it. "
        "That is so, and it passes. The condition only says that it does not cover the transformer."
    ),
)

CONSTANTS_EXIST = Statement(
    paper=PAPER,
    label="lemma 4.4",
    title="L_G and r are constants",
    source="Section 4.1",
    assuming={"ordered bounds": c_G <= c_U},
    given=[
        "the conditions of Lemma 4.3",
        "G's Jacobian has rank d, and its singular values lie between c_G and c_U",
    ],
    claim=AtMost(L_G, Function("M")(c_G, c_U)),
    also={"the tolerance": AtMost(needed_tolerance, C_r)},
    constants=[C_r],
    defence=(
        "The lemma assumes Lemma 4.3's conditions, so it only has to bound an L_G that exists, and "
        "it takes the fitting error to be small, which may rule out our trained model. We accept "
        "both, so neither finding is a failure. But then it no longer justifies those conditions, "
        "which is what it is there for."
    ),
)

ATTACKED_DIAMETER = Statement(
    paper=PAPER,
    label="proposition 4.3",
    title="An attack widens the solution set by Phi",
    source="Eq. 21",
    assuming=WEAK_ATTACK,
    given=["with high probability over the context"],
    claim=AtMostOrder(attacked_diameter, clean_diameter * Phi(eps, t, d)),
    limits={t: oo},
    rests_on=[ELLIPSOID_DIAMETER, SMALLEST_SINGULAR_VALUE, WEYL],
    departures=[
        "The paper gives no probability. It is read as holding with high probability, like Lemma "
        "4.3, and the 95% that is asked of a single step is our choice."
    ],
    defence=(
        "An O(·) speaks of long contexts at a fixed attack, and the paper says only that the bound "
        "is meaningless beyond the limit on ε, not that it holds up to it. We accept that, so it "
        "passes on that condition."
    ),
    corrected=LEMMAS["proposition 4.3 (corrected)"],
)

PHI_WITHOUT_ATTACK = Statement(
    paper=PAPER,
    label="observation phi-limit",
    title="Phi tends to 1 as the attack vanishes",
    source="Section 4.3",
    assuming=ENOUGH_EXAMPLES,
    claim=Equal(Limit(Phi(eps, t, d), eps, 0), 1),
    defence=(
        "The sentence means that the clean rate comes back for t far above d, where this limit is "
        "near 1. That is right. At the lengths of the paper's experiments it is 1.7 to 11."
    ),
).with_correction(
    title="Phi's limit as the attack vanishes",
    was_meant=True,
    claim=Equal(Limit(Phi(eps, t, d), eps, 0), 1 / (1 - sqrt(d / t))),
    notes=["The slip is harmless: this is near 1 when t is far above d, and no result uses it."],
)

PHI_IS_MONOTONE = Statement(
    paper=PAPER,
    label="observation phi-monotone",
    title="Phi falls with t and rises with the attack",
    source="Sections 4.3 and 5.3",
    assuming={
        "a longer context": t <= t_2,
        "a larger attack": eps <= eps_2,
        "the domain of Phi": eps_2 < sqrt(t) - sqrt(d),
    },
    claim=AtMost(Phi(eps, t_2, d), Phi(eps, t, d)),
    also={
        "rises with the attack": AtLeast(Phi(eps_2, t, d), Phi(eps, t, d)),
        "never shrinks the set": AtLeast(Phi(eps, t, d), 1),
    },
)
