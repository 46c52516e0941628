"""A LaTeX formula as a row of items, in which a pair of brackets is one item."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from icl_verify.errors import InputError
from icl_verify.files import printable
from icl_verify.theory.language.latex.signs import LETTERS

GLUED, SPACED, APART = range(3)  # only the last, as from \, is printed
_LONGEST_QUOTE = 60


class Item(NamedTuple):
    """`font` is "rm" for an upright letter or word, and "prose" for text that is no name."""

    word: str
    start: int
    end: int
    font: str = ""
    gap: int = GLUED  # before it
    inside: tuple["Item", ...] = ()
    closing: str = ""

    @property
    def is_number(self) -> bool:
        return self.font != "prose" and self.word.isascii() and self.word.replace(".", "").isdigit()

    @property
    def is_latin(self) -> bool:
        return len(self.word) == 1 and self.word.isascii() and self.word.isalpha()

    @property
    def is_letter(self) -> bool:
        return self.is_latin or self.word in LETTERS

    @property
    def is_word(self) -> bool:
        return self.font == "rm" and not (self.is_letter or self.is_number)


Items = Sequence[Item]


class Refusal(InputError):
    """A fault at some items. Whoever has their text quotes it."""

    def __init__(self, fault: str, *items: Item) -> None:
        super().__init__(fault)
        self.items = items

    def quoting(self, latex: str) -> InputError:
        start = min((item.start for item in self.items), default=0)
        end = max((item.end for item in self.items), default=len(latex))
        place = " ".join(printable(latex[start:end]).split())
        if len(place) > _LONGEST_QUOTE:
            place = f"{place[: _LONGEST_QUOTE - 3]}..."
        return InputError(f"${place}$ {self}")


def words(items: Iterable[Item]) -> list[str]:
    return [item.word for item in items]


def flat(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        yield from flat(item.inside)


def spelling(items: Iterable[Item]) -> str:
    """Without its braces, to tell one short script from another."""
    return "".join(
        spelling(x.inside) if x.word == "{" else x.word + spelling(x.inside) + x.closing
        for x in items
    )


def has(items: Iterable[Item], marks: Collection[str]) -> bool:
    return any(item.word in marks for item in items)


def split(items: Items, marks: Collection[str]) -> tuple[list[list[Item]], list[Item]]:
    """The parts, and the marks between them."""
    parts: list[list[Item]] = [[]]
    for item in items:
        if item.word in marks:
            parts.append([])
        else:
            parts[-1].append(item)
    return parts, [item for item in items if item.word in marks]


def cut(items: Items, marks: Collection[str]) -> tuple[Items, Items]:
    """What stands before the first mark, and the rest from that mark on."""
    place = next((at for at, item in enumerate(items) if item.word in marks), len(items))
    return items[:place], items[place:]


class Scripts(NamedTuple):
    below: Items = ()
    above: Items = ()
    primes: int = 0


class Queue:
    """The items that are left to read."""

    def __init__(self, items: Items) -> None:
        self._left = list(reversed(items))
        self.taken: list[Item] = []

    def __bool__(self) -> bool:
        return bool(self._left)

    @property
    def left(self) -> Items:
        return self._left[::-1]

    def peek(self, ahead: int = 0) -> Item:
        if ahead < len(self._left):
            return self._left[-1 - ahead]
        end = self.taken[-1].end if self.taken else 0
        return Item("", end, end)

    def take(self) -> Item:
        if not self._left:
            raise Refusal("is not complete. Check its signs and braces.", *self.taken[-3:])
        self.taken.append(self._left.pop())
        return self.taken[-1]

    def skip(self, *marks: str) -> Item | None:
        return self.take() if self.peek().word in marks else None

    def put_back(self, items: Items) -> None:
        self._left += reversed(items)

    def argument(self) -> Items:
        """As TeX takes it: what is in braces, or else one digit or one letter."""
        item = self.take()
        if item.word == "{":
            return item.inside
        if item.closing or (item.word in ("-", "+") and self.peek().is_number):
            raise Refusal("needs braces, as in x^{-1} or \\sqrt{x}.", *self.taken[-2:], self.peek())
        if item.is_number and (rest := item.word[1:]):
            if not item.word.isdigit() or rest[0] == "0" or has(self.taken[-2:], "_"):
                raise Refusal("takes only the first digit. Add braces.", *self.taken[-3:])
            self.put_back([Item(rest, item.start + 1, item.end, gap=APART)])
            return [item._replace(word=item.word[0])]
        if item.word == r"\frac":
            return [item, self.take(), self.take()]
        return [item]

    def scripts(self) -> Scripts:
        found: dict[str, Items] = {}
        primes = 0
        while mark := self.skip("_", "^", "'"):
            if mark.word == "'":
                primes += 1
            elif mark.word in found:
                raise Refusal("has a double script. Add braces.", *self.taken[-4:], self.peek())
            else:
                found[mark.word] = self.argument()
        above = found.get("^", ())
        while above and above[0].word == r"\prime":
            primes, above = primes + 1, above[1:]
        return Scripts(found.get("_", ()), above, primes)
