"""Reads a name with its accents and its subscript, which may be a label or an index."""

import re
from typing import NamedTuple

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.items import (
    APART,
    Item,
    Items,
    Queue,
    Refusal,
    cut,
    flat,
    has,
    spelling,
    split,
)
from icl_verify.theory.language.latex.reader import Plain, Reader, Use
from icl_verify.theory.language.parsing import WORDS
from icl_verify.theory.letters import spelled

_LABELS = {"*": "star", r"\infty": "inf"}


class Name(NamedTuple):
    """`stem` has its accents, and `typed` tells it from a namesake in another font."""

    stem: str
    typed: str
    base: str
    below: Items
    above: Items
    primes: int
    items: Items


def starts_a_name(item: Item) -> bool:
    return item.is_letter or item.is_word or item.word in signs.ACCENTS


def bracketed_index(above: Items) -> Items:
    """The i of x^{(i)}."""
    is_one = len(above) == 1 and above[0].word + above[0].closing == "()"
    return above[0].inside if is_one else ()


def label_of(script: Items) -> str:
    """As a part of a name: 1, max, PE or theta. It is empty if the script is a formula."""
    parts, _ = split([x for x in flat(script) if x.word != "{"], [","])
    if has(flat(script), signs.ACCENTS) or not all(parts):
        return ""
    pieces = (
        "".join(signs.LETTERS.get(x.word) or _LABELS.get(x.word, x.word) for x in part)
        for part in parts
    )
    label = "_".join(pieces)
    return label if re.fullmatch(r"\w+", label) and not has(flat(script), ["_"]) else ""


class NameReader(Reader):
    def name(self, queue: Queue) -> Name:
        start = len(queue.taken)
        base, typed, accents = self._base(queue)
        below, above, primes = queue.scripts()
        stem = "_".join([base, *accents])
        if spelling(above) == "*":
            stem, typed, above = f"{stem}_star", f"{typed}^*", ()
        elif spelling(below) == "*":
            stem, typed, below = f"{stem}_star", f"{typed}_*", ()
        return Name(stem, typed, base, below, above, primes, queue.taken[start:])

    def _base(self, queue: Queue) -> tuple[str, str, list[str]]:
        item = queue.take()
        if item.word in signs.ACCENTS:
            inner = Queue(queue.argument() if queue.peek().word not in signs.ACCENTS else ())
            if not starts_a_name(inner.peek()):
                raise Refusal(
                    "has an accent on what is no name. Define it in let.", *queue.taken[-2:]
                )
            base, typed, accents = self._base(inner)
            if inner and (inner.peek().word != "_" or len(inner.left) != 2):
                raise Refusal("has an accent on a formula. Define it in let.", *queue.taken[-2:])
            queue.put_back(inner.left)
            return base, typed, [*accents, signs.ACCENTS[item.word]]
        if item.font == "bb":
            raise Refusal("is a set or an operator, and cannot stand there.", item)
        typed = item.word + item.font.replace("rm", "")
        if item.is_word and not item.word.isidentifier():
            if "`" in item.word or not self.known.is_variable(item.word):
                self.doubt("is text, and no name. Remove it, or declare it in let.", item)
            return f"`{item.word.replace('`', '')}`", typed, []
        if item.word in WORDS and not self.known.is_declared(item.word):
            self.doubt("is a word that no formula knows. Remove it.", item)
        return signs.LETTERS.get(item.word, item.word), typed, []

    def word_for(self, name: Name, label: str = "") -> str:
        """One symbol to a name, so that two that look different are never merged."""
        word = "_".join(filter(None, [name.stem, label]))
        if (
            label.isdigit()
            and self.is_variable(name.stem + label)
            and not self.known.is_declared(word)
        ):
            word = name.stem + label
        if self.notes.spellings.setdefault(word, name.typed) != name.typed:
            self.doubt(f"and another symbol would both be named {word}. Rename one.", *name.items)
        return word

    def with_primes(self, name: Name) -> Name:
        """On a vector or a matrix a prime transposes, unless x' is declared too."""
        primed = name.stem + "_prime" * name.primes
        if self.axes(name.stem) and not self.known.is_declared(primed):
            return name
        return name._replace(stem=primed, primes=0)

    def resolved(self, name: Name) -> tuple[Plain, Items]:
        """The name or the entry, and the superscript that is left over."""
        label, place = label_of(name.below), bracketed_index(name.above)
        if bracketed_index(name.below):
            raise Refusal("may be an order statistic. Write it with max or min.", *name.items)
        is_named = bool(label) and self.known.is_declared(f"{name.stem}_{label}")
        stem = f"{name.stem}_{label}" if is_named else name.stem
        scripts = [] if is_named or not name.below else [name.below]
        if place and (self.axes(stem) or self._has_an_index(place)) and stem != "e":
            scripts, name = [place, *scripts], name._replace(above=())
        elif not self._is_an_entry(name, scripts):
            word = self.word_for(name, label)
            self._require_a_meaning(name, word)
            return Plain(word), name.above
        indices = [x.text for script in scripts for x in self.indices(script, stem)]
        if self.known.is_function(stem):
            return Plain(f"{stem}({', '.join(indices)})"), name.above
        if not (axes := self.axes(stem)) and not self.is_bound(stem):
            self._undeclared(name, indices)
        self.uses += (Use(x, axes[at] if axes[at:] else None, stem) for at, x in enumerate(indices))
        return Plain(f"{stem}[{', '.join(indices)}]"), name.above

    def _has_an_index(self, script: Items) -> bool:
        letters = (spelled(signs.LETTERS.get(x.word, x.word)) for x in flat(script))
        return any(x in self.scope or x in self.known.indices for x in letters)

    def _is_an_entry(self, name: Name, scripts: list[Items]) -> bool:
        if not scripts:
            return False
        if self._has_an_index(name.below) or not label_of(name.below):
            return True
        is_a_label = any(x.is_word and not self.is_variable(x.word) for x in flat(name.below))
        is_indexed = self.axes(name.stem) or self.known.is_indexed_function(name.stem)
        return bool(is_indexed) and not is_a_label

    def _require_a_meaning(self, name: Name, word: str) -> None:
        """A reader takes the x̄ beside a vector x for its mean, and never for any number."""
        is_derived = self.axes(name.base) or self.known.is_drawn(name.base)
        if word != name.base and is_derived and not self.known.is_declared(word):
            self.doubt(
                f"is not {name.base}, and nothing says what it is. Define or declare it in let.",
                *name.items,
            )

    def _undeclared(self, name: Name, indices: list[str]) -> None:
        is_open = not (self.is_variable(name.stem) and self.known.is_declared(name.stem))
        if is_open and len(indices) == 1 and name.stem != "e":
            self.notes.sequences.setdefault(name.stem, set())
        self.doubt(
            f"has an index, and {name.stem} is not known to have entries. "
            f'Add a line such as "{name.stem}[1..n]: real" to let.',
            *name.items,
        )

    def indices(self, script: Items, stem: str = "") -> list[Plain]:
        """In A_{ij} there are two, and in x_{2i} one."""
        parts, commas = split(script, [","])
        letters = [
            x._replace(word=sign) if x.is_number else x
            for x in script
            for sign in (x.word if x.is_number else "_")
        ]
        axes = self.axes(stem) if stem else (None, None)
        is_a_pair = len(letters) == 2 and all(x.is_letter or x.is_number for x in letters)
        if commas or not is_a_pair or len(axes) == 1 or letters[1].gap == APART:
            return list(map(self.formula, parts))
        if any(x.is_number for x in letters) and not self.known.is_matrix(stem):
            if not letters[0].is_letter and letters[1].is_number:
                return [self.formula(script)]
            if letters[0].is_number:
                self.doubt("may be two indices or a product. Add a comma, or a \\cdot.", *script)
        return [self.formula([x]) for x in letters]

    def as_a_term(self, name: Name) -> tuple[str, Items]:
        """The sequence that x_i, x^{(i)} or x_a^{(i)} belongs to, and its index."""
        name = name._replace(stem=name.stem + "_prime" * name.primes)
        place, label = bracketed_index(name.above), label_of(name.below)
        if name.above and (
            not place or (name.below and (not label or self._has_an_index(name.below)))
        ):
            raise Refusal("is no name, and no term of a sequence.", *name.items)
        return (self.word_for(name, label), place) if place else (self.word_for(name), name.below)

    def single_name(self, items: Items) -> str:
        """The name that they are, or nothing."""
        queue = Queue(items)
        if not starts_a_name(queue.peek()) or queue.peek().font == "bb":
            return ""
        name = self.name(queue)
        label = label_of(name.below)
        if queue or name.above or (name.below and not label):
            return ""
        return self.word_for(name._replace(stem=name.stem + "_prime" * name.primes), label)

    def head_of(self, items: Items) -> str:
        """A name as let declares it. X_1, ..., X_n is X[1..n]."""
        first, rest = cut(items, [".."])
        ends = []
        for part in (first, rest[1:]) if rest else ():
            queue = Queue(part)
            word, script = (
                self.as_a_term(self.name(queue)) if starts_a_name(queue.peek()) else ("", ())
            )
            if queue or not script:
                raise Refusal(r"is no sequence. Write it as in x_1, \dots, x_n.", *items)
            ends.append((word, [self.formula(x).text for x in split(script, [","])[0]]))
        if not ends:
            if not (word := self.single_name(items)):
                raise Refusal("is no name.", *items)
            return word
        (word, lows), (other, highs) = ends
        if word != other or len(lows) != len(highs):
            raise Refusal(r"is no sequence. Write it as in x_1, \dots, x_n.", *items)
        return f"{word}[{', '.join(map('..'.join, zip(lows, highs, strict=True)))}]"

    def whole_sequence(self, items: Items) -> Plain:
        """x_1, ..., x_n is the vector x, if that is all of it."""
        word, _, span = self.head_of(items).removesuffix("]").partition("[")
        low, _, high = span.partition("..")
        if not self.known.is_declared(word) and low == "1":
            self.notes.sequences.setdefault(word, set()).add((low, high))
        if low != "1" or self.axes(word)[:1] != ((low, high),):
            self.doubt(f"is not known to be all of {word}. Declare it so, or use a range.", *items)
        return Plain(word)

    def is_a_subscript(self, name: str, items: Items) -> bool:
        """Does it stand in a subscript there, or as the i of x^{(i)}?"""
        for mark, item in zip([None, *items], items, strict=False):
            script = flat([item]) if mark and mark.word == "_" else ()
            if mark and mark.word == "^":
                script = flat(bracketed_index(item.inside))
            if any(signs.LETTERS.get(x.word, x.word) == name for x in script):
                return True
            if self.is_a_subscript(name, item.inside):
                return True
        return False
