"""The search for a proof: goals, the steps that break one into others, and the budget for both."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sympy import Expr, Symbol

from icl_verify.settings import TIME_LIMIT
from icl_verify.theory.conditions import Clause, Sign, domain, pruned
from icl_verify.verify.exact.algebra import TooLargeError, is_real, ordered
from icl_verify.verify.exact.chart import chart_of
from icl_verify.verify.exact.region import Region
from icl_verify.verify.numeric import boxes
from icl_verify.verify.numeric.floats import Floats
from icl_verify.verify.numeric.program import program

_CLOUD = 600
_DEPTHS = (0, 1, 2, 4, 7)


class Proof(NamedTuple):
    """`reason` has a {} for each of the `formulas`. It rests on the `parts`."""

    shown: Sign | None
    reason: str
    formulas: tuple[Expr | Sign, ...] = ()
    parts: tuple["Proof", ...] = ()


@dataclass
class Budget:
    """Work is counted in steps, so that a busy machine changes no verdict.

    A longer time limit buys more steps. The clock itself only stops a solver that has stalled.
    """

    seconds: float = TIME_LIMIT
    has_stalled: bool = False
    spent: float = 0

    @property
    def scale(self) -> float:
        return self.seconds / TIME_LIMIT

    def spend(self, steps: float) -> None:
        """A step is about a millisecond."""
        self.spent += steps

    @property
    def most(self) -> float:
        return 3000 * self.scale

    @property
    def is_spent(self) -> bool:
        return self.spent > self.most


# False: the step applied and failed, and no other could do better. None: try another.
Result = Proof | Literal[False] | None
Step = Callable[["Goal"], Result]


@dataclass
class Prover:
    """`solvers` settle a goal at once. `rewrites` give simpler goals, and `searches` a choice."""

    solvers: Sequence[Step]
    rewrites: Sequence[Step]
    searches: Sequence[Step]
    budget: Budget
    _proved: dict[tuple[Sign, Region], Proof] = field(default_factory=dict)
    _tried: dict[tuple[Sign, Region], int] = field(default_factory=dict)

    def prove(self, claim: Sign, within: Region, deepest: int = _DEPTHS[-1]) -> Proof | None:
        """`claim` must be defined throughout the region. Short proofs are tried first."""
        goals = (Goal(self, claim, within, x, is_main=True) for x in _DEPTHS if x <= deepest)
        return next(filter(None, map(self.attempt, goals)), None)

    def establishes(self, needs: Iterable[Clause], within: Region, depth: int = 2) -> bool:
        """Do they all hold? Each must be defined where those before it hold."""
        return Goal(self, Sign(Symbol("x"), ">"), within, depth).meets(needs)

    def attempt(self, goal: "Goal") -> Proof | None:
        key = goal.claim, goal.region
        if key in self._proved or self._tried.get(key, -1) >= goal.depth:
            return self._proved.get(key)
        if not is_real(goal.gap):
            return None
        if goal.region.plainly(goal.claim):
            return Proof(goal.claim, "")
        if self.budget.is_spent:
            return None
        self.budget.spend(3 + len(program(goal.gap)) / 8)
        is_new, self._tried[key] = key not in self._tried, goal.depth
        if not goal.is_plausible():
            self._tried[key] = max(_DEPTHS) + 1
            return None
        solvers, searches = self.solvers if is_new else (), self.searches if goal.depth else ()
        for step in (*solvers, *self.rewrites, *searches):
            with suppress(TooLargeError):
                if proof := step(goal):
                    self._proved[key] = proof
                if proof is not None:
                    return proof or None
        return None


@dataclass(frozen=True)
class Goal:
    """To show that `claim` holds throughout a region in which it is defined."""

    prover: Prover
    claim: Sign
    region: Region
    depth: int
    is_main: bool = False

    @property
    def gap(self) -> Expr:
        return self.claim.gap

    @property
    def is_strict(self) -> bool:
        return self.claim.relation == ">"

    @property
    def variables(self) -> list[Symbol]:
        return ordered(self.gap.free_symbols)

    def because(
        self, reason: str, *formulas: Expr | Sign, parts: Iterable[Proof | None] = ()
    ) -> Proof | None:
        """A proof, if each part is one. The parts after a missing one are not tried."""
        found = []
        for part in parts:
            if part is None:
                return None
            found.append(part)
        return Proof(self.claim, reason, formulas, tuple(found))

    def instead(self, gap: Expr, within: Region | None = None, cost: int = 0) -> Proof | None:
        """The same relation for another formula."""
        claim = Sign(gap, self.claim.relation)
        return self.prover.attempt(
            replace(self, claim=claim, region=within or self.region, depth=self.depth - cost)
        )

    def lemma(self, claim: Sign, within: Region | None = None, cost: int = 1) -> Proof | None:
        depth = max(0, self.depth - cost)
        return self.prover.attempt(Goal(self.prover, claim, within or self.region, depth))

    def by_cases(self, cases: Sequence[tuple[Sequence[Sign], Expr]], cost: int = 0) -> Proof | None:
        """The cases must cover the region. In each, the gap equals that formula."""

        def parts() -> Iterator[Proof | None]:
            for conditions, gap in cases:
                proof = self.instead(gap, self.region.where(*conditions), cost)
                words = " and ".join("{}" for _ in conditions)
                yield proof and Proof(None, f"Where {words}:", tuple(conditions), (proof,))

        return self.because("by cases", parts=parts())

    def meets(self, needs: Iterable[Clause], within: Region | None = None) -> bool:
        within = within or self.region
        for clause in pruned(list(needs)):
            if clause in within.clauses or any(map(within.plainly, clause)):
                continue
            rests = ((x, within.where(*(y.opposite for y in clause if y != x))) for x in clause)
            if not any(self.lemma(option, rest) for option, rest in rests):
                return False
        return True

    def is_defined(self, expression: Expr, within: Region | None = None) -> bool:
        return is_real(expression) and self.meets(domain(expression), within)

    def seen(self, expression: Expr, within: Region | None = None) -> NDArray[np.int64]:
        """Its sign at some points of the region, or 0 where that is unsure. It proves nothing."""
        cloud = cloud_of(within or self.region, self.gap.free_symbols | expression.free_symbols)
        low, high = boxes.bounds(expression, {x: (values, values) for x, values in cloud.items()})
        count = len(next(iter(cloud.values()), [0]))
        return np.broadcast_to((low > 0).astype(np.int64) - (high < 0), count)

    def likely_sign(self, expression: Expr) -> int:
        """0 if it was seen with both, or with neither."""
        signs = self.seen(expression)
        return int((signs > 0).any()) - int((signs < 0).any())

    def proved_sign(
        self, expression: Expr, relation: str = ">", cost: int = 99
    ) -> tuple[int, Proof] | None:
        side = self.region.sign(expression) or self.likely_sign(expression)
        proof = side and self.lemma(Sign(side * expression, relation), cost=cost)
        return (side, proof) if proof else None

    def sign_in(self, value: Expr, within: Region) -> int | None:
        """-1 or 1, if it surely has that sign throughout the region."""
        if (sign := within.sign(value)) is not None or value.is_number:
            return sign
        found = replace(self, claim=Sign(value, ">"), region=within).proved_sign(value)
        return found[0] if found else None

    def is_plausible(self) -> bool:
        """A goal that a few points seem to break is given up at once."""
        symbols = frozenset(self.gap.free_symbols)
        chart, cloud = chart_of(self.region, symbols), cloud_of(self.region, symbols)
        if chart.equations and cloud:  # which the points meet only nearly
            room = chart.relative(self.gap, np.stack([cloud[x] for x in chart.symbols], 1))
            return ">" not in self.claim.relation or not (room < -1e-4).any()
        return all(self.claim.allows(x) for x in set(self.seen(self.gap).tolist()) - {0})


def cloud_of(within: Region, symbols: Iterable[Symbol]) -> dict[Symbol, Floats]:
    """Some points of the region, as a column for each symbol."""
    return _cloud(within, frozenset(symbols) - within.symbols)


@lru_cache(1024)
def _cloud(within: Region, symbols: frozenset[Symbol]) -> dict[Symbol, Floats]:
    chart = chart_of(within, symbols)
    if not chart.symbols:
        return {}
    points = chart.draw(_CLOUD // (4 if chart.equations else 1), np.random.default_rng(0))
    is_inside = chart.miss(points) == 0
    box = {symbol: (values, values) for symbol, values in chart.columns(points).items()}
    for condition in within.conditions:
        if condition.relation == "==":
            is_inside &= ((np.abs(points) < 1e3) & ((np.abs(points) > 1e-3) | (points == 0))).all(1)
        elif condition.relation != "!=":
            low, _ = boxes.bounds(condition.gap, box)
            is_inside &= low > 0 if condition.relation == ">" else low >= 0
    return chart.columns(points[is_inside])
