"""Exact moments of a symmetric tensor on S, contracted with u = w_S |w_S|^2.

These quadratic forms are invariant under rotations of S. So they are diagonal in the tensors
whose polynomial is |x|^(2j) times a harmonic one, and those are the extreme cases.
"""

from sympy import Add, Expr, Mul, factor, factorial, ff

from icl_verify.theory.papers.song.moments import chi_moment, share_moment
from icl_verify.theory.papers.song.symbols import r


def harmonic_degrees(order: int) -> range:
    return range(order % 2, order + 1, 2)


def _gaussian(order: int, harmonic: int, left_open: int) -> Expr:
    """E |T(x^(order - left_open))|^2 for a Gaussian x, up to a factor that is the same for T."""
    j, offset = (order - harmonic) // 2, r + 2 * harmonic
    # In Laguerre polynomials of |x|^2, the n-th part lies in the Hermite chaos harmonic + 2n.
    parts = (
        (Mul(*(offset + 2 * step for step in range(n, j))) / factorial(j - n)) ** 2
        * chi_moment(offset, n)
        * 2**n
        / factorial(n)
        * ff(harmonic + 2 * n, left_open)
        for n in range(j + 1)
    )
    return Add(*parts) / ff(order, left_open) ** 2


def contraction(order: int, harmonic: int, left_open: int) -> Expr:
    """E |T(u^(order - left_open))|^2 for a tensor of norm 1."""
    contracted = order - left_open
    gaussian = _gaussian(order, harmonic, left_open) / _gaussian(order, harmonic, order)
    return factor(gaussian) / chi_moment(r, contracted) * share_moment(3 * contracted)
