"""Tests a claim with no hidden constant on data: on average, or with a stated probability."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtr
from sympy import Add

from icl_verify.theory.claims import AtLeast, Equal
from icl_verify.theory.conditions import RELATIONS
from icl_verify.verify.measured.estimates import Array, Estimate
from icl_verify.verify.measured.measurements import Index, Mask, number_of, one_of_each
from icl_verify.verify.measured.observed import Observed, in_words
from icl_verify.verify.measured.tails import count_trial
from icl_verify.verify.results.finding import Basis, Effect, Finding, Method, Verdict, Witness
from icl_verify.verify.results.rules import FEWEST_REPEATS, Outcome, Trial, error_budget

_ROUNDING, _CANCELLING = 1e-9, 1e-14
_MOST_LISTED = 8
_MOST_POINTS = 1000  # beyond which failures are counted together


def _excess(observed: Observed, rows: Index) -> tuple[Array, Array, Array]:
    """Each side, and by how much the claim is broken."""
    claim = observed.claim
    lhs, rhs = (observed.values(side)[rows] for side in (claim.lhs, claim.rhs))
    return lhs, rhs, (rhs - lhs) if isinstance(claim, AtLeast) else (lhs - rhs)


def _broken(observed: Observed, rows: Index) -> Mask:
    lhs, rhs, excess = _excess(observed, rows)
    sides = observed.claim.lhs, observed.claim.rhs
    terms = [np.abs(observed.values(term)[rows]) for side in sides for term in Add.make_args(side)]
    # In a - b <= 0, rounding goes by the size of a and b.
    rounding = np.maximum(
        _ROUNDING * np.abs(rhs), _CANCELLING * np.nan_to_num(sum(terms), posinf=0)
    )
    if isinstance(observed.claim, Equal):
        return np.asarray(np.abs(excess) > np.maximum(observed.tolerance * np.abs(rhs), rounding))
    if observed.claim.relation in "<>":
        return np.asarray(~RELATIONS[observed.claim.relation](lhs, rhs))
    return np.asarray(excess > rounding)


def mean_tests(observed: Observed, rows: Index) -> Iterator[Outcome]:
    """Where a setting was repeated the claim is about the mean. Elsewhere it is about the row."""
    lhs, rhs, excess = _excess(observed, rows)
    broken, design = _broken(observed, rows), observed.design(np.zeros(len(observed.row_numbers)))
    design = replace(design.where(rows), values=excess)
    found = Finding(name="every row", verdict=Verdict.PASS, basis=Basis.MEASURED)
    if isinstance(observed.claim, Equal):
        yield Method("", f"Equal means within {observed.tolerance:.0%} of the right side.")
    if not broken.any():
        detail = f"it holds on all {len(rows):,} rows"
        if len(rows) < FEWEST_REPEATS:
            found, detail = replace(found, verdict=Verdict.INCONCLUSIVE), f"{detail}; add more"
        yield replace(found, detail=detail)
        return
    measured = design.measured
    first = int(np.argmax(broken))
    count = f"{broken.sum():,} of {len(rows):,} rows break it"
    if (alone := broken & (np.bincount(design.point)[design.point] == 1)).any():
        first = int(np.argmax(alone))
        row, number = rows[first], int(observed.row_numbers[rows[first]])
        values = {symbol.name: float(x[row]) for symbol, x in observed.columns.items()}
        yield replace(
            found,
            verdict=Verdict.FAIL,
            detail=f"{count}; on row {number} the left side is {lhs[first]:.6g} and the right "
            f"side {rhs[first]:.6g}",
            evidence=Witness(
                witness=values | {"row": number}, lhs=float(lhs[first]), rhs=float(rhs[first])
            ),
        )
        return

    is_equal, errors = isinstance(observed.claim, Equal), measured.standard_errors
    margin = observed.tolerance * np.abs(rhs[design.row_at]) * is_equal
    over = (np.abs(measured.means) if is_equal else measured.means) - margin
    distance = over / np.maximum(errors, _ROUNDING * np.abs(over) + 1e-300)
    has_repeats = measured.repeats >= FEWEST_REPEATS
    p_above = np.where(has_repeats, stdtr(np.maximum(measured.repeats - 1, 1), -distance), 0.5)
    # A point at which every row obeys the claim needs no test.
    p_above[np.bincount(design.point, broken) == 0] = 1
    worst = int(np.argmin(p_above))
    mean = Estimate(
        float(measured.means[worst]), float(errors[worst]), max(int(measured.repeats[worst]) - 1, 1)
    )
    where = in_words(observed.setting(rows[design.row_at[worst]]))
    found = replace(
        found,
        name=f"mean excess, worst at {where}" if where else "mean excess",
        detail=f"{count}, and the mean excess is {mean.value:+.3g}" + f" at {where}" * bool(where),
        evidence=Effect(estimate=mean.value, interval=mean.interval, scale="difference"),
    )
    if p_above[worst] >= 1 - error_budget():
        proviso = f"it is about the mean ({count}, such as row {observed.row_numbers[rows[first]]})"
        otherwise = replace(found, proviso=None if is_equal else proviso)
    else:
        detail = f"{found.detail}, within its noise; use more seeds, or state a probability"
        otherwise = replace(found, verdict=Verdict.INCONCLUSIVE, detail=detail, is_noisy=True)
    chance = min(1.0, float(p_above[worst]) * len(p_above))
    yield Trial(chance, replace(found, verdict=Verdict.FAIL), otherwise)


def count_tests(observed: Observed, rows: Index, allowed: Array, seed: int) -> list[Trial]:
    """How often the rows break the claim at each setting. `allowed` has a value for each row."""
    design = observed.design(np.zeros(len(observed.row_numbers))).where(rows)
    is_pooled = design.is_scattered or len(design.row_at) > _MOST_POINTS
    point = np.zeros(len(rows), np.intp) if is_pooled else design.point
    drawn = np.arange(len(rows))
    if design.unit is not None:
        # The binomial law needs independent draws, and one unit's rows may not be.
        shuffled = np.random.default_rng(seed % 2**64).permutation(len(rows))
        drawn = shuffled[one_of_each(number_of(point, design.unit)[shuffled])]
    draws, failures, chance = (
        np.bincount(point[drawn], weights)
        for weights in (None, _broken(observed, rows)[drawn], allowed[drawn])
    )
    names = [
        "" if is_pooled else in_words(observed.setting(row)) for row in rows[one_of_each(point)]
    ]
    trials = [
        count_trial(name or observed.title, int(failed), int(count), float(total / count))
        for name, failed, count, total in zip(names, failures, draws, chance, strict=True)
    ]
    return trials if len(trials) <= _MOST_LISTED else [_worst_of(trials)]


def _worst_of(trials: Sequence[Trial]) -> Trial:
    """Fails if one does, with Bonferroni's allowance, and passes if all do."""
    worst = min(trials, key=lambda trial: trial.p_value)
    doubts = (trial.otherwise for trial in trials if trial.otherwise.verdict is not Verdict.PASS)
    if_refuted, otherwise = (
        replace(finding, name=f"worst of {len(trials)}: {finding.name}")
        for finding in (worst.if_refuted, next(doubts, worst.otherwise))
    )
    return Trial(min(1.0, worst.p_value * len(trials)), if_refuted, otherwise)
