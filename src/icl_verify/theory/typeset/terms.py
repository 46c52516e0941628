"""Prints a lemma's terms as a paper would, in one line of Unicode or in LaTeX."""

import re
from collections.abc import Sequence

from icl_verify.theory.objects.symbolic import size_term
from icl_verify.theory.objects.terms import Range, Relation, Term
from icl_verify.theory.typeset.escaping import symbol_latex

# How tightly each form binds. A sum over a range takes in all the factors after it.
_SUM, _BIG, _PRODUCT, _POWER, _ATOM = range(5)
_Printed = tuple[str, int]

_RELATIONS = {
    **{sign: (sign, sign) for sign in "<>"},
    "==": ("=", "="),
    "!=": ("≠", r"\ne"),
    "<=": ("≤", r"\le"),
    ">=": ("≥", r"\ge"),
    "<~": ("≲", r"\lesssim"),
    ">~": ("≳", r"\gtrsim"),
    "~": ("≍", r"\asymp"),
    "drawn": ("∼", r"\sim"),
    "<<": ("⪯", r"\preceq"),
    ">>": ("⪰", r"\succeq"),
}
_CONSTANTS = {"e": ("e", "e"), "pi": ("π", r"\pi"), "inf": ("∞", r"\infty")}
_BIG_SIGNS = {"sum": ("Σ", r"\sum"), "prod": ("Π", r"\prod"), "integral": ("∫", r"\int")}
_BIG_SIGNS |= {"max": ("max", r"\max"), "min": ("min", r"\min")}
_BIG_SIGNS |= {"mean": ("mean", r"\operatorname*{mean}"), "list": ("list", r"\operatorname*{list}")}
_ORDERS = {"inf": ("_∞", r"_{\infty}"), "fro": ("_F", "_{F}"), "nuc": ("_*", "_{*}")}
# With {} for each argument.
_FORMS = {
    "abs": ("|{}|", r"\lvert {} \rvert"),
    "floor": ("⌊{}⌋", r"\lfloor {} \rfloor"),
    "ceil": ("⌈{}⌉", r"\lceil {} \rceil"),
    "dot": ("⟨{}, {}⟩", r"\langle {}, {} \rangle"),
    "binomial": ("binomial({}, {})", r"\binom{{{}}}{{{}}}"),
    "eye": ("I[{}]", "I_{{{}}}"),
    "indicator": ("1{{{}}}", r"\mathbf{{1}}\{{{}\}}"),
}
_IN_TEX = "exp log ln sin cos tan sinh cosh tanh arctan max min det Gamma Omega Theta"
_NAMES = {name: f"\\{name}" for name in _IN_TEX.split()} | {"O": "O", "normal_cdf": r"\Phi"}
_NAMES |= {f"{x}_{end}": rf"\{x}_{{\{end}}}" for x in ("lambda", "sigma") for end in ("min", "max")}
_NAMES |= {"log2": r"\log_{2}", "log10": r"\log_{10}"}
_NAMES |= {"singular_values": r"\operatorname{singular\_values}"}
# A power after their brackets could be read as standing inside them.
_NEED_NO_BRACKETS = (
    r"\\(log|ln|exp|sin|cos|tan|arctan|det|operatorname\{(tr|trace|rank)\}|mathbb\{E\})"
)


def written(item: Term | Relation, *, latex: bool = False) -> str:
    printer = _Printer(latex)
    return printer.relation(item) if isinstance(item, Relation) else printer.whole(item)


class _Printer:
    def __init__(self, latex: bool) -> None:
        self._latex = latex

    def relation(self, relation: Relation) -> str:
        relation = relation.shown or relation
        sign = _RELATIONS[relation.relation][self._latex]
        text = f"{self.whole(relation.lhs)} {sign} {self.whole(relation.rhs)}"
        if not relation.ranges:
            return text
        return (
            text
            + (r" \quad \text{for } " if self._latex else " for ")
            + self._spans(relation.ranges)
        )

    def _spans(self, spans: Sequence[Range], condition: str = "") -> str:
        form = r"{} = {}, \dots, {}" if self._latex else "{} = {}..{}"
        ends = (form.format(*map(self.whole, span[:3])) for span in spans)
        events = [span.event for span in spans if span.event]
        tests = (self._at(x, _ATOM) if events[1:] and x.args[1:] else self.whole(x) for x in events)
        joined = (condition or self._word("if")) + self._word("and").join(tests)
        return ", ".join(ends) + joined * bool(events)

    def _word(self, word: str) -> str:
        return rf" \text{{ {word} }} " if self._latex else f" {word} "

    def whole(self, term: Term) -> str:
        return self._printed(term)[0]

    def _at(self, term: Term, level: int) -> str:
        text, own = self._printed(term)
        return text if own >= level else self._bracket(text)

    def _is_tall(self, text: str) -> bool:
        return self._latex and bool(re.search(r"\\(frac|sum|prod|int|begin|binom)", text))

    def _bracket(self, text: str) -> str:
        return rf"\left({text}\right)" if self._is_tall(text) else f"({text})"

    def _name(self, name: str) -> str:
        return symbol_latex(name) if self._latex else name if name.isidentifier() else f"`{name}`"

    def _all(self, terms: Sequence[Term]) -> str:
        return ", ".join(map(self.whole, terms))

    def _printed(self, term: Term) -> _Printed:
        args = term.args
        match term.op:
            case "alias":
                return self._printed(term.data)
            case "number":
                return str(term.data), _SUM if term.data < 0 or "/" in str(term.data) else _ATOM
            case "digits":
                head, _, power = term.data.lower().partition("e")
                if self._latex and power:
                    return rf"{head} \cdot 10^{{{int(power)}}}", _PRODUCT
                return term.data, _ATOM
            case "constant":
                return _CONSTANTS[term.data][self._latex], _ATOM
            case "name" | "bound" | "word":
                return self._name(term.data) + (
                    self._bracket(self._all(args)) if args else ""
                ), _ATOM
            case "member":
                return self._indexed(self._name(term.data), args), _ATOM
            case "entry":
                base, *indices = args
                if base.op == "member":
                    return self._indexed(self._name(base.data), [*base.args, *indices]), _ATOM
                shown = base.data if base.op == "alias" else base
                is_a_name = shown.op in ("name", "bound", "word") and not shown.args
                text = self._at(base, _ATOM)
                if self._latex and not is_a_name and not text.startswith(("(", r"\left(")):
                    text = self._bracket(text)
                return self._indexed(text, indices), _ATOM
            case "add":
                return self._sum(term)
            case "times" | "matmul":
                return self._product(*args)
            case "divide":
                if self._latex:
                    return rf"\frac{{{self.whole(args[0])}}}{{{self.whole(args[1])}}}", _PRODUCT
                return f"{self._at(args[0], _PRODUCT)}/{self._at(args[1], _POWER)}", _PRODUCT
            case "power" | "matrix_power":
                exponent = self.whole(args[1]) if self._latex else self._at(args[1], _ATOM)
                return self._raised(args[0], exponent)
            case "transpose":
                return self._raised(args[0], r"\top" if self._latex else "⊤")
            case "list":
                return self._list(term), _ATOM
            case "over":
                return self._over(term), _BIG
            case "moment":
                return self._moment(term), _ATOM
            case "law":
                head = rf"\operatorname{{{term.data}}}" if self._latex else term.data
                return head + self._bracket(self._all(args)) * bool(args), _ATOM
            case "set":
                return self._set(term), _ATOM
            case "extremum":
                index, region = map(self.whole, term.ranges[0][:2])
                body = self._body(term)
                if self._latex:
                    return rf"\operatorname*{{{term.data}}}_{{{index} \in {region}}} {body}", _BIG
                return f"{term.data}[{index} ∈ {region}] {body}", _BIG
            case "apply" if term.data == "argmin":
                return self._call("argmin", args)
            case "apply":
                nabla = (r"\nabla " if self._latex else "∇") * (term.data == "grad")
                return nabla + self.whole(args[0]) + self._bracket(self.whole(args[1])), _ATOM
            case "compound" | "not":
                spans = self._word("for") + self._spans(term.ranges)
                inside = self._bracket(self.whole(args[0]) + spans * bool(term.ranges))
                head = "not" if term.data is None else term.data
                return (
                    rf"\operatorname{{{head}}}" if self._latex and head else head
                ) + inside, _ATOM
            case "expect" | "quantile":
                return self._moment(Term("moment", args, ("E", term.data))), _ATOM
            case "compare":
                return self.relation(Relation(args[0], term.data, args[1])), _SUM
            case "all" | "any":
                return self._word("and" if term.op == "all" else "or").join(
                    map(self.whole, args)
                ), _SUM
        return self._call(term.data, args)

    def _moment(self, term: Term) -> str:
        head, over = term.data
        inside = (r" \mid " if self._latex else " | ").join(map(self.whole, term.args))
        names = ", ".join(map(self._name, over))
        if not self._latex:
            head += f"_{{{names}}}" * bool(over)
            return f"{head}({inside})" if head[0] == "P" else f"{head}[{inside}]"
        ends = "()" if head == "P" else "[]"
        left, right = (r"\left", r"\right") if self._is_tall(inside) else ("", "")
        sign = r"\operatorname{Var}" if head == "Var" else rf"\mathbb{{{head}}}"
        return sign + f"_{{{names}}}" * bool(over) + f"{left}{ends[0]}{inside}{right}{ends[1]}"

    def _set(self, term: Term) -> str:
        if term.data == "interval":
            return f"[{self._all(term.args)}]"
        is_plain = term.data in ("sphere", "simplex") and term.args[0].value == 1
        inside = self._all([*map(size_term, term.shape), *term.args[is_plain:]])
        order = {"diamond": ", 1", "cube": f", {_CONSTANTS['inf'][self._latex]}"}.get(term.data, "")
        head = "ball" if order else term.data
        head = rf"\operatorname{{{head}}}" if self._latex else head
        return head + self._bracket(inside + order + ", F" * bool(term.shape[1:]))

    def _indexed(self, base: str, indices: Sequence[Term]) -> str:
        if not self._latex:
            return f"{base}[{self._all(indices)}]"
        if "_" not in re.sub(r"\\_", "", base) or base[-1] == ")":
            return f"{base}_{{{self._all(indices)}}}"
        return f"{base}^{{({self._all(indices)})}}"

    def _sum(self, term: Term) -> _Printed:
        text = ""
        for sign, part in zip(term.data, term.args, strict=True):
            mark = (" + " if sign > 0 else " - ") if text else "-" * (sign < 0)
            text += mark + (self._at(part, _BIG) if mark else self.whole(part))
        return (text, _SUM) if term.args[1:] or term.data[0] < 0 else self._printed(term.args[0])

    def _product(self, left: Term, right: Term) -> _Printed:
        first, (second, level) = self._at(left, _PRODUCT), self._printed(right)
        if level < _BIG:
            second, level = self._bracket(second), _ATOM
        if not self._latex:
            is_a_quotient = left.op == "divide"
            return f"{f'({first})' if is_a_quotient else first}·{second}", min(level, _PRODUCT)
        is_glued = re.match(r"\{*[\d.]", second) or (first[-1].isdigit() and "frac" in second[:6])
        return first + (r" \cdot " if is_glued else r" \, ") + second, min(level, _PRODUCT)

    def _raised(self, base: Term, exponent: str) -> _Printed:
        text = self._at(base, _ATOM)
        if self._latex:
            text = self._bracket(text) if re.match(_NEED_NO_BRACKETS, text) else text
            is_raised = "^" in text and text[-1] == "}"
            return f"{f'{{{text}}}' if is_raised else text}^{{{exponent}}}", _POWER
        return text + {"2": "²", "⊤": "ᵀ", "(-1)": "⁻¹"}.get(exponent, f"^{exponent}"), _POWER

    def _list(self, term: Term) -> str:
        if not self._latex or any(row.shape and row.op != "list" for row in term.args):
            return f"[{self._all(term.args)}]"
        rows = (
            " & ".join(map(self.whole, row.args)) if row.op == "list" else self.whole(row)
            for row in term.args
        )
        return r"\begin{pmatrix} " + r" \\ ".join(rows) + r" \end{pmatrix}"

    def _over(self, term: Term) -> str:
        sign, body = _BIG_SIGNS[term.data][self._latex], self._body(term)
        if term.data == "integral":
            index, low, high = map(self.whole, (term.ranges[0].index, *term.ranges[0].terms))
            if self._latex:
                return rf"\int_{{{low}}}^{{{high}}} {body} \, d{index}"
            return f"∫[{low}, {high}] {body} d{index}"
        if not self._latex:
            return f"{sign}[{self._spans(term.ranges)}] {body}"
        if term.data not in ("sum", "prod"):
            return f"{sign}_{{{self._spans(term.ranges, ' : ')}}} {body}"
        signs = []
        for span in term.ranges:
            index, low, high = map(self.whole, span[:3])
            condition = f" : {self.whole(span.event)}" if span.event else ""
            signs.append(f"{sign}_{{{index}={low}{condition}}}^{{{high}}}")
        return f"{' '.join(signs)} {body}"

    def _body(self, term: Term) -> str:
        """A last factor without the index would seem to stand outside."""
        last = body = term.args[0]
        while last.op in ("times", "matmul") or (last.op == "alias" and last.data.op == "times"):
            last = last.data if last.op == "alias" else last.args[1]
        is_open = last is not body and term.ranges[-1].index not in last.indices
        is_bracketed = self._latex and term.data != "integral" and (is_open or body.op == "add")
        return self._bracket(self.whole(body)) if is_bracketed else self._at(body, _BIG)

    def _call(self, name: str, args: Sequence[Term]) -> _Printed:
        if name == "norm":
            return self._norm(*args), _ATOM
        if name == "inv":
            return self._raised(args[0], "-1" if self._latex else "(-1)")
        if name == "sqrt":
            inside = self.whole(args[0]) if self._latex else self._at(args[0], _ATOM)
            return rf"\sqrt{{{inside}}}" if self._latex else f"√{inside}", _POWER
        if name == "factorial":
            return f"{self._at(args[0], _ATOM)}!", _POWER
        if name in _FORMS and not (self._latex and name == "abs" and args[0].shape):
            return self._tall(_FORMS[name][self._latex], *map(self.whole, args)), _ATOM
        if self._latex and name == "log" and args[1:]:
            return rf"\log_{{{self.whole(args[1])}}}{self._bracket(self.whole(args[0]))}", _ATOM
        if self._latex and name in ("ones", "zeros"):
            return rf"\mathbf{{{int(name == 'ones')}}}_{{{self._all(args)}}}", _ATOM
        head = _NAMES.get(name, rf"\operatorname{{{name}}}") if self._latex else name
        return head + self._bracket(self._all(args)), _ATOM

    def _tall(self, form: str, *parts: str) -> str:
        if self._is_tall("".join(parts)):
            form = re.sub(r"\\([lr])(?=vert|Vert|floor|ceil|angle)", _sized, form)
        return form.format(*parts)

    def _norm(self, inside: Term, order: Term | None = None) -> str:
        text = self._tall(r"\lVert {} \rVert" if self._latex else "‖{}‖", self.whole(inside))
        if order is None:
            return text
        if order.op == "word":
            return text + _ORDERS[order.data][self._latex]
        if self._latex:
            return f"{text}_{{{self.whole(order)}}}"
        return text + {"1": "₁", "2": "₂"}.get(mark := self._at(order, _ATOM), f"_{mark}")


def _sized(mark: re.Match[str]) -> str:
    return (r"\left" if mark[1] == "l" else r"\right") + mark[0]
