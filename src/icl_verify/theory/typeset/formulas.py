"""Prints expressions as a paper would: roots kept whole, one fraction bar, its order of factors."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Context
from typing import Any

from sympy import (
    Add,
    Basic,
    Expr,
    Integral,
    Mul,
    Pow,
    Rational,
    S,
    Sum,
    Symbol,
    default_sort_key,
    log,
)
from sympy.core.relational import Relational
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from icl_verify.theory.claims import Claim
from icl_verify.theory.expressions import NamedFunction, Terms
from icl_verify.theory.statement import Notation, Paper
from icl_verify.theory.typeset.escaping import symbol_latex

_Notations = Mapping[Symbol, Notation]
_WORD_AT_END = r"(?<![_^]\{)\\(mathrm|text)\{[^{}]*\}$"
_CLOSED = r"[\d.]+|.*[)\]]"


class _Layout(Printer):
    """The arrangement that text and LaTeX share. Subclasses supply the marks."""

    times: str
    stacks_fractions: bool

    def __init__(self, paper: Paper | None, decimals: Collection[Expr]) -> None:
        super().__init__()
        self._decimals = decimals
        self.notation: _Notations = paper.notation if paper else {}
        self._rank = {symbol: rank for rank, symbol in enumerate(self.notation)}

    def root(self, inside: str, simple: bool) -> str:
        raise NotImplementedError

    def fraction(self, top: str, bottom: str, simple_bottom: bool) -> str:
        raise NotImplementedError

    def bracket(self, inside: str, pair: str = "()") -> str:
        raise NotImplementedError

    def raised(self, base: str, power: Expr) -> str:
        raise NotImplementedError

    def _place(self, part: Expr) -> tuple[Any, ...]:
        ranks = [self._rank.get(symbol, len(self._rank)) for symbol in part.free_symbols]
        is_sum_or_function = not part.as_base_exp()[0].is_Atom
        return not part.is_number, is_sum_or_function, min(ranks, default=0), default_sort_key(part)

    def _factor(self, factor: Expr) -> str:
        text = self._print(factor)
        if isinstance(factor, Terms) and len(factor.args) > 1:
            return self.bracket(text, "[]")
        return self.bracket(text) if factor.is_Add else str(text)

    def _product(self, factors: Sequence[Expr]) -> str:
        return self._joined(map(self._factor, sorted(factors, key=self._place))) or "1"

    def _joined(self, factors: Iterable[str]) -> str:
        return self.times.join(factors)

    def _is_decimal(self, number: Expr) -> bool:
        return abs(number) in self._decimals

    def _print_Rational(self, number: Rational) -> str:
        if self._is_decimal(number):
            return f"{Context(prec=70).divide(number.p, number.q):f}"
        return str(super()._print_Rational(number))

    def _side(self, plain: list[Expr], rooted: list[Expr], alone: bool) -> str:
        """A numerator or denominator: its plain factors, then one root around the others."""
        if alone and len(plain) == 1 and not rooted:
            return str(self._print(plain[0]))
        parts = [self._product(plain)] if plain else []
        if len(rooted) == 1:
            leads = rooted[0].is_number and not any(factor.is_number for factor in plain)
            parts.insert(0 if leads else 1, self.root(self._print(rooted[0]), rooted[0].is_Atom))
        elif rooted:
            parts.append(self.root(self._product(rooted), False))
        return self._joined(parts) or "1"

    def _print_Mul(self, product: Expr) -> str:
        coefficient, rest = product.as_coeff_Mul()
        if coefficient.is_negative:
            return "-" + self._factor(-product)
        top: list[Expr] = []
        bottom: list[Expr] = []
        top_rooted: list[Expr] = []
        bottom_rooted: list[Expr] = []
        trailing: list[Expr] = []
        numbers = [coefficient]
        if isinstance(coefficient, Rational) and not self._is_decimal(coefficient):
            numbers = [S(coefficient.p)]
            bottom += [S(coefficient.q)] if coefficient.q != 1 else []
        for factor in [*numbers, *Mul.make_args(rest)]:
            base, power = factor.args if factor.is_Pow else (factor, S.One)
            if isinstance(factor, NamedFunction | Terms | Integral | Sum):
                trailing.append(factor)
            elif abs(power) == S.Half:
                (top_rooted if power > 0 else bottom_rooted).append(base)
            elif power.is_negative:
                bottom.append(base**-power)
            elif factor != 1:
                top.append(factor)
        head = self._head(top, top_rooted, bottom, bottom_rooted)
        parts = [] if head == "1" and trailing else [head]
        return self._joined([*parts, *map(self._factor, trailing)])

    def _head(
        self, top: list[Expr], top_rooted: list[Expr], bottom: list[Expr], bottom_rooted: list[Expr]
    ) -> str:
        if not bottom and not bottom_rooted:
            return self._side(top, top_rooted, alone=False)
        if top_rooted and bottom_rooted and not top and not bottom:
            return self.root(self._head(top_rooted, [], bottom_rooted, []), False)
        simple = len(bottom) + bool(bottom_rooted) == 1
        sides = (
            self._side(top, top_rooted, alone=self.stacks_fractions),
            self._side(bottom, bottom_rooted, alone=self.stacks_fractions),
        )
        return self.fraction(*sides, simple)

    def _print_Pow(self, power: Pow) -> str:
        if power.exp.is_negative or power.exp == S.Half:
            return self._print_Mul(power)
        is_named = power.base.is_Symbol or power.base.is_NumberSymbol
        is_digits = power.base.is_Integer or power.base in self._decimals
        is_simple = is_named or (is_digits and power.base > 0)
        base = self._print(power.base)
        return self.raised(base if is_simple else self.bracket(base), power.exp)

    def _print_Add(self, total: Add, order: Any = None) -> str:
        def place(term: Expr) -> tuple[Any, ...]:
            ranks = [self._rank.get(symbol, len(self._rank)) for symbol in term.free_symbols]
            is_last = term.is_number and total.is_polynomial() is True  # 5P + 2, but 1 + log T
            return term.could_extract_minus_sign(), is_last, sorted(ranks), default_sort_key(term)

        return self._sum(sorted(total.args, key=place))

    def _print_Terms(self, terms: Terms) -> str:
        return self._sum(list(terms.by_name().values()))

    def _sum(self, terms: Sequence[Expr]) -> str:
        text = str(self._print(terms[0]))
        for term in terms[1:]:
            negative = term.could_extract_minus_sign()
            text += f" - {self._factor(-term)}" if negative else f" + {self._print(term)}"
        return text

    def _call(self, name: str, arguments: Sequence[Basic]) -> str:
        return name + self.bracket(", ".join(map(self._print, arguments)))


class _Text(_Layout, StrPrinter):
    times, stacks_fractions = "·", False

    def root(self, inside: str, simple: bool) -> str:
        return f"√{inside}" if simple else f"√({inside})"

    def fraction(self, top: str, bottom: str, simple_bottom: bool) -> str:
        return f"{top}/{bottom}" if simple_bottom else f"{top}/({bottom})"

    def bracket(self, inside: str, pair: str = "()") -> str:
        return f"{pair[0]}{inside}{pair[1]}"

    def raised(self, base: str, power: Expr) -> str:
        if power == 2:
            return f"{base}²"
        exponent = self._print(power)
        is_simple = power.is_Symbol or power.is_Integer or power in self._decimals
        return f"{base}^{exponent if is_simple else f'({exponent})'}"

    def _print_Symbol(self, symbol: Symbol) -> str:
        # A column such as val/loss would read as a quotient.
        has_brackets = re.fullmatch(r"\w+\[.*\]′*|⟦.*|\w*⟨.*", symbol.name)
        is_odd = not (self.notation or has_brackets) and re.search(
            r"[-+*/^() ]", symbol.name.strip()
        )
        name = f"`{symbol.name}`" if is_odd else symbol.name
        return str(self.notation.get(symbol, Notation("")).text or name)

    def _print_Function(self, function: Expr) -> str:
        name = function.text if isinstance(function, NamedFunction) else function.func.__name__
        return self._call(name, function.args)

    def _print_Integral(self, integral: Integral) -> str:
        variable, low, high = map(self._print, integral.limits[0])
        return f"∫[{low}, {high}] {self._factor(integral.function)} d{variable}"

    def _print_Sum(self, total: Expr) -> str:
        index, low, high = map(self._print, total.limits[0])
        return f"Σ[{index} = {low}..{high}] {self._factor(total.function)}"

    def _print_factorial(self, call: Expr) -> str:
        inside = self._print(call.args[0])
        return f"{inside if call.args[0].is_Atom else self.bracket(inside)}!"

    def _print_Relational(self, relation: Relational) -> str:
        sign = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}.get(relation.rel_op, relation.rel_op)
        return f"{self._print(relation.lhs)} {sign} {self._print(relation.rhs)}"

    def _print_Limit(self, limit: Expr) -> str:
        function, variable, toward, _ = limit.args
        return f"lim[{self._print(variable)} → {self._print(toward)}] {self._factor(function)}"

    def _print_Exp1(self, _: Expr) -> str:
        return "e"

    def _print_Abs(self, value: Expr) -> str:
        return f"|{self._print(value.args[0])}|"

    def _print_Infinity(self, _: Expr) -> str:
        return "∞"

    def _print_Pi(self, _: Expr) -> str:
        return "π"


class _Latex(_Layout, LatexPrinter):
    times, stacks_fractions = " ", True

    def _joined(self, factors: Iterable[str]) -> str:
        """TeX ignores a space, so 2 3^d would be 23^d, and f (x + y) a function."""
        text = ""
        for factor in factors:
            is_glued = re.match(r"\{*[\d.]", factor) or (
                text[-1:].isdigit() and "frac" in factor[:6]
            )
            has_a_word = re.match(r"\{?\\(mathrm|text)\{", factor) or re.search(_WORD_AT_END, text)
            is_like_a_call = re.match(r"\{?(\\left)?[(\[]", factor) and not re.fullmatch(
                _CLOSED, text
            )
            is_apart = has_a_word or is_like_a_call or text.endswith(r"\Delta")
            text += text and (r" \cdot " if is_glued else r" \, " if is_apart else " ")
            text += factor
        return text

    def root(self, inside: str, simple: bool) -> str:
        return rf"\sqrt{{{inside}}}"

    def fraction(self, top: str, bottom: str, simple_bottom: bool) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def bracket(self, inside: str, pair: str = "()") -> str:
        if r"\frac" in inside:
            return rf"\left{pair[0]}{inside}\right{pair[1]}"
        return f"{pair[0]}{inside}{pair[1]}"

    def raised(self, base: str, power: Expr) -> str:
        base = re.sub(r"^\(\\log\((\w+)\)\)$", r"(\\log \1)", base)
        (top, bottom), exponent = power.as_numer_denom(), self._print(power)
        is_decimal = self._is_decimal(power.as_coeff_Mul()[0])
        if bottom.is_Integer and bottom != 1 and not (power.is_Add or is_decimal):
            exponent = f"{self._print(top)}/{bottom}"
        return f"{{{base}}}^{{{exponent}}}" if "^" in base else f"{base}^{{{exponent}}}"

    def _print_Symbol(self, symbol: Symbol, style: str = "plain") -> str:
        written = self.notation.get(symbol, Notation("")).latex
        return written or symbol_latex(symbol.name)

    def _print_Function(self, function: Expr, exp: Any = None) -> str:
        if isinstance(function, NamedFunction):
            return self._call(function.latex, function.args)
        return str(super()._print_Function(function, exp))

    def _print_log(self, logarithm: log, exp: Any = None) -> str:
        top, bottom = logarithm.args[0].as_numer_denom()
        is_decimal = self._is_decimal(logarithm.args[0].as_coeff_Mul()[0])
        if bottom.is_Atom and bottom != 1 and not (logarithm.args[0].is_Add or is_decimal):
            return rf"\log({self._factor(top)}/{self._print(bottom)})"
        return self._call(r"\log", logarithm.args)


def as_text(
    item: Basic | Claim, paper: Paper | None = None, decimals: Collection[Expr] = ()
) -> str:
    """One line of Unicode."""
    printer = _Text(paper, decimals)
    if isinstance(item, Claim):
        return f"{printer.doprint(item.lhs)} {item.text} {printer.doprint(item.rhs)}"
    return str(printer.doprint(item))


def as_latex(
    item: Basic | Claim, paper: Paper | None = None, decimals: Collection[Expr] = ()
) -> str:
    """LaTeX for mathematics mode."""
    printer = _Latex(paper, decimals)
    if isinstance(item, Claim):
        return f"{printer.doprint(item.lhs)} {item.latex} {printer.doprint(item.rhs)}"
    return str(printer.doprint(item))
