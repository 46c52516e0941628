"""Puts one line of a claim into the plain language. It may mix that with LaTeX."""

import re
from collections.abc import Sequence

from icl_verify.errors import InputError
from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.declarations import Line
from icl_verify.theory.language.latex.items import Items, Refusal, has
from icl_verify.theory.language.latex.known import free_names
from icl_verify.theory.language.latex.merging import with_spans
from icl_verify.theory.language.latex.nesting import items_of
from icl_verify.theory.language.latex.quantifiers import QuantifierReader
from icl_verify.theory.language.latex.reader import ATOM
from icl_verify.theory.language.latex.stretches import Stretch, stretches
from icl_verify.theory.language.tokens import LONGEST
from icl_verify.theory.letters import GREEK, spelled

_LONGEST = 5 * LONGEST
_INDICES = re.compile(r"\bfor\s+(\w+(?:\s*,\s*\w+)*)\s+in\b")
_RANGE = re.compile(r"\bfor\s+(\w+)\s+in\s+([^.]+?)\.\.(.+?)(?=\s+for\b|\s+if\b|\)|$)")
_SURELY = re.compile(r"(?<=\$),?\s+(almost surely|a\.s)\.?\s*$")  # which goes without saying
_GOES_ON = re.compile(r"\s*($|[,:~∼]|(and|for)\b)")
_WORDS_BESIDE = re.compile(r"(\b[A-Za-z]{2,})\s*\0|\0\s*([A-Za-z]{2,})\b(?!\s*[(\[])")
_KEYWORDS = ("and", "or", "not", "for", "if", "in", "over", "given", "eps", *GREEK.values())
_LINKS = {*signs.LINKS, r"\subset"}


class LineReader(QuantifierReader):
    def read(self, key: str, text: str) -> list[Line]:
        """An index may still lack its range."""
        if len(text) > _LONGEST:
            raise InputError(f"A line has {len(text):,} characters, and the limit is {_LONGEST:,}.")
        parts = stretches(
            text if self.has_a_probability and key == "holds" else _SURELY.sub("", text)
        )
        plain = " ".join(part.text for part in parts if not part.is_latex)
        indices = re.findall(r"\w+", " ".join(_INDICES.findall(plain)))
        line, others = "", []
        with self.binding(dict.fromkeys(indices, ())):
            for place, part in enumerate(parts):
                piece, more = self._piece(key, parts, place) if part.is_latex else (part.text, [])
                line += " " * bool(re.match(r"\w\w", line[-1:] + piece[:1])) + piece
                others += more
        for name, low, high in _RANGE.findall(plain):
            self.note_sequences(name, (low.strip(), high.strip()), 0)
        return [(key, line.strip())] * bool(line.strip()) + others

    def _piece(self, key: str, parts: Sequence[Stretch], place: int) -> tuple[str, list[Line]]:
        """The text that takes its place, and the lines that it adds elsewhere."""
        latex = parts[place].text
        before, after = (
            "".join(x.text for x in own) for own in (parts[:place], parts[place + 1 :])
        )
        try:
            items = items_of(latex)
            if key != "probability" and not (before.strip() or after.strip()):
                return "", self.lines(items, key)
            if key == "let" and (part := self._declared(items, before.strip(), after.strip())):
                return part, []
            for word in map("".join, _WORDS_BESIDE.findall(f"{before}\0{after}")):
                if word not in _KEYWORDS and not self.known.is_declared(word):
                    self.doubt(f"stands beside the word {word!r}. Remove that, or put a * between.")
            if key != "probability" and has(items, _LINKS):
                if not (_GOES_ON.match(after) or after.lstrip()[:1] in ")]") and "(" not in before:
                    raise Refusal("is a whole relation. Only a comma, and or for can follow it.")
                return self._joined(self.lines(items, key), key)
            value = self.formula(items)
            is_whole = not before.strip() and (key == "let" or not after.strip())
            return value.text if is_whole else value.at(ATOM), []
        except Refusal as refusal:
            raise refusal.quoting(latex) from None
        finally:
            if self.notes.unsized and not self.notes.unsized_in:
                self.notes.unsized_in = latex

    def _declared(self, items: Items, before: str, after: str) -> str:
        """The names, the type or the law, if the rest of the declaration is plain."""
        if before.endswith(("~", "∼")):
            return self.law(items)
        if before.endswith(":"):
            members = self.set_of(items)
            if members.conditions or not members.kind:
                raise Refusal(r"is no type. Write the whole line as in $x \in [0, 1]$.")
            return members.kind
        is_a_head = not before and after.startswith((":", "~", "∼")) and not has(items, _LINKS)
        return self.heads(items) if is_a_head else ""

    def _joined(self, lines: list[Line], key: str) -> tuple[str, list[Line]]:
        own, others = [x for name, x in lines if name == key], [x for x in lines if x[0] != key]
        if key == "holds" and others:
            raise Refusal("has a condition that may not be meant for the rest. Put it in where.")
        if not own or (key == "let" and own[1:]):
            raise Refusal("cannot be joined to the text around it. Give it a line of its own.")
        return " and ".join(own), others

    def with_ranges(self, key: str, line: str) -> str:
        """An index that is left free stands for each of its values, as in a_i > 0."""
        known = self.known
        if key not in ("let", "where", "holds") or (key == "let" and re.match(r"\w+\(", line)):
            return line
        for name in sorted(free_names(line) - {*known.sizes}):
            ends = self.extent_of(name)
            if not ends or known.is_declared(name) or (name in known.fixed and key != "let"):
                continue
            if key == "where" and name in known.in_the_claim and known.is_sure:
                raise InputError(
                    f"{name} may be one index or each. End the hypothesis with a range, "
                    rf"as in \forall {name} \in [n], or declare {name} in let."
                )
            typed = next((x for x in re.findall(r"\w+", line) if spelled(x) == name), name)
            line += " for {} in {}..{}".format(typed, *ends)
        return with_spans(line)
