"""Turns any text into Markdown that prints it."""

import re
import textwrap
from collections.abc import Iterable

from icl_verify.verify.render.listings import Listing

_WIDTH = 100
# An underscore inside a word is safe as it is, and so is a < before a space.
_SPECIAL = re.compile(
    r"[\\`*|\[\]~$@]|<(?! )|(?<![^\W_])_|_(?![^\W_])|&(?=#|\w+;)|#(?=#*$)|:(?=//|\w+:)|(?<=www)\."
)
_OPENS_A_BLOCK = r"[-+>=#]|\d+[.)](?!\S)"


def text(words: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", " ".join(words.split()))
    return re.sub(r"^(\d+(?=[.)](?!\S))|(?=[>#]|[-+=](?![\d.])))", r"\1\\", escaped)


def paragraph(markdown: str, bullet: str = "") -> str:
    lines = textwrap.wrap(
        re.sub(rf" (?={_OPENS_A_BLOCK})", "\0", markdown),  # no line may begin there
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ")


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(paragraph(text(line), "- ") for line in lines)


def code(lines: Iterable[str], language: str) -> str:
    body = "\n".join(" ".join(line.splitlines()) for line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"


def table(listing: Listing) -> str:
    rows = [[header.rstrip(">") for header in listing.headers], *listing.rows]
    header, *body = (f"| {' | '.join(text(str(cell)) for cell in row)} |" for row in rows)
    rule = "".join("|--:" if header.endswith(">") else "|---" for header in listing.headers) + "|"
    return "\n".join([header, rule, *body])
