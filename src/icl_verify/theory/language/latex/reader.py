"""What every part of the reader shares: its scope, its doubts, and the text that it builds."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from icl_verify.theory.language.latex.items import Item, Items, Refusal
from icl_verify.theory.language.latex.known import Axes, Extent, Known, free_names
from icl_verify.theory.letters import spelled

SUM, PRODUCT, POWER, ATOM = range(4)  # how tightly a formula binds


class Plain(NamedTuple):
    """A formula in the plain language.

    unclear  its items, if the printed page does not show where it ends: {a + b}, or Σ a_i c
    """

    text: str
    level: int = ATOM
    unclear: Items = ()

    def at(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"

    def require_clear(self) -> "Plain":
        if self.unclear:
            raise Refusal("has two readings beside its neighbours. Add brackets.", *self.unclear)
        return self


def call(function: str, *arguments: Plain) -> Plain:
    return Plain(f"{function}({', '.join(x.text for x in arguments)})")


def mentions(text: str, *names: str) -> bool:
    return bool(free_names(text) & set(map(spelled, names)))


class Use(NamedTuple):
    """A subscript on an axis of some object."""

    subscript: str
    extent: Extent
    owner: str


@dataclass
class Notes:
    """What the lines of one claim turn out to say, beside their own text."""

    spellings: dict[str, str] = field(default_factory=dict)
    laws: dict[str, str] = field(default_factory=dict)  # the name under an E, for each draw
    added: list[tuple[str, str]] = field(default_factory=list)  # lines, each with its key
    sequences: dict[str, set[Extent]] = field(default_factory=dict)  # that nothing declares
    unsized: list[Item] = field(default_factory=list)
    unsized_in: str = ""  # the LaTeX that has the first of those


class Reader:
    """Reads one line. `scope` has the names that a range or a function's head has bound."""

    def __init__(self, known: Known, notes: Notes, loose: set[str]) -> None:
        self.known, self.notes, self.loose = known, notes, loose
        self.scope: dict[str, Axes] = {}
        self.uses: list[Use] = []
        self.ended: dict[str, Items] = {}  # the names of the operators in this sum, so far

    def formula(self, items: Items) -> Plain:
        raise NotImplementedError

    def doubt(self, fault: str, *items: Item) -> None:
        """A refusal that the rest of the claim may yet make needless."""
        if self.known.is_sure:
            raise Refusal(fault, *items)

    @contextmanager
    def binding(self, names: Mapping[str, Axes]) -> Iterator[None]:
        outer = self.scope
        self.scope = outer | {spelled(name): axes for name, axes in names.items()}
        yield
        self.scope = outer

    def is_bound(self, name: str) -> bool:
        return spelled(name) in self.scope

    def axes(self, name: str) -> Axes:
        return self.scope[spelled(name)] if self.is_bound(name) else self.known.axes(name)

    def is_variable(self, name: str) -> bool:
        return self.is_bound(name) or self.known.is_variable(name)

    def has_objects(self, text: str) -> bool:
        return any(map(self.axes, free_names(text)))

    def has_draws(self, text: str) -> bool:
        return any(map(self.known.may_be_random, free_names(text)))

    def size_for(self, item: Item) -> str:
        self.notes.unsized.append(item)
        return self.known.size

    def extent_of(self, index: str, since: int = 0) -> Extent:
        """That of the objects that it indexes, if they agree and it is never shifted."""
        uses = [x for x in self.uses[since:] if mentions(x.subscript, index)]
        plain = {x.extent for x in uses if x.extent and spelled(x.subscript) == spelled(index)}
        is_shifted = any(x.extent and spelled(x.subscript) != spelled(index) for x in uses)
        return plain.pop() if len(plain) == 1 and not is_shifted else None
