"""Order-of-magnitude comparison of sums of monomials.

In logarithms a monomial is linear and a sum is a maximum, up to constants. One side outgrows the
other exactly if some direction that the hypotheses allow makes one of its monomials outgrow them
all: a linear program, which z3 solves in exact arithmetic. Anything that is not a sum, product or
power (a logarithm, a difference) counts as a variable of its own.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import z3
from sympy import Expr, Ge, Gt, Rational, S, Symbol, default_sort_key, log
from sympy.logic.boolalg import Boolean

from icl_verify.theory.maths.asymptotics import with_whole_powers_in_logs
from icl_verify.verify.exact.prove.inequalities import inequality

_Monomial = dict[Expr, Rational]


def dominated(
    lhs: Expr, rhs: Expr, hypotheses: Sequence[Boolean] = (), constants: Sequence[Symbol] = ()
) -> bool:
    """Is lhs <= C rhs wherever the hypotheses hold, for a C that depends on `constants` alone?"""
    fixed = set(constants)
    lhs, rhs = with_whole_powers_in_logs(lhs), with_whole_powers_in_logs(rhs)
    # Only the left side's size matters, so a constant factor of any sign can be left out of it.
    left = _monomials(lhs, lambda part: part.free_symbols <= fixed)

    def is_positive_constant(part: Expr) -> bool:
        return part.free_symbols <= fixed and bool(part.is_positive)

    right = _monomials(rhs, is_positive_constant)
    atoms = sorted({atom for monomial in left + right for atom in monomial}, key=default_sort_key)
    if not inequality(S.true, [hypothesis for hypothesis in hypotheses if _is_usable(hypothesis)]):
        return False
    # An atom that may be 0 is the limit of positive ones, and the inequality survives the limit.
    if not all(_is_nonnegative(atom, hypotheses) for atom in atoms):
        return False
    logarithms: dict[Expr, Any] = {}

    def size(monomial: _Monomial) -> Any:
        terms = (
            z3.Q(power.p, power.q) * logarithms.setdefault(atom, z3.FreshReal())
            for atom, power in monomial.items()
        )
        return z3.Sum(z3.RealVal(0), *terms)

    solver = z3.SolverFor("QF_LRA")
    solver.add(z3.Or(*(z3.And(*(size(a) > size(b) for b in right)) for a in left)))
    for hypothesis in filter(_is_usable, hypotheses):
        small, large = (
            _monomials(side, is_positive_constant) for side in (hypothesis.lts, hypothesis.gts)
        )
        if all(_is_positive(atom, hypotheses) for monomial in small + large for atom in monomial):
            solver.add(*(z3.Or(*(size(a) <= size(b) for b in large)) for a in small))
    for atom in filter(_is_plain_sum, list(logarithms)):
        # A sum in a denominator stays whole. It is as large as its largest term.
        terms = _monomials(atom, is_positive_constant)
        if all(_is_positive(part, hypotheses) for term in terms for part in term):
            sizes = [size(term) for term in terms]
            solver.add(*(logarithms[atom] >= term_size for term_size in sizes))
            solver.add(z3.Or(*(logarithms[atom] == term_size for term_size in sizes)))
    for atom in [known for known in logarithms if isinstance(known, log)]:
        # Any power outgrows a logarithm.
        inside = _monomials(atom.args[0], is_positive_constant)
        if _is_nonnegative(atom, hypotheses) and all(
            _is_positive(part, hypotheses) for term in inside for part in term
        ):
            solver.add(z3.Or(*(1000 * logarithms[atom] <= size(term) for term in inside)))
    solver.add(
        *(
            value >= 0
            for atom, value in logarithms.items()
            if _stays_away_from_zero(atom, hypotheses)
        )
    )
    return bool(solver.check() == z3.unsat)


def _is_usable(hypothesis: Boolean) -> bool:
    return bool(hypothesis.is_Relational and hypothesis.rel_op in ("<", "<=", ">", ">="))


def _is_plain_sum(part: Expr) -> bool:
    return bool(part.is_Add and not any(term.could_extract_minus_sign() for term in part.args))


def _is_positive(atom: Expr, hypotheses: Sequence[Boolean]) -> bool:
    return bool(atom.is_positive) or inequality(Gt(atom, 0, evaluate=False), hypotheses)


def _is_nonnegative(atom: Expr, hypotheses: Sequence[Boolean]) -> bool:
    return bool(atom.is_nonnegative) or inequality(Ge(atom, 0, evaluate=False), hypotheses)


def _stays_away_from_zero(atom: Expr, hypotheses: Sequence[Boolean]) -> bool:
    if atom.is_Symbol:  # the hypotheses on it are in the program already
        return bool(atom.is_integer and atom.is_positive)
    return inequality(Gt(atom, Rational(1, 1000), evaluate=False), hypotheses)


def _monomials(expression: Expr, is_constant: Callable[[Expr], bool]) -> list[_Monomial]:
    """Monomials whose sum is within a constant factor of `expression`."""
    if is_constant(expression):
        return [{}]
    if _is_plain_sum(expression):
        return _distinct(part for term in expression.args for part in _monomials(term, is_constant))
    if expression.is_Mul:
        factors = (_monomials(factor, is_constant) for factor in expression.args)
        return _distinct(map(_product, itertools.product(*factors)))
    if expression.is_Pow and expression.exp.is_Rational:
        parts = _monomials(expression.base, is_constant)
        if len(parts) > 1 and expression.exp < 0:
            parts = [{expression.base: S.One}]
        return [
            {atom: power * expression.exp for atom, power in monomial.items()} for monomial in parts
        ]
    return [{expression: S.One}]


def _distinct(monomials: Iterable[_Monomial]) -> list[_Monomial]:
    return list({frozenset(monomial.items()): monomial for monomial in monomials}.values())


def _product(monomials: Sequence[_Monomial]) -> _Monomial:
    atoms = {atom for monomial in monomials for atom in monomial}
    return {atom: sum(monomial.get(atom, S.Zero) for monomial in monomials) for atom in atoms}
