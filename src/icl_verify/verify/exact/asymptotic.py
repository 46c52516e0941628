"""Settles a claim with a hidden constant, a constant that is said to exist, or a limit.

No single point refutes such a claim, unless it beats every constant. A family of points does.
"""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sympy import Rational, S

from icl_verify.theory.claims import ORDERS
from icl_verify.theory.conditions import Sign
from icl_verify.verify.exact import pointwise, wording
from icl_verify.verify.exact.algebra import TooLargeError, is_real, put
from icl_verify.verify.exact.pointwise import DisagreementError, goal_of, sides_of
from icl_verify.verify.exact.problem import Problem
from icl_verify.verify.exact.prove import Budget, Proof, Prover, orders
from icl_verify.verify.exact.prove import prover as new_prover
from icl_verify.verify.exact.prove.goal import Goal
from icl_verify.verify.exact.refute.families import PARAMETER, Family, Hunt
from icl_verify.verify.exact.refute.points import point_in, search
from icl_verify.verify.exact.region import Region
from icl_verify.verify.numeric.balls import Point
from icl_verify.verify.results.finding import Finding, Mark
from icl_verify.verify.results.rules import doubt

_FEW, _MANY = 60, 1500  # families
_FAR = S(10) ** 200
_VALUES = tuple(
    map(Rational, ("1", "2", "1/2", "4", "1/4", "10", "1/10", "100", "1/100", "10000", "1/10000"))
)


def settled(problem: Problem, prover: Prover) -> Finding:
    solved = pointwise.with_equations_solved(problem)
    inside = point_in(solved.region, prover.budget, problem.seed)
    if obstacle := pointwise.why_it_says_nothing(inside):
        return obstacle
    rest = _resting_point(solved, inside, prover)
    solved = _with_evident_limits(solved)
    refutation = _refutation(solved, rest, _FEW)
    if refutation and not isinstance(problem.claim, ORDERS):
        return refutation
    proof = (
        _with_values(problem, prover)
        if problem.exists
        else _proof(problem, prover, is_brief=bool(refutation))
    )
    if isinstance(proof, Proof):
        if refutation and refutation.evidence:
            raise DisagreementError(f"It was proved, and yet {refutation.detail}.")
        found = wording.proved(problem, proof)
        return replace(found, marks=(Mark.LOOSE,)) if _is_loose(solved, rest, prover) else found
    refutation = refutation or _at_one_point(solved, prover) or _refutation(solved, rest, _MANY)
    advice = f"; {_name_a_limit(problem)}" if problem.lacks_a_limit and problem.symbols else ""
    return refutation or proof or doubt(f"no proof was found, and no family that breaks it{advice}")


def _with_evident_limits(problem: Problem) -> Problem:
    """An O(.) in one variable that stays above a positive number is about its growth."""
    variables = [x for x in problem.symbols if x not in (*problem.constants, *problem.exists)]
    if problem.lacks_a_limit and len(variables) == 1:
        low, high = problem.region.box[variables[0]]
        if low > 0 and high == float("inf"):
            return replace(problem, limits={variables[0]: S.Infinity}, lacks_a_limit=False)
    return problem


def _name_a_limit(problem: Problem) -> str:
    x = next((x for x in problem.symbols if x not in problem.constants), problem.symbols[0])
    end = '"infinity"' if problem.region.box[x][1] == float("inf") else 0
    return f"O(·) speaks of a limit; name it, as in limits = {{{x} = {end}}}"


def _resting_point(problem: Problem, inside: Point | bool | None, prover: Prover) -> Point | None:
    """A simple point of the region, with no 0 in it if that can be helped."""
    positive = point_in(
        problem.region.where(*(Sign(x, ">") for x in problem.symbols)), prover.budget
    )
    point = positive if isinstance(positive, dict) else inside
    if not (isinstance(point, dict) and all(value.is_Rational for value in point.values())):
        return None
    return dict.fromkeys(problem.symbols, S.One) | point


def _proof(problem: Problem, prover: Prover, *, is_brief: bool = False) -> Proof | Finding | None:
    """Or else a doubt that stands in the way of one."""
    near = list(orders.neighbourhoods(problem.limits))
    if problem.limits and not _reaches_its_limits(problem, prover):
        return doubt("the hypotheses keep it away from its limits; correct one of the two")
    is_order, hole = isinstance(problem.claim, ORDERS), None
    comparisons = [
        orders.Comparison(*pair, problem.region, problem.constants, prover)
        for pair in sides_of(problem)
    ]
    if problem.limits:
        relation = "<~" if is_order else "<" if problem.claim.relation in "<>" else "<="
        if all(
            proofs := [
                orders.by_series(x, relation, problem.needs, problem.limits) for x in comparisons
            ]
        ):
            return proofs[0]
    for conditions in near:
        within = problem.region.where(*conditions)
        hole = pointwise.hole_in(replace(problem, try_proof=True), within, prover)
        if hole is not True:
            continue
        if is_order:
            close = (replace(comparison, within=within) for comparison in comparisons)
            parts = list(
                itertools.takewhile(
                    bool, (x.by_exponents() if is_brief else x.proof() for x in close)
                )
            )
        else:
            parts = list(filter(None, [pointwise.proof_of(problem, prover, within)]))
        if len(parts) == (len(comparisons) if is_order else 1):
            found = tuple(filter(None, parts))
            if not (conditions or found[1:]):
                return found[0]
            shown = tuple(x for x in conditions if not problem.region.plainly(x))
            words = (
                f"Where {' and '.join('{}' for _ in shown)}:"
                if shown
                else "Each way:"
                if found[1:]
                else "Everywhere:"
            )
            return Proof(None, words, shown, found)
    return hole if isinstance(hole, Finding) and not problem.limits else None


def _reaches_its_limits(problem: Problem, prover: Prover) -> bool:
    """With its constants held. If the hypotheses forbid that, a proof would be about nothing."""
    solved = pointwise.with_equations_solved(problem)
    rest = _resting_point(solved, point_in(solved.region, prover.budget), prover) or {}
    way = Hunt(
        small=S.One,
        large=S.Zero,
        is_order=False,
        within=solved.region,
        needs=(),
        rest=rest,
        fixed=solved.constants,
        limits={x: end for x, end in solved.limits.items() if x in rest},
    )
    if rest and any(way.families(_FEW)):
        return True
    (far,) = orders.neighbourhoods(problem.limits, [_FAR])
    held = {x: rest[x] for x in problem.constants if x in rest}
    return _has_points(problem.region.putting(held).where(*far), prover)


def _with_values(problem: Problem, prover: Prover) -> Proof | None:
    """Round values for the constants that are said to exist. Those near 1 come first."""
    places = sorted(
        itertools.product(range(len(_VALUES)), repeat=min(3, len(problem.exists))), key=max
    )
    attempts = 0
    for place in places[:150]:
        values = dict(
            zip(
                problem.exists,
                (_VALUES[at] for at in itertools.chain(place, itertools.repeat(place[-1]))),
                strict=False,
            )
        )
        if not all(values[x].is_Integer for x in problem.integers & values.keys()):
            continue
        with suppress(TooLargeError):
            instances = [replace(x.putting(values), exists=()) for x in (problem, *problem.beside)]
            if not all(_is_promising(instance, prover) for instance in instances):
                continue
            if all(proofs := [_attacked_proof(instance, prover) for instance in instances]):
                words = ", ".join("{} = {}" for _ in values)
                shown = tuple(itertools.chain(*values.items()))
                return Proof(
                    None, f"It holds with {words}:", shown, tuple(filter(None, proofs[:1]))
                )
            if (attempts := attempts + 1) > 4:
                break
    return None


def _attacked_proof(problem: Problem, prover: Prover) -> Proof | None:
    own = new_prover(Budget(prover.budget.seconds, spent=0.75 * prover.budget.most))
    if not isinstance(proof := _proof(problem, own), Proof):
        return None
    if not (problem.limits or isinstance(problem.claim, ORDERS)):
        solved = pointwise.with_equations_solved(problem)
        found = search(goal_of(solved), solved.region, solved.needs, seed=problem.seed)
        pointwise.require_no_witness(solved, found.witness)
    return proof


def _is_promising(problem: Problem, prover: Prover) -> bool:
    if not is_real(problem.claim.lhs + problem.claim.rhs):
        return False
    within = problem.region.where(*list(orders.neighbourhoods(problem.limits))[-1])
    if not all(within.clauses):
        return False
    is_order = isinstance(problem.claim, ORDERS)
    return (is_order or Goal(prover, goal_of(problem), within, 0).is_plausible()) and _has_points(
        within, prover
    )


def _has_points(within: Region, prover: Prover) -> bool:
    return point_in(within, prover.budget) not in (None, False)


def _hunts(problem: Problem, rest: Point) -> Iterator[Hunt]:
    free = list(problem.constants) if problem.are_free else []
    for small, large in sides_of(problem):
        yield Hunt(
            small=small,
            large=large * problem.allowance,
            is_order=isinstance(problem.claim, ORDERS),
            within=problem.region,
            needs=problem.needs,
            rest=rest,
            parameters=[*problem.exists, *free],
            fixed=problem.constants,
            limits={x: end for x, end in problem.limits.items() if x in rest},
        )


def _refutation(problem: Problem, rest: Point | None, most: int) -> Finding | None:
    """A failure, or a doubt if the claim breaks in only one of its natural readings."""
    unsure = None
    for point in _with_other_constants(problem, rest):
        for hunt in _hunts(problem, point):
            for family in hunt.families(most):
                outcome = (
                    "no constant is large enough as {} grows"
                    if hunt.is_order
                    else "it is false once {} is large enough"
                )
                outcome += f", whatever {', '.join(map(str, problem.exists))} may be" * bool(
                    problem.exists
                )
                large = hunt.large / problem.allowance if hunt.is_order else S.Zero
                found = wording.refuted_along(problem, family, hunt.small, large, outcome)
                if not (other := _other_reading(problem, hunt, family)):
                    return found
                unsure = unsure or doubt(f"{found.detail}, but {other}")
    return unsure if most > _FEW else None


def _with_other_constants(problem: Problem, rest: Point | None) -> Iterator[Point]:
    """The claim is about every value of its constants, so one that breaks it is enough."""
    if rest is not None:
        yield rest
        for x in () if problem.are_free else [x for x in problem.constants if x in rest][:3]:
            values = (rest[x] + 1, rest[x] * 10, *[rest[x] / 10] * (x not in problem.integers))
            yield from (rest | {x: value} for value in values)


def _other_reading(problem: Problem, hunt: Hunt, family: Family) -> str:
    moving = [x for x, path in family.items() if path.has(PARAMETER) and x not in problem.limits]
    if problem.lacks_a_limit:
        return _name_a_limit(problem)
    if problem.limits and moving:
        # With the other variables held, the limits would be reached far sooner than they move.
        faster = {x: put(family[x], {PARAMETER: 2**PARAMETER**3}) for x in hunt.limits}
        if not hunt.works(family | faster):
            return f"it may hold for each fixed {moving[0]}; if that is meant, name it in constants"
    return ""


def _at_one_point(problem: Problem, prover: Prover) -> Finding | None:
    """Where the smaller side is positive and the larger is not, no constant helps."""
    if (
        problem.limits
        or problem.lacks_a_limit
        or problem.exists
        or (problem.are_free and problem.constants)
    ):
        return None
    for small, large in sides_of(problem):
        for above, below in ((">", ">="), (">=", ">")):
            breach = problem.region.where(*problem.needs, Sign(small, above), Sign(-large, below))
            if isinstance(point := point_in(breach, prover.budget, problem.seed), dict):
                return wording.refuted(problem, point, ", which no constant can mend")
    return None


def _is_loose(problem: Problem, rest: Point | None, prover: Prover) -> bool:
    if rest is None or problem.claim.relation not in ("<~", ">~") or problem.exists:
        return False
    ((small, large),) = sides_of(problem)
    if orders.Comparison(large, small, problem.region, problem.constants, prover).by_exponents():
        return False  # which is far cheaper than a search that fails
    (hunt,) = _hunts(replace(problem, are_free=False, allowance=S.One), rest)
    return any(replace(hunt, small=large, large=small).families(10 * _FEW))
