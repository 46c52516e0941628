"""Polynomial inequalities, by a change of variables after which no coefficient is negative.

Where that is not enough, the variables are put in each possible order and replaced by their
differences, again and again. This is successive difference substitution, after Lu Yang.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx
from sympy import Add, Expr, Mul, Rational, S

from icl_verify.theory.conditions import Sign
from icl_verify.verify.exact.algebra import Fraction, fraction, ordered
from icl_verify.verify.exact.prove.goal import Budget, Goal, Proof
from icl_verify.verify.exact.region import region

_MOST_CONES = 6
_MOST_ROUNDS = 7
_MOST_TERMS = 400_000  # over all the polynomials of one attempt


def by_coefficients(goal: Goal) -> Proof | None:
    whole = fraction(goal.gap)
    if ">" not in goal.claim.relation or not whole.bottom.is_constant() or goal.gap.is_number:
        return None
    if any(part.is_number for part in whole.parts):
        return None
    for cone in itertools.islice(_cones(goal, whole.parts), _MOST_CONES):
        form = _in_the_cone(whole, cone)
        if form is not None and (proof := _by_differences(goal, form, cone)):
            return proof
    return _in_a_box(goal, whole)


def _cones(goal: Goal, parts: Sequence[Expr]) -> Iterator[list[tuple[Sign, list[Rational]]]]:
    """Linear conditions, one for each part, each with its coefficients and its constant."""
    known = [x for x in goal.region.conditions if x.relation in (">", ">=")]
    for part, side in itertools.product(parts, (1, -1)):
        signs = [Sign(side * part, x) for x in (">", ">=")]
        known += [sign for sign in signs if goal.region.plainly(sign)][:1]
    rows = {row: x for x in reversed(known) if (row := _row(x.gap, parts))}
    # Those that tie parts together, or keep one further from 0, say the most.
    ranked = sorted(
        rows, key=lambda row: (-sum(map(bool, row[:-1])), bool(min(row[:-1]) < 0), row[-1])
    )
    for chosen in itertools.islice(itertools.combinations(ranked, len(parts)), 200):
        if fmpq_mat([[fmpq(x.p, x.q) for x in row[:-1]] for row in chosen]).det() != 0:
            yield [(rows[row], list(row)) for row in chosen]


def _row(gap: Expr, parts: Sequence[Expr]) -> tuple[Rational, ...] | None:
    weights = gap.as_coefficients_dict()
    is_linear = weights.keys() <= {*parts, S.One} and all(x.is_Rational for x in weights.values())
    return tuple(weights.get(x, S.Zero) for x in (*parts, S.One)) if is_linear else None


def _homogeneous(whole: Fraction) -> Any:
    """With one more variable, the last, which stands for 1."""
    degree = whole.top.total_degree()
    context = fmpq_mpoly_ctx.get(("u", len(whole.parts) + 1), "lex")
    return context.from_dict({(*x, degree - sum(x)): value for x, value in whole.top.terms()})


def _in_the_cone(whole: Fraction, cone: list[tuple[Sign, list[Rational]]]) -> Any:
    form, count = _homogeneous(whole), len(whole.parts)
    rows = [*(row for _, row in cone), [S.Zero] * count + [S.One]]
    inverse = fmpq_mat([[fmpq(x.p, x.q) for x in row] for row in rows]).inv()
    slacks = form.context().gens()
    is_plain = all(sum(map(bool, row)) == 1 for row in rows)
    if not is_plain and _size(form) > _MOST_TERMS / 20:
        return None
    return form.compose(
        *(sum(x * u for x, u in zip(row, slacks, strict=True)) for row in inverse.tolist())
    )


def _size(form: Any) -> int:
    """How many terms it could come to have."""
    count, size = sum(map(bool, form.degrees())), 1
    for step in range(1, count):
        size = size * (int(form.total_degree()) + step) // step
    return size


def _by_differences(goal: Goal, form: Any, cone: list[tuple[Sign, list[Rational]]]) -> Proof | None:
    slacks = tuple(sign.gap for sign, _ in cone)
    listed = ", ".join("{}" for _ in slacks)
    if min(form.coeffs(), default=0) >= 0:
        is_positive = [*(sign.relation == ">" for sign, _ in cone), True]
        if goal.is_strict and not any(
            all(map(lambda n, x: x or not n, powers, is_positive)) for powers in form.monoms()
        ):
            return None
        return goal.because(
            f"since as a polynomial in {listed} it has no negative coefficient", *slacks
        )
    if goal.is_strict or not (rounds := _rounds(form, goal.prover.budget)):
        return None
    return goal.because(
        f"by putting {listed} in each order and taking their differences, {rounds} time(s), "
        "after which no coefficient is negative",
        *slacks,
    )


def _rounds(form: Any, budget: Budget) -> int:
    """How many it takes to show that the form is not negative on the orthant. 0 if it fails."""
    variables = form.context().gens()
    used = [place for place, degree in enumerate(form.degrees()) if degree]
    if len(used) > 5 or _size(form) > _MOST_TERMS / 50:
        return 0
    tails = [
        sum(variables[x] / (k + 1) for k, x in list(enumerate(used))[at:])
        for at in range(len(used))
    ]
    waiting, terms = [form], 0
    for rounds in range(1, _MOST_ROUNDS + 1):
        found: dict[tuple[Any, ...], Any] = {}
        for parent, order in itertools.product(waiting, itertools.permutations(tails)):
            chosen = dict(zip(used, order, strict=True))
            child = parent.compose(*(chosen.get(at, x) for at, x in enumerate(variables)))
            budget.spend(0.1 + len(child) * len(parent) / 20_000)
            terms += len(child)
            coefficients = child.coeffs()
            corners = (x for powers, x in child.terms() if sum(map(bool, powers)) == 1)
            if min(coefficients) < 0:
                if min(corners, default=0) < 0 or terms > _MOST_TERMS or budget.is_spent:
                    return 0
                found[(*coefficients, *child.monoms())] = child
        if not (waiting := list(found.values())):
            return rounds
        if len(waiting) > 60:
            break
    return 0


def _in_a_box(goal: Goal, whole: Fraction) -> Proof | None:
    """A variable between a and b is (a + b u)/(1 + u) for some u >= 0, or else its limit."""
    if goal.is_strict or not all(part.is_Symbol for part in whole.parts):
        return None
    ends = []
    for part in whole.parts:
        edges = [edge for edge in goal.region.edges(part) if edge.value.is_Rational]
        low = max((edge.value for edge in edges if edge.is_lower), default=None)
        ends.append((low, min((edge.value for edge in edges if not edge.is_lower), default=None)))
    if any(low is None for low, _ in ends) or all(high is None for _, high in ends):
        return None
    values = {
        x: a + x if b is None else (a + b * x) / (1 + x)
        for x, (a, b) in zip(whole.parts, ends, strict=True)
    }
    moved = fraction(goal.gap.xreplace(values))
    if moved.top.is_constant() or min(moved.bottom.coeffs()) < 0:
        return None
    form = _homogeneous(moved)
    if min(form.coeffs()) < 0 and not _rounds(form, goal.prover.budget):
        return None
    return goal.because(
        "by mapping each range onto the positive numbers, and comparing coefficients"
    )


def by_scaling(goal: Goal) -> Proof | None:
    """Under a constraint such as a + b + c = 3, each term is brought to the same degree."""
    equations = [x.gap for x in goal.region.conditions if x.relation == "=="]
    if len(equations) != 1 or ">" not in goal.claim.relation:
        return None
    level, shape = equations[0].as_coeff_Add(rational=True)
    whole, constraint = fraction(goal.gap), fraction(shape)
    symbols = ordered({*whole.parts, *constraint.parts})
    degrees = {int(sum(powers)) for powers in constraint.top.monoms()}
    if not (
        level
        and len(degrees) == 1
        and whole.bottom.is_constant()
        and constraint.bottom.is_constant()
    ):
        return None
    if not all(x.is_Symbol and goal.region.plainly(Sign(x, ">=")) for x in symbols):
        return None
    unit, degree = -shape / level, degrees.pop()
    if min(fraction(unit).top.coeffs()) < 0:
        return None
    pieces = Mul.make_args(unit) if len(constraint.top) == 1 else [unit]
    top = int(whole.top.total_degree())

    def balanced(powers: tuple[int, ...], factor: Any) -> Expr:
        term = whole.written(whole.top.context().from_dict({powers: factor}))
        share = Rational(top - int(sum(powers)), degree)
        bases = (piece.as_base_exp() for piece in pieces)
        return term * Mul(*(base ** (power * share) for base, power in bases))

    gap = Add(*itertools.starmap(balanced, whole.top.terms()))
    signs = [Sign(x, ">" if goal.region.plainly(Sign(x, ">")) else ">=") for x in symbols]
    ties = [
        x
        for x in goal.region.conditions
        if ">" in x.relation and (row := _row(x.gap, symbols)) and not row[-1]
    ]
    scaled = goal.instead(gap, region((sign,) for sign in [*signs, *ties]))
    return goal.because("by multiplying terms with powers of {}, which is 1", unit, parts=[scaled])
