"""Reads a formula that a user typed. Nothing in it is ever run.

Every name and number is first swapped for a placeholder. So Python's parser sees no keyword, string
or comment, and its tree is walked from an allow-list.
"""

import ast
import difflib
import math
import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import sympy
from sympy import Expr, Ge, Gt, Ne, Rational, S
from sympy.logic.boolalg import Boolean

from icl_verify.errors import InputError

LONGEST = 2000  # characters
MOST_TOKENS = 500
DEEPEST = 30
LARGEST_NUMBER = 1e300
LARGEST_POWER = 1000
_MOST_BITS = 100_000  # of a number that SymPy would write out

# Each function, with the least and the most arguments that it takes.
_FUNCTIONS: dict[str, tuple[Callable[..., Expr], int, int]] = {
    name: (getattr(sympy, name), 1, 1)
    for name in "exp floor ceiling sin cos tan atan sinh cosh tanh erf erfc factorial".split()  # noqa: SIM905
} | {
    "sqrt": (sympy.sqrt, 1, 1),
    "log": (sympy.log, 1, 2),
    "ln": (sympy.log, 1, 1),
    "log2": (lambda x: sympy.log(x, 2), 1, 1),
    "log10": (lambda x: sympy.log(x, 10), 1, 1),
    "abs": (sympy.Abs, 1, 1),
    "ceil": (sympy.ceiling, 1, 1),
    "arctan": (sympy.atan, 1, 1),
    "min": (sympy.Min, 2, 10),
    "max": (sympy.Max, 2, 10),
    "Gamma": (sympy.gamma, 1, 1),
    "binomial": (sympy.binomial, 2, 2),
}
_RELATIONS = (
    {relation: relation for relation in ("<=", ">=", "==", "!=", "<~", ">~", "<", ">", "~")}
    | dict.fromkeys("≤⩽≦", "<=")
    | dict.fromkeys("≥⩾≧", ">=")
    | {"=": "==", "≠": "!=", "≲": "<~", "≳": ">~", "≍": "~", "∼": "~"}
)
_SIGNS = (
    {operator: operator for operator in ("**", *"+-*/(),")}
    | dict.fromkeys("·⋅×∙", "*")
    | dict.fromkeys("−–", "-")
    | {"^": "**", "÷": "/", "√": "~", "[": "(", "]": ")", "{": "(", "}": ")"}
)
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_RELATION = re.compile(f"({'|'.join(sorted(_RELATIONS, key=len, reverse=True))})")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>[^\W\d]\w*)|\*\*|\S"
)


def split_relations(text: str) -> tuple[list[str], list[str]]:
    """The sides of "a <= b < c", and the relations between them in ASCII."""
    if len(text) > LONGEST:
        raise InputError(
            f"The formula has {len(text):,} characters, and the limit is {LONGEST:,}. Shorten it."
        )
    parts = _RELATION.split(text)
    return parts[::2], [_RELATIONS[relation] for relation in parts[1::2]]


class Parser:
    """`meaning` gives a name's symbol. `needs` gathers what makes the parsed formulas defined.

    SymPy cancels as it builds, so x/x would otherwise forget that x must not be 0.
    """

    def __init__(self, meaning: Callable[[str], Expr]) -> None:
        self.needs: list[Boolean] = []
        self._meaning = meaning
        self._words: list[str] = []

    def parse(self, text: str) -> Expr:
        if split_relations(text)[1]:
            raise InputError(f"Expected a formula with no comparison in it, but got {text!r}.")
        source = self._with_placeholders(text)
        try:
            tree = ast.parse(source, mode="eval")
        except (SyntaxError, RecursionError, MemoryError):
            raise _unreadable(text) from None
        try:
            return self._build(tree.body, 0)
        except _NotAFormulaError:
            raise _unreadable(text) from None

    def _with_placeholders(self, text: str) -> str:
        text = re.sub(
            f"[{_SUPERSCRIPTS}]+", lambda up: f"^({unicodedata.normalize('NFKC', up[0])})", text
        )
        text = re.sub(r"\|([^|]+)\|", r" abs(\1)", unicodedata.normalize("NFKC", text))
        tokens, depth = [], 0
        for token in _TOKEN.finditer(text):
            if token.lastgroup:
                self._words.append(token[0])
                tokens.append(f"{token.lastgroup}{len(self._words) - 1}")
                continue
            if token[0] not in _SIGNS:
                raise InputError(
                    f"{token[0]!r} cannot stand in a formula. "
                    "Use numbers, names, + - * / ^, brackets, and functions such as sqrt(x)."
                )
            tokens.append(_SIGNS[token[0]])
            depth += (tokens[-1] == "(") - (tokens[-1] == ")")
            _require_shallow(depth)
        if len(tokens) > MOST_TOKENS:
            raise InputError(f"The formula has more than {MOST_TOKENS} parts. Shorten it.")
        return " ".join(tokens)

    def _word(self, node: ast.Name) -> str:
        return self._words[int(node.id.removeprefix("number").removeprefix("name"))]

    def _build(self, node: ast.expr, depth: int) -> Expr:
        _require_shallow(depth)
        match node:
            case ast.Name(id=placeholder):
                word = self._word(node)
                value = _number(word) if placeholder.startswith("number") else self._name(word)
            case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign):
                value = self._build(node.operand, depth + 1) * (-1) ** isinstance(sign, ast.USub)
            case ast.UnaryOp(op=ast.Invert()):
                value = self._power(self._build(node.operand, depth + 1), S.Half)
            case ast.BinOp(op=ast.Pow()):
                value = self._power(
                    *(self._build(operand, depth + 1) for operand in (node.left, node.right))
                )
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div()):
                # A long sum leans left in the tree, and is no deeper for that.
                left, right = self._build(node.left, depth), self._build(node.right, depth + 1)
                if isinstance(node.op, ast.Add | ast.Sub):
                    value = left + right if isinstance(node.op, ast.Add) else left - right
                else:
                    value = left * (
                        right if isinstance(node.op, ast.Mult) else self._power(right, -S.One)
                    )
            case ast.Call(func=ast.Name() as name, keywords=[]) if name.id.startswith("name"):
                value = self._call(
                    self._word(name), [self._build(argument, depth + 1) for argument in node.args]
                )
            case _:
                raise _NotAFormulaError
        return _tame(value)

    def _name(self, word: str) -> Expr:
        if word in _FUNCTIONS and word != "Gamma":
            raise InputError(f"{word} is a function. Write {word}(x), with brackets.")
        return self._meaning(word)

    def _need(self, relation: Any, part: Expr) -> None:
        condition = relation(part, 0)
        if condition == S.false and part.is_number:
            raise InputError(_NO_VALUE)
        if condition != S.true and condition not in self.needs:
            self.needs.append(condition)

    def _power(self, base: Expr, power: Expr) -> Expr:
        if power.is_number and abs(power) > LARGEST_POWER:
            raise InputError(
                f"A power of {float(power):.4g} is too large; the limit is {LARGEST_POWER:,}."
                " Use a variable in its place."
            )
        bits = sum(max(abs(number.p), number.q).bit_length() - 1 for number in base.atoms(Rational))
        if any(bits * abs(number.p) > _MOST_BITS for number in power.atoms(Rational)):
            raise InputError("A power of a number has too many digits. Round it, or use less.")
        if not power.is_integer:
            self._need(Ge, base)
        if power.is_negative:
            self._need(Ne, base)
        return base**power

    def _call(self, name: str, arguments: list[Expr]) -> Expr:
        if name not in _FUNCTIONS:
            nearest = difflib.get_close_matches(name, _FUNCTIONS, n=1)
            raise InputError(
                f"{name} is not a known function."
                + (f" Did you mean {nearest[0]}?" if nearest else "")
                + f" For a product, write {name}*(...)."
            )
        function, least, most = _FUNCTIONS[name]
        if not least <= len(arguments) <= most:
            count = f"{least} to {most} arguments" if most > least else f"{least} argument(s)"
            raise InputError(f"{name} takes {count}, but got {len(arguments)}.")
        if name == "sqrt":
            return self._power(arguments[0], S.Half)
        if name.startswith(("log", "ln")):
            for argument in arguments:
                self._need(Gt, argument)
        # SymPy would write out factorial(10^9), or exp(10^9*log(2)).
        is_exact = name in ("factorial", "Gamma", "binomial")
        if is_exact or (name == "exp" and arguments[0].has(sympy.log)):
            numbers = (number for argument in arguments for number in argument.atoms(Rational))
            if any(abs(number.p) > LARGEST_POWER for number in numbers):
                raise InputError(f"A number inside {name} is too large. Use a variable for it.")
        return function(*arguments)


_NO_VALUE = "A part of the formula has no real value, as 1/0 and sqrt(-1) have none. Correct it."
_TOO_LARGE = "A number in the formula lies beyond 1e-300 to 1e300. Use a variable in its place."


class _NotAFormulaError(Exception):
    pass


def _unreadable(text: str) -> InputError:
    shown = text.strip() if len(text) < 60 else f"{text[:57]}..."
    return InputError(
        f"Cannot read {shown!r}. Check its brackets and signs, and write every product with *."
    )


def _require_shallow(depth: int) -> None:
    if depth > DEEPEST:
        raise InputError(f"The formula is nested more than {DEEPEST} deep. Flatten it.")


def _number(word: str) -> Rational:
    digits, _, _ = word.lower().partition("e")
    if not float(digits):
        return S.Zero
    if not 1 / LARGEST_NUMBER <= float(word) <= LARGEST_NUMBER:
        raise InputError(_TOO_LARGE)
    return Rational(Fraction(word))


def _tame(value: Expr) -> Expr:
    """Each part is checked as it is built, so nothing is ever computed from a huge one."""
    if value.has(S.ComplexInfinity, S.NaN, S.Infinity, S.NegativeInfinity, S.ImaginaryUnit):
        raise InputError(_NO_VALUE)
    if any(max(abs(number.p), number.q) > LARGEST_NUMBER for number in value.atoms(Rational)):
        raise InputError(_TOO_LARGE)
    powers = (power.exp for power in value.atoms(sympy.Pow))
    if any(exponent.is_Rational and abs(exponent) > LARGEST_POWER for exponent in powers):
        raise InputError(f"The powers multiply to more than {LARGEST_POWER:,}. Use a variable.")
    if value.is_number and not value.is_Rational:
        size = value.evalf()
        if not size.is_real:
            raise InputError(_NO_VALUE)
        if size and not math.isfinite(float(abs(size) + 1 / abs(size)) * 1e8):
            raise InputError(_TOO_LARGE)
    return value
