"""Statements that are algebra. Each left side is worked out from its definition."""

from collections.abc import Callable, Sequence
from typing import Any

from sympy import (
    Add,
    Expr,
    Matrix,
    Mul,
    Poly,
    S,
    Symbol,
    factorial,
    rem,
    symbols,
)

from icl_verify.theory.claims import Equal
from icl_verify.theory.papers.song import moments, rates, theorem
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.symbols import N, P, p
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.cases import Bracket, Case, Every
from icl_verify.verify.papers.song.cases import exactly
from icl_verify.verify.results.finding import Method, Role
from icl_verify.verify.source import Auxiliary, about

_RANK = 3
_DEGREES = (2, 3, 4)
_HIGHEST_DEGREE = 6


def _reals(names: str) -> tuple[Symbol, ...]:
    return tuple(symbols(names, real=True, seq=True))


def hermite_expansion(statement: Statement, setup: Setup) -> Evidence:
    x, beta = _reals(f"x1:{_RANK + 1}"), _reals(f"beta1:{_RANK + 1}")
    z, along_beta, squared_norm = Symbol("z"), Matrix(x).dot(Matrix(beta)), Matrix(beta).norm() ** 2

    def coefficient(task: Expr, alpha: Sequence[int]) -> Expr:
        overlap = moments.gaussian_mean(task * moments.hermite_product(alpha, x), x)
        return overlap / Mul(*map(factorial, alpha))

    def stray(name: str, task: Expr, degree: int, **fields: Any) -> Auxiliary:
        """That no product of a lower degree takes part."""
        lower = (alpha for total in range(degree) for alpha in moments.multi_indices(_RANK, total))
        values = ({paper.expansion_coefficient: coefficient(task, alpha)} for alpha in lower)
        source = Every(name, cases=[Case(values=value) for value in values], **fields)
        return about(statement, Equal(paper.expansion_coefficient, 0), source)

    for degree in _DEGREES:
        # It is made homogeneous in beta, which changes nothing on the unit sphere.
        task = Add(
            *(
                factor * along_beta**power * squared_norm ** ((degree - power) // 2)
                for (power,), factor in Poly(moments.hermite(degree, z), z).terms()
            )
        )
        cases = [
            Case(
                f"α = {alpha}",
                {
                    paper.expansion_coefficient: coefficient(task, alpha),
                    paper.beta_power: Mul(*map(pow, beta, alpha)),
                },
                setting={p: S(degree), paper.factorials: Mul(*map(factorial, alpha))},
            )
            for alpha in moments.multi_indices(_RANK, degree)
        ]
        yield Every(f"p = {degree}, r ≤ {_RANK}", cases=cases)
        yield stray(f"p = {degree}, products of a lower degree", task, degree)
    yield stray("for any β in S", moments.hermite(2, along_beta), 2, role=Role.CONTEXT)
    yield Method(
        "", f"The identity is exact for degrees up to {_DEGREES[-1]} and ranks up to {_RANK}."
    )


def stein_expansion(statement: Statement, setup: Setup) -> Evidence:
    # By rotation, w is the first axis and beta = (cosine, sine) lies in the plane of the first two.
    x, (cosine, sine), u = _reals("x1:3"), _reals("cosine sine"), _reals("u1:3")
    coefficients = dict(enumerate(_reals(f"c2:{_HIGHEST_DEGREE + 1}"), 2))
    task = Add(
        *(
            coefficient * moments.hermite(degree, cosine * x[0] + sine * x[1])
            for degree, coefficient in coefficients.items()
        )
    )

    def mean(polynomial: Expr, *, first_positive: bool = False) -> Expr:
        value = moments.gaussian_mean(polynomial, x, first_positive=first_positive)
        return rem(value.expand(), sine**2 + cosine**2 - 1, sine)

    def derivative(order: int) -> Expr:
        return task.diff(x[0], order)

    definitions: dict[Expr, Callable[[int], Expr]] = {
        paper.relu_coefficient: moments.relu_coefficient,
        paper.along_w: lambda order: mean(derivative(order)),
        paper.along_w_and_u: lambda order: mean(
            Add(*(entry * derivative(order).diff(axis) for entry, axis in zip(u, x, strict=True)))
        ),
    }
    left_sides = {
        paper.gradient_correlation: mean(task * Matrix(x).dot(Matrix(u)), first_positive=True),
        paper.neuron_correlation: mean(task * x[0], first_positive=True),
    }
    calls = {
        function(order): definition(order)
        for function, definition in definitions.items()
        for order in range(1, _HIGHEST_DEGREE + 3)
    }
    yield Case(
        f"degrees up to {_HIGHEST_DEGREE}",
        {**left_sides, paper.w_along_u: u[0]},
        setting={P: S(_HIGHEST_DEGREE), **calls},
    )
    yield Method(
        "",
        "Each expectation is integrated exactly, for every unit w and β and every task of degree "
        f"up to {_HIGHEST_DEGREE}.",
    )


def main_term(statement: Statement, setup: Setup) -> Evidence:
    # By rotation, w_S lies in the plane of its j-th axis and one other.
    beta, (other,) = _reals("beta1:3"), _reals("w_other")
    w = Matrix([paper.coordinate, other])
    hessian = 2 * Matrix(beta) * Matrix(beta).T
    product = moments.sphere_mean((hessian * w)[0] * w.dot(hessian * w), beta, 4)
    values = {paper.main_gradient: paper.a_2**2 * paper.c_2_squared * product}
    yield exactly("every rank", values, {paper.inside_norm: w.norm()}, covers="all")


def simplified_attention(statement: Statement, setup: Setup) -> Evidence:
    def matrix(name: str, rows: int, columns: int) -> Matrix:
        return Matrix(rows, columns, _reals(f"{name}:{rows * columns}"))

    for width, length in ((1, 1), (2, 3), (3, 2)):
        features, y = matrix("h", width, length + 1), matrix("y", 1, length)
        stacked = features.col_join(y.row_join(Matrix([0])))
        values, keys = matrix("V", width + 1, width + 1), matrix("K", width + 1, width + 1)
        values[-1, :], keys[-1, :-1] = Matrix([[0] * width + [paper.v]]), Matrix([[0] * width])
        output = stacked + values * stacked * stacked.T * keys * stacked / length
        score = (keys[:-1, :-1].T * features[:, :-1] * y.T).dot(features[:, -1])
        sides = {paper.attention_output: output[-1, -1], paper.attention_score: score}
        yield Case(f"m = {width}, N = {length}", sides, setting={N: S(length)})
    yield Method("", "Every entry of the matrices is a symbol. Only these sizes are covered.")


def sample_sizes(statement: Statement, setup: Setup) -> Evidence:
    resources = {
        paper.needed_width: paper.m,
        paper.needed_tasks: paper.T_2,
        paper.needed_length: paper.N_star,
    }
    for quantity, resource in resources.items():
        solved = rates.sufficient(theorem.MAIN.bound, resource)
        example = Case("P = 2", {quantity: solved}, setting={P: S(2)}, covers="example")
        yield Bracket(cases=[example, Case("every P", {quantity: solved}, covers="all")])
    yield Method(
        "", "Theorem 1's bound is solved for each size, with the others unlimited, for any P."
    )
