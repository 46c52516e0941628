"""Settles a goal that hides a constant, from the worst ratio of its sides.

That ratio must stay bounded as each size grows, as the objects spread over more orders of
magnitude, and as the ascent closes in on a point.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from icl_verify.verify.lemmas import wording
from icl_verify.verify.lemmas.explicit import obstacle
from icl_verify.verify.lemmas.hunt import Hunt
from icl_verify.verify.lemmas.search.ascent import Look, Slope, best_of
from icl_verify.verify.lemmas.search.climber import Climber
from icl_verify.verify.lemmas.search.growth import Trend, trend
from icl_verify.verify.lemmas.search.ladder import Path, Sizes, constant_parts
from icl_verify.verify.lemmas.search.starts import Points
from icl_verify.verify.lemmas.shrinking import shrunk
from icl_verify.verify.results.finding import Basis, Finding, Table, Verdict
from icl_verify.verify.results.rules import doubt

_MAIN, _FURTHER = 3.5, 12.0  # of effort
_MOST_PUSHED = 12  # free numbers, each toward an overflow
_SPELLS = 4  # after each of which the further search may stop
_LAST_RISE = 0.03  # the most that a ratio which passes may have risen at the last step


class Run(NamedTuple):
    """Worst ratios, with the constants held at one set of values."""

    how: str
    heading: str
    labels: Sequence[str]
    ratios: Sequence[float]
    trend: Trend
    is_far_enough: bool  # beyond where a number in the claim could make it level off
    path: Path | None = None
    overflows: bool = False

    @property
    def is_unbounded(self) -> bool:
        return self.trend.is_unbounded and self.is_far_enough

    @property
    def is_level(self) -> bool:
        limit, last_rise, slowing, *_ = self.trend
        return limit < 1.25 * max(self.ratios) + 1e-300 and last_rise < _LAST_RISE and slowing < 0.8

    @property
    def table(self) -> Table:
        rows = tuple(zip(self.labels, (f"{x:.5g}" for x in self.ratios), strict=True))
        return Table(
            title=f"The worst ratio {self.how}", columns=(self.heading, "ratio"), rows=rows[-8:]
        )


class Outcome(NamedTuple):
    finding: Finding
    table: Table | None = None
    constant: float = math.nan  # that served in every test
    overflows: bool = False  # while the ratio is still rising


def settled(hunt: Hunt, is_mirrored: bool) -> Outcome:
    breach = hunt.climb(_MAIN)
    runs = list[Run]()
    for run in () if breach else chain(_at_fixed_sizes(hunt), _along_paths(hunt)):
        if run.is_unbounded:
            return _unbounded(run)
        runs.append(run)
    for _ in range(_SPELLS):
        open_paths = {id(run.path): run.path for run in runs if run.path and not run.is_level}
        if open_paths and not (breach or any(run.is_unbounded for run in runs)):
            breach = hunt.climb(_FURTHER / _SPELLS, [*open_paths.values()])
            runs = [*(run for run in runs if not run.path), *_along_paths(hunt)]
    if breach:
        breach = shrunk(hunt, breach)
        found = wording.refuted(
            hunt.lemma, hunt.goal, breach, is_mirrored, ", so no constant serves"
        )
        return Outcome(found)
    for run in (run for run in runs if run.is_unbounded):
        return _unbounded(run)
    if why_not := obstacle(hunt):
        return Outcome(why_not)
    if hunt.is_negative:
        return Outcome(doubt("the bound is negative at some points; write it with abs"))
    for run in (run for run in runs if not run.is_level):
        return _not_level(run)
    worst = max(
        [*(x.ratio for x in hunt.visits.values()), *(x for run in runs for x in run.ratios)]
    )
    if worst > 1000 * hunt.literal * hunt.literal:
        return Outcome(doubt(f"the ratio of the sides reaches {worst:.3g}, and may have no bound"))
    held = f", at a few values of {' and '.join(sorted(hunt.pinned))}" * bool(hunt.pinned)
    detail = f"the ratio of the sides levels off, and is at most {worst:.4g} in the search"
    detail += wording.coverage(hunt.covered()) + held + wording.followed(hunt)
    longest = max((x for x in runs if x.path), key=lambda run: max(run.ratios), default=None)
    found = Finding(name="", verdict=Verdict.PASS, basis=Basis.MEASURED, detail=detail)
    return Outcome(
        found, longest and longest.table, max([worst, *(run.trend.limit for run in runs)])
    )


def at_small_sizes(hunt: Hunt) -> Outcome | None:
    """What stands against the goal at the few sizes whose outcomes can be listed."""
    runs = [] if hunt.climb(_MAIN / 4) or not hunt.visits else list(_at_fixed_sizes(hunt))
    for run in (run for run in runs if run.is_unbounded):
        return _unbounded(run)
    soaring = (
        x for x in runs if x.ratios[-1] > 10 * hunt.literal * hunt.literal and not x.is_level
    )
    return next(map(_not_level, soaring), None)


def _unbounded(run: Run) -> Outcome:
    detail = f"the ratio of the sides rises steadily {run.how}, {_rise(run)}, so no constant serves"
    found = Finding(name="", verdict=Verdict.FAIL, basis=Basis.MEASURED, detail=detail)
    return Outcome(found, run.table)


def _not_level(run: Run) -> Outcome:
    detail = f"the ratio of the sides has not levelled off {run.how}, {_rise(run)}"
    return Outcome(doubt(f"{detail}; raise --time-limit"), run.table, overflows=run.overflows)


def _rise(run: Run) -> str:
    first = min(
        range(len(run.ratios))[-5 if run.is_unbounded else 0 : -1],
        key=lambda at: run.ratios[at],
        default=0,
    )
    start, end = (f"{run.ratios[at]:.4g} at {run.labels[at]}" for at in (first, -1))
    return f"from {start} to {end}"


def _pins(hunt: Hunt) -> list[dict[str, float]]:
    """The values that the constants which are numbers are held at, in each group."""
    names = [
        x
        for x in sorted(hunt.pinned)
        if x in hunt.lemma.unknowns and not hunt.lemma.unknowns[x].term.shape
    ]
    slope = hunt.slope(next(iter(hunt.visits.values())).sizes) if names and hunt.visits else None
    if slope is None:
        return [{}] * hunt.groups
    objects = slope.landscape.objects(*hunt.started(slope))
    return [
        {x: float(objects[x].expand(slope.batch)[group]) for x in names}
        for group in range(hunt.groups)
    ]


def knee(hunt: Climber, pins: Mapping[str, float], sizes: Sizes) -> float:
    """The size up to which the claim's own numbers can imitate growth, as 0.99^t does."""
    held = {**pins, **{name: size for name, size in sizes.items() if name in hunt.pinned}}
    numbers = [abs(x) for x in (*constant_parts(hunt.lemma, held), *pins.values())]
    scales = {max(x, 1 / x, 1 / max(abs(1 - x), 1e-12) if x != 1 else 1) for x in numbers if x}
    plain = max([1, *scales, min(math.prod(x for x in scales if x > 20), 1e300)])
    parts = list(hunt.lemma.parts(*hunt.goal.terms))
    has_a_log = any(x.is_call("log", "logb", "xlog") for x in parts)
    has_a_cap = any(x.is_call("min", "max", "tanh", "atan", "indicator") for x in parts)
    logs = [plain / (1 if has_a_cap else 4)] * has_a_log
    # A small power of the size overtakes a logarithm, or shows in an exponential, only very late.
    if has_a_log or any(x.is_call("exp") or x.op == "member" or x.data == "prod" for x in parts):
        powers = (x.args[1].value for x in parts if x.op == "power")
        logs += [1.5 / float(gap) for x in powers if x and (gap := abs(x - round(x)))]
    return max([plain, *(math.exp(min(x, 700)) for x in logs)])


def _along_paths(hunt: Hunt) -> Iterator[Run]:
    for group, pins in enumerate(_pins(hunt)):
        for path in () if hunt.ladder.is_complete else hunt.ladder.paths:
            places, ratios = hunt.along(path, group)
            is_over = path.ends_at(places)
            if ratios and not is_over:
                labels = [f"{path.lead} = {place:,.0f}" for place in places]
                found = trend(places, ratios, hunt.trusted(path))
                is_far = min(places[-1], found.until) >= max(
                    (16 if found.slowing > 1.3 else 32) * places[0],
                    4 * path.delayed(knee(hunt, pins, path.rungs[-1])),
                )
                yield Run(
                    f"as {path.name} grows{wording.held({**pins, **path.raised})}",
                    "size",
                    labels,
                    ratios,
                    found,
                    is_far,
                    path,
                )


def _at_fixed_sizes(hunt: Hunt) -> Iterator[Run]:
    least = 8 if hunt.lemma.limits.keys() & hunt.lemma.sizes.keys() else 2
    visits = [x for x in hunt.visits.values() if x.tests and x.cost < 0.02]
    visits = [x for x in visits if all(x.sizes.get(name, 8) >= 8 for name in hunt.lemma.limits)]
    usual = [x for x in visits if min(x.sizes.values(), default=least) > least]
    chosen = usual[:1] or visits[-1:]
    typical = max((x.ratio for x in chosen), default=0)
    small = [x for x in visits if x.numbers <= 100 and x.ratio > 2 * typical]
    chosen += sorted(small, key=lambda visit: -visit.ratio)[:1]
    for sizes in {str(x.sizes): x.sizes for x in chosen}.values():
        if (slope := hunt.slope(sizes)) and slope.moves.any():
            place = f" at {wording.sizes_text(sizes)}" * bool(sizes)
            yield from _spreading(hunt, slope, place)
            yield from _closing_in(hunt, slope, place)


def _spreading(hunt: Hunt, slope: Slope, place: str) -> Iterator[Run]:
    reaches = [hunt.reach * step / 6 for step in range(1, 7)]
    points = Points(hunt.started(slope).free, torch.ones(1, slope.batch, dtype=torch.bool))
    found = []
    for before, reach in zip([reaches[0], *reaches], reaches, strict=False):
        is_stretched = (torch.arange(slope.batch) // 6 % 2 == 0)[:, None] & slope.moves
        free = torch.where(is_stretched, points.free * reach / before, points.free)
        best = best_of(list(slope.ascend(Points(free, points.wide), 1, max(reach, 2), 1.5)))
        points = best.points
        found.append(hunt.ratios(best))
    labels = [f"10^±{2 * reach / math.log(10):.1f}" for reach in reaches]
    yield from _runs(hunt, slope.sizes, f"as the numbers spread{place}", "range", labels, found)
    yield from _up_to_an_overflow(slope, best, place)


def _up_to_an_overflow(slope: Slope, best: Look, place: str) -> Iterator[Run]:
    """A ratio that is still rising where floats end has only seemed to level off."""
    top = best.points.chosen(best.survey.ratio.argmax()[None])
    moving = slope.moves.nonzero()[:, 0][:_MOST_PUSHED]
    steps = torch.tensor([-1.0, -0.5, 0, 0.5], dtype=torch.float64)
    free = top.free.repeat(len(moving), len(steps), 1)
    free[torch.arange(len(moving)), :, moving] += steps * top.free[0, moving, None].sign()
    points = Points(free.flatten(0, 1), top.wide.repeat(1, free.shape[0] * len(steps)))
    survey = slope.landscape.survey(points, len(points.free), slope.random)
    for ratios, is_lost in zip(
        survey.ratio.view(-1, 4).tolist(), survey.is_undefined[3::4], strict=True
    ):
        far, near, last, _ = ratios
        if is_lost and 0 < far < near < last / 1.15 and last - near > near - far:
            labels = ["two steps back", "one step back", "the last point"]
            yield Run(
                f"where floats overflow{place}",
                "place",
                labels,
                ratios[:3],
                Trend(math.inf),
                False,
                overflows=True,
            )


def _closing_in(hunt: Hunt, slope: Slope, place: str) -> Iterator[Run]:
    """Near a pole each finer step finds a larger ratio. Near a peak it finds the same one."""
    points, found, paces = hunt.started(slope), [], [5.0**-step for step in range(6)]
    for pace in paces:
        best = best_of(list(slope.ascend(points, 1, hunt.reach, pace)))
        points = best.points
        found.append(hunt.ratios(best))
    labels = [f"steps of {pace / 10:.1g}" for pace in paces]
    yield from _runs(
        hunt, slope.sizes, f"as the search closes in on a point{place}", "precision", labels, found
    )


def _runs(
    hunt: Hunt,
    sizes: Sizes,
    how: str,
    heading: str,
    labels: Sequence[str],
    found: Sequence[Sequence[float]],
) -> Iterator[Run]:
    for ratios, pins in zip(
        np.maximum.accumulate(np.array(found)).T.tolist(), _pins(hunt), strict=True
    ):
        if own := [ratio for ratio in ratios if ratio > 0]:
            rises = np.diff(own, prepend=0) / own
            result = trend([2.0**step for step in range(len(own))], own)
            is_soaring = (rises[1:] > 0.5).sum() >= 3 and rises[-2:].max() > 0.5
            is_soaring &= own[-1] > 1000 * hunt.literal * hunt.literal
            is_steady = result.is_unbounded and rises[-1] > 0.05
            # A small rise or two is only the ascent finding a better peak.
            if rises[-1] < _LAST_RISE and not (result.is_unbounded and rises[-1] > 0.01):
                result = Trend(own[-1])
            result = result._replace(is_unbounded=bool(is_steady or is_soaring))
            is_far = math.exp(2 * hunt.reach) > 100 * knee(hunt, pins, sizes)
            yield Run(how + wording.held(pins), heading, labels[-len(own) :], own, result, is_far)
