"""No statement of the catalog passes once it is altered to be false, and none crashes.

Nothing here names a statement, so a new one is covered as soon as the catalog finds it.
"""

from dataclasses import replace

import pytest
from sympy import Abs, S, Symbol

from icl_verify.theory import (
    Above,
    AtLeastOrder,
    AtMost,
    AtMostOrder,
    Below,
    Equal,
    SameOrder,
    statements,
)
from icl_verify.theory.claims import BY_RELATION, ORDERS, is_lower_bound
from icl_verify.theory.objects import algebra, calls
from icl_verify.theory.objects.terms import Relation
from icl_verify.theory.statement import MAIN, claims_of
from icl_verify.verify.reading import declared_quantities

# What a statement rests on is a statement of its own, and has no part in its verdict.
# One whose symbols were derived never fails, and here it has to be able to.
EVERYTHING = [
    replace(statement, rests_on=(), proof=None, corrected=None, readings={}, derived="")
    for printed in statements()
    for statement in (printed, printed.corrected)
    if statement and statement.kind != "definition"
]
CATALOG = [statement for statement in EVERYTHING if not statement.lemma]
LEMMAS = [statement for statement in EVERYTHING if statement.lemma]
HIGH_POWER = 40  # above the slack in any bound that is worth stating


def each_of(cases, quick=lambda statement, part: True):
    """A search takes seconds, and is the same one for every statement that gets it."""

    def marks(statement, part):
        is_searched = statement.defined or (statement.lemma and not statement.measured_in)
        return [pytest.mark.slow] * bool(is_searched or not quick(statement, part))

    return pytest.mark.parametrize(
        ("statement", "part"),
        [
            pytest.param(x, part, id=f"{x.full_label}: {part}", marks=marks(x, part))
            for x, part in cases
        ],
    )


CONCLUSIONS = [(statement, part) for statement in CATALOG for part in statement.claims]
every_statement = pytest.mark.parametrize("statement", CATALOG, ids=lambda x: x.full_label)


def with_conclusion(statement, part, claim):
    if part == MAIN:
        return replace(statement, claim=claim)
    return replace(statement, also={**statement.also, part: claim})


def hides_a_constant(statement, claim):
    """A constant that the statement gives no value is like an O(.)."""
    free = set(statement.constants) - set(statement.where)
    return isinstance(claim, ORDERS) or bool(claim.free_symbols & free)


def unbounded_factors(statement, claim):
    """Each outgrows any constant, whichever way its variable is headed."""
    fixed = {*statement.constants, *statement.where, *declared_quantities(statement)}
    symbols = sorted(claim.rhs.free_symbols - fixed, key=str) or sorted(
        claim.rhs.free_symbols - set(statement.constants), key=str
    )
    symbols = symbols or [Symbol("s", positive=True)]
    return [(symbol + 1 / symbol) ** HIGH_POWER for symbol in symbols]


def contraries(statement, claim):
    """Claims that cannot hold where `claim` does."""
    lhs, rhs = claim.lhs, claim.rhs
    if not hides_a_constant(statement, claim):
        kinds = (
            [Above, Below]
            if isinstance(claim, Equal)
            else [[Above], [Below]][is_lower_bound(claim)]
        )
        return [kind(lhs, rhs) for kind in kinds]
    factor = unbounded_factors(statement, claim)[0]
    more, less = AtLeastOrder(lhs, rhs * factor), AtMostOrder(lhs, rhs / factor)
    return (
        [more, less] if isinstance(claim, SameOrder) else [less if is_lower_bound(claim) else more]
    )


def inflated(statement, claim):
    """With a left side that is moved past the right one. A lower bound's is deflated."""
    sign = -1 if is_lower_bound(claim) else 1
    if not hides_a_constant(statement, claim):
        shift = 2 * Abs(claim.lhs) + 2 * Abs(claim.rhs) + 1
        return [replace(claim, lhs=claim.lhs + sign * shift)]
    return [replace(claim, lhs=claim.lhs * x**sign) for x in unbounded_factors(statement, claim)]


def assert_none_passes(referee, statement, part, claims):
    """Only a true statement's contrary must be false. The others are judged for crashes alone."""
    is_true = referee.judge(statement).verdict == "pass"
    for claim in claims:
        report = referee.judge(with_conclusion(statement, part, claim))
        assert not (is_true and report.verdict == "pass"), report.summary


@every_statement
def test_a_false_further_conclusion_fails_it(referee, statement):
    report = referee.judge(replace(statement, also={**statement.also, "absurd": AtMost(3, 2)}))
    assert report.verdict == "fail"
    assert [found.verdict for found in report.findings if found.part == "absurd"] == ["fail"]


@every_statement
def test_a_conclusion_that_nothing_measures_is_named_and_withholds_the_pass(referee, statement):
    stray = {"stray": AtMost(Symbol("unmeasured", positive=True), 1)}
    report = referee.judge(replace(statement, also={**statement.also, **stray}))
    assert report.verdict != "pass"
    assert any(found.part == "stray" and found.verdict != "pass" for found in report.findings)


@each_of(CONCLUSIONS)
def test_the_reverse_of_a_conclusion_does_not_pass(referee, statement, part):
    assert_none_passes(referee, statement, part, contraries(statement, statement.claims[part]))


@each_of(CONCLUSIONS)
def test_an_inflated_left_side_does_not_pass(referee, statement, part):
    assert_none_passes(referee, statement, part, inflated(statement, statement.claims[part])[:1])


@pytest.mark.parametrize(
    "statement", [x for x in CATALOG if x.probability is not None], ids=lambda x: x.full_label
)
def test_what_is_only_likely_does_not_pass_as_sure(referee, statement):
    assert referee.judge(replace(statement, probability=S.One)).verdict != "pass"


@pytest.mark.slow
@each_of(CONCLUSIONS)
def test_no_variable_inflates_the_left_side_unseen(referee, statement, part):
    assert_none_passes(referee, statement, part, inflated(statement, statement.claims[part])[1:])


@pytest.mark.slow
@each_of(CONCLUSIONS)
def test_every_relation_gets_a_verdict_and_no_two_contraries_pass(referee, statement, part):
    claim = statement.claims[part]
    variants = {
        relation: with_conclusion(statement, part, kind(claim.lhs, claim.rhs))
        for relation, kind in BY_RELATION.items()
    }
    passing = {relation for relation, x in variants.items() if referee.judge(x).verdict == "pass"}
    if not hides_a_constant(statement, claim):
        for pair in ({"<", ">="}, {">", "<="}, {"<", "=="}, {">", "=="}):
            assert not pair <= passing


# A lemma is altered in its own tree, since its sides may be matrices.
RELATIONS = [(x, place) for x in LEMMAS for place in range(len(x.lemma.conclusions))]


def concluding(statement, *relations):
    lemma = replace(statement.lemma, conclusions=relations)
    claim, *also = claims_of(lemma)
    also = {f"part {number}": part for number, part in enumerate(also, 2)}
    return replace(statement, lemma=lemma, claim=claim, also=also)


def past_the_other_side(relation):
    """Its smaller side gains twice the size of both sides, and 1."""
    upward = relation.upward
    sizes = [calls.call("norm", side) for side in (upward.lhs, upward.rhs)]
    shift = algebra.add([*sizes, *sizes, algebra.number(1)], [1] * 5)
    moved = algebra.add([upward.lhs, calls.spread(shift, upward.lhs)], [1, 1])
    return replace(upward, lhs=moved, shown=None)


@each_of(RELATIONS, quick=lambda statement, part: part == 0 and statement.kind == "theorem")
def test_a_lemma_whose_sides_are_moved_past_each_other_does_not_pass(apart, statement, part):
    moved = past_the_other_side(statement.lemma.conclusions[part])
    assert apart.judge(concluding(statement, moved)).verdict != "pass"


@pytest.mark.slow
@each_of(RELATIONS)
def test_the_reverse_of_a_lemma_does_not_pass(referee, statement, part):
    upward = statement.lemma.conclusions[part].upward
    own = referee.judge(concluding(statement, upward))
    reverse = Relation(upward.rhs, "<", upward.lhs, upward.ranges)
    if upward.relation == "<<":
        reverse = replace(
            reverse, lhs=calls.call("tr", upward.rhs), rhs=calls.call("tr", upward.lhs)
        )
    report = referee.judge(concluding(statement, reverse))
    assert (own.verdict, report.verdict) != ("pass", "pass")


@pytest.mark.slow
@pytest.mark.parametrize("statement", LEMMAS, ids=lambda x: x.full_label)
def test_a_false_further_conclusion_fails_a_lemma(referee, statement):
    absurd = Relation(algebra.number(3), "<=", algebra.number(2))
    report = referee.judge(concluding(statement, *statement.lemma.conclusions, absurd))
    assert report.verdict == "fail"
