"""What a terminal shows while a command works: bars, and the latest findings. It all vanishes."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from icl_verify.files import printable

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.progress import Progress

_MOST_BARS = 5
_latest: deque[str] = deque(maxlen=12)


def track(work: Sequence[Any], title: str) -> Iterable[Any]:
    """Yields `work` behind a progress bar, if stderr is a terminal."""
    return _behind_a_bar(work, title) if sys.stderr and sys.stderr.isatty() else work


def note(line: str) -> None:
    _latest.append(printable(" ".join(line.split())))


@cache
def _display() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn
    from rich.text import Text

    class Display(Progress):
        def get_renderables(self) -> Iterable["RenderableType"]:
            yield from (Text(x, "dim", no_wrap=True, overflow="ellipsis") for x in _latest.copy())
            yield self.make_tasks_table(self.tasks[:_MOST_BARS])

    columns = (SpinnerColumn(), *Progress.get_default_columns())
    return Display(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )


def _behind_a_bar(work: Sequence[Any], title: str) -> Iterator[Any]:
    """Bars nest in one display, which lasts as long as the outermost."""
    display = _display()
    task = display.add_task(title, total=len(work))
    display.start()
    # An error or Ctrl-C leaves this generator open, and the bars would cover the message.
    click.get_current_context().call_on_close(display.stop)
    try:
        for item in work:
            yield item
            display.advance(task)
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.stop()
            _latest.clear()
