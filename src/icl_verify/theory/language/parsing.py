"""Reads text into a tree, by grammar.lark. Nothing in it is ever run.

What has two readings is refused, at its place.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from lark import Token, UnexpectedToken
from lark.visitors import Transformer_NonRecursive, v_args

from icl_verify.errors import InputError
from icl_verify.theory.language import tree
from icl_verify.theory.language.tokens import SEMIDEFINITE, grammar, normalised, tokens_of
from icl_verify.theory.language.tree import Comparison, Node

_IN_ASCII = (
    dict.fromkeys("≤⩽≦", "<=")
    | dict.fromkeys("≥⩾≧", ">=")
    | {"=": "==", "≠": "!=", "≲": "<~", "≳": ">~", "≍": "~", "∼": "~"}
    | SEMIDEFINITE
)
# Each is a fine name, but beside another it is prose or an operator, and no factor.
_PROSE = """
    and or not if else iff then when where while unless for forall all any every each some exists
    is are be in on of at as to by with over given such that let implies otherwise even odd whole
    real integer positive large small mod div times plus minus choose tr trace det rank diag norm
    sum prod mean sup inf lim argmin argmax Var Cov Pr lg sgn sigmoid softmax cot sec csc arcsin
    arccos almost surely always holds sufficiently enough whenever provided arbitrary
"""
WORDS = _PROSE.split()

INFINITY = ("inf", "infinity", "oo", "∞")

IsVariable = Callable[[str], bool]
Declaration = tree.Definition | tree.Typed | tree.Piece


def formula(text: str, is_variable: IsVariable, has_objects: bool = False) -> Node:
    node: Node = _parsed(text, "formula", is_variable, has_objects, ())
    return node


def comparisons(
    text: str, is_variable: IsVariable, has_objects: bool = False, chance: Collection[str] = ()
) -> list[Comparison]:
    """Each link of a chain, each end of an interval and each member of a list, on its own."""
    found: list[Comparison] = _parsed(text, "conditions", is_variable, has_objects, chance)
    return found


def declaration(
    text: str, is_variable: IsVariable, has_objects: bool = False, chance: Collection[str] = ()
) -> Declaration:
    found: Declaration = _parsed(text, "declaration", is_variable, has_objects, chance)
    return found


def _parsed(
    text: str, start: str, is_variable: IsVariable, has_objects: bool, chance: Collection[str]
) -> Any:
    text = normalised(text)
    parser = grammar().parse_interactive(start=start)
    try:
        for token in tokens_of(text, is_variable, has_objects, chance, start == "declaration"):
            parser.feed_token(token)
        return _Builder(text).transform(parser.feed_eof())
    except UnexpectedToken as error:
        at = error.token
        place = "its end" if at.type == "$END" else repr(_cut(text[at.start_pos :], 20))
        raise InputError(
            f"Cannot read {_cut(text, 60)!r} at {place}. Check its brackets and signs."
        ) from None


def _cut(text: str, length: int) -> str:
    return text.strip() if len(text) <= length else f"{text[: length - 3]}..."


@dataclass(frozen=True)
class _Piece:
    """A node, with its place in the text and the form in which it was typed."""

    node: Node
    start: int
    end: int
    form: str = ""


class _Kind(NamedTuple):
    name: str = ""
    sizes: tuple[Node, ...] = ()
    properties: tuple[Node, ...] = ()


_Chain = tuple[Sequence[_Piece], list[Comparison]]


def _piece(node: Node, *parts: Token | _Piece, form: str = "") -> _Piece:
    first, last = parts[0], parts[-1]
    start = first.start if isinstance(first, _Piece) else first.start_pos
    end = last.end if isinstance(last, _Piece) else last.end_pos
    return _Piece(node, start or 0, end or 0, form)


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, Any]):
    def __init__(self, text: str) -> None:
        super().__init__(visit_tokens=False)
        self._text = text

    def _call_userfunc(self, tree: Any, new_children: Any = None) -> Any:
        """Lark would wrap our errors in one of its own."""
        built = getattr(self, tree.data)(*new_children)
        if isinstance(built, _Piece) and not built.node.text:
            text = _cut(self._text[built.start : built.end], 50)
            return replace(built, node=replace(built.node, text=text))
        return built

    def _refusal(self, first: _Piece, last: _Piece, fault: str) -> InputError:
        return InputError(f"{_cut(self._text[first.start : last.end], 50)!r} {fault}")

    def formula(self, piece: _Piece) -> Node:
        return piece.node

    def number(self, token: Token) -> _Piece:
        return _piece(tree.Number(str(token)), token, form="number")

    def name(self, token: Token) -> _Piece:
        return _piece(tree.Name(str(token)), token, form="name")

    def call(self, name: Token, *rest: Any) -> _Piece:
        arguments = tuple(piece.node for piece in rest[1:-1])
        return _piece(tree.Call(str(name), arguments), name, *rest)

    def group(self, *parts: Any) -> _Piece:
        return _piece(parts[1].node, *parts)

    def entry(self, base: _Piece, *rest: Any) -> _Piece:
        indices = tuple(piece.node for piece in rest[1:-1])
        return _piece(tree.Entry(base.node, indices), base, *rest)

    def transposed(self, base: _Piece, mark: Token) -> _Piece:
        return _piece(tree.Call("'", (base.node,)), base, mark)

    def norm(self, *parts: Any) -> _Piece:
        if parts[0][1:]:
            raise InputError(f"Cannot read {parts[0]!s}. The order follows the norm, as in ‖x‖_1.")
        order = {"F": "fro", "*": "nuc", "op": "2"}.get(parts[2][2:], parts[2][2:])
        orders = [tree.Number(order) if order.isdigit() else tree.Name(order)] * bool(order)
        return _piece(tree.Call("‖", (parts[1].node, *orders)), *parts)

    def listed(self, *parts: Any) -> _Piece:
        piece = _piece(tree.Listed(tuple(item.node for item in parts[1:-1])), *parts)
        if (parts[0], parts[-1]) != ("[", "]"):
            text = _cut(self._text[piece.start : piece.end], 50)
            raise InputError(f"Cannot read {text!r}. A list is written as in [1, 2].")
        return piece

    def over(self, name: Token, _: Token, body: _Piece, *rest: Any) -> _Piece:
        ranges = tuple(span for spans in rest[:-1] for span in spans)
        return _piece(tree.Over(str(name), body.node, ranges), name, rest[-1])

    def indicator(self, name: Token, _: Token, event: tree.Event, closing: Token) -> _Piece:
        return _piece(tree.Indicator(event), name, closing)

    def range(self, *parts: Any) -> list[tree.Range]:
        names = [str(x) for x in parts if isinstance(x, Token) and x.type == "NAME"]
        ends = [part for part in parts if isinstance(part, _Piece)]
        nodes = [end.node for end in ends]
        if is_interval := len(nodes) == 1:
            is_a_set = isinstance(nodes[0], tree.Call)
            nodes = (
                list(nodes[0].items) if isinstance(nodes[0], tree.Listed) else nodes * 2 * is_a_set
            )
        if len(nodes) != 2:
            raise self._refusal(ends[0], ends[0], "is no range. Write 1..n, or an interval [a, b].")
        spans = [tree.Range(name, nodes[0], nodes[1], is_interval) for name in names]
        event = parts[-1] if isinstance(parts[-1], tuple) else ()
        return [*spans[:-1], replace(spans[-1], event=event)]

    def event(self, *groups: list[Comparison | tree.Compound]) -> tree.Event:
        return tuple(map(tuple, groups))

    def events(self, *parts: _Chain | tree.Compound) -> list[Comparison | tree.Compound]:
        groups = ([x] if isinstance(x, tree.Compound) else self._with_lists([x]) for x in parts)
        return [link for group in groups for link in group]

    def negated(self, clause: _Chain | tree.Compound) -> tree.Compound:
        return tree.Compound("not", (tuple(self.events(clause)),))

    def bracketed(self, event: tree.Event, _: Token) -> tree.Compound:
        return tree.Compound("", event)

    def quantified(self, word: Token, _: Token, event: tree.Event, *rest: Any) -> tree.Compound:
        return tree.Compound(str(word), event, tuple(x for spans in rest[:-1] for x in spans))

    def averaged(self, *names: Token) -> list[str]:
        return list(map(str, names))

    def moment(self, word: Token, _: Token, body: _Piece, *rest: Any) -> _Piece:
        over = tuple(name for part in rest if isinstance(part, list) for name in part)
        given = next((part for part in rest if isinstance(part, tuple)), ())
        return _piece(tree.Moment(str(word), body.node, over, given), word, rest[-1])

    def chance(self, word: Token, opening: Token, event: tree.Event, *rest: Any) -> _Piece:
        node = tree.Indicator(event, text=_cut(self._text[word.start_pos : rest[-1].end_pos], 50))
        return self.moment(word.update(value="P"), opening, _piece(node, word), *rest)

    def bars(self, *parts: Any) -> _Piece:
        return _piece(tree.Call("|", (parts[1].node,)), *parts)

    def root(self, sign: Token, inside: _Piece) -> _Piece:
        form = "open root" if inside.form else ""
        return _piece(tree.Call("√", (inside.node,)), sign, inside, form=form)

    def power(self, base: _Piece, exponent: _Piece) -> _Piece:
        form = "open power" if exponent.form else ""
        return _piece(tree.Power(base.node, exponent.node), base, exponent, form=form)

    def signed(self, sign: Token, inside: _Piece) -> _Piece:
        node = tree.Sum(((1 if sign.type == "PLUS" else -1, inside.node),))
        return _piece(node, sign, inside, form=inside.form and f"signed {inside.form}")

    def spaced(self, *factors: _Piece) -> _Piece:
        for left, right in pairwise(factors):
            is_glued = left.end == right.start
            starts_with_a_digit = self._text[right.start] in ".0123456789"
            words = [x.node.word for x in (left, right) if isinstance(x.node, tree.Name) and x.form]
            if word := next((word for word in words if word in WORDS), None):
                raise self._refusal(left, right, f"has the word {word!r}, which no formula knows.")
            if is_glued and self._text[right.start] == "_":
                raise self._refusal(left, right, "has a subscript on what is no name. Remove it.")
            if (
                (starts_with_a_digit and (is_glued or (left.form == right.form == "number")))
                or left.form == "open root"
                or (left.form == "open power" and is_glued)
            ):
                raise self._refusal(left, right, "has two readings. Add brackets, or a *.")
        node = tree.Product(tuple((1, factor.node) for factor in factors))
        return _piece(node, *factors, form="spaced")

    def product(self, first: _Piece, *rest: Any) -> _Piece:
        factors = [(1, first.node)]
        for sign, factor in zip(rest[::2], rest[1::2], strict=True):
            if sign.type == "OVER" and factor.form.endswith("spaced"):
                raise self._refusal(first, factor, "has two readings. Write a/(b c), or (a/b) c.")
            factors.append((1 if sign.type == "TIMES" else -1, factor.node))
        return _piece(tree.Product(tuple(factors)), first, *rest)

    def sum(self, first: _Piece, *rest: Any) -> _Piece:
        signs = (1 if sign.type == "PLUS" else -1 for sign in rest[::2])
        terms = zip(signs, (piece.node for piece in rest[1::2]), strict=True)
        return _piece(tree.Sum(((1, first.node), *terms)), first, *rest)

    def chain(self, *parts: Any) -> _Chain:
        links = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
        return parts[::2], [
            Comparison(a.node, _IN_ASCII.get(x, str(x)), b.node) for a, x, b in links
        ]

    def within(self, *parts: Any) -> _Chain:
        subject, _, opening, low, high, closing = parts
        if "{" in opening or "}" in closing:
            raise self._refusal(
                subject, _piece(high.node, closing), "is a set. Write an interval, such as [0, 1)."
            )
        ends = ((low, ">=" if opening == "[" else ">"), (high, "<=" if closing == "]" else "<"))
        finite = [(end, sign) for end, sign in ends if not _is_infinite(end.node, sign)]
        links = [Comparison(subject.node, sign, end.node) for end, sign in finite]
        return [subject], links or [Comparison(subject.node, "==", subject.node)]

    def conditions(self, links: list[Comparison], *spans: list[tree.Range]) -> list[Comparison]:
        ranges = tuple(span for several in spans for span in several)
        return [replace(link, ranges=ranges) for link in links]

    def tests(self, *parts: _Chain) -> list[Comparison]:
        return list(self._with_lists(parts))

    def _with_lists(self, parts: Sequence[_Chain]) -> Iterator[Comparison]:
        for (before, links), (after, _) in pairwise(parts):
            if links and before[1:] and before[-1].form == after[0].form == "name":
                fault = "has two readings. Write a, b in (0, 1), or give each its own line."
                raise self._refusal(before[0], after[-1], fault)
        members: list[_Piece] = []
        for sides, links in parts:
            if not links:
                members.append(sides[0])
                continue
            if odd := next(
                (x for x in [*members, sides[0]] if members and "number" in x.form), None
            ):
                raise self._refusal(odd, sides[-1], "is no list. Write numbers as in 1000.5.")
            for member in members:
                own = links[:1] if sides[1:] else links
                yield from (Comparison(member.node, link.relation, link.rhs) for link in own)
            yield from links
            members = []
        if members:
            raise self._refusal(members[0], members[-1], "compares nothing. Write it as in: n >= 1")

    def definition(self, name: Token, *rest: Any) -> tree.Definition:
        *parameters, relation, body = rest
        if relation not in ("=", "=="):
            raise InputError(f"Cannot read {relation!s} in a definition.")
        return tree.Definition(str(name), tuple(map(str, parameters[1:-1])), body.node)

    def piece(self, name: Token, *rest: Any) -> tree.Piece:
        *indices, body = (part.node for part in rest if isinstance(part, _Piece))
        if (relation := rest[len(indices) + 2]) not in ("=", "=="):
            raise InputError(f"Cannot read {relation!s} in a definition. A bound goes in where.")
        ranges = tuple(span for part in rest if isinstance(part, list) for span in part)
        return tree.Piece(str(name), tuple(indices), body, ranges)

    def span(self, low: _Piece, high: _Piece) -> tuple[Node, Node]:
        return low.node, high.node

    def declared(self, name: Token, *rest: Any) -> tuple[str, tuple[tuple[Node, Node], ...]]:
        return str(name), rest[1:-1]

    def kind(self, first: _Piece, *more: _Piece) -> _Kind:
        properties = tuple(piece.node for piece in more)
        match first.node:
            case tree.Name(kind):
                return _Kind(kind, (), properties)
            case tree.Call(kind, sizes):
                return _Kind(kind, sizes, properties)
        raise self._refusal(first, first, "is no type.")

    def law(self, piece: _Piece) -> _Piece:
        return piece

    def typed(self, *parts: Any) -> tree.Typed:
        names, spans = zip(*(part for part in parts if type(part) is tuple), strict=True)
        kind = next((part for part in parts if isinstance(part, _Kind)), _Kind())
        law = parts[-1].node if isinstance(parts[-1], _Piece) else None
        return tree.Typed(names, kind.name, kind.sizes, spans, kind.properties, law)

    def drawn(self, name: Token, *rest: Any) -> tree.Typed:
        *indices, law = (part.node for part in rest if isinstance(part, _Piece))
        ranges = tuple(span for part in rest if isinstance(part, list) for span in part)
        if indices != [tree.Name(x.name) for x in ranges if not (x.event or x.is_interval)]:
            raise InputError(f"Give {name} plain indices, as in: X[i] ~ law for i in 1..n")
        spans = tuple((span.low, span.high) for span in ranges)
        return tree.Typed((str(name),), "", (), (spans,), (), law, ranges)


def _is_infinite(end: Node, relation: str) -> bool:
    sign, node = end.terms[0] if isinstance(end, tree.Sum) and len(end.terms) == 1 else (1, end)
    is_infinite = isinstance(node, tree.Name) and node.word in INFINITY
    if is_infinite and (sign > 0) == (">" in relation):
        raise InputError("An interval runs from its smaller end to its larger, as in (0, inf).")
    return is_infinite
