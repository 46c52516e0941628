"""Checks a proof step by step, and compares where it ends with the printed bound."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from icl_verify.processes.turns import side_by_side
from icl_verify.theory.statement import Statement, Step
from icl_verify.theory.typeset.formulas import as_text
from icl_verify.verify.check import Setup
from icl_verify.verify.exact.problem import posed
from icl_verify.verify.exact.solver import finding_on
from icl_verify.verify.results.finding import (
    Basis,
    Caveat,
    Finding,
    Mark,
    ProofStep,
    Report,
    Role,
    Verdict,
)

SUBJECT = "its proof"


def check_proof(
    statement: Statement, judge: Callable[[Statement], Report], setup: Setup
) -> Iterator[Finding | Caveat]:
    """Context findings. A step that cites a statement takes that statement's verdict."""
    proof, claim = statement.proof, statement.formula
    assert proof is not None
    end = Step(
        "the printed bound",
        replace(claim, lhs=proof.bound_on(claim.lhs)),
        assuming=[*statement.assuming.values(), *proof.assuming],
    )
    steps = [*proof.steps, end]

    def algebra(step: Step) -> Finding:
        problem = posed(step.claim, step.assuming, constants=proof.constants, paper=statement.paper)
        return finding_on(problem, setup)

    plain = [step for step in steps if step.by is None]
    solved = iter(side_by_side([partial(algebra, step) for step in plain]))
    for step in steps:
        if step.by is None:
            finding = next(solved)
            if finding.verdict is not Verdict.PASS:
                note = f"The step '{step.name}' is not established: {finding.detail}."
                yield Caveat(statement.label, note, Mark.PROOF_GAP)
        else:
            cited = judge(step.by)
            finding = Finding(
                name=step.name,
                verdict=cited.verdict or Verdict.INCONCLUSIVE,
                basis=cited.basis or Basis.MEASURED,
                grounds=cited.grounds,
                detail=cited.headline,
                marks=(Mark.CONDITIONAL,) if cited.conditional else (),
            )
        conditions = [
            as_text(hypothesis, statement.paper)
            for hypothesis in (proof if step is end else step).assuming
        ]
        text = as_text(step.claim, statement.paper) + (
            f", if {' and '.join(conditions)}" if conditions else ""
        )
        yield replace(
            finding,
            name=step.name,
            subject=SUBJECT,
            role=Role.CONTEXT,
            evidence=ProofStep(step=text, by=step.by.label if step.by else None),
        )
