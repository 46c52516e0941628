"""Inequalities under hypotheses, by z3.

z3 knows polynomials. A root becomes a new variable with its defining equation. A logarithm,
exponential or variable power becomes a new variable with some true facts about it, so a proof is
sound, and failing to find one shows nothing.
"""

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import z3
from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Expr,
    Max,
    Min,
    Mul,
    Rational,
    S,
    Symbol,
    ceiling,
    exp,
    floor,
    log,
)
from sympy.logic.boolalg import Boolean

from icl_verify.settings import TIME_LIMIT
from icl_verify.verify.numeric.arithmetic import RELATIONS, Point

_LARGEST_POWER = 64


class _UnsupportedError(Exception):
    pass


def inequality(
    claim: Boolean, hypotheses: Sequence[Boolean] = (), *, seconds: float = TIME_LIMIT
) -> bool:
    """Is `claim` defined and true wherever the hypotheses hold? False if they never do."""
    translator = _Translator()
    try:
        assumed = [translator.relation(hypothesis) for hypothesis in hypotheses]
        # A point at which a hypothesis is undefined does not meet it.
        assumed += translator.domain
        goal = z3.And(translator.relation(claim), *translator.domain)
    except _UnsupportedError:
        return False
    assumed += translator.facts + translator.comparisons()
    holds = _solver([*assumed, z3.Not(goal)], seconds).check() == z3.unsat
    return bool(holds and _solver(assumed, seconds).check() == z3.sat)


class Satisfiability(NamedTuple):
    answer: bool | None  # None where z3 cannot tell, or knows too little of the functions
    near: Point | None = None  # z3's point, rounded. It is yet to be certified.


def satisfiable(conditions: Sequence[Boolean], *, seconds: float = TIME_LIMIT) -> Satisfiability:
    translator = _Translator()
    try:
        assumed = [translator.relation(condition) for condition in conditions]
    except _UnsupportedError:
        return Satisfiability(None)
    facts = translator.domain + translator.facts + translator.comparisons()
    solver = _solver(assumed + facts, seconds)
    if (outcome := solver.check()) != z3.sat:
        return Satisfiability(False if outcome == z3.unsat else None)
    point = {}
    for symbol in set().union(*(condition.free_symbols for condition in conditions)):
        value = solver.model().eval(translator.term(symbol), model_completion=True)
        exact = (value.approx(30) if z3.is_algebraic_value(value) else value).as_fraction()
        point[symbol] = Rational(round(exact) if symbol.is_integer else exact)
    return Satisfiability(True if all(map(_is_algebraic, conditions)) else None, point)


def _is_algebraic(condition: Boolean) -> bool:
    """Is the translation exact?"""
    return all(
        not part.is_integer
        if part.is_Symbol
        else part.exp.is_Rational
        if part.is_Pow
        else part.is_Rational or part.func in (Add, Mul, Abs, Max, Min)
        for part in condition.atoms(Expr)
        if not part.is_Relational
    )


def _solver(formulas: list[Any], seconds: float) -> Any:
    solver = z3.SolverFor("QF_NRA")
    # Left to itself, z3 takes Ctrl-C to mean "unknown", and the run would carry on.
    solver.set(timeout=max(1, int(seconds * 1000)), ctrl_c=False)
    solver.add(*formulas)
    return solver


def _log_table(a: Any, logarithm: Any) -> Iterator[Any]:
    """Where log(a) lies when a is on either side of a few powers of two."""
    for power in (-10, -3, -1, 1, 2, 3, 10):
        low, high = sorted(power * Fraction(digits, 10_000) for digits in (6931, 6932))
        yield z3.Implies(a >= z3.RealVal(Fraction(2) ** power), logarithm >= z3.RealVal(low))
        yield z3.Implies(a <= z3.RealVal(Fraction(2) ** power), logarithm <= z3.RealVal(high))


class _Translator:
    def __init__(self) -> None:
        self.facts: list[Any] = []  # true at every point
        self.domain: list[Any] = []  # true where all that was translated is defined
        self._terms: dict[Basic, Any] = {}
        # For each increasing function: (argument, value, condition for it to be increasing there).
        self._increasing: dict[Any, list[tuple[Any, Any, Any]]] = {}

    def relation(self, relation: Boolean) -> Any:
        if relation in (S.true, S.false):
            return z3.BoolVal(bool(relation))
        if isinstance(relation, And):
            return z3.And(*map(self.relation, relation.args))
        if not relation.is_Relational:
            raise _UnsupportedError
        return RELATIONS[relation.rel_op](self.term(relation.lhs), self.term(relation.rhs))

    def comparisons(self) -> list[Any]:
        return [
            z3.Implies(z3.And(valid_a, valid_b), (a <= b) == (value_a <= value_b))
            for calls in self._increasing.values()
            for (a, value_a, valid_a), (b, value_b, valid_b) in itertools.permutations(calls, 2)
        ]

    def term(self, expression: Expr) -> Any:
        if expression not in self._terms:
            self._terms[expression] = self._translate(expression)
        return self._terms[expression]

    def _translate(self, expression: Expr) -> Any:
        if expression.is_Rational:
            return z3.Q(expression.p, expression.q)
        if isinstance(expression, Symbol):
            return self._symbol(expression)
        if expression.is_NumberSymbol:
            scaled = int(floor(expression * 10**12))
            return self._fresh(lambda x: z3.And(scaled <= x * 10**12, x * 10**12 <= scaled + 1))
        if expression.is_Pow:
            return self._power(*expression.args)
        if expression.func not in (Add, Mul, Abs, Max, Min, ceiling, floor, log, exp):
            raise _UnsupportedError
        arguments = [self.term(argument) for argument in expression.args]
        folds: dict[Any, Callable[[Any, Any], Any]] = {
            Add: operator.add,
            Mul: operator.mul,
            Max: lambda a, b: z3.If(a >= b, a, b),
            Min: lambda a, b: z3.If(a <= b, a, b),
        }
        if expression.func in folds:
            return reduce(folds[expression.func], arguments)
        return self._function(expression.func, arguments[0])

    def _symbol(self, symbol: Symbol) -> Any:
        value = z3.FreshReal()
        if symbol.is_integer:
            self.facts.append(z3.Or(value <= -1, value == 0, value >= 1))
        if symbol.is_positive:
            self.facts.append(value > 0)
        elif symbol.is_nonnegative:
            self.facts.append(value >= 0)
        return value

    def _fresh(self, fact: Callable[[Any], Any], provided: Any = True) -> Any:
        value = z3.FreshReal()
        self.facts.append(z3.Implies(provided, fact(value)))
        if provided is not True:
            self.domain.append(provided)
        return value

    def _function(self, function: Any, a: Any) -> Any:
        if function is Abs:
            return z3.If(a >= 0, a, -a)
        if function is ceiling:
            return self._fresh(lambda x: z3.And(a <= x, x < a + 1))
        if function is floor:
            return self._fresh(lambda x: z3.And(a - 1 < x, x <= a))
        if function is log:
            value = self._fresh(
                lambda x: z3.And(x <= a - 1, a * x >= a - 1, *_log_table(a, x)), a > 0
            )
        else:
            value = self._fresh(lambda x: z3.And(x > 0, x >= 1 + a, x * (1 - a) <= 1))
        self._increasing.setdefault(function, []).append((a, value, function is exp or a > 0))
        return value

    def _power(self, base: Expr, power: Expr) -> Any:
        a = self.term(base)
        if not power.is_Rational:
            value = self._fresh(lambda x: x > 0, a > 0)
            valid = z3.And(a > 0, self.term(power) > 0)
            self._increasing.setdefault(power, []).append((a, value, valid))
            return value
        if max(abs(power.p), power.q) > _LARGEST_POWER:
            raise _UnsupportedError
        if power.q > 1 and power.p != 1:
            a = self.term(base ** (S.One / power.q))
        elif power.q > 1:
            return self._fresh(lambda x: z3.And(x >= 0, z3.Product([x] * power.q) == a), a >= 0)
        product = z3.Product([a] * abs(power.p))
        return product if power.p > 0 else self._fresh(lambda x: x * product == 1, a != 0)
