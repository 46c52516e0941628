"""The conclusions that a statement can draw."""

from dataclasses import dataclass
from typing import ClassVar

from sympy import Expr, sympify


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
BY_RELATION = {each.relation: each for each in (AtMost, AtLeast, Below, Above, Equal, *ORDERS)}


@dataclass(frozen=True)
class InWords:
    """A conclusion that is not a formula, such as a model of the data."""

    text: str
    latex: str = ""  # for text with mathematics in it
