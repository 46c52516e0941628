"""A set of points, given by conditions, and what can be read off them at a glance."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from sympy import Expr, Rational, S, Symbol, ceiling, floor

from icl_verify.theory.conditions import Clause, Sign, pruned
from icl_verify.verify.exact.algebra import TooLargeError, factors, linear_in, ordered, put_in
from icl_verify.verify.numeric import balls, boxes
from icl_verify.verify.numeric.boxes import Range

Signs = frozenset[int]
_ANY: Signs = frozenset({-1, 0, 1})
_KEEP_THE_SIGN = ("atan", "sinh", "tanh", "erf", "sign")


class Edge(NamedTuple):
    """A bound on one variable, by a formula in the others."""

    value: Expr
    is_lower: bool
    is_strict: bool

    def condition(self, variable: Symbol, *, is_strict: bool | None = None) -> Sign:
        gap = variable - self.value if self.is_lower else self.value - variable
        return Sign(gap, ">" if (self.is_strict if is_strict is None else is_strict) else ">=")


@dataclass(frozen=True)
class Region:
    """The points at which every clause holds, and the `integers` are whole."""

    clauses: tuple[Clause, ...] = ()
    integers: frozenset[Symbol] = frozenset()
    _signs: dict[Expr, Signs] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def conditions(self) -> list[Sign]:
        """Those that hold for sure, and not as one of several options."""
        return [clause[0] for clause in self.clauses if len(clause) == 1]

    @cached_property
    def symbols(self) -> set[Symbol]:
        return {x for clause in self.clauses for option in clause for x in option.gap.free_symbols}

    def where(self, *more: Sign | Clause) -> "Region":
        clauses = [(part,) if isinstance(part, Sign) else part for part in more]
        return region([*self.clauses, *clauses], self.integers)

    def without(self, variable: Symbol) -> "Region":
        """A larger region, which says nothing of the variable."""
        kept = (x for x in self.clauses if not any(option.gap.has(variable) for option in x))
        return region(kept, self.integers - {variable})

    def putting(self, values: Mapping[Expr, Expr]) -> "Region":
        return region((put_in(x, values) for x in self.clauses), self.integers - values.keys())

    def is_whole(self, expression: Expr) -> bool:
        whole = {symbol: Symbol(symbol.name, integer=True) for symbol in self.integers}
        return bool(expression.xreplace(whole).is_integer)

    def edges(self, variable: Symbol) -> list[Edge]:
        """The conditions that can be solved for the variable."""
        found = (self._edge(x, variable) for x in self.conditions if x.gap.has(variable))
        return list(dict.fromkeys(edge for edges in found for edge in edges))

    def _edge(self, condition: Sign, variable: Symbol) -> Iterator[Edge]:
        if condition.relation == "!=":
            return
        pair = linear_in(condition.gap, variable) or self._linear_factor(condition.gap, variable)
        if not pair or (sign := self.sign(pair[0])) not in (-1, 1):
            return
        value, is_strict = -pair[1] / pair[0], condition.relation == ">"
        for is_lower in (True, False) if condition.relation == "==" else (sign > 0,):
            if variable in self.integers:
                yield self._whole_edge(Edge(value, is_lower, is_strict))
            else:
                yield Edge(value, is_lower, is_strict)

    def _whole_edge(self, edge: Edge) -> Edge:
        value, step = edge.value, 1 if edge.is_lower else -1
        if value.is_Rational and not value.is_Integer:
            return Edge((ceiling if edge.is_lower else floor)(value), edge.is_lower, False)
        is_stepped = edge.is_strict and self.is_whole(value)
        return Edge(value + step, edge.is_lower, False) if is_stepped else edge

    def _linear_factor(self, gap: Expr, variable: Symbol) -> tuple[Expr, Expr] | None:
        """As in 1/x - 2, where x is positive."""
        try:
            number, parts = factors(gap)
        except TooLargeError:
            return None
        signs = {part: self.sign(part) for part, _ in parts}
        unknown = [(part, power) for part, power in parts if signs[part] not in (-1, 1)]
        if len(unknown) != 1 or unknown[0][1] != 1:
            return None
        flips = sum(power for part, power in parts if signs[part] == -1) + (number.p < 0)
        return linear_in(unknown[0][0] * (-1 if flips % 2 else 1), variable)

    @cached_property
    def box(self) -> dict[Symbol, Range]:
        """Floats that hold each variable."""
        box = _Box()
        linear = [
            (symbol, pair, condition.relation)
            for condition in self.conditions
            for symbol in ordered(condition.gap.free_symbols)
            if condition.relation != "!=" and (pair := linear_in(condition.gap, symbol))
        ]
        for _ in range(3):
            before = dict(box)
            for symbol, (factor, rest), relation in linear:
                least, most = boxes.bounds(factor, box)
                if least <= 0 <= most:
                    continue
                (low, high), (old_low, old_high) = boxes.bounds(-rest / factor, box), box[symbol]
                if symbol in self.integers and relation == ">":
                    low, high = (
                        np.nextafter(end, inward) if np.isfinite(end) else end
                        for end, inward in ((low, np.inf), (high, -np.inf))
                    )
                low = max(low, old_low) if least > 0 or relation == "==" else old_low
                high = min(high, old_high) if most < 0 or relation == "==" else old_high
                is_whole = (
                    symbol in self.integers
                    and max(abs(x) for x in (low, high, 0) if np.isfinite(x)) < 2**50
                )
                box[symbol] = (
                    (np.ceil(low), np.floor(high))
                    if is_whole
                    else (np.float64(low), np.float64(high))
                )
            if box == before:
                break
        return box

    def sign(self, expression: Expr) -> int | None:
        signs = self.signs(expression)
        return min(signs) if len(signs) == 1 else None

    def plainly(self, condition: Sign) -> bool:
        """Does it hold wherever in the region it is defined?"""
        return all(map(condition.allows, self.signs(condition.gap)))

    def signs(self, expression: Expr) -> Signs:
        """Those that it can have, wherever in the region it is defined."""
        if expression.is_Rational:
            return frozenset({(expression.p > 0) - (expression.p < 0)})
        if expression not in self._signs:
            signs = self._stated(expression) & self._by_its_parts(expression)
            if len(signs) > 1:
                low, high = boxes.bounds(expression, self.box)
                signs &= {
                    x for x, may in ((-1, low < 0), (0, low <= 0 <= high), (1, high > 0)) if may
                }
            if len(signs) > 1 and expression.is_number:
                sign = balls.sign_at(expression, {})
                signs = signs if sign is None else frozenset({sign})
            self._signs[expression] = signs
        return self._signs[expression]

    @cached_property
    def _by_shape(self) -> dict[Expr, list[tuple[Rational, Rational, Sign]]]:
        shapes: dict[Expr, list[tuple[Rational, Rational, Sign]]] = {}
        for condition in self.conditions:
            shift, scale, shape = _shape(condition.gap)
            shapes.setdefault(shape, []).append((shift, scale, condition))
        return shapes

    def _stated(self, expression: Expr) -> Signs:
        """From the conditions that differ from it by a factor and a shift."""
        signs, (shift, scale, shape) = _ANY, _shape(expression)
        for its_shift, its_scale, condition in self._by_shape.get(shape, ()):
            ratio = scale / its_scale
            own = frozenset(x if ratio > 0 else -x for x in _ANY if condition.allows(x))
            signs &= _sum(own, self.signs(shift - ratio * its_shift))
        return signs

    def _by_its_parts(self, node: Expr) -> Signs:
        name = type(node).__name__
        if node.is_Add or node.is_Mul:
            signs = self.signs(node.args[0])
            for other in map(self.signs, node.args[1:]):
                signs = (
                    _sum(signs, other)
                    if node.is_Add
                    else frozenset(a * b for a in signs for b in other)
                )
            return signs
        if node.is_Pow:
            base = self.signs(node.base) - ({0} if node.exp.is_Rational and node.exp < 0 else set())
            if node.exp.is_Integer:
                return frozenset(x ** abs(node.exp.p) for x in base)
            if node.exp.is_Rational:
                return base - {-1}
            return _ANY if -1 in base else base | {1}
        if name in ("exp", "cosh", "erfc"):
            return frozenset({1})
        if name == "Abs":
            return frozenset(map(abs, self.signs(node.args[0])))
        if name in ("Max", "Min"):
            pick = max if name == "Max" else min
            ends = [
                pick(end(x, default=0) for x in map(self.signs, node.args)) for end in (min, max)
            ]
            return frozenset(range(ends[0], ends[1] + 1))
        if name == "log":
            return self.signs(node.args[0] - 1)
        return self.signs(node.args[0]) if name in _KEEP_THE_SIGN else _ANY


class _Box(dict[Symbol, Range]):
    def __missing__(self, symbol: Symbol) -> Range:
        return np.float64(-np.inf), np.float64(np.inf)


def _sum(first: Signs, second: Signs) -> Signs:
    pairs = [(a, b) for a in first for b in second]
    return _ANY if any(a * b < 0 for a, b in pairs) else frozenset(a or b for a, b in pairs)


@lru_cache(16384)
def _shape(expression: Expr) -> tuple[Rational, Rational, Expr]:
    """It is shift + scale * shape, and its multiples have the same shape."""
    shift, rest = expression.as_coeff_Add(rational=True)
    scale, shape = rest.primitive() if rest.is_Add else rest.as_coeff_Mul(rational=True)
    if shape.is_Add and shape.could_extract_minus_sign():
        scale, shape = -scale, -shape
    return shift, scale or S.One, shape


def region(clauses: Iterable[Clause], integers: Iterable[Symbol] = ()) -> Region:
    """Equal regions are one object, so that what was learnt of one is kept."""
    return _shared(Region(tuple(pruned(list(clauses))), frozenset(integers)))


@lru_cache(4096)
def _shared(first: Region) -> Region:
    return first
