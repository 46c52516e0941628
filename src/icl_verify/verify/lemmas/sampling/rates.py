"""Settles a sampled goal that hides a constant: the worst ratio has to level off on every path."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from icl_verify.theory.objects.degrees import signed_terms
from icl_verify.theory.objects.terms import Term
from icl_verify.theory.typeset.terms import written
from icl_verify.verify.lemmas import wording
from icl_verify.verify.lemmas.outcome import Found
from icl_verify.verify.lemmas.sampling.explicit import why_no_mean, why_nothing
from icl_verify.verify.lemmas.sampling.growth import MARGIN
from icl_verify.verify.lemmas.sampling.paths import Atlas
from icl_verify.verify.lemmas.sampling.ratios import Path, Ratio
from icl_verify.verify.lemmas.sampling.readings import Gauge
from icl_verify.verify.lemmas.sampling.settings import Scout
from icl_verify.verify.lemmas.search import starts
from icl_verify.verify.lemmas.search.climber import key
from icl_verify.verify.lemmas.search.ladder import volume
from icl_verify.verify.measured.scaling import Rate, rate_trial
from icl_verify.verify.results.finding import Basis, Exponent, Finding, Role, Verdict
from icl_verify.verify.results.rules import Trial, doubt

_TOUR, _FURTHER = 9.0, 14.0  # of effort
_SHOWN = 4


class Rates:
    """`constant` served at every setting."""

    def __init__(self, scout: Scout, gauge: Gauge) -> None:
        self._scout, self._gauge, self._lemma = scout, gauge, scout.lemma
        self._atlas = Atlas(scout, gauge)
        self.constant = math.nan

    @property
    def _at_sizes(self) -> list[Ratio]:
        return [ratio for own in self._atlas.at_sizes.values() for ratio in own]

    def settled(self) -> Found:
        effort = self._scout.effort
        for slope in self._scout.tour(_TOUR, self._gauge.costs, self._gauge.setup.track):
            self._atlas.visit(slope)
        if not any(ratio.reading for ratio in self._at_sizes):
            return [doubt(why_nothing(self._scout))]
        paths = list(self._atlas.along_sizes())
        paths += [] if self._failure(paths) else self._atlas.along_numbers()
        start, open_ones = effort.spent, dict(enumerate(paths))
        while (share := (effort.spent - start) / (_FURTHER * effort.scale)) < 1:
            noisy = [at for at, path in open_ones.items() if path.wants_draws(share < 0.25)]
            if not noisy or self._failure(paths):
                break
            at = min(noisy, key=lambda at: sum(x.effort for _, x in paths[at].worst[-5:]))
            if not paths[at].sharpen():
                del open_ones[at]
        return self._failure(paths) or self._unrefuted(paths)

    def _failure(self, paths: Sequence[Path]) -> Found:
        for path in paths:
            if (found := path.growth).kind != "rising" or path.worst[-1][0] < path.knee:
                continue
            # A ratio that rises only toward what other settings have reached shows nothing.
            end = path.worst[-1][1]
            rivals = [
                x.value
                for x in self._at_sizes
                if x.is_usable and x.setting.group == end.setting.group
                if volume(x.setting.sizes)
                <= volume(end.setting.sizes) / (8 if path.kind in ("size", "aside") else 1)
            ]
            if end.value > (1 if path.kind in ("size", "aside") else 1.5) * max(rivals, default=0):
                failure = _finding(path, Verdict.FAIL, "rises steadily")
                unsure = replace(failure, verdict=Verdict.INCONCLUSIVE)
                failure = replace(failure, detail=f"{failure.detail}, so no constant serves")
                return [Trial(min(1, 10 * len(paths) * found.p_value), failure, unsure)]
        return []

    def _unrefuted(self, paths: Sequence[Path]) -> Found:
        on_paths = (ratio for path in paths for own in path.ratios for ratio in own)
        ratios = list(dict.fromkeys([*self._at_sizes, *on_paths]))
        if reason := next(filter(None, map(_why_no_pass, ratios)), ""):
            return [doubt(reason)]
        if not (usable := [ratio for ratio in ratios if ratio.is_usable]):
            return [doubt("no setting could be measured well enough; raise --time-limit")]
        top = max(ratio.value for ratio in usable)
        for path in paths:
            if not path.worst:
                return [doubt(f"nothing could be measured {path.how}; raise --time-limit")]
            # Far below the worst ratio, the course of a path that is aside no longer matters.
            is_low = path.worst[-1][1].value < top / 4 and not path.growth.exponent > 0.25
            is_below = path.growth.kind == "slowing" and path.growth.exponent < MARGIN
            is_below = is_below and path.worst[-1][1].value < top / 1.2
            if not (path.is_level or is_below or (is_low and path.kind != "size")):
                found = _finding(path, Verdict.INCONCLUSIVE, "has not levelled off")
                return [replace(found, detail=f"{found.detail}; raise --time-limit")]
        if lacking := self._untested_term(usable):
            return [doubt(f"no path isolates the term {written(lacking)} of the bound")]
        self.constant = 1.15 * max(ratio.value + 2 * ratio.error for ratio in usable)
        detail = (
            f"the ratio of the sides levels off on {len(paths)} paths, and is at most {top:.3g}"
        )
        detail += wording.coverage_of([ratio.setting.sizes for ratio in usable])
        detail += wording.followed(self._scout)
        if levels := [ratio.level for ratio in usable if ratio.level]:
            detail += f"; the smallest chance that was reached is {min(levels):.2g}"
        shown = sorted(paths, key=lambda x: -x.worst[-1][1].value * (1 + (x.kind != "number")))
        context = (_finding(path, Verdict.PASS, "levels off") for path in shown[:_SHOWN])
        found = Finding(name="", verdict=Verdict.PASS, basis=Basis.MEASURED, detail=detail)
        return [found, *(replace(finding, role=Role.CONTEXT) for finding in context)]

    def _untested_term(self, usable: Sequence[Ratio]) -> Term | None:
        """One that outweighs the others somewhere, but at no setting that was measured."""
        goal = self._scout.goal
        if goal.ranges or len(terms := _summands(goal.rhs)) < 2:
            return None
        measured, anywhere = np.zeros((2, len(terms)))
        for sizes, slope in self._atlas.slopes.items():
            if not (program := self._scout.exactly(slope, *terms)):
                return None
            wild = starts.fresh(slope.chart, 12, slope.random, 10)
            own = [(measured, x.setting.point) for x in usable if key(x.setting.sizes) == sizes]
            for shares, points in [(anywhere, wild._replace(free=2 * wild.free)), *own]:
                values = torch.cat(torch.broadcast_tensors(*program(*points))).abs()
                found = (values / values.sum(0)).nan_to_num(0) * slope.landscape.is_inside(*points)
                np.maximum(shares, found.amax(1).numpy(), out=shares)
        lacking = (anywhere > 0.9) & (measured < 0.5)
        return terms[int(lacking.argmax())] if lacking.any() else None


def _why_no_pass(ratio: Ratio) -> str:
    while ratio.reading and ratio.reading.note("is_heavy") and ratio.effort < 0.1 and ratio.read():
        pass
    if not (reading := ratio.reading):
        return ""
    small, large = np.broadcast_arrays(reading.small, reading.large)
    if ((large.max(0) <= 0) & ((small - large).min(0) > 1e-6)).any():
        return f"the bound is not positive at {ratio.setting.text}; add a hypothesis"
    return "" if ratio.is_usable else why_no_mean(reading)


def _finding(path: Path, verdict: Verdict, words: str) -> Finding:
    (first, start), (last, end) = path.worst[-5:][0], path.worst[-1]
    ends = (
        f"{x.value:.3g} where {path.variable} is {y:,.3g}" for x, y in ((start, first), (end, last))
    )
    if path.kind in ("size", "aside"):
        ends = (f"{x.value:.3g} at {wording.sizes_text(x.setting.sizes)}" for x in (start, end))
    return Finding(
        name=f"{path.variable}, {path.how}",
        verdict=verdict,
        basis=Basis.MEASURED,
        detail=f"the ratio of the sides {words} {path.how}, from {' to '.join(ends)}",
        evidence=_exponent(path),
    )


def _exponent(path: Path) -> Exponent | None:
    """The fit and the points to plot, as the judge makes them for any rate."""
    places, bounds, columns = [], [], []
    for place, ratio in path.worst[-7:]:
        if ratio.reading and ratio.repeats is not None:
            places.append(place)
            bounds.append(float(np.abs(ratio.reading.large).mean()))
            columns.append(bounds[-1] * ratio.repeats.reshape(8, -1).mean(1))
    test = rate_trial(
        places, np.stack(columns, 1), bounds, Rate(variable=path.variable, margin=MARGIN)
    )
    evidence = (test.otherwise if isinstance(test, Trial) else test).evidence
    return evidence if isinstance(evidence, Exponent) and evidence.points else None


def _summands(term: Term) -> list[Term]:
    """The terms of a bound, less any factor that they share."""
    term = term.meaning
    if term.op in ("times", "divide"):
        return max((_summands(part) for part in term.args[: 1 + (term.op == "times")]), key=len)
    return [part for _, part in signed_terms(term)]
