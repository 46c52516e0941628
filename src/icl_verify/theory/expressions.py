"""Two nodes that let an expression keep the names that a paper gives to its parts."""

from collections.abc import Mapping
from typing import Any, ClassVar

from sympy import (
    Add,
    Basic,
    Expr,
    Function,
    Lambda,
    Mul,
    Pow,
    Rational,
    Tuple,
    binomial,
    exp,
    factorial,
    gamma,
)
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

_LARGEST_EXACT = 1000


class NamedFunction(Function):
    """A function that prints by name and computes by its `definition`."""

    definition: ClassVar[Lambda]
    text: ClassVar[str]
    latex: ClassVar[str]

    def unfolded(self) -> Expr:
        return self.definition(*self.args)


class Terms(Expr):
    """A sum whose terms keep their names and their order."""

    is_commutative = True

    def __new__(cls, *terms: Any) -> "Terms":
        # SymPy rebuilds a node from its arguments, so those are accepted as well as a mapping.
        if isinstance(terms[0], Mapping):
            terms = tuple(Tuple(Str(name), term) for name, term in terms[0].items())
        node: Terms = super().__new__(cls, *terms)
        return node

    def by_name(self) -> dict[str, Expr]:
        return {name.name: term for name, term in self.args}

    def unfolded(self) -> Expr:
        return Add(*self.by_name().values())


def unfold(expression: Basic) -> Basic:
    """The same value in plain SymPy, ready to compute with."""
    return expression.replace(
        lambda node: isinstance(node, NamedFunction | Terms), lambda node: node.unfolded()
    )


def expanded(expression: Basic) -> Basic:
    """With its named functions written out, and its terms still in their order."""
    return expression.replace(
        lambda node: isinstance(node, NamedFunction), lambda node: expanded(node.unfolded())
    )


def additive_terms(expression: Expr) -> dict[str, Expr]:
    """Parts that add up to `expression`, each with any common factor multiplied in."""
    factors = Mul.make_args(expression)
    sums = [factor for factor in factors if isinstance(factor, Terms)]
    if len(sums) == 1:
        common = Mul(*(factor for factor in factors if factor is not sums[0]))
        return {name: common * term for name, term in sums[0].by_name().items()}
    if expression.is_Add:
        terms = expression.as_ordered_terms()
        return {f"term {number}": term for number, term in enumerate(terms, 1)}
    return {"whole": expression}


def at_a_point(expression: Basic, point: Mapping[Any, Expr]) -> Any:
    """With exact values put in. A large power is taken in floats, so it is never written out."""
    if expression in point or not expression.args:
        return point.get(expression, expression)
    if not expression.is_Function and not isinstance(expression, Add | Mul | Pow | Boolean):
        return expression.xreplace(point)
    arguments = [at_a_point(argument, point) for argument in expression.args]
    grows = expression.is_Pow or isinstance(expression, exp | factorial | binomial | gamma)
    numbers = (
        (x for part in arguments[expression.is_Pow :] for x in part.atoms(Rational))
        if grows
        else ()
    )
    if any(max(abs(number.p), number.q) > _LARGEST_EXACT for number in numbers):
        arguments = [argument.evalf(60) for argument in arguments]
    return expression if tuple(arguments) == expression.args else expression.func(*arguments)
