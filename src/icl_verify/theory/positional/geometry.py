"""The size of the set of solutions, clean and under attack."""

from sympy import Expr, Lambda, expand, oo, sqrt

from icl_verify.theory.asymptotics import without_constants
from icl_verify.theory.claims import AtMostOrder, Equal
from icl_verify.theory.expressions import NamedFunction
from icl_verify.theory.positional.assumptions import DATA_MODEL
from icl_verify.theory.positional.symbols import (
    L_G,
    PAPER,
    attacked_diameter,
    d,
    ellipsoid_diameter,
    eps,
    lambda_min,
    parameter_diameter,
    r,
    t,
)
from icl_verify.theory.statement import Statement

ENOUGH_EXAMPLES = {"more examples than dimensions": t > d}
WEAK_ATTACK = {"the domain of Phi": eps < sqrt(t) - sqrt(d)}

ELLIPSOID_DIAMETER = Statement(
    paper=PAPER,
    label="lemma B.1",
    title="Diameter of an ellipsoid",
    source="Appendix B",
    given=["E = {w : (w - w₀)ᵀA(w - w₀) ≤ r}, with A positive definite"],
    claim=Equal(ellipsoid_diameter, 2 * sqrt(r / lambda_min)),
)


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
        "the map from parameters to effective linear weights is inverse Lipschitz (Eq. 13)",
        "those weights form the ellipsoid (w - ŵ)ᵀXᵀX(w - ŵ) ≤ r (Eq. 14)",
        "with high probability over the context X",
    ],
    claim=AtMostOrder(parameter_diameter, L_G * clean_diameter),
    constants=[L_G],
    limits={t: oo},
    rests_on=[DATA_MODEL, ELLIPSOID_DIAMETER],
)

ATTACKED_DIAMETER = Statement(
    paper=PAPER,
    label="proposition 4.3",
    title="An attack widens the solution set by the factor Phi",
    source="Eq. 21",
    assuming=WEAK_ATTACK,
    claim=AtMostOrder(attacked_diameter, clean_diameter * Phi(eps, t, d)),
    limits={t: oo},
    rests_on=[ELLIPSOID_DIAMETER],
)
