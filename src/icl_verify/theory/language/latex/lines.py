"""Reads a whole line: a claim, a hypothesis, a declaration or a definition, with its quantifiers."""

import re
from collections.abc import Iterator

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.arithmetic import BRACKETS
from icl_verify.theory.language.latex.chances import ChanceReader
from icl_verify.theory.language.latex.items import (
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
from icl_verify.theory.language.latex.known import free_names
from icl_verify.theory.language.latex.names import bracketed_index, label_of, starts_a_name
from icl_verify.theory.language.latex.ranges import Binding
from icl_verify.theory.language.latex.reader import Use, mentions
from icl_verify.theory.language.latex.relations import SEPARATORS, Clause, clauses
from icl_verify.theory.letters import spelled

Line = tuple[str, str]  # a key, and a line for it in the plain language

_PROPERTIES = {"smooth": "smooth", "lipschitz": "lipschitz", "strongly convex": "strongly_convex"}
_INDEPENDENT = re.compile(r"i\.?i\.?d|independent(ly)?")


class LineReader(ChanceReader):
    has_a_probability = False

    def lines(self, items: Items, key: str) -> list[Line]:
        """What a line says may belong under other keys too, as the x > 0 of "for all x > 0" does."""
        if (
            has(items, [":"])
            and has(items, [r"\to"])
            and items[0].word not in (r"\forall", r"\exists")
        ):
            return [("let", self._function_type(items))]
        constants, items = self._constants(items, key)
        body, binders = self._without_quantifiers(items)
        binding, conditions = self._quantifiers(binders, body, key)
        found, ranges = self.within(binding, lambda: self._said(body, key), binders)
        if key == "holds":
            return [
                (key, " and ".join(text for _, text in found) + ranges),
                *constants,
                *conditions,
            ]
        ranged = [(own, x + ranges * _is_about(x, binding)) for own, x in found]
        if binding.names and ranged == found:
            raise Refusal("ranges over a name that the line does not have.", *binders)
        return [*ranged, *conditions]

    def _constants(self, items: Items, key: str) -> tuple[list[Line], Items]:
        """Those of a leading ∃C > 0."""
        if not items or items[0].word != r"\exists":
            return [], items
        head, body = cut(items[1:], [":", r"\if"])
        found = [*clauses(head)]
        is_positive = all(x.signs == [">"] and spelling(x.sides[1]) == "0" for x in found)
        names = [self.single_name(subject) for x in found for subject in x.subjects]
        if key != "holds" or not (body and names and is_positive and all(names)):
            raise Refusal(r"cannot be read. Begin the claim as in \exists C > 0:", items[0], *head)
        return [("exists", name) for name in names], body[1:]

    def _without_quantifiers(self, items: Items) -> tuple[Items, list[Item]]:
        binders: list[Item] = []
        while items and items[0].word == r"\forall":
            marks = [":"] if has(items, [":"]) else SEPARATORS
            head, rest = cut(items, marks)
            while (
                rest
                and marks != [":"]
                and not has(head, signs.LINKS)
                and self._binds_more(rest[1:])
            ):
                more, rest = cut(rest[1:], marks)
                head = [*head, Item(",", head[-1].end, head[-1].end), *more]
            binders, items = [*binders, *head], rest[1:]
        body, trailing = cut(items, [r"\forall", r"\if"])
        parts, marks = split(body, SEPARATORS)
        for mark, part in zip(marks, parts[1:], strict=True):
            sides, links = split(part, ["=", r"\in"])
            is_a_range = len(links) == 1 and (has(sides[1], [".."]) or self._is_whole(sides[1]))
            if is_a_range and self.is_a_subscript(
                self.single_name(sides[0]) or " ", body[: body.index(mark)]
            ):
                at = body.index(mark)
                body, trailing = (
                    body[:at],
                    [mark._replace(word=r"\forall"), *body[at + 1 :], *trailing],
                )
                break
        return body, [*binders, *trailing]

    def _binds_more(self, rest: Items) -> bool:
        """After ∀x, is the next part y > 0, or the claim?"""
        part, more = cut(rest, SEPARATORS)
        return bool(more) and bool(self.single_name(cut(part, signs.LINKS)[0]))

    def _is_whole(self, members: Items) -> bool:
        group = members[0] if len(members) == 1 else Item("", 0, 0)
        return has(group.inside, [".."]) or (group.word == "[" and not has(group.inside, [","]))

    def _quantifiers(self, binders: Items, body: Items, key: str) -> tuple[Binding, list[Line]]:
        """A name that runs over whole numbers gets a range. Any other is a variable of the claim."""
        if has(binders, ["\\\\", r"\exists"]):
            raise Refusal("goes on after its quantifier. Put that at the end.", *binders)
        ranged: list[Item] = []
        event: list[Item] = []
        others: list[Clause] = []
        parts, marks = split(binders, [r"\forall", r"\if", ":"])
        for mark, part in zip(marks, parts[1:], strict=True):
            if mark.word != r"\forall" and self._is_on(part, ranged):
                event += [mark._replace(word=r"\land" if event else ":"), *part]
                continue
            for clause in clauses(part):
                letters = [
                    x for side in (*clause.others, *clause.sides) if (x := self.single_name(side))
                ]
                is_ranged = has(clause.sides[-1], [".."]) or (
                    clause.signs == [r"\in"] and self._is_whole(clause.sides[1])
                )
                is_bounded = len(clause.links) != 1 or clause.signs == [r"\ne"]
                is_an_index = any(
                    self.is_a_subscript(x, body) and x not in self.known.sizes for x in letters
                )
                if (
                    (is_ranged and letters)
                    or (is_an_index and (is_bounded or ranged))
                    or self._is_on(clause.items, ranged)
                ):
                    ranged += [Item(",", 0, 0)] * bool(ranged) + _with_commas(clause)
                elif mark.word == r"\forall" and not (letters or has(clause.sides[0], [".."])):
                    raise Refusal("is no quantifier. Put it in where.", *clause.items)
                else:
                    others.append(clause._replace(mark=mark.word))
        for clause in others:
            if clause.mark == r"\forall" and (key != "holds" or self.has_a_probability):
                is_typed = key == "let" and clause.signs in ([], [r"\in"])
                if not is_typed:
                    fault = "runs over real numbers, which it can only at the end of a claim without probability."
                    raise Refusal(fault, *clause.items)
            elif key != "holds":
                raise Refusal(
                    "is a condition on a hypothesis. Give it a line of its own.", *clause.items
                )
        binding = self.binding_of([*ranged, *event], (), body, False) if ranged else Binding()
        is_kept = key == "holds"
        return binding, [
            line for x in others if x.links and is_kept for line in self._assumed(x, "where")
        ]

    def _is_on(self, items: Items, ranged: Items) -> bool:
        """Is it a condition on an index that already has its range?"""
        indices = {
            self.single_name(x)
            for own in clauses(ranged)
            for x in (*own.subjects, *own.sides[1:-1])
        }
        return any(signs.LETTERS.get(x.word, x.word) in indices for x in flat(items))

    def _said(self, body: Items, key: str) -> list[Line]:
        found = [*clauses(body)]
        if not found:
            raise Refusal("says nothing.")
        if key != "holds":
            return [line for clause in found for line in self._assumed(clause, key)]
        for clause in found[1:]:
            if clause.mark in (",", r"\quad") and self._is_simple(clause):
                fault = r"may be a claim or a hypothesis. Put \text{and} or \forall before it."
                raise Refusal(fault, *clause.items)
        return [(key, self.comparison(clause)) for clause in found]

    def _is_simple(self, clause: Clause) -> bool:
        return any(map(self.single_name, clause.sides)) or any(
            x[0].word == "|" for x in clause.sides if len(x) == 1
        )

    def _assumed(self, clause: Clause, key: str) -> Iterator[Line]:
        sign, *more = clause.signs or [""]
        if head := self._tupled(clause):
            yield "implied", f"{head}: real"
            return
        if has(clause.sides[0], [r"\subset"]):
            sides, links = split(clause.sides[0], [r"\subset"])
            clause, sign = clause._replace(sides=sides, links=links), r"\in"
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
        is_a_sequence = any(
            has(x, [".."]) or x[0].word in BRACKETS and x[1:] and x[1].word == "_"
            for x in clause.subjects
        )
        if not (members.kind or members.conditions):
            raise Refusal("is no type.", *clause.sides[1])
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

    def _function_type(self, items: Items) -> str:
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


def _is_about(line: str, binding: Binding) -> bool:
    return mentions(line, *binding.names)


def _with_commas(clause: Clause) -> list[Item]:
    commas = [Item(",", subject[-1].end, subject[-1].end) for subject in clause.others]
    return sorted([*clause.items, *commas], key=lambda item: (item.start, item.end))


def _member_of(head: str) -> tuple[str, str]:
    """x[1..n] has the member x[i], for i in 1..n."""
    name, _, rest = head.partition("[")
    if ".." not in rest:
        return head, ""
    spans = rest[:-1].split(", ")
    indices = [x for x in "ijklpqrs" if not mentions(head, x)][: len(spans)]
    ranges = "".join(f" for {x} in {span}" for x, span in zip(indices, spans, strict=True))
    return f"{name}[{', '.join(indices)}]", ranges


def with_spans(line: str) -> str:
    """Makes "x[i]: real for i in 1..n" into "x[1..n]: real", and likewise for one law of all."""
    declared, *ranges = re.split(r"\s+for\s+(?=\w+\s+in\s)", line)
    found = re.fullmatch(r"((?:\s*\w+\[[\w, ]+\],?)+)\s*([:~].*)", declared)
    spans = dict(re.split(r"\s+in\s+", x.strip(), maxsplit=1) for x in ranges)
    if not found or " if " in line or mentions(found[2].lstrip(":~") or "1", *spans):
        return line
    indices = [x for own in re.findall(r"\[(.*?)\]", found[1]) for x in re.findall(r"\w+", own)]
    if {*indices} != spans.keys():
        return line
    heads = re.sub(r"\w+(?=[^\[\]]*\])", lambda index: spans[index[0]], found[1])
    return heads + " " * found[2].startswith("~") + found[2]
