"""Conditions on real numbers, in a form that SymPy cannot decide too early. Among them: domains."""

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from sympy import And, Expr, Mul, Not, Or, S, cos, log
from sympy.logic.boolalg import Boolean

from icl_verify.theory.functions import floor

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_OPPOSITE = {">": ">=", ">=": ">", "==": "!=", "!=": "=="}


class Sign(NamedTuple):
    """`gap` is > 0, >= 0, == 0 or != 0. It is false where `gap` is undefined."""

    gap: Expr
    relation: str

    @classmethod
    def between(cls, lhs: Expr, relation: str, rhs: Expr) -> "Sign":
        if "<" in relation:
            return cls(rhs - lhs, relation.replace("<", ">"))
        return cls(lhs - rhs, relation)

    @property
    def opposite(self) -> "Sign":
        return Sign(-self.gap if ">" in self.relation else self.gap, _OPPOSITE[self.relation])

    def allows(self, sign: int) -> bool:
        return bool(RELATIONS[self.relation](sign, 0))


Clause = tuple[Sign, ...]  # at least one of them holds


def clauses_of(condition: Boolean) -> list[Clause]:
    if isinstance(condition, And):
        return [clause for part in condition.args for clause in clauses_of(part)]
    if isinstance(condition, Or):
        choices = itertools.product(*map(clauses_of, condition.args))
        return [tuple(itertools.chain(*chosen)) for chosen in choices]
    if isinstance(condition, Not):
        picks = itertools.product(*clauses_of(condition.args[0]))
        return [tuple(sign.opposite for sign in chosen) for chosen in picks]
    if condition.is_Relational:
        return [(Sign.between(condition.lhs, condition.rel_op, condition.rhs),)]
    if condition not in (S.true, S.false):
        raise NotImplementedError(f"{condition} is not a comparison")
    return [] if condition == S.true else [(Sign(S.Zero, ">"),)]


def _whole(value: Expr) -> Sign:
    return Sign(value - floor(value), "==")


def domain_of_power(base: Expr, power: Expr) -> Iterator[Clause]:
    """0^0 is 1, and a negative base takes whole powers alone."""
    if not power.is_integer:
        yield (Sign(base, ">="), *[_whole(power)] * (not power.is_Rational))
    yield Sign(base, "!="), Sign(power, ">=")


def domain_of_call(name: str, arguments: Sequence[Expr]) -> Iterator[Clause]:
    first = arguments[0]
    if name == "log":
        yield (Sign(first, ">"),)
    elif name == "log_or_zero":
        yield (Sign(first, ">="),)
    elif name == "tan":
        yield (Sign(cos(first), "!="),)
    elif name == "cot":
        yield (Sign(cos(first - S.Pi / 2), "!="),)
    elif name in ("gamma", "factorial", "binomial"):
        yield Sign(first + int(name != "gamma"), ">"), _whole(first).opposite


def domain_of_logarithm(argument: Expr, factor: Expr) -> Iterator[Clause]:
    """In a product with `factor`, since 0 log(0) is 0."""
    if not factor.is_number:
        yield (Sign(argument, ">="),)
    yield Sign(argument, ">"), Sign(factor, "==")


def domain(expression: Expr, *, zero_logs: bool = False) -> list[Clause]:
    """Where all that is left in `expression` is defined."""

    def walk(node: Expr) -> Iterator[Clause]:
        for part in node.args:
            if zero_logs and node.is_Mul and isinstance(part, log):
                yield from walk(part.args[0])
                others = Mul(*(factor for factor in node.args if factor is not part))
                yield from domain_of_logarithm(part.args[0], others)
            else:
                yield from walk(part)
        if node.is_Pow:
            yield from domain_of_power(*node.args)
        elif node.is_Function:
            yield from domain_of_call(type(node).__name__, node.args)

    return pruned(list(walk(expression)))


def pruned(clauses: Sequence[Clause]) -> list[Clause]:
    """Without what a plain fraction settles. A clause that cannot hold is left empty."""

    def holds(sign: Sign) -> bool:
        return bool(sign.gap.is_Rational and sign.allows(sign.gap.p))

    left = (clause for clause in clauses if not any(map(holds, clause)))
    return list(dict.fromkeys(tuple(x for x in clause if not x.gap.is_Rational) for clause in left))
