"""Reads sums, products, powers, fractions and brackets."""

import re
from itertools import takewhile

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.items import (
    APART,
    GLUED,
    Item,
    Items,
    Queue,
    Refusal,
    Scripts,
    has,
    spelling,
    split,
)
from icl_verify.theory.language.latex.known import free_names
from icl_verify.theory.language.latex.names import (
    NameReader,
    bracketed_index,
    label_of,
    starts_a_name,
)
from icl_verify.theory.language.latex.reader import ATOM, POWER, PRODUCT, SUM, Plain, Use, call
from icl_verify.theory.language.tokens import require_shallow

BRACKETS = ("(", "[", r"\{")
_LOOSEST = {r"\vee": "max", r"\wedge": "min", r"\bmod": "mod"}
_ENCLOSING = {r"\lfloor": "floor", r"\lceil": "ceil"}
_NORMS = dict.fromkeys(("F", "Fro", "fro", "HS"), "fro") | {"inf": "inf"}
_NORMS |= dict.fromkeys(("op", "sp", "spec"), "2") | dict.fromkeys(("star", "nuc", "tr"), "nuc")
_NO_FACTOR = {"", *signs.ARITHMETIC, *signs.LINKS, *signs.JOINS}
_TWO_READINGS = "has two readings. Add brackets."

Factor = tuple[str, Plain]  # with the sign before it, which is empty in a b


def product_of(factors: list[Factor]) -> Plain:
    if not factors[1:]:
        return factors[0][1]
    text = factors[0][1].at(PRODUCT)
    for sign, factor in factors[1:]:
        is_a_quotient = factor.level == PRODUCT and (sign == "/" or "/" in factor.text)
        text += (sign or "*") + factor.at(POWER if sign == "/" or is_a_quotient else PRODUCT)
    return Plain(text, PRODUCT)


def starts_a_factor(item: Item) -> bool:
    return item.word not in _NO_FACTOR


class ArithmeticReader(NameReader):
    _depth = 0

    def formula(self, items: Items) -> Plain:
        if not items:
            raise Refusal("has an empty part. Check its signs and commas.")
        if has(items, [".."]) and not has(items, ["+", "-"]):
            return self.whole_sequence(items)
        parts, marks = split(items, [r"\over", r"\choose"])
        if not marks:
            parts, marks = split(items, _LOOSEST)
        if not marks:
            return self._sum(Queue(items))
        sides, kinds = list(map(self.formula, parts)), {mark.word for mark in marks}
        if len(kinds) > 1 or (marks[1:] and not kinds <= {r"\vee", r"\wedge"}):
            raise Refusal(_TWO_READINGS, *items)
        if kinds == {r"\over"}:
            return Plain(f"{sides[0].at(PRODUCT)}/{sides[1].at(POWER)}", PRODUCT)
        if kinds == {r"\choose"}:
            return call("binomial", *sides)
        if any(has(part, ["+", "-"]) for part in parts):
            raise Refusal(_TWO_READINGS, *items)
        return call(_LOOSEST[kinds.pop()], *sides)

    def _sum(self, queue: Queue) -> Plain:
        terms: list[tuple[str, Plain]] = []
        while queue:
            sign = queue.skip("+", "-")
            if terms and not sign:
                raise self.unexpected(queue)
            term = self._product(queue)
            if sign and sign.word == "-" and term.level == SUM:
                term.require_clear()
            terms.append((sign.word if sign else "", term))
        if not terms[0][0] and not terms[1:]:
            return terms[0][1]
        text = " ".join(f"{sign} {term.at(PRODUCT)}" for sign, term in terms).strip()
        return Plain(re.sub(r"^([-+]) ", r"\1", text), SUM)

    def unexpected(self, queue: Queue) -> Refusal:
        item = queue.peek()
        fault = "cannot be read there. Check its signs and brackets."
        if item.font == "prose":
            return Refusal("is a part of a sentence. Remove it, or say it in a formula.", item)
        if item.word in (r"\dots", ".."):
            fault = r"leaves terms out. Write them with \sum, \prod or a range."
        elif item.word in signs.BREAKS:
            fault = "has a gap between two formulas. Put a sign there."
        elif item.word == r"\pm":
            fault = "has two readings. Give each sign its own relation."
        return Refusal(fault, *queue.taken[-1:], *queue.left[:2])

    def _product(self, queue: Queue) -> Plain:
        factors = self.factors(queue)
        is_a_dot = [sign for sign, _ in factors] == ["", "*"]
        if is_a_dot and all(len(self.axes(x.text)) == 1 for _, x in factors):
            return call("dot", *(x for _, x in factors))
        return product_of(factors)

    def factors(self, queue: Queue) -> list[Factor]:
        """Those of one term."""
        starts, found = [len(queue.taken)], [("", self.factor(queue))]
        while (mark := queue.skip("/", r"\cdot")) or starts_a_factor(queue.peek()):
            starts.append(len(queue.taken))
            if not mark:
                self._require_a_product(queue, found[-1][0], queue.taken[starts[-2] :])
            sign = "" if not mark else "/" if mark.word == "/" else "*"
            is_negative = bool(mark and queue.skip("-"))
            factor = self.factor(queue)
            if sign == "/" or factor.level == SUM:
                factor.require_clear()
            if found[-1][1].level == SUM:
                found[-1][1].require_clear()
            found.append((sign, Plain(f"-{factor.at(POWER)}", SUM) if is_negative else factor))
        return found

    def _require_a_product(self, queue: Queue, sign: str, left: Items) -> None:
        right, after = queue.peek(), queue.peek(1)
        if right.font == "prose":
            return
        if sign == "/":
            fault = r"has two readings. Write \frac{a}{b c}, or \frac{a}{b} c."
            raise Refusal(fault, *queue.taken[-len(left) - 1 :], right)
        is_digits = len(left) == 1 and left[0].is_number and not left[0].font
        if right.is_number and not right.font and after.word != "^":
            is_a_label = len(left) == 1 and left[0].is_letter and right.gap != APART
            if is_a_label or (left[-1].is_number and right.start == left[-1].end and len(left) < 3):
                raise Refusal(r"has two readings. Add a \cdot, or a subscript.", *left, right)
        if is_digits and right.is_number and not right.font:
            raise Refusal(r"has two readings. Join the digits, or add a \cdot.", *left, right)
        if is_digits and right.word == r"\frac":
            fraction = Queue(queue.left[1:])
            if all(spelling(fraction.argument()).isdigit() for _ in "ab"):
                raise Refusal(
                    r"may be a sum or a product. Add a + or a \cdot.", *left, right, after
                )
        digits = queue.peek(2) if after.word in ("+", "-") else after
        is_glued = right.gap == after.gap == digits.gap == GLUED
        if is_digits and right.word in ("e", "E") and is_glued and digits.is_number:
            raise Refusal(r"has two readings. Write it with 10^{...}.", *left, digits)

    def factor(self, queue: Queue) -> Plain:
        self._depth += 1
        require_shallow(self._depth)
        if not queue:
            queue.take()
        value = self.primary(queue)
        if mark := queue.skip("!"):
            if queue.peek().word in ("!", "^") or value.level < ATOM:
                raise Refusal(_TWO_READINGS, *queue.taken[-3:], mark, queue.peek())
            value = call("factorial", value.require_clear())
        self._depth -= 1
        return value

    def primary(self, queue: Queue) -> Plain:
        """With its scripts."""
        item = queue.peek()
        if item.word == "{" and _is_one_symbol(item.inside):
            queue.put_back(queue.take().inside)
            return self.primary(queue)
        if starts_a_name(item):
            return self.named(queue)
        if item.word == r"\|":
            return self._norm(queue)
        start = len(queue.taken)
        if item.is_number:
            value = Plain(queue.take().word)
        elif item.word == r"\infty":
            queue.take()
            value = Plain("∞")
        elif item.closing:
            value = self._enclosed(queue.take())
        elif item.word in (r"\frac", r"\binom", r"\sqrt", r"\underbrace"):
            value = self._macro(queue)
        else:
            raise self.unexpected(queue)
        return self.with_scripts(value, queue.scripts(), queue.taken[start:])

    def named(self, queue: Queue) -> Plain:
        raise NotImplementedError

    def _macro(self, queue: Queue) -> Plain:
        macro = queue.take()
        degree = queue.skip("[") if macro.word == r"\sqrt" else None
        first = queue.argument()
        if macro.word == r"\sqrt":
            inside = self.formula(first)
            if not degree:
                return call("sqrt", inside)
            return Plain(f"({inside.at(ATOM)}^(1/{self.formula(degree.inside).at(POWER)}))")
        if macro.word == r"\underbrace":
            if queue.skip("_", "^"):
                queue.argument()  # a caption
            value = self.formula(first)
            return value._replace(unclear=queue.taken[-4:]) if value.level == SUM else value
        second = queue.argument()
        if macro.word == r"\binom":
            return call("binomial", self.formula(first), self.formula(second))
        if _is_a_differential(first, 0) and _is_a_differential(second, 1):
            raise Refusal(
                r"may be a derivative. Write \nabla f(x), or d \, x.", macro, queue.taken[-1]
            )
        text = f"{self.formula(first).at(PRODUCT)}/{self.formula(second).at(POWER)}"
        if queue.peek().word in ("^", "_"):
            raise Refusal(_TWO_READINGS, macro, queue.peek(1))
        return Plain(text, PRODUCT)

    def _enclosed(self, group: Item) -> Plain:
        parts, commas = split(group.inside, [","])
        if group.word == r"\begin":
            return self._matrix(group)
        if group.word == r"\{" and has(group.inside, [":", r"\mid"]):
            raise Refusal("is a set. Put what defines it under a sum or a supremum.", group)
        if group.word == r"\langle":
            if len(parts) != 2:
                raise Refusal("is no inner product. It takes two vectors.", group)
            return call("dot", *map(self.formula, parts))
        if group.word + group.closing in ("(]", "[)") or not all(parts):
            raise Refusal("has brackets that do not match, or an empty part.", group)
        if commas and group.word == "[":
            return Plain(f"[{', '.join(self.formula(part).text for part in parts)}]")
        if commas:
            raise Refusal("is a list where a number should be. Use a pmatrix for a vector.", group)
        value = self.formula(group.inside)
        if group.word == "|":
            if len(group.inside) <= 3 and group.inside[0].font == "cal":
                raise Refusal("is the size of a set. Give that size a name.", group)
            # The plain bars refuse a vector or a matrix, and abs does not.
            is_safe = "|" in value.text or not self.has_objects(value.text)
            return call("abs", value) if is_safe else Plain(f"(|{value.text}|)")
        if group.word in _ENCLOSING:
            return call(_ENCLOSING[group.word], value)
        if group.word != "{":
            return Plain(value.at(ATOM))
        is_a_fraction = has(group.inside, [r"\over"]) or group.inside[0].word == r"\frac"
        return (
            value._replace(unclear=[group]) if value.level < POWER and not is_a_fraction else value
        )

    def _matrix(self, group: Item) -> Plain:
        rows = [split(row, ["&"])[0] for row in split(group.inside, ["\\\\"])[0] if row]
        cells = [[self.formula(cell).text for cell in row] for row in rows]
        if not cells or any(self.axes(cell.rstrip("'")) for row in cells for cell in row):
            raise Refusal("has blocks, or nothing. Its entries have to be numbers.", group)
        if len(cells) == 1 or all(len(row) == 1 for row in cells):
            entries = ", ".join(cell for row in cells for cell in row)
            return Plain(f"[{entries}]" + "'" * (len(cells[0]) > 1))
        return Plain("[[{}]]".format("], [".join(map(", ".join, cells))))

    def _norm(self, queue: Queue) -> Plain:
        group = queue.take()
        inside, (below, above, primes) = self.formula(group.inside), queue.scripts()
        names = free_names(inside.text)
        is_typed = any(self.is_bound(x) or self.known.is_declared(x) for x in names)
        if names and not is_typed:
            fix = r"Say what they are in let, as in $x \in \mathbb{R}^d$."
            self.doubt(f"is a norm of names that would be single numbers. {fix}", group)
        if below and self.has_draws(inside.text) and not self.has_objects(inside.text):
            self.doubt(r"may be a moment. Write it with \mathbb{E}.", group, *below)
        value = self._norm_of_order(inside, below) if below else call("norm", inside)
        if value.text.startswith("sqrt") and spelling(above) == "2":
            value, above = Plain(value.text.removeprefix("sqrt")), ()
        return self.with_scripts(value, Scripts((), above, primes), [group, *above])

    def _norm_of_order(self, inside: Plain, script: Items) -> Plain:
        if script[0].word == r"\ell" and len(script) == 3 and script[1].word in ("_", "^"):
            script = script[2:]
        label = label_of(script)
        if label in _NORMS and not self.known.is_declared(label):
            return call("norm", inside, Plain(_NORMS[label]))
        if has(script, [","]):
            raise Refusal("is the order of a mixed norm. Write that out with sums.", *script)
        order = self.formula(script)
        if self.has_objects(order.text):
            return Plain(f"sqrt({inside.at(ATOM)}'*{order.at(POWER)}*{inside.at(ATOM)})")
        if not all(x in "pqr" or self.known.is_declared(x) for x in free_names(order.text)):
            self.doubt("is no known order of a norm. If it is a number, declare it.", *script)
        return call("norm", inside, order)

    def with_scripts(self, value: Plain, scripts: Scripts, place: Items) -> Plain:
        below, above, primes = scripts
        if below or above or primes:
            value.require_clear()
        if below and place[0].word in ("(", "[", "{", r"\begin"):
            if spelling(below) == "+":
                value = call("relu", value)
            else:
                indices = [x.text for x in self.indices(below)]
                axes = self.axes(value.text.strip("()"))
                self.uses += (Use(x, axis, "") for x, axis in zip(indices, axes, strict=False))
                value = Plain(f"({value.text})[{', '.join(indices)}]")
        elif below:
            raise Refusal("has a subscript on what is no name. Remove it.", *place)
        if primes:
            value = Plain(value.at(ATOM) + "'" * primes)
        return self.raised(value, above, place) if above else value

    def raised(self, base: Plain, above: Items, place: Items) -> Plain:
        mark = spelling(above)
        is_upright = above[-1].font == "rm"
        if mark == r"\top" or (mark == "T" and is_upright):
            return Plain(f"{base.at(ATOM)}'")
        if mark == r"-\top" or (mark == "-T" and is_upright):
            return Plain(f"inv({base.text})'")
        if mark == "-T" and self.axes(base.text.strip("()")):
            self.doubt(r"has two readings. Write ^{-\top}, or ^{-1 \cdot T}.", *place)
        is_latin = re.fullmatch(r"\(?([A-Za-z]\b[-+* ]*)+\)?", base.text) and base.text != "e"
        if mark == "T" and is_latin and not (self.has_objects(base.text) or self.known.has_a_t):
            fault = "may be a transpose. Declare the vectors and matrices in let, or else T."
            self.doubt(fault, *place)
        if mark in ("+", "-", "*"):
            raise Refusal(r"has two readings. Write it out, as with \max or \top.", *place)
        index = bracketed_index(above)
        if len(index) == 1 and not re.fullmatch(r"[\d.]+|e|\(.*\)", base.text):
            self.doubt(
                "may be an index or a power. Declare the sequence, or drop the brackets.", *place
            )
        return Plain(f"{base.at(ATOM)}^{self.formula(above).at(ATOM)}", POWER)


def _is_one_symbol(items: Items) -> bool:
    rest = [*items[len([*takewhile(lambda x: x.word in signs.ACCENTS, items)]) :]]
    return len(rest) == 1 and (starts_a_name(rest[0]) or (len(items) > 1 and rest[0].word == "{"))


def _is_a_differential(items: Items, least: int) -> bool:
    """Such as d, d^2 f or dx."""
    rest = items[3:] if [x.word for x in items[:2]] == ["d", "^"] else items[1:]
    is_plain = all(x.gap != APART for x in rest[:1]) and all(x.is_letter for x in rest[:1])
    return (
        bool(items)
        and items[0].word == "d"
        and is_plain
        and len(rest) >= least
        and not has(rest, ["+", "-"])
    )
