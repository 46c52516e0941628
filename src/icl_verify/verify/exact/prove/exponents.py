"""Order-of-magnitude comparison of sums of monomials.

In logarithms a monomial is linear and a sum is a maximum, up to constants. One side outgrows the
other exactly if some direction that the hypotheses allow makes one of its monomials outgrow them
all: a linear program, which z3 solves in exact arithmetic. Anything that is not a sum, product or
power (a logarithm, a difference) counts as a variable of its own.
"""

import itertools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import z3
from sympy import Add, Expr, Rational, S, Symbol, log

from icl_verify.theory.conditions import Sign
from icl_verify.theory.functions import Max, Min
from icl_verify.verify.exact.algebra import TooLargeError, ordered
from icl_verify.verify.exact.prove import Prover
from icl_verify.verify.exact.region import Region

_Monomial = dict[Expr, Rational]
_MOST_MONOMIALS = 200
_STEPS = 2_000_000


def dominated(
    lhs: Expr, rhs: Expr, within: Region, constants: Collection[Symbol], prover: Prover
) -> bool:
    """Is lhs <= C rhs throughout the region, for a C that depends on `constants` alone?"""
    try:
        return _Program(within, set(constants), prover).has_no_way_out(lhs, rhs)
    except TooLargeError:
        return False


class _Program:
    def __init__(self, within: Region, constants: set[Symbol], prover: Prover) -> None:
        self._region, self._constants, self._prover = within, constants, prover
        self._context = z3.Context()
        self._logarithms: dict[Expr, Any] = {}

    def _is(self, part: Expr, relation: str) -> bool:
        return self._prover.prove(Sign(part, relation), self._region, 0) is not None

    def _is_a_positive_constant(self, part: Expr) -> bool:
        return part.free_symbols <= self._constants and self._is(part, ">")

    def _size(self, monomial: _Monomial) -> Any:
        total = z3.RealVal(0, self._context)
        for atom, power in monomial.items():
            name = f"size {len(self._logarithms)}"
            total += self._logarithms.setdefault(atom, z3.Real(name, self._context)) * z3.Q(
                power.p, power.q, self._context
            )
        return total

    def _sizes(self, expression: Expr) -> list[Any] | None:
        """Of its monomials, if each is positive."""
        terms = self._monomials(expression, self._is_a_positive_constant)
        is_positive = all(self._is(atom, ">") for term in terms for atom in term)
        return [self._size(term) for term in terms] if is_positive else None

    def has_no_way_out(self, lhs: Expr, rhs: Expr) -> bool:
        # Only the left side's size matters, so a constant factor of any sign can be left out.
        left = self._monomials(lhs, lambda part: part.free_symbols <= self._constants)
        right = self._monomials(rhs, self._is_a_positive_constant)
        # An atom that may be 0 is the limit of positive ones, and the bound survives the limit.
        if not all(self._is(atom, ">=") for term in left + right for atom in ordered(term)):
            return False
        solver = z3.Tactic("smt", self._context).solver()
        solver.set(ctrl_c=False, rlimit=_STEPS)
        solver.add(z3.Or([z3.And([self._size(a) > self._size(b) for b in right]) for a in left]))
        for condition in self._region.conditions:
            solver.add(*self._of_a_hypothesis(condition))
        done: set[Expr] = set()
        while new := ordered(self._logarithms.keys() - done):
            done.update(new)
            solver.add(*(fact for atom in new for fact in self._of_an_atom(atom)))
        return bool(solver.check() == z3.unsat)

    def _of_a_hypothesis(self, condition: Sign) -> Iterable[Any]:
        terms = Add.make_args(condition.gap)
        small = -Add(*(term for term in terms if term.could_extract_minus_sign()))
        sides = [condition.gap + small, small]
        if condition.relation == "!=" or 0 in sides:
            return
        above, below = map(self._sizes, sides)
        if above and below:
            yield from (z3.Or([a <= b for b in above]) for a in below)
            if condition.relation == "==":
                yield from (z3.Or([a <= b for b in below]) for a in above)

    def _of_an_atom(self, atom: Expr) -> Iterable[Any]:
        own = self._logarithms[atom]
        if isinstance(atom, Max | Min) or (atom.is_Add and _is_plain_sum(atom)):
            # A sum in a denominator stays whole. It is as large as its largest term.
            parts = [self._sizes(part) for part in atom.args]
            if all(parts) and (not isinstance(atom, Min) or all(len(x or ()) == 1 for x in parts)):
                sizes = [size for part in parts for size in part or ()]
                yield from (own <= x if isinstance(atom, Min) else own >= x for x in sizes)
                yield z3.Or([own == size for size in sizes])
        if isinstance(atom, log) and self._is(atom, ">=") and (inside := self._sizes(atom.args[0])):
            yield z3.Or([1000 * own <= size for size in inside])  # any power outgrows a logarithm
        low, high = self._region.box[atom] if atom.is_Symbol else (0, float("inf"))
        if low > 0 or (not atom.is_Symbol and self._is(atom - Rational(1, 1000), ">")):
            yield own >= 0
        if high < float("inf"):
            yield own <= 0

    def _monomials(self, expression: Expr, is_constant: Callable[[Expr], bool]) -> list[_Monomial]:
        """Monomials whose sum is within a constant factor of it."""

        def inner(part: Expr) -> list[_Monomial]:
            return self._monomials(part, is_constant)

        if is_constant(expression):
            return [{}]
        if _is_plain_sum(expression):
            return _distinct(part for term in expression.args for part in inner(term))
        if expression.is_Mul:
            return _distinct(map(_product, itertools.product(*map(inner, expression.args))))
        if expression.is_Pow and expression.exp.is_Rational:
            base, power = expression.args
            parts = (
                inner(base) if power > 0 else self._monomials(base, self._is_a_positive_constant)
            )
            parts = [{base: S.One}] if len(parts) > 1 and power < 0 else parts
            return [{atom: own * power for atom, own in monomial.items()} for monomial in parts]
        return [{expression: S.One}]


def _is_plain_sum(part: Expr) -> bool:
    return bool(part.is_Add and not any(term.could_extract_minus_sign() for term in part.args))


def _distinct(monomials: Iterable[_Monomial]) -> list[_Monomial]:
    found = list(itertools.islice(monomials, _MOST_MONOMIALS + 1))
    if len(found) > _MOST_MONOMIALS:
        raise TooLargeError
    return list({frozenset(monomial.items()): monomial for monomial in found}.values())


def _product(monomials: Sequence[_Monomial]) -> _Monomial:
    atoms = ordered({atom for monomial in monomials for atom in monomial})
    return {atom: sum(monomial.get(atom, S.Zero) for monomial in monomials) for atom in atoms}
