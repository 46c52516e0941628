"""Options, exit statuses and output that the commands share."""

import os
import sys
from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from icl_verify.cli import completion, progress
from icl_verify.errors import InputError
from icl_verify.settings import DEVICES, PRESETS

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_WIDEST = 100
Option = Callable[[Callable[..., Any]], Callable[..., Any]]


class Status(IntEnum):
    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    INTERNAL_ERROR = 4
    INTERRUPTED = 130
    PIPE_CLOSED = 141


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")
html_option = click.option(
    "--html", type=click.Path(path_type=Path), metavar="FILE", help="Also write a one-file report."
)
paper_option = click.option(
    "--paper",
    metavar="KEY",
    shell_complete=completion.papers,
    help="Look in one paper only. `list` shows the keys.",
)
set_option = click.option(
    "--set",
    "assignments",
    metavar="NAME=VALUE",
    multiple=True,
    help="Change a setting: t=128, or several values, t=64,256,1024. May be repeated.",
)
seed_option = click.option(
    "--seed", type=int, default=0, show_default=True, help="The same seed gives the same result."
)
device_option = click.option(
    "--device",
    type=click.Choice(DEVICES, case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto takes a GPU if there is one.",
)
preset_option = click.option(
    "--preset",
    type=click.Choice(PRESETS, case_sensitive=False),
    default="quick",
    show_default=True,
    help="How large the experiments are. paper is the authors' own size.",
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1),
    help="Run at most this many experiments at once.  [default: one to a core]",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Send the experiments to this Dask scheduler."
)
fresh_option = click.option(
    "--fresh", is_flag=True, help="Ignore stored results, and replace them."
)
baseline_option = click.option(
    "--baseline",
    type=click.Path(path_type=Path),
    help="Compare with a run saved by --json, and exit with status 1 only if a verdict changed.",
)
strict_option = click.option(
    "--strict", is_flag=True, help="Exit with status 1 if there is any caveat."
)


def options(*several: Option) -> Option:
    """Applies them so that --help lists them in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), several[::-1], command)


runner_options = options(device_option, jobs_option, scheduler_option, fresh_option)


def for_the_runner(given: Mapping[str, Any]) -> dict[str, Any]:
    """A command's options, with the store and the display that the command line has."""
    from icl_verify.simulate.execution.store import default_folder

    if given["jobs"] and given["scheduler"] is not None:
        raise InputError("With --scheduler, the cluster's workers set the pace. Leave out --jobs.")
    return {**given, "store": default_folder(), "track": progress.track, "announce": announce}


def for_the_referee(given: Mapping[str, Any]) -> dict[str, Any]:
    return for_the_runner(given) | {"on_finding": progress.note}


class Offering(click.Command):
    """A command whose first argument is chosen from what the papers offer.

    They are asked only when it is run, so that the program's own --help stays instant.
    """

    offers: Callable[[], Mapping[str, str]]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Choose from"):
            formatter.write_dl(list(self.offers().items()))


def offering(name: str, offers: Callable[[], Mapping[str, str]]) -> Callable[..., click.Command]:
    """Makes such a command. `offers` gives each choice's summary."""

    def choose(context: click.Context, parameter: click.Parameter, typed: str | None) -> str:
        if typed is None or typed.lower() not in offers():
            fault = f"Missing {name.upper()}" if typed is None else f"Unknown {name} {typed!r}"
            raise InputError(f"{fault}. Choose from: {', '.join(offers())}.")
        return typed.lower()

    def completions(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        return [choice for choice in offers() if choice.startswith(typed.lower())]

    def decorate(function: Callable[..., Any]) -> click.Command:
        argument = click.argument(
            name,
            metavar=name.upper(),
            required=False,
            callback=lambda context, *rest: (
                None if context.resilient_parsing else choose(context, *rest)
            ),
            shell_complete=completions,
        )
        command = click.command(cls=Offering)(argument(function))
        command.offers = offers
        return command

    return decorate


def announce(message: str) -> None:
    """A message that cannot be written must change neither the work nor the exit status."""
    try:
        click.echo(message, err=True)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Or Python would fail again when it flushes the stream at exit, and change the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def console() -> "Console":
    from rich.console import Console

    terminal = Console(highlight=False)
    terminal.width = min(terminal.width, _WIDEST)
    return terminal


def show(renderable: "RenderableType") -> None:
    terminal = console()
    # Captured, because Rich answers a closed pipe by exiting with the status of a fail.
    with terminal.capture() as captured:
        terminal.print(renderable)
    sys.stdout.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))
