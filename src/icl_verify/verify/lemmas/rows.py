"""Holds a lemma against the rows of an experiment, each of which gives its objects a value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from flint import ctx
from scipy import stats

from icl_verify.errors import InputError
from icl_verify.theory.objects.terms import Lemma, Relation
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.terms import written
from icl_verify.verify.lemmas.evaluation import in_closed_form
from icl_verify.verify.lemmas.numbers.enclosures import BITS
from icl_verify.verify.lemmas.numbers.entries import UndefinedError, UnsureError
from icl_verify.verify.lemmas.row_values import ROUNDING, Group, excess, grouped, sides
from icl_verify.verify.measured.estimates import Array
from icl_verify.verify.results.finding import Finding, Method, Verdict
from icl_verify.verify.results.rules import FEWEST_REPEATS, Trial, doubt, error_budget, excused

_MORE_SEEDS = "use more seeds, or none if the rows are exact"


class _Setting(NamedTuple):
    """Its repeats are along the first axis, and each comparison along the second."""

    name: str
    excess: Array  # of the side that should be smaller
    scale: Array  # of the larger side, for each comparison
    is_noisy: bool


def row_findings(
    statement: Statement, lemma: Lemma, rows: Sequence[Mapping[str, Any]]
) -> list[Finding | Trial | Method]:
    lemma, found = in_closed_form(lemma), list[Finding | Trial | Method]()
    tolerance = max(lemma.tolerance, ROUNDING)
    try:
        with ctx.workprec(BITS), np.errstate(all="ignore"):
            groups = grouped(lemma, rows)
            for part, claim in zip(statement.claims, lemma.conclusions, strict=True):
                settings = [x for own in groups if (x := _compared(claim.upward, own, tolerance))]
                test = _test(part, claim.upward.relation, settings, tolerance)
                has_a_rank = any(term.is_call("rank") for term in lemma.parts(*claim.terms))
                found.append(excused(test, "rounding can change a rank") if has_a_rank else test)
    except UndefinedError as error:
        reason = f"it is undefined at a row inside the hypotheses: {error}"
    except UnsureError:
        reason = "a side has no exact form at some row; let the experiment measure that part"
    else:
        inside = sum(len(group.repeats) for group in groups)
        return [*found, Method("", f"{inside} of the {len(rows)} rows meet the hypotheses.")]
    return [doubt(reason, name=part, part=part) for part in statement.claims]


def _compared(relation: Relation, group: Group, tolerance: float) -> _Setting | None:
    """None if there is nothing to compare."""
    if not group.lemma.reached(*relation.terms) & group.lemma.measured:  # so it cannot vary
        group = replace(group, is_noisy=False, repeats=group.repeats[:1])
    pairs = [list(sides(relation, entries)) for entries in group.repeats]
    if len(set(map(len, pairs))) > 1 or len({x.shape for own in pairs for x, _ in own[:1]}) > 1:
        raise InputError(f"The sides of {written(relation)} change size among repeats. Fix them.")
    if not pairs[0]:
        return None
    has_a_zero = any(x.value == 0 or x.meaning.is_call("zeros") for x in relation.terms[:2])
    # In an equation with 0, a share of the other side would be no room at all.
    is_absolute = has_a_zero and relation.relation == "=="
    sizes = [
        np.full(len(excess(relation, *same[0])), np.abs(np.mean(same, 0)).max())
        for same in zip(*pairs, strict=True)
    ]
    scale = np.ones(sum(map(len, sizes))) if is_absolute else np.hstack(sizes) + 1e-300
    gaps = np.stack([np.hstack([excess(relation, *pair) for pair in own]) for own in pairs])
    breach = np.abs(gaps) if relation.relation == "==" else gaps
    if not group.is_noisy and (breach > tolerance * scale).any():
        shaken = np.hstack([excess(relation, *pair) for pair in sides(relation, group.shaken())])
        gaps = np.where(np.abs(gaps) <= 10 * np.abs(shaken - gaps).max(), 0, gaps)
    return _Setting(group.name, gaps, scale, group.is_noisy)


def _test(part: str, sign: str, settings: Sequence[_Setting], tolerance: float) -> Finding | Trial:
    def finding(detail: str, verdict: Verdict = Verdict.INCONCLUSIVE) -> Finding:
        return replace(doubt(detail, name=part, part=part), verdict=verdict)

    if not settings:
        return finding("no row is inside the hypotheses and has sides to compare; check them")
    if odd := [x for x in settings if not np.isfinite(x.excess).all()]:
        return finding(f"a side overflows at {odd[0].name}")
    # A strict inequality has to be seen to hold. Any other may be off by the tolerance.
    allowed = 0 if sign == "<" else tolerance
    count = sum(x.excess.shape[1] for x in settings) * (1 + (sign == "=="))
    shares, p_values, ceilings = zip(*(_bounds(x, sign, tolerance) for x in settings), strict=True)
    worst = min(range(len(settings)), key=lambda place: (p_values[place], -shares[place]))
    gap = "the sides differ" if sign == "==" else "the smaller side is above the larger"
    refuted = f"at {settings[worst].name}, {gap} by {_share(shares[worst])} of their size"
    scope = f"{len(settings)} setting{'s' * (len(settings) > 1)}"
    if max(ceilings) < allowed:
        nearest = max(shares)
        held = f"; at worst {gap} by {_share(nearest)} of their size" if nearest > 0 else ""
        held = f"it holds at {scope}, to within {_share(allowed)}{held}" if allowed else held
        otherwise = finding(held or f"it holds at {scope}", Verdict.PASS)
    else:
        name = settings[int(np.argmax(ceilings))].name
        remedy = "the sides are too close to put in order" if sign == "<" else _MORE_SEEDS
        otherwise = finding(f"a breach at {name} is neither shown nor ruled out; {remedy}")
    return Trial(min(1, count * p_values[worst]), finding(refuted, Verdict.FAIL), otherwise)


def _bounds(setting: _Setting, sign: str, tolerance: float) -> tuple[float, float, float]:
    """Its largest breach; the p-value of one beyond the tolerance; and the most that it may be."""
    shares, repeats = setting.excess / setting.scale, len(setting.excess)
    mean = np.abs(shares.mean(0)) if sign == "==" else shares.mean(0)
    beyond = mean - tolerance
    if not setting.is_noisy:
        return float(mean.max()), float(beyond.max() <= 0), float(mean.max())
    if repeats < FEWEST_REPEATS:
        return float(mean.max()), 1, np.inf
    error, law = shares.std(0, ddof=1) / np.sqrt(repeats), stats.t(repeats - 1)
    # Repeats that never vary may all have missed a rare value.
    p_values = np.where(error > ROUNDING, law.sf(beyond / error), 1)
    ceiling = mean + law.isf(error_budget()) * error
    return float(mean.max()), float(p_values.min()), float(ceiling.max())


def _share(value: float) -> str:
    return f"{value:.1%}" if 0.001 <= value < 100 else f"{value:.1e}"
