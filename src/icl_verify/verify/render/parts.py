"""Pieces that the terminal's pages share. Text is always wrapped in Text, so it is never markup."""

from collections.abc import Iterable
from typing import Literal

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from icl_verify.theory.summary import Summary
from icl_verify.verify.finding import Mark, Verdict

COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.INCONCLUSIVE: "yellow", None: "dim"}


def verdict_words(verdict: Verdict | None, conditional: bool = False) -> str:
    return f"{verdict} (conditional)" if conditional else str(verdict or "no verdict")


def verdict_text(
    verdict: Verdict | None, conditional: bool = False, marks: Iterable[Mark] = ()
) -> Text:
    words = (verdict_words(verdict, conditional), COLOURS[verdict])
    return Text.assemble(words, *(f", {mark}" for mark in marks))


def section(title: str, *contents: RenderableType) -> Group:
    body = Padding(Group(*contents), (0, 0, 0, 2), expand=False)
    return Group(Text(), Text(title, style="bold"), body)


def table(*headers: str) -> Table:
    """A header that ends in > is aligned to the right."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header in headers:
        justify: Literal["left", "right"] = "right" if header.endswith(">") else "left"
        result.add_column(Text(header.rstrip(">")), justify=justify, overflow="fold")
    return result


def labelled(rows: Iterable[tuple[str, RenderableType]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", overflow="fold")
    grid.add_column(overflow="fold")
    for label, content in rows:
        grid.add_row(Text(label), Text(content) if isinstance(content, str) else content)
    return grid


def bullets(lines: Iterable[str | Text]) -> Table:
    return labelled(("•", line) for line in lines)


def cell(value: str | float) -> str:
    """A count in full, and any other number to three digits."""
    if isinstance(value, str):
        return value
    return f"{value:.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:#.3g}"


def formula(text: str) -> Text:
    """Long formulas wrap between their terms, never inside a function's arguments."""
    return Text(text.replace(", ", ",\N{NO-BREAK SPACE}"), style="bold")


def statement_body(summary: Summary) -> Group:
    rows = [
        ("and", "\n".join(summary.also)),
        ("probability", summary.probability and f"at least {summary.probability}"),
        ("where", "\n".join(summary.where)),
        ("assuming", "\n".join(summary.assuming)),
    ]
    return Group(formula(summary.claim), labelled((label, text) for label, text in rows if text))
