"""Runs a statement's check, and those of the statements under it, and writes the report."""

import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from icl_verify.errors import InputError, unknown_name
from icl_verify.settings import DEVICES, PRESETS, TIME_LIMIT, Number, Word, read_settings
from icl_verify.theory.catalog import find, statements
from icl_verify.theory.claims import Claim
from icl_verify.theory.statement import Statement
from icl_verify.theory.typeset.summary import summarise
from icl_verify.verify.check import Check, Evidence, Setup
from icl_verify.verify.papers import he_xing as positional
from icl_verify.verify.papers import song as single_index
from icl_verify.verify.results.finding import (
    Caveat,
    Finding,
    Mark,
    Method,
    Provenance,
    Report,
    Support,
    Table,
    Verdict,
)
from icl_verify.verify.results.headline import headline
from icl_verify.verify.results.rules import (
    Trial,
    decide,
    is_loose,
    proof_gaps,
    provisos,
    settle,
    unmet_hypotheses,
)
from icl_verify.version import __version__

_PAPERS = {"he-xing": positional, "song": single_index}


class Referee:
    """Judges statements under one seed and one set of settings. They share their experiments.

    `settings` are those of --set: a number, or a sequence of them. `track` wraps each list of
    experiments, with its title, to show progress, and `announce` gets warnings and estimates.

    Runs of a paper's own experiment are kept in the folder `store`, if one is given, and taken
    from it unless `fresh`. At most `jobs` of them go at once; None is one to a core.

    `checks` has the check for each of the user's own labels. Any other statement that is not built
    in is proved or refuted from its formula, by solvers that stop after `time_limit` seconds.
    """

    def __init__(
        self,
        *,
        seed: int = 0,
        preset: str = "quick",
        device: str = "auto",
        settings: Mapping[str, str | float | Sequence[float]] | None = None,
        track: Callable[[Sequence[Any], str], Iterable[Any]] = lambda work, title: work,
        announce: Callable[[str], None] = lambda message: None,
        store: str | Path | None = None,
        fresh: bool = False,
        jobs: int | None = 1,
        checks: Mapping[str, Check] | None = None,
        time_limit: float = TIME_LIMIT,
    ) -> None:
        self._checks = dict(checks or {})
        self._given = {name: _as_typed(value) for name, value in (settings or {}).items()}
        _require_a_taker(self._given)
        self._common = Setup(
            seed=int(seed),
            preset=Word(PRESETS).parse("preset", preset),
            device=Word(DEVICES).parse("device", device),
            track=track,
            announce=announce,
            store=None if store is None else Path(store),
            fresh=fresh,
            jobs=jobs,
            time_limit=Number(0.01, 1e6).parse("The time limit", str(time_limit)),
        )
        if self._common.device == "cuda":
            _ = self._common.runner  # a missing GPU is reported before any work is done
        self._setups: dict[str, Setup] = {}
        self._reports: dict[Statement, Report] = {}

    def judge(self, statement: Statement | str) -> Report:
        """The report on a statement, or on the built-in one with that label."""
        if isinstance(statement, str):
            statement = find(statement)
        if statement not in self._reports:
            self._reports[statement] = self._report(statement)
        return self._reports[statement]

    def judge_all(self, paper: str | None = None) -> list[Report]:
        """The reports on every built-in statement, or on those of one paper.

        Papers give one letter different meanings. So without `paper`, each setting goes to the
        first paper that has it.
        """
        judges = {} if paper else self._one_to_a_paper()
        return [
            judges.get(each.paper.key if each.paper else "", self).judge(each)
            for each in self._common.track(statements(paper), "Statements")
        ]

    def _one_to_a_paper(self) -> dict[str, "Referee"]:
        """A referee for each paper that would otherwise take an earlier paper's setting."""
        left, judges = dict(self._given), {}
        for key, paper in _PAPERS.items():
            if (self._given.keys() - left.keys()) & paper.SETTINGS.keys():
                judge = judges[key] = copy(self)
                judge._given, judge._setups, judge._reports = left, {}, {}
            left = {name: text for name, text in left.items() if name not in paper.SETTINGS}
        return judges

    def _setup(self, statement: Statement) -> Setup:
        """The common setup, with the settings that the statement's paper has."""
        key = statement.paper.key if statement.paper else ""
        if key not in self._setups:
            schema = _PAPERS[key].SETTINGS if key in _PAPERS else {}
            own = {name: text for name, text in self._given.items() if name in schema}
            self._setups[key] = replace(self._common, settings=read_settings(own, schema))
        return self._setups[key]

    def _report(self, statement: Statement) -> Report:
        start, setup = time.perf_counter(), self._setup(statement)
        is_definition = statement.kind == "definition"
        evidence = [] if is_definition else list(self._evidence(statement))
        findings = settle([each for each in evidence if isinstance(each, Finding | Trial)])
        verdict, basis = (None, None) if is_definition else decide(findings)
        unmet = unmet_hypotheses(findings)
        caveats = [
            *(Caveat(statement.label, _unmet_note(each), Mark.CONDITIONAL) for each in unmet),
            *(
                Caveat(statement.label, f"It holds provided that {each}.", Mark.CONDITIONAL)
                for each in provisos(findings)
                if verdict is Verdict.PASS
            ),
            *(
                Caveat(statement.label, str(each.gap), Mark.PROOF_GAP)
                for each in proof_gaps(findings)
            ),
            *(each for each in evidence if isinstance(each, Caveat)),
        ]
        marks = [each.mark for each in caveats if each.mark not in (None, Mark.CONDITIONAL)]
        if verdict is Verdict.PASS and statement.kind != "assumption" and is_loose(findings):
            marks.append(Mark.LOOSE)
        rests_on = tuple(map(self._support, statement.rests_on))
        corrected = self.judge(statement.corrected) if statement.corrected else None
        return Report(
            statement=statement.label,
            paper=statement.paper.key if statement.paper else None,
            verdict=verdict,
            basis=basis,
            conditional=verdict is Verdict.PASS and bool(unmet or provisos(findings)),
            marks=tuple(dict.fromkeys(filter(None, marks))),
            headline=headline(statement, findings),
            summary=summarise(statement),
            findings=findings,
            caveats=tuple(dict.fromkeys([*caveats, *self._inherited(statement)])),
            methods=tuple(each for each in evidence if isinstance(each, Method)),
            tables=tuple(each for each in evidence if isinstance(each, Table)),
            rests_on=rests_on,
            corrected=corrected,
            provenance=Provenance(
                version=__version__,
                seed=setup.seed,
                preset=setup.preset,
                device=setup.device_used,
                seconds=time.perf_counter() - start,
                settings=self._given,
                command=self._command(statement),
            ),
        )

    def _command(self, statement: Statement) -> str:
        if statement.paper is None or statement not in statements():
            return ""
        common, schema = self._common, _PAPERS[statement.paper.key].SETTINGS
        words = ["icl-verify", *statement.label.split()]
        words += ["--preset", common.preset, "--seed", str(common.seed)]
        for name, value in self._given.items():
            words += ["--set", f"{name}={value}"] * (name in schema)
        return shlex.join(words)

    def _evidence(self, statement: Statement) -> Evidence:
        check = self._checks.get(statement.label) or _check_for(statement)
        for each in check(statement, self._setup(statement)):
            if not isinstance(each, Finding | Trial | Caveat | Method | Table):
                raise InputError(
                    f"The check of {statement.name} gave a {type(each).__name__}. "
                    "It must yield the results of sweep_trial or tail_trial."
                )
            yield each
        if statement.proof:
            from icl_verify.verify.exact.chain import check_proof  # slow to import

            yield from check_proof(statement, self.judge)

    def _support(self, statement: Statement) -> Support:
        report = self.judge(statement)
        return Support(
            statement=statement.label,
            title=statement.title,
            verdict=report.verdict,
            conditional=report.conditional,
            marks=report.marks,
            rests_on=report.rests_on,
        )

    def _inherited(self, statement: Statement) -> Iterator[Caveat]:
        """The failures and proof gaps among all that `statement` rests on."""
        for below in statement.rests_on:
            report = self.judge(below)
            gaps = [
                each
                for each in report.caveats
                if each.mark is Mark.PROOF_GAP and each.statement == below.label
            ]
            yield from gaps
            if report.verdict is Verdict.FAIL or (
                report.verdict is Verdict.INCONCLUSIVE and not gaps
            ):
                yield Caveat(below.label, " ".join([report.headline, *_repair(report)]))
            yield from self._inherited(below)


def require_own_settings(paper: str, given: Mapping[str, str]) -> None:
    """Refuses a setting that this paper would ignore."""
    read_settings(given, _PAPERS[paper].SETTINGS)


def _require_a_taker(given: Mapping[str, str]) -> None:
    """Refuses a setting that no paper accepts."""
    schemas = [paper.SETTINGS for paper in _PAPERS.values()]
    for name, text in given.items():
        refusals = []
        for schema in (each for each in schemas if name in each):
            try:
                read_settings({name: text}, schema)
                break
            except InputError as error:
                refusals.append(error)
        else:
            known = {each: None for schema in schemas for each in schema}
            raise refusals[0] if refusals else unknown_name(name, known)


def _repair(report: Report) -> list[str]:
    passes = report.corrected is not None and report.corrected.verdict is Verdict.PASS
    return ["A corrected form passes."] if passes else []


def _check_for(statement: Statement) -> Check:
    paper = _PAPERS.get(statement.paper.key) if statement.paper else None
    if paper is None and isinstance(statement.claim, Claim):
        from icl_verify.verify.exact.formulas import check_formula  # slow to import

        return check_formula
    if paper is None or statement.label not in paper.CHECKS:
        raise InputError(
            f"{statement.name} has no check. Give it one, or judge a built-in statement."
        )
    # By name, so that only the checks that run are imported: most of them need torch.
    check: Check = resolve_name(f"{paper.__name__}.{paper.CHECKS[statement.label]}")
    return check


def _as_typed(value: str | float | Sequence[float]) -> str:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return str(value)
    return ",".join(map(str, value))


def _unmet_note(finding: Finding) -> str:
    state = "is not met" if finding.verdict is Verdict.FAIL else "is not shown to be met"
    return f"The verdict depends on {finding.hypothesis}, which {state} by {finding.subject}."
