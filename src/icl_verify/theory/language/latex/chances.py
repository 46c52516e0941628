"""Reads laws, events, indicators, and E, Var and P."""

import re

from icl_verify.theory.language.chance import LAWS
from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.arithmetic import (
    BRACKETS,
    Factor,
    product_of,
    starts_a_factor,
)
from icl_verify.theory.language.latex.functions import brackets_at
from icl_verify.theory.language.latex.items import (
    Item,
    Items,
    Queue,
    Refusal,
    Scripts,
    cut,
    has,
    spelling,
    split,
)
from icl_verify.theory.language.latex.known import Known
from icl_verify.theory.language.latex.operators import OperatorReader
from icl_verify.theory.language.latex.reader import ATOM, SUM, Plain
from icl_verify.theory.language.latex.relations import SEPARATORS, clauses, require_no_shared_bounds
from icl_verify.theory.language.latex.sets import Set

_SHORT_NAMES = {
    "normal": "n gaussian",
    "uniform": "u unif",
    "rademacher": "rad",
    "bernoulli": "ber bern",
    "binomial": "bin binom",
    "poisson": "poi pois",
    "exponential": "exp",
    "laplace": "lap",
    "categorical": "cat",
    "multinomial": "mult multi",
}
_LAWS = {name: name for name in LAWS}
_LAWS |= {short: name for name, shorts in _SHORT_NAMES.items() for short in shorts.split()}
_AVERAGE = re.compile(r"E\[|Var\[|P\(")


def _average_at(item: Item, known: Known) -> str:
    """The operator that it is, if any."""
    if item.word in ("Pr", "Var"):
        return "" if known.is_declared(item.word) else {"Pr": "P"}.get(item.word, item.word)
    if item.word not in ("E", "P") or item.font == "cal":
        return ""
    is_special = item.font == "bb" or (known.has_draws and not known.is_declared(item.word))
    return item.word * is_special


def _holds_an_event(items: Items) -> bool:
    is_bracketed = len(items) == 1 and items[0].word in (*BRACKETS, "{")
    return has(items, [*signs.LINKS, r"\neg", r"\land", r"\lor", "all", "any"]) or (
        is_bracketed and _holds_an_event(items[0].inside)
    )


class ChanceReader(OperatorReader):
    def primary(self, queue: Queue) -> Plain:
        self._join_letters(queue)
        item, rest = queue.peek(), Queue(queue.left[1:])
        word = _average_at(item, self.known)
        if word and not item.font:
            rest.scripts()
            word *= bool(brackets_at(rest)) or (
                word == "E" and not self.known.is_named(word) and starts_a_factor(rest.peek())
            )
        if word:
            return self._average(word, queue)
        if item.word in ("1", "I", "indicator") and (found := self._indicator(queue)):
            return found
        if item.word in ("0", "1") and item.font in ("bf", "bb"):
            return self._filled(queue)
        return super().primary(queue)

    def _filled(self, queue: Queue) -> Plain:
        item, (below, above, primes) = queue.take(), queue.scripts()
        sizes = [self.formula(x).text for x in split(below, [",", r"\cdot"])[0]] if below else []
        name = "ones" if item.word == "1" else "zeros"
        if not sizes and name == "zeros":
            value = Plain("0")
        else:
            value = Plain(f"{name}({', '.join(sizes or [self.size_for(item)])})")
        return self.with_scripts(value, Scripts((), above, primes), [item])

    def _indicator(self, queue: Queue) -> Plain | None:
        rest = Queue(queue.left[1:])
        event = rest.argument() if rest.skip("_") else [rest.take()] if brackets_at(rest) else []
        if not _holds_an_event(event):
            return None
        for _ in range(len(rest.taken) + 1):
            queue.take()
        inside = event[0].inside if len(event) == 1 else event
        return self.with_scripts(Plain(f"indicator({self.event(inside)})"), queue.scripts(), event)

    def _average(self, word: str, queue: Queue) -> Plain:
        start = len(queue.taken)
        queue.take()
        below, power, primes = queue.scripts()
        head = queue.taken[start:]
        if primes or (power and spelling(power) != "2"):
            raise Refusal("has a script that cannot be read. Put it after the brackets.", *head)
        over = self._averaged(below) if below else ""
        if not self.known.has_draws:
            self.doubt(r"has nothing random. Give a name a law in let, such as X ~ any.", *head)
        if not (group := brackets_at(queue)):
            if word != "E" or power:
                raise Refusal("needs brackets after it.", *head)
            return self._unbracketed(queue, over, start)
        queue.take()
        body, given = cut(group.inside, [r"\mid"])
        if given and not _holds_an_event(given[1:]):
            fault = (
                r"is no event. To hold the rest fixed, name what is averaged, as in \mathbb{E}_X."
            )
            raise Refusal(fault, *given)
        inside = Plain(self.event(body)) if word == "P" else self.formula(body)
        text = inside.text + over + (f" given {self.event(given[1:])}" if given else "")
        value = Plain(f"P({text})" if word == "P" else f"{word}[{text}]")
        after = queue.scripts()
        if word == "E" and not given:
            is_needed = inside.level == SUM or (group.word == "(" and inside.level < ATOM)
            goes_on = group.word == "(" and self._goes_on_at_random(queue)
            if (is_needed and after.above) or goes_on:
                fault = r"has two readings. Write \mathbb{E}[...] around all that is averaged."
                raise Refusal(fault, *queue.taken[start:])
        value = self.with_scripts(value, after, [group])
        return self.raised(value, power, head) if power else value

    def _goes_on_at_random(self, queue: Queue) -> bool:
        if not starts_a_factor(queue.peek()) or queue.peek().font == "prose":
            return False
        following = self.factor(Queue(queue.left)).text
        return not _AVERAGE.match(following) and self.has_draws(following)

    def _unbracketed(self, queue: Queue, over: str, start: int) -> Plain:
        """It takes the factors that follow it, up to a sign or to another average."""
        factors: list[Factor] = [("", self.factor(queue))]
        while starts_a_factor(queue.peek()) and not _average_at(queue.peek(), self.known):
            if queue.peek().font == "prose":
                break
            factors.append(("", self.factor(queue)))
        rest = Queue(queue.left)
        if rest.skip("/", r"\cdot") and self._goes_on_at_random(rest):
            fault = r"has two readings. Write \mathbb{E}[...] around all that is averaged."
            raise Refusal(fault, *queue.taken[start:], *queue.left[:2])
        if any(factor.level == SUM for _, factor in factors):
            factors = [(sign, factor.require_clear()) for sign, factor in factors]
        return Plain(f"E[{product_of(factors).text}{over}]")

    def _averaged(self, script: Items) -> str:
        """A law that is given under the E declares its names."""
        names = []
        for clause in clauses(script):
            if clause.signs not in ([], [r"\sim"]):
                raise Refusal("must name what is random, and at most its law.", *script)
            heads = [self.head_of(subject) for subject in clause.subjects]
            names += [head.partition("[")[0] for head in heads]
            law = clause.sides[-1]
            if (
                clause.links
                and self.known.is_drawn(names[-1])
                and (called := self.single_name(law))
            ):
                if self.notes.laws.setdefault(names[-1], called) != called:
                    raise Refusal("gives one name two laws. Rename one.", *script)
            elif clause.links:
                self.notes.added.append(("let", f"{', '.join(heads)} ~ {self.law(law)}"))
        return f" over {', '.join(names)}"

    def law(self, items: Items) -> str:
        queue = Queue(items)
        head, (below, above, _) = queue.take(), queue.scripts()
        group = queue.skip(*BRACKETS)
        name = _LAWS.get(head.word.lower(), "")
        parts = split(group.inside, [","])[0] if group else []
        if head.word == r"\chi" and spelling(above) == "2" and bool(below) != bool(group):
            name, parts, below, above = "chi2", parts or [[*below]], (), ()
        if head.word.lower() == "subg" and len(parts) == 1 and not (queue or below or above):
            return f"subgaussian({_root(self.formula(parts[0]))})"
        if not name or queue or below or above or not (parts or name in ("any", "rademacher")):
            fault = (
                r"is no known law. Use such as \mathcal{N}(0, 1), \mathrm{Ber}(p) or \mathrm{any}."
            )
            raise Refusal(fault, *items)
        if name in ("ball", "sphere"):
            return self.set_of(items).region
        if group and name in ("uniform", "any") and (len(parts) == 1 or group.word == r"\{"):
            members = self.set_of([group] if group.word == r"\{" else parts[0])
            return _uniform_on(members, items) if name == "uniform" else _any_on(members, items)
        return name + f"({', '.join(self.formula(x).text for x in parts)})" * bool(parts)

    def event(self, items: Items) -> str:
        if not items:
            raise Refusal("has an empty event.")
        if items[0].word in (r"\forall", r"\exists"):
            binders, body = cut(
                items[1:], [":", r"\if"] if has(items, [":", r"\if"]) else SEPARATORS
            )
            return self._quantified(
                "all" if items[0].word == r"\forall" else "any", body[1:], binders
            )
        body, binders = cut(items, [r"\forall"])
        if binders:
            return self._quantified("all", body, binders)
        groups, _ = split(items, [r"\lor"])
        if groups[1:] and has(items, [","]):
            raise Refusal(r"has two readings. Write \text{and}, and add brackets.", *items)
        return " or ".join(" and ".join(map(self._clause, self._conjuncts(x))) for x in groups)

    def _conjuncts(self, items: Items) -> list[Items]:
        require_no_shared_bounds(items)
        parts: list[Items] = [part for part in split(items, SEPARATORS)[0] if part]
        if not parts:
            raise Refusal("has an empty event.")
        return parts

    def _quantified(self, word: str, body: Items, binders: Items) -> str:
        binders = [x._replace(word=",") if x.word == r"\forall" else x for x in binders]
        binding = self.binding_of(binders, (), body, False)
        event, ranges = self.within(binding, lambda: self.event(body), binders)
        return f"{word}({event}{ranges})"

    def _clause(self, items: Items) -> str:
        first, *rest = items
        if first.word == r"\neg" and rest:
            inner = self._clause(rest)
            return f"not {inner}" if rest[0].closing and not rest[1:] else f"not ({inner})"
        if first.word in ("all", "any") and len(rest) == 1 and has(rest[0].inside, [r"\forall"]):
            return self._quantified(first.word, *cut(rest[0].inside, [r"\forall"]))
        if not rest and _holds_an_event(items):
            return f"({self.event(first.inside)})"
        return self.comparison(next(clauses(items)))


def _root(variance: Plain) -> str:
    square = re.fullmatch(r"(\w+)\^2", variance.text)
    return square[1] if square else f"sqrt({variance.text})"


def _uniform_on(members: Set, items: Items) -> str:
    if "{} != 0" in members.conditions:
        return "rademacher"
    if members.whole == ("0", "1"):
        return "bernoulli(1/2)"
    if members.region.startswith("["):
        return f"uniform({members.region[1:-1]})"
    if not members.region.startswith(("ball", "sphere")):
        raise Refusal(
            "is no known law. It may be uniform on an interval, a ball or a sphere.", *items
        )
    return members.region


def _any_on(members: Set, items: Items) -> str:
    if not members.region:
        raise Refusal("is no known law. It may lie in an interval, a ball or a simplex.", *items)
    return f"any({members.region.removeprefix('[').removesuffix(']')})"
