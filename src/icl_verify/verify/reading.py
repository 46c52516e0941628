"""How a conclusion reads, once it is known what a source supplies."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sympy import Add, Basic, Dummy, Expr, Sum, Symbol

from icl_verify.theory.claims import (
    AtLeast,
    AtLeastOrder,
    AtMost,
    AtMostOrder,
    Claim,
    is_lower_bound,
    one_sided,
)
from icl_verify.theory.expressions import unfold
from icl_verify.theory.statement import Statement
from icl_verify.verify.source import Source


class Power(NamedTuple):
    """Which outcomes of a test carry over from a source's values to the true ones."""

    confirms: bool = True
    refutes: bool = True

    def within(self, other: "Power") -> "Power":
        return Power(self.confirms and other.confirms, self.refutes and other.refutes)


def power_of(source: Source, claim: Claim) -> Power:
    """An estimate from above can confirm an upper bound and refute a lower one, and no more."""
    power = Power()
    if source.estimate == "exact":
        return power
    for side in one_sided(claim):
        wants_small, wants_large = _leaning(side, source.quantities[0])
        power = power.within(
            {
                "upper": Power(wants_small, wants_large),
                "lower": Power(wants_large, wants_small),
                "supremum": Power(wants_small or wants_large, wants_small),
            }[source.estimate]
        )
    return power


def _leaning(claim: Claim, quantity: Expr) -> tuple[bool, bool]:
    """Does a smaller value of `quantity` surely never harm the claim? Does a larger one?"""
    size = Dummy(positive=True)
    slopes = [unfold(side).xreplace({quantity: size}).diff(size) for side in (claim.lhs, claim.rhs)]
    small, large = slopes[:: -1 if is_lower_bound(claim) else 1]
    return (
        bool(small.is_nonnegative and large.is_nonpositive),
        bool(small.is_nonpositive and large.is_nonnegative),
    )


def substituted(expression: Basic, values: Mapping[Expr, Expr]) -> Any:
    """In plain SymPy. A sum is written out first, if the values fix its length."""

    def written_out(total: Sum) -> Expr:
        limits = [(index, *(end.xreplace(values) for end in ends)) for index, *ends in total.limits]
        is_fixed = all(end.is_Integer for _, *ends in limits for end in ends)
        return Sum(total.function, *limits).doit() if is_fixed else total

    return (
        unfold(expression).replace(lambda node: isinstance(node, Sum), written_out).xreplace(values)
    )


def definitions_in(statement: Statement, given: Collection[Expr]) -> dict[Expr, Expr]:
    """What its defined symbols stand for, down to undefined ones, but for those in `given`."""
    meanings = {name: unfold(value) for name, value in statement.where.items() if name not in given}
    for _ in range(len(meanings)):
        meanings = {name: value.xreplace(meanings) for name, value in meanings.items()}
    return meanings


def alone(statement: Statement, claim: Claim, values: Mapping[Expr, Expr]) -> Statement:
    """One conclusion, with `values` put in there, in the probability and in the hypotheses."""
    probability = statement.probability
    return replace(
        statement,
        claim=claim.mapped(lambda side: substituted(side, values)),
        also={},
        probability=None if probability is None else substituted(probability, values),
        assuming={name: substituted(test, values) for name, test in statement.assuming.items()},
        where={},
    )


def up_to(constants: Collection[Symbol], claim: Claim) -> Claim | None:
    """The order of magnitude that x <= C f claims, where C is left free. None if it is none."""
    if not isinstance(claim, AtMost | AtLeast):
        return None
    order = AtLeastOrder if is_lower_bound(claim) else AtMostOrder
    for side, other in ((claim.rhs, claim.lhs), (claim.lhs, claim.rhs)):
        terms = [term.as_independent(*constants, as_Add=False) for term in Add.make_args(side)]
        factors = [factor.free_symbols for _, factor in terms]
        if not other.has(*constants) and all(set() < found <= set(constants) for found in factors):
            return order(claim.lhs, claim.rhs).mapped(
                lambda part: part.xreplace(dict.fromkeys(constants, 1))
            )
    return None


def declared_quantities(statement: Statement) -> set[Symbol]:
    """The symbols that its paper says are measured."""
    notation = statement.paper.notation if statement.paper else {}
    return {symbol for symbol, written in notation.items() if written.is_quantity}
