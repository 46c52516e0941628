"""Runs a statement's check, and those of the statements under it, and writes the report."""

import itertools
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icl_verify.errors import InputError, unknown_name
from icl_verify.processes.turns import UnderWay
from icl_verify.settings import (
    DEVICES,
    PRESETS,
    TIME_LIMIT,
    VARIATIONS,
    Number,
    Schema,
    Settings,
    Word,
    unused_warning,
)
from icl_verify.theory.catalog import find, is_built_in, papers, short_label, statements
from icl_verify.theory.statement import Paper, Statement
from icl_verify.theory.typeset.summary import summarise
from icl_verify.verify.agenda import work_through
from icl_verify.verify.check import Check, Repeats, Setup
from icl_verify.verify.evidence import evidence_for, module_of, with_its_definitions
from icl_verify.verify.results.drafts import NO_FORMULA, as_leads
from icl_verify.verify.results.finding import (
    Caveat,
    Departure,
    Finding,
    Mark,
    Method,
    Provenance,
    Report,
    Support,
    Table,
    Verdict,
)
from icl_verify.verify.results.gist import gist
from icl_verify.verify.results.headline import headline
from icl_verify.verify.results.rules import (
    decide,
    grounds_of,
    is_loose,
    proof_gaps,
    provisos,
    unmet_hypotheses,
)
from icl_verify.verify.results.severity import fault_of
from icl_verify.verify.sequential import until_decided
from icl_verify.version import __version__

if TYPE_CHECKING:
    from icl_verify.verify.judge import Judgement


# How many times its first repeats a noisy test may draw. The larger presets take long as they are.
_MOST_REPEATS = {"quick": 8, "standard": 2, "paper": 1}


class Referee:
    """Judges statements under one seed and one set of settings. They share their experiments.

    `settings` are those of --set: a number, or a sequence of them. `track` wraps each list of
    experiments, with its title, to show progress, and `announce` gets warnings and estimates.
    `on_finding` gets a line for each test and each statement, as soon as it is done.

    What experiments, searches and solvers find is kept in the folder `store`, if one is given, and
    taken from it unless `fresh`. At most `jobs` experiments or searches run at once, and None is
    one to a core. With `scheduler`, the address of a Dask cluster, the experiments run there.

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
        scheduler: str | None = None,
        checks: Mapping[str, Check] | None = None,
        time_limit: float = TIME_LIMIT,
        on_finding: Callable[[str], None] = lambda line: None,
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
            on_finding=on_finding,
            store=None if store is None else Path(store),
            fresh=fresh,
            jobs=jobs,
            scheduler=scheduler,
            time_limit=Number(0.01, 1e6).parse("The time limit", str(time_limit)),
        )
        if self._common.device == "cuda" or scheduler is not None:
            _ = self._common.runner  # a missing GPU or cluster is reported before any work is done
        self._reports: dict[Statement, Report] = {}
        self._under_way = UnderWay()

    def judge(self, statement: Statement | str) -> Report:
        """The report on a statement, or on the built-in one with that label."""
        return self._judge_each([find(statement) if isinstance(statement, str) else statement])[0]

    def _judge_each(self, chosen: Sequence[Statement]) -> list[Report]:
        return self._judge_together([(self, statement) for statement in chosen])

    def judge_all(self, paper: str | None = None) -> list[Report]:
        """The reports on every built-in statement, or on those of one paper.

        Papers give one letter different meanings. So without `paper`, each setting goes to the
        first paper that has it. Those that change the data or the model go to every paper.
        """
        referees = {} if paper else self._one_to_a_paper()
        return self._judge_together([(referees.get(x.paper, self), x) for x in statements(paper)])

    def _judge_together(self, chosen: Sequence[tuple["Referee", Statement]]) -> list[Report]:
        work_through([(x, referee._judged) for referee, x in chosen], self._checks, self._common)
        reports = [referee._judged(statement) for referee, statement in chosen]
        self._warn_of_unused(reports)
        return reports

    def _judged(self, statement: Statement) -> Report:
        self._under_way.wait_for(statement)
        if statement not in self._reports:
            with self._under_way.begun([statement]):
                report = self._reports[statement] = self._report(statement)
            self._common.on_finding(report.headline)
        return self._reports[statement]

    def _warn_of_unused(self, reports: Sequence[Report]) -> None:
        used = {name for report in reports for name in report.provenance.settings}
        if unused := [name for name in self._given if name not in used]:
            self._common.announce(unused_warning(unused))

    def _one_to_a_paper(self) -> dict[Paper | None, "Referee"]:
        """A referee for each paper that would otherwise take an earlier paper's setting."""
        left, referees = dict(self._given), dict[Paper | None, Referee]()
        for paper in papers():
            if (self._given.keys() - left.keys()) & schema_of(paper).keys():
                referee = referees[paper] = copy(self)
                referee._given, referee._reports = left, {}
            taken = schema_of(paper).keys() - VARIATIONS.keys()
            left = {name: text for name, text in left.items() if name not in taken}
        return referees

    def _setup(self, statement: Statement) -> Setup:
        """The common setup, with the settings that the statement's paper has."""
        schema = schema_of(statement.paper)
        own = {name: text for name, text in self._given.items() if name in schema}
        return replace(self._common, settings=Settings(own, schema), repeats=Repeats())

    def _report(self, statement: Statement) -> Report:
        start, setup = time.perf_counter(), self._setup(statement)
        is_definition, paper = statement.kind == "definition", statement.paper
        findings, notes, measured = (
            ((), (), ()) if is_definition else self._judgement(statement, setup)
        )
        findings = as_leads(findings) if statement.is_draft else findings
        verdict, basis = (None, None) if is_definition else decide(findings)
        unmet = unmet_hypotheses(findings)
        caveats = [
            *(Caveat(statement.label, _unmet_note(finding), Mark.CONDITIONAL) for finding in unmet),
            *(
                Caveat(statement.label, f"It holds provided that {proviso}.", Mark.CONDITIONAL)
                for proviso in provisos(findings)
                if verdict is Verdict.PASS
            ),
            *(
                Caveat(statement.label, str(finding.gap), Mark.PROOF_GAP)
                for finding in proof_gaps(findings)
            ),
            *(note for note in notes if isinstance(note, Caveat)),
        ]
        marks: list[Mark] = [x.mark for x in caveats if x.mark and x.mark is not Mark.CONDITIONAL]
        if verdict is Verdict.PASS and statement.kind != "assumption" and is_loose(findings):
            marks.append(Mark.LOOSE)
        marks += [Mark.INTERNAL_ERROR for found in findings if Mark.INTERNAL_ERROR in found.marks]
        below = [] if is_definition else list(map(self._judged, statement.supports))
        gaps = [report.statement for report in below if Mark.PROOF_GAP in report.marks]
        changed = {name: x for name, x in self._given.items() if name in setup.settings.changed}
        marks += [Mark.INHERITED_GAP] * bool(gaps) + [Mark.OUTSIDE] * bool(changed)
        corrected = self._judged(statement.corrected) if statement.corrected else None
        is_false = verdict is Verdict.FAIL
        # What happens in another setting is no fault of the paper's.
        has_a_fault = (is_false or Mark.PROOF_GAP in marks) and not changed
        fault = fault_of(statement, is_false=is_false, corrected=corrected) if has_a_fault else None
        report = Report(
            statement=statement.label,
            paper=paper.key if paper else None,
            citation=paper.citation if paper and not is_built_in(paper) else None,
            verdict=verdict,
            basis=basis,
            grounds=None if is_definition else grounds_of(findings),
            conditional=verdict is Verdict.PASS and bool(unmet or provisos(findings)),
            severity=fault.severity if fault else None,
            affects=fault.affects if fault else (),
            marks=tuple(dict.fromkeys(marks)),
            headline=headline(statement, findings, gaps=gaps, changed=changed),
            summary=summarise(statement, measured),
            findings=findings,
            caveats=tuple(dict.fromkeys([*caveats, *self._inherited(statement)])),
            methods=tuple(note for note in notes if type(note) is Method),
            tables=tuple(note for note in notes if isinstance(note, Table)),
            rests_on=tuple(map(self._support, statement.rests_on)),
            corrected=corrected,
            provenance=self._provenance(statement, setup, time.perf_counter() - start),
        )
        departures = [note for note in notes if isinstance(note, Departure)]
        departures += _on_variations(statement, setup.settings, report.provenance.settings)
        return replace(report, gist=gist(report, fault, below, departures))

    def _judgement(self, statement: Statement, setup: Setup) -> "Judgement":
        """While noise alone stands in the way, a check that can draw more repeats does so."""
        looks: list[Judgement] = []

        def findings_on(factor: int) -> Sequence[Finding] | None:
            if looks and not setup.repeats.were_asked_for:
                return None
            if looks:
                setup.announce(f"{statement.name} is too noisy to tell, so it draws more repeats.")
            setup.repeats.factor = factor
            looks.append(self._look(statement, setup))
            return looks[-1].findings

        until_decided(findings_on, 1, _MOST_REPEATS[setup.preset])
        last, factor = looks[-1], setup.repeats.factor
        note = Method(
            "", f"The first look was too noisy, so {factor} times its repeats were drawn."
        )
        return last._replace(notes=(*last.notes, note)) if looks[1:] else last

    def _look(self, statement: Statement, setup: Setup) -> "Judgement":
        # Both are slow to import, and a definition or a saved report needs neither.
        from icl_verify.verify.judge import Judgement, judge

        if statement.is_draft and not statement.claims:
            return Judgement((NO_FORMULA,), (), set())
        statement = with_its_definitions(statement)
        evidence = evidence_for(statement, setup, self._checks)
        if statement.proof:
            from icl_verify.verify.exact.chain import check_proof

            evidence = itertools.chain(evidence, check_proof(statement, self._judged, setup))
        return judge(statement, evidence, setup)

    def _provenance(self, statement: Statement, setup: Setup, seconds: float) -> Provenance:
        """A setting had an effect if the statement's own check read it, or one under it did."""
        below = map(self._judged, filter(None, [*statement.rests_on, statement.corrected]))
        names = setup.settings.used.union(*(report.provenance.settings for report in below))
        used = {name: text for name, text in self._given.items() if name in names}
        paper = statement.paper
        is_listed = paper is not None and is_built_in(paper) and statement in statements(paper.key)
        words = ["icl-verify", *short_label(statement).split()] if is_listed else []
        words += ["--preset", setup.preset, "--seed", str(setup.seed)]
        words += [word for name, text in used.items() for word in ("--set", f"{name}={text}")]
        return Provenance(
            version=__version__,
            seed=setup.seed,
            preset=setup.preset,
            device=setup.device_used,
            seconds=seconds,
            settings=used,
            unused={name: text for name, text in self._given.items() if name not in used},
            command=shlex.join(words) if is_listed else "",
        )

    def _support(self, statement: Statement) -> Support:
        report = self._judged(statement)
        return Support(
            statement=statement.label,
            title=statement.title,
            verdict=report.verdict,
            conditional=report.conditional,
            marks=report.marks,
            severity=report.severity,
            rests_on=report.rests_on,
        )

    def _inherited(self, statement: Statement) -> Iterator[Caveat]:
        """The failures and proof gaps among all that `statement` rests on."""
        for below in statement.rests_on:
            report = self._judged(below)
            gaps = [
                caveat
                for caveat in report.caveats
                if caveat.mark is Mark.PROOF_GAP and caveat.statement == below.label
            ]
            yield from gaps
            if report.verdict is Verdict.FAIL or (
                report.verdict is Verdict.INCONCLUSIVE and not gaps
            ):
                yield Caveat(below.label, " ".join([report.headline, *_repair(report)]))
            yield from self._inherited(below)


def schema_of(paper: Paper | None) -> Schema:
    """The settings that its checks take."""
    return getattr(module_of(paper), "SETTINGS", {})


def _on_variations(statement: Statement, own: Settings, used: Iterable[str]) -> Iterator[Departure]:
    """Where a change of setting is less of one than it seems."""
    module = module_of(statement.paper)
    for name in filter(VARIATIONS.__contains__, used):
        if name not in own.used:
            yield Departure("Setting", f"The {name} changes only the statements under this one.")
        elif name in own.changed and (allowed := getattr(module, "ALLOWS", {}).get(name)):
            yield Departure("Setting", allowed)


def _require_a_taker(given: Mapping[str, str]) -> None:
    """Refuses a setting that no paper accepts."""
    schemas = list(map(schema_of, papers())) if given else []
    for name, text in given.items():
        refusals = []
        for schema in (schema for schema in schemas if name in schema):
            try:
                Settings({name: text}, schema)
                break
            except InputError as error:
                refusals.append(error)
        else:
            known = {setting: None for schema in schemas for setting in schema}
            raise refusals[0] if refusals else unknown_name(name, known)


def _repair(report: Report) -> list[str]:
    passes = report.corrected is not None and report.corrected.verdict is Verdict.PASS
    return ["A corrected form passes."] if passes else []


def _as_typed(value: str | float | Sequence[float]) -> str:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return str(value)
    return ",".join(map(str, value))


def _unmet_note(finding: Finding) -> str:
    state = "is not met" if finding.verdict is Verdict.FAIL else "is not shown to be met"
    return f"The verdict depends on {finding.hypothesis}, which {state} by {finding.subject}."
