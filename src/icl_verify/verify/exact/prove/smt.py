"""Conditions on real numbers, for z3.

z3 knows polynomials. Any other part becomes a new variable, with some facts about it that are true
wherever it is defined. So "no solution" is sound, and a solution is only a point worth trying.
"""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import z3
from sympy import Expr, Rational, S, cos, sin

from icl_verify.theory.conditions import Sign
from icl_verify.verify.exact.prove.goal import Budget, Goal, Proof
from icl_verify.verify.exact.region import Region
from icl_verify.verify.numeric import boxes
from icl_verify.verify.numeric.balls import Point

_LARGEST_POWER = 40
# z3 does not count the steps of its work on large polynomials, so it is given none.
_HARDEST = 2500
_SMALL_STEPS, _LARGE_STEPS = 15_000, 150_000

# What is true of v = f(a), for any a at which it is defined.
_FACTS = {
    "exp": "(> v 0) (>= v (+ 1 a)) (<= (* v (- 1 a)) 1) (= (= a 0) (= v (+ 1 a)))",
    "log": "(=> (> a 0) (and (<= v (- a 1)) (>= (* a v) (- a 1)) (= (= a 1) (= v (- a 1)))))",
    "floor": "(<= v a) (< a (+ v 1)) (= (>= a 0) (>= v 0)) (= (>= a 1) (>= v 1))",
    "ceiling": "(>= v a) (> a (- v 1)) (= (<= a 0) (<= v 0)) (=> (> a 0) (>= v 1))",
    "sin": "(<= (- 1) v 1) (<= (* v v) (* a a))",
    "cos": "(<= (- 1) v 1) (>= (* 2 v) (- 2 (* a a)))",
    "atan": "(<= (* v v) (* a a)) (= (> a 0) (> v 0)) (= (= a 0) (= v 0))",
    "sinh": "(>= (* v v) (* a a)) (= (> a 0) (> v 0)) (= (= a 0) (= v 0))",
    "cosh": "(>= v 1)",
    "tanh": "(< (- 1) v 1) (<= (* v v) (* a a)) (= (> a 0) (> v 0)) (= (= a 0) (= v 0))",
    "erf": "(< (- 1) v 1) (= (> a 0) (> v 0)) (= (= a 0) (= v 0))",
    "erfc": "(< 0 v 2) (= (> a 0) (< v 1)) (= (= a 0) (= v 1))",
    # v = a^b
    "Pow": """(=> (> a 0) (> v 0)) (=> (and (= a 0) (> b 0)) (= v 0))
        (=> (or (= b 0) (= a 1)) (= v 1))
        (=> (> a 0) (= (> v 1) (> (* b (- a 1)) 0))) (=> (> a 0) (= (< v 1) (< (* b (- a 1)) 0)))
        (=> (and (>= a 0) (>= b 1)) (>= v (+ 1 (* b (- a 1)))))
        (=> (and (>= a 0) (<= 0 b 1)) (<= v (+ 1 (* b (- a 1)))))""",
}
_RISING = {"exp": 1, "log": 1, "atan": 1, "tanh": 1, "sinh": 1, "erf": 1, "erfc": -1}


class Answer(NamedTuple):
    is_empty: bool
    near: Point | None = None  # z3's point, rounded. It is yet to be certified.
    is_exact: bool = False  # the translation lost nothing, so there surely is such a point


def by_z3(goal: Goal) -> Proof | None:
    breach = goal.region.where(goal.claim.opposite)
    return goal.because("by z3") if solve(breach, goal.prover.budget).is_empty else None


def by_z3_at_length(goal: Goal) -> Proof | None:
    if not goal.is_main or goal.depth != 2:
        return None
    answer = solve(goal.region.where(goal.claim.opposite), goal.prover.budget, _LARGE_STEPS)
    return goal.because("by z3") if answer.is_empty else None


def solve(within: Region, budget: Budget, steps: int = _SMALL_STEPS) -> Answer:
    translator = _Translator(within)
    text = translator.problem()
    if budget.has_stalled or translator.hardness > _HARDEST * max(1, budget.scale):
        return Answer(False)
    context = z3.Context()
    solver = z3.Tactic("smt" if translator.is_linear else "qfnra-nlsat", context).solver()
    # Left to itself, z3 takes Ctrl-C to mean "unknown", and the run would carry on.
    solver.set(ctrl_c=False, rlimit=(steps := min(2**31, int(steps * max(1, budget.scale)))))
    solver.set(timeout=min(2**31, max(1, int(250 * budget.seconds))))
    solver.from_string(text)
    outcome, statistics = solver.check(), solver.statistics()
    used = statistics.get_key_value("rlimit count") if "rlimit count" in statistics.keys() else 0  # noqa: SIM118
    budget.spend(8 + used / 500)
    if (
        outcome == z3.unknown
        and used < steps
        and solver.reason_unknown() in ("timeout", "canceled")
    ):
        budget.has_stalled = True
    if outcome != z3.sat:
        return Answer(outcome == z3.unsat)
    point = {}
    for symbol in within.symbols:
        value = solver.model().eval(z3.Real(translator.term(symbol), context), True)
        exact = (value.approx(30) if z3.is_algebraic_value(value) else value).as_fraction()
        point[symbol] = Rational(round(exact) if symbol in within.integers else exact)
    return Answer(False, point, translator.is_exact)


def _number(value: Any) -> str:
    exact = Fraction(value.p, value.q) if isinstance(value, Rational) else Fraction(value)
    text = f"(/ {abs(exact.numerator)}.0 {exact.denominator}.0)"
    return f"(- {text})" if exact < 0 else text


def _short(value: float, side: int) -> Fraction:
    """A number with few digits, beyond `value` on that side."""
    if value == round(value):
        return Fraction(value)
    return Fraction(f"{value + side * abs(value) * 1e-7:.8g}")


class _Translator:
    def __init__(self, within: Region) -> None:
        self._region = within
        self._terms: dict[Expr, str] = {}
        self._degrees: dict[Expr, int] = {}
        self._lines: list[str] = []
        self._whole: list[str] = []
        self._variables = self._highest = 0
        self.is_linear, self.is_exact = True, not within.integers & within.symbols

    @property
    def hardness(self) -> float:
        """Roughly the degree of the polynomials that z3 will have to work with."""
        return 0 if self.is_linear else float(self._highest ** min(self._variables, 12) ** 0.9)

    def problem(self) -> str:
        for clause in self._region.clauses:
            self._assert(f"(or false {' '.join(map(self._condition, clause))})")
        for fact in self._comparisons():
            self._assert(fact)
        for value in self._whole:
            gap = f"(or (<= {value} (- 1)) (= {value} 0) (>= {value} 1))"
            self._lines += [f"(declare-const whole_{value} Int)"] * self.is_linear
            self._assert(f"(= {value} (to_real whole_{value}))" if self.is_linear else gap)
        return "\n".join(self._lines)

    def _assert(self, fact: str) -> None:
        self._lines.append(f"(assert {fact})")

    def _condition(self, condition: Sign) -> str:
        gap, relation = self.term(condition.gap), condition.relation
        self._highest = max(self._highest, self._degrees[condition.gap])
        if relation == ">" and self._region.integers and self._region.is_whole(condition.gap):
            return f"(>= {gap} 1)"
        return (
            f"(not (= {gap} 0))" if relation == "!=" else f"({relation.replace('==', '=')} {gap} 0)"
        )

    def _comparisons(self) -> Iterator[str]:
        for first, second in itertools.permutations([x for x in self._terms if x.args], 2):
            if first.func != second.func or not (first.is_Function or first.is_Pow):
                continue
            name, u, v = type(first).__name__, self._terms[first], self._terms[second]
            a, b = (self._terms.get(node.args[0]) for node in (first, second))
            if name in _RISING and a and b:
                valid = f"(and (> {a} 0) (> {b} 0))" if name == "log" else "true"
                order = "<=" if _RISING[name] > 0 else ">="
                yield f"(=> {valid} (= (<= {a} {b}) ({order} {u} {v})))"
            elif name in ("floor", "ceiling") and a and b:
                yield f"(=> (<= {a} {b}) (<= {u} {v}))"
            elif (
                name == "Pow" and a and b and not (first.exp.is_Rational or second.exp.is_Rational)
            ):
                p, q = (self._terms.get(node.exp) for node in (first, second))
                if p and p == q:
                    valid = f"(and (>= {a} 0) (>= {b} 0) (> {p} 0))"
                    yield f"(=> {valid} (= (<= {a} {b}) (<= {u} {v})))"
                elif p and q and a == b:
                    yield f"(=> (> {a} 0) (= (<= (* (- {a} 1) (- {p} {q})) 0) (<= {u} {v})))"
        for wave in [node for node in self._terms if isinstance(node, sin)]:
            if other := self._terms.get(cos(wave.args[0])):
                yield f"(= 1 (+ (* {other} {other}) (* {self._terms[wave]} {self._terms[wave]})))"

    def term(self, node: Expr) -> str:
        if node not in self._terms:
            self._degrees[node] = int(not node.is_Rational)
            self._terms[node] = self._translated(node)
        return self._terms[node]

    def _fresh(self) -> str:
        self._variables += 1
        self._lines.append(f"(declare-const v{self._variables} Real)")
        return f"v{self._variables}"

    def _named(self, text: str) -> str:
        name = f"t{len(self._lines)}"
        self._lines.append(f"(define-fun {name} () Real {text})")
        return name

    def _translated(self, node: Expr) -> str:
        name = type(node).__name__
        if node.is_Rational or node.is_Float:
            return _number(Rational(node))
        if node.is_Symbol:
            self._whole += [value := self._fresh()] * (node in self._region.integers)
            return value
        if (
            node.is_Pow
            and node.exp.is_Rational
            and max(abs(node.exp.p), node.exp.q) <= _LARGEST_POWER
        ):
            return self._power(node)
        if node.is_number and not (node.is_Add or node.is_Mul):
            return self._unknown(node)
        if name not in ("Add", "Mul", "Abs", "Max", "Min", "sign", *_FACTS, *_RISING):
            return self._unknown(node)
        first, *others = map(self.term, node.args)
        degrees = [self._degrees[argument] for argument in node.args]
        if name in ("Add", "Mul", "Abs", "Max", "Min"):
            self._degrees[node] = sum(degrees) if node.is_Mul else max(degrees)
            self.is_linear &= self._degrees[node] < 2
        if name in ("Add", "Mul"):
            return self._named(f"({'+' if node.is_Add else '*'} {first} {' '.join(others)})")
        if name in ("Abs", "Max", "Min"):
            for other in others or [f"(- {first})"]:
                first = self._named(
                    f"(ite ({'<' if name == 'Min' else '>'} {first} {other}) {first} {other})"
                )
            return first
        if name == "sign":
            return self._named(f"(ite (> {first} 0) 1.0 (ite (< {first} 0) (- 1.0) 0.0))")
        value = self._unknown(node)
        self._whole += [value] * (name in ("floor", "ceiling"))
        self.is_linear &= name in ("floor", "ceiling")
        self._highest = max(self._highest, 0 if self.is_linear else 1 + sum(degrees))
        names = f"(v {value}) (a {first}) (b {others[0] if others else 0})"
        self._assert(f"(let ({names}) (and true {_FACTS.get(name, '')}))")
        return value

    def _unknown(self, node: Expr) -> str:
        value, (low, high) = self._fresh(), boxes.bounds(node, self._region.box)
        self.is_exact = False
        for end, relation, side in ((low, ">=", -1), (high, "<=", 1)):
            if low <= high and np.isfinite(end) and (end == 0 or 1e-30 < abs(end) < 1e30):
                self._assert(f"({relation} {value} {_number(_short(float(end), side))})")
        return value

    def _power(self, node: Expr) -> str:
        base, power = node.args
        a, self.is_linear = self.term(base), False
        if power.is_Integer and power > 0:
            self._degrees[node] = self._degrees[base] * power.p
            return self._named(f"(* 1.0 {' '.join([a] * power.p)})")
        if power.p > 1 or (power.p < 0 and power != -1):
            inner = base ** (S.One / power.q) if power.q > 1 else 1 / base
            count = abs(power.p)
            if power.q > 1 and power.p < 0:
                return self._inverse(base**-power)
            text = " ".join([self.term(inner)] * count)
            self._degrees[node] = count * self._degrees[inner]
            return self._named(f"(* 1.0 {text})")
        if power == -1:
            return self._inverse(base)
        value = self._fresh()
        self._highest = max(self._highest, power.q, self._degrees[base])
        self._assert(
            f"(=> (>= {a} 0) (and (>= {value} 0) (= (* {' '.join([value] * power.q)}) {a})))"
        )
        return value

    def _inverse(self, node: Expr) -> str:
        a, value = self.term(node), self._fresh()
        self._highest = max(self._highest, 1 + self._degrees[node])
        self._assert(f"(or (= {a} 0) (= (* {value} {a}) 1))")
        return value
