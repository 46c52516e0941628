"""Reads a whole formula with its "for all" and its "if", and settles what those apply to."""

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.declarations import DeclarationReader, Line
from icl_verify.theory.language.latex.items import (
    Item,
    Items,
    Refusal,
    cut,
    flat,
    has,
    spelling,
    split,
)
from icl_verify.theory.language.latex.ranges import Binding, with_pairs_apart
from icl_verify.theory.language.latex.reader import mentions
from icl_verify.theory.language.latex.relations import SEPARATORS, Clause, clauses

_MARKS = (r"\forall", r"\if", ":")
_UNCLEAR_SCOPE = "may be a condition or a further claim. Put each hypothesis in where."


class QuantifierReader(DeclarationReader):
    has_a_probability = False

    def lines(self, items: Items, key: str) -> list[Line]:
        """Some may belong under other keys, as the x > 0 of "for all x > 0" does."""
        if has(items, [":"]) and has(items, [r"\to"]) and not has(items[:1], signs.JOINS):
            return [("let", self.function_type(items))]
        constants, items = self._constants(items, key)
        body, binders = self._body_and_binders(with_pairs_apart(items))
        binding, conditions = self._sorted(binders, body)
        assumed = self._hypotheses(conditions, body, key)
        found, ranges = self.within(binding, lambda: self._said(body, key), binders)
        if key == "holds":
            return [(key, " and ".join(text for _, text in found) + ranges), *constants, *assumed]
        ranged = [(own, text + ranges * mentions(text, *binding.names)) for own, text in found]
        if binding.names and ranged == found:
            raise Refusal("ranges over a name that the line does not have.", *binders)
        return ranged

    def _constants(self, items: Items, key: str) -> tuple[list[Line], Items]:
        """Those of a leading ∃C > 0."""
        if not has(items[:1], [r"\exists"]):
            return [], items
        head, body = cut(items[1:], _MARKS)
        found = [*clauses(head)]
        is_positive = all(x.signs == [">"] and spelling(x.sides[1]) == "0" for x in found)
        names = [self.single_name(subject) for x in found for subject in x.subjects]
        if key != "holds" or not (body and names and is_positive and all(names)):
            raise Refusal(r"cannot be read. Begin the claim as in \exists C > 0:", items[0], *head)
        return [("exists", name) for name in names], body[body[0].word != r"\forall" :]

    def _body_and_binders(self, items: Items) -> tuple[Items, list[Item]]:
        """The formula, and all its quantifiers and conditions, each led by its mark."""
        binders: list[Item] = []
        while has(items[:1], [r"\forall"]):
            head, rest = cut(items, [":"] if has(items, [":"]) else SEPARATORS)
            while self._binds_more(head, rest):
                more, after = cut(rest[1:], SEPARATORS)
                head, rest = [*head, rest[0], *more], after
            binders, items = [*binders, *head], rest[1:]
        premise, conclusion = cut(items, [r"\implies"])
        if conclusion:
            binders += [conclusion[0]._replace(word=r"\if"), *premise]
            items = conclusion[1:]
        body, trailing = cut(items, _MARKS[:2])
        for at, mark in enumerate(body):
            if mark.word in SEPARATORS and self._is_a_range(body[at + 1 :], body[:at]):
                marked = mark._replace(word=r"\forall")
                return body[:at], [*binders, marked, *body[at + 1 :], *trailing]
        return body, [*binders, *trailing]

    def _binds_more(self, head: Items, rest: Items) -> bool:
        """After ∀x, is the next part y > 0, or the claim?"""
        part, more = cut(rest[1:], SEPARATORS)
        is_open = has(rest[:1], [","]) and not has(head, signs.LINKS)
        return is_open and bool(more) and bool(self.single_name(cut(part, signs.LINKS)[0]))

    def _is_a_range(self, rest: Items, body: Items) -> bool:
        """As the last part of x_t = ..., t = 1..T."""
        sides, links = split(cut(rest, SEPARATORS)[0], ["=", r"\in"])
        name = self.single_name(sides[0]) if len(links) == 1 and _is_whole(sides[1]) else ""
        return bool(name) and self.is_a_subscript(name, body)

    def _sorted(self, binders: Items, body: Items) -> tuple[Binding, list[Clause]]:
        """A name that runs over whole numbers gets a range. The other conditions are left over."""
        if has(binders, ["\\\\", r"\exists", r"\implies"]):
            raise Refusal("goes on after its quantifier. Put that at the end.", *binders)
        ranged: list[Item] = []
        event: list[Item] = []
        others: list[Clause] = []
        parts, marks = split(binders, _MARKS)
        for mark, part in zip(marks, parts[1:], strict=True):
            if others and others[-1].mark and not self._bounds_a_name(others[-1]):
                raise Refusal(_UNCLEAR_SCOPE, *others[-1].items)
            if mark.word != r"\forall" and self._is_on(part, ranged):
                event += [mark._replace(word=r"\land" if event else ":"), *part]
                continue
            for clause in clauses(part):
                if self._is_of_an_index(clause, body, ranged):
                    ranged += [Item(",", 0, 0)] * bool(ranged) + clause.with_commas
                    continue
                is_free = mark.word != r"\forall" and clause.mark in ("", r"\land")
                if not (is_free or self._bounds_a_name(clause)):
                    raise Refusal(_UNCLEAR_SCOPE, *clause.items)
                others.append(clause._replace(is_universal=mark.word == r"\forall"))
        binding = self.binding_of([*ranged, *event], (), body, False) if ranged else Binding()
        return binding, others

    def _bounds_a_name(self, clause: Clause) -> bool:
        subject = clause.sides[len(clause.links) > 1]
        is_of_a_number = len(subject) == 1 and subject[0].is_number and bool(clause.links)
        subject = clause.sides[1] if is_of_a_number else subject
        return has(subject, [".."]) or bool(self.single_name(subject))

    def _is_of_an_index(self, clause: Clause, body: Items, ranged: Items) -> bool:
        names = [*filter(None, map(self.single_name, (*clause.others, *clause.sides)))]
        is_ranged = clause.signs in (["="], [r"\in"]) and _is_whole(clause.sides[1])
        is_an_index = any(self.is_a_subscript(x, body) for x in names if x not in self.known.sizes)
        is_bounded = len(clause.links) != 1 or clause.signs == [r"\ne"] or bool(ranged)
        is_new = (is_ranged and bool(names)) or (is_an_index and is_bounded)
        return is_new or self._is_on(clause.items, ranged)

    def _is_on(self, items: Items, ranged: Items) -> bool:
        """Is it a condition on an index that already has its range?"""
        subjects = (x for own in clauses(ranged) for x in (*own.subjects, *own.sides[1:-1]))
        indices = set(map(self.single_name, subjects))
        return any(signs.LETTERS.get(x.word, x.word) in indices for x in flat(items))

    def _hypotheses(self, conditions: list[Clause], body: Items, key: str) -> list[Line]:
        """A claim is about every value anyway. A hypothesis or a probability is not."""
        is_a_definition = key == "let" and has(body, ["=", ":="])
        for clause in conditions:
            if is_a_definition and clause.is_universal and clause.signs in ([], [r"\in"]):
                continue
            if clause.is_universal and (key != "holds" or self.has_a_probability):
                fault = "runs over real numbers, which a hypothesis or a probability cannot."
                raise Refusal(f"{fault} Use a supremum, or finitely many.", *clause.items)
            if key != "holds":
                fault = "is a condition on a hypothesis. Give it a line of its own."
                raise Refusal(fault, *clause.items)
            if has(body, ["\\\\"]) and clause.links:
                raise Refusal("may be about one line or all. Put it in where.", *clause.items)
        kept = (clause for clause in conditions if clause.links and key == "holds")
        return [line for clause in kept for line in self.assumed(clause, "where")]

    def _said(self, body: Items, key: str) -> list[Line]:
        found = [*clauses(body)]
        if not found:
            raise Refusal("says nothing.")
        if key != "holds":
            return [line for clause in found for line in self.assumed(clause, key)]
        for clause in found[1:]:
            is_a_size = any(len(side) == 1 and side[0].word == "|" for side in clause.sides)
            is_simple = is_a_size or any(map(self.single_name, clause.sides))
            if clause.mark in (",", r"\quad") and is_simple:
                fault = r"may be a claim or a hypothesis. Put \text{and} or \forall before it."
                raise Refusal(fault, *clause.items)
        return [(key, self.comparison(clause)) for clause in found]


def _is_whole(members: Items) -> bool:
    group = members[0] if len(members) == 1 else Item("", 0, 0)
    is_in_brackets = group.word == "[" and not has(group.inside, [","])
    return is_in_brackets or has([*members, *group.inside], [".."])
