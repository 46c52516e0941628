"""What a claim says of its names. That decides if x_i is an entry, and if f(x) is a product."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from icl_verify.errors import InputError
from icl_verify.theory.language.lemmas import read_lemma
from icl_verify.theory.language.names import NAME_LISTS
from icl_verify.theory.language.shared_lines import SharedLines, heads_of, names_in
from icl_verify.theory.language.tokens import is_a_draw, standing_alone
from icl_verify.theory.letters import spelled

Extent = tuple[str, str] | None  # an index's first and last value, if they are plain
Axes = tuple[Extent, ...]

_SHAPED = r"\b(?:vector|matrix|symmetric|psd|pd|orthogonal|simplex|sphere|eye|ones|ball)"
_OF_OBJECTS = re.compile(rf"(?:{_SHAPED}|\b(?:tr|det|norm|dot|rank|diag))\(|[\w)\]]'|‖")


def free_names(text: str) -> set[str]:
    """None, if it is no formula. Whoever parses it will say so."""
    with suppress(InputError):
        return names_in(text)
    return set()


@dataclass(frozen=True)
class Known:
    """From an earlier reading of the claim, in the plain language.

    texts         its lines that are not of let
    listed        the names in such keys as exists
    loose         the names that each line, as it was typed, leaves without a range
    in_the_claim  those of them in its conclusion
    fixed         those of them that stand for one value, since some line takes them as numbers
    named         the names that stand outside its LaTeX, or by themselves in a hypothesis
    indexed       the functions whose argument is written as a subscript
    sequences     lines of let, for the names that only their subscripts declare
    size          of an identity matrix, or the like, that is written without one
    is_sure       unset while these are still being gathered, and then a doubt is no refusal
    """

    let: Sequence[str] = ()
    texts: Sequence[str] = ()
    listed: Sequence[str] = ()
    loose: Mapping[str, set[str]] = field(default_factory=dict)
    in_the_claim: frozenset[str] = frozenset()
    fixed: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()
    indexed: frozenset[str] = frozenset()
    sequences: tuple[str, ...] = ()
    size: str = "1"
    is_sure: bool = False

    @cached_property
    def _lines(self) -> dict[str, list[tuple[str, str]]]:
        """For each declared name, its head and the rest, in each of its lines."""
        found: dict[str, list[tuple[str, str]]] = {}
        for line in self.let:
            heads, rest = heads_of(line)
            for name, head in heads.items():
                found.setdefault(name, []).append((head, rest.strip()))
        return found

    def is_declared(self, name: str) -> bool:
        return spelled(name) in self._lines

    def has_namesakes(self, name: str) -> bool:
        return any(key.startswith(f"{spelled(name)}_") for key in self._lines)

    def _has_a_line(self, name: str, pattern: str) -> bool:
        lines = self._lines.get(spelled(name), ())
        return any(re.search(pattern, f"{head}\0{rest}") for head, rest in lines)

    def is_function(self, name: str) -> bool:
        return self._has_a_line(name, r"\)\0|\0:\s*function\b")

    def is_defined(self, name: str) -> bool:
        return self._has_a_line(name, r"\0=")

    def is_named(self, name: str) -> bool:
        """By a declaration, a key, or a part of the claim that was typed without LaTeX."""
        return self.is_declared(name) or spelled(name) in self.named

    def is_indexed_function(self, name: str) -> bool:
        """Was it defined as in eta_t = 1/t?"""
        return spelled(name) in self.indexed

    def is_matrix(self, name: str) -> bool:
        return len(self.axes(name)) == 2 and not self._has_a_line(name, r"\[[^,]*\]\0")

    def is_recursive(self, name: str) -> bool:
        return self._has_a_line(name, r"\]\0=")

    def is_drawn(self, name: str) -> bool:
        return self._has_a_line(name, r"\0[^=<>]*[~∼]")

    def may_be_random(self, name: str) -> bool:
        below = set().union(*map(free_names, _lines_behind(spelled(name), tuple(self.let))))
        return any(map(self.is_drawn, {name, *below}))

    @cached_property
    def _alone(self) -> set[str]:
        found = {*self.listed}
        for text in (*self.let, *self.texts):
            with suppress(InputError):
                found |= standing_alone(text)
        return set(map(spelled, found))

    def is_variable(self, name: str) -> bool:
        is_named = self.is_declared(name) or spelled(name) in self._alone
        return is_named and not self.is_function(name)

    @cached_property
    def indices(self) -> set[str]:
        ranges = r"\bfor\s+(\w+(?:\s*,\s*\w+)*)\s+in\s+(?!\[|ball|sphere|simplex)"
        names = " ".join(re.findall(ranges, "\n".join([*self.let, *self.texts])))
        return set(map(spelled, re.findall(r"\w+", names)))

    @cached_property
    def has_a_t(self) -> bool:
        """Does T stand anywhere but as a superscript?"""
        texts = (*self.let, *self.texts, *self.listed)
        return any(re.search(r"(?<![\^\w])T\b", text) for text in texts)

    @cached_property
    def has_draws(self) -> bool:
        return any(map(is_a_draw, self.let))

    @cached_property
    def has_vectors(self) -> bool:
        return any(map(_OF_OBJECTS.search, (*self.let, *self.texts)))

    @cached_property
    def sizes(self) -> list[str]:
        """Of its vectors and matrices, and the lengths of its sequences."""
        text = "\n".join(self.let).replace(" ", "")
        first = re.findall(rf"{_SHAPED}\(([\w+*-]+)", text)
        others = re.findall(r"matrix\([\w+*-]+,([\w+*-]+)|1\.\.([\w+*-]+)[],]", text)
        return sorted({*first, *map("".join, others)} - {"1"})

    def axes(self, name: str) -> Axes:
        """One for each index that it takes."""
        if not self.is_declared(name) or self.is_function(name):
            return ()
        head, *others = (head for head, _ in self._lines[spelled(name)])
        shape = _shape(name, _lines_behind(spelled(name), tuple(self.let)))
        spans = head.partition("[")[2][:-1].split(",") if "[" in head else []
        is_plain = not others and bool(shape) and "for" in self._lines[spelled(name)][0][1]
        first: list[Extent] = [
            (low.strip(), high.strip()) if high else ("1", shape[at]) if is_plain else None
            for at, (low, _, high) in enumerate(span.partition("..") for span in spans)
        ]
        return (*first, *(("1", size) for size in shape[len(first) :]))


@lru_cache(4096)
def _lines_behind(name: str, let: tuple[str, ...]) -> tuple[str, ...]:
    with suppress(InputError):
        return tuple(
            SharedLines(let).added_to({"holds": f"`{name}`", "let": [], "where": []})["let"]
        )
    return ()


@lru_cache(4096)
def _shape(name: str, let: tuple[str, ...]) -> tuple[str, ...]:
    """None, if its lines have a fault. Whoever reads the claim will name it."""
    entry = {"holds": f"{name} == {name}", "let": let, "where": [], "measured": []}
    with suppress(InputError):
        lemma = read_lemma(entry | {key: {} for key in NAME_LISTS}, is_inherited=True)
        return tuple(map(str, lemma.conclusions[0].lhs.shape))
    return ()
