"""Puts the keys of one claim into the plain language."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from icl_verify.errors import InputError
from icl_verify.theory.language.latex.declarations import Line
from icl_verify.theory.language.latex.items import Refusal
from icl_verify.theory.language.latex.known import Known, free_names
from icl_verify.theory.language.latex.lines import LineReader
from icl_verify.theory.language.latex.merging import declared_in, merged, with_definite_types
from icl_verify.theory.language.latex.reader import Notes
from icl_verify.theory.language.latex.stretches import has_latex, stretches
from icl_verify.theory.language.lemmas import read_lemma
from icl_verify.theory.language.names import NAME_LISTS
from icl_verify.theory.letters import spelled
from icl_verify.theory.statement import LIMITS

_OF_NAMES = (*NAME_LISTS, "measured")
_MOST_READINGS = 6
_SUBJECT = re.compile(r"(?:^|, )(\w+)(?= [<>=i]|,)")  # of a hypothesis

Entry = Mapping[str, Any]


def _lines_of(entry: Entry) -> list[Line]:
    lists = [(key, text) for key in ("let", "where") for text in entry[key]]
    return lists + [(key, entry[key]) for key in ("holds", "probability") if key in entry]


def _names_of(entry: Entry) -> list[str]:
    return [name for key in _OF_NAMES for name in entry.get(key, ())]


def uses_latex(entry: Entry) -> bool:
    return any(map(has_latex, [*(text for _, text in _lines_of(entry)), *_names_of(entry)]))


def in_plain(entry: Entry, shared: Sequence[str] = ()) -> dict[str, Any]:
    """`shared` are the file's lines of let, which are plain already."""
    if not uses_latex(entry):
        return dict(entry)
    reading = _Reading(entry, shared, Known()).settled()
    return _with_the_size_that_fits(reading) if reading.notes.unsized else reading.for_good()


def _with_the_size_that_fits(reading: "_Reading") -> dict[str, Any]:
    """An I may have any of the claim's sizes, if just one of them makes the shapes fit."""
    sizes, found = reading.known.sizes, []
    for size in sizes:
        with suppress(*[InputError] * (len(sizes) > 1)):
            plain = reading.again(replace(reading.known, size=size)).settled().for_good()
            if sizes[1:] and "holds" in plain:
                read_lemma(plain | {"let": reading.with_shared(plain["let"])}, is_inherited=True)
            found.append(plain)
    if len(found) != 1:
        fault = r"has a size that the claim leaves open. Give it, as in I_d or w \in \mathbb{R}^d."
        raise Refusal(fault, reading.notes.unsized[0]).quoting(reading.notes.unsized_in)
    return found[0]


class _Reading:
    """One pass over all the lines, in the light of what earlier ones have found."""

    def __init__(self, entry: Entry, shared: Sequence[str], known: Known) -> None:
        self._entry, self._shared, self.known = entry, shared, known
        self.notes = Notes()
        self._loose: dict[Line, set[str]] = {}
        self._fixed: set[str] = set()
        lines: list[Line] = []
        for key, text in _lines_of(entry):
            with suppress(*[InputError] * (not known.is_sure)):
                lines += self._line(key, text)
        self._plain = self._gathered([*lines, *self.notes.added])

    def again(self, known: Known) -> "_Reading":
        return _Reading(self._entry, self._shared, known)

    def settled(self) -> "_Reading":
        reading = self
        for _ in range(_MOST_READINGS):
            if (known := reading._learnt()) == reading.known:
                break
            reading = self.again(known)
        return reading

    def for_good(self) -> dict[str, Any]:
        return self.again(replace(self.known, is_sure=True))._plain

    def with_shared(self, let: Sequence[str]) -> list[str]:
        own = declared_in(let)
        return [*(line for line in self._shared if not declared_in([line]) & own), *let]

    def _line(self, key: str, text: str) -> list[Line]:
        if not has_latex(text):
            self._fixed |= free_names(text) if key != "let" else set()
            return [(key, text)]
        reader = LineReader(self.known, self.notes, self.known.loose.get(text, set()))
        reader.has_a_probability = "probability" in self._entry
        lines = reader.read(key, text)
        loose = self._loose[key, text] = set().union(*(free_names(line) for _, line in lines))
        indices = set().union(*(free_names(use.subscript) for use in reader.uses))
        self._fixed |= loose - indices if key != "let" else set()
        return [(own, reader.with_ranges(own, line)) for own, line in lines]

    def _name(self, text: str) -> str:
        return self._line("probability", text)[0][1] if has_latex(text) else text

    def _gathered(self, lines: Sequence[Line]) -> dict[str, Any]:
        def under(key: str) -> list[str]:
            return [text for own, text in lines if own == key]

        plain = dict(self._entry)
        for key in plain.keys() & {"holds", "probability"}:
            plain[key] = next(iter(under(key)), "")
        plain["where"] = under("where")
        plain["let"] = merged(
            under("let"), [*under("implied"), *self.known.sequences], self._shared
        )
        plain["let"], plain["where"] = with_definite_types(plain["let"], plain["where"])
        for key in (plain.keys() & {*_OF_NAMES}) - {"limits"}:
            plain[key] = [*dict.fromkeys([*map(self._name, plain[key]), *under(key)])]
        limits = {self._name(name): end for name, end in plain.get("limits", {}).items()}
        for name, end in (text.rsplit(" ", 1) for text in under("limits")):
            if limits.setdefault(name, LIMITS[end]) != LIMITS[end]:
                raise InputError(f"{name} has two limits. Keep one.")
        return plain | ({"limits": limits} if limits else {})

    def _learnt(self) -> Known:
        plain = self._plain
        subjects = (name for text in plain["where"] for name in _SUBJECT.findall(text))
        named = {*_names_of(plain), *subjects}
        for _, text in _lines_of(self._entry):
            with suppress(InputError):
                outside = " ".join(x.text for x in stretches(text) if not x.is_latex)
                named |= set(re.findall(r"[^\W\d]\w*", outside))
        in_the_claim = (names for (key, _), names in self._loose.items() if key == "holds")
        known = replace(
            self.known,
            let=self.with_shared(plain["let"]),
            texts=[text for key, text in _lines_of(plain) if key != "let"],
            listed=_names_of(plain),
            loose={text: names for (_, text), names in self._loose.items()},
            in_the_claim=frozenset().union(*in_the_claim),
            fixed=frozenset(self._fixed),
            named=frozenset(map(spelled, named)),
            indexed=frozenset(spelled(text) for key, text in self.notes.added if key == "indexed"),
        )
        return replace(known, sequences=self._sequences(known))

    def _sequences(self, known: Known) -> tuple[str, ...]:
        """In a claim with no vector and nothing random, the a_i of a sum are real numbers."""
        if known.has_vectors or known.has_draws:
            return ()
        found = (
            "{}[{}..{}]: real".format(name, *span)
            for name, spans in self.notes.sequences.items()
            for span in spans
            if span
            and len(spans) == 1
            and not (known.is_declared(name) or known.has_namesakes(name))
        )
        return (*known.sequences, *found)
