"""The one rule for drawing more repeats until a test has decided.

The first look has the whole error budget, so its verdict is that of a fixed design. Each later
look doubles the repeats and halves the budget, so together they err at most as often as the first.
"""

from collections.abc import Callable, Sequence

from icl_verify.verify.results.finding import Finding, Verdict
from icl_verify.verify.results.rules import reasons, spending


def until_decided(
    findings_on: Callable[[int], Sequence[Finding] | None], first: int, most: int
) -> Sequence[Finding]:
    """`findings_on` judges that many repeats. If it can get no more, the last verdict stands."""
    count, share = first, 1.0
    findings = findings_on(count) or ()
    while count < most and _want_repeats(findings):
        count, share = min(2 * count, most), share / 2
        with spending(share):
            if (later := findings_on(count)) is None:
                break
        findings = later
    return findings


def _want_repeats(findings: Sequence[Finding]) -> bool:
    obstacles = reasons(findings)
    return bool(obstacles) and all(
        finding.verdict is Verdict.INCONCLUSIVE and finding.is_noisy for finding in obstacles
    )
