"""A path through a statement's symbols, along which its bound is compared with measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sympy import Expr, Rational, Symbol, sympify

from icl_verify.theory.maths.evaluation import Point, exact
from icl_verify.verify.results.finding import Role


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """`variable` runs over `grid`. Each of the `others` is a number or a formula in it."""

    name: str
    variable: Symbol
    grid: Sequence[float]
    others: Mapping[Symbol, Expr | float]
    toward_zero: bool = False
    role: Role = Role.DECIDING
    lower_estimate: bool = False
    gap: str | None = None

    def point(self, x: float | Rational) -> Point:
        at = {self.variable: exact(x)}
        return {symbol: _exact(value).xreplace(at) for symbol, value in self.others.items()} | at

    @property
    def moving(self) -> set[Symbol]:
        following = (
            name for name, value in self.others.items() if _exact(value).has(self.variable)
        )
        return {self.variable, *following}


def _exact(value: Expr | float) -> Expr:
    return exact(value) if isinstance(value, int | float) else sympify(value, strict=True)
