"""Hermite polynomials, the basis of the task space, and exact moments."""

import itertools
from collections.abc import Sequence
from functools import cache

from sympy import Add, Expr, Mul, Poly, Rational, S, Symbol, factorial, gamma, pi, sqrt
from sympy.polys.orthopolys import hermite_prob_poly

from icl_verify.theory.papers.song.symbols import d, r


def hermite(degree: int, z: Expr) -> Expr:
    """The probabilists' polynomial He, expanded."""
    return hermite_prob_poly(degree, Symbol("z")).xreplace({Symbol("z"): z}).expand()


def multi_indices(count: int, total: int) -> list[tuple[int, ...]]:
    return [
        tuple(map(chosen.count, range(count)))
        for chosen in itertools.combinations_with_replacement(range(count), total)
    ]


def hermite_product(alpha: Sequence[int], x: Sequence[Expr]) -> Expr:
    return Mul(*(hermite(degree, coordinate) for degree, coordinate in zip(alpha, x, strict=True)))


def basis(x: Sequence[Expr], degree: int) -> list[Expr]:
    """Orthogonal polynomials in the coordinates x of the subspace, which span every task."""
    totals = range(2, degree + 1)
    return [hermite_product(alpha, x) for total in totals for alpha in multi_indices(len(x), total)]


@cache
def half_moment(power: int) -> Expr:
    """E z^power 1[z > 0], for a standard Gaussian z."""
    return 2 ** Rational(power - 2, 2) * gamma(Rational(power + 1, 2)) / sqrt(pi)


def gaussian_mean(polynomial: Expr, x: Sequence[Symbol], *, first_positive: bool = False) -> Expr:
    """Over standard Gaussians x. With `first_positive`, it counts as 0 where x[0] < 0."""

    def moment(place: int, power: int) -> Expr:
        if first_positive and place == 0:
            return half_moment(power)
        return S.Zero if power % 2 else 2 * half_moment(power)

    terms = Poly(polynomial, *x).terms()
    return Add(
        *(factor * Mul(*itertools.starmap(moment, enumerate(powers))) for powers, factor in terms)
    )


@cache
def relu_coefficient(degree: int) -> Expr:
    """a = E ReLU(z) He(z)."""
    z = Symbol("z")
    return gaussian_mean(z * hermite(degree, z), [z], first_positive=True)


def chi_moment(degrees_of_freedom: Expr, half_power: int) -> Expr:
    """E |z|^(2 half_power), for a standard Gaussian vector z."""
    return Mul(*(degrees_of_freedom + 2 * step for step in range(half_power)))


def sphere_mean(polynomial: Expr, x: Sequence[Symbol], degree: int) -> Expr:
    """Of a homogeneous polynomial of even degree in some coordinates of the unit sphere of S."""
    return gaussian_mean(polynomial, x) / chi_moment(r, degree // 2)


def share_moment(power: int) -> Expr:
    """E |w_S|^(2 power), for w uniform on the unit sphere in d dimensions."""
    return chi_moment(r, power) / chi_moment(d, power)


def mean_square(degree: int, highest: int) -> Expr:
    """E c^2 for the tasks that are simulated: the degrees share a variance of 1 equally."""
    return 1 / (factorial(degree) * (highest - 1))


def task_moment(highest: int, weight: Expr, z: Symbol) -> Expr:
    """E f(z)^2 weight(z) for those tasks. Their random signs remove the cross terms."""
    squares = (mean_square(p, highest) * hermite(p, z) ** 2 for p in range(2, highest + 1))
    return gaussian_mean(Add(*squares) * weight, [z])
