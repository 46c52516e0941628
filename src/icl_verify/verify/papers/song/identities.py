"""Statements that are algebra. Each left side is worked out from its definition."""

from collections.abc import Callable
from dataclasses import replace

from sympy import (
    Add,
    Expr,
    Matrix,
    Mul,
    Poly,
    Symbol,
    factorial,
    rem,
    symbols,
)

from icl_verify.theory.claims import Claim, Equal
from icl_verify.theory.papers.song import moments, rates, theorem
from icl_verify.theory.papers.song import symbols as paper
from icl_verify.theory.papers.song.symbols import N, P, p
from icl_verify.theory.statement import Statement
from icl_verify.verify.check import Evidence, Setup
from icl_verify.verify.exact.symbolic import judge_case, judge_claim
from icl_verify.verify.papers.song.cases import exactly
from icl_verify.verify.results.finding import Basis, Finding, Method, Role, Verdict

_RANK = 3
_DEGREES = (2, 3, 4)
_HIGHEST_DEGREE = 6


def _reals(names: str) -> tuple[Symbol, ...]:
    return tuple(symbols(names, real=True, seq=True))


def _polynomial_identity(name: str, lhs: Expr, rhs: Expr, setup: Setup) -> Finding:
    """Equal coefficients prove it at this size. Otherwise a witness is searched for."""
    if (lhs - rhs).expand() == 0:
        detail = "both sides expand to the same polynomial; other sizes are not covered"
        return Finding(name=name, verdict=Verdict.PASS, basis=Basis.MEASURED, detail=detail)
    return replace(judge_claim(Equal(lhs, rhs), seed=setup.seed), name=name)


def hermite_expansion(statement: Statement, setup: Setup) -> Evidence:
    x, beta = _reals(f"x1:{_RANK + 1}"), _reals(f"beta1:{_RANK + 1}")
    z, along = Symbol("z"), Matrix(x).dot(Matrix(beta))

    def expansion(degree: int) -> Expr:
        return Add(
            *(
                statement.bound.xreplace(
                    {
                        p: degree,
                        paper.beta_power: Mul(*map(pow, beta, alpha)),
                        paper.factorials: Mul(*map(factorial, alpha)),
                    }
                )
                * moments.hermite_product(alpha, x)
                for alpha in moments.multi_indices(_RANK, degree)
            )
        )

    for degree in _DEGREES:
        # Both sides are made homogeneous in beta, which changes nothing on the unit sphere.
        lhs = Add(
            *(
                factor * along**power * Matrix(beta).dot(Matrix(beta)) ** ((degree - power) // 2)
                for (power,), factor in Poly(moments.hermite(degree, z), z).terms()
            )
        )
        yield _polynomial_identity(f"p = {degree}, r ≤ {_RANK}", lhs, expansion(degree), setup)
    literal = _polynomial_identity("for any β in S", moments.hermite(2, along), expansion(2), setup)
    yield replace(literal, role=Role.CONTEXT)
    yield Method(
        "", f"The identity is exact for degrees up to {_DEGREES[-1]} and ranks up to {_RANK}."
    )


def stein_expansion(statement: Statement, setup: Setup) -> Evidence:
    # By rotation, w is the first axis and beta = (cosine, sine) lies in the plane of the first two.
    x, (cosine, sine), u = _reals("x1:3"), _reals("cosine sine"), _reals("u1:3")
    coefficients = dict(enumerate(_reals(f"c2:{_HIGHEST_DEGREE + 1}"), 2))
    task = Add(
        *(
            each * moments.hermite(degree, cosine * x[0] + sine * x[1])
            for degree, each in coefficients.items()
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
            Add(*(each * derivative(order).diff(axis) for each, axis in zip(u, x, strict=True)))
        ),
    }
    left_sides = {
        paper.gradient_correlation: mean(task * Matrix(x).dot(Matrix(u)), first_positive=True),
        paper.neuron_correlation: mean(task * x[0], first_positive=True),
    }
    for name, claim in {"with its gradient": statement.formula, **statement.also}.items():
        rhs = claim.rhs.xreplace({P: _HIGHEST_DEGREE, paper.w_along_u: u[0]}).doit()
        for function, definition in definitions.items():
            rhs = rhs.xreplace(
                {call: definition(int(call.args[0])) for call in rhs.atoms(function)}
            )
        yield _polynomial_identity(name, left_sides[claim.lhs], rhs, setup)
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
    values = {
        paper.main_gradient: paper.a_2**2 * paper.c_2_squared * product,
        paper.inside_norm: w.norm(),
    }
    yield judge_case(statement, exactly("every rank", values, covers="all"), setup.seed)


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
        rhs = statement.bound.xreplace({paper.attention_score: score, N: length})
        yield _polynomial_identity(f"m = {width}, N = {length}", output[-1, -1], rhs, setup)
    yield Method("", "Every entry of the matrices is a symbol. Only these sizes are covered.")


def sample_sizes(statement: Statement, setup: Setup) -> Evidence:
    resources = {
        paper.needed_width: paper.m,
        paper.needed_tasks: paper.T_2,
        paper.needed_length: paper.N_star,
    }
    for name, claim in {"prompt length": statement.formula, **statement.also}.items():
        solved = rates.sufficient(theorem.MAIN.bound, resources[claim.lhs])
        yield replace(_same_order(statement, claim, solved, setup), name=name)
    yield Method(
        "", "Theorem 1's bound is solved for each size, with the others unlimited, for any P."
    )


def _same_order(statement: Statement, claim: Claim, solved: Expr, setup: Setup) -> Finding:
    """P is in the exponents. If it cancels from the ratio, one comparison serves every P."""
    ratio = (solved / claim.rhs).powsimp()
    every = not ratio.has(P)
    case = exactly(
        "", {claim.lhs: ratio}, {} if every else {P: 2}, covers="all" if every else "some"
    )
    return judge_case(statement, case, setup.seed, replace(claim, rhs=1))
