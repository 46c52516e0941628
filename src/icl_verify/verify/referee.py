"""Runs a statement's check, and those of the statements under it, and writes the report."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any

from icl_verify import __version__
from icl_verify.errors import InputError
from icl_verify.settings import DEVICES, PRESETS, Word, read_settings
from icl_verify.theory.catalog import find
from icl_verify.theory.statement import Statement
from icl_verify.theory.summary import summarise
from icl_verify.verify import positional
from icl_verify.verify.check import Check, Setup
from icl_verify.verify.finding import (
    Caveat,
    Finding,
    Method,
    Provenance,
    Report,
    Support,
    Verdict,
)
from icl_verify.verify.headline import headline
from icl_verify.verify.rules import Trial, decide, settle, unmet_hypotheses

_PAPERS = {"he-xing": positional}


class Referee:
    """Judges statements under one seed and one set of settings. They share their experiments.

    `settings` are those of --set: a number, or a sequence of them. `track` wraps each list of
    experiments, with its title, to show progress.
    """

    def __init__(
        self,
        *,
        seed: int = 0,
        preset: str = "quick",
        device: str = "auto",
        settings: Mapping[str, str | float | Sequence[float]] | None = None,
        track: Callable[[Sequence[Any], str], Iterable[Any]] = lambda work, title: work,
    ) -> None:
        self._given = {name: _as_typed(value) for name, value in (settings or {}).items()}
        schema = {name: kind for paper in _PAPERS.values() for name, kind in paper.SETTINGS.items()}
        self._setup = Setup(
            seed=int(seed),
            preset=Word(PRESETS).parse("preset", preset),
            device=Word(DEVICES).parse("device", device),
            settings=read_settings(self._given, schema),
            track=track,
        )
        if self._setup.device == "cuda":
            _ = self._setup.lab  # a missing GPU is reported before any work is done
        self._reports: dict[Statement, Report] = {}

    def judge(self, statement: Statement | str) -> Report:
        """The report on a statement, or on the built-in one with that label."""
        if isinstance(statement, str):
            statement = find(statement)
        if statement not in self._reports:
            check = _check_for(statement)
            if check is None:
                raise InputError(
                    f"{statement.name} has no check, so it gets no verdict.\n"
                    f"Read it with: icl-verify show {statement.label}"
                )
            self._reports[statement] = self._report(statement, check)
        return self._reports[statement]

    def _report(self, statement: Statement, check: Check) -> Report:
        start = time.perf_counter()
        evidence = list(check(statement, self._setup))
        findings = settle([each for each in evidence if isinstance(each, Finding | Trial)])
        verdict, basis = decide(findings)
        unmet = unmet_hypotheses(findings)
        caveats = [
            *(Caveat(str(each.hypothesis), _unmet_note(each)) for each in unmet),
            *(each for each in evidence if isinstance(each, Caveat)),
        ]
        already = {each.statement.lower() for each in caveats}
        caveats += [
            each for each in self._inherited(statement) if each.statement.lower() not in already
        ]
        return Report(
            statement=statement.label,
            paper=statement.paper.key if statement.paper else None,
            verdict=verdict,
            basis=basis,
            conditional=verdict is Verdict.PASS and bool(unmet),
            headline=headline(statement, findings),
            summary=summarise(statement),
            findings=findings,
            caveats=tuple(dict.fromkeys(caveats)),
            methods=tuple(each for each in evidence if isinstance(each, Method)),
            rests_on=tuple(map(self._support, statement.rests_on)),
            provenance=Provenance(
                version=__version__,
                seed=self._setup.seed,
                preset=self._setup.preset,
                device=self._setup.device_used,
                seconds=time.perf_counter() - start,
                settings=self._given,
            ),
        )

    def _verdict_of(self, statement: Statement) -> Report | None:
        return self.judge(statement) if _check_for(statement) else None

    def _support(self, statement: Statement) -> Support:
        report = self._verdict_of(statement)
        return Support(
            statement=statement.label,
            title=statement.title,
            verdict=report.verdict if report else None,
            conditional=bool(report and report.conditional),
            rests_on=tuple(map(self._support, statement.rests_on)),
        )

    def _inherited(self, statement: Statement) -> Iterator[Caveat]:
        """A caveat for each statement below this one that did not pass."""
        for below in statement.rests_on:
            report = self._verdict_of(below)
            if report and report.verdict is not Verdict.PASS:
                yield Caveat(below.label, report.headline)
            yield from self._inherited(below)


def _check_for(statement: Statement) -> Check | None:
    paper = _PAPERS.get(statement.paper.key) if statement.paper else None
    if paper is None or statement.label not in paper.CHECKS:
        return None
    # By name, so that only the checks that run are imported: most of them need torch.
    check: Check = resolve_name(f"{paper.__name__}.{paper.CHECKS[statement.label]}")
    return check


def _as_typed(value: str | float | Sequence[float]) -> str:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return str(value)
    return ",".join(map(str, value))


def _unmet_note(finding: Finding) -> str:
    state = "Not met by" if finding.verdict is Verdict.FAIL else "Not shown to be met by"
    return f"{state} {finding.subject}: {finding.detail}."
