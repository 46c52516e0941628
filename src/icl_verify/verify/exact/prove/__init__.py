"""Proofs. Each step checks its own side conditions, and a search that fails shows nothing."""

from icl_verify.verify.exact.prove import bisection, estimates, monotone, polynomials, rewrites, smt
from icl_verify.verify.exact.prove.goal import Budget, Proof, Prover

__all__ = ["Budget", "Proof", "Prover", "prover"]


def prover(budget: Budget) -> Prover:
    return Prover(
        solvers=(
            rewrites.by_expanding,
            polynomials.by_coefficients,
            smt.by_z3,
            bisection.by_intervals,
        ),
        rewrites=(
            rewrites.by_pieces,
            rewrites.by_each_value,
            rewrites.by_factors,
            polynomials.by_scaling,
            rewrites.by_solving,
            rewrites.by_exponentials,
            rewrites.by_squaring,
            rewrites.by_each_side,
        ),
        searches=(
            bisection.by_intervals_at_length,
            estimates.by_logarithms,
            monotone.by_derivative,
            monotone.by_stretches,
            estimates.by_hyperbolic_functions,
            estimates.by_known_bounds,
            estimates.by_small_cases,
            smt.by_z3_at_length,
        ),
        budget=budget,
    )
