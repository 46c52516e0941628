"""Finds a manuscript's statements, with their numbers, their labels and what their proofs cite."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from icl_verify.errors import InputError
from icl_verify.theory.manuscript.numbering import KINDS, Numbering
from icl_verify.theory.manuscript.sources import Stream, Token, text_of

REFERENCE = re.compile(r"\\(?:eq|[cC]|auto|name|v|page)?ref\*? ?\{([^{}]*)\}")
_LABEL = re.compile(r"\\label ?(?:\[\w*\])?\{([^{}]*)\}")
_ASIDES = ("definition", "remark", "example", "exercise", "notation", "note", "question", "problem")
_RESTATED = re.compile(rf"\w+({'|'.join(sorted(set(KINDS.values())))})\*?")


@dataclass
class Found:
    """`text` is its LaTeX, with the authors' macros written out."""

    name: str
    title: str
    text: str
    place: str
    cites: list[str] = field(default_factory=list)  # the labels in its proofs
    restated: list[str] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        return [label.strip() for label in _LABEL.findall(self.text)]

    @property
    def label(self) -> str:
        """Its own, and not that of an equation or an item in it."""
        outer = re.sub(r"\\begin ?\{(.*?)\}.*?\\end ?\{\1\}", "", self.text)
        return next((label.strip() for label in _LABEL.findall(outer)), "")

    @property
    def is_an_aside(self) -> bool:
        """It claims nothing that a proof follows."""
        return self.name.partition(" ")[0] in _ASIDES


def cited_in(text: str) -> list[str]:
    return [label.strip() for labels in REFERENCE.findall(text) for label in labels.split(",")]


class Manuscript:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.title, self.authors = "", ""
        self.found: list[Found] = []
        self.numbering = Numbering()
        self._proofs: list[tuple[Found | str, str]] = []  # each with its statement, or its label
        self._restatements: list[tuple[str, Found]] = []
        self._restatable: dict[str, Found] = {}  # by the macro that prints it again
        self._last: Found | str | None = None
        self._read(Stream(tokens))
        for label, again in self._restatements:
            if first := self.labelled(label):
                first.restated.append(again.text)
            else:
                self._add(again)
        for owner, text in self._proofs:
            if proved := self.labelled(owner) if isinstance(owner, str) else owner:
                proved.cites += cited_in(text)

    def labelled(self, label: str) -> Found | None:
        return next((x for x in self.found if label in x.labels), None)

    def _read(self, stream: Stream) -> None:
        while stream:
            token = stream.take()
            word = token.text[1:] if token.text.startswith("\\") else ""
            if word == "begin":
                self._environment(stream.word(), token, stream)
            elif word == "end" and stream.word() == "document" and not token.files[1:]:
                return
            elif token.text in self._restatable:
                self._last = self._restatable[token.text]
            elif word in ("title", "icmltitle", "aistatstitle"):
                stream.option()
                self.title = self.title or stream.word()
            elif word.endswith("author"):
                stream.option()
                self.authors += rf" \and {stream.word()}"
            elif word == "documentclass":
                stream.option()
                self.numbering.style += stream.word()
            elif word and not (word in _SECTIONS and token.files[-1].endswith(".sty")):
                self._count(word, stream)

    def _count(self, word: str, stream: Stream) -> None:
        numbering = self.numbering
        if word in _SECTIONS and not stream.skip("*"):
            numbering.step(word)
            stream.option()
            heading = stream.word()
            if re.search("[pP]roof", heading) and cited_in(heading):
                self._last = cited_in(heading)[0]
        elif word == "appendix":
            numbering.begin_the_appendix()
        elif word in ("newtheorem", "spnewtheorem"):
            is_numbered, name, shared = not stream.skip("*"), stream.word(), stream.option()
            title, within = re.sub(r"\\\w+", "", stream.word()), stream.option()
            counters = (text_of(x or ()) for x in (shared, within))
            numbering.declare(name, title, *counters, is_numbered=is_numbered)
        elif word == "declaretheorem":
            before, name, after = stream.option(), stream.word(), stream.option()
            keys = dict(re.findall(r"(\w+) ?= ?\{?([\w ]+)", text_of([*(before or after or ())])))
            shared_with, inside = (next(filter(None, map(keys.get, x)), "") for x in _THMTOOLS)
            title, is_numbered = keys.get("name", ""), keys.get("numbered") != "no"
            numbering.declare(name, title, shared_with, inside, is_numbered=is_numbered)
        elif word in ("numberwithin", "counterwithin"):
            numbering.number_within(stream.word(), stream.word())
        elif word == "setcounter":
            counter, value = stream.word(), stream.word()
            if re.fullmatch(r"[0-9]{1,6}", value):
                numbering.set(counter, int(value))

    def _environment(self, name: str, start: Token, stream: Stream) -> None:
        if name == "appendices":
            self.numbering.begin_the_appendix()
        is_a_proof = bool(re.search("proof|^pf", name, re.IGNORECASE))
        is_restatable = name.startswith("restatable")
        own = None if is_a_proof else self.numbering.environment(name)
        again = _RESTATED.fullmatch(name.lower())
        if not (own or again or is_a_proof or is_restatable):
            return
        body = Stream(_body(name, stream))
        labels = [f"\\label{{{body.word()}}} " for _ in iter(lambda: body.skip(r"\label"), False)]
        title = text_of(body.option() or ())
        macro = ""
        if is_restatable:
            own, macro = self.numbering.environment(body.word()), f"\\{body.word()}"
        heads = [] if own else [body.word() for _ in iter(lambda: body.peek().text == "{", False)]
        cited = cited_in(" ".join([title, *heads]))
        text = "".join(labels) + text_of(rest := body.until(""))
        if is_a_proof:
            if owner := cited[0] if cited else self._last:
                self._proofs.append((owner, text))
            last = self._last
            self._read(Stream(rest))  # a claim may stand inside a proof
            self._last = last
            return
        kind = own.kind if own else again[1] if again else "claim"
        is_again = not own or not own.counter or re.search("restate", title, re.IGNORECASE)
        number = self.numbering.step(own.counter) if own and own.counter else ""
        found = Found(f"{kind} {number}".strip(), title, text, start.place)
        self._restatable |= {macro: found} if macro else {}
        if cited and is_again:
            self._restatements.append((cited[0], found))
            self._last = cited[0]
        else:
            self._add(found)
            self._last = self._last if found.is_an_aside else found
        self._read(Stream(rest))

    def _add(self, found: Found) -> None:
        taken = {x.name for x in self.found}
        names = (f"{found.name} ({number})" for number in range(2, len(taken) + 3))
        found.name = next(x for x in (found.name, *names) if x not in taken)
        self.found.append(found)


_SECTIONS = ("chapter", "section", "subsection")
_THMTOOLS = (("sibling", "numberlike", "sharenumber"), ("numberwithin", "within", "parent"))


def _body(name: str, stream: Stream) -> list[Token]:
    found, depth = [], 1
    while stream:
        found.append(token := stream.take())
        if token.text in (r"\begin", r"\end"):
            inner = stream.argument()
            depth += (1 if token.text == r"\begin" else -1) * (text_of(inner) == name)
            if not depth:
                return found[:-1]
            found += [token._replace(text="{"), *inner, token._replace(text="}")]
    raise InputError(
        f"The {name} at {found[0].place if found else 'the end'} has no \\end. Add one."
    )
