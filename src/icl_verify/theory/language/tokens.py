"""Splits a formula into tokens, and settles what a grammar cannot: calls, bars and "in"."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise

from lark import Lark, Token, UnexpectedCharacters

from icl_verify.errors import InputError

LONGEST = 2000  # characters
MOST_TOKENS = 500  # on one side of a relation
DEEPEST = 30

_LOOKALIKES = str.maketrans("ˆˉ", "^⁻")  # as they come out of a PDF
_POWER = re.compile(r"\s*(\^|\*\*)")
_ENDS_A_VALUE = ("NUMBER", "NAME", "CLOSE", "CLOSING_BAR", "CLOSING_NORM", "PRIME")
_STARTS_A_VALUE = (
    "NUMBER",
    "NAME",
    "FUNCTION",
    "OPEN",
    "BAR",
    "ROOT",
    "PLUS",
    "MINUS",
    "NORM",
    "INDICATOR",
    "MOMENT",
    "CHANCE",
)
CHANCE_WORDS = {"E": "MOMENT", "Var": "MOMENT", "P": "CHANCE", "Pr": "CHANCE"}
_SCOPES = {"over": "_AVERAGED", "given": "_GIVEN"}
_JOINS = {"if": "IF", "and": "_AND", "or": "_OR"}
_WORDS = (*_JOINS.values(), *_SCOPES.values())
SEMIDEFINITE = dict.fromkeys(("<<", "⪯", "≼"), "<<") | dict.fromkeys((">>", "⪰", "≽"), ">>")
_NOTHING = Token("", "", start_pos=-1, end_pos=-1)


@cache
def grammar() -> Lark:
    starts = ["formula", "conditions", "declaration"]
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", lexer="basic", start=starts)


def normalised(text: str) -> str:
    if len(text) > LONGEST:
        raise InputError(
            f"The formula has {len(text):,} characters, and the limit is {LONGEST:,}. Shorten it."
        )
    pieces = re.split("(`[^`]*`)", text)  # a name in backticks stays as it is
    return "".join(piece if at % 2 else _on_the_line(piece) for at, piece in enumerate(pieces))


def _on_the_line(text: str) -> str:
    if grouped := re.search(r"\d+,0\d\d", text):
        raise InputError(f"{grouped[0]!r} has two readings. Write numbers as in 1000.5.")
    plain, was_raised = "", False
    for position, letters in groupby(text.translate(_LOOKALIKES), _position):
        run = unicodedata.normalize("NFKC", "".join(letters)).replace("ᐟ", "/")
        is_raised = position == "<super>"
        if (is_raised and re.search(r"[^\W\d]\d", run)) or (was_raised and _POWER.match(run)):
            raise InputError("A power on a raised power has two readings. Use ^ and brackets.")
        if was_raised := is_raised:
            run = "^({})".format(re.sub(r"(?<=[^\W\d])(?=[^\W\d])", " ", run))
        elif position == "<sub>" and plain.endswith(("‖", "∥")):
            run = f"_{run}"
        elif position == "<sub>" and not (run.isalnum() and plain[-1:].isalnum()):
            raise InputError(
                f"The subscript {run!r} is no part of a name. Use a name such as x_1, "
                "or a function such as relu(x)."
            )
        plain += run
    return plain


def _position(letter: str) -> str:
    """Unicode's plain form of a raised or lowered letter would stand on the line."""
    tag = "<super>" if letter == "ᐟ" else unicodedata.decomposition(letter).partition(" ")[0]
    return tag if tag in ("<super>", "<sub>") else ""


def require_shallow(depth: int) -> None:
    if depth > DEEPEST:
        raise InputError(f"The formula is nested more than {DEEPEST} deep. Flatten it.")


def _lexed(text: str) -> list[Token]:
    try:
        tokens = list(grammar().lex(text))
    except UnexpectedCharacters as error:
        if error.char == "`":
            raise InputError("A backtick is not closed. Write a name as in `val/loss`.") from None
        if error.char == "\\":
            raise InputError(r"LaTeX goes between dollar signs, as in: $x \le 1$") from None
        raise InputError(
            f"{error.char!r} cannot stand in a formula. "
            "Use numbers, names, + - * / ^, brackets, and functions such as sqrt(x)."
        ) from None
    _find_ranges(tokens)
    depth = 0
    for before, token, after in _with_neighbours(tokens):
        require_shallow(depth := depth + (token.type == "OPEN") - (token.type == "CLOSE"))
        follows_a_value = before.type in (*_ENDS_A_VALUE, "BAR", "NORM")
        if token.type == "PRIME" and not follows_a_value:
            raise InputError(
                "Text in quotes cannot stand in a formula. A ' only transposes, as in x' y."
            )
        if token.type == "NAME" and follows_a_value and token == "in" and after.type == "OPEN":
            token.type = "IN"
    sides = groupby(tokens, lambda token: token.type == "RELATION")
    if any(len(list(side)) > MOST_TOKENS for _, side in sides):
        raise InputError(f"The formula has more than {MOST_TOKENS} parts. Shorten it.")
    return tokens


def _find_ranges(tokens: Sequence[Token]) -> None:
    """The word for is a name, unless it begins "for i in" or "for i, j in"."""
    for start in (place for place, token in enumerate(tokens) if place and token == "for"):
        end = start + 2
        while tokens[end : end + 1] == [","]:
            end += 2
        if tokens[end : end + 1] in (["in"], ["∈"]) and tokens[end - 1].type == "NAME":
            tokens[start].type, tokens[end].type = "_FOR", "_WITHIN"


def has_marks_of_objects(text: str) -> bool:
    """Does it have a range, a list, a transpose or the like, which no scalar formula has?"""
    in_a_list: list[bool] = []
    for before, token, _ in _with_neighbours(_lexed(normalised(text))):
        if token.type == "OPEN":
            in_a_list.append(token == "[" and before.type not in ("NAME", "IN"))
        elif token.type == "CLOSE":
            del in_a_list[-1:]
        is_a_mark = token.type in ("PRIME", "NORM", "_DOTS", "_FOR") or token in SEMIDEFINITE
        if is_a_mark or (token == "," and any(in_a_list[-1:])):
            return True
    return False


def called(text: str) -> set[str]:
    """The names that a bracket follows."""
    pairs = pairwise(_lexed(normalised(text)))
    return {str(token) for token, after in pairs if (token.type, after.type) == ("NAME", "OPEN")}


def _with_neighbours(tokens: Sequence[Token]) -> Iterator[tuple[Token, Token, Token]]:
    return zip([_NOTHING, *tokens], tokens, [*tokens[1:], _NOTHING], strict=False)


def standing_alone(text: str) -> set[str]:
    """The names that no bracket follows, and that are therefore no functions."""
    pairs = pairwise([*_lexed(normalised(text)), _NOTHING])
    names = ((str(token), after) for token, after in pairs if token.type == "NAME")
    return {name for name, after in names if after.type != "OPEN" or name.startswith("`")}


def tokens_of(
    text: str,
    is_variable: Callable[[str], bool],
    has_objects: bool,
    chance_words: Collection[str],
    is_a_declaration: bool,
) -> list[Token]:
    """`chance_words` are those of E, Var and P that have their special meaning."""
    tokens = _lexed(text)
    if has_objects and is_a_declaration and is_a_draw(text):
        _find_the_law(tokens)
    if has_objects:
        _find_chances(tokens, chance_words)
        _find_marks(tokens, is_variable)
        _find_events(tokens)
    for before, token, after in () if has_objects else _with_neighbours(tokens):
        if (
            token == "and"
            and before.type in (*_ENDS_A_VALUE, "BAR")
            and after.type in _STARTS_A_VALUE
        ):
            token.type = "_AND"
    for token, after in pairwise(tokens):
        if token.type == "NAME" and after.type == "OPEN":
            if not is_variable(token):
                token.type = "INDICATOR" if has_objects and token == "indicator" else "FUNCTION"
            elif after != "(" and token.end_pos == after.start_pos:
                raise InputError(
                    f"{token}{after} looks like an index, and {token} is a single number. "
                    f'To give it entries, add a line such as: let = ["{token}: vector(n)"]'
                )
    _pair_bars(tokens)
    return tokens


def is_a_draw(line: str) -> bool:
    """Of a line of let."""
    return bool(re.match(r"[^=<>]*[~∼]", line))


def _find_the_law(tokens: Sequence[Token]) -> None:
    for before, token, after in _with_neighbours(tokens):
        if token in ("~", "∼"):
            token.type = "_DRAWN"
        elif (before.type, token.type, after.type) == ("_DRAWN", "NAME", "OPEN"):
            token.type = "FUNCTION"


def _find_chances(tokens: Sequence[Token], words: Collection[str]) -> None:
    """The words over and given are special only directly inside E, Var or P."""
    heads = [""]
    for before, token, after in _with_neighbours(tokens):
        follows_a_value = before.type in (*_ENDS_A_VALUE, "BAR", "NORM")
        if token in words and after.type == "OPEN":
            token.type = CHANCE_WORDS[token]
        elif token.type == "OPEN":
            heads.append(before.type)
        elif token.type == "CLOSE" and heads[1:]:
            heads.pop()
        elif token in _SCOPES and follows_a_value and heads[-1] in CHANCE_WORDS.values():
            token.type = _SCOPES[token]


def _find_events(tokens: Sequence[Token]) -> None:
    """Negations, all(...) and any(...), and the brackets that hold an event."""
    brackets: list[tuple[Token, Token]] = []
    for before, token, after in _with_neighbours(tokens):
        if token == "not" and before.type not in _ENDS_A_VALUE and after.type in _STARTS_A_VALUE:
            token.type = "_NOT"
        if token.type in ("OPEN", "INDEX"):
            brackets.append((before, token))
        elif token.type == "CLOSE":
            del brackets[-1:]
        elif brackets and token.type == "_FOR" and brackets[-1][0] in ("all", "any"):
            brackets[-1][0].type = "QUANTIFIER"
        elif brackets and token.type in ("RELATION", "IN", "_AND", "_OR", "_NOT"):
            head, bracket = brackets[-1]
            if head.type in ("OPEN", "_EVENT", "_NOT", "_GIVEN", *_JOINS.values()):
                bracket.type = "_EVENT"


def _find_marks(tokens: Sequence[Token], is_variable: Callable[[str], bool]) -> None:
    """Indices, the words that join conditions, and the two ends of each norm."""
    is_open = [False]  # a norm, within each bracket
    for before, token, after in _with_neighbours(tokens):
        follows_a_value = before.type in (*_ENDS_A_VALUE, "BAR")
        if token.type == "OPEN":
            is_open.append(False)
            has_entries = is_variable(before) if before.type == "NAME" else before.type == "CLOSE"
            if token == "[" and before.end_pos == token.start_pos and has_entries:
                token.type = "INDEX"
        elif token.type == "CLOSE" and is_open[1:]:
            is_open.pop()
        elif token.type == "NORM":
            token.type = "CLOSING_NORM" if is_open[-1] else "NORM"
            is_open[-1] = not is_open[-1]
        elif token in _JOINS and follows_a_value and after.type in _STARTS_A_VALUE:
            token.type = _JOINS[token]


def _pair_bars(tokens: Sequence[Token]) -> None:
    """Bars pair up within one bracket, and on one side of a relation."""
    groups: list[list[tuple[Token, Token, Token]]] = [[]]
    for before, token, after in _with_neighbours(tokens):
        if token.type == "BAR":
            groups[-1].append((before, token, after))
        elif token.type in ("OPEN", "INDEX", "_EVENT"):
            groups.append([])
        elif token.type == "CLOSE" and groups[1:]:
            choose_roles(groups.pop())
        elif token.type in ("RELATION", "_COMMA", "IN", "_FOR", "_DOTS", *_WORDS):
            choose_roles(groups[-1])
            groups[-1] = []
    choose_roles(groups[-1])


def choose_roles(bars: Sequence[tuple[Token, Token, Token]]) -> None:
    """Of the readings that balance, the one whose bars hug what they enclose."""
    # For each depth and last role: the oddities so far, and up to two readings that have that few.
    best: dict[tuple[int, bool], tuple[int, list[tuple[bool, ...]]]] = {(0, False): (0, [()])}
    for before, bar, after in bars:
        reached: dict[tuple[int, bool], tuple[int, list[tuple[bool, ...]]]] = {}
        for (depth, opened), (oddities, readings) in best.items():
            follows_a_value = not opened if before.type == "BAR" else before.type in _ENDS_A_VALUE
            options = []
            if after.type in _STARTS_A_VALUE and depth < DEEPEST:
                is_signed = follows_a_value and after.type in ("PLUS", "MINUS")
                options.append((True, is_signed + (bar.end_pos != after.start_pos)))
            if depth and follows_a_value:
                options.append((False, int(before.end_pos != bar.start_pos)))
            for opens, odd in options:
                state, count = (depth + (1 if opens else -1), opens), oddities + odd
                fewest, known = reached.get(state, (count, []))
                if count <= fewest:
                    longer = [(*reading, opens) for reading in readings]
                    reached[state] = count, [*known * (count == fewest), *longer][:2]
        best = reached
    _, readings = best.get((0, False), (0, []))
    if len(readings) != 1:
        fault = "can be paired in two ways" if readings else "do not pair up"
        raise InputError(f"The bars |...| {fault}. Write abs(...) instead.")
    for (_, bar, _), opens in zip(bars, readings[0], strict=True):
        bar.type = "BAR" if opens else "CLOSING_BAR"
