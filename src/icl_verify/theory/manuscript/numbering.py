"""Which environments are statements, and the numbers that LaTeX would print for them."""

import re
from collections import Counter
from string import ascii_uppercase
from typing import NamedTuple

_SHORT = {
    "theorem": "thm theo thrm",
    "lemma": "lem lemm",
    "proposition": "prop propo",
    "corollary": "cor coro corol corr",
    "claim": "clm",
    "conjecture": "conj",
    "fact": "",
    "observation": "obs",
    "assumption": "assum assump asm ass",
    "definition": "defn def defi dfn",
    "remark": "rem rmk",
    "example": "",
}
KINDS = {short: kind for kind, shorts in _SHORT.items() for short in (kind, *shorts.split())}
_LEVELS = ("chapter", "section", "subsection")
# These styles declare the usual statements themselves, all on one counter.
_ON_ONE_COUNTER = re.compile(r"jmlr|colt|alt\d|l4dc|siam")


class Environment(NamedTuple):
    kind: str
    counter: str  # empty if it has no number


class Numbering:
    def __init__(self) -> None:
        self._environments: dict[str, Environment] = {}
        self._within = {"subsection": "section", "section": "chapter"}
        self._counts: Counter[str] = Counter()
        self._lettered = ""
        self._has_chapters = False
        self.guessed: set[str] = set()  # the environments that no file here declares
        self.style = ""

    def declare(
        self, name: str, title: str, shared: str, within: str, *, is_numbered: bool
    ) -> None:
        kind = "-".join(re.findall(r"[^\W\d_]+", title.lower())) or KINDS.get(name.lower(), name)
        counter = self._environments[shared].counter if shared in self._environments else shared
        self._environments[name] = Environment(kind, (counter or name) * is_numbered)
        if within:
            self._within[name] = within

    def number_within(self, counter: str, within: str) -> None:
        self._within[counter] = within

    def environment(self, name: str) -> Environment | None:
        kind = KINDS.get(name.rstrip("*").lower())
        if kind and name not in self._environments:
            is_known = _ON_ONE_COUNTER.search(self.style) and name == kind
            is_apart = kind in ("assumption", "example") or "llncs" in self.style
            self.guessed |= set() if is_known or "*" in name else {name}
            self.declare(name, kind, "" if is_apart else "theorem", "", is_numbered="*" not in name)
        return self._environments.get(name)

    def step(self, counter: str) -> str:
        self._has_chapters |= counter == "chapter"
        self._counts[counter] += 1
        for other in self._within:
            if counter in self._above(other):
                self._counts[other] = 0
        return ".".join(map(self._printed, [*reversed(self._above(counter)), counter]))

    def set(self, counter: str, value: int) -> None:
        self._counts[counter] = value

    def begin_the_appendix(self) -> None:
        self._lettered = _LEVELS[not self._has_chapters]
        self._counts[self._lettered] = 0

    def _above(self, counter: str) -> list[str]:
        found: list[str] = []
        while (counter := self._within.get(counter, "")) and counter not in found:
            found.append(counter)
        return [x for x in found if x != "chapter" or self._has_chapters]

    def _printed(self, counter: str) -> str:
        count = self._counts[counter]
        return (
            ascii_uppercase[count - 1]
            if counter == self._lettered and 0 < count < 27
            else str(count)
        )
