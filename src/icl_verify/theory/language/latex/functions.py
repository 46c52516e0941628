"""Reads a name that may be a function, and the functions that need no brackets."""

import re
from itertools import takewhile

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.arithmetic import BRACKETS, ArithmeticReader, starts_a_factor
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
from icl_verify.theory.language.latex.names import Name, bracketed_index, label_of, starts_a_name
from icl_verify.theory.language.latex.reader import ATOM, Plain, Use, call
from icl_verify.theory.language.lowering import ORDER_WORDS
from icl_verify.theory.language.parsing import WORDS
from icl_verify.theory.objects.calls import FUNCTIONS

_BARE = (*signs.BARE_FUNCTIONS, *signs.BARE_FUNCTIONS_OF_MATRICES)
_BY_LETTER = {"Phi": "normal_cdf", **{name: name for name in ("Gamma", *ORDER_WORDS)}}
_SPELLED_OUT = {
    *FUNCTIONS,
    *signs.FUNCTION_NAMES,
    "Var",
    "Pr",
    "poly",
    "KL",
    "Cov",
    "TV",
    "sup",
    "inf",
}
_ACRONYMS = ("MSE", "RMSE", "MAE", "OPT", "SNR", "VC", "AUC", "LHS", "RHS", "REG", "ERR", "Err")
_LIKE_FUNCTIONS = ("f", "g", "h", "F", "Phi", "phi", "psi", "ell")


def brackets_at(queue: Queue) -> Item | None:
    """They may be in braces, as SymPy writes them."""
    item = queue.peek()
    if item.word == "{" and len(item.inside) == 1:
        item = item.inside[0]
    return item if item.word in BRACKETS else None


def is_an_operator(item: Item) -> bool:
    is_named = item.is_word and item.word in {*FUNCTIONS, *signs.BIG_OPERATORS, "Var", "Pr"}
    return is_named or item.word in signs.BIG_OPERATORS or item.font == "bb"


class FunctionReader(ArithmeticReader):
    def primary(self, queue: Queue) -> Plain:
        self._join_letters(queue)
        item = queue.peek()
        if item.word == r"\nabla":
            return self._gradient(queue)
        is_built_in = item.word in FUNCTIONS and not self.known.is_declared(item.word)
        if is_built_in and (item.word in _BARE or brackets_at(Queue(queue.left[1:]))):
            return self._built_in(queue)
        return super().primary(queue)

    def _join_letters(self, queue: Queue) -> None:
        """TeX prints log as it would l o g, but its author meant one word."""
        before, first = queue.taken[-1:], queue.peek()
        if not first.is_latin or first.font == "rm":
            return
        if before and before[0].is_latin and first.gap == GLUED and not has(queue.taken[-2:], "^_"):
            return
        run = [first, *takewhile(lambda x: x.is_latin and x.gap == GLUED, queue.left[1:])]
        word = "".join(x.word for x in run)
        are_known = all(map(self.known.is_declared, word))
        if len(run) < 2 or are_known:
            return
        is_called = queue.peek(len(run)).word in BRACKETS
        if self.known.is_named(word) or (word in _SPELLED_OUT and is_called):
            if all(map(self.known.is_named, word)):
                self.doubt("may be one name or a product. Use \\mathrm, or spaces.", *run)
            for _ in run:
                queue.take()
            word = signs.FUNCTION_NAMES.get(word, word)
            queue.put_back([first._replace(word=word, end=run[-1].end, font="rm")])
            return
        can_be_said = len(run) > 2 and re.search("[aeiou]", word) and [*word] != sorted(word)
        ends_in_a_function = re.search("(log|exp|sin|cos|max|min|ln)$", word)
        is_a_word = (
            word in {*_SPELLED_OUT, *_ACRONYMS}
            or (word in WORDS and word[2:])
            or ends_in_a_function
        )
        if is_a_word or (can_be_said and not all(map(self.known.is_named, word))):
            self.doubt("may be one word or a product. Use \\mathrm, or spaces.", *run)

    def _arguments(self, queue: Queue) -> list[Plain]:
        group = brackets_at(queue)
        assert group
        queue.take()
        if group.word + group.closing in ("(]", "[)"):
            raise Refusal("has brackets that do not match.", group)
        return [self.formula(part) for part in split(group.inside, [","])[0]]

    def _built_in(self, queue: Queue) -> Plain:
        start, name = len(queue.taken), queue.take().word
        base, power, primes = queue.scripts()
        if primes or (base and name != "log"):
            raise Refusal("has a script that cannot be read. Remove it.", *queue.taken[start:])
        if power and (spelling(power) == "-1" or bracketed_index(power)):
            raise Refusal(
                "may be a power, an inverse or an iterate. Write it out.", *queue.taken[start:]
            )
        if group := brackets_at(queue):
            arguments, after = self._arguments(queue), queue.scripts()
            is_doubled = power and after.above
            if is_doubled or (name in _BARE and after.above and arguments[0].level < ATOM):
                fault = r"has two readings. Write (\log x)^2, or \log(x^2), or the like."
                raise Refusal(fault, *queue.taken[start:])
        else:
            arguments, after = [self._operand(queue, start)], Scripts()
        if base and (digits := spelling(base)) in ("2", "10"):
            name += digits
        elif base and spelling(base) != "e":
            arguments.append(self.formula(base))
        value = self.with_scripts(call(name, *arguments), after, [group or queue.taken[-1]])
        return self.raised(value, power, queue.taken[start:]) if power else value

    def _operand(self, queue: Queue, start: int) -> Plain:
        r"""The n of \log n. In \log n d or \log n / d, it is not clear where that ends."""
        if queue.peek().word == "{" and queue.peek(1).word not in ("^", "_"):
            return self.formula(queue.take().inside)
        if queue.peek().word == "{" and queue.peek(1).word == "^":
            raise Refusal("has two readings. Add brackets.", *queue.taken[start:], *queue.left[:3])
        operand = self.factor(queue).require_clear()
        is_divided = queue.peek().word == "/"
        following = queue.peek(is_divided)
        goes_on = is_divided or (starts_a_factor(following) and following.font != "prose")
        # Nobody writes \log n / n for the logarithm of 1.
        is_itself = is_divided and self.single_name([following]) == operand.text
        is_itself &= queue.peek(2).word not in ("_", "^", "'")
        if goes_on and not (is_itself or is_an_operator(following)):
            fault = "has two readings. Put brackets around the function's argument."
            raise Refusal(fault, *queue.taken[start:], following)
        return operand

    def _gradient(self, queue: Queue) -> Plain:
        start = queue.take()
        item = queue.take()
        function = self.single_name(item.inside if item.word == "{" else [item])
        if not (function and brackets_at(queue)):
            raise Refusal(r"cannot be read. Write a gradient as \nabla f(x).", start, item)
        value = call("grad", Plain(function), *self._arguments(queue))
        return self.with_scripts(value, queue.scripts(), queue.taken[-3:])

    def named(self, queue: Queue) -> Plain:
        name = self.name(queue)
        label = label_of(name.below)
        word = "_".join(filter(None, [name.stem, label]))
        group = brackets_at(queue)
        if group and (function := self._function(name, word, group._replace(gap=queue.peek().gap))):
            return self._called(function, name, queue)
        if name.stem == "I" and self._is_the_identity(name, word):
            size = self.formula(name.below).text if name.below else self.size_for(name.items[0])
            return self.with_scripts(Plain(f"eye({size})"), Scripts((), name.above), name.items)
        after = queue.peek()
        is_before_a_name = starts_a_name(after) and after.gap != APART and not is_an_operator(after)
        if word == "Delta" and is_before_a_name and not (name.above or self.known.is_named(word)):
            self.doubt(r"may be one name or a product. Add a \cdot.", *name.items, after)
        name = self.with_primes(name)
        value, above = self.resolved(name)
        if group and queue.peek().gap != APART:
            if group.word == "[" and self.axes(value.text) and not (above or name.primes):
                return self._entry(value.text, queue)
            if not self._is_a_factor(value, above, group, queue):
                self.doubt(
                    r"may be a function or a product. Define it in let, or add a \cdot.",
                    *name.items,
                    group,
                )
                return call(value.text.partition("[")[0], *self._arguments(queue))
        return self.with_scripts(value, Scripts((), above, name.primes), name.items)

    def _called(self, function: str, name: Name, queue: Queue) -> Plain:
        is_unknown = self.known.is_function(function) and not self.known.is_defined(function)
        if name.above or name.primes > is_unknown:
            raise Refusal("has a script on a function. Put it after the brackets.", *name.items)
        arguments = self._arguments(queue)
        value = call(function, *arguments)
        if name.primes:
            value = call("grad", Plain(function), *arguments)
        return self.with_scripts(value, queue.scripts(), queue.taken[-3:])

    def _is_the_identity(self, name: Name, word: str) -> bool:
        is_taken = self.known.is_declared(word) or self.axes("I") or self._has_an_index(name.below)
        return self.known.has_vectors and not is_taken

    def _function(self, name: Name, word: str, group: Item) -> str:
        if self.is_bound(word) or (name.below and word == name.stem):
            return ""
        if self.known.is_declared(word + "_prime" * name.primes) and name.primes:
            return ""
        if self.known.is_function(word):
            return self.word_for(name, label_of(name.below))
        if self.known.is_declared(word) or group.gap == APART:
            return ""
        if word in _BY_LETTER and not (word == "Phi" and self.known.is_variable(word)):
            return _BY_LETTER[word]
        return word if word in FUNCTIONS else ""

    def _entry(self, name: str, queue: Queue) -> Plain:
        indices = [x.text for x in self._arguments(queue)]
        self.uses += (Use(x, axis, name) for x, axis in zip(indices, self.axes(name), strict=False))
        value = Plain(f"{name}[{', '.join(indices)}]")
        return self.with_scripts(value, queue.scripts(), queue.taken[-3:])

    def _is_a_factor(self, value: Plain, above: Items, group: Item, queue: Queue) -> bool:
        """Brackets that a product would not need are those of a function."""
        stem = value.text.partition("[")[0]
        if has(group.inside, [",", r"\mid"]):
            return False
        if self.is_bound(stem) or self.known.is_declared(stem) or stem == "e":
            return True
        is_compound = has(group.inside, [*signs.ARITHMETIC, r"\frac", *signs.BIG_OPERATORS])
        if not (is_compound or (group.inside[1:] and queue.peek(1).word in ("^", "!"))):
            return False
        is_a_power = above and spelling(above) != "-1" and stem not in _LIKE_FUNCTIONS
        return bool(is_a_power) or stem == "pi" or self.known.is_variable(stem)
