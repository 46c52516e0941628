"""Reads a TOML file of claims, with what they share: a paper, lines, and what rests on what."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from icl_verify.errors import InputError, unknown_name
from icl_verify.files import printable, read_text
from icl_verify.theory.language.claim_file import Written, as_texts, read_claim
from icl_verify.theory.language.latex.claims import in_plain
from icl_verify.theory.language.shared_lines import SharedLines
from icl_verify.theory.statement import Paper, Statement, chosen_by_name

FORMAT = 1

_OF_A_PAPER = ("key", "title", "authors", "reference")
_EXAMPLE = 'Write a line [[claim]], and under it: holds = "a*b <= (a^2 + b^2)/2"'
_QUOTES = r"Put LaTeX in single quotes, as in: holds = '$x \le 1$'"


def read_claims(
    path: Path, paper: Paper | None = None, known: Sequence[Statement] = ()
) -> list[Written]:
    """A paper that is partly in Python gives itself, and the statements that these may rest on."""
    content = _content(path)
    entries = content.pop("claim", [])
    entries = [entries] if isinstance(entries, dict) else entries
    with _within(path.name):
        shared = _shared({key: as_texts(key, content.pop(key, [])) for key in ("let", "where")})
        paper = _paper(content.pop("paper")) if "paper" in content else paper
    if content:
        raise InputError(f"{path.name!r} has {next(iter(content))!r} outside a claim.\n{_EXAMPLE}")
    if not (entries and isinstance(entries, list) and all(isinstance(x, dict) for x in entries)):
        raise InputError(f"{path.name!r} has no claim.\n{_EXAMPLE}")
    claims: dict[str, Written] = {}
    for number, entry in enumerate(entries, 1):
        name = _one_line(entry.get("name", "")) or f"claim {number}"
        with _within(f"{path.name}, claim {number} ({name[:60]!r})"):
            if name in claims or name in (
                f"{x} (corrected)" for x in claims if claims[x].corrected
            ):
                raise InputError("An earlier claim has this name. Give each its own.")
            claims[name] = read_claim(name, entry, path.parent, paper=paper, shared=shared)
            if claims[name].statement.kind == "definition":
                raise InputError("A definition has no verdict. Put it in let, or rename the claim.")
    with _within(path.name):
        shared.require_all_used()
        return _linked(claims, known)


def statements_in(path: Path, paper: Paper, *known: Statement) -> dict[str, Statement]:
    return {x.statement.label: x.statement for x in read_claims(path, paper, known)}


def _shared(typed: Mapping[str, list[str]]) -> SharedLines:
    plain = in_plain(typed)
    if "limits" in plain:
        raise InputError("A limit cannot be shared. Give it to each claim.")
    return SharedLines(plain["let"], plain["where"])


def _content(path: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(read_text(path))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        fix = _QUOTES if re.search(r"Unescaped|hex value", str(error)) else _EXAMPLE
        raise InputError(f"{path.name!r} is not TOML: {error}.\n{fix}") from None
    if content.pop("format", FORMAT) != FORMAT:
        raise InputError(f"{path.name!r} is not in format {FORMAT}. Upgrade icl-verify.")
    return content


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _one_line(text: object) -> str:
    return " ".join(printable(str(text)).split())


def _paper(table: Any) -> Paper:
    if not isinstance(table, dict):
        raise InputError('Write a line [paper], and under it: title = "..."')
    for key in table.keys() - {*_OF_A_PAPER}:
        if key in ("let", "where"):
            raise InputError(f"{key} stands under [paper]. Move it above that line.")
        raise unknown_name(key, _OF_A_PAPER)
    if isinstance(authors := table.get("authors"), list):
        table = table | {"authors": ", ".join(as_texts("authors", authors))}
    if odd := [key for key, value in table.items() if not isinstance(value, str)]:
        raise InputError(f'{odd[0]} must be text in quotes: {odd[0]} = "..."')
    fields = {key: _one_line(table.get(key, "")) for key in _OF_A_PAPER}
    if not fields["title"]:
        raise InputError('[paper] needs a title. Add a line: title = "..."')
    if not re.fullmatch(r"[\w-]*", fields["key"]):
        raise InputError('A key is one short word, such as key = "adam".')
    key = fields.pop("key").lower() or "paper"
    return Paper(key=key, notation={}, keeps_bare_labels=False, **fields)


def _linked(claims: Mapping[str, Written], known: Sequence[Statement]) -> list[Written]:
    """Each statement is made after those that it rests on."""
    made = {statement.label: statement for statement in known}
    labels = [*claims, *made]

    def below(entry: Written | None) -> list[str]:
        names = entry.keys["rests_on"] if entry else ()
        return list(dict.fromkeys(labels[chosen_by_name(x, labels, "The file")] for x in names))

    def linked(entry: Written, **changes: Any) -> Written:
        corrected = entry.corrected and linked(entry.corrected)
        statement = replace(
            entry.statement,
            rests_on=[made[label] for label in below(entry)],
            corrected=corrected.statement if corrected else None,
            **changes,
        )
        return replace(entry, statement=statement, corrected=corrected)

    needs = {name: [*below(x), *below(x.corrected)] for name, x in claims.items()}
    try:
        order = [name for name in TopologicalSorter(needs).static_order() if name in claims]
    except CycleError as error:
        circle = " rests on ".join(map(repr, error.args[1][::-1]))
        raise InputError(f"{circle}. Break that circle in rests_on.") from None
    under: dict[str, set[str]] = {}
    for name in order:
        under[name] = {x for label in below(claims[name]) for x in (label, *under.get(label, ()))}
    done = {}
    for name in order:
        done[name] = linked(claims[name], used_by=[x for x in claims if name in under[x]])
        made[name] = done[name].statement
    return [done[name] for name in claims]
