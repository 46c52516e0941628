"""He & Xing (arXiv:2512.09275): positional encoding and Rademacher complexity."""

from icl_verify.theory.positional import assumptions, dudley, geometry, surrogate, theorems
from icl_verify.theory.positional.symbols import PAPER

__all__ = ["PAPER", "STATEMENTS"]

STATEMENTS = (
    assumptions.DATA_MODEL,
    theorems.WITHOUT_ENCODING,
    dudley.DUDLEY_INTEGRAL,
    dudley.COVERING_NUMBER,
    geometry.SOLUTION_DIAMETER,
    assumptions.BOUNDED_ENCODING_EFFECT,
    theorems.WITH_ENCODING,
    surrogate.CONTRACTION_TO_FUNCTIONS,
    geometry.ATTACKED_DIAMETER,
    assumptions.ROBUST_INVERSE_LIPSCHITZ,
    theorems.ATTACKED_WITHOUT_ENCODING,
    theorems.ATTACKED_WITH_ENCODING,
    geometry.ELLIPSOID_DIAMETER,
    dudley.ENTROPY_INTEGRAL,
)
