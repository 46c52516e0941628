"""Proofs of claims that hide a constant, or that hold only near a limit."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from sympy import Expr, Mul, Rational, S, Symbol, log

from icl_verify.theory.conditions import Clause, Sign, domain
from icl_verify.verify.exact.algebra import TooLargeError, nodes, put, put_in, rebuilt
from icl_verify.verify.exact.equations import all_solved
from icl_verify.verify.exact.prove import Proof, Prover
from icl_verify.verify.exact.prove.exponents import dominated
from icl_verify.verify.exact.prove.goal import Goal, cloud_of
from icl_verify.verify.exact.region import Region, region
from icl_verify.verify.exact.series import Expansion, eventually
from icl_verify.verify.numeric import boxes

_FAR = Symbol("s ", positive=True)
_THRESHOLDS = (S(10), S(1000), S(10) ** 8)


def neighbourhoods(
    limits: Mapping[Symbol, Expr], sizes: Sequence[Expr] = _THRESHOLDS
) -> Iterator[list[Sign]]:
    """Ever smaller ones."""
    for size in sizes if limits else ():
        near = [Sign(x - size, ">=") for x, end in limits.items() if end != 0]
        for x in (x for x, end in limits.items() if end == 0):
            near += [Sign(1 / size - x, ">="), Sign(1 / size + x, ">="), Sign(x, "!=")]
        yield near
    if not limits:
        yield []


@dataclass(frozen=True)
class Comparison:
    """That small <= C large in a region where both are defined. C may depend on the `constants`."""

    small: Expr
    large: Expr
    within: Region
    constants: Sequence[Symbol]
    prover: Prover

    @property
    def goal(self) -> Goal:
        return Goal(self.prover, Sign(self.large - self.small, ">="), self.within, 1)

    @property
    def _variables(self) -> set[Symbol]:
        return set(self.small.free_symbols | self.large.free_symbols) - set(self.constants)

    def by_exponents(self) -> Proof | None:
        small, large = (
            rebuilt(side, self._with_roots_outside) for side in (self.small, self.large)
        )
        is_proved = dominated(small, large, self.within, self.constants, self.prover)
        return Proof(None, "By a linear program over the exponents.") if is_proved else None

    def _with_roots_outside(self, node: Expr) -> Expr:
        """log(√t/√r) is log(t/r)/2, which shows it to be of the same order as log(t/r)."""
        powers = (
            [part.as_base_exp() for part in Mul.make_args(node.args[0])]
            if isinstance(node, log)
            else []
        )
        if not (
            powers and all(n.is_Rational and self.within.plainly(Sign(x, ">=")) for x, n in powers)
        ):
            return node
        common = Rational(math.gcd(*(n.p for _, n in powers)), math.lcm(*(n.q for _, n in powers)))
        return common * log(Mul(*(base ** (power / common) for base, power in powers)))

    def proof(self) -> Proof | None:
        with suppress(TooLargeError):
            if proof := self.by_exponents():
                return proof
            values, within = all_solved(self.within, self.constants)
            solved = replace(
                self, small=put(self.small, values), large=put(self.large, values), within=within
            )
            if values.keys() & set(self.constants) and any(
                values[x].free_symbols - set(self.constants) for x in values if x in self.constants
            ):
                solved = self
            return solved._by_its_ends() or solved._with_a_constant() or solved._factor_by_factor()
        return None

    def _with_a_constant(self) -> Proof | None:
        cloud = cloud_of(self.within, self.small.free_symbols | self.large.free_symbols)
        ratios, _ = boxes.bounds(self.small / self.large, {x: (y, y) for x, y in cloud.items()})
        largest = float(np.max(ratios, initial=0))
        if largest > 1e12:
            return None
        least = 2 ** max(0, math.ceil(math.log2(max(1.5 * largest, 1))))
        for constant, depth in ((least, 2), (1000 * least, 2), (4 * least, 7)):
            if proof := self.prover.prove(
                Sign(constant * self.large - self.small, ">="), self.within, depth
            ):
                return Proof(None, f"The constant {constant:,} will do:", (), (proof,))
        return None

    def _factor_by_factor(self) -> Proof | None:
        """Where each variable has factors of its own on both sides."""
        groups: dict[frozenset[Symbol], list[Expr]] = {}
        for place, side in enumerate((self.small, self.large)):
            for factor in Mul.make_args(side):
                own = frozenset(factor.free_symbols - set(self.constants))
                groups.setdefault(own, [S.One, S.One])[place] *= factor
        if len(groups.keys() - {frozenset()}) < 2:
            return None
        proofs = []
        for small, large in groups.values():
            is_positive = self.prover.prove(Sign(small, ">="), self.within, 1)
            if not (is_positive and (proof := replace(self, small=small, large=large).proof())):
                return None
            proofs.append(Proof(None, "{} ≲ {}:", (small, large), (proof,)))
        return Proof(None, "Factor by factor:", (), tuple(proofs))

    def _by_its_ends(self) -> Proof | None:
        """In one variable, a continuous ratio is bounded if it is so toward each open end."""
        if len(self._variables) > 1:
            return None
        if not self._variables:
            proof = self.prover.prove(Sign(self.large, ">"), self.within, 2)
            return proof and Proof(None, "Both sides are constants.", (), (proof,))
        (x,) = self._variables
        edges = [
            edge for edge in self.within.edges(x) if edge.value.free_symbols <= set(self.constants)
        ]
        lower, upper = (
            max(
                (e for e in edges if e.is_lower == side),
                key=lambda e: (_place(e.value, side), e.is_strict),
                default=None,
            )
            for side in (True, False)
        )
        line = self.within.without(x).where(*(edge.condition(x) for edge in (lower, upper) if edge))
        line = region(line.clauses, self.within.integers)
        pair = self.small + Symbol("other ") * self.large
        jumps = [
            node for node in nodes(pair, "floor", "ceiling", "sign", "log_or_zero") if node.has(x)
        ]
        bases = [(Sign(node.base, ">"),) for node in nodes(pair, "Pow") if not node.exp.is_number]
        if jumps and x not in self.within.integers:
            return None
        if not self.prover.establishes([*domain(self.small), *domain(self.large), *bases], line):
            return None
        paths = [
            edge.value + side / _FAR if edge else -side * _FAR
            for edge, side in ((lower, 1), (upper, -1))
            if not edge or (edge.is_strict and x not in self.within.integers)
        ]
        if not all(self.is_bounded_along({x: path}, self.within.without(x)) for path in paths):
            return None
        proof = self.prover.prove(Sign(self.large, ">"), line, 4)
        reason = "The ratio is continuous in {}, and by its series is bounded toward each open end."
        return proof and Proof(None, reason, (x,), (proof,))

    def is_bounded_along(self, path: Mapping[Expr, Expr], others: Region) -> bool:
        def is_bounded(small: Expr, large: Expr, expansion: Expansion) -> bool:
            above, below = expansion.of(small), expansion.of(large)
            if below.size is None or expansion.sign(below) < 0:
                return False
            is_smaller = above.size is None or expansion.compare(above.size, below.size) <= 0
            return is_smaller or expansion.sign(above) < 0

        sides = [put(side, path) for side in (self.small, self.large)]
        return holds_along(is_bounded, sides, others, self.goal)


def _place(value: Expr, is_lower: bool) -> float:
    return float(value) * (1 if is_lower else -1) if value.is_Rational else -math.inf


def holds_along(
    question: Callable[..., bool],
    sides: Sequence[Expr],
    others: Region,
    goal: Goal,
    splits: int = 2,
) -> bool:
    """For every value of the other symbols. One that may lie on its edge is tried there apart."""
    goal.prover.budget.spend(20)
    answer = eventually(
        lambda x: question(*sides, x), _FAR, lambda value: goal.sign_in(value, others)
    )
    if answer is not None:
        return bool(answer)
    for x in (
        sorted(set().union(*(side.free_symbols for side in sides)) - {_FAR}, key=str)
        if splits
        else ()
    ):
        for edge in (edge for edge in others.edges(x) if not edge.is_strict):
            inside, values = edge.condition(x, is_strict=True), {x: edge.value}
            if not others.plainly(inside):
                on_it = [put(side, values) for side in sides], others.putting(values)
                return all(
                    holds_along(question, *case, goal, splits - 1)
                    for case in ((sides, others.where(inside)), on_it)
                )
    return False


def paths_to(x: Symbol, end: Expr, within: Region) -> list[dict[Expr, Expr]]:
    """From each side that the region leaves open."""
    low, high = within.box[x]
    ways = [_FAR] if end != 0 else [1 / _FAR] * bool(high > 0) + [-1 / _FAR] * bool(low < 0)
    return [{x: way} for way in ways]


def by_series(
    comparison: Comparison,
    relation: str,
    needs: Sequence[Clause],
    limits: Mapping[Symbol, Expr],
) -> Proof | None:
    """Near the limit of the only variable that is no constant."""
    small, large = comparison.small, comparison.large
    gaps = [small, large, *(option.gap for clause in needs for option in clause)]
    variables = set().union(*(gap.free_symbols for gap in gaps)) - set(comparison.constants)
    if len(variables) != 1 or not variables <= limits.keys():
        return None
    (x,), within, goal = variables, comparison.within, comparison.goal
    others = within.without(x)

    def holds(sign: Sign) -> bool:
        return holds_along(
            lambda gap, series: sign.allows(series.sign(series.of(gap))), [sign.gap], others, goal
        )

    with suppress(TooLargeError):
        for path in paths_to(x, limits[x], within):
            if not all(any(map(holds, put_in(clause, path))) for clause in needs):
                return None
            if relation == "<~":
                if not comparison.is_bounded_along(path, others):
                    return None
            elif not holds(Sign.between(put(small, path), relation, put(large, path))):
                return None
        return Proof(
            None, "By the largest terms of each side's series, as {} nears {}.", (x, limits[x])
        )
    return None
