"""A path through a statement's symbols, along which its bound is compared with measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sympy import Expr, Rational, S, Symbol, sympify

from icl_verify.theory.maths.evaluation import Point, exact
from icl_verify.verify.results.finding import Role


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """`variable` runs over `grid`. Each of the `others` is a number or a formula in it.

    Unless `toward_zero` says, the path heads for the statement's limits. With none, a grid that
    stays within 1 heads for 0, and any other for infinity.
    """

    name: str
    variable: Symbol
    grid: Sequence[float]
    others: Mapping[Symbol, Expr | float]
    toward_zero: bool | None = None
    role: Role = Role.DECIDING
    lower_estimate: bool = False
    gap: str | None = None

    def point(self, x: float | Rational) -> Point:
        at = {self.variable: exact(x)}
        return {symbol: _exact(value).xreplace(at) for symbol, value in self.others.items()} | at

    @property
    def moving(self) -> set[Symbol]:
        points = [self.point(x) for x in self.grid]
        return {name for name in points[0] if len({point[name] for point in points}) > 1} | {
            self.variable
        }

    def limit(self, limits: Mapping[Symbol, Expr]) -> Expr:
        """Where the variable is headed."""
        start, end = self.point(min(self.grid)), self.point(max(self.grid))
        implied = {
            S.Infinity if bool(end[name] > start[name]) == (limits[name] != 0) else S.Zero
            for name in self.moving & limits.keys()
            if (end[name] - start[name]).is_comparable
        }
        own = limits.get(self.variable)
        if own is not None and (len(implied) < 2 or own not in (0, S.Infinity)):
            return own
        if self.toward_zero is not None:
            return S.Zero if self.toward_zero else S.Infinity
        if len(implied) == 1:
            return implied.pop()
        return S.Zero if max(self.grid) <= 1 else S.Infinity


def _exact(value: Expr | float) -> Expr:
    return exact(value) if isinstance(value, int | float) else sympify(value, strict=True)
