"""Statements that come down to an inequality between formulas."""

from sympy import Abs, Max, S, Symbol, sqrt

from icl_verify.theory.papers.he_xing.symbols import (
    L_x,
    adversarial_loss,
    d,
    ellipsoid_diameter,
    eps,
    gram_shift,
    lambda_min,
    perturbation_norm,
    r,
    sigma_max,
    singular_value_shift,
    t,
    y,
    z,
    z_2,
)
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.cases import Bracket, Case
from icl_verify.verify.numeric.program import SingularValue, matrix
from icl_verify.verify.results.finding import Method

_SEARCH_LIMITS = "A search that finds nothing is evidence, not a proof."


def as_written(statement: Statement, setup: Setup) -> Evidence:
    yield Case(covers="all")


def surrogate_bound(statement: Statement, setup: Setup) -> Evidence:
    yield Case(
        "every attacked prediction z₂",
        {adversarial_loss: (z_2 - y) ** 2},
        assuming=[Abs(z_2 - z) <= L_x * eps],
        estimate="supremum",
        covers="all",
    )
    yield Method(
        "", "An attack moves the prediction by at most L_x·ε. A linear model attains that."
    )


def ellipsoid(statement: Statement, setup: Setup) -> Evidence:
    a, b = (Symbol(name, nonnegative=True) for name in "ab")
    farthest = Case(
        "no two points are further apart",
        {ellipsoid_diameter: a + b},
        assuming=[lambda_min * a**2 <= r, lambda_min * b**2 <= r],
        estimate="supremum",
        covers="all",
    )
    axis = Case(
        "the longest axis is that long",
        {ellipsoid_diameter: 2 * a},
        assuming=[a > 0],
        setting={r: lambda_min * a**2},
        covers="all",
    )
    yield Bracket(cases=[farthest, axis])
    yield Method(
        "",
        "Taken as known: wᵀAw ≥ λ_min‖w‖², with equality along an eigenvector. So points at "
        "distances a and b from the centre have λ_min·a² ≤ r and λ_min·b² ≤ r, and lie within a "
        "+ b.",
    )


def weyl(statement: Statement, setup: Setup) -> Evidence:
    for rows, columns in ((2, 2), (4, 3)):
        first, change = matrix("A", rows, columns), matrix("B", rows, columns)
        pairs = zip(SingularValue.all_of(first + change), SingularValue.all_of(first), strict=True)
        shifts = (Abs(after - before, evaluate=False) for after, before in pairs)
        values = {
            singular_value_shift: Max(*shifts, evaluate=False),
            perturbation_norm: SingularValue.all_of(change)[0],
        }
        yield Case(f"{rows} × {columns} matrices", values)
    yield Method("", f"Every singular value is compared, the smallest included. {_SEARCH_LIMITS}")


def exact_gram_shift(statement: Statement, setup: Setup) -> Evidence:
    rows, columns = 3, 2
    context, change = matrix("X", rows, columns), matrix("Δ", rows, columns)
    attacked = context + change
    yield Case(
        f"{rows} × {columns} contexts and attacks",
        {
            gram_shift: SingularValue.all_of(attacked.T * attacked - context.T * context)[0] / rows,
            sigma_max: SingularValue.all_of(context)[0],
        },
        setting={eps: sqrt(sum(entry**2 for entry in change)), t: S(rows), d: S(columns)},
    )
    along_the_largest = {gram_shift: ((sigma_max + eps) ** 2 - sigma_max**2) / t}
    yield Case("an attack that adds ε to σ_max", along_the_largest)
    yield Method("", _SEARCH_LIMITS)
