"""Ascent on the breach, from many starts at once.

A hypothesis that the chart could not build in is held by an augmented Lagrangian, and the points
are moved back inside it before any of them counts.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from icl_verify.settings import TIME_LIMIT
from icl_verify.simulate.replay import Replayed
from icl_verify.theory.objects.terms import Lemma, Relation
from icl_verify.verify.lemmas.numbers.sampler import Sampler
from icl_verify.verify.lemmas.numbers.tape import Program, TooLargeError
from icl_verify.verify.lemmas.search import starts
from icl_verify.verify.lemmas.search.chart import Chart
from icl_verify.verify.lemmas.search.landscape import Landscape, Measure, Sides, Survey, as_sides
from icl_verify.verify.lemmas.search.starts import Memory, Points
from icl_verify.verify.steps import note_an_accident

ROUND = 25  # steps between two surveys
_BATCH, _LEAST_BATCH = 72, 12
_WORK_PER_STEP = 4e5  # beyond it the batch shrinks
_MOST_KEPT = 1.5e7  # numbers on one tape, for the whole batch
_STIFFNESS = 10.0
_MARGIN = 1e-7
_ONE = torch.ones((), dtype=torch.float64)


class OutOfTimeError(Exception):
    """The processor's clock is only a last resort, and gives no verdict."""


@dataclass
class Effort:
    """Work is counted, in units of about a second, so that a busy machine changes no verdict."""

    time_limit: float = TIME_LIMIT
    share: float = 1
    spent: float = 0
    began: float = field(default_factory=time.thread_time)

    @property
    def scale(self) -> float:
        return self.share * self.time_limit / TIME_LIMIT

    def spend(self, work: float) -> None:
        self.spent += work
        if time.thread_time() - self.began > 2.5 * self.time_limit + 5:
            note_an_accident()
            raise OutOfTimeError


class Look(NamedTuple):
    points: Points
    survey: Survey


class Slope:
    """One goal at one size. The unknowns in `pinned` stay where they start."""

    def __init__(
        self,
        lemma: Lemma,
        goal: Relation,
        sizes: Mapping[str, int],
        effort: Effort,
        seed: int,
        pinned: frozenset[str] = frozenset(),
        sampler: Sampler | None = None,
    ) -> None:
        self.sizes, self.effort = sizes, effort
        self.random = torch.Generator().manual_seed(hash((seed, *sizes.values())) % 2**62)
        self.chart = Chart(lemma, sizes, pinned)
        self.landscape = Landscape(lemma, goal, sizes, self.chart.tape, self.chart.objects, sampler)
        effort.spend(len(self.chart.tape) * 5e-5 + self.chart.tape.work * 5e-9)
        self.moves = torch.ones(self.chart.count, dtype=torch.bool)
        for (name, _), block in self.chart.blocks.items():
            self.moves[block.columns] = name not in pinned
        one = starts.fresh(self.chart, 1, self.random, 1)
        self._work, kept = self.landscape.whole.load(*one)
        if kept * _LEAST_BATCH > _MOST_KEPT:
            raise TooLargeError
        fitting = int(_WORK_PER_STEP / (self._work + 4 * self.chart.count + 1)) // 6 * 6
        self.batch = max(_LEAST_BATCH, min(_BATCH, fitting))
        met = self.landscape.met(*starts.fresh(self.chart, self.batch, self.random, 3))
        self._loose = [
            place
            for place, hypothesis in enumerate(self.landscape.hypotheses)
            if hypothesis.relation != "!=" and not met[place].all()
        ]
        self._climb = self.landscape.program(self._loose, with_claim=True)
        self._return = self.landscape.program(self._loose, with_claim=False)
        self._comparisons = [x.gap.shape[1] for x in as_sides(self._return(*one))]

    @property
    def step_cost(self) -> float:
        return self._cost(self._climb, self.batch) if self.moves.any() else 1e-5

    def _cost(self, program: Program, batch: int) -> float:
        share = program.operations / max(self.landscape.whole.operations, 1)
        operations = program.operations + 20 + 15 * len(self._loose)
        return operations * 3e-5 + (self._work * share + 8 * self.chart.count) * batch * 5e-9

    def starts(self, reach: float, memories: Sequence[Memory] = ()) -> Points:
        ways = ("stretched", "zeros", "last", "repeated")
        warm = [starts.carried(x, self.chart, self.random, ways) for x in memories]
        cold = starts.fresh(self.chart, self.batch, self.random, reach)
        if not warm:
            return cold
        kept = starts.joined(warm).chosen(slice(max(self.batch // 2, 8)))
        order = torch.randperm(self.batch, generator=self.random)[len(kept.free) :]
        return starts.joined([kept, cold.chosen(order)])

    def memory(self, look: Look) -> Memory:
        best = look.survey.ratio.argsort(descending=True, stable=True)[
            : min(3, max(self.batch // 8, 2))
        ]
        return Memory(self.chart.blocks, look.points.chosen(best))

    def look(self, points: Points, reach: float = math.inf) -> Look:
        points = self.moved_inside(points, reach)
        self.effort.spend(2 * self._cost(self.landscape.whole, len(points.free)))
        return Look(points, self.landscape.survey(points, len(points.free), self.random))

    def _gradient(self, free: Tensor, pulls: Sequence[tuple[Sides, Measure, Tensor]]) -> Tensor:
        """Of the sum of each measure times its weight."""
        pairs = [
            (side, (slope * weight).nan_to_num_(0, 0, 0).sum_to_size(side.shape))
            for sides, measure, weight in pulls
            for side, slope in zip(sides, measure[1:], strict=True)
            if side.requires_grad and slope.any()
        ]
        if not pairs:
            return torch.zeros_like(free)
        outputs, weights = zip(*pairs, strict=True)
        (gradient,) = torch.autograd.grad(outputs, free, weights, materialize_grads=True)
        return gradient.nan_to_num(0, 0, 0).clamp_(-1e100, 1e100).mul_(self.moves)

    def _clipped(self, breaches: Sequence[Tensor]) -> list[Tensor]:
        """An inequality that has room to spare exerts no force."""
        kinds = (self.landscape.hypotheses[place].relation for place in self._loose)
        return [x if kind == "==" else x.relu() for x, kind in zip(breaches, kinds, strict=True)]

    def moved_inside(self, points: Points, reach: float) -> Points:
        """By Polyak's step, which is Newton's for a single equation."""
        free = points.free
        for attempt in range(40 if self._loose and self.moves.any() else 0):
            self.effort.spend(self._cost(self._return, len(free)) * 0.8)
            free = free.detach().requires_grad_()
            hypotheses = as_sides(self._return(free, points.wide))
            measures = [sides.measure() for sides in hypotheses]
            breaches = self._clipped([x.value.expand(len(free), -1) for x in measures])
            is_out = (torch.cat(breaches, 1).abs() > 1e-13).any(1)
            if is_out.sum() <= len(free) * attempt / 60:
                break
            kinds = (self.landscape.hypotheses[place].relation for place in self._loose)
            misses = [
                x + _MARGIN * (x > 0) * (kind != "==")
                for x, kind in zip(breaches, kinds, strict=True)
            ]
            gradient = self._gradient(free, list(zip(hypotheses, measures, misses, strict=True)))
            step = (
                gradient
                * (torch.cat(misses, 1).square().sum(1) / gradient.square().sum(1))[:, None]
            )
            step = (step / step.abs().amax(1, True).clamp_min(1)).nan_to_num(0, 0, 0)
            free = (free - step * is_out[:, None]).clamp(-reach, reach)
        return Points(free.detach(), points.wide)

    def _aim(self, values: Tensor) -> Tensor:
        """Which comparison each start tries to break: the nearest, or one of its own."""
        is_equation, count = self.landscape.goal.relation == "==", values.shape[1]
        turn, signs = torch.arange(len(values)), _ONE
        if is_equation:  # where the sides agree, the starts take turns to push them apart each way
            signs = torch.where(
                values.abs() > 1e-12, values.sign(), 1.0 - 2 * (turn // 4 % 2)[:, None]
            )
        if count < 2:
            return signs
        nearest = (values * signs).nan_to_num(-1e9).argmax(1)
        chosen = torch.where(turn % 3 == 0, nearest, (count - 1 - turn // 2 * 7919) % count)
        return signs * (torch.arange(count) == chosen[:, None])

    def ascend(self, points: Points, rounds: int, reach: float, pace: float = 1) -> Iterator[Look]:
        """By Adam. It yields a look at the starts, and one after each round."""
        points = Points(points.free.clamp(-reach, reach), points.wide)
        yield (look := self.look(points, reach))
        if not (rounds and self.moves.any()):
            return
        batch, steps = len(points.free), rounds * ROUND
        rates = pace * torch.tensor([0.25, 0.1, 0.1, 0.04, 0.1]).repeat(batch)[:batch, None]
        free, cost = look.points.free, self._cost(self._climb, batch)
        first, second = torch.zeros_like(free), torch.zeros_like(free)
        prices = [free.new_zeros(batch, count) for count in self._comparisons]
        advance = _replayed(self._advance)
        for step in range(1, steps + 1):
            self.effort.spend(cost)
            gradient, first, second, scale, *prices = advance(
                free, points.wide, first, second, *prices
            )
            cooling = min(1, 2.5 * (1 - step / steps) + 0.02) ** 2
            size = cooling * math.sqrt(1 - 0.95**step) / (1 - 0.85**step)
            free = free.addcdiv(first * rates, scale, value=size).clamp_(-reach, reach)
            if step % ROUND == 0:
                yield (look := self.look(Points(free, points.wide), reach))
                is_lost = (~look.survey.is_test | (gradient == 0).all(1))[:, None]
                free = torch.where(is_lost & self.moves, self._offspring(look), free)
                first, second = first * ~is_lost, second * ~is_lost

    def _advance(
        self, free: Tensor, wide: Tensor, first: Tensor, second: Tensor, *prices: Tensor
    ) -> list[Tensor]:
        """The gradient, Adam's two moments and its scale, and the loose hypotheses' prices."""
        starts = torch.arange(len(free))[:, None]
        # The starts take turns among three measures of the gap. An order has only the ratio.
        turn = starts % 4 * (self.landscape.goal.relation != "<~")
        free = free.detach().requires_grad_()
        claim, *hypotheses = as_sides(self._climb(free, wide))
        measure, measures = claim.measure(turn < 2, turn == 3), [x.measure() for x in hypotheses]
        pairs = zip(prices, measures, strict=True)
        forces = self._clipped([(x + _STIFFNESS * y.value).nan_to_num_(0, 0, 0) for x, y in pairs])
        pulls = zip(hypotheses, measures, (-force for force in forces), strict=True)
        gradient = self._gradient(free, [(claim, measure, self._aim(measure.value)), *pulls])
        first, second = first.lerp(gradient, 0.15), second.lerp(gradient.square(), 0.05)
        scale = second.sqrt()
        if self.chart.count > 50:
            # Adam's step is as long in every entry. In a large object that would undo its pattern.
            scale = torch.where(starts % 3 != 1, self._by_block(scale), scale)
        scale += scale.amax(1, True).mul_(1e-3).add_(1e-200)
        paid = (0.9 * price + 0.1 * force for price, force in zip(prices, forces, strict=True))
        return [gradient, first, second, scale, *paid]

    def _by_block(self, scale: Tensor) -> Tensor:
        """For each object, twice the root mean square of its entries."""
        parts = (scale[:, block.columns] for block in self.chart.blocks.values())
        return torch.cat([2 * x.square().mean(1, True).sqrt().expand_as(x) for x in parts], 1)

    def _offspring(self, look: Look) -> Tensor:
        """Changed copies of the best points of each style, for starts that have lost their way."""
        free, wide = look.points.free, look.points.wide[0]
        ratios = [look.survey.ratio.where(wide == style, -math.inf) for style in (False, True)]
        best = free[torch.where(wide, ratios[1].argmax(), ratios[0].argmax())]
        noise = starts.normal(self.random, *free.shape)
        shares = torch.rand(len(free), 1, generator=self.random)
        is_changed = torch.rand(free.shape, generator=self.random) < shares**2 + 1 / free.shape[1]
        return torch.where(is_changed, noise, best)


# Only the latest is kept, since a recording holds every result of its step.
_replayed = lru_cache(maxsize=1)(Replayed)


def best_of(looks: Sequence[Look]) -> Look:
    """Each start where it was at its best."""
    when = torch.stack([look.survey.ratio for look in looks]).argmax(0)
    place = torch.arange(len(when))
    fields = zip(*(look.survey for look in looks), strict=True)
    survey = Survey(*(torch.stack(values)[when, place] for values in fields))
    free = torch.stack([look.points.free for look in looks])[when, place]
    return Look(Points(free, looks[0].points.wide), survey)
