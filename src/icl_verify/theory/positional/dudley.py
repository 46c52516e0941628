"""From the size of the parameter space to a Rademacher complexity."""

from sympy import Expr, Integral, log, sqrt

from icl_verify.theory.claims import AtMost, AtMostOrder
from icl_verify.theory.positional.symbols import (
    PAPER,
    D,
    D_t,
    K,
    L_f,
    N,
    class_diameter,
    complexity,
    d,
    d_m,
    eps,
    m,
    parameter_entropy,
)
from icl_verify.theory.statement import Statement

PARAMETER_COUNT = {D: (d + 1) * d_m + d_m**2}
COUNT_NOTE = "The paper prints D = d·d_m + d_m², but W_in has d + 1 rows."

DUDLEY_INTEGRAL = Statement(
    paper=PAPER,
    label="lemma 4.1",
    title="Dudley's entropy integral",
    source="Eq. 8",
    given=["N(ε) is the covering number of F in the empirical 2-norm"],
    claim=AtMostOrder(complexity, Integral(sqrt(log(N(eps))), (eps, 0, class_diameter)) / sqrt(m)),
)

COVERING_NUMBER = Statement(
    paper=PAPER,
    label="lemma 4.2",
    title="Covering number of the parameter space",
    source="Eq. 10",
    assuming={"a positive radius": eps > 0, "the range of Dudley's integral": eps <= D_t},
    claim=AtMost(parameter_entropy, D * log(3 * D_t / eps)),
    where=PARAMETER_COUNT,
    notes=[
        "The lemma is read for ε ≤ D_t, where its proof uses it. Past 3·D_t the right side is "
        "negative.",
        COUNT_NOTE,
    ],
)

ENTROPY_INTEGRAL = Statement(
    paper=PAPER,
    label="lemma C.1",
    title="The entropy integral of a ball",
    source="Appendix C.3",
    assuming={"a small diameter": D_t < 1, "a real integrand": K >= 1},
    claim=AtMostOrder(Integral(sqrt(log(K * D_t / eps)), (eps, 0, D_t)), D_t * sqrt(log(1 / D_t))),
    limits={D_t: 0},
    notes=["Its proof asks for a small D_t: no constant works as D_t approaches 1."],
)


def complexity_from_diameter(diameter: Expr) -> Expr:
    """Appendix C.3: Lemma 4.2 goes into Lemma 4.1, and Lemma C.1 bounds the integral."""
    # Predictions are L_f-Lipschitz in the parameters, so the integral over F is L_f times that over
    # the parameter space.
    over_parameters = L_f * DUDLEY_INTEGRAL.bound.xreplace(
        {log(N(eps)): COVERING_NUMBER.bound, class_diameter: D_t}
    )
    (integral,) = over_parameters.atoms(Integral)
    # What is left of the integrand once Lemma C.1's is taken out does not depend on the radius.
    outside = integral.function / ENTROPY_INTEGRAL.formula.lhs.function.xreplace({K: 3})
    bounded = over_parameters.xreplace({integral: outside * ENTROPY_INTEGRAL.bound})
    return bounded.xreplace({D_t: diameter})
