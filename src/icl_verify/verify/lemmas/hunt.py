"""The search for a breach of one goal, with every find certified."""

import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import Any

import torch

from icl_verify.theory.objects.terms import Lemma, Relation
from icl_verify.verify.lemmas.certify.points import Breach, Hole
from icl_verify.verify.lemmas.certify.rounding import Batch, Rounding
from icl_verify.verify.lemmas.certify.witnesses import Certifier
from icl_verify.verify.lemmas.numbers.exact import Point
from icl_verify.verify.lemmas.search import starts
from icl_verify.verify.lemmas.search.ascent import ROUND, Effort, Look, Slope, best_of
from icl_verify.verify.lemmas.search.climber import FARTHEST, Climber, key
from icl_verify.verify.lemmas.search.ladder import Path, volume
from icl_verify.verify.lemmas.search.starts import Points
from icl_verify.verify.lemmas.wording import sizes_text

Track = Callable[[Sequence[Any], str], Iterable[Any]]

_TICKS = 20  # of the progress bar
_MOST_RESTARTED = 130  # free numbers
_MOST_PROBED = 40  # free numbers, at a size whose corners are tried exactly
_LARGEST_EXACT = 20_000  # the product of the sizes
_STRETCHES = (1.5, 2, 3, 5, 8, 14)
_CLOSE = [Rounding(parts=60), Rounding(0, 3), Rounding(0, 15)]


class Hunt(Climber):
    """`hole` is a point at which the goal is undefined, and `doubt` what else forbids a pass."""

    def __init__(
        self,
        lemma: Lemma,
        goal: Relation,
        effort: Effort,
        seed: int,
        track: Track,
        pinned: frozenset[str] = frozenset(),
    ) -> None:
        super().__init__(lemma, goal, effort, seed, pinned)
        self._track, self._probes = track, 0
        self.hole: Hole | None = None
        self.doubt = ""
        self._exact_effort = 3 * max(1, effort.scale)  # that is left
        self.is_negative = False
        terms = (term for x in (goal, *lemma.hypotheses) for term in x.terms)
        self.has_an_integral = any(
            x.op == "over" and x.data == "integral" for x in lemma.parts(*terms)
        )

    def climb(
        self,
        work: float,
        paths: list[Path] | None = None,
        is_enough: Callable[[], bool] = lambda: False,
    ) -> Breach | None:
        """Spends about that much more effort, unless after some size it is enough."""
        start, work = self.effort.spent, work * self.effort.scale
        rungs = self.rungs(start + work, paths)
        for tick in self._track(range(1, _TICKS + 1), "Searching"):
            while self.effort.spent < start + work * tick / _TICKS and (slope := next(rungs, None)):
                if (breach := self.search(slope)) or is_enough():
                    return breach
        return None

    def sweep(self, work: float) -> Breach | None:
        """A brief look at sizes that a doubling steps over: odd ones, and the claim's own."""
        until = self.effort.spent + work * self.effort.scale
        tops = {name: max(x.sizes[name] for x in self.visits.values()) for name in self.lemma.sizes}
        between = [x for x in self.ladder.odd if all(x[name] <= 2 * tops[name] for name in x)]
        for sizes in (*self.ladder.named, *between):
            is_due = key(sizes) not in self.visits and self.effort.spent < until
            if is_due and (slope := self.slope(sizes)):
                rounds = int(slope.step_cost < 5e-3 and slope.chart.count <= _MOST_RESTARTED)
                if breach := self.search(slope, rounds=rounds):
                    return breach
        return None

    def restart(self, work: float) -> Breach | None:
        """Many fresh starts at middling sizes. Where the sides can meet, most starts end there."""
        until = self.effort.spent + work * self.effort.scale
        visits = [x for x in self.visits.values() if x.tests and x.numbers <= _MOST_RESTARTED]
        visits.sort(key=lambda visit: -visit.numbers)
        slopes = [x for visit in visits[:2] if visit.numbers > 8 and (x := self.slope(visit.sizes))]
        for turn in self._track(range(6 * bool(slopes)), "Searching again"):
            slope = slopes[turn % 3 // 2 % len(slopes)]
            slope.batch = max(slope.batch, min(72, int(0.025 / slope.step_cost * slope.batch)))
            points = starts.fresh(slope.chart, slope.batch, slope.random, self.reach, is_plain=True)
            if self.effort.spent < until and (breach := self.search(slope, points, 3)):
                return breach
        return None

    def far_out(self) -> Breach | None:
        """A look at numbers beyond the usual reach. It leaves the trend of the ratios alone."""
        if not (tested := [x for x in self.visits.values() if x.tests]):
            return None
        far = copy(self)
        far.visits = dict(self.visits)
        if self.far_reach and (slope := far.slope(min((x.sizes for x in tested), key=volume))):
            far.reach = self.far_reach
            points = [starts.far_out(slope.chart, slope.random, far.reach), far.started(slope)]
            if breach := far.search(slope, starts.joined(points)):
                return breach
        worst = max(tested, key=lambda visit: visit.ratio)
        best = worst.memory.points.chosen(slice(1))
        is_capped = bool((best.free.abs() > 0.9 * self.reach).any()) and 0 < worst.ratio < 0.98
        if not (is_capped and self.goal.relation != "==" and (slope := far.slope(worst.sizes))):
            return None
        far.reach = FARTHEST
        stretched = (best._replace(free=best.free * factor) for factor in _STRETCHES)
        breach = far.search(slope, starts.joined([*stretched]), 1)
        if far.visits[key(worst.sizes)].ratio > 2 * worst.ratio and not breach:
            self.doubt = self.doubt or "the sides keep closing in as the numbers spread"
        return breach

    def breaks_at_once(self) -> bool:
        """A quick look, with no certificate."""
        for slope in self.rungs(self.effort.spent + 0.5 * self.effort.scale):
            looks = list(slope.ascend(self.started(slope), 1, self.reach))
            self.record(slope, looks)
            if any(look.survey.is_breach.any() for look in looks):
                return True
        return False

    def search(
        self, slope: Slope, points: Points | None = None, rounds: int | None = None
    ) -> Breach | None:
        certifier = Certifier(self.lemma, self.goal, slope.sizes, self.effort)
        looks: list[Look] = []
        breach = self._at_corners(slope, certifier)
        rounds = self.rounds(slope) if rounds is None else rounds
        for look in slope.ascend(points or self.started(slope), rounds, self.reach):
            looks.append(look)
            if looks[1:] and (breach or self._is_clear(look)):
                break
            if not (looks[1:] or points or breach) and self.needs_no_ascent(look):
                # The effort sets which sizes are reached, and those should stay the same.
                self.effort.spend(rounds * ROUND * slope.step_cost)
                break
        if self.goal.relation == "<~" and not breach:
            looks += self._refined(slope, best_of(looks))
        self.record(slope, looks)
        if not (breach and self._is_wanted(breach)):
            breach = self._certified(slope, looks, certifier)
        breach = breach or self._where_floats_fail(slope, looks, certifier)
        breach = breach or self._on_a_thin_set(slope, looks, certifier)
        self.is_negative |= any(bool(look.survey.is_negative.any()) for look in looks)
        return breach if breach and self._is_wanted(breach) else None

    def _is_clear(self, look: Look) -> bool:
        """Many points break it with room to spare, so that one will still do so when rounded."""
        is_clear = look.survey.is_breach & (look.survey.ratio > 1.02)
        return self.goal.relation != "<~" and int(is_clear.sum()) >= 6

    def simplified(self, breach: Breach) -> Breach:
        return Certifier(self.lemma, self.goal, breach.point.sizes, self.effort).simplified(breach)

    def _refined(self, slope: Slope, best: Look) -> list[Look]:
        """A large object needs more steps. Without them, a growing ratio seems to level off."""
        below, looks = self.below(slope.sizes), []
        ratio = float(best.survey.ratio.max())
        is_rising = bool(below) and ratio > 1.005 * below[0].ratio
        for _ in range(6 if is_rising and slope.chart.count > 50 else 0):
            kept = best.survey.ratio.view(-1, self.groups).argsort(0, descending=True)[:2]
            rows = (kept * self.groups + torch.arange(self.groups)).flatten()
            points = best.points.chosen(rows.repeat(max(1, 6 // self.groups)))
            looks.append(best := best_of(list(slope.ascend(points, 2, self.reach, 0.7))))
            ratio, before = float(best.survey.ratio.max()), ratio
            if ratio < 1.002 * before:
                break
        return looks

    def _is_wanted(self, breach: Breach) -> bool:
        """A claim about large sizes says nothing of small ones."""
        return self.goal.relation != "<~" or not self._is_early(breach.point)

    def _is_early(self, point: Point) -> bool:
        return any(point.sizes.get(name, math.inf) < 8 for name in self.lemma.limits)

    def _floats(self, slope: Slope, points: Points) -> Batch:
        count = len(points.free)
        objects = slope.landscape.objects(*points)
        return {name: x.expand(count, *x.shape[1:]).numpy() for name, x in objects.items()}

    def _at_corners(self, slope: Slope, certifier: Certifier) -> Breach | None:
        """In exact arithmetic, since floats can hide a 1/0, and cannot see a tie."""
        if not self.lemma.unknowns:
            is_probed = volume(slope.sizes) < 200 and not self.has_an_integral
        else:
            is_probed = (
                self._probes < 5 and slope.chart.count <= _MOST_PROBED and volume(slope.sizes) < 200
            )
            is_probed &= not self.has_an_integral
        if not is_probed:
            return None
        self._probes += 1
        until = self.effort.spent + 0.1
        corners = self._floats(slope, starts.corners(slope.chart, 32, slope.random))
        for outcome in certifier.outcomes(corners, _CLOSE[:1]):
            if isinstance(outcome, Breach):
                return outcome
            self._note(outcome)
            if self.effort.spent > until:
                break
        return None

    def _note(self, outcome: object) -> None:
        if isinstance(outcome, Hole) and not self._is_early(outcome.point):
            self.hole = self.hole or outcome

    def _where_floats_fail(
        self, slope: Slope, looks: Sequence[Look], certifier: Certifier
    ) -> Breach | None:
        """Exact arithmetic tells a hole from an overflow, and sees what a quadrature steps over."""
        if self.hole or volume(slope.sizes) > _LARGEST_EXACT or self._exact_effort < 0:
            return None
        doubtful = self._undefined(slope, looks)
        if not self.lemma.unknowns and not looks[0].survey.is_test.any():
            doubtful = [looks[0].points.chosen(slice(1))]
        far = []
        if self.has_an_integral and slope.chart.count:
            far = [x._replace(free=x.free * factor) for x in doubtful for factor in (1.5, 2.5)]
            far += [starts.far_out(slope.chart, slope.random, self.reach)]
        until = self.effort.spent + self._exact_effort
        for place, points in enumerate([*doubtful, *far]):
            for outcome in certifier.outcomes(self._floats(slope, points), _CLOSE):
                if isinstance(outcome, Breach):
                    return outcome
                self._note(outcome)
                self._exact_effort = until - self.effort.spent
                is_open = self._exact_effort < 0 or (outcome is None and place < len(doubtful))
                if is_open and doubtful and self.has_an_integral:
                    self.doubt = "an integral diverges, or cannot be worked out, at some points"
                if self._exact_effort < 0:
                    return None
        return None

    def _on_a_thin_set(
        self, slope: Slope, looks: Sequence[Look], certifier: Certifier
    ) -> Breach | None:
        """Where the hypotheses leave no room, as right angles do, the search may only come near."""
        if self.goal.relation == "<~" or any(look.survey.is_inside.any() for look in looks):
            return None
        points = starts.joined([look.points for look in looks])
        breaks = slope.landscape.breaks_nearby(*points).expand(len(points.free))
        if not (breaks.any() and slope.chart.count):
            return None
        place = f" at {sizes_text(slope.sizes)}" * bool(slope.sizes)
        self.doubt = (
            self.doubt or f"it breaks{place} at points that very nearly meet the hypotheses"
        )
        return certifier.breach(self._floats(slope, points.chosen(breaks)))

    def _undefined(self, slope: Slope, looks: Sequence[Look]) -> list[Points]:
        """The tamest points at which a side is not finite. A wild one has only overflowed."""
        if self.has_an_integral:
            looks = [slope.look(starts.corners(slope.chart, 16, slope.random)), *looks]
        points = starts.joined([look.points.chosen(look.survey.is_undefined) for look in looks])
        sizes = points.free.abs().sum(1) * (1 + points.wide[0])
        tamest = sizes.argsort()[: 1 + (slope.chart.count <= _MOST_PROBED)]
        is_tame = sizes[tamest] <= (12 if self.has_an_integral else 3) * slope.chart.count
        return [points.chosen(tamest[is_tame])] if is_tame.any() else []

    def _certified(
        self, slope: Slope, looks: Sequence[Look], certifier: Certifier
    ) -> Breach | None:
        is_strict = self.goal.relation == "<"
        flagged = [
            x.points.chosen(x.survey.is_breach | (x.survey.is_tie & is_strict)) for x in looks
        ]
        points = starts.joined(flagged)
        if not len(points.free):
            return None
        # A point on the edge of a hypothesis would be rounded out of it, and one nearby may not.
        pool = points.chosen(
            torch.randperm(len(points.free), generator=slope.random)[: slope.batch]
        )
        nearby = [
            slope.look(
                Points(pool.free + size * starts.normal(slope.random, *pool.free.shape), pool.wide)
            )
            for size in (0.3, 0.03, 1e-3, 1e-5)
        ]
        pool = starts.joined([pool, *(x.points.chosen(x.survey.is_breach) for x in nearby)])
        breach = certifier.breach(self._floats(slope, pool), ties=is_strict)
        if not breach and certifier.is_unexplained and any(x.survey.is_breach.any() for x in looks):
            place = f" at {sizes_text(slope.sizes)}" * bool(slope.sizes)
            self.doubt = f"floats show a breach{place} that exact arithmetic cannot settle"
        return breach
