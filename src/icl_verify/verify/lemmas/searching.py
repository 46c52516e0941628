"""The search of a lemma: each conclusion is judged by the strongest method that settles it."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np
import torch

from icl_verify.processes.tuning import seldom_collecting
from icl_verify.simulate.execution.conditions import standard_conditions
from icl_verify.theory.objects.terms import Lemma
from icl_verify.verify.check import Setup
from icl_verify.verify.exact.solver import internal_error
from icl_verify.verify.lemmas import methods
from icl_verify.verify.lemmas.goals import as_an_order, near_the_limits, with_values
from icl_verify.verify.lemmas.hunt import Track
from icl_verify.verify.lemmas.lowering.cases import Case, cases_of, parts_of
from icl_verify.verify.lemmas.lowering.constants import with_a_factor
from icl_verify.verify.lemmas.outcome import Item, Outcome, Search
from icl_verify.verify.lemmas.search.ascent import Effort, OutOfTimeError
from icl_verify.verify.lemmas.search.ladder import largest_literal
from icl_verify.verify.results.finding import Finding, Method, Role, Verdict
from icl_verify.verify.results.rules import (
    ERROR_BUDGET,
    Trial,
    amend,
    decide,
    doubt,
    settle,
    spending,
)
from icl_verify.verify.steps import with_its_repeatability

_TRIED = [Fraction(x) for x in ("1", "2", "1/2", "4", "1/4", "10", "1/10", "100", "1/100")]
_BESIDE_A_RATE = [Fraction(x) for x in ("2", "1/4", "10")]
_TRIED_ON_CHANCES = [Fraction(x) for x in ("1", "4", "1/4", "16", "1/16", "64", "1/64")]
_MOST_RATES = 3  # that are judged, each with other values for the other constants
_RECEDING = 32
_FLOORS = (16, 64, 256)  # powers of a tenth
_Found = list[Item]


def carry_out(search: Search, track: Track = Setup.track) -> tuple[tuple[list[_Found], str], bool]:
    """What is found and on which device, and whether the same search would always find that."""
    lemma, seed, device, time_limit, effort, budget = search
    setup = Setup(seed=seed, device=device, time_limit=time_limit, effort=effort, track=track)
    with spending(budget / ERROR_BUDGET), seldom_collecting():
        return with_its_repeatability(lambda: (findings_on(lemma, setup), setup.device_used))


def findings_on(lemma: Lemma, setup: Setup) -> list[_Found]:
    """For each conclusion, or else once for them all."""
    with standard_conditions(1, torch.device("cpu")), np.errstate(all="ignore"):
        if lemma.limits:
            lemma = near_the_limits(lemma, largest_literal(lemma))
        try:
            return _with_exists(lemma, setup) if lemma.exists else _each(lemma, setup)
        except OutOfTimeError:
            return [[doubt("the search was stopped by the clock; raise --time-limit")]]
        except Exception as error:
            return [[internal_error(error, "the search")]]


def _each(lemma: Lemma, setup: Setup) -> list[_Found]:
    return [list(_conclusion(cases, setup)) for cases in cases_of(lemma)]


def _conclusion(cases: list[Case], setup: Setup) -> Iterator[Item]:
    for case in cases:
        outcome = methods.settled(case, setup)
        yield from _with_its_families(case, outcome)
        if outcome.first.verdict is Verdict.FAIL:
            return


def _with_its_families(case: Case, outcome: Outcome) -> _Found:
    first, *rest = outcome.found
    case = case.rival[0] if case.rival and outcome.is_of_a_rival else case
    if case.families and isinstance(first, Finding) and first.verdict is Verdict.PASS:
        kinds = " and ".join(dict.fromkeys(family.name for family in case.families))
        first = replace(first, detail=f"among {kinds}, {first.detail}")
    return [first, *rest, *(Method(family.subject, family.words) for family in case.families)]


def _verdict(found: list[_Found]) -> Verdict:
    return decide(settle([x for items in found for x in items if isinstance(x, Finding | Trial)]))[
        0
    ]


def _led_by(items: _Found, words: Mapping[Verdict, str]) -> _Found:
    def led(finding: Finding) -> Finding:
        lead = (
            words.get(finding.verdict, "")
            if finding.verdict and finding.role is Role.DECIDING
            else ""
        )
        return replace(finding, detail=lead + finding.detail)

    return [amend(x, led) if isinstance(x, Finding | Trial) else x for x in items]


def _listed(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def _serving(values: Mapping[str, object]) -> dict[Verdict, str]:
    return {Verdict.PASS: f"{_listed(values)} serves: "}


def _with_exists(lemma: Lemma, setup: Setup) -> list[_Found]:
    if not lemma.exists[1:]:
        return _as_a_rate(lemma, setup, {}) or _by_trial(lemma, setup)
    attempts = 0
    for value, name in itertools.product(_BESIDE_A_RATE if lemma.randoms else (), lemma.exists):
        others = {other: value for other in lemma.exists if other != name}
        if attempts < _MOST_RATES and (
            found := _as_a_rate(with_values(lemma, others), setup, others)
        ):
            attempts += 1
            if _verdict(found) is Verdict.PASS:
                return found
    return _unserved(lemma) if attempts else _by_trial(lemma, setup)


def _as_a_rate(lemma: Lemma, setup: Setup, others: Mapping[str, Fraction]) -> list[_Found] | None:
    if not (order := as_an_order(lemma) or as_an_order(with_a_factor(lemma))):
        return None
    (name,), (scaled, power) = lemma.exists, order
    ((case, *_),) = cases_of(scaled)
    outcome, words = methods.settled(case, setup), {Verdict.FAIL: f"with {name} taken out, "}
    parts = parts_of(case.exact)
    if outcome.first.verdict is Verdict.PASS and any(x.is_call("over_log") for x in parts):
        has_a_closed_form = not any(part.op == "expect" for part in parts) or case.rival
        outcome = _short_of_an_underflow(lemma, setup, outcome) if has_a_closed_form else outcome
    if outcome.first.verdict is Verdict.PASS:
        value = _roomy(max(outcome.constant, 1e-3) ** float(1 / power), is_up=power > 0)
        words |= _serving({**others, name: f"{value:g}"})
    return [_led_by(_with_its_families(case, outcome), words)]


def _short_of_an_underflow(lemma: Lemma, setup: Setup, outcome: Outcome) -> Outcome:
    """A tail ends at 1e-300 in floats, and there any ratio levels off. So it is cut off sooner."""
    needed = []
    for floor in _FLOORS:
        order = as_an_order(with_a_factor(lemma, floor))
        assert order
        ((case, *_),) = cases_of(order[0])
        brief = replace(setup, effort=setup.effort / 3)
        needed.append(methods.settled(case.rival[0] if case.rival else case, brief).constant)
    first, second, third = needed
    if not third > 1.25 * second:
        return outcome
    figures = ", ".join(f"{x:.3g} down to 1e-{y}" for x, y in zip(needed, _FLOORS, strict=True))
    found = doubt(f"the constant that is needed rises as the chance falls: {figures}")
    is_steady = min(third / second, second / first) > 1.5
    return Outcome([replace(found, verdict=Verdict.FAIL) if is_steady else found])


def _roomy(value: float, *, is_up: bool) -> float:
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return unit * (math.ceil(1.05 * value / unit) if is_up else math.floor(0.95 * value / unit))


def _by_trial(lemma: Lemma, setup: Setup) -> list[_Found]:
    """A constant that is no plain factor is given a few values in turn. That cannot refute it."""
    if lemma.randoms:
        return _by_trial_on_chances(lemma, setup)
    effort, judged = Effort(setup.time_limit, setup.effort), 0
    for values in _choices(lemma, _TRIED):
        fixed = with_values(lemma, values)
        if effort.spent > 8 * effort.scale or judged == 2:
            break
        cases = (case for own in cases_of(fixed) for case in own)
        if any(methods.hunt_for(case.exact, setup, effort).breaks_at_once() for case in cases):
            continue
        found, judged = _each(fixed, setup), judged + 1
        if _verdict(found) is Verdict.PASS:
            return [_led_by(items, _serving(values)) for items in found]
        effort.began = Effort().began
    return _unserved(lemma)


def _choices(lemma: Lemma, tried: list[Fraction]) -> Iterator[dict[str, Fraction]]:
    choices = itertools.product(range(len(tried)), repeat=min(len(lemma.exists), 4))
    for choice in sorted(choices, key=max):
        yield dict(zip(lemma.exists, itertools.cycle(tried[place] for place in choice)))


def _by_trial_on_chances(lemma: Lemma, setup: Setup) -> list[_Found]:
    """A more generous value may only have moved the breach beyond the reach of the draws.

    So the breaches of the values before it have to lie far inside that reach.
    """
    farthest, name, undecided = 0, "", 0
    for values in itertools.islice(_choices(lemma, _TRIED_ON_CHANCES), 12):
        found, outcomes = list[_Found](), list[Outcome]()
        for cases in cases_of(with_values(lemma, values)):
            outcomes += (own := [methods.settled(case, setup) for case in cases])
            found.append(
                [x for pair in zip(cases, own, strict=True) for x in _with_its_families(*pair)]
            )
        if (verdict := _verdict(found)) is Verdict.PASS:
            reach = min(max((x[name] for x in y.sizes), default=0) for y in outcomes) if name else 0
            if reach < _RECEDING * farthest:
                reason = f"but with other values it broke at {name} = {farthest:,}, and may again"
                return [
                    [doubt(f"nothing that was tried breaks it with {_listed(values)}, {reason}")]
                ]
            return [_led_by(items, _serving(values)) for items in found]
        broken = (x for y in outcomes if y.first.verdict is Verdict.FAIL for x in y.sizes)
        farthest, name = max(
            [(farthest, name), *((y, x) for own in broken for x, y in own.items())]
        )
        if (undecided := undecided + (verdict is Verdict.INCONCLUSIVE)) == 3:
            break
    return _unserved(lemma)


def _unserved(lemma: Lemma) -> list[_Found]:
    return [[doubt(f"no value that was tried for {' and '.join(lemma.exists)} serves; state one")]]
