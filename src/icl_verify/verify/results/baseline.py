"""Compares verdicts with those of a saved run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icl_verify.errors import InputError
from icl_verify.files import printable
from icl_verify.verify.results.finding import Report, Verdict
from icl_verify.verify.results.labels import Key, with_keys_where_shared
from icl_verify.verify.results.saved import read_each

_Outcome = tuple[Verdict | None, bool]  # verdict, conditional

Baseline = dict[Key, _Outcome]


@dataclass(frozen=True)
class Change:
    statement: str
    before: _Outcome
    after: _Outcome


@dataclass(frozen=True)
class Comparison:
    changes: tuple[Change, ...]
    compared: int
    new: tuple[str, ...]  # judged now, and not in the saved run
    gone: tuple[str, ...]  # in the saved run, and not judged now


def read_baseline(path: Path) -> Baseline:
    """Only the verdicts are read, so a file may be cut down to them."""
    return dict(read_each(path, _entry))


def _entry(report: Any) -> tuple[Key, _Outcome]:
    verdict = None if report["verdict"] is None else Verdict(report["verdict"])
    key = report["paper"] and str(report["paper"]), printable(str(report["statement"]))
    return key, (verdict, bool(report["conditional"]))


def compare(baseline: Baseline, reports: Sequence[Report]) -> Comparison:
    """A pass that becomes conditional, or stops being so, has changed."""
    now = {report.key: (report.verdict, report.conditional) for report in reports}
    shared = [key for key in now if key in baseline]
    if not shared:
        raise InputError("The baseline has none of these statements. Check the file and --paper.")
    papers, names = {paper for paper, _ in now}, with_keys_where_shared([*now, *baseline])
    return Comparison(
        changes=tuple(
            Change(names[key], baseline[key], now[key])
            for key in shared
            if baseline[key] != now[key]
        ),
        compared=len(shared),
        new=tuple(names[key] for key in now if key not in baseline),
        gone=tuple(names[key] for key in baseline if key[0] in papers and key not in now),
    )
