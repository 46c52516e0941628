"""The exact error of attention over the Hermite basis, which the proof of Theorem 8 imitates.

It predicts the mean of y K(x_i, x) over the prompt, where K is the basis's reproducing kernel.
That is unbiased, so its mean squared error is C/N, with C = E[y^2 K(x, x)] - E f^2.
"""

from functools import cache

from sympy import Add, Expr, Mul, Symbol, factor, factorial

from icl_verify.theory.papers.song.moments import gaussian_mean, hermite, task_moment
from icl_verify.theory.papers.song.symbols import r, tau


def monomial_count(variables: Expr, degree: int) -> Expr:
    return Mul(*(variables + step for step in range(degree))) / factorial(degree)


@cache
def error_constant(highest: int) -> Expr:
    """C, as a polynomial in r and tau, for tasks of degree up to `highest`."""
    z = Symbol("z")
    # K is the same in every orthonormal frame, so the task may lie along the first axis, z. Each
    # basis function of the other r - 1 coordinates has mean square 1, and they are only counted.
    diagonal = Add(
        *(
            hermite(along, z) ** 2 / factorial(along) * monomial_count(r - 1, total - along)
            for total in range(2, highest + 1)
            for along in range(total + 1)
        )
    )
    signal = task_moment(highest, diagonal - 1, z)
    return factor(signal) + tau**2 * factor(gaussian_mean(diagonal, [z]))
