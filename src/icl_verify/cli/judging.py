"""Commands that give a verdict."""

from typing import TYPE_CHECKING

import click

from icl_verify.cli import common
from icl_verify.cli.common import Status
from icl_verify.settings import PRESETS, split_assignments

if TYPE_CHECKING:
    from icl_verify.verify import Report

_KINDS = {"theorem": "4.4", "assumption": "4.3"}


def status_of(report: "Report", strict: bool) -> Status:
    return Status.FAIL if strict and report.caveats else Status[report.verdict.name]


def _command_for(kind: str, example: str) -> click.Command:
    @click.command(kind, help=f"Judge one {kind}, such as {example}.")
    @click.argument("number")
    @click.option(
        "--preset",
        type=click.Choice(PRESETS, case_sensitive=False),
        default="quick",
        show_default=True,
        help="How large the experiments are. paper is the authors' own size.",
    )
    @common.set_option
    @common.seed_option
    @common.device_option
    @common.paper_option
    @click.option("--strict", is_flag=True, help="Exit with status 1 if there is any caveat.")
    @common.json_option
    def command(
        number: str,
        preset: str,
        assignments: tuple[str, ...],
        seed: int,
        device: str,
        paper: str | None,
        strict: bool,
        as_json: bool,
    ) -> Status:
        from icl_verify.theory import find
        from icl_verify.verify import Referee
        from icl_verify.verify.render.data import to_json
        from icl_verify.verify.render.terminal import render

        statement = find(f"{kind} {number}", paper)
        settings = split_assignments(assignments)
        referee = Referee(
            seed=seed, preset=preset, device=device, settings=settings, track=common.track
        )
        report = referee.judge(statement)
        if as_json:
            click.echo(to_json(report))
        else:
            common.show(render(report))
        return status_of(report, strict)

    return command


COMMANDS = [_command_for(kind, example) for kind, example in _KINDS.items()]
