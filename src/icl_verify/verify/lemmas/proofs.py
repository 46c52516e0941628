"""Asks the solver's process for a proof. If anything goes wrong there, there is none."""

import os
from collections.abc import Callable
from typing import Any

from icl_verify.processes.crew import Chore
from icl_verify.theory.objects.terms import Lemma, Relation
from icl_verify.verify.check import Setup
from icl_verify.verify.exact.isolation import StoppedError, answer_to, asked
from icl_verify.verify.lemmas.search.ladder import Sizes
from icl_verify.verify.results.finding import Basis, Derivation, Finding, Verdict
from icl_verify.verify.steps import note_an_accident

_ROOM = "icl_verify.verify.lemmas.prove"


def _answer(question: Chore) -> Any:
    try:
        return answer_to(question)
    except StoppedError:
        return None
    except Exception:
        if os.environ.get("ICL_VERIFY_TRACEBACK"):
            raise
        note_an_accident()
        return None


def for_every_size(
    lemma: Lemma, goal: Relation, setup: Setup, meanwhile: Callable[[], None]
) -> Finding | None:
    function = f"{_ROOM}.{'induction' if lemma.sizes else 'fixed_size'}:proof"
    question = asked(setup.time_limit / 2, function, lemma, goal, setup.effort * setup.time_limit)
    try:
        meanwhile()
        steps = _answer(question)
    finally:
        question.abandon()
    if not steps:
        return None
    detail = "proved for every size" if lemma.sizes else "proved"
    evidence = Derivation(steps=tuple(steps))
    return Finding(
        name="", verdict=Verdict.PASS, basis=Basis.PROVED, detail=detail, evidence=evidence
    )


def at_sizes(lemma: Lemma, goal: Relation, setup: Setup, sizes: list[Sizes]) -> list[Sizes]:
    """Those of them at which it is proved."""
    seconds = setup.time_limit / 5
    work = setup.effort * seconds / 2
    return (
        _answer(asked(seconds, f"{_ROOM}.fixed_size:proved_sizes", lemma, goal, sizes, work)) or []
    )
