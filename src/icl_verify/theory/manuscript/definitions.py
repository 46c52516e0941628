"""The authors' own macros, as their definitions give them."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from icl_verify.theory.manuscript.sources import Stream, Token, text_of, tokens_of


class Macro(NamedTuple):
    """Each of `parameters` is None, or else the default of an optional argument."""

    body: Sequence[Token]
    parameters: Sequence[Sequence[Token] | None] = ()
    takes_a_star: bool = False

    def applied(self, call: Token, stream: Stream) -> list[Token]:
        if self.takes_a_star:
            stream.skip("*")
        arguments = []
        for default in self.parameters:
            given = stream.argument() if default is None else stream.option()
            arguments.append(default or () if given is None else given)
        found: list[Token] = []
        for token in self.body:
            if re.fullmatch(r"#[1-9]", token.text) and int(token.text[1]) <= len(arguments):
                found += arguments[int(token.text[1]) - 1]
            else:
                text = token.text[1:] if token.text.startswith("##") else token.text
                found.append(
                    call._replace(text=text, depth=call.depth + 1, is_frozen=token.is_frozen)
                )
        return found


Defined = tuple[str, Macro | None]  # None where it takes more of TeX than is followed here


def parameters_at(stream: Stream) -> Sequence[Sequence[Token] | None]:
    count, default = text_of(stream.option() or ()), stream.option()
    return [default, *[None] * 8][: int(count) if re.fullmatch("[1-9]", count) else 0]


def _command(stream: Stream) -> Defined:
    stream.skip("*")
    name, parameters = stream.word(), parameters_at(stream)
    return name, Macro(stream.argument(), parameters)


def _definition(stream: Stream) -> Defined:
    name, pattern = stream.word(), []
    while stream and stream.peek().text != "{":
        pattern += [stream.take().text.strip()]
    body, marks = stream.argument(), [*filter(None, pattern)]
    is_plain = marks == [f"#{number}" for number in range(1, len(marks) + 1)]
    return name, Macro(body, [None] * len(marks)) if is_plain else None


def _document_command(stream: Stream) -> Defined:
    name, kinds, body = stream.word(), stream.word(), stream.argument()
    if not re.fullmatch(r"(\s|m|O\{[^{}]*\})*", kinds):
        return name, None
    found = re.finditer(r"m|O\{(.*?)\}", kinds)
    return name, Macro(body, [None if x[1] is None else tokens_of(x[1]) for x in found])


def _operator(stream: Stream) -> Defined:
    stream.skip("*")
    name, body = stream.word(), stream.argument()
    has_a_font = text_of(body).startswith((r"\math", r"\text"))
    return name, Macro(body if has_a_font else [*tokens_of(r"\operatorname{"), *body, Token("}")])


def _delimiter(stream: Stream) -> Defined:
    name, left, right = stream.word(), stream.argument(), stream.argument()
    body = [Token(r"\left"), *left, Token(" "), Token("#2"), Token(r"\right"), *right]
    return name, Macro(body, [(), None], takes_a_star=True)


DEFINERS: dict[str, Callable[[Stream], Defined]] = {
    **{rf"\{word}command": _command for word in ("new", "renew", "provide")},
    r"\DeclareRobustCommand": _command,
    **{rf"\{word}def": _definition for word in ("", "g", "e", "x")},
    **{rf"\{word}DocumentCommand": _document_command for word in ("New", "Renew", "Declare")},
    r"\DeclareMathOperator": _operator,
    r"\DeclarePairedDelimiter": _delimiter,
}
