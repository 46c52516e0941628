"""A claim at one size: how near each point of a batch comes to a breach, beyond its rounding."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from icl_verify.theory.objects import algebra
from icl_verify.theory.objects.degrees import magnitude
from icl_verify.theory.objects.terms import Lemma, Relation, Term
from icl_verify.verify.lemmas.numbers import kernels
from icl_verify.verify.lemmas.numbers.nested import Nested
from icl_verify.verify.lemmas.numbers.sampler import Sampler
from icl_verify.verify.lemmas.numbers.tape import Program, Slot, Tape
from icl_verify.verify.lemmas.numbers.tensors import Tensors

TINY = 1e-250  # near to underflow
_EQUAL = 1e-9  # an equation that the chart did not build in is met to this


class Sides(NamedTuple):
    """Each is (batch, comparisons). `size` is that of the terms, before they cancel."""

    small: Tensor
    large: Tensor
    size: Tensor

    @property
    def gap(self) -> Tensor:
        return self.small - self.large

    def measure(self, is_plain: Tensor | bool = True, is_raw: Tensor | bool = False) -> "Measure":
        """Of the gap, in a way that does not flatten out: half a log ratio, where there is one."""
        with torch.no_grad():
            small, large, size = self.small, self.large, self.size + TINY
            has_ratio, share = (small * large > TINY) & is_plain, (small - large) / size
            is_fixed = (share.abs() > 0.9999) | is_raw | has_ratio
            return Measure(
                torch.where(has_ratio, (small / large).log_() * small.sign() / 2, share),
                torch.where(has_ratio, 2 * small.abs(), size).reciprocal_(),
                torch.where(has_ratio, -2 * large.abs(), -size).reciprocal_(),
                torch.where(is_fixed, 0, -share / size),
            )


class Measure(NamedTuple):
    """With its derivative in each of the three `Sides`."""

    value: Tensor
    by_small: Tensor
    by_large: Tensor
    by_size: Tensor


class Survey(NamedTuple):
    """One value for each point.

    ratio  of the side that should be smaller to the other, less its rounding; -inf if it is no test
    """

    is_inside: Tensor
    ratio: Tensor
    is_breach: Tensor
    is_tie: Tensor
    is_undefined: Tensor
    is_negative: Tensor  # the larger side is

    @property
    def is_test(self) -> Tensor:
        return self.ratio > -math.inf


def _rows(value: Tensor) -> Tensor:
    return value.movedim(1, 0).flatten(1) if value.ndim > 2 else value.T


def _is_zero(term: Term) -> bool:
    return term.value == 0 or term.meaning.is_call("zeros")


def sides_on(tensors: Tensors, relation: Relation, *, is_hypothesis: bool = False) -> list[Slot]:
    """The three slots of `Sides`, for a relation that has its smaller side on the left."""
    tape, rows = tensors.tape, tensors.rows(relation.ranges)
    if not len(rows):
        return [tape.constant(torch.zeros(1, 0, dtype=torch.float64))] * 3
    pair = relation.lhs, relation.rhs
    has_a_zero = any(map(_is_zero, pair))
    sizes = [magnitude(side, deep=has_a_zero and relation.relation != "<<") for side in pair]
    small, large, size = (tensors.slot(x, rows) for x in (*pair, algebra.add(sizes, [1, 1])))
    lone = [x.args[0] for x in sizes if x.is_call("abs")]
    if relation.relation == "<<":
        room = tape.add(torch.sub, large, small)
        least = tape.add(kernels.least_eigenvalue, room, weight=60, count=15)
        size = large = tape.add(kernels.norm, size, is_exact=True)
        small = tape.add(torch.sub, size, least, is_exact=True)
    elif has_a_zero and is_hypothesis and not all(map(_is_zero, lone)):
        size = tape.add(lambda x: x + 1, size, is_exact=True)  # nothing else gives it a scale
    slots = [tensors.spread(slot, rows) for slot in (small, large, size)]
    if rows.kept is not None:  # a comparison that is left out is made to hold
        fillers = (1.0, 1.0 if relation.relation == "==" else 1e9, 1e9)
        slots = [
            tape.add(
                lambda x, kept, y=y: x.where(kernels.padded(kept, x.ndim - 2) > 0, y),
                slot,
                rows.kept,
            )
            for slot, y in zip(slots, fillers, strict=True)
        ]
    return [tape.add(_rows, slot, is_exact=True) for slot in slots]


def _of_kinds(lemma: Lemma, tape: Tape, objects: Mapping[str, Slot]) -> list[Slot]:
    """Whether each semidefinite matrix is one, which a bound on it can undo."""

    def is_semidefinite(matrix: Tensor) -> Tensor:
        matrix = matrix.reshape(1, matrix.shape[1], -1, *matrix.shape[-2:])[0]
        return (kernels.least_eigenvalue(matrix) >= -1e-13 * kernels.norm(matrix)).all(1)

    chosen = (name for name, x in lemma.unknowns.items() if x.kind in ("psd", "pd"))
    return [tape.add(is_semidefinite, objects[name], is_exact=True) for name in chosen]


class Landscape:
    """`goal` has its smaller side on the left. The inputs are those of the tape."""

    def __init__(
        self,
        lemma: Lemma,
        goal: Relation,
        sizes: Mapping[str, int],
        tape: Tape,
        objects: Mapping[str, Slot],
        sampler: Sampler | None = None,
    ) -> None:
        self._is_sampled = sampler is not None
        self.goal, self._tape, self._names = goal, tape, list(objects)
        self.hypotheses = [x.upward for x in lemma.hypotheses if not lemma.is_about_sizes(x)]
        self._objects = tape.program(list(objects.values()))
        kinds = _of_kinds(lemma, tape, objects)
        tape.is_noisy = True
        tensors = Nested(lemma, sizes, tape, objects)
        is_an_equation = goal.relation == "=="
        own = Nested(lemma, sizes, tape, objects, sampler) if sampler or is_an_equation else tensors
        if is_an_equation and not sampler:
            own.by_entry = kernels.BY_ENTRY | kernels.LEAKING
        self._claim = sides_on(own, goal)
        self._assumed = [sides_on(tensors, x, is_hypothesis=True) for x in self.hypotheses]
        self._sides = tape.program(self._claim)
        self._hypotheses = tape.program([*(x for y in self._assumed for x in y), *kinds])
        self.whole = tape.program([*self._claim, *(x for y in self._assumed for x in y), *kinds])

    def program(self, chosen: Sequence[int], *, with_claim: bool) -> Program:
        """It gives the sides of the claim, and then of these hypotheses."""
        slots = [slot for place in chosen for slot in self._assumed[place]]
        return self._tape.program([*self._claim * with_claim, *slots])

    def objects(self, *given: Tensor) -> dict[str, Tensor]:
        with torch.no_grad():
            return {name: x[0] for name, x in zip(self._names, self._objects(*given), strict=True)}

    def met(self, *given: Tensor) -> list[Tensor]:
        """For each hypothesis, at which points."""
        with torch.no_grad():
            return self._met(self._hypotheses(*given))[: len(self.hypotheses)]

    @torch.no_grad()
    def is_inside(self, *given: Tensor) -> Tensor:
        return reduce(
            torch.logical_and, self._met(self._hypotheses(*given)), torch.ones(1, dtype=torch.bool)
        )

    def _met(self, outputs: Sequence[Tensor], *, slack: float = _EQUAL) -> list[Tensor]:
        count, found = 3 * len(self.hypotheses), []
        for hypothesis, sides in zip(self.hypotheses, as_sides(outputs[:count]), strict=True):
            gap, size = sides.gap, sides.size
            if hypothesis.relation == "==":
                found.append((gap.abs() <= slack * size).all(1))
            elif hypothesis.relation == "!=":
                found.append((gap != 0).any(1) if hypothesis.lhs.shape else (gap != 0).all(1))
            else:
                holds = gap < 0 if hypothesis.relation == "<" else gap <= 1e-13 * size
                found.append((holds & gap.isfinite()).all(1))
        return [*found, *outputs[count:]]

    @torch.no_grad()
    def breaks_nearby(self, *given: Tensor) -> Tensor:
        """Which points break the goal clearly, and miss the hypotheses by next to nothing."""
        claim, *hypotheses = as_sides(self.whole(*given)[: 3 + 3 * len(self.hypotheses)])
        gap = claim.gap.abs() if self.goal.relation == "==" else claim.gap
        breaks = (gap > 0.03 * claim.size).any(1)
        for hypothesis, sides in zip(self.hypotheses, hypotheses, strict=True):
            miss = sides.gap.abs() if hypothesis.relation == "==" else sides.gap
            breaks = breaks & ((miss <= 1e-3 * sides.size).all(1) | (hypothesis.relation == "!="))
        return breaks

    @torch.no_grad()
    def survey(
        self,
        given: Sequence[Tensor],
        count: int,
        noise: torch.Generator,
        *,
        slack: float = _EQUAL,
    ) -> Survey:
        outputs = self.whole(*given)
        inside = torch.ones(count, dtype=torch.bool)
        for met in self._met(outputs[3:], slack=slack):
            inside = inside & met
        small, large, size = (x.expand(count, -1) for x in torch.broadcast_tensors(*outputs[:3]))
        if not small.shape[1]:  # nothing is claimed at this size
            small, large, size = (torch.full((count, 1), x, dtype=torch.float64) for x in (0, 1, 1))
            runs = [Sides(small, large, size)]
        elif self._is_sampled:  # it only ranks the points, and fresh draws judge them
            runs = [Sides(small, large, size)]
        else:
            runs = [Sides(*self._sides(*given, noise=noise)) for _ in range(2)]
        gap = small - large
        blur = torch.stack([(run.gap - gap).abs() for run in runs]).amax(0) + 1e-13 * size
        is_sure = (
            gap.isfinite() & ((gap.abs() > 8 * blur) | (blur <= 1e-7 * size)) & inside[:, None]
        )
        if self.goal.relation == "<~":
            wobble = sum((x.small / small - 1).abs() + (x.large / large - 1).abs() for x in runs)
            is_sure = (small + large).isfinite() & inside[:, None]
            has_ratio = is_sure & (large > TINY) & ((wobble < 1e-2) | (small <= 0))
            ratio = (small / large).clamp_min(0).where(has_ratio, -math.inf)
            is_breach = is_sure & (large <= 0) & (small >= 0) & (gap > 8 * blur)
        else:
            gap = gap.abs() if self.goal.relation == "==" else gap
            is_breach = is_sure & (gap > 8 * blur + 1e-11 * size) & (size > TINY)
            scale = small.abs() + large.abs() + TINY
            if _is_zero(self.goal.lhs) or _is_zero(self.goal.rhs):
                # With nothing to measure a gap against, it can still be seen to shrink.
                scale = torch.where(gap < -0.9999 * size, size + 1, size)
            is_sure &= (size > TINY) | bool(self._names)
            share = ((gap - blur) / scale).where(size > TINY, -1).clamp(-1, 1 - 1e-15)
            ratio = ((1 + share) / (1 - share)).where(is_sure, -math.inf)
            if self._is_sampled:  # draws tie only where nothing is left to chance
                ratio = ratio.masked_fill((ratio - 1).abs() < 1e-4, 0.5)
        is_tie = (is_sure & (gap.abs() <= 8 * blur)).any(1)
        is_undefined = inside & ~gap.isfinite().all(1)
        is_negative = (is_sure & (large < -1e-9 * size)).any(1)
        return Survey(inside, ratio.amax(1), is_breach.any(1), is_tie, is_undefined, is_negative)


def as_sides(outputs: Sequence[Tensor]) -> list[Sides]:
    starts = range(0, len(outputs), 3)
    return [Sides(*outputs[start : start + 3]) for start in starts]
