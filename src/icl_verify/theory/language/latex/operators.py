"""Reads sums, products, extrema and integrals, and settles where the body of each one ends."""

import re
from itertools import pairwise

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.arithmetic import Factor, product_of, starts_a_factor
from icl_verify.theory.language.latex.dots import with_a_sum_for_dots
from icl_verify.theory.language.latex.functions import brackets_at
from icl_verify.theory.language.latex.items import (
    APART,
    Item,
    Items,
    Queue,
    Refusal,
    cut,
    split,
)
from icl_verify.theory.language.latex.ranges import RangeReader
from icl_verify.theory.language.latex.reader import SUM, Plain, call, mentions

_OF_REALS = {"sup": True, "inf": True, "max": None, "min": None, "argmin": None, "argmax": None}
_BIG = re.compile(r"(sum|prod|mean|max|min|sup|inf|integral)\(.* for ")
_JUMPS = re.compile(r"\b(indicator|floor|ceil|sign|P)\(")


class OperatorReader(RangeReader):
    def formula(self, items: Items) -> Plain:
        """In sup_x f(x) - g(x), the last x would be read as a variable of its own."""
        outer, self.ended = self.ended, {}
        value = super().formula(with_a_sum_for_dots(items))
        for name, place in self.ended.items():
            if mentions(value.text, name):
                fault = f"ends at the next sign, but {name} stands beyond that. Add brackets."
                raise Refusal(fault, *place)
        self.ended = outer
        return value

    def primary(self, queue: Queue) -> Plain:
        item = queue.peek()
        if item.word == "arg" and queue.peek(1).word in ("min", "max"):
            queue.take()
            item = queue.take()._replace(word=f"arg{queue.taken[-1].word}", start=item.start)
            queue.put_back([item])
        if item.word == r"\int":
            return self._integral(queue)
        if item.word in signs.BIG_OPERATORS and not self.known.is_declared(item.word):
            if queue.peek(1).word in ("_", "^"):
                return self._over(queue)
            if group := brackets_at(Queue(queue.left[1:])):
                return self._of_a_list(queue, group)
            if item.word != "mean":
                raise Refusal("has no range. Put one under it, as in _{i=1}^{n}.", item)
        is_named = item.word == "project" and queue.peek(1).word == "("
        if is_named or (
            item.word == r"\Pi" and queue.peek(1).word == "_" and queue.peek(3).word == "("
        ):
            return self._projection(queue)
        return super().primary(queue)

    def _of_a_list(self, queue: Queue, group: Item) -> Plain:
        r"""As in \max\{a, b\}, or in \max\{x_i : i \in [n]\}."""
        name, _ = signs.BIG_OPERATORS[queue.take().word], queue.take()
        body, rest = cut(group.inside, [":", r"\mid", r"\forall"])
        if rest:
            binding = self.binding_of(rest[1:], (), body, _OF_REALS.get(name, False))
            inside, ranges = self.within(binding, lambda: self.formula(body), rest)
            value = Plain(f"{name}({inside.text}{ranges})")
        elif name == "argmin" and (function := self.single_name(body)):
            value = call(name, Plain(function))
        else:
            value = call(name, *(self.formula(part) for part in split(body, [","])[0]))
        return self.with_scripts(value, queue.scripts(), [group])

    def _over(self, queue: Queue) -> Plain:
        start, name = len(queue.taken), signs.BIG_OPERATORS[queue.take().word]
        below, above, _ = queue.scripts()
        place = queue.taken[start:]
        if not above and (least := self._minimiser(name, below, queue)):
            return least
        binding = self.binding_of(below, above, queue.left, _OF_REALS.get(name, False))
        factors, ranges = self.within(binding, lambda: self.factors(queue), place)
        whole = queue.taken[start:]
        # The x of w' x cannot stand outside, where the rest would be no number.
        depend = [mentions(x.text, *binding.names) or self._is_an_object(x) for _, x in factors]
        end = len(factors) - depend[::-1].index(True) if any(depend) else 1
        if factors[0][1].level == SUM:
            factors[0][1].require_clear()
        inside, outside = self._parted(name, factors, end, whole)
        if binding.is_open and (name not in ("sup", "inf") or _JUMPS.search(inside.text)):
            raise Refusal(r"leaves out an end of its range. Write \le or \ge.", *place)
        if queue.peek().word in ("+", "-"):
            self.ended |= {x: whole for x in binding.names if not self.is_bound(x)}
        value = Plain(f"{name}({inside.text}{ranges})")
        value = product_of([("", value), *outside])
        return value._replace(unclear=whole) if factors[end:] else value

    def _is_an_object(self, factor: Plain) -> bool:
        found = re.fullmatch(r"(\w+)(?:\[([^]]*)\])?('|\^.*)?", factor.text)
        if not found:
            return (
                factor.text.startswith("(")
                and "|" not in factor.text
                and self.has_objects(factor.text)
            )
        return len(self.axes(found[1])) > (found[2].count(",") + 1 if found[2] else 0)

    def _minimiser(self, name: str, below: Items, queue: Queue) -> Plain | None:
        """As in argmin_x f(x), for an unknown function."""
        point, function, group = self.single_name(below), queue.peek(), queue.peek(1)
        is_its_value = point and group.word == "(" and self.single_name(group.inside) == point
        if (
            name not in ("argmin", "min", "inf")
            or not is_its_value
            or starts_a_factor(queue.peek(2))
        ):
            return None
        word = self.single_name([function])
        if not self.known.is_function(word) or self.known.is_defined(word):
            return None
        queue.take()
        queue.take()
        return Plain(f"argmin({word})" if name == "argmin" else f"{word}(argmin({word}))")

    def _parted(
        self, name: str, factors: list[Factor], end: int, whole: Items
    ) -> tuple[Plain, list[Factor]]:
        """Factors after the last one with its index may be meant to stand outside it."""
        sign, first = factors[end] if factors[end:] else ("", Plain(""))
        is_linear = name in ("sum", "mean")
        if _BIG.match(first.text) or (sign == "*" and name != "prod" and not is_linear):
            return product_of(factors[:end]), factors[end:]
        if is_linear or not factors[end:]:
            return product_of(factors), []
        raise Refusal("has two readings. Put brackets around what it runs over.", *whole)

    def _integral(self, queue: Queue) -> Plain:
        start = len(queue.taken)
        queue.take()
        below, above, _ = queue.scripts()
        place = queue.taken[start:]
        if not (region := self.set_of(below).region if below and not above else ""):
            if not (below and above):
                raise Refusal(r"has no ends. Write it as in \int_a^b u \, du.", *place)
            region = f"[{self.formula(below).text}, {self.formula(above).text}]"
        _lower_a_differential(queue)
        body, inner = [], 0
        while not ((is_last := _is_at_a_differential(queue)) and not inner):
            if not queue:
                raise Refusal(r"has no differential. End it as in \, du.", *queue.taken[start:])
            inner += (queue.peek().word == r"\int") - is_last
            body.append(queue.take())
        queue.take()
        length = 3 if queue.peek(1).word == "_" else 1
        name = self.single_name([queue.take() for _ in range(length)])
        if not name or queue.peek().word in ("^", "(") or _has_a_differential(queue, name):
            raise Refusal(
                r"has a d with two readings. Write a product as d \, u.", *queue.taken[start:]
            )
        with self.binding({name: ()}):
            inside = self.formula(body).text if body else "1"
        return Plain(f"integral({inside} for {name} in {region})")

    def _projection(self, queue: Queue) -> Plain:
        head = queue.take()
        members, group = queue.scripts().below, queue.take()
        point, rest = cut(group.inside, [","])
        region = self.set_of(members or rest[1:]).region if bool(members) != bool(rest) else ""
        if not region:
            raise Refusal("needs a closed interval, a ball, a sphere or a simplex.", head, group)
        value = call("project", self.formula(point), Plain(region))
        return self.with_scripts(value, queue.scripts(), [group])


def _lower_a_differential(queue: Queue) -> None:
    r"""Makes \frac{dx}{x} into \frac{1}{x} dx."""
    top = queue.peek(1)
    if (
        queue.peek().word == r"\frac"
        and len(top.inside) == 2
        and _is_at_a_differential(Queue(top.inside))
    ):
        fraction, _, bottom = queue.take(), queue.take(), queue.take()
        one = top._replace(inside=(top.inside[0]._replace(word="1", font=""),))
        queue.put_back([fraction, one, bottom, *top.inside])


def _is_at_a_differential(queue: Queue) -> bool:
    after = queue.peek(1)
    is_a_name = after.is_letter or (after.is_word and after.word not in signs.OPERATORS.values())
    return (
        queue.peek().word == "d" and is_a_name and (after.gap != APART or queue.peek().font == "rm")
    )


def _has_a_differential(queue: Queue, name: str) -> bool:
    rest, _ = cut(queue.left, [r"\int"])
    return any(
        (x.word, signs.LETTERS.get(y.word, y.word)) == ("d", name) and y.gap != APART
        for x, y in pairwise(rest)
    )
