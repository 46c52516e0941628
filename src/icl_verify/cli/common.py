"""Options, exit statuses and output that the commands share."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from icl_verify.errors import InputError
from icl_verify.files import replace_whole
from icl_verify.settings import DEVICES, PRESETS

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.progress import Progress

_WIDEST = 100


class Status(IntEnum):
    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    INTERNAL_ERROR = 4
    INTERRUPTED = 130
    PIPE_CLOSED = 141


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")
paper_option = click.option(
    "--paper", metavar="KEY", help="Look in one paper only, such as he-xing."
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
    help="Train at most this many models at once.  [default: one to a core]",
)
fresh_option = click.option("--fresh", is_flag=True, help="Ignore stored runs, and replace them.")


def announce(message: str) -> None:
    click.echo(message, err=True)


def show(renderable: "RenderableType") -> None:
    from rich.console import Console

    console = Console(highlight=False)
    console.width = min(console.width, _WIDEST)
    # Captured, because Rich answers a closed pipe by exiting with the status of a fail.
    with console.capture() as captured:
        console.print(renderable)
    sys.stdout.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


def track(work: Sequence[Any], title: str) -> Iterable[Any]:
    """Yields `work` behind a progress bar, if stderr is a terminal."""
    return _behind_a_bar(work, title) if sys.stderr.isatty() else work


@cache
def _progress() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    columns = (SpinnerColumn(), *Progress.get_default_columns())
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


def _behind_a_bar(work: Sequence[Any], title: str) -> Iterator[Any]:
    """Bars nest in one display, which lasts as long as the outermost."""
    progress = _progress()
    task = progress.add_task(title, total=len(work))
    progress.start()
    # An error or Ctrl-C leaves this generator open, and the bars would cover the message.
    click.get_current_context().call_on_close(progress.stop)
    try:
        for item in work:
            yield item
            progress.advance(task)
    finally:
        progress.remove_task(task)
        if not progress.tasks:
            progress.stop()


def require_writable(path: Path) -> None:
    """Checked before the work starts, so that no result is lost to a mistyped folder."""
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {str(path.parent)!r} does not exist. Create it first.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{str(path)!r} is not writable. Choose another file.")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {str(path)!r}: {error.strerror}. Choose another.") from error


def write_file(path: Path, content: str | bytes) -> None:
    """Replaces the file only once the new content is whole."""
    encoded = content.encode() if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # a pipe or a device
            path.write_bytes(encoded)
        else:
            replace_whole(path.resolve(), encoded)
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. Choose another file."
        ) from error
