"""Reads what declares, defines or assumes something."""

import re
from collections.abc import Iterator

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.arithmetic import BRACKETS
from icl_verify.theory.language.latex.chances import ChanceReader
from icl_verify.theory.language.latex.items import (
    Items,
    Queue,
    Refusal,
    cut,
    flat,
    has,
    spelling,
    split,
)
from icl_verify.theory.language.latex.known import free_names
from icl_verify.theory.language.latex.merging import with_spans
from icl_verify.theory.language.latex.names import bracketed_index, label_of, starts_a_name
from icl_verify.theory.language.latex.reader import Use, mentions
from icl_verify.theory.language.latex.relations import SEPARATORS, Clause
from icl_verify.theory.letters import spelled

Line = tuple[str, str]  # a key, and a line for it in the plain language

_PROPERTIES = {"smooth": "smooth", "lipschitz": "lipschitz", "strongly convex": "strongly_convex"}
_INDEPENDENT = re.compile(r"i\.?i\.?d|independent(ly)?")


class DeclarationReader(ChanceReader):
    def assumed(self, clause: Clause, key: str) -> Iterator[Line]:
        sign, *more = clause.signs or [""]
        if head := self._tupled(clause):
            yield "implied", f"{head}: real"
            return
        if has(clause.sides[0], [r"\subset"]):
            sides, links = split(clause.sides[0], [r"\subset"])
            clause, sign = clause._replace(sides=sides, links=links), r"\in"
            if not all(map(_is_a_sequence, clause.subjects)):
                fault = "is a set, and no name can be one. List its members as x_1, ..., x_K."
                raise Refusal(fault, *clause.items)
        if (
            sign == r"\to"
            and not more
            and spelling(clause.sides[1]).lstrip("+") in ("0", r"\infty")
        ):
            end = "0" if spelling(clause.sides[1]) == "0" else "inf"
            yield from (("limits", f"{self.head_of(x)} {end}") for x in clause.subjects)
        elif r"\sim" in clause.signs and clause.signs in ([r"\sim"], [r"\in", r"\sim"]):
            yield from self._drawn(clause)
        elif sign == r"\in" and not more:
            yield from self._typed(clause)
        elif sign == ":=" or (sign == "=" and key == "let"):
            yield "let", self._definition(clause)
        elif any(has(subject, [".."]) for subject in clause.subjects):
            yield from self._of_each(clause)
        else:
            yield "where", self.comparison(clause)

    def _tupled(self, clause: Clause) -> str:
        """The sequence, if the clause only says that x = (x_1, ..., x_n)."""
        if clause.signs != ["="] or clause.others or len(clause.sides[1]) != 1:
            return ""
        (group,), word = clause.sides[1], self.single_name(clause.sides[0])
        head = self.head_of(group.inside) if group.word == "(" and has(group.inside, [".."]) else ""
        return head * head.startswith(f"{word}[1..")

    def heads(self, items: Items) -> str:
        return ", ".join(map(self._head, split(items, [","])[0]))

    def _heads(self, clause: Clause) -> list[str]:
        return [self._head(subject) for subject in clause.subjects]

    def _head(self, items: Items) -> str:
        """Also as in (x_t)_{t=1}^T, and as in x_i where i has a range."""
        if items and items[0].word in BRACKETS and items[1:]:
            below, above, _ = (queue := Queue(items[1:])).scripts()
            binding = self.binding_of(below, above, items[0].inside, False)
            head, ranges = self.within(binding, lambda: self._head(items[0].inside), items)
            if queue or " if " in ranges:
                raise Refusal(r"is no sequence. Write it as in x_1, \dots, x_n.", *items)
            return with_spans(f"{head}: {ranges}").removesuffix(":")
        queue = Queue(items)
        name = self.name(queue) if starts_a_name(queue.peek()) else None
        if name and not queue and (name.above or self._is_an_index(name.below, name.stem)):
            word, script = self.as_a_term(name)
            axes = self.axes(word)
            indices = [x.text for x in self.indices(script, word if axes else "")]
            self.uses += (Use(x, axis, "") for x, axis in zip(indices, axes, strict=False))
            return f"{word}[{', '.join(indices)}]"
        return self.head_of(items)

    def _is_an_index(self, script: Items, stem: str) -> bool:
        is_of_letters = all(x.word == "," or (x.is_latin and not x.font) for x in script)
        return self._has_an_index(script) or bool(script and is_of_letters and self.axes(stem))

    def _drawn(self, clause: Clause) -> Iterator[Line]:
        law = [x for x in clause.sides[-1] if not _INDEPENDENT.fullmatch(x.word.strip())]
        heads = self._heads(clause)
        members = self.set_of(clause.sides[1]) if clause.links[1:] else None
        if members and (members.conditions or not members.kind):
            raise Refusal("is no type of a draw. Put its range in the law.", *clause.sides[1])
        yield "let", f"{', '.join(heads)}{f': {members.kind}' if members else ''} ~ {self.law(law)}"

    def _typed(self, clause: Clause) -> Iterator[Line]:
        members = self.set_of(clause.sides[1])
        is_a_sequence = any(map(_is_a_sequence, clause.subjects))
        if not (members.kind or members.conditions):
            raise Refusal("is no type.", *clause.sides[1])
        if not all(clause.subjects):
            raise Refusal("has a relation with an empty side.", *clause.items)
        if not (members.kind or is_a_sequence):
            yield "where", self.comparison(clause)
            return
        heads = self._heads(clause)
        yield "let" if members.kind else "implied", f"{', '.join(heads)}: {members.kind or 'real'}"
        for head in heads:
            member, ranges = _member_of(head)
            yield from (("where", x.replace("{}", member) + ranges) for x in members.conditions)

    def _of_each(self, clause: Clause) -> Iterator[Line]:
        """As in a_1, ..., a_n > 0."""
        if len(clause.links) != 1 or clause.signs[0] not in ("<", ">", r"\le", r"\ge", r"\ne"):
            raise Refusal(r"cannot be read. Write it as in a_1, \dots, a_n > 0.", *clause.items)
        bound = f"{signs.RELATIONS[clause.signs[0]]} {self.formula(clause.sides[1]).text}"
        for head in self._heads(clause):
            member, ranges = _member_of(head)
            yield from [("implied", f"{head}: real")] * bool(ranges)
            yield "where", f"{member} {bound}{ranges}"

    def _definition(self, clause: Clause) -> str:
        queue = Queue(clause.sides[0])
        if clause.others or clause.links[1:] or not starts_a_name(queue.peek()):
            raise Refusal("is no definition. Write one name, one =, and a formula.", *clause.items)
        name = self.name(queue)
        group = queue.skip("(")
        parameters = [self.single_name(x) for x in split(group.inside, [","])[0]] if group else []
        if queue or not all(parameters) or (name.above and not bracketed_index(name.above)):
            fault = "is no name to define. If it is a hypothesis, put it in where."
            raise Refusal(fault, *clause.sides[0])
        since, (word, script) = len(self.uses), self.as_a_term(name)
        with self.binding(dict.fromkeys(parameters, ())):
            body = self.formula(clause.sides[1]).text
        letters = {spelled(signs.LETTERS.get(x.word, x.word)) for x in flat(script)}
        used = {x for use in self.uses[since:] for x in free_names(use.subscript)}
        is_a_term = name.above or self._has_an_index(script) or used & letters - {*self.known.sizes}
        if not script or (label_of(script) and not (is_a_term or self.known.is_recursive(word))):
            word = self.word_for(name._replace(stem=word), label_of(script))
            return word + f"({', '.join(parameters)})" * bool(group) + f" = {body}"
        if group:
            raise Refusal("has an index and arguments. Make it an argument too.", *clause.sides[0])
        indices = [x.text for x in self.indices(script, word if self.axes(word) else "")]
        is_free = indices[0].isidentifier() and not (indices[1:] or self.is_bound(indices[0]))
        has_no_range = not (mentions(body, word) or self.extent_of(indices[0], since))
        if is_free and has_no_range and mentions(body, indices[0]):
            self.notes.added.append(("indexed", word))
            return f"{word}({indices[0]}) = {body}"
        return f"{word}[{', '.join(indices)}] = {body}"

    def function_type(self, items: Items) -> str:
        head, rest = cut(items, [":"])
        domain, rest = cut(rest[1:], [r"\to"])
        if (
            len(rest) < 2
            or (rest[1].word, rest[1].font) not in (("R", "bb"), ("R", "bf"))
            or has(rest[2:3], "^_")
        ):
            raise Refusal(r"cannot be read. Write it as in f: \mathbb{R}^d \to \mathbb{R}.", *items)
        members = self.set_of(domain)
        size = re.fullmatch(r"real|vector(\(.*\))", members.kind)
        if not size or members.conditions:
            raise Refusal(r"is no domain of a function. Use \mathbb{R} or \mathbb{R}^d.", *domain)
        names = ", ".join(map(self.head_of, split(head, [","])[0]))
        properties = [self._property(part) for part in split(rest[2:], SEPARATORS)[0] if part]
        return ", ".join([f"{names}: function{size[1] or ''}", *properties])

    def _property(self, items: Items) -> str:
        """As convex, smooth(L) or L-smooth."""
        words = items[-1].word.strip(" -").lower().replace("-", " ")
        if len(items) == 1 and words == "convex":
            return words
        if items[1:] and words in _PROPERTIES:
            parameter = items[:-2] if items[-2].word == "-" else items[:-1]
            return f"{_PROPERTIES[words]}({self.formula(parameter).text})"
        if len(items) == 2 and items[0].word in _PROPERTIES.values() and items[1].word == "(":
            return f"{items[0].word}({self.formula(items[1].inside).text})"
        fault = (
            r"is no property. Use \text{convex}, L\text{-smooth}, -Lipschitz or -strongly convex."
        )
        raise Refusal(fault, *items)


def _is_a_sequence(items: Items) -> bool:
    is_bracketed = has(items[:1], BRACKETS) and has(items[1:2], ["_"])
    return is_bracketed or has(items, [".."])


def _member_of(head: str) -> tuple[str, str]:
    """x[1..n] has the member x[i], for i in 1..n."""
    name, _, rest = head.partition("[")
    if ".." not in rest:
        return head, ""
    spans = rest[:-1].split(", ")
    indices = [x for x in "ijklpqrs" if not mentions(head, x)][: len(spans)]
    ranges = "".join(f" for {x} in {span}" for x, span in zip(indices, spans, strict=True))
    return f"{name}[{', '.join(indices)}]", ranges
