"""Commands that judge the built-in statements."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from icl_verify.cli import common, completion
from icl_verify.cli.common import Status
from icl_verify.cli.output import Output, with_output
from icl_verify.settings import Settings, split_assignments

if TYPE_CHECKING:
    from icl_verify.theory.statement import Paper
    from icl_verify.verify import Referee

KINDS = {
    "theorem": "Judge a theorem, by its number.",
    "lemma": "Judge a lemma.",
    "proposition": "Judge a proposition.",
    "corollary": "Judge a corollary.",
    "remark": "Judge a remark.",
    "assumption": "Measure whether an assumption is met.",
    "observation": "Judge an unnumbered claim, by the name that `list` shows.",
    "definition": "Print a definition. It has no verdict.",
}

_judging_options = common.options(
    common.preset_option,
    common.set_option,
    common.seed_option,
    common.runner_options,
    common.paper_option,
    with_output,
)


def _referee(assignments: Sequence[str], paper: "Paper | None", **options: Any) -> "Referee":
    from icl_verify.verify.referee import Referee, schema_of

    given = split_assignments(assignments)
    if paper:
        Settings(given, schema_of(paper))  # refuses one that only another paper has
    return Referee(settings=given, **common.for_the_referee(options))


def _label(kind: str, number: str) -> str:
    """A paper's key may stand before the number, as in `theorem KEY:1`."""
    key, colon, number = number.rpartition(":")
    return f"{key}{colon}{kind} {number}"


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

        statement = find(_label(kind, number), paper)
        report = _referee(paper=statement.paper, **options).judge(statement)
        return output.deliver([report], report)

    return command


@click.command("all")
@common.baseline_option
@_judging_options
def judge_all(paper: str | None, baseline: Path | None, output: Output, **options: Any) -> Status:
    """Judge every statement, in one table.

    Some are false as printed, so the exit status is 1 unless --baseline is given.
    """
    from icl_verify.theory import statements
    from icl_verify.verify.results.baseline import read_baseline

    saved = read_baseline(baseline) if baseline else None
    only = statements(paper)[0].paper if paper else None
    reports = _referee(paper=only, **options).judge_all(paper)
    return output.deliver_beside(saved, reports)


COMMANDS = [*(_command_for(kind, summary) for kind, summary in KINDS.items()), judge_all]
