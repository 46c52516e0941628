"""Tests claims that hold "with probability at least 1 - delta", by exact binomial intervals."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc, betaincinv
from sympy import Symbol

from icl_verify.theory.expressions import unfold
from icl_verify.theory.maths.evaluation import exact
from icl_verify.theory.statement import Statement
from icl_verify.verify.numeric.arithmetic import RELATIONS, Floats, approximate
from icl_verify.verify.results.finding import Basis, Finding, Mark, Role, Tail, Verdict
from icl_verify.verify.results.rules import ERROR_BUDGET, Trial, tagged


def clopper_pearson(failures: int, draws: int, each_side: float) -> tuple[float, float]:
    low = betaincinv(failures, draws - failures + 1, each_side) if failures else 0
    high = betaincinv(failures + 1, draws - failures, 1 - each_side) if failures < draws else 1
    return float(low), float(high)


def count_trial(name: str, failures: int, draws: int, allowed: float) -> Trial:
    """Fails if the failure probability is surely above `allowed`; passes if it is surely not."""
    found = Finding(
        name=name,
        verdict=Verdict.PASS,
        basis=Basis.MEASURED,
        detail=(
            f"it fails in {failures / draws:.1%} of draws, where {100 * allowed:.3g}% is allowed "
            f"({name})"
        ),
        evidence=Tail(
            failures=failures,
            draws=draws,
            allowed=allowed,
            interval=clopper_pearson(failures, draws, 0.025),
        ),
    )
    _, at_most = clopper_pearson(failures, draws, ERROR_BUDGET)
    if allowed >= 1:
        unrefuted = replace(found, marks=(Mark.VACUOUS,))
    elif at_most > allowed:
        detail = f"{found.detail}; {draws:,} draws are too few to tell"
        unrefuted = replace(found, verdict=Verdict.INCONCLUSIVE, detail=detail)
    else:
        unrefuted = replace(found, marks=(Mark.LOOSE,) if at_most < allowed / 2 else ())
    p_value = float(bdtrc(failures - 1, draws, min(max(allowed, 0), 1))) if failures else 1.0
    return Trial(p_value, replace(found, verdict=Verdict.FAIL), unrefuted)


def tail_trial(
    statement: Statement,
    point: Mapping[Symbol, float],
    draws: Mapping[Symbol, Floats],
    *,
    label: str = "",
    subject: str = "",
    role: Role = Role.DECIDING,
) -> Trial | Finding:
    """Counts how often the claim is false at `point`, over independent `draws`."""
    claim, probability = statement.formula, statement.probability
    if probability is None:
        raise ValueError(f"{statement.name} states no probability.")
    name = ", ".join(
        filter(None, [label, *(f"{symbol}={value:g}" for symbol, value in point.items())])
    )
    undecided = Finding(
        name=name, subject=subject, role=role, verdict=Verdict.INCONCLUSIVE, basis=Basis.MEASURED
    )
    if broken := statement.broken_hypotheses(
        {symbol: exact(value) for symbol, value in point.items()}
    ):
        return replace(undecided, role=Role.CONTEXT, detail=f"outside the hypotheses ({broken[0]})")

    columns = {**point, **draws}
    for symbol, meaning in statement.where.items():
        columns.setdefault(symbol, approximate(unfold(meaning), columns))
    lhs, rhs = np.broadcast_arrays(
        *(approximate(unfold(side), columns) for side in (claim.lhs, claim.rhs))
    )
    if undefined := int(np.count_nonzero(np.isnan(lhs) | np.isnan(rhs))):
        return replace(undecided, detail=f"{undefined} of {lhs.size} draws gave NaN")
    failures = int(np.count_nonzero(~RELATIONS[claim.relation](lhs, rhs)))
    allowed = float(approximate(1 - probability, columns))
    trial = count_trial(name, failures, lhs.size, allowed)
    return tagged(trial, subject=subject, role=role)
