"""Tests claims that hold "with probability at least 1 - delta", by exact binomial intervals."""

from dataclasses import replace

from scipy.special import bdtrc, betaincinv

from icl_verify.verify.results.finding import Basis, Finding, Mark, Tail, Verdict
from icl_verify.verify.results.rules import Trial, error_budget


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
    _, at_most = clopper_pearson(failures, draws, error_budget())
    if allowed >= 1:
        unrefuted = replace(found, marks=(Mark.VACUOUS,))
    elif at_most > allowed:
        detail = f"{found.detail}; {draws:,} draws are too few to tell"
        unrefuted = replace(found, verdict=Verdict.INCONCLUSIVE, detail=detail)
    else:
        unrefuted = replace(found, marks=(Mark.LOOSE,) if at_most < allowed / 2 else ())
    p_value = float(bdtrc(failures - 1, draws, min(max(allowed, 0), 1))) if failures else 1.0
    return Trial(p_value, replace(found, verdict=Verdict.FAIL), unrefuted)
