"""Chooses the paths of a sampled rate: along sizes, along numbers, and toward a rare failure."""

import itertools
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from icl_verify.verify.lemmas import wording
from icl_verify.verify.lemmas.orders import knee
from icl_verify.verify.lemmas.sampling.ratios import Path, Ratio
from icl_verify.verify.lemmas.sampling.readings import Gauge
from icl_verify.verify.lemmas.sampling.settings import Scout, Setting
from icl_verify.verify.lemmas.search.ascent import Slope, best_of
from icl_verify.verify.lemmas.search.climber import key
from icl_verify.verify.lemmas.search.ladder import RAISED, Sizes, volume
from icl_verify.verify.lemmas.search.starts import Memory, Points, carried

_FIRST_READING = 0.006  # of effort
_LEVELS = [2.0 ** -(2**step) for step in range(7)]
_MODEST = 0.05  # a chance of failure that plain draws reach at any size
_STEPS = (9, 17, 25)  # along the path of a number, each a factor of about 2, until it is level
_MOST_KEPT = 2000  # free numbers, at a size whose chart is kept


class Atlas:
    """`at_sizes` has what was measured at each size."""

    def __init__(self, scout: Scout, gauge: Gauge) -> None:
        self._scout, self._gauge, self._lemma = scout, gauge, scout.lemma
        self.at_sizes: dict[tuple[int, ...], list[Ratio]] = {}
        self._has_objects = any(unknown.term.shape for unknown in scout.lemma.unknowns.values())
        self.slopes: dict[tuple[int, ...], Slope] = {}

    def visit(self, slope: Slope) -> None:
        found = self._scout.candidates(slope, 1)
        plain = {setting.group: setting for setting in found}.values()
        modest = [y for x in plain for y in self._scout.at_levels(slope, x, [_MODEST])]
        self.at_sizes[key(slope.sizes)] = self._measured(
            slope, [*self._carried(slope), *modest, *found]
        )
        if slope.chart.count < _MOST_KEPT:
            self.slopes[key(slope.sizes)] = slope

    def _carried(self, slope: Slope) -> Iterator[Setting]:
        """What was measured as worst at the nearest size. The few draws of a search can lose it."""
        scout = self._scout
        for visit in scout.below(slope.sizes)[: bool(slope.chart.count)]:
            usable = [x for x in self.at_sizes.get(key(visit.sizes), ()) if x.is_usable]
            by_group = {x.setting.group: x.setting for x in sorted(usable, key=lambda x: x.value)}
            for group, setting in by_group.items():
                memory = Memory(visit.memory.blocks, setting.point)
                point = carried(memory, slope.chart, slope.random, ["stretched"])
                # Single numbers stay exactly as they were, since some are pinned constants.
                for (name, role), block in slope.chart.blocks.items():
                    if not self._lemma.unknowns[name].term.shape:
                        before = memory.blocks[name, role].columns
                        point.free[:, block.columns] = setting.point.free[:, before]
                yield from scout.settings(slope, slope.moved_inside(point, math.inf), group)

    def _measured(self, slope: Slope, settings: list[Setting]) -> list[Ratio]:
        program = self._scout.level and self._scout.exactly(slope, self._scout.level)
        return [
            Ratio(self._gauge, x, float(program(*x.point)[0]) if program else None, _FIRST_READING)
            for x in settings
        ]

    def along_sizes(self) -> Iterator[Path]:
        scout = self._scout
        for group, path in itertools.product(range(scout.groups), scout.ladder.paths):
            rungs = [x for x in path.rungs if key(x) in self.at_sizes and x[path.lead] > 0]
            ratios = [[x for x in self.at_sizes[key(y)] if x.setting.group == group] for y in rungs]
            places = [float(x[path.lead]) for x in rungs]
            is_bounded = path.rungs[-1][path.lead] < 2**18 and len(places) == len(path.rungs)
            if any(ratios) and not (scout.ladder.is_complete or is_bounded):
                pins = self._pins(next(own[0].setting for own in ratios if own))
                how = f"as {path.name} grows{wording.held({**pins, **path.raised})}"
                is_aside = "²" in path.name
                far = max(4 * path.delayed(knee(scout, pins, path.rungs[-1])), 1000 * is_aside)
                ascended = (x[path.lead] for x in rungs if key(x) in scout.ascended)
                trusted = max(ascended, default=0) if self._has_objects else math.inf
                yield Path(
                    path.lead, how, places, ratios, far, "aside" if is_aside else "size", trusted
                )

    def _pins(self, setting: Setting) -> dict[str, float]:
        names = sorted(self._scout.pinned & setting.objects.keys())
        return {x: float(setting.objects[x]) for x in names if not setting.objects[x].ndim}

    def along_numbers(self) -> Iterator[Path]:
        """At a small size, but not the smallest, and again with the constants among them raised."""
        least = 8 if self._lemma.limits.keys() & self._lemma.sizes.keys() else 2
        found = [x for own in self.slopes for x in self.at_sizes[own] if x.is_usable]
        usual = [x for x in found if min(x.setting.sizes.values(), default=least) >= least] or found
        by_volume = sorted((x.setting.sizes for x in usual), key=volume)
        held = self._scout.pinned & self._lemma.sizes.keys()
        raised = sorted(by_volume, key=lambda sizes: sum(abs(sizes[x] - RAISED) for x in held))
        for sizes in {key(x): x for x in (*by_volume[:1], *raised[:1])}.values():
            yield from self._numbers_at(sizes, [x for x in usual if x.setting.sizes == sizes])

    def _numbers_at(self, sizes: Sizes, own: list[Ratio]) -> Iterator[Path]:
        slope = self.slopes[key(sizes)]
        worst = max(own, key=lambda x: x.value).setting
        plain = [x.setting for x in own if x.setting.group == worst.group][-1]
        place = f" at {wording.sizes_text(sizes)}" * bool(sizes)
        for setting in [worst] if plain is worst else [worst, plain]:
            yield from self._toward_a_rare_failure(slope, setting, place)
        if slope.moves.any():
            yield from self._rays(slope, plain, place)

    def _toward_a_rare_failure(self, slope: Slope, start: Setting, place: str) -> Iterator[Path]:
        found = self._measured(slope, self._scout.at_levels(slope, start, _LEVELS))
        by_place = {round(-math.log(x.level), 1): x for x in found if x.level and x.level < 0.9}
        if (places := sorted(by_place)) and places[-1] > 4 * places[0]:
            how = f"as the chance of failure falls{place}"
            yield Path("log(1/chance)", how, places, [[by_place[x]] for x in places], 20, "chance")

    def _rays(self, slope: Slope, start: Setting, place: str) -> Iterator[Path]:
        origin = start.point.free * torch.where(slope.moves, 0.7, 1)
        for (name, _), block in slope.chart.blocks.items():
            if not (self._lemma.unknowns[name].term.shape or name in self._scout.pinned):
                origin[:, block.columns] *= 0.3
        far = 4 * knee(self._scout, self._pins(start), slope.sizes)
        for variable, how, direction in self._directions(slope, origin, start.group):
            places, ratios = list[float](), list[list[Ratio]]()
            path = Path(variable, how + place, places, ratios, far, "number")
            for first, last in itertools.pairwise((0, *_STEPS)):
                steps = torch.arange(first, last, dtype=torch.float64)
                points = Points(
                    origin + math.log(2) * steps[:, None] * direction,
                    torch.ones(1, len(steps), dtype=torch.bool),
                )
                points = slope.moved_inside(points, math.inf)
                for row, step in enumerate(steps.tolist()):
                    own = self._scout.settings(
                        slope, points.chosen(slice(row, row + 1)), start.group
                    )
                    places += [2**step] * len(own)
                    ratios += ([x] for x in self._measured(slope, own))
                if not (ratios and ratios[-1][0].is_usable) or (
                    path.growth.kind == "level" and "spread" not in how
                ):
                    break
            if len(places) > 3:
                yield path

    def _directions(
        self, slope: Slope, origin: Tensor, group: int
    ) -> Iterator[tuple[str, str, Tensor]]:
        """Each number, and the scale of each object, heads for each end. Then all move at once."""
        scout = self._scout
        resting = scout.pinned | (self._lemma.reached(scout.level) if scout.level else set())
        for (name, role), block in slope.chart.blocks.items():
            is_a_number = not self._lemma.unknowns[name].term.shape
            if name not in resting and role == ("entries" if is_a_number else "gain"):
                for sign, word in ((1, "rises"), (-1, "falls")):
                    direction = torch.zeros_like(origin)
                    direction[:, block.columns] = sign / (1 + is_a_number)
                    subject = name if is_a_number else f"the scale of {name}"
                    yield f"the factor on {name}", f"as {subject} {word}", direction
        points = Points(scout.started(slope).free, torch.ones(1, slope.batch, dtype=torch.bool))
        best = best_of(list(slope.ascend(points, int(slope.step_cost < 0.02), 2 * scout.reach, 3)))
        row = int(best.survey.ratio[group :: scout.groups].argmax()) * scout.groups + group
        if (far := (best.points.free[row] - origin) * slope.moves).abs().max() > 1:
            yield "their spread", "as the numbers spread", far / far.abs().max() / 2
