"""Commands that give a verdict."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from icl_verify.cli import common
from icl_verify.cli.common import Status
from icl_verify.settings import split_assignments
from icl_verify.simulate.store import default_folder

if TYPE_CHECKING:
    from icl_verify.theory.statement import Paper
    from icl_verify.verify import Referee, Report

_KINDS = {
    "theorem": "Judge a theorem, such as 4.4.",
    "lemma": "Judge a lemma, such as B.2.",
    "proposition": "Judge a proposition, such as 4.3.",
    "corollary": "Judge a corollary.",
    "remark": "Judge a remark, such as B.1.",
    "assumption": "Measure whether an assumption is met, such as 4.3.",
    "observation": "Judge an unnumbered claim, such as phi-limit.",
    "definition": "Print a definition, such as A.2. It has no verdict.",
}

_OPTIONS = [
    common.preset_option,
    common.set_option,
    common.seed_option,
    common.device_option,
    common.jobs_option,
    common.fresh_option,
    common.paper_option,
    click.option("--strict", is_flag=True, help="Exit with status 1 if there is any caveat."),
    common.json_option,
]


def _judging_options(command: Callable[..., Status]) -> Callable[..., Status]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def _referee(assignments: Sequence[str], paper: "Paper | None", **options: Any) -> "Referee":
    from icl_verify.verify.referee import Referee, require_own_settings

    given = split_assignments(assignments)
    if paper:
        require_own_settings(paper.key, given)
    return Referee(
        settings=given,
        store=default_folder(),
        track=common.track,
        announce=common.announce,
        **options,
    )


def _status_of(reports: Sequence["Report"], strict: bool) -> Status:
    verdicts = {each.verdict for each in reports}
    if "fail" in verdicts or (strict and any(each.caveats for each in reports)):
        return Status.FAIL
    return Status.INCONCLUSIVE if "inconclusive" in verdicts else Status.PASS


def _command_for(kind: str, summary: str) -> click.Command:
    @click.command(kind, help=summary)
    @click.argument("number", metavar="NAME" if kind == "observation" else None)
    @_judging_options
    def command(
        number: str, paper: str | None, strict: bool, as_json: bool, **options: Any
    ) -> Status:
        from icl_verify.theory import find
        from icl_verify.verify.render.data import to_json
        from icl_verify.verify.render.terminal import render

        statement = find(f"{kind} {number}", paper)
        report = _referee(paper=statement.paper, **options).judge(statement)
        if as_json:
            click.echo(to_json(report))
        else:
            common.show(render(report))
        return _status_of([report], strict)

    return command


@click.command("all")
@_judging_options
@click.option(
    "--baseline",
    type=click.Path(path_type=Path),
    help="Compare with a run saved by --json, and exit with status 1 only if a verdict changed.",
)
@click.option(
    "--markdown", type=click.Path(path_type=Path), help="Also write a page of verdicts and errata."
)
def judge_all(
    paper: str | None,
    strict: bool,
    as_json: bool,
    baseline: Path | None,
    markdown: Path | None,
    **options: Any,
) -> Status:
    """Judge every statement, in one table.

    Some are false as printed, so the exit status is 1 unless --baseline is given.
    """
    from icl_verify.theory import statements
    from icl_verify.verify.baseline import compare, read_baseline
    from icl_verify.verify.render.data import to_json
    from icl_verify.verify.render.overview import describe_comparison, render_overview

    saved = read_baseline(baseline) if baseline else None
    if markdown:
        common.require_writable(markdown)
    only = statements(paper)[0].paper if paper else None
    reports = _referee(paper=only, **options).judge_all(paper)
    if as_json:
        click.echo(to_json(reports))
    else:
        common.show(render_overview(reports))
    if markdown:
        common.write_file(markdown, _pages(reports, markdown.name))
    if saved is None:
        return _status_of(reports, strict)
    comparison = compare(saved, reports)
    click.echo(describe_comparison(comparison), err=as_json)
    has_caveats = strict and any(each.caveats for each in reports)
    return Status.FAIL if comparison.changes or has_caveats else Status.PASS


def _pages(reports: Sequence["Report"], file_name: str) -> str:
    from icl_verify.theory import statements
    from icl_verify.verify.render.markdown import to_markdown

    made = reports[0].provenance
    options = ["--preset", made.preset, "--seed", str(made.seed)]
    options += [
        word for name, value in made.settings.items() for word in ("--set", f"{name}={value}")
    ]
    pages = []
    for paper in dict.fromkeys(each.paper for each in statements() if each.paper):
        if own := [each for each in reports if each.paper == paper.key]:
            command = ["icl-verify", "all", "--paper", paper.key, *options, "--markdown", file_name]
            pages.append(to_markdown(paper, own, shlex.join(command)))
    return "\n".join(pages)


COMMANDS = [*(_command_for(kind, summary) for kind, summary in _KINDS.items()), judge_all]
