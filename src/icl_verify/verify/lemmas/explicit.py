"""Settles a goal that hides no constant: refutes it, or proves it, or says how hard it looked."""

import math
from collections.abc import Callable
from contextlib import nullcontext

from icl_verify.theory.objects.terms import Lemma, Term
from icl_verify.verify.exact.pointwise import DisagreementError
from icl_verify.verify.lemmas import wording
from icl_verify.verify.lemmas.certify.points import Breach
from icl_verify.verify.lemmas.hunt import Hunt
from icl_verify.verify.lemmas.proofs import Attempt
from icl_verify.verify.lemmas.search.climber import key
from icl_verify.verify.lemmas.search.growth import trend
from icl_verify.verify.lemmas.search.ladder import Path, Sizes, volume
from icl_verify.verify.lemmas.shrinking import shrunk, worst_beyond
from icl_verify.verify.results.finding import Basis, Finding, Mark, Verdict
from icl_verify.verify.results.rules import doubt

# Of effort: at most before a proof is tried, after that, and on a path that is headed for a breach.
_FIRST, _MAIN, _FURTHER = 0.7, 3.6, 9.0
_AGAINST_A_PROOF = 0.8  # in all, and on to the end of that size
_SWEEP = 1.2
_AGAIN = 4.0  # on fresh starts, if the sides meet
_TIGHT = 1e-4
_FEWEST_TESTS = 100
_LEAST_TOP = 4


def settled(
    hunt: Hunt,
    is_mirrored: bool,
    prove: Callable[[], Attempt[Finding | None]] | None,
    prove_at: Callable[[list[Sizes]], Attempt[list[Sizes]]] | None,
) -> Finding:
    effort, start = hunt.effort, hunt.effort.spent

    def spent() -> float:
        return (effort.spent - start) / effort.scale

    def has_a_point() -> bool:
        return any(visit.inside for visit in hunt.visits.values())

    breach = hunt.climb(_FIRST, is_enough=lambda: spent() > _FIRST / 3 and has_a_point())
    if prove and has_a_point() and not (breach or hunt.hole):
        with prove() as attempt:
            breach = hunt.climb(
                _FIRST + _MAIN - min(spent(), _FIRST),
                is_enough=lambda: spent() > _AGAINST_A_PROOF and attempt.has_succeeded,
            )
            refutation = breach and _refuted(hunt, breach, is_mirrored)
            proof = attempt.result() if attempt.has_begun or not breach else None
        if proof and refutation:
            raise DisagreementError("It was proved, and yet a search breaks it.")
        if proof and hunt.hole:
            return wording.undefined(hunt.hole)
        if found := proof or refutation:
            return found
    elif breach := breach or hunt.climb(_FIRST + _MAIN - min(spent(), _FIRST)):
        return _refuted(hunt, breach, is_mirrored)
    smallest = sorted((x.sizes for x in hunt.visits.values() if x.tests), key=volume)[:4]
    is_due = hunt.lemma.sizes and hunt.lemma.unknowns and smallest and not hunt.hole
    with prove_at(smallest) if prove_at and is_due else nullcontext() as at_sizes:
        breach = _further(hunt)
        proved = at_sizes.result() if at_sizes else []
    if breach:
        return _refuted(hunt, breach, is_mirrored)
    return obstacle(hunt) or _unrefuted(hunt, proved)


def _further(hunt: Hunt) -> Breach | None:
    breach = hunt.sweep(_SWEEP) if hunt.visits else None
    breach = breach or hunt.far_out()
    is_near = any(x.ratio > 0.98 and x.numbers > 8 for x in hunt.visits.values())
    if not (breach or hunt.hole) and _rising(hunt, 1):
        for _ in range(3):
            if not breach and (paths := _rising(hunt, 1)):
                breach = hunt.climb(_FURTHER / 3, paths)
    elif not (breach or hunt.hole) and is_near and hunt.goal.relation != "==":
        breach = hunt.restart(_AGAIN)
    return breach


def obstacle(hunt: Hunt) -> Finding | None:
    """Why a search that found no breach shows nothing."""
    visits = hunt.visits.values()
    if hunt.hole:
        return wording.undefined(hunt.hole)
    if hunt.fault:
        return doubt(f"{hunt.fault}; check its ranges")
    if not visits and hunt.skipped:
        return doubt("it is too large to search, even at its smallest; shorten its ranges")
    if not any(visit.inside for visit in visits):
        return doubt("no point was found that satisfies the hypotheses; check them")
    if hunt.doubt:
        return doubt(hunt.doubt)
    if (tests := sum(x.tests for x in visits)) < (_FEWEST_TESTS if hunt.lemma.unknowns else 1):
        return doubt(f"it could be tested at only {tests} points inside the hypotheses; widen them")
    if hunt.ladder.is_complete:
        missed = [x for x in hunt.ladder.small if key(x) not in hunt.visits]
        return (
            doubt(f"the search did not reach {wording.sizes_text(missed[0])}") if missed else None
        )
    least_top = 2 if hunt.lemma.randoms else _LEAST_TOP  # sampling goes on from there
    for name, (low, high) in hunt.covered().items():
        allowed = max((x[name] for path in hunt.ladder.paths for x in path.rungs), default=0)
        if high < min(allowed, max(least_top, 2 * low)) and name not in hunt.pinned:
            return doubt(f"it could be tested only up to {name} = {high}; raise --time-limit")
    return None


def _rising(hunt: Hunt, leniency: float) -> list[Path]:
    """The paths on which the worst ratio is headed past 1."""
    found = []
    for path in () if hunt.ladder.is_complete or hunt.goal.relation == "==" else hunt.ladder.paths:
        places, ratios = hunt.along(path)
        is_over = path.ends_at(places)
        if len(ratios) < 2 or is_over or ratios[-1] > 1 - 1e-3:
            continue
        limit = (
            trend(places, ratios, hunt.trusted(path)).limit
            if ratios[2:]
            else 2 * ratios[1] - ratios[0]
        )
        if limit > 1 + leniency * max(0.002, (1 - ratios[-1]) / 4):
            found.append(path)
    return found


def _unrefuted(hunt: Hunt, proved: list[Sizes]) -> Finding:
    tested = [visit for visit in hunt.visits.values() if visit.tests]
    nearest, relation = max(visit.ratio for visit in tested), hunt.goal.relation
    count = f"{len(tested)} size{'s' * (len(tested) > 1)}"
    if hunt.lemma.unknowns:
        count = f"{sum(x.tests for x in tested):,} points" + f" at {count}" * bool(hunt.lemma.sizes)
    detail = f"no counterexample among {count}{wording.coverage(hunt.covered())}"
    for path in _rising(hunt, 2)[:1]:
        places, ratios = hunt.along(path)
        return doubt(
            f"{detail}, but the sides keep closing in as {path.name} grows, to a ratio of "
            f"{ratios[-1]:.4g} at {places[-1]:,.0f}, and may cross later; raise --time-limit"
        )
    is_tight = nearest > 1 - _TIGHT and relation != "=="
    if relation == "<" and nearest > 1 - _TIGHT:
        return doubt(f"{detail}, but the sides come too close to rule out a tie; try <= or >=")
    if relation != "==":
        detail += (
            "; the sides meet"
            if is_tight
            else f"; the sides come no nearer than a ratio of {nearest:.4g}"
        )
    if proved:
        detail += f"; it is proved at {' and at '.join(map(wording.sizes_text, proved))}"
    marks = (Mark.TIGHT,) if is_tight else ()
    return Finding(name="", verdict=Verdict.PASS, basis=Basis.MEASURED, detail=detail, marks=marks)


def _refuted(hunt: Hunt, breach: Breach, is_mirrored: bool) -> Finding:
    breach = shrunk(hunt, breach)
    sizes, remarks = breach.point.sizes, ""
    if len(sizes) == 1:
        ((name, size),) = sizes.items()
        if held := [
            x.sizes[name] for x in hunt.visits.values() if x.tests and 0 < x.sizes[name] < size
        ]:
            remarks += f"; no size that was tried breaks it up to {name} = {max(held)}"
    small, large = breach.instance[:2]
    if (
        hunt.goal.relation in ("<", "<=")
        and small > large > 0
        and not hunt.is_negative
        and hunt.lemma.sides == Lemma.sides
    ):
        remarks += _repair(hunt, breach, "left" if is_mirrored else "right")
    return wording.refuted(hunt.lemma, hunt.goal, breach, is_mirrored, remarks)


def _repair(hunt: Hunt, breach: Breach, side: str) -> str:
    found = worst_beyond(hunt, breach.point.sizes, hopeless := 1000 * hunt.literal)
    at_the_witness = float(breach.instance.lhs / breach.instance.rhs)
    sizes, ratio = max(
        [(breach.point.sizes, at_the_witness), *found],
        key=lambda pair: pair[1] * (1 + 1e-4 * (pair[0] == breach.point.sizes)),
    )
    if ratio > hopeless:
        return "; the ratio of the sides passes 1,000, so a constant is unlikely to repair it"
    digits = max(3, 2 - math.floor(math.log10(max(ratio - 1, 1e-12))))
    constant = _factor(hunt.goal.rhs) / _factor(hunt.goal.lhs)
    repair = f"; the {side} side would have to be at least {ratio:.{digits}g} times as large"
    if constant != 1 and _factor(hunt.goal.lhs) == 1:
        repair += f", with {constant * ratio:.{digits}g} in place of its constant {constant:.6g}"
    elif constant != 1 and _factor(hunt.goal.rhs) == 1:
        own = 1 / constant
        repair += f", or the other side's constant {own:.6g} at most {own / ratio:.{digits}g}"
    return repair + f", to hold at {wording.sizes_text(sizes)}" * (sizes != breach.point.sizes)


def _factor(term: Term) -> float:
    """The plain number that a product starts or ends with."""
    if term.value is not None:
        return float(term.value) or 1
    if term.op in ("times", "matmul"):
        return _factor(term.args[0]) * _factor(term.args[1])
    return _factor(term.args[0]) / _factor(term.args[1]) if term.op == "divide" else 1
