"""Where the reports of a command go, and the exit status that they make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from icl_verify import files
from icl_verify.cli import common
from icl_verify.cli.common import Status
from icl_verify.errors import InputError
from icl_verify.settings import PLOT_FORMATS

if TYPE_CHECKING:
    from icl_verify.verify import Report
    from icl_verify.verify.results.baseline import Baseline

_FILE = click.Path(path_type=Path)
_OPTIONS = common.options(
    common.strict_option,
    click.option("-v", "--verbose", is_flag=True, help="Print all of each report, even of a pass."),
    common.json_option,
    common.html_option,
    click.option("--latex", type=_FILE, metavar="FILE", help="Also write the tables as LaTeX."),
    click.option("--standalone", is_flag=True, help="Make that LaTeX a whole article."),
    click.option("--markdown", type=_FILE, metavar="FILE", help="Also write a page of errata."),
    click.option(
        "--referee", type=_FILE, metavar="FILE", help="Also write a referee's page: .tex or .md."
    ),
    click.option("--plots", type=_FILE, metavar="FOLDER", help="Also plot every exponent."),
    click.option(
        "--plot-format",
        type=click.Choice(PLOT_FORMATS, case_sensitive=False),
        help="For --plots.  [default: png]",
    ),
)


@dataclass(frozen=True, kw_only=True)
class Output:
    strict: bool
    verbose: bool
    as_json: bool
    html: Path | None
    latex: Path | None
    standalone: bool
    markdown: Path | None
    referee: Path | None
    plots: Path | None
    plot_format: str | None

    @property
    def files(self) -> dict[str, Path]:
        named = {"html": self.html, "tex": self.latex, "md": self.markdown, "referee": self.referee}
        return {form: path for form, path in named.items() if path}

    def require_usable(self, inputs: Sequence[Path]) -> None:
        if self.standalone and not self.latex:
            raise InputError("--standalone is about the LaTeX tables. Add --latex FILE.")
        if self.referee and self.referee.suffix.lower() not in (".tex", ".md"):
            raise InputError("--referee writes LaTeX or Markdown. End its name in .tex or .md.")
        if self.verbose and self.as_json:
            common.announce("--verbose has no effect with --json, which always has everything.")
        files.require_apart(list(self.files.values()), inputs)
        for path in self.files.values():
            files.require_writable(path)
        if self.plots:
            files.require_folder(self.plots)
        elif self.plot_format:
            common.announce("--plot-format has no effect without --plots FOLDER.")

    def deliver(self, reports: Sequence["Report"], data: Any) -> Status:
        """`data` is what --json prints."""
        from icl_verify.verify.render.data import to_json

        try:
            if self.as_json:
                click.echo(to_json(data))
            else:
                _show(reports, is_verbose=self.verbose)
        finally:  # a pipe that closes early must not cost the files
            self._write(reports)
        if any("internal error" in x.marks for y in reports for x in (y, y.corrected) if x):
            common.announce("Internal error in a claim. Set ICL_VERIFY_TRACEBACK=1 to see where.")
            return Status.INTERNAL_ERROR
        verdicts = {report.verdict for report in reports}
        if "fail" in verdicts or self.objects_to(reports):
            return Status.FAIL
        return Status.INCONCLUSIVE if "inconclusive" in verdicts else Status.PASS

    def deliver_beside(self, saved: "Baseline | None", reports: Sequence["Report"]) -> Status:
        """With a baseline, only a verdict that differs from it is a failure."""
        from icl_verify.verify.render.overview import describe_comparison
        from icl_verify.verify.results.baseline import compare

        status = self.deliver(reports, reports)
        if saved is None or status is Status.INTERNAL_ERROR:
            return status
        comparison = compare(saved, reports)
        say = common.announce if self.as_json else click.echo
        say(describe_comparison(comparison))
        return Status.FAIL if comparison.changes or self.objects_to(reports) else Status.PASS

    def _write(self, reports: Sequence["Report"]) -> None:
        from icl_verify import api

        for form, path in self.files.items():
            if form == "referee":
                text = api.referee_page(reports, path.suffix[1:].lower())
            else:
                text = api.render(reports, form, standalone=self.standalone, name=path.name)
            files.write_file(path, text)
        if self.plots:
            count = len(api.save_plots(reports, self.plots, self.plot_format or "png"))
            common.announce(f"Wrote {count} plot{'s' * (count != 1)} to {self.plots}")

    def objects_to(self, reports: Sequence["Report"]) -> bool:
        return self.strict and any(report.caveats for report in reports)


def _show(reports: Sequence["Report"], *, is_verbose: bool) -> None:
    """The many statements of a paper get one table."""
    from icl_verify.verify.render.brief import fitted_to
    from icl_verify.verify.render.overview import render_overview
    from icl_verify.verify.render.terminal import render

    is_a_table = reports[1:] and all(x.paper for x in reports) and not is_verbose
    for report in () if is_a_table else reports:
        is_brief = report.verdict == "pass" and not is_verbose
        common.show(fitted_to(common.console(), report) if is_brief else render(report))
        click.echo(nl=len(reports) > 1)
    if len(reports) > 1:
        common.show(render_overview(reports))


def with_output(command: Callable[..., Status]) -> Callable[..., Status]:
    """Adds the options, and hands them to `command` as `output` once they are checked."""

    @wraps(command)
    def gathered(**given: Any) -> Status:
        output = Output(**{option.name: given.pop(option.name) for option in fields(Output)})
        output.require_usable([value for value in given.values() if isinstance(value, Path)])
        return command(output=output, **given)

    return _OPTIONS(gathered)
