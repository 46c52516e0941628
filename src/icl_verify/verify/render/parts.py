"""Pieces that the terminal's pages share. Text is always wrapped in Text, so it is never markup."""

from collections.abc import Iterable, Sequence
from typing import Literal

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from icl_verify.theory.typeset.summary import Summary
from icl_verify.verify.render.listings import Listing, Outcome, verdict_outcome
from icl_verify.verify.results.finding import Mark, Verdict

COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.INCONCLUSIVE: "yellow", None: "dim"}


def coloured(outcome: Outcome) -> Text:
    return Text.assemble(
        (outcome.words, COLOURS[outcome.tone]), *(f", {mark}" for mark in outcome.remarks)
    )


def verdict_text(
    verdict: Verdict | None, conditional: bool = False, marks: Sequence[Mark] = ()
) -> Text:
    return coloured(verdict_outcome(verdict, conditional, marks))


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


def listed(listing: Listing) -> Group:
    grid = table(*listing.headers)
    for row in listing.rows:
        grid.add_row(*(Text(cell) if isinstance(cell, str) else coloured(cell) for cell in row))
    return Group(grid, *(Text(note, style="dim") for note in listing.notes))


def formula(text: str) -> Text:
    """Long formulas wrap between their terms, never inside a function's arguments."""
    return Text(text.replace(", ", ",\N{NO-BREAK SPACE}"), style="bold")


def statement_body(summary: Summary) -> Group:
    rows = [
        ("and", "\n".join(summary.also)),
        ("probability", summary.probability and f"at least {summary.probability}"),
        ("where", "\n".join(summary.where)),
        ("assuming", "\n".join(summary.assuming)),
        ("read as", summary.reading),
        ("printed as", summary.printed * (summary.printed != summary.claim)),
    ]
    return Group(formula(summary.claim), labelled((label, text) for label, text in rows if text))
