"""Takes one goal up the ladder of sizes, the cheapest rung first, until its budget is spent."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from icl_verify.theory.objects.smoothness import is_analytic
from icl_verify.theory.objects.terms import Lemma, Relation
from icl_verify.verify.lemmas.numbers.entries import UndefinedError
from icl_verify.verify.lemmas.numbers.sampler import Sampler
from icl_verify.verify.lemmas.numbers.tape import TooLargeError
from icl_verify.verify.lemmas.search.ascent import ROUND, Effort, Look, Slope, best_of
from icl_verify.verify.lemmas.search.ladder import (
    Ladder,
    Path,
    Sizes,
    are_allowed,
    ladder,
    largest_literal,
)
from icl_verify.verify.lemmas.search.room import has_room, ties_of
from icl_verify.verify.lemmas.search.starts import Memory, Points

# The free numbers of the constants, which give the ends of an interval and some points inside.
_PINS = torch.tensor([0, 1, -1, 2, 0.6, -0.6], dtype=torch.float64)
GROUPS = len(_PINS)
FARTHEST = 150  # the reach at which the square of a number still fits a float
_MOST_TRUSTED = 100  # free numbers
_ASCENDED = 4  # the first sizes, at which an equation always has an ascent


class Visit(NamedTuple):
    """What was found at one size. It has a ratio for each value of the constants."""

    sizes: Sizes
    ratios: list[float]
    inside: int  # points
    tests: int
    memory: Memory
    cost: float

    @property
    def ratio(self) -> float:
        return max(self.ratios)

    @property
    def numbers(self) -> int:
        """How many free ones it has."""
        return self.memory.points.free.shape[1]


def key(sizes: Sizes) -> tuple[int, ...]:
    return tuple(sizes.values())


@dataclass
class Climber:
    lemma: Lemma
    goal: Relation
    effort: Effort
    seed: int
    pinned: frozenset[str] = frozenset()
    fault: str = ""  # in the ranges, at some size
    visits: dict[tuple[int, ...], Visit] = field(default_factory=dict)
    skipped: set[tuple[int, ...]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.ladder: Ladder = ladder(self.lemma, held=self.pinned)
        roomy = (
            ladder(self.lemma, held=self.pinned, has_room=partial(has_room, self.lemma))
            if ties_of(self.lemma)
            else self.ladder
        )
        if (
            roomy.paths != self.ladder.paths
        ):  # the few values that were tried may have missed some room
            self.ladder = roomy._replace(
                small=[*roomy.small, *self.ladder.small], is_complete=self.ladder.is_complete
            )
        self.literal = largest_literal(self.lemma)
        self.reach = min(FARTHEST, max(10, math.log(self.literal) / 2 + 4))
        logs = (x.is_call("log", "logb", "xlog") for x in self.lemma.parts(*self.goal.terms))
        # A logarithm overtakes a number only at that number's exponential.
        self.far_reach = (
            min(FARTHEST, self.literal) if any(logs) and self.literal > self.reach else 0
        )
        if not (self.lemma.sizes or self.lemma.randoms):
            self.reach = max(self.reach, self.far_reach)
        self._is_an_analytic_equation = self.goal.relation == "==" and is_analytic(
            self.lemma, *self.goal.terms
        )
        self.groups = GROUPS if self.pinned & self.lemma.unknowns.keys() else 1

    def sampler(self) -> Sampler | None:
        return None

    def slope(self, sizes: Sizes) -> Slope | None:
        """None if the hypotheses rule those sizes out, or if they are too large."""
        try:
            if not are_allowed(self.lemma, np.array([[*sizes.values()]])).all():
                return None
            return Slope(
                self.lemma, self.goal, sizes, self.effort, self.seed, self.pinned, self.sampler()
            )
        except (TooLargeError, UndefinedError) as error:
            self.fault = self.fault or str(error)
            self.skipped.add(key(sizes))
            return None

    def rungs(self, until: float, paths: list[Path] | None = None) -> Iterator[Slope]:
        """While the effort is below `until`. A path ends at the first rung that is too large."""
        queues = [list(path.rungs) for path in paths or self.ladder.paths]
        queues += [] if paths else [[sizes] for sizes in self.ladder.small]
        while self.effort.spent < until:
            for queue in queues:
                while queue and key(queue[0]) in self.visits:
                    del queue[0]
            if not (queues := [x for x in queues if x and key(x[0]) not in self.skipped]):
                return
            queue = min(queues, key=self._weight)
            # Beside a tie no trend can be seen, and in a large object little else.
            is_spent = any(
                x.numbers > 500 and 0.999 < x.ratio < 1.001 for x in self.below(queue[0])[:1]
            )
            slope = None if is_spent else self.slope(queue[0])
            if slope and (self.effort.spent + ROUND * slope.step_cost < until or not self.visits):
                yield slope
            else:
                queue.clear()

    def _weight(self, queue: list[Sizes]) -> float:
        """The smallest sizes come first. After those, a rung on no path can wait."""
        sizes = [abs(size) for size in queue[0].values()]
        is_aside = len(queue) == 1 and bool(self.lemma.unknowns) and max(sizes, default=0) > 2
        return float(
            math.prod(max(size, 1) for size in sizes) ** 0.5
            * max([1, *sizes]) ** 0.5
            * (1 + 3 * is_aside)
        )

    def below(self, sizes: Sizes) -> list[Visit]:
        def distance(visit: Visit) -> float:
            return sum(
                abs(math.asinh(x) - math.asinh(visit.sizes[name])) for name, x in sizes.items()
            )

        known = (x for x in self.visits.values() if x.tests and key(x.sizes) != key(sizes))
        return sorted(known, key=distance)[:2]

    def needs_no_ascent(self, start: Look) -> bool:
        """An equation with no kink that holds at random points holds between them too."""
        ratios = [visit.ratio for visit in self.visits.values() if visit.tests]
        is_due = self._is_an_analytic_equation and len(ratios) >= _ASCENDED
        is_level = max([float(start.survey.ratio.max()), *ratios]) < 1 + 1e-12
        return is_due and is_level and float(start.survey.is_test.double().mean()) > 0.5

    def rounds(self, slope: Slope) -> int:
        count = slope.chart.count
        if self.goal.relation == "==" or (count <= 5 and len(self.lemma.sizes) > 0):
            return 1
        return 2 if count <= 10 or slope.step_cost > 8e-3 else 4

    def started(self, slope: Slope) -> Points:
        points = slope.starts(
            self.reach,
            [visit.memory for visit in self.below(slope.sizes)[: 1 + (slope.batch > 24)]],
        )
        return self.with_pins(slope, points)

    def with_pins(self, slope: Slope, points: Points) -> Points:
        free, turn = points.free.clone(), torch.arange(len(points.free))
        names = sorted(self.pinned & self.lemma.unknowns.keys())
        for (name, role), block in slope.chart.blocks.items():
            if name in names:
                own = torch.arange(math.prod(block.shape)) + names.index(name)
                values = _PINS[(turn[:, None] + own * (turn[:, None] % GROUPS // 2)) % GROUPS]
                free[:, block.columns] = values * (role not in ("gain", "scales"))
        return Points(free, points.wide)

    def ratios(self, look: Look) -> list[float]:
        return [
            float(look.survey.ratio[start :: self.groups].max()) for start in range(self.groups)
        ]

    def record(self, slope: Slope, looks: list[Look]) -> Visit:
        best = best_of(
            [look for look in looks if len(look.points.free) == len(looks[-1].points.free)]
        )
        inside, tests = (
            sum(int(getattr(x.survey, name).sum()) for x in looks)
            for name in ("is_inside", "is_test")
        )
        visit = Visit(
            slope.sizes, self.ratios(best), inside, tests, slope.memory(best), slope.step_cost
        )
        if known := self.visits.get(key(slope.sizes)):
            better = visit if visit.ratio > known.ratio else known
            visit = better._replace(inside=inside + known.inside, tests=tests + known.tests)
        self.visits[key(slope.sizes)] = visit
        return visit

    def along(self, path: Path, group: int | None = None) -> tuple[list[float], list[float]]:
        """The lead's values and the worst ratios, where there was a test."""
        visits = [self.visits[key(x)] for x in path.rungs if key(x) in self.visits]
        pairs = [
            (x.sizes[path.lead], x.ratio if group is None else x.ratios[group]) for x in visits
        ]
        pairs = [(size, ratio) for size, ratio in pairs if ratio > -math.inf and size > 0]
        return [float(size) for size, _ in pairs], [ratio for _, ratio in pairs]

    def trusted(self, path: Path) -> float:
        """Up to which size the ascent can be relied on to find the worst point."""
        has_entries = any(
            symbol.name == path.lead or symbol.name in path.name.split(" = ")
            for unknown in self.lemma.unknowns.values()
            for size in unknown.term.shape
            for symbol in size.free_symbols
        )
        visits = [self.visits[key(x)] for x in path.rungs if key(x) in self.visits]
        small = [x.sizes[path.lead] for x in visits if x.numbers <= _MOST_TRUSTED]
        return max(small, default=1) if has_entries else math.inf

    def covered(self) -> Mapping[str, tuple[int, int]]:
        """The least and the largest value of each size at which there was a test."""
        tested = [visit.sizes for visit in self.visits.values() if visit.tests]
        return {x: (min(y[x] for y in tested), max(y[x] for y in tested)) for x in self.lemma.sizes}
