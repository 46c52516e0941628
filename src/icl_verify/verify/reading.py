"""How a conclusion reads, once it is known what a source supplies."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sympy import Add, Basic, Dummy, Expr, Mul, S, Sum, Symbol, exp, log

from icl_verify.theory.claims import (
    ORDERS,
    AtLeast,
    AtLeastOrder,
    AtMost,
    AtMostOrder,
    Claim,
    Equal,
    is_lower_bound,
    mirrored,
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
    for side, quantity in itertools.product(one_sided(claim), source.estimated):
        wants_small, wants_large = _leaning(side, quantity)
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


def meanings_in(statement: Statement, given: Collection[Expr]) -> dict[Expr, Expr]:
    """The same, with the symbols that a hypothesis such as d = 2n fixes."""
    equations = {
        test.lhs: test.rhs
        for test in statement.assuming.values()
        if test.is_Equality and test.lhs.is_Symbol and not test.rhs.has(test.lhs)
    }
    return definitions_in(replace(statement, where=equations | dict(statement.where)), given)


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
        up_to_logs=[substituted(part, values) for part in statement.up_to_logs],
    )


def up_to(constants: Collection[Symbol], claim: Claim) -> Claim | None:
    """The order of magnitude that x <= C f claims, where C is left free. None if it is none."""
    if not isinstance(claim, AtMost | AtLeast):
        return None
    order = AtLeastOrder if is_lower_bound(claim) else AtMostOrder
    for side, other in ((claim.rhs, claim.lhs), (claim.lhs, claim.rhs)):
        terms = [term.as_independent(*constants, as_Add=False) for term in Add.make_args(side)]
        is_scaled = all(x != 1 and _is_a_scale(x, constants) for _, x in terms)
        signs = {rest.could_extract_minus_sign() for rest, _ in terms}
        if is_scaled and len(signs) == 1 and not other.has(*constants):
            return order(claim.lhs, claim.rhs).mapped(
                lambda part: part.xreplace(dict.fromkeys(constants, 1))
            )
    return None


def _is_a_scale(factor: Expr, constants: Collection[Symbol]) -> bool:
    """Is it a product of powers of the constants, and so able to take any positive value?"""
    powers = (part.as_base_exp() for part in Mul.make_args(factor))
    return all(base in constants and power.is_number for base, power in powers)


def only_scale(constants: Collection[Symbol], claim: Claim) -> bool:
    """Do the constants stand in it as factors of terms alone, so that no rate depends on them?"""
    terms = (term for side in (claim.lhs, claim.rhs) for term in Add.make_args(side))
    factors = (part for term in terms for part in Mul.make_args(term) if part.has(*constants))
    return all(
        _is_a_scale(part, constants)
        or (part.is_Add and only_scale(constants, type(claim)(part, 0)))
        for part in factors
    )


def is_unrestricted(constant: Symbol, statement: Statement) -> bool:
    """May it be as large, or else as small, as every conclusion would have it?"""
    wishes = set()
    for claim in (claim for claim in statement.claims.values() if claim.has(constant)):
        room = unfold(claim.lhs - claim.rhs if is_lower_bound(claim) else claim.rhs - claim.lhs)
        if not isinstance(claim, ORDERS):
            slopes = Add.make_args(room.diff(constant))
            wishes |= {-1 if slope.could_extract_minus_sign() else 1 for slope in slopes}
    values = [{constant: S(10) ** (12 * wish)} for wish in wishes]
    return len(wishes) < 2 and not any(map(statement.broken_hypotheses, values))


def rearranged(claim: Claim, measured: Collection[Symbol]) -> list[Claim]:
    """Forms of an explicit bound in which the right side has nothing measured."""
    if isinstance(claim, Equal):
        return [claim]
    lhs, rhs, kind = claim.lhs, claim.rhs, type(claim)
    if isinstance(lhs, log):
        lhs, rhs = lhs.args[0], exp(rhs)
    forms = [kind(lhs / rhs, 1) if rhs.has(*measured) else kind(lhs, rhs)]
    given, varying = (lhs - rhs).as_independent(*measured, as_Add=True)
    level, bound = given.as_coeff_Add()
    # 1 - error >= 1 - 1/n is about the error, and so is error - 1/n <= 0.
    forms += [kind(varying + level, -bound), mirrored(kind(bound, -varying - level))]
    return list(dict.fromkeys(forms))


def declared_quantities(statement: Statement) -> set[Symbol]:
    """The symbols that its paper says are measured."""
    notation = statement.paper.notation if statement.paper else {}
    return {symbol for symbol, written in notation.items() if written.is_quantity}
