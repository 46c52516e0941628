"""Commands that judge the built-in statements."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from icl_verify.cli import common, completion
from icl_verify.cli.common import Status
from icl_verify.cli.output import Output, with_output
from icl_verify.settings import split_assignments
from icl_verify.simulate.execution.store import default_folder

if TYPE_CHECKING:
    from icl_verify.theory.statement import Paper
    from icl_verify.verify import Referee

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

_judging_options = common.options(
    common.preset_option,
    common.set_option,
    common.seed_option,
    common.device_option,
    common.jobs_option,
    common.fresh_option,
    common.paper_option,
    with_output,
)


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


def _command_for(kind: str, summary: str) -> click.Command:
    @click.command(kind, help=summary)
    @click.argument(
        "number",
        metavar="NAME" if kind == "observation" else None,
        shell_complete=completion.labels,
    )
    @_judging_options
    def command(number: str, paper: str | None, output: Output, **options: Any) -> Status:
        from icl_verify.theory import find

        statement = find(f"{kind} {number}", paper)
        report = _referee(paper=statement.paper, **options).judge(statement)
        return output.deliver([report], report)

    return command


@click.command("all")
@click.option(
    "--baseline",
    type=click.Path(path_type=Path),
    help="Compare with a run saved by --json, and exit with status 1 only if a verdict changed.",
)
@_judging_options
def judge_all(paper: str | None, baseline: Path | None, output: Output, **options: Any) -> Status:
    """Judge every statement, in one table.

    Some are false as printed, so the exit status is 1 unless --baseline is given.
    """
    from icl_verify.theory import statements
    from icl_verify.verify.render.overview import describe_comparison
    from icl_verify.verify.results.baseline import compare, read_baseline

    saved = read_baseline(baseline) if baseline else None
    only = statements(paper)[0].paper if paper else None
    reports = _referee(paper=only, **options).judge_all(paper)
    status = output.deliver(reports, reports, in_full=False)
    if saved is None:
        return status
    comparison = compare(saved, reports)
    click.echo(describe_comparison(comparison), err=output.as_json)
    return Status.FAIL if comparison.changes or output.objects_to(reports) else Status.PASS


COMMANDS = [*(_command_for(kind, summary) for kind, summary in _KINDS.items()), judge_all]
