"""A draft may have missed a hypothesis, so what is found about it is only a lead."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from icl_verify.verify.results.finding import Basis, Finding, Grounds, Role, Verdict
from icl_verify.verify.results.rules import decide, doubt, reasons

NO_FORMULA = doubt("it is a draft, and has no formula yet", name="draft", grounds=Grounds.DRAFT)
_OF_A_LEAD: dict[str, Any] = {
    "role": Role.CONTEXT,
    "verdict": Verdict.INCONCLUSIVE,
    "basis": Basis.MEASURED,
    "grounds": Grounds.DRAFT,
}


def as_leads(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    if NO_FORMULA in findings:
        return (NO_FORMULA,)
    (verdict, basis), obstacles = decide(findings), reasons(findings)
    if verdict is Verdict.PASS:
        lead = "is proved" if basis is Basis.PROVED else "holds in every test"
    else:
        lead = "breaks" if verdict is Verdict.FAIL else "is not settled"
        lead += f": {obstacles[0].detail}" if obstacles else ""
    detail = f"it is a draft, which may miss a hypothesis. As a lead, what was drafted {lead}"
    leads = (replace(x, **_OF_A_LEAD) for x in findings if x.role is not Role.CONTROL)
    return replace(NO_FORMULA, detail=detail), *leads
