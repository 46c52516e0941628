"""Settles a claim that has no hidden constant, and is about every point of its hypotheses."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr, S

from icl_verify.theory.claims import Equal, is_lower_bound
from icl_verify.theory.conditions import Clause, Sign, pruned
from icl_verify.verify.exact import wording
from icl_verify.verify.exact.algebra import ordered
from icl_verify.verify.exact.equations import all_solved
from icl_verify.verify.exact.problem import Problem
from icl_verify.verify.exact.prove import Proof, Prover, bisection, calculus, smt
from icl_verify.verify.exact.refute.blind_spots import blind_spot
from icl_verify.verify.exact.refute.families import Hunt
from icl_verify.verify.exact.refute.points import Search, certified_near, point_in, search
from icl_verify.verify.exact.refute.witnesses import Certifier, exact_point
from icl_verify.verify.exact.region import Region
from icl_verify.verify.numeric.balls import Point
from icl_verify.verify.numeric.program import program
from icl_verify.verify.results.finding import Basis, Finding, Verdict
from icl_verify.verify.results.rules import doubt

# With fewer tests, a search had no power to refute anything.
_FEWEST_TESTS = 200
# With more variables, a breach beside a near tie is too easily missed.
_MOST_SEARCHABLE = 8
_NEAR = 1e-6


class DisagreementError(Exception):
    """A proof and a certified counterexample of one claim. One of the two engines is wrong."""


def goal_of(problem: Problem) -> Sign:
    return Sign.between(problem.claim.lhs, problem.claim.relation, problem.claim.rhs)


def sides_of(problem: Problem) -> list[tuple[Expr, Expr]]:
    """Each pair of a side that is claimed to be no larger, and the other."""
    pair = problem.claim.lhs, problem.claim.rhs
    if problem.claim.relation in ("==", "~"):
        return [pair, pair[::-1]]
    return [pair[::-1] if is_lower_bound(problem.claim) else pair]


def with_equations_solved(problem: Problem) -> Problem:
    """A search seldom lands on an equation. Its witness shows the solved symbols too."""
    values, within = all_solved(
        problem.region, [*problem.constants, *problem.exists, *problem.limits]
    )
    kept = {*problem.exists, *problem.limits, *(problem.constants if problem.are_free else ())}
    if values.keys() & kept and (problem.exists or problem.limits or "~" in problem.claim.relation):
        return problem
    solved = problem.putting(values)
    return replace(
        solved,
        hypotheses=within.clauses,
        integers=within.integers,
        shown=values | dict(solved.shown),
    )


def why_it_says_nothing(inside: Point | bool | None) -> Finding | None:
    if inside is False:
        return doubt("nothing satisfies the hypotheses, so it says nothing; correct them")
    if inside is None:
        return doubt("no point was found that satisfies the hypotheses; check them")
    return None


def hole_in(problem: Problem, within: Region, prover: Prover) -> Finding | bool:
    """A doubt that names a point at which a side is undefined. Else: is it proved that none is?"""
    is_proved = True
    for clause in pruned(list(problem.needs)):
        if not (problem.try_proof and prover.establishes([clause], within, 3)) and not any(
            map(within.plainly, clause)
        ):
            hole = point_in(
                within.where(*(option.opposite for option in clause)), prover.budget, problem.seed
            )
            if isinstance(hole, dict):
                return wording.undefined(problem, hole)
            if hole:
                return doubt("a side is undefined at some point; add a hypothesis")
            is_proved &= hole is False
    return is_proved


def settled(problem: Problem, prover: Prover) -> Finding:
    """Refutes it if it can, else proves it if it can, else says how hard it looked."""
    solved, goal = with_equations_solved(problem), goal_of(problem)
    if (
        isinstance(problem.claim, Equal)
        and not (problem.try_proof or problem.needs)
        and prover.prove(goal, problem.region, 0)
    ):
        return _unrefuted("both sides expand to the same formula")
    found = _search(solved, problem.seed)
    if found.witness is not None:
        return wording.refuted(solved, found.witness)
    inside = (
        point_in(solved.region, prover.budget, problem.seed)
        if problem.try_proof or not found.tests
        else True
    )
    if not found.tests and (obstacle := why_it_says_nothing(inside)):
        return obstacle
    hole = hole_in(problem, problem.region, prover)
    if problem.try_proof:
        if hole is True and (proof := proof_of(problem, prover)):
            require_no_witness(solved, _search(solved, problem.seed + 1, is_brief=True).witness)
            return wording.proved(problem, proof)
        if narrow := _narrow_breach(solved, inside, prover):
            return narrow
    worth = hole if isinstance(hole, Finding) else _worth_of(found, solved, prover)
    if problem.try_proof and worth.verdict is Verdict.PASS:
        reason = blind_spot(goal_of(solved), solved.region, solved.needs, problem.seed)
        return doubt(f"{worth.detail}, but {reason}") if reason else worth
    return worth


def _search(problem: Problem, seed: int, *, is_brief: bool = False) -> Search:
    return search(goal_of(problem), problem.region, problem.needs, seed=seed, is_brief=is_brief)


def require_no_witness(problem: Problem, witness: Point | None) -> None:
    if witness is not None:
        raise DisagreementError(
            f"It was proved, and yet it breaks at {wording.where(problem, witness)}."
        )


def proof_of(problem: Problem, prover: Prover, within: Region | None = None) -> Proof | None:
    """Of a claim that is defined throughout the region."""
    goal, within = goal_of(problem), within or problem.region
    if goal.relation != "==":
        return prover.prove(goal, within)
    if proof := prover.prove(goal, within, 0):
        return proof
    if len(program(goal.gap)) < 80 and calculus.identity(
        problem.claim.lhs, problem.claim.rhs, within
    ):
        return Proof(goal, "by SymPy's simplification, confirmed to 25 digits")
    return prover.prove(goal, within, 2)


def _narrow_breach(problem: Problem, inside: Point | bool | None, prover: Prover) -> Finding | None:
    """One that a search steps over. z3 or bisection may find it, or it may lie beyond floats."""
    goal, within = goal_of(problem), problem.region
    breach = within.where(*problem.needs, goal.opposite)
    answer = smt.solve(breach, prover.budget)
    if (witness := certified_near(answer.near, breach)) is None and ">" in goal.relation:
        witness = _in_open_boxes(goal, within, problem.needs, problem.symbols)
    if witness is not None:
        return wording.refuted(problem, witness)
    if answer.is_exact:
        return doubt("z3 finds a breach, at a point that could not be certified")
    for small, large in sides_of(problem) if isinstance(inside, dict) else ():
        assert isinstance(inside, dict)
        rest = dict.fromkeys(problem.symbols, S.One) | inside
        hunt = Hunt(
            small=small,
            large=large,
            is_order=False,
            within=within,
            needs=problem.needs,
            rest=rest,
            limits={},
        )
        for family in hunt.families(30):
            return wording.refuted_along(
                problem, family, small, S.Zero, "it is false once {} is large enough"
            )
    return None


def _in_open_boxes(
    goal: Sign, within: Region, needs: Sequence[Clause], symbols: Sequence[Expr]
) -> Point | None:
    if not 0 < len(goal.gap.free_symbols) == len(symbols) <= 3:
        return None
    cover, certifier = (
        bisection.cover(goal, within, 1500),
        Certifier(within, [*needs, (goal.opposite,)]),
    )
    for row in (cover.lows / 2 + cover.highs / 2)[:: len(cover.lows) // 100 + 1]:
        if all(abs(value) < 1e300 for value in row) and (
            found := certifier.certified(exact_point(cover.symbols, row), 1024)
        ):
            return certifier.simplified({x: found[x] for x in ordered(found)})
    return None


def _worth_of(found: Search, problem: Problem, prover: Prover) -> Finding:
    """What a search that found nothing shows."""
    count = len(goal_of(problem).gap.free_symbols)
    if prover.budget.has_stalled:
        return doubt("z3 stalled, and was stopped; raise --time-limit")
    if found.is_unexplained:
        return doubt("floats show a breach that intervals cannot settle")
    if found.is_blind:
        return doubt("at many points the sides are too close for any precision to tell apart")
    if not count:  # the variables cancel
        return (
            _unrefuted("it holds in exact arithmetic")
            if found.tests
            else doubt("no precision tells the sides apart")
        )
    if found.tests < _FEWEST_TESTS:
        return doubt(
            f"it could be tested at only {found.tests} points inside the hypotheses; widen them"
        )
    if goal_of(problem).relation == ">" and min(found.least_gap, found.least_room) < _NEAR:
        return doubt("the sides come too close for a search to rule out a tie; try <= or >=")
    if (
        problem.try_proof
        and count > _MOST_SEARCHABLE
        and found.least_room < 1e-3
        and problem.claim.relation != "=="
    ):
        return doubt(
            f"the sides come close, and in {count} variables a search can miss a breach; try fewer"
        )
    return _unrefuted(f"no counterexample among {found.tests:,} points")


def _unrefuted(detail: str) -> Finding:
    return Finding(name="", verdict=Verdict.PASS, basis=Basis.MEASURED, detail=detail)
