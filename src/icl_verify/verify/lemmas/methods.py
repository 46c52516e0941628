"""Settles one case by the strongest method that applies: exactly, or else by sampling."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from icl_verify.theory.objects.dependence import AVERAGES, averaged
from icl_verify.theory.objects.terms import Lemma
from icl_verify.verify.check import Setup
from icl_verify.verify.lemmas import explicit, orders, proofs
from icl_verify.verify.lemmas.hunt import Hunt
from icl_verify.verify.lemmas.lowering.cases import Case, parts_of
from icl_verify.verify.lemmas.numbers.outcomes import can_be_listed
from icl_verify.verify.lemmas.outcome import Outcome
from icl_verify.verify.lemmas.sampling.explicit import Sampled
from icl_verify.verify.lemmas.sampling.rates import Rates
from icl_verify.verify.lemmas.sampling.readings import Gauge
from icl_verify.verify.lemmas.sampling.settings import Scout
from icl_verify.verify.lemmas.search.ascent import Effort, OutOfTimeError
from icl_verify.verify.results.finding import Basis, Finding, Role, Table, Verdict, Witness
from icl_verify.verify.results.rules import Trial, amend, doubt, excused, without_a_pass

_FAR_ENOUGH = 64  # an exact search that gets this far in every size leaves nothing to sampling
# One that gets this far can pass a goal that sampling cannot settle. A false equation shows sooner.
_ALONE, _ALONE_IF_EQUAL = 6, 3


def hunt_for(lemma: Lemma, setup: Setup, effort: Effort | None = None) -> Hunt:
    effort = effort or Effort(setup.time_limit, setup.effort)
    return Hunt(lemma, lemma.conclusions[0], effort, setup.seed, setup.track, _pinned(lemma))


def _pinned(lemma: Lemma) -> frozenset[str]:
    return lemma.constants if lemma.conclusions[0].relation == "<~" else frozenset()


def settled(case: Case, setup: Setup) -> Outcome:
    outcome = _within_its_limits(case, setup)
    if case.rival and outcome.first.verdict is not Verdict.FAIL:
        is_a_rate = case.exact.conclusions[0].relation == "<~"
        (rival, law), brief = case.rival, replace(setup, effort=setup.effort / 3)
        with suppress(OutOfTimeError):
            other = _within_its_limits(rival, brief)
            if other.first.verdict is Verdict.FAIL or (other.is_suspect and is_a_rate):
                first, *rest = other.found
                assert not isinstance(first, Table)
                led = amend(first, lambda x: replace(x, detail=f"with {law}, {x.detail}"))
                return other._replace(found=[led, *rest], is_of_a_rival=True)
    return outcome


def _within_its_limits(case: Case, setup: Setup) -> Outcome:
    outcome = _by_any_method(case, setup)
    first, is_a_rate = outcome.first, case.exact.conclusions[0].relation == "<~"
    if case.exact.limits and not is_a_rate and first.verdict is Verdict.FAIL:
        remedy = "but only its limit is claimed, so say in where from when it holds"
        return Outcome([doubt(f"{first.detail}; {remedy}")])
    if first.basis is not Basis.MEASURED:
        return outcome

    def limited(test: Finding | Trial) -> Finding | Trial:
        test = without_a_pass(test, case.no_pass) if case.no_pass else test
        return excused(test, case.no_fail) if case.no_fail else test

    return outcome._replace(
        found=[x if isinstance(x, Table) else limited(x) for x in outcome.found]
    )


def _by_any_method(case: Case, setup: Setup) -> Outcome:
    lemma, parts = case.exact, parts_of(case.exact)
    is_random = any(part.op in AVERAGES for part in parts_of(case.sampled))
    if is_random and lemma.is_sampled:
        return _by_sampling(case, setup, is_forced=True)
    averages = [part for part in parts if part.op in AVERAGES]
    needs_an_ascent = any(x.op == "extremum" and x.ranges[0].low.shape for x in parts)
    if needs_an_ascent or not all(can_be_listed(lemma, x) for x in averages):
        return _by_sampling(case, setup)
    hunt = hunt_for(lemma, setup)
    has_many = any(lemma.randoms[x].term.shape for y in averages for x in averaged(lemma, y))
    if has_many and hunt.goal.relation == "<~":  # they have too many outcomes for a rate to show
        early = orders.at_small_sizes(hunt)
        return _of_an_order(early) if early else _by_sampling(case, setup)
    exact = _exactly(case, hunt, setup)
    if not is_random or exact.first.verdict is Verdict.FAIL or hunt.hole:
        return exact
    if exact.first.verdict is Verdict.PASS:
        return _and_beyond(exact, case, hunt, setup) if averages else exact
    sampled = _by_sampling(case, setup)
    is_doubted = exact.is_suspect or (hunt.doubt and not hunt.has_an_integral)
    return exact if is_doubted and sampled.first.verdict is not Verdict.FAIL else sampled


def _and_beyond(exact: Outcome, case: Case, hunt: Hunt, setup: Setup) -> Outcome:
    """Sampling takes over where the outcomes get too many."""
    rungs = [sizes for path in hunt.ladder.paths for sizes in path.rungs]
    short = [
        high
        for name, (_, high) in hunt.covered().items()
        if high < min(_FAR_ENOUGH, max((sizes[name] for sizes in rungs), default=0) / 2)
    ]
    if not short or hunt.goal.relation == "<~":
        return exact
    sampled = _by_sampling(case, setup, after=hunt)
    if sampled.first.verdict is Verdict.PASS:
        detail = f"{exact.first.detail}; beyond that, {sampled.first.detail}"
        return sampled._replace(found=[replace(exact.first, detail=detail), *sampled.found[1:]])
    is_enough = min(short) >= (_ALONE_IF_EQUAL if hunt.goal.relation == "==" else _ALONE)
    if sampled.first.verdict is Verdict.FAIL or sampled.is_suspect or not is_enough:
        return sampled
    aside = replace(sampled.first, name="sampling at larger sizes", role=Role.CONTEXT)
    return exact._replace(found=[*exact.found, aside])


def _of_an_order(outcome: orders.Outcome) -> Outcome:
    finding, table, constant, overflows = outcome
    return Outcome([finding, table] if table else [finding], constant, is_suspect=overflows)


def _exactly(case: Case, hunt: Hunt, setup: Setup) -> Outcome:
    lemma, goal = case.exact, hunt.goal
    if goal.relation == "<~":
        return _of_an_order(orders.settled(hunt, case.is_mirrored))
    finding = explicit.settled(
        hunt,
        case.is_mirrored,
        partial(proofs.for_every_size, lemma, goal, setup) if case.is_whole else None,
        partial(proofs.at_sizes, lemma, goal, setup) if case.is_whole else None,
    )
    sizes = [visit.sizes for visit in hunt.visits.values() if visit.tests]
    if isinstance(finding.evidence, Witness):
        sizes = [{name: finding.evidence.witness[name] for name in lemma.sizes}]
    return Outcome([finding], sizes=sizes)


def _by_sampling(
    case: Case, setup: Setup, *, is_forced: bool = False, after: Hunt | None = None
) -> Outcome:
    lemma, effort = case.sampled, Effort(setup.time_limit, setup.effort)
    (goal,) = lemma.conclusions
    scout = Scout(lemma, goal, effort, setup.seed, _pinned(lemma), is_forced=is_forced)
    gauge = Gauge(lemma, setup, effort, is_forced)
    if goal.relation == "<~":
        rates = Rates(scout, gauge)
        return Outcome(rates.settled(), rates.constant)
    scout.stride = 2
    scout.visits |= {own: x for own, x in after.visits.items() if x.tests} if after else {}
    return Sampled(scout, gauge, case.is_mirrored).settled()
