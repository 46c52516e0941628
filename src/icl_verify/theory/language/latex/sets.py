"""Reads a set: as a type, as conditions on its members, or as what a supremum runs over."""

import re
from typing import NamedTuple

from icl_verify.theory.language.latex.functions import FunctionReader
from icl_verify.theory.language.latex.items import Item, Items, Queue, Refusal, has, spelling, split
from icl_verify.theory.language.latex.reader import SUM
from icl_verify.theory.language.vocabulary import KINDS, SETS

_SIGNS = dict.fromkeys(("++", ">0"), "> 0") | {r"\ge0": ">= 0", "<0": "< 0", r"\le0": "<= 0"}
_KINDS_BY_NAME = {kind: kind for kind in KINDS} | {"Sym": "symmetric", "O": "orthogonal"}


class Set(NamedTuple):
    """Each field is in the plain language, and is empty where the set has no such form.

    conditions  on a member, which {} stands for
    whole       the ends of a range of whole numbers
    """

    kind: str = ""
    conditions: tuple[str, ...] = ()
    region: str = ""
    whole: tuple[str, str] | None = None


def whole_range(low: str, high: str) -> Set:
    return Set("integer", (f"{low} <= {{}} <= {high}",), whole=(low, high))


class SetReader(FunctionReader):
    def set_of(self, items: Items) -> Set:
        queue = Queue(items)
        if has(items, [".."]):
            return whole_range(*self.ends(items))
        if spelling(items[-2:]) == r"\setminus\{0\}" and items[2:]:
            whole = self.set_of(items[:-2])
            nonzero = "norm({}) > 0" if "(" in whole.kind else "{} != 0"
            return Set(whole.kind, (*whole.conditions, nonzero))
        head = queue.take()
        below, above, primes = queue.scripts()
        group = queue.skip("(")
        found = None
        if queue or primes:
            pass
        elif head.closing and not (below or group):
            found = self._in_brackets(head, above)
        elif head.font in ("bb", "bf") and head.word in "RZN" and not group:
            found = self._of_numbers(items, below, above)
        elif head.word == "S" and not group:
            found = self._spheres_and_matrices(head, below, above)
        elif head.word == r"\Delta" and sum(map(bool, (below, above, group))) == 1:
            found = self._simplex(below or above or (group.inside if group else ()), bool(above))
        elif group and not (below or above):
            found = self._by_name(head.word, group)
        if found is None:
            fault = (
                r"is no known set. Use such as [0, 1], [n], \mathbb{R}^d or \operatorname{psd}(d)."
            )
            raise Refusal(fault, *items)
        return found

    def ends(self, items: Items) -> tuple[str, str]:
        low, *others = split(items, [".."])[0]
        if len(others) != 1:
            raise Refusal(r"is no range. Write 1, \dots, n.", *items)
        return self.formula(low).text, self.formula(others[0]).text

    def _sizes(self, script: Items) -> list[str]:
        return [self.formula(part).text for part in split(script, [r"\cdot"])[0]]

    def _in_brackets(self, group: Item, power: Items) -> Set | None:
        parts, _ = split(group.inside, [","])
        if group.word == r"\{" and not power:
            if has(group.inside, [".."]) and not parts[1:]:
                return whole_range(*self.ends(group.inside))
            if spelling(group.inside) == "0,1":
                return whole_range("0", "1")
            if spelling(group.inside).replace("+", "") in (r"\pm1", "-1,1", "1,-1"):
                return Set("integer", ("-1 <= {} <= 1", "{} != 0"))
        if group.word + group.closing == "[]" and len(parts) == 1 and not power:
            return whole_range("1", self.formula(group.inside).text)
        if group.word not in "([" or len(parts) != 2:
            return None
        ends = ", ".join(self.formula(part).text for part in parts)
        inside = (f"{{}} in {group.word}{ends}{group.closing}",)
        if power:
            return Set(f"vector({self.formula(power).text})", inside)
        is_closed = all(
            bracket in "[]" or "∞" in end
            for bracket, end in zip(group.word + group.closing, ends.split(", ", 1), strict=True)
        )
        return Set("", inside, f"[{ends}]" * is_closed)

    def _of_numbers(self, items: Items, below: Items, above: Items) -> Set | None:
        letter = items[0].word
        if letter != "N" and "+" in (spelling(below), spelling(above)):
            raise Refusal(r"may or may not have 0. Write _{>0} or _{\ge 0}.", *items)
        if spelling(above) in {*_SIGNS, "+"} and not below:
            below, above = above, ()
        if letter == "N" and not above and spelling(below) in ("", "+", ">0", "0"):
            return Set("integer", ("{} >= 0" if spelling(below) == "0" else "{} >= 1",))
        if (below and spelling(below) not in _SIGNS) or (above and letter != "R"):
            return None
        conditions = (f"{{}} {_SIGNS[spelling(below)]}",) if below else ()
        sizes = self._sizes(above) if above else []
        if sizes[2:] or (sizes[1:] and below):
            return None
        kind = ("integer" if letter == "Z" else "real", "vector({})", "matrix({}, {})")[len(sizes)]
        region = "[-∞, ∞]" * (kind == "real" and not below)
        return Set(kind.format(*sizes), conditions, region)

    def _spheres_and_matrices(self, head: Item, below: Items, above: Items) -> Set | None:
        if head.font == "frak" and below and not above:
            return Set(f"permutation({self.formula(below).text})")
        if spelling(above) in ("+", "++"):
            below, above = above, below
        if above and spelling(below) in ("+", "++"):
            return Set(f"{'psd' if spelling(below) == '+' else 'pd'}({self.formula(above).text})")
        if (size := self._one_more_than(above)) and not below:
            return Set(f"vector({size})", ("norm({}) == 1",), f"sphere({size})")
        return None

    def _one_more_than(self, script: Items) -> str:
        return (
            self.formula(script[:-2]).text if spelling(script[-2:]) == "-1" and script[2:] else ""
        )

    def _simplex(self, script: Items, is_raised: bool) -> Set | None:
        """Δ^k has k entries in some papers, and k + 1 in others."""
        script = script[0].inside if len(script) == 1 and script[0].word == "[" else script
        size = self._one_more_than(script) or ("" if is_raised else self.formula(script).text)
        return Set(f"simplex({size})", region=f"simplex({size})") if size else None

    def _by_name(self, name: str, group: Item) -> Set | None:
        if name not in (*SETS, *_KINDS_BY_NAME):
            return None
        parts = [self.formula(part).at(SUM) for part in split(group.inside, [","])[0]]
        if name == "ball" and parts[3:] and parts[-1] == "F":
            parts[-1] = "fro"
        text = f"{_KINDS_BY_NAME.get(name, name)}({', '.join(parts)})"
        if name == "ball" and len(parts) < 4:
            order = "".join(f", {x}" for x in parts[2:])
            bound = f"norm({{}}{order}) <= {(parts[1:] or ['1'])[0]}"
            return Set(f"vector({parts[0]})", (bound,), text)
        if name == "sphere":
            return Set(f"vector({parts[0]})", (f"norm({{}}) == {(parts[1:] or ['1'])[0]}",), text)
        return Set(text * (name != "ball"), region=text * (name in SETS))


def rank_of(region: str) -> int:
    return 0 if region.startswith("[") else 1 + bool(re.search(r"fro\)$", region))
