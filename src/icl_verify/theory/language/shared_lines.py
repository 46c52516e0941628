"""The lines of let and where at the top of a file, and which of them count in a claim."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from icl_verify.errors import InputError
from icl_verify.theory.language.chance import LAWS
from icl_verify.theory.language.lowering import FUNCTIONS as OF_NUMBERS
from icl_verify.theory.language.tokens import CHANCE_WORDS, called, normalised, standing_alone
from icl_verify.theory.language.vocabulary import EXTREMA, KINDS, SETS
from icl_verify.theory.letters import spelled
from icl_verify.theory.objects.calls import FUNCTIONS

_JOINS = {"and", "or", "not", "if", "over", "given", "inf", "fro", "nuc"}
_BUILT_IN = {*FUNCTIONS, *OF_NUMBERS, *KINDS, *SETS, *EXTREMA, *LAWS, *CHANCE_WORDS}
_BUILT_IN |= {"all", "indicator", "integral", "grad", "project", "O"}
_NAME = r"`[^`]*`|[^\W\d]\w*"
_HEAD = re.compile(rf"\s*({_NAME})\s*(\[[^:~∼=]*?\](?=\s*[,:~∼=])|\([^()]*\))?\s*(,?)")
_RANGE = re.compile(r"\bfor\s+(\w+(?:\s*,\s*\w+)*)\s*(?:\bin\b|∈)")
_UNKNOWN_LAW = re.compile(r"[~∼]\s*(any|subgaussian)\b")
_PLAIN_ENDS = re.compile(r"(?<=\.\.)\s*\w+")


@lru_cache(4096)
def heads_of(line: str) -> tuple[Mapping[str, str], str]:
    """The names that a line of let declares, each as it was typed, and the rest of the line."""
    heads, rest = {}, normalised(line)
    while found := _HEAD.match(rest):
        heads[spelled(found[1])], rest = found[1] + (found[2] or ""), rest[found.end() :]
        if not found[3]:
            break
    return heads, rest


def names_in(text: str, declared: Iterable[str] = ()) -> set[str]:
    """Its variables and defined names. An index, a built-in function and a word are none."""
    alone, functions = _words_of(text)
    return {*alone, *(x for x in functions if x not in _BUILT_IN or x in declared)}


@lru_cache(4096)  # each claim asks again about each shared line
def _words_of(text: str) -> tuple[set[str], set[str]]:
    text = re.sub(r"""(?<==)\s*("[^"]*"|'[^']*')""", " 0", text)  # it chooses rows by their text
    text = _without_indices(normalised(text))
    orders = re.findall(r"[‖∥]_([^\W\d]\w*)", text)
    alone, functions = (
        {*map(spelled, x)} for x in ({*standing_alone(text), *orders}, called(text))
    )
    return alone - _JOINS, functions - _JOINS


def _without_indices(text: str) -> str:
    """Each becomes a 1 within its brackets. Its own range, and the rest, may have a namesake."""
    while found := _RANGE.search(text):
        start, end = _enclosing(text, found.start())
        later = re.search(r"\b(for|if)\b", text[found.end() : end])
        own_end = found.end() + later.start() if later else end
        index = "|".join(map(re.escape, re.findall(r"\w+", found[1])))
        body, rest = (
            re.sub(rf"(?<![^\W\d])(?:{index})(?![\w`])", " 1 ", part)
            for part in (text[start : found.start()], text[own_end:end])
        )
        text = f"{text[:start]}{body}, {text[found.end() : own_end]}{rest}{text[end:]}"
    return text


def _enclosing(text: str, place: int) -> tuple[int, int]:
    """The inside of the innermost brackets around that place, or else the whole text."""
    opened = []
    for bracket in re.finditer(r"[][(){}]", text):
        if bracket[0] in "([{":
            opened.append(bracket.end())
        elif opened and (start := opened.pop()) <= place <= bracket.start():
            return start, bracket.start()
    return 0, len(text)


def _subject_of(hypothesis: str) -> str:
    """To share the length of its trailing range with a claim is not to be about that claim."""
    for found in _RANGE.finditer(hypothesis):
        if _enclosing(hypothesis, found.start()) == (0, len(hypothesis)):
            return hypothesis[: found.start()] + _PLAIN_ENDS.sub("1", hypothesis[found.start() :])
    return hypothesis


def needed_by(line: str, declared: Iterable[str] = ()) -> set[str]:
    """A function's own arguments are none of the file's names."""
    heads, _ = heads_of(line)
    arguments = (x for head in heads.values() for x in re.findall(r"\(([^`]*)\)$", head))
    return names_in(line, declared) - {name for x in arguments for name in names_in(x)}


class SharedLines:
    def __init__(self, let: Sequence[str] = (), where: Sequence[str] = ()) -> None:
        self.let, self._where = let, where
        self._declared = {name for line in let for name in heads_of(line)[0]}
        self._used: set[str] = set()

    def added_to(self, entry: Mapping[str, Any]) -> dict[str, Any]:
        """A name that the claim declares itself hides the file's declaration of it."""
        if not (self.let or self._where):
            return dict(entry)
        own = {name for line in entry["let"] for name in heads_of(line)[0]}
        declared = self._declared | own
        texts = [entry["holds"], entry.get("probability", ""), *entry["where"]]
        names = set().union(
            *(names_in(x, declared) for x in texts),
            *(needed_by(x, declared) for x in entry["let"]),
        )
        while True:
            let = {x: cut for x in self.let if (cut := _declaring(x, names - own))}
            # What is assumed of one draw from an unknown law holds for the others too.
            laws = (heads_of(x)[0] for x in let if _UNKNOWN_LAW.search(x))
            subjects = names.union(*laws)
            where = [x for x in self._where if subjects & names_in(_subject_of(x), declared)]
            reached = names.union(
                *(needed_by(x, declared) for x in let.values()),
                *(names_in(x, declared) for x in where),
            )
            if reached == names:
                break
            names = reached
        self._used |= {*let, *where}
        where = list(dict.fromkeys([*where, *entry["where"]]))
        return {**entry, "let": [*let.values(), *entry["let"]], "where": where}

    def require_all_used(self) -> None:
        for line in (*self.let, *self._where):
            if line not in self._used:
                raise InputError(
                    f"The shared line {line[:80]!r} counts in no claim. Use or remove it."
                )


def _declaring(line: str, names: set[str]) -> str:
    """The line, cut down to those names. It is empty if it declares none of them."""
    heads, rest = heads_of(line)
    kept = [head for name, head in heads.items() if name in names]
    return "" if not kept else line if len(kept) == len(heads) else f"{', '.join(kept)} {rest}"
