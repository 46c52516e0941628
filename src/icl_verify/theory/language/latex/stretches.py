"""Finds the LaTeX in a line of a claim."""

import re
from typing import NamedTuple

from icl_verify.errors import InputError
from icl_verify.theory.language.latex.lexing import DISPLAYS
from icl_verify.theory.language.latex.signs import PHRASES

_DISPLAY = rf"\\begin\{{(?:{'|'.join(DISPLAYS)})\*?\}}"
# A column's name or a text that chooses rows may have a dollar sign of its own.
_OPENING = re.compile(
    rf"""`[^`]*`|[=≠]\s*(?:'[^']*'|"[^"]*"|‘[^’]*’|“[^”]*”)|(\$\$?|\\\[|\\\(|{_DISPLAY})"""
)
_CONDITION = re.compile(r"\\(forall|implies|Rightarrow)|\{[\s,]*(for|if|when|whenever|where)\b")
_CLOSINGS = {"$": "$", "$$": "$$", r"\[": r"\]", r"\(": r"\)"}


class Stretch(NamedTuple):
    text: str
    is_latex: bool


def has_latex(line: str) -> bool:
    return any(found[1] for found in _OPENING.finditer(line))


def stretches(line: str) -> list[Stretch]:
    """Plain ones and LaTeX by turns. Words such as "for all" join two formulas into one."""
    found: list[Stretch] = []
    last, start, at = "", 0, 0
    while opening := _OPENING.search(line, at):
        at = opening.end()
        if mark := opening[1]:
            closing = _CLOSINGS.get(mark) or mark.replace("begin", "end")
            end = closing_of(line, at, closing)
            if end < 0:
                raise InputError(
                    f"{mark} opens a formula that is not closed. End it with {closing}"
                )
            between, latex = line[start : opening.start()], line[at:end]
            words = " ".join(between.split()).strip(" ,")
            is_listed = between.strip() == "," or words == "and"
            # A condition inside one pair of dollars is not known to reach the other.
            if found and is_listed:
                is_joined = not _CONDITION.search(f"{last} {latex}")
            else:
                is_joined = bool(found) and words in PHRASES
            if is_joined:
                found[-1] = Stretch(rf"{found[-1].text} \text{{{between} }} {latex}", True)
            else:
                found += [Stretch(between, False), Stretch(latex, True)]
            last, start = latex, end + len(closing)
            at = start
    rest = line[start:]
    return [*found, Stretch("" if found and rest.strip() in ".," else rest, False)]


def closing_of(text: str, start: int, closing: str) -> int:
    r"""Where it first stands outside braces, since \text{...} may hold a formula too."""
    depth, first = 0, -1
    for token in re.compile(rf"{re.escape(closing)}|\\.|[{{}}]", re.DOTALL).finditer(text, start):
        if token[0] == closing:
            if depth <= 0:
                return token.start()
            first = token.start() if first < 0 else first
        depth += (token[0] == "{") - (token[0] == "}")
    return first
