"""Reads chains of relations, and what lies in a set."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.items import Item, Items, Queue, Refusal, has, split
from icl_verify.theory.language.latex.names import starts_a_name
from icl_verify.theory.language.latex.sets import SetReader

SEPARATORS = (",", r"\land", *signs.BREAKS)
_DIRECTIONS = ({"<", r"\le", r"\preceq", r"\prec"}, {">", r"\ge", r"\succeq", r"\succ"})


class Clause(NamedTuple):
    """As in a, b > 0, where a is one of the `others`."""

    others: list[Items]
    sides: list[list[Item]]
    links: list[Item]
    mark: str  # the separator before it
    is_universal: bool = False  # it follows "for all"

    @property
    def subjects(self) -> list[Items]:
        return [*self.others, self.sides[0]]

    @property
    def items(self) -> list[Item]:
        rest = (
            x for link, side in zip(self.links, self.sides[1:], strict=True) for x in (link, *side)
        )
        return [*(x for part in self.subjects for x in part), *rest]

    @property
    def with_commas(self) -> list[Item]:
        heads = [x for part in self.others for x in (*part, part[-1]._replace(word=",", font=""))]
        return heads + self._replace(others=[]).items

    @property
    def signs(self) -> list[str]:
        return [link.word for link in self.links]


def require_no_shared_bounds(items: Items) -> None:
    """0 < a, b < 1 may bound each name on both sides, or each on one."""
    for part in split(items, SEPARATORS[1:])[0]:
        pieces, links = split(part, signs.LINKS)
        for left, piece, right in zip(links, pieces[1:], links[1:], strict=False):
            members, commas = split(piece, [","])
            is_one_way = any({left.word, right.word} <= own for own in _DIRECTIONS)
            if commas and is_one_way and all(map(_is_a_name, members)):
                fault = r"has two readings. Write a, b \in (0, 1), or put \text{and} for the comma."
                raise Refusal(fault, left, right)


def _is_a_name(items: Items) -> bool:
    queue = Queue(items)
    while queue.skip(*signs.ACCENTS):
        pass
    is_a_symbol = bool(queue) and (
        starts_a_name(first := queue.take()) or first.word in ("{", "|", r"\|")
    )
    queue.scripts()
    return is_a_symbol and not queue


def clauses(items: Items) -> Iterator[Clause]:
    """The last may have no relation."""
    require_no_shared_bounds(items)
    parts, marks = split(items, SEPARATORS)
    others: list[Items] = []
    before = ""
    for place, (part, mark) in enumerate(zip(parts, ["", *(x.word for x in marks)], strict=True)):
        before = before if others else mark
        sides, links = split(part, signs.LINKS)
        if part and (links or not any(parts[place + 1 :])):
            yield Clause(others, sides, links, before)
            others = []
        elif part:
            if marks[place].word in signs.BREAKS:
                raise Refusal("compares nothing. Put a sign where its line ends.", *part)
            others.append(part)


class RelationReader(SetReader):
    def comparison(self, clause: Clause) -> str:
        """In the plain language. It is empty if it only says that something is finite."""
        if not clause.links:
            raise Refusal(r"compares nothing. Write it as in $n \ge 1$.", *clause.items)
        if clause.signs in ([r"\in"], [r"\notin"]):
            return self._membership(clause)
        for link in clause.links:
            if link.word not in signs.RELATIONS:
                fault = r"cannot stand there. Put a law or a definition in let, or write \asymp."
                raise Refusal(fault, *clause.sides[0][-2:], link)
        if any(has(side, [r"\wedge", r"\vee"]) for side in clause.sides[1:-1]):
            raise Refusal(r"has two readings. Write \text{and}, or \min.", *clause.items)
        if not all(clause.sides):
            raise Refusal("has a relation with an empty side.", *clause.items)
        sides = [self.formula(side).text for side in clause.sides]
        links = clause.signs
        if len(links) > 1 and sides[-1] == "∞" and links[-1] == "<":
            sides, links = sides[:-1], links[:-1]
        if len(links) > 1 and sides[0] == "-∞" and links[0] == "<":
            sides, links = sides[1:], links[1:]
        text = sides[0] + "".join(
            f" {signs.RELATIONS[link]} {side}" for link, side in zip(links, sides[1:], strict=True)
        )
        others = [self.formula(part).text for part in clause.others]
        strict = _strictly_definite([*others, sides[0]], sides, links)
        return " and ".join([", ".join([*others, text]), *strict])

    def _membership(self, clause: Clause) -> str:
        conditions = (found := self.set_of(clause.sides[1])).conditions
        if not conditions or found.kind not in ("", "real"):
            raise Refusal("gives a type, which belongs in let or in where.", *clause.items)
        subjects = (self.formula(subject).text for subject in clause.subjects)
        text = " and ".join(x.replace("{}", subject) for subject in subjects for x in conditions)
        return text if clause.signs == [r"\in"] else f"not ({text})"


def _strictly_definite(
    firsts: Sequence[str], sides: Sequence[str], links: Sequence[str]
) -> Iterator[str]:
    for place, (link, (left, right)) in enumerate(zip(links, pairwise(sides), strict=True)):
        for own in ([left] if place else firsts) if link in (r"\prec", r"\succ") else ():
            large, small = (own, right) if link == r"\succ" else (right, own)
            yield f"lambda_min({large}{f' - ({small})' * (small != '0')}) > 0"
