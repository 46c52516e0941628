"""Asks the solver's process for a proof. If anything goes wrong there, there is none."""

import os
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

from icl_verify.processes.crew import Chore
from icl_verify.theory.objects.terms import Lemma, Relation
from icl_verify.verify.check import Setup
from icl_verify.verify.exact.isolation import StoppedError, answer_to, asked
from icl_verify.verify.lemmas.search.ladder import Sizes
from icl_verify.verify.results.finding import Basis, Derivation, Finding, Verdict
from icl_verify.verify.steps import note_an_accident

_ROOM = "icl_verify.verify.lemmas.prove"
_Found = TypeVar("_Found")


class Attempt(Generic[_Found]):
    """It goes on in the solver's process while the search does."""

    def __init__(self, question: Chore, read: Callable[[Any], _Found]) -> None:
        self._question, self._read = question, read

    @property
    def has_begun(self) -> bool:
        return self._question.helper is not None

    @property
    def has_succeeded(self) -> bool:
        question = self._question
        return question.done() and not question.exception() and bool(question.result())

    def result(self) -> _Found:
        try:
            return self._read(answer_to(self._question))
        except StoppedError:
            return self._read(None)
        except Exception:
            if os.environ.get("ICL_VERIFY_TRACEBACK"):
                raise
            note_an_accident()
            return self._read(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._question.abandon()


def for_every_size(lemma: Lemma, goal: Relation, setup: Setup) -> Attempt[Finding | None]:
    def proof(steps: list[str] | None) -> Finding | None:
        if not steps:
            return None
        detail = "proved for every size" if lemma.sizes else "proved"
        evidence = Derivation(steps=tuple(steps))
        return Finding(
            name="", verdict=Verdict.PASS, basis=Basis.PROVED, detail=detail, evidence=evidence
        )

    function = f"{_ROOM}.{'induction' if lemma.sizes else 'fixed_size'}:proof"
    work = setup.effort * setup.time_limit
    return Attempt(asked(setup.time_limit / 2, function, lemma, goal, work), proof)


def at_sizes(
    lemma: Lemma, goal: Relation, setup: Setup, sizes: list[Sizes]
) -> Attempt[list[Sizes]]:
    """For those of them at which it is proved."""
    function, seconds = f"{_ROOM}.fixed_size:proved_sizes", setup.time_limit / 5
    question = asked(seconds, function, lemma, goal, sizes, setup.effort * seconds / 2)
    return Attempt(question, lambda proved: proved or [])
