"""Tail bounds for polynomials of Gaussians.

From below, one input that is large in one coordinate refutes. From above, Nelson's inequality
bounds a polynomial of degree D by log(1/delta)^(D/2) times its root mean square.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from sympy import Add, Expr, Rational, S, Symbol, factorial, log, root, sqrt, symbols

from icl_verify.simulate.papers.song.fluctuations import Correlations
from icl_verify.simulate.papers.song.tasks import Family
from icl_verify.theory.maths.evaluation import Point
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.moments import basis, gaussian_mean, hermite, mean_square
from icl_verify.theory.papers.song.setting import HIGH_PROBABILITY
from icl_verify.theory.papers.song.symbols import C_star, D, N, P, d, delta, k, r
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.papers.song.cases import between, exactly
from icl_verify.verify.results.finding import Method, Role
from icl_verify.verify.sources.experiments import Swept, run_at_each
from icl_verify.verify.sources.sweep import Sweep

_Z = Symbol("z")
_DEGREES = (2, 3)
_SAMPLED = "sampled prompts"
_LENGTHS = (8, 32, 128, 512)
_SQUARE = hermite(2, _Z) ** 2 / 2  # f g, for f = g = He_2/sqrt(2)
_FROM_ABOVE = "From above, Nelson's hypercontractive inequality bounds the tail by the variance."


def _far_out(polynomial: Expr, rarity: Expr) -> Expr:
    """Its size where z^2 = 1 + log(rarity)."""
    return polynomial.xreplace({_Z: sqrt(1 + log(rarity))}).expand()


@cache
def _product_variance(degree: int) -> Expr:
    """At least E (y g)^2, at every rank: no basis function involves more than P coordinates."""
    x = symbols(f"x:{degree}")
    largest = max(gaussian_mean(polynomial**4, x) for polynomial in basis(x, degree))
    label = paper.tau + Add(
        *(
            sqrt(mean_square(p, degree)) * root(gaussian_mean(hermite(p, _Z) ** 4, [_Z]), 4)
            for p in range(2, degree + 1)
        )
    )
    return sqrt(largest) * label**2


def _sampled(
    sweep: Sweep, quantity: Symbol, setup: Setup, family: Callable[[Point], Family], level: Expr
) -> Swept:
    """The deviation's quantile at `level`, for the worst basis function."""
    return run_at_each(
        sweep,
        quantity,
        setup,
        lambda at: Correlations(family=family(at), N=int(at[N]), seed=setup.seed),
        lambda found, at: np.quantile(found["deviation"], float(level.subs(at)), axis=1).max(-1),
        summary=level,
        subject=_SAMPLED,
    )


def _correlation(quantity: Symbol, setup: Setup, noise: float) -> Evidence:
    deviation = _far_out(_SQUARE, d) - gaussian_mean(_SQUARE, [_Z])
    example = exactly(
        "f = g = He₂, one example", {quantity: deviation}, {P: 2, N: 1}, assuming=[r >= 10]
    )
    for degree in _DEGREES:
        above = log(d) ** degree * sqrt(_product_variance(degree) / N)
        envelope = exactly(f"P = {degree}", {quantity: above}, {P: degree})
        yield between(example if degree == 2 else None, envelope, HIGH_PROBABILITY)
    at_most = {quantity: log(d) ** 2 * sqrt(_product_variance(2) / N)}
    large = exactly("once r³ ≥ log d, at P = 2", at_most, {P: 2}, assuming=[r**3 >= log(d)])
    yield replace(between(None, large, HIGH_PROBABILITY), role=Role.CONTEXT)
    yield Method(
        "",
        "From below, the example is one input z with z² = 1 + log d. That is exceeded with "
        f"probability about 1/√d, which high probability does not allow. Any fixed r will do. "
        f"{_FROM_ABOVE}",
    )

    def family(at: Point) -> Family:
        return Family(r=int(at[r]), d=int(at[r]), tau=noise)

    held = {P: 2, r: 2, d: 100, N: 32, C_star: 1}
    for variable, grid in ((N, _LENGTHS), (r, (2, 4, 8))):
        sweep = Sweep(name=variable.name, variable=variable, grid=grid, others=held)
        yield _sampled(sweep, quantity, setup, family, 1 - 1 / d)
    yield Method(_SAMPLED, "Sampling gives the 1 - 1/d quantile, for the worst basis function.")


def with_noise(statement: Statement, setup: Setup) -> Evidence:
    return _correlation(paper.label_deviation, setup, Family.tau)


def without_noise(statement: Statement, setup: Setup) -> Evidence:
    return _correlation(paper.task_deviation, setup, 0.0)


def polynomial_tail(statement: Statement, setup: Setup) -> Evidence:
    orders = range(1, 5)
    exact = {paper.derivative_norm(n): gaussian_mean(_SQUARE.diff(_Z, n), [_Z]) for n in orders}
    unknown = {paper.derivative_norm(n): Symbol(f"n_{n}", positive=True) for n in orders}
    on_the_square, on_any = ({D: S(orders[-1]), **norms} for norms in (exact, unknown))

    deviation = _far_out(_SQUARE, 1 / delta) - gaussian_mean(_SQUARE, [_Z])
    example = exactly(
        "f = g = He₂, one example", {paper.task_deviation: deviation}, on_the_square | {N: 1}
    )
    # Each Hermite chaos has its own tail, and the k-th has a variance of n(k)^2/k!.
    above = Add(
        *(
            norm * log(2 / delta) ** Rational(order, 2) / sqrt(factorial(order) * N)
            for order, norm in zip(orders, unknown.values(), strict=True)
        )
    )
    envelope = exactly(f"any product of degree {orders[-1]}", {paper.task_deviation: above}, on_any)
    yield between(example, envelope, 1 - delta)
    yield Method("", _FROM_ABOVE)

    family, held = Family(r=1, d=1, tau=0.0), {N: 32, delta: 1 / 64}
    for variable, grid in ((N, _LENGTHS), (delta, (1 / 4, 1 / 16, 1 / 64, 1 / 256))):
        sweep = Sweep(
            name=variable.name,
            variable=variable,
            grid=grid,
            others=held,
            toward_zero=variable == delta,
        )
        source = _sampled(sweep, paper.task_deviation, setup, lambda at: family, 1 - delta)
        yield replace(source, setting=on_the_square)


def derivative_norm(statement: Statement, setup: Setup) -> Evidence:
    quantity = paper.squared_derivative_norm
    for degree in _DEGREES:
        sizes, title = {P: degree, k: 2 * degree}, f"P = {degree}"
        top = (hermite(degree, _Z) ** 2).diff(_Z, 2 * degree) ** 2 / factorial(degree)
        example = exactly(title, {quantity: top}, sizes)
        envelope = exactly(
            title, {quantity: factorial(2 * degree) * _product_variance(degree)}, sizes
        )
        yield between(example, envelope)
    yield Method(
        "",
        "The left side is k! times the variance of the k-th Hermite part of f·g, so it is at most "
        "k!·E (f·g)², whatever r is. It does not fall with r for a task along an axis.",
    )
