"""Settles a sampled goal that hides no constant.

Each setting gets a first reading. Those that it leaves open get further ones, each on fresh draws
and with four times as many, and only such a further reading can fail the goal.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from icl_verify.verify.lemmas import wording
from icl_verify.verify.lemmas.outcome import Outcome
from icl_verify.verify.lemmas.sampling.comparison import Comparison, compared, is_a_tail
from icl_verify.verify.lemmas.sampling.readings import Gauge, Reading
from icl_verify.verify.lemmas.sampling.settings import Scout, Setting
from icl_verify.verify.lemmas.search.ascent import Slope
from icl_verify.verify.lemmas.search.ladder import volume
from icl_verify.verify.results.finding import (
    BEYOND_REACH,
    Basis,
    Effect,
    Finding,
    Mark,
    Table,
    Verdict,
)
from icl_verify.verify.results.rules import Trial, doubt, error_budget

_TOUR, _FURTHER = 10.0, 9.0  # of effort
_FIRST_READING, _MOST_FOR_ONE = 0.004, 1.5
_NEAR, _FAR = [0.3, 0.02, 1e-3], [1e-6, 1e-12]
_LEAST_CHANCE = 1e-15
_LEAN = 2.3  # standard errors, which chance gives once in a hundred
_RECOUNTS, _MOST_BY_CHANCE = 4, 3
_MORE = "; raise --time-limit"


@dataclass(eq=False)
class _Test:
    reading: Reading
    found: Comparison
    effort: float
    looks: int = 0
    is_stuck: bool = False

    @property
    def setting(self) -> Setting:
        return self.reading.setting


class Sampled:
    def __init__(self, scout: Scout, gauge: Gauge, is_mirrored: bool) -> None:
        self._scout, self._gauge, self._is_mirrored = scout, gauge, is_mirrored
        self._lemma, self._effort = scout.lemma, scout.effort
        self._tolerance, self._is_a_tail = self._lemma.tolerance, is_a_tail(self._lemma)
        self._tests: list[_Test] = []
        self._looks = 0

    def settled(self) -> Outcome:
        scout, effort = self._scout, self._effort
        for slope in scout.tour(_TOUR, self._gauge.costs, self._gauge.setup.track):
            new = [test for x in self._settings(slope) if (test := self._first(x))]
            self._tests += new
            worst = max(new, key=lambda test: test.found.lean, default=None)
            if worst and worst.found.lean > 4 and (failure := self._pursued(worst, 2)):
                return failure
        until = effort.spent + _FURTHER * effort.scale
        while effort.spent < until and (open_ones := list(filter(self._is_open, self._tests))):
            if failure := self._pursued(min(open_ones, key=self._urgency), 1):
                return failure
        return self._unrefuted()

    def _settings(self, slope: Slope) -> Iterator[Setting]:
        found = self._scout.candidates(slope, 2)
        yield from found
        if self._is_a_tail and found:
            yield from self._scout.at_levels(slope, found[0], _NEAR + _FAR)
            if found[1:] and volume(slope.sizes) < 10:
                yield from self._scout.at_levels(slope, found[-1], _NEAR + _FAR)

    def _first(self, setting: Setting) -> _Test | None:
        reading = self._gauge.read(setting, self._gauge.plan(setting, _FIRST_READING, most=512))
        if not reading:
            return None
        effort = min(
            _FIRST_READING, self._gauge.costs[tuple(setting.sizes.values())] * reading.note("draws")
        )
        return _Test(reading, compared(self._lemma, reading), max(effort, 1e-3))

    def _is_decided(self, test: _Test) -> bool:
        return test.found.at_most <= self._tolerance

    def _is_open(self, test: _Test) -> bool:
        is_worth_a_look = test.found.lean > _LEAN or not self._is_decided(test)
        return is_worth_a_look and not test.is_stuck and test.reading.is_finite

    def _urgency(self, test: _Test) -> float:
        """What leans toward a breach comes first, and then what costs least."""
        is_far = self._floor(test) < 1
        cost = self._gauge.costs[tuple(test.setting.sizes.values())] * 2e4 * is_far
        return (test.effort + cost) / (1 + 10 * min(max(test.found.lean - 1, 0), 3) ** 2)

    def _floor(self, test: _Test) -> float:
        """How far a splitting has to go. It is 1 where plain draws hit often enough."""
        found = test.found
        if self._is_a_tail:
            return (
                max(found.large / 10, _LEAST_CHANCE) if max(found.small, found.large) < 2e-3 else 1
            )
        meter = self._gauge.meter(test.setting)
        is_sparse = test.reading.note("carriers") < 15 or test.reading.plan.floor < 1
        return _LEAST_CHANCE if meter and meter.can_split and is_sparse else 1

    def _pursued(self, test: _Test, turns: int) -> Outcome | None:
        for _ in range(turns):
            test.effort, floor, plan = 4 * test.effort, self._floor(test), None
            while not (plan := self._gauge.plan(test.setting, test.effort, floor, 2**22)):
                if (effort := 2 * test.effort) > _MOST_FOR_ONE:
                    break
                test.effort = effort
            is_affordable = test.effort <= _MOST_FOR_ONE * self._effort.scale
            if not (is_affordable and (reading := self._gauge.read(test.setting, plan))):
                test.is_stuck = True
                return None
            test.reading, test.found = reading, compared(self._lemma, reading)
            test.looks, self._looks = test.looks + 1, self._looks + 1
            is_heavy = reading.note("is_heavy") and reading.note("draws") > 3e4
            test.is_stuck = bool(is_heavy) or (floor == _LEAST_CHANCE and test.found.lean < 2)
            # Look k has the share 1/(k (k + 1)) of the budget, and those shares add up to 1.
            p_value = test.found.p_value * self._looks * (self._looks + 1)
            if p_value <= error_budget() / 4:
                return self._refuted(test, p_value)
        return None

    def _refuted(self, test: _Test, p_value: float) -> Outcome:
        small, large, error, *_ = test.found
        left, right = (large, small) if self._is_mirrored else (small, large)
        (first, second), reach = self._lemma.sides, 2.2 * error
        detail = f"{first} is {left:.4g} and {second} {right:.4g}"
        if self._lemma.conclusions[0].relation == "<<":
            detail = f"the larger side less the smaller has the eigenvalue {large - small:.4g}"
        if error:
            draws = test.reading.note("draws")
            how = "particles of a splitting" if test.reading.note("level") < 1 else "fresh draws"
            detail += f", to within {reach:.2g} on {draws:,.0f} {how}"
        place = f"at {test.setting.text} " * bool(test.setting.text)
        is_a_ratio = min(left, right) > 0
        size, reach = (left / right, reach / right) if is_a_ratio else (left - right, reach)
        scale = "ratio" if is_a_ratio else "difference"
        gap = Effect(estimate=size, interval=(size - reach, size + reach), scale=scale)
        found = Finding(
            name="", verdict=Verdict.FAIL, basis=Basis.MEASURED, detail=place + detail, evidence=gap
        )
        unsure = replace(
            found, verdict=Verdict.INCONCLUSIVE, detail=f"{found.detail}, which may be chance"
        )
        return Outcome(
            [Trial(p_value, found, unsure), *_objects_of(test.setting)], sizes=[test.setting.sizes]
        )

    def _unrefuted(self) -> Outcome:
        decided = list(filter(self._is_decided, self._tests))
        left = [test for test in self._tests if not self._is_decided(test)]
        tables = [self._table(left)] if left else []
        if reason := (suspicion := self._suspicion(decided, left)) or self._obstacle(decided, left):
            return Outcome([doubt(reason), *tables], is_suspect=bool(suspicion))
        covered = wording.coverage_of([test.setting.sizes for test in decided])
        count = f"{len(decided)} setting{'s' * (len(decided) > 1)}"
        detail = f"sampling rules out a breach of {100 * self._tolerance:g}% at {count}{covered}"
        if self._is_a_tail:
            least = min(test.found.large for test in decided)
            detail += f"; the smallest chance that was reached is {least:.2g}"
        nearest = max(test.found.breach for test in decided)
        is_tight = nearest > -self._tolerance and self._lemma.conclusions[0].relation != "=="
        if left:
            detail += f"; {len(left)} more lay beyond the reach of the draws"
        found = Finding(name="", verdict=Verdict.PASS, basis=Basis.MEASURED, detail=detail)
        return Outcome(
            [replace(found, marks=(Mark.TIGHT,) * is_tight), *tables],
            sizes=[test.setting.sizes for test in decided],
        )

    def _suspicion(self, decided: list[_Test], left: list[_Test]) -> str:
        leaning = [x for x in left if x.found.lean > _LEAN and x.found.breach > self._tolerance / 2]
        for test in leaning:
            if len(leaning) > _MOST_BY_CHANCE or self._leans_again(test):
                place = f" at {test.setting.text}" * bool(test.setting.text)
                return f"it leans toward a breach{place}, which the draws cannot settle{_MORE}"
        return self._closing_in(decided)

    def _leans_again(self, test: _Test) -> bool:
        """Where a bound is attained, one setting in a hundred leans by chance, but only once."""
        readings = [self._gauge.read(test.setting, test.reading.plan) for _ in range(_RECOUNTS)]
        found = [compared(self._lemma, reading) for reading in readings if reading]
        leans = [x.lean for x in found if math.isfinite(x.at_most)]
        return len(leans) < _RECOUNTS or sum(leans) > _LEAN * math.sqrt(_RECOUNTS)

    def _obstacle(self, decided: list[_Test], left: list[_Test]) -> str:
        if not self._tests:
            return why_nothing(self._scout)
        for test in sorted(left, key=lambda test: volume(test.setting.sizes)):
            if reason := why_no_mean(test.reading):
                return reason
        counted = [test for test in left if self._was_within_reach(test)]
        if len(decided) < len(counted) or not decided:
            return f"the draws settle only {len(decided)} of {len(self._tests)} settings{_MORE}"
        return self._too_few_sizes(decided)

    def _was_within_reach(self, test: _Test) -> bool:
        is_rare = test.found.large < 1e-3 if self._is_a_tail else not test.reading.note("carriers")
        smallest = min(volume(other.setting.sizes) for other in self._tests)
        return volume(test.setting.sizes) < max(100, 4 * smallest) and not is_rare

    def _too_few_sizes(self, decided: list[_Test]) -> str:
        for name in self._lemma.sizes:
            own = [test.setting.sizes[name] for test in decided]
            allowed = max(
                (x[name] for path in self._scout.ladder.paths for x in path.rungs), default=0
            )
            if max(own) < min(allowed, max(8, 4 * min(own))):
                return f"it could be tested only up to {name} = {max(own)}{_MORE}"
        return ""

    def _closing_in(self, decided: list[_Test]) -> str:
        """Would one more rung, at the pace that the last three show, make a breach?"""
        for path in () if self._lemma.conclusions[0].relation == "==" else self._scout.ladder.paths:
            rungs = ([x.found for x in decided if x.setting.sizes == sizes] for sizes in path.rungs)
            worst = [max(own, key=lambda x: x.breach) for own in rungs if own][-3:]
            if len(worst) < 3 or path.rungs[-1][path.lead] < 2**10:
                continue
            first, middle, last = (found.breach for found in worst)
            least = 2 * last - worst[2].at_most
            if not first < middle < least:
                continue
            if (
                least + (least - middle) * min(1, (last - middle) / (middle - first))
                > self._tolerance
            ):
                return f"the sides close in as {path.name} grows, and may cross later{_MORE}"
        return ""

    def _table(self, left: list[_Test]) -> Table:
        rows = [
            (x.setting.text or "the one setting", f"{x.found.small:.3g}", f"{x.found.large:.3g}")
            for x in left[:: math.ceil(len(left) / 8)]
        ]
        return Table(
            title=BEYOND_REACH,
            columns=("setting", "smaller side", "larger side"),
            rows=tuple(rows),
            note=f"They count for nothing. {len(rows)} of {len(left)} are shown.",
        )


def why_nothing(scout: Scout) -> str:
    if scout.fault:
        return f"{scout.fault}; check its ranges"
    if any(visit.inside for visit in scout.visits.values()) or not scout.visits:
        return "it is too large to sample, or a hypothesis has an expectation with no closed form"
    return "no point was found that satisfies the hypotheses; check them"


def why_no_mean(reading: Reading) -> str:
    """What forbids a pass, even if every other setting is settled."""
    setting = reading.setting
    place = f" at {setting.text}" * bool(setting.text)
    if reading.note("is_heavy") and reading.note("draws") > 5000:  # fewer can seem so by chance
        return f"the draws are heavy-tailed{place}, so their mean has no honest interval"
    is_tame = volume(setting.sizes) < 200 and all(
        x.abs().max() < 30 for x in setting.objects.values() if x.numel()
    )
    is_lost = reading.note("is_undefined") or (
        not reading.is_finite
        and reading.note("carriers") > 40
        and math.isfinite(reading.note("carriers"))
    )
    if is_lost and is_tame:
        return f"a side is undefined{place}, for some draws at least; add a hypothesis"
    return ""


def _objects_of(setting: Setting) -> Iterator[Table]:
    long = {name: x for name, x in setting.objects.items() if 6 < x.numel() <= 400}
    rows = tuple((name, str(x.numpy().round(4).tolist())) for name, x in long.items())
    if rows:
        yield Table(title="The rest of that setting", columns=("name", "value"), rows=rows)
