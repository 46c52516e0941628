"""The gradient of stage 1 in closed form, and its sampling noise, for unit neurons w.

It follows from Lemma 4. With u = <w, beta>, a task of degree p has E y sigma = c a_p u^p, and
E y sigma' x = c (p a_p u^(p-1) beta + a_(p+2) u^p w).
"""

from typing import NamedTuple

from sympy import Abs, Add, Expr, Poly, S, Symbol, sqrt

from icl_verify.theory.papers.song.moments import (
    mean_square,
    relu_coefficient,
    share_moment,
    sphere_mean,
    task_moment,
)
from icl_verify.theory.papers.song.symbols import N, T, d, r, tau

SHARE = Symbol("share", positive=True)  # |w_S|^2
_Z = Symbol("z")


class Vector(NamedTuple):
    """inside w_S + along w. Both factors are polynomials in SHARE."""

    inside: Expr
    along: Expr

    def on_axis(self) -> Expr:
        """The norm at a w within S."""
        return Abs((self.inside + self.along).xreplace({SHARE: 1}))

    def typical(self) -> Expr:
        """At least the root mean square norm over a uniform w: the sum of its terms'."""
        return Add(
            *(
                _size(factor) * sqrt(share_moment(2 * power + extra))
                for part, extra in ((self.inside, 1), (self.along, 0))
                for (power,), factor in Poly(part, SHARE).terms()
            )
        )


def _size(factor: Expr) -> Expr:
    return Abs(factor.factor())


def _power(degree: int, highest: int) -> Expr:
    """E c^2 u^(2 degree) at a w within S."""
    return mean_square(degree, highest) * sphere_mean(_Z ** (2 * degree), [_Z], 2 * degree)


def population_gradient(highest: int) -> Vector:
    inside = along = S.Zero
    for p in range(2, highest + 1):
        common = 2 * relu_coefficient(p) * _power(p, highest) * SHARE ** (p - 1)
        inside += common * p * relu_coefficient(p)
        along += common * relu_coefficient(p + 2) * SHARE
    return Vector(inside, along)


def main_term(highest: int) -> Vector:
    return Vector(4 * relu_coefficient(2) ** 2 * _power(2, highest) * SHARE, S.Zero)


def residual(highest: int) -> Vector:
    """E s: half of what the gradient has beyond its main term."""
    pairs = zip(population_gradient(highest), main_term(highest), strict=True)
    return Vector(*((whole - main) / 2 for whole, main in pairs))


def query_noise_on_axis() -> Expr:
    """At most the root mean square of z_2 outside S, at a w within S, for P = 2.

    Given all else, that part is Gaussian in d - r dimensions. Its mean is 0.
    """
    return sqrt((d - r) / T * (1 + tau**2) / 2 * relu_coefficient(2) ** 2 * _power(2, 2))


def typical_noise(highest: int) -> tuple[Expr, Expr]:
    """At least the root mean square noise of z_1 and of z_2, over the data and a uniform w.

    Given the task, a query and its context are independent, so second moments multiply.
    """
    # E y^2 <x, e>^2 is largest along the task, for any unit vector e.
    label = task_moment(highest, _Z**2, _Z) + tau**2
    degrees = range(2, highest + 1)
    powers = {p: _power(p, highest) * share_moment(p) for p in degrees}
    lower = {
        p: mean_square(p, highest) * sphere_mean(_Z ** (2 * p - 2), [_Z], 2 * p - 2)
        for p in degrees
    }
    neuron = Add(*(relu_coefficient(p) ** 2 * powers[p] for p in degrees))
    gradient = 2 * Add(
        *(
            (p * relu_coefficient(p)) ** 2 * lower[p] * share_moment(p - 1)
            + relu_coefficient(p + 2) ** 2 * powers[p]
            for p in degrees
        )
    )
    return sqrt(label / T * (gradient + label * d / N)), sqrt(label * d / T * (neuron + label / N))
