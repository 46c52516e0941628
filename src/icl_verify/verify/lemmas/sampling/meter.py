"""Measures both sides of a goal at one setting, on fresh draws, as an experiment of the runner."""

import math
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from icl_verify.simulate.execution.experiment import Result, batch_numbers
from icl_verify.theory.objects import events
from icl_verify.theory.objects.dependence import averaged
from icl_verify.theory.objects.terms import Lemma, Relation, Term
from icl_verify.verify.lemmas.numbers import kernels
from icl_verify.verify.lemmas.numbers.kernels import padded
from icl_verify.verify.lemmas.numbers.nested import Nested
from icl_verify.verify.lemmas.numbers.sampler import Sampler
from icl_verify.verify.lemmas.numbers.tape import Slot, Tape, TooLargeError
from icl_verify.verify.lemmas.search.ladder import Sizes
from icl_verify.verify.measured.estimates import Array

REPEATS = 16
_WORK, _OPERATION = 3e-9, 1.2e-5  # the effort of each
_NUMBERS = 1.5e6  # kept at once on a CPU, where more would leave its cache
_MOST_FOR_A_REPEAT = 2e7
_MOST_ENTRIES = 256  # of a side, that are compared


class Plan(NamedTuple):
    """`draws` are those of one repeat, and `floor` is the least chance that splitting goes to."""

    draws: int
    inner: int = 16
    floor: float = 1
    repeats: int = REPEATS


def device_context(device: torch.device) -> AbstractContextManager[Any]:
    return nullcontext() if device.type == "cpu" else device


class Meter:
    """One goal at one size. `cost` is the effort of one draw."""

    def __init__(
        self, lemma: Lemma, sizes: Sizes, device: torch.device, *, is_forced: bool = False
    ) -> None:
        self.lemma, self.sizes, self.device = lemma, sizes, device
        (self.goal,) = lemma.conclusions
        self._blurs: dict[tuple[Any, ...], Array] = {}  # a tensor counts by its identity
        self.cost = self.kept = self.overhead = math.nan
        with device_context(device):
            self.sampler = Sampler(torch.Generator(device), is_forced=is_forced, is_watching=True)
            tape = Tape()
            objects = {name: tape.input() for name in lemma.unknowns}
            tape.input()  # for the number of repeats
            tape.is_noisy = True
            tensors = Nested(lemma, sizes, tape, objects, self.sampler)
            self._program = tape.program(_sides(tensors, self.goal))
        sampled, sides = tensors.sampled, (self.goal.lhs, self.goal.rhs)
        self._is_random, self._weighed_at = bool(sampled), 0
        self.has_inner_draws = any(sampled.values())
        self.is_linear = all(_is_linear(lemma, side, sampled) for side in sides)
        self.can_split = any(events.event_of(x) or x.op == "quantile" for x in sampled)

    def _given(self, objects: Mapping[str, Tensor], repeats: int) -> list[Tensor]:
        values = (objects[name][None, None].to(self.device) for name in self.lemma.unknowns)
        return [*values, torch.zeros(1, repeats, dtype=torch.float64)]

    @torch.no_grad()
    def weigh(self, objects: Mapping[str, Tensor], inner: int = 16) -> None:
        """Finds what it costs, and how much each further draw adds."""
        if self._weighed_at and (self._weighed_at == inner or not self.has_inner_draws):
            return
        loads = []
        with device_context(self.device):
            for draws in (1, 2):
                self.sampler.restart(0, draws, inner, 1)
                loads.append(self._program.load(*self._given(objects, 1)))
        (work, kept), (more_work, more_kept) = loads
        self.cost, self.kept, self._weighed_at = (
            _WORK * (more_work - work) + 1e-9,
            more_kept - kept + 1,
            inner,
        )
        self.overhead = _OPERATION * (self._program.operations + 40) + _WORK * work
        if not self._is_random:
            self.kept = kept + 1

    @torch.no_grad()
    def measure(self, objects: Mapping[str, Tensor], plan: Plan, seed: int) -> Result:
        """The sides are (repeats, rows, entries). `blur` is what rounding could do to their gap."""
        self.weigh(objects, plan.inner)
        plan = plan if self._is_random else plan._replace(draws=1)
        room = _NUMBERS if self.device.type == "cpu" else batch_numbers(self.device)
        can_be_cut = self.is_linear and plan.floor == 1
        pieces = math.ceil(plan.draws * self.kept / room) if can_be_cut else 1
        pieces = min(pieces, plan.draws)
        draws, count = math.ceil(plan.draws / pieces), plan.repeats * pieces
        if draws * self.kept > _MOST_FOR_A_REPEAT:
            raise TooLargeError
        at_once, sampler = max(1, int(room / (draws * self.kept))), self.sampler
        with device_context(self.device):
            blur = self._blur(objects, min(draws, 8), plan.inner if self.has_inner_draws else 16)
            sampler.restart(seed, draws, plan.inner, plan.floor)
            batches = [min(at_once, count - start) for start in range(0, count, at_once)]
            parts = [
                [x.expand(-1, batch, -1) for x in self._program(*self._given(objects, batch))]
                for batch in batches
            ]
        small, large = (
            torch.cat(side, 1)
            .unflatten(1, (plan.repeats, pieces))
            .mean(2)
            .movedim(1, 0)
            .cpu()
            .numpy()
            for side in zip(*parts, strict=True)
        )
        spreads, total = sampler.spreads.values(), plan.repeats * draws * pieces
        notes = {
            "blur": blur,
            "draws": total,
            "carriers": min([math.inf, *(x.carriers for x in spreads)]),
            "rarest": min(
                [sampler.rarest * total, *(float(x.min()) for x in sampler.hits.values())]
            ),
            "is_heavy": any(x.is_heavy for x in spreads),
            "is_undefined": sampler.is_undefined,
            "level": sampler.level,
            "effort": _WORK * sampler.work
            + _OPERATION * sampler.operations
            + (len(batches) + 4) * self.overhead,
        }
        return {"small": small, "large": large} | {x: np.array(y, float) for x, y in notes.items()}

    def _blur(self, objects: Mapping[str, Tensor], draws: int, inner: int) -> Array:
        if (own := (draws, inner, *objects.values())) not in self._blurs:
            self._blurs[own] = self._measured_blur(objects, draws, inner)
        return self._blurs[own]

    def _measured_blur(self, objects: Mapping[str, Tensor], draws: int, inner: int) -> Array:
        gaps = []
        for noise in (None, torch.Generator(self.device).manual_seed(0)):
            self.sampler.restart(0, draws, inner, 1)
            small, large = self._program(*self._given(objects, 1), noise=noise)
            gaps.append(small - large)
        change = (gaps[0] - gaps[1]).abs().nan_to_num(math.inf).where(gaps[0].isfinite(), 0)
        blur: Array = change[:, 0].cpu().numpy()
        return blur


@dataclass(frozen=True, eq=False)
class Draws:
    """The experiment."""

    meter: Meter
    objects: Mapping[str, Tensor]
    plan: Plan
    seed: int

    def run(self, runner: Any) -> Result:
        return self.meter.measure(self.objects, self.plan, self.seed)


def _sides(tensors: Nested, goal: Relation) -> list[Slot]:
    """Each is (rows, repeats, entries). A comparison that a condition leaves out is 0 against 0."""
    tape, rows = tensors.tape, tensors.rows(goal.ranges)
    if not len(rows):
        return [tape.constant(torch.zeros(1, 1, 1, dtype=torch.float64))] * 2
    small, large = (tensors.spread(tensors.slot(x, rows), rows) for x in (goal.lhs, goal.rhs))
    if goal.relation == "<<":
        least = tape.add(lambda x, y: kernels.least_eigenvalue(y - x), small, large, weight=60)
        large = tape.add(lambda *x: torch.maximum(*map(kernels.norm, x)), small, large)
        small = tape.add(torch.sub, large, least)
    kept = tape.constant(1.0) if rows.kept is None else rows.kept

    def entries(side: Tensor, is_kept: Tensor) -> Tensor:
        side = side.where(padded(is_kept, side.ndim - 2) > 0, 0).reshape(
            len(side), -1, side[0, 0].numel()
        )
        step = math.ceil(side.shape[2] / _MOST_ENTRIES)
        return side[..., :: step + (step > 1 and step % 2 == 0)]

    return [tape.add(entries, side, kept, is_exact=True) for side in (small, large)]


def _is_linear(lemma: Lemma, term: Term, sampled: Collection[Term]) -> bool:
    """In the means of its draws, so that an estimate from few of them has no bias."""

    def has_one(part: Term) -> bool:
        return any(x in sampled for x in lemma.parts(part))

    if not has_one(term := term.meaning):
        return True
    moving = [part for part in term.children if has_one(part)]
    if term.op == "expect":
        laws = (x for name in averaged(lemma, term) for x in lemma.behind(name))
        return not (term.args[1:] or moving or any(map(has_one, laws)))
    is_scaled = len(moving) == 1 and (term.op in ("times", "matmul") or moving[0] is term.args[0])
    is_kept = term.op in ("times", "matmul", "divide", "entry", "transpose")
    is_kept |= term.op == "over" and term.data in ("sum", "mean")
    is_a_sum = term.op == "add" or (is_kept and is_scaled)
    return is_a_sum and all(_is_linear(lemma, part, sampled) for part in moving)
