"""What the command line does, as functions. Import them from icl_verify."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from icl_verify.errors import InputError
from icl_verify.files import make_folder, write_file
from icl_verify.notebook import VIEWS
from icl_verify.settings import PLOT_FORMATS, TIME_LIMIT, TOLERANCE, Word
from icl_verify.theory import Statement, find
from icl_verify.theory.catalog import papers
from icl_verify.theory.language.claim_file import read_claim
from icl_verify.theory.language.paper_file import read_claims
from icl_verify.theory.maths import evaluation, solving
from icl_verify.theory.statement import chosen_by_name
from icl_verify.theory.typeset.latex import article, as_article, as_equation, as_theorem
from icl_verify.theory.typeset.terms import written
from icl_verify.verify import Referee, Report
from icl_verify.verify.check import Check
from icl_verify.verify.measuring import checks_for
from icl_verify.verify.results.finding import Witness
from icl_verify.verify.results.saved import read_saved

if TYPE_CHECKING:
    from icl_verify.verify.fitting.fit import Fits


class Reports(list[Report]):
    """A list that a notebook shows as a page."""

    def _repr_html_(self) -> str | None:
        return VIEWS["reports"](self)


def judge(statement: Statement | str, **options: Any) -> Report:
    """Judges a statement, or the built-in one with that label. `options` are a Referee's."""
    return Referee(**options).judge(statement)


def claims(path: str | Path) -> list[Statement]:
    """The statements in a claims file, with nothing judged."""
    return [entry.statement for entry in read_claims(Path(path))]


def claim(holds: str, *, name: str = "claim", **keys: Any) -> Statement:
    """One claim with no data. `keys` are those of a claims file, such as let and where."""
    if odd := [key for key in ("data", "experiment", "rests_on") if key in keys]:
        raise InputError(
            f"A claim with {odd[0]} goes in a file. Judge it with icl_verify.check(path)."
        )
    listed = {key: list(x) if isinstance(x, tuple) else x for key, x in keys.items()}
    return read_claim(name, {"holds": holds, **listed}).statement


def check(
    path: str | Path,
    *,
    only: str | None = None,
    experiments: str | Path | None = None,
    **options: Any,
) -> Reports:
    """Judges each claim in a TOML file. A .py file is run, and its statements are judged.

    `only` names one claim, and `experiments` the module that has those which the file names.
    """
    from icl_verify.verify.sources.module import imported, load_module, running

    path = Path(path)
    flags = ["--experiments", str(experiments)] if experiments else []

    def judged(chosen: Sequence[Statement], checks: Mapping[str, Check]) -> Reports:
        referee = Referee(checks=checks, **options)
        words = [str(path), *(x.label for x in chosen if only is not None), *flags]
        return Reports(_repeatable(x, words, options) for x in referee._judge_each(chosen))

    if path.suffix.lower() == ".py":
        if experiments:
            raise InputError("A module has its own experiments. Leave out --experiments.")
        with running(path):
            own, checks = load_module(path)
            return judged(_chosen(own, only, path), checks)
    if path.suffix.lower() == ".tex":
        raise InputError(f"Draft a claims file first: icl-verify draft {path.name} -o paper.toml")
    written = read_claims(path)
    chosen = _chosen([entry.statement for entry in written], only, path)
    reached = _with_supports(chosen)
    needed = [entry for entry in written if entry.statement in reached]
    if not experiments:
        return judged(chosen, checks_for(needed, None))
    if not any(form and form.experiment for x in written for form in (x, x.corrected)):
        raise InputError(f'No claim in {path.name} has a line experiment = "...". Add one.')
    with running(Path(experiments)):
        return judged(chosen, checks_for(needed, imported(Path(experiments))))


def check_typed(keys: Mapping[str, Any], **options: Any) -> Reports:
    """Judges one claim, whose keys were given as options of the command."""
    texts = ((key, [value] if isinstance(value, str) else value) for key, value in keys.items())
    flags = [word for key, own in texts for text in own for word in (f"--{key}", text)]
    report = Referee(**options).judge(read_claim("claim", keys).statement)
    return Reports([_repeatable(report, flags, options)])


def _chosen(own: Sequence[Statement], only: str | None, path: Path) -> Sequence[Statement]:
    return own if only is None else [own[chosen_by_name(only, [x.label for x in own], path.name)]]


def _with_supports(chosen: Iterable[Statement]) -> set[Statement]:
    found, waiting = set(), list(chosen)
    while waiting:
        if (statement := waiting.pop()) not in found:
            found.add(statement)
            waiting += [*statement.rests_on, *statement.repaired.rests_on]
    return found


def _repeatable(report: Report, arguments: Sequence[str], options: Mapping[str, Any]) -> Report:
    words = ["icl-verify", "check", *arguments]
    for name, default in (("seed", 0), ("preset", "quick"), ("time_limit", TIME_LIMIT)):
        if options.get(name, default) != default:
            words += [f"--{name.replace('_', '-')}", str(options[name])]
    return replace(report, provenance=replace(report.provenance, command=shlex.join(words)))


def witness_script(source: Path | Mapping[str, Any], reports: Sequence[Report]) -> str | None:
    """For the claims of a file, or of some keys, that have a counterexample. None if none has."""
    from icl_verify.verify.lemmas.lowering.cases import as_searched
    from icl_verify.verify.render.witness_script import script

    cases = []
    read = read_claims(source) if isinstance(source, Path) else [read_claim("claim", source)]
    entries = {entry.statement.label: entry for entry in read}
    for entry, report in ((entries[report.statement], report) for report in reports):
        for finding in () if entry.statement.measured_in else report.findings:
            if isinstance(finding.evidence, Witness) and finding.verdict == "fail":
                lemma, place = (
                    entry.as_lemma(),
                    list(entry.statement.claims).index(str(finding.part)),
                )
                label = f"{report.statement}: {written(lemma.conclusions[place])}"
                earlier = sum(
                    (x.part, x.role) == (finding.part, finding.role)
                    for x in report.findings[: report.findings.index(finding)]
                )
                if searched := as_searched(lemma, place, earlier, finding.evidence.witness):
                    cases.append((label, *searched, finding.evidence))
    return script(cases) if cases else None


def fit(
    data: str | Path | Mapping[str, Any],
    *,
    x: str | Sequence[str],
    y: str,
    by: str | Sequence[str] = (),
    unit: str | None = None,
    offset: bool = False,
    expect: float | Sequence[float] = (),
    tolerance: float = TOLERANCE,
    skip_bad_rows: bool = False,
    keep_nonpositive: bool = False,
    decimal: str | None = None,
    margin: float | None = None,
    robust: bool = False,
    where: str | Sequence[str] = (),
    last: str | None = None,
    best: str | None = None,
    highest: bool = False,
    predict: Mapping[str, float] | Sequence[Mapping[str, float]] = (),
) -> "Fits":
    """Fits y as a power of each x. `data` is a file, a dict of columns or a data frame."""
    from icl_verify.verify.fitting.fit import fit_sheet
    from icl_verify.verify.fitting.options import FitOptions
    from icl_verify.verify.fitting.rows import columns_wanted
    from icl_verify.verify.sources.sheet import Sheet
    from icl_verify.verify.sources.table_file import read_sheet

    options = FitOptions(
        x=[x] if isinstance(x, str) else x,
        y=y,
        by=[by] if isinstance(by, str) else by,
        unit=unit,
        offset=offset,
        expect=[
            float(exponent) for exponent in (expect if isinstance(expect, Iterable) else [expect])
        ],
        tolerance=tolerance,
        skip_bad_rows=skip_bad_rows,
        keep_nonpositive=keep_nonpositive,
        margin=margin,
        robust=robust,
        where=[where] if isinstance(where, str) else where,
        last=last,
        best=best,
        highest=highest,
        predict=[predict] if isinstance(predict, Mapping) else predict,
    )
    if not isinstance(data, str | Path):
        return fit_sheet(Sheet.of_columns(data), options)
    sheet = read_sheet(Path(data), *columns_wanted(options), decimal=decimal)
    words = ["icl-verify", "fit", str(data), *options.flags()]
    return fit_sheet(
        sheet, options, shlex.join(words + ["--decimal", str(decimal)] * bool(decimal))
    )


def evaluate(statement: Statement | str, /, **values: Any) -> evaluation.Evaluation:
    """The bound at these values. A constant is 1 unless given, and a vector is a list."""
    if (found := _statement(statement)).lemma:
        from icl_verify.verify.lemmas.evaluation import evaluate as evaluate_lemma

        return evaluate_lemma(found, found.lemma, values)
    if odd := [name for name, value in values.items() if isinstance(value, list | tuple)]:
        raise InputError(f"{odd[0]} is a single number in {found.name}. Leave out the brackets.")
    return evaluation.evaluate(found, values)


def solve(
    statement: Statement | str, variable: str, target: float, /, **values: Fraction | float
) -> solving.Solution:
    """The values of `variable` at which the bound reaches `target`."""
    if _statement(statement).lemma:
        raise InputError("--solve takes a bound in single numbers. Evaluate a lemma without it.")
    return solving.solve(_statement(statement), variable, target, values)


def latex(
    *chosen: Statement | str,
    environment: Literal["equation", "theorem"] = "equation",
    expand: bool = False,
    standalone: bool = False,
) -> str:
    """With `standalone`, a whole article, in which each statement is a theorem environment."""
    found = [_statement(statement) for statement in chosen]
    if standalone:
        return as_article(found, expand=expand)
    write = as_theorem if environment == "theorem" else as_equation
    return "\n\n".join(write(statement, expand=expand) for statement in found)


def _statement(statement: Statement | str) -> Statement:
    return find(statement) if isinstance(statement, str) else statement


def load(path: str | Path) -> Reports:
    """The reports that were saved as JSON."""
    return Reports(read_saved(Path(path)))


def render(
    reports: Report | Sequence[Report], form: str, *, standalone: bool = False, name: str = "FILE"
) -> str:
    """As "json", "html", "tex" or "md". A page of Markdown says that it is written to `name`."""
    listed = [reports] if isinstance(reports, Report) else reports
    if not listed:
        raise InputError("There are no reports to write.")
    if form == "json":
        from icl_verify.verify.render.data import to_json

        return to_json(reports) + "\n"
    if form == "html":
        from icl_verify.verify.render.html import to_html

        return to_html(listed) + "\n"
    if form == "tex":
        from icl_verify.verify.render.booktabs import to_booktabs

        return (article(to_booktabs(listed)) if standalone else to_booktabs(listed)) + "\n"
    if form == "md":
        from icl_verify.verify.render.markdown import to_markdown

        return to_markdown(listed, papers(), name)
    raise InputError(f"Cannot write {form!r} files. Choose .json, .html, .tex or .md.")


def referee_page(reports: Sequence[Report], form: str) -> str:
    """As "tex" or "md"."""
    from icl_verify.verify.render.review import pages
    from icl_verify.verify.render.review_pages import review_in_latex, review_in_markdown

    return (review_in_latex if form == "tex" else review_in_markdown)(pages(reports, papers()))


def save(reports: Report | Sequence[Report], path: str | Path, *, standalone: bool = False) -> None:
    """In the format that the suffix names: .json, .html, .md, or .tex for the tables."""
    path = Path(path)
    write_file(
        path, render(reports, path.suffix[1:].lower(), standalone=standalone, name=path.name)
    )


def save_plots(
    reports: Report | Sequence[Report], folder: str | Path, form: str = "png"
) -> list[Path]:
    """A log-log plot of each exponent, as "png", "pdf" or "svg". Returns the files."""
    from icl_verify.verify.render.plots import encoded, named_plots

    form = Word(PLOT_FORMATS).parse("The plots' format", form)
    make_folder(Path(folder))
    written: list[Path] = []
    for name, figure in named_plots([reports] if isinstance(reports, Report) else reports):
        path = Path(folder) / f"{name}.{form}"
        # Two claims' names may differ only in signs that a file's name cannot have.
        path = path.with_stem(f"{name}-{len(written)}") if path in written else path
        write_file(path, encoded(figure, form))
        written.append(path)
    return written
