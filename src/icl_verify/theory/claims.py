"""The conclusions that a statement can draw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

from sympy import Expr, Symbol, sympify


@dataclass(frozen=True)
class Claim:
    """A relation between two SymPy expressions."""

    lhs: Expr
    rhs: Expr

    text: ClassVar[str]
    latex: ClassVar[str]
    relation: ClassVar[str]  # in ASCII

    def __post_init__(self) -> None:
        # Strict: a Python number is welcome, a string would be evaluated.
        object.__setattr__(self, "lhs", sympify(self.lhs, strict=True))
        object.__setattr__(self, "rhs", sympify(self.rhs, strict=True))

    @property
    def free_symbols(self) -> set[Symbol]:
        return set(self.lhs.free_symbols | self.rhs.free_symbols)

    def has(self, part: Expr) -> bool:
        return bool(self.lhs.has(part) or self.rhs.has(part))

    def mapped(self, change: Callable[[Expr], Expr]) -> Self:
        """The same relation, with `change` applied to each side."""
        return type(self)(change(self.lhs), change(self.rhs))


class Equal(Claim):
    text, latex, relation = "=", "=", "=="


class AtMost(Claim):
    text, latex, relation = "≤", r"\le", "<="


class AtLeast(Claim):
    text, latex, relation = "≥", r"\ge", ">="


class Below(AtMost):
    text, latex, relation = "<", "<", "<"


class Above(AtLeast):
    text, latex, relation = ">", ">", ">"


class AtMostOrder(Claim):
    """lhs <= C rhs, for some constant C that the claim leaves free."""

    text, latex, relation = "≲", r"\lesssim", "<~"


class AtLeastOrder(Claim):
    """lhs >= c rhs, for some positive constant c that the claim leaves free."""

    text, latex, relation = "≳", r"\gtrsim", ">~"


class SameOrder(Claim):
    """Each side is at most a constant times the other."""

    text, latex, relation = "≍", r"\asymp", "~"


ORDERS = (AtMostOrder, AtLeastOrder, SameOrder)
BY_RELATION = {kind.relation: kind for kind in (AtMost, AtLeast, Below, Above, Equal, *ORDERS)}


def mirrored(claim: Claim) -> Claim:
    """The same claim, written from right to left."""
    return BY_RELATION[claim.relation.translate(str.maketrans("<>", "><"))](claim.rhs, claim.lhs)


def one_sided(claim: Claim) -> list[Claim]:
    """Inequalities that together say what `claim` says."""
    halves = {Equal: (AtMost, AtLeast), SameOrder: (AtMostOrder, AtLeastOrder)}
    return [kind(claim.lhs, claim.rhs) for kind in halves.get(type(claim), [type(claim)])]


def is_lower_bound(claim: Claim) -> bool:
    return isinstance(claim, AtLeast | AtLeastOrder)


@dataclass(frozen=True)
class InWords:
    """A conclusion that is not a formula, such as a model of the data."""

    text: str
    latex: str = ""  # for text with mathematics in it
