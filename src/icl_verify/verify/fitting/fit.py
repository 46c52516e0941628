"""Fits power laws to a sheet of measurements, group by group."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from icl_verify.errors import InputError
from icl_verify.theory.statement import MAIN, Statement, capitalised
from icl_verify.theory.typeset.summary import Summary
from icl_verify.verify.check import Setup
from icl_verify.verify.fitting.options import FitOptions, groups, usable_rows
from icl_verify.verify.judge import judge
from icl_verify.verify.measured.design import Design
from icl_verify.verify.measured.exponents import Fitted, fit_exponents
from icl_verify.verify.measured.power_law import PowerLaw, power_law, unjudged
from icl_verify.verify.results.finding import (
    Caveat,
    Exponent,
    Finding,
    Method,
    Provenance,
    Report,
    Role,
    Table,
    Verdict,
)
from icl_verify.verify.results.rules import decide, reasons
from icl_verify.verify.sources.sheet import Sheet, describe_repeats
from icl_verify.version import __version__


@dataclass(frozen=True, kw_only=True)
class Fit:
    """The exponent in one variable, in one group. It is None where none could be fitted."""

    group: str | None
    x: str
    exponent: float | None
    interval: tuple[float, float] | None  # 95%
    points: int  # distinct values of x
    rows: int
    expected: float | None
    verdict: Verdict | None
    offset: float | None
    law: str | None
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Fits:
    fits: tuple[Fit, ...]
    report: Report

    def _repr_html_(self) -> str | None:
        return self.report._repr_html_()


def fit_sheet(sheet: Sheet, options: FitOptions, command: str = "") -> Fits:
    start = time.perf_counter()
    y, unit = sheet.header(options.y), sheet.unit(options.unit)
    xs, by = ([sheet.header(name) for name in names] for names in (options.x, options.by))
    if options.unit is None and unit in (y, *xs, *by):
        unit = None
    if len(named := [y, *xs, *by, *filter(None, [unit])]) > len(set(named)):
        raise InputError("One column is named twice among --x, --y, --by and --unit. Name it once.")
    columns = {name: sheet.numbers(name) for name in (y, *xs)}
    usable, remarks, diverged = usable_rows(sheet, options, columns, named[len(columns) :])
    whole = Design(columns.pop(y), columns, sheet.labels(unit) if unit else None)
    expected = dict(zip(xs, options.expect, strict=False))

    sources, titles = [], []
    for group, rows in groups(sheet, by, usable):
        design = whole if len(rows) == len(sheet.rows) else whole.where(rows)
        source = PowerLaw(
            f"{', '.join(by)} = {group}" if by else "",
            design=design,
            fits=fit_exponents(design, y, options.tolerance, offset=options.offset),
            tolerance=options.tolerance,
            flaw="a run diverged" * diverged,
            subject=sheet.name,
        )
        sources.append(source)
        titles.append(group)
    places = {group: source.name for group, source in zip(titles, sources, strict=True)}
    title = f"{y} against {', '.join(xs)}"
    findings = _findings(power_law(title, expected), sources, is_claimed=bool(expected))
    results = [
        (group, source.design, fitted)
        for group, source in zip(titles, sources, strict=True)
        for fitted in source.fits
    ]
    fits = tuple(
        _fit(*result, found, expected) for result, found in zip(results, findings, strict=True)
    )
    if not expected and all(fit.exponent is None for fit in fits):
        raise InputError(f"No exponent can be fitted to {sheet.name}: {fits[0].warnings[0]}.")
    warnings = [
        f"At {places[fit.group]}, {warning}." if by else f"{warning}."
        for fit in fits
        for warning in fit.warnings
    ]
    verdict, basis = decide(findings) if expected else (None, None)
    claim = _claim(y, xs, expected, options.offset)
    laws = {places[fit.group] or "all rows": fit.law for fit in fits if fit.law}
    table = Table(title="Fitted law", columns=("of", "law"), rows=tuple(laws.items()))
    report = Report(
        statement=title,
        paper=None,
        verdict=verdict,
        basis=basis,
        conditional=False,
        marks=(),
        headline=_headline(findings, verdict),
        summary=Summary(title=title, source=sheet.name, claim=claim),
        findings=findings,
        caveats=tuple(Caveat(title, note) for note in dict.fromkeys([*remarks, *warnings])),
        methods=(_method(sheet, len(usable), results[0][1], unit),),
        tables=(table,) if laws else (),
        rests_on=(),
        provenance=Provenance(
            version=__version__,
            seed=0,
            preset="quick",
            device="cpu",
            seconds=time.perf_counter() - start,
            settings={},
            command=command,
        ),
    )
    return Fits(tuple(replace(fit, warnings=(*remarks, *fit.warnings)) for fit in fits), report)


def _findings(
    law: Statement, sources: Sequence[PowerLaw], *, is_claimed: bool
) -> tuple[Finding, ...]:
    """One for each exponent of each group."""
    if is_claimed:
        return judge(law, sources, Setup()).findings
    return tuple(
        replace(
            unjudged(source, fitted),
            name=source.title(law, MAIN, fitted.variable),
            subject=source.subject,
            role=Role.CONTEXT,
        )
        for source in sources
        for fitted in source.fits
    )


def _fit(
    group: str | None, design: Design, fitted: Fitted, found: Finding, expected: Mapping[str, float]
) -> Fit:
    assert isinstance(found.evidence, Exponent)
    x = found.evidence.variable
    return Fit(
        group=group,
        x=x,
        exponent=found.evidence.fitted,
        interval=found.evidence.interval,
        points=len(np.unique(design.variables[x])),
        rows=len(design.values),
        expected=expected.get(x),
        verdict=found.verdict,
        offset=fitted.offset,
        law=fitted.law,
        warnings=tuple(fitted.warnings),
    )


def _method(sheet: Sheet, rows: int, design: Design, unit: str | None) -> Method:
    fit = (
        "The fit is least squares on log y."
        if design.is_scattered
        else "Repeats are averaged first, and the fit is least squares on the logarithms."
    )
    sentences = [f"{rows:,} rows.", describe_repeats(design, unit), *sheet.notes, fit]
    return Method("", " ".join(sentences))


def _claim(y: str, xs: Sequence[str], expected: Mapping[str, float], offset: bool) -> str:
    powers = [
        f"{x}^{expected[x]:.4g}" if expected else f"{x}^b{index if len(xs) > 1 else ''}"
        for index, x in enumerate(xs, 1)
    ]
    if offset and len(xs) > 1:
        return f"{y} levels off at a constant, as {' and '.join(powers)}"
    return f"{y} = a·{'·'.join(powers)}{' + c' * offset}"


def _headline(findings: Sequence[Finding], verdict: Verdict | None) -> str:
    if len(findings) > 1 and verdict in (None, Verdict.PASS):
        return (
            f"{len(findings)} exponents were fitted{', and all are as expected' * bool(verdict)}."
        )
    first, *others = reasons(findings) or findings
    text = f"for {first.name}, {first.detail}" if len(findings) > 1 else first.detail
    more = f" {len(others)} more did not pass either." if others else ""
    return f"{capitalised(text)}.{more}"
