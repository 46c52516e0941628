"""The command line. Each command parses, calls one function, renders and exits.

Heavy libraries are imported inside the command that needs them, so that --help is instant.
"""

import io
import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from icl_verify.cli import checking, completion, judging, reading, reproducing, simulating, storing
from icl_verify.cli.common import Status, announce, discard
from icl_verify.errors import InputError
from icl_verify.processes.tuning import tune
from icl_verify.version import __version__


class _Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """Reads `KEY:theorem 1`, in quotes or not, as `theorem KEY:1`."""
        key, colon, label = args[0].partition(":")
        kind, *rest = [*label.split(), *args[1:]] if label.strip() else [""]
        if not (colon and kind.lower() in judging.KINDS):
            return super().resolve_command(ctx, args)
        if rest and not rest[0].startswith("-"):
            return super().resolve_command(ctx, [kind.lower(), f"{key}:{rest[0]}", *rest[1:]])
        return super().resolve_command(ctx, [kind.lower(), "--paper", key, *rest])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="icl-verify")
def cli() -> None:
    """Check a learning-theory paper's bounds against what really happens.

    \b
    Start with:  icl-verify theorem 4.4
    Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive, 4 internal error.
    """


_OTHERS = (simulating.simulate, reproducing.reproduce, storing.store, completion.completion)
for _command in (*judging.COMMANDS, *checking.COMMANDS, *reading.COMMANDS, *_OTHERS):
    cli.add_command(_command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command. Status 1 is kept for a verdict, so no crash can look like a fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:  # the process is the command's own
        tune()
    try:
        if completion.VARIABLE in os.environ:
            return completion.answer(cli)
        return _run(list(sys.argv[1:] if arguments is None else arguments))
    except click.exceptions.NoArgsIsHelpError as error:
        return _complain(error.format_message(), Status.BAD_INPUT)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f"\nSee: {context.command_path} --help" if context else ""
        message = " ".join(error.format_message().split())
        return _complain(f"Error: {message}{hint}", Status.BAD_INPUT)
    except InputError as error:
        if os.environ.get("ICL_VERIFY_TRACEBACK") and error.__cause__:
            sys.excepthook(type(error), error, error.__traceback__)
        return _complain(f"Error: {error}", Status.BAD_INPUT)
    except (KeyboardInterrupt, click.Abort):
        return _complain("Interrupted.", Status.INTERRUPTED)
    except BrokenPipeError:
        discard(sys.stdout)
        return Status.PIPE_CLOSED
    except Exception as error:
        if os.environ.get("ICL_VERIFY_TRACEBACK"):
            sys.excepthook(type(error), error, error.__traceback__)
        return _complain(
            f"Internal error, not a verdict: {type(error).__name__}: {error}\n"
            "Set ICL_VERIFY_TRACEBACK=1 to see where, and please report it.",
            Status.INTERNAL_ERROR,
        )


def _run(arguments: list[str]) -> int:
    # Not cli.main(), which answers a closed pipe with status 1.
    try:
        with cli.make_context("icl-verify", arguments) as context:
            status = cli.invoke(context)
    except click.exceptions.Exit as stop:
        status = stop.exit_code
    sys.stdout.flush()
    return int(status or Status.PASS)


def _complain(message: str, status: Status) -> int:
    announce(message)
    return status
