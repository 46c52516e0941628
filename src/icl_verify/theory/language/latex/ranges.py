"""Reads what stands under a sum or after a quantifier: which names it binds, and to what."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.items import Item, Items, Refusal, cut, has, spelling, words
from icl_verify.theory.language.latex.known import Axes, Extent
from icl_verify.theory.language.latex.reader import mentions
from icl_verify.theory.language.latex.relations import Clause, RelationReader, clauses
from icl_verify.theory.language.latex.sets import rank_of
from icl_verify.theory.letters import spelled

_Body = TypeVar("_Body")
_COUNTERS = "ijklmn"
_BALLS = {"": "", "2": "", "1": ", 1", r"\infty": ", inf"}


@dataclass
class Binding:
    """The names that run over whole numbers or over a region, and the conditions on them.

    whole  each name's ends. They are None where only what it indexes can tell them.
    """

    whole: dict[str, Extent] = field(default_factory=dict)
    regions: dict[str, str] = field(default_factory=dict)
    conditions: list[Clause] = field(default_factory=list)
    event: Items = ()  # a further condition, which may have "or" and "not"
    is_open: bool = False  # a region stands for the same one without its ends

    @property
    def names(self) -> dict[str, Axes]:
        ranks = dict.fromkeys(self.whole, 0) | {x: rank_of(y) for x, y in self.regions.items()}
        return {name: (None,) * rank for name, rank in ranks.items()}


def with_pairs_apart(items: Items) -> Items:
    """Between two indices, 1 ≤ i, j ≤ n has one reading."""
    for at in range(1, len(items) - 5):
        first, one, comma, other, second = items[at : at + 5]
        are_indices = all(x.is_latin and x.word in _COUNTERS for x in (one, other))
        if are_indices and words([first, comma, second]) == [r"\le", ",", r"\le"]:
            low = cut(items[:at][::-1], signs.JOINS)[0][::-1]
            high = cut(items[at + 5 :], signs.JOINS)[0]
            return [*items[: at + 2], second, *high, comma, *low, first, *items[at + 3 :]]
    return items


class RangeReader(RelationReader):
    def event(self, items: Items) -> str:
        raise NotImplementedError

    def binding_of(self, below: Items, above: Items, body: Items, of_reals: bool | None) -> Binding:
        """`of_reals` says how a ≤ x ≤ b is read, unless x is a subscript. None leaves it open."""
        found, top = Binding(), above
        head, tail = cut(with_pairs_apart(below), [":", r"\mid", r"\if"])
        if of_reals is not False and (ball := self._ball([*clauses(head), *clauses(tail[1:])])):
            return Binding(regions=dict([ball]))
        found.event = tail[1:]
        for clause in clauses(head):
            with self.binding(found.names):
                names = [self.single_name(subject) for subject in clause.subjects]
                is_new = all(names) and not any(name in found.names for name in names)
                if is_new and top and clause.signs == ["="]:
                    ends = self.formula(clause.sides[1]).text, self.formula(top).text
                    found.whole, top = found.whole | dict.fromkeys(names, ends), ()
                elif is_new and not clause.links:
                    found.whole |= dict.fromkeys(names)
                elif is_new and (clause.signs == [r"\in"] or has(clause.sides[-1], [".."])):
                    self._bind_to_a_set(found, names, clause)
                elif not self._bind_between(found, clause, body, of_reals):
                    found.conditions.append(clause)
        if top or not found.names:
            raise Refusal(r"is no range. Write it as in \sum_{i=1}^{n}.", *below, *above)
        return found

    def _bind_to_a_set(self, found: Binding, names: list[str], clause: Clause) -> None:
        if clause.signs not in (["="], [r"\in"]):
            raise Refusal(r"is no range. Write i = 1, \dots, n.", *clause.items)
        members = self.set_of(clause.sides[1])
        if members.whole:
            found.whole |= dict.fromkeys(names, members.whole)
        elif members.region:
            found.regions |= dict.fromkeys(names, members.region)
        else:
            fault = (
                r"cannot be run over. Use [n], [a, b], a simplex, or a ball such as \|w\| \le B."
            )
            raise Refusal(fault, *clause.items)

    def _ball(self, own: Sequence[Clause]) -> tuple[str, str] | None:
        """Such as w ∈ R^d : ‖w‖ ≤ B."""
        if not own or own[2:] or own[-1].signs not in ([r"\le"], ["="]):
            return None
        *typed, bound = own
        (norm, *script), radius = bound.sides[0] or [Item("", 0, 0)], bound.sides[1]
        if norm.word != r"\|" or not (name := self.single_name(norm.inside)):
            return None
        heads = [*bound.others, *(x for clause in typed for x in clause.subjects)]
        if any(self.single_name(head) != name for head in heads):
            return None
        kind = self.set_of(typed[0].sides[1]) if typed and typed[0].signs == [r"\in"] else None
        sizes = re.fullmatch(r"(?:vector|matrix)\((.*)\)", kind.kind) if kind else None
        order = spelling(script).removeprefix("_")
        is_a_matrix = bool(kind and kind.kind.startswith("matrix"))
        if (kind and (kind.conditions or not sizes)) or (typed and typed[0].links and not kind):
            return None
        if order not in (["F"] if is_a_matrix else _BALLS):
            return None
        size, end = sizes[1] if sizes else self.size_for(norm), _BALLS.get(order, ", fro")
        if bound.signs == ["="]:
            return None if end else (name, f"sphere({size}, {self.formula(radius).text})")
        return name, f"ball({size}, {self.formula(radius).text}{end})"

    def _bind_between(
        self, found: Binding, clause: Clause, body: Items, of_reals: bool | None
    ) -> bool:
        """As in 1 ≤ i < j ≤ n, i ≠ j or x > 0. Is the clause then said in full?"""
        names = [self.single_name(side) for side in clause.sides]
        if clause.others or not set(clause.signs) <= signs.RELATIONS.keys():
            return False
        if len(names) > 2:
            inner = [x for x in names[1:-1] if x and x not in found.names]
            if len(inner) < len(names) - 2 or not set(clause.signs) <= {"<", r"\le"}:
                return False
            low, high = (self.formula(clause.sides[end]).text for end in (0, -1))
            if self._are_real(inner, body, of_reals, clause):
                found.regions[inner[0]], found.is_open = f"[{low}, {high}]", "<" in clause.signs
                return True
            low += " + 1" * (clause.signs[0] == "<")
            high += " - 1" * (clause.signs[-1] == "<")
            found.whole |= dict.fromkeys(inner, (low, high))
            if inner[1:]:
                found.conditions.append(Clause([], clause.sides[1:-1], clause.links[1:-1], ""))
            return True
        taken = {*self.scope, *self.loose, *map(spelled, found.names), *self.known.sizes}
        new = [x for x in names if x and spelled(x) not in taken and self.is_a_subscript(x, body)]
        found.whole |= dict.fromkeys(new)
        if (
            new
            or found.names
            or not (names[0] and of_reals)
            or clause.signs[0] not in ("<", ">", r"\le", r"\ge")
        ):
            return False
        end, is_below = self.formula(clause.sides[1]).text, clause.signs[0] in (">", r"\ge")
        found.regions[names[0]] = f"[{end}, ∞]" if is_below else f"[-∞, {end}]"
        found.is_open = clause.signs[0] in "<>"
        self._are_real(names[:1], body, of_reals, clause, is_needed=True)
        return True

    def _are_real(
        self,
        names: list[str],
        body: Items,
        of_reals: bool | None,
        clause: Clause,
        is_needed: bool = False,
    ) -> bool:
        is_whole = bool(names[1:]) or names[0] in _COUNTERS or self.is_a_subscript(names[0], body)
        if (of_reals is None and not is_whole and names[0] in "rst") or (is_needed and is_whole):
            fault = (
                r"may run over whole numbers or real ones. Write t = 1, \dots, T or t \in [a, b]."
            )
            raise Refusal(fault, *clause.items)
        return of_reals is not False and not is_whole

    def within(
        self, binding: Binding, read: Callable[[], _Body], place: Items
    ) -> tuple[_Body, str]:
        """What `read` gives with those names bound, and the ranges that follow it."""
        since, texts = len(self.uses), []
        with self.binding(binding.names):
            body = read()
            conditions = [self.comparison(clause) for clause in binding.conditions]
            if binding.event:
                event = self.event(binding.event)
                conditions.append(f"({event})" if conditions and " or " in event else event)
        for name, ends in binding.whole.items():
            if ends:
                self.note_sequences(name, ends, since)
            elif not (ends := self.extent_of(name, since)):
                self.doubt(rf"does not say where {name} ends. Write {name} = 1, \dots, n.", *place)
            texts.append(" for {} in {}..{}".format(name, *(ends or ("1", "1"))))
        texts += (f" for {name} in {region}" for name, region in binding.regions.items())
        self.uses[since:] = [
            x for x in self.uses[since:] if not mentions(x.subscript, *binding.names)
        ]
        return body, "".join(texts) + f" if {' and '.join(conditions)}" * bool(conditions)

    def note_sequences(self, index: str, ends: Extent, since: int) -> None:
        for use in self.uses[since:]:
            is_a_part = ends and mentions(" + ".join(ends), *self.scope)
            if (
                use.owner in self.notes.sequences
                and mentions(use.subscript, index)
                and not is_a_part
            ):
                self.notes.sequences[use.owner].add(ends if use.subscript == index else None)
