"""Pairs the brackets and the bars of a LaTeX formula, and joins its lines."""

from collections.abc import Iterator
from itertools import groupby

from lark import Token

from icl_verify.errors import InputError
from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.items import GLUED, Item, Items, Refusal, cut, has
from icl_verify.theory.language.latex.lexing import lexed
from icl_verify.theory.language.tokens import choose_roles, require_shallow

_CLOSINGS = {"(": (")", "]"), "[": ("]", ")"), "{": ("}",), r"\{": (r"\}",), r"\begin": (r"\end",)}
_CLOSINGS |= {f"\\l{name}": (f"\\r{name}",) for name in ("angle", "floor", "ceil")}
_BARS = ("|", r"\|")
_SIGNS = signs.LINKS | signs.JOINS | signs.ARITHMETIC
_TAKE_AN_OPERAND = {*signs.OPERATORS.values(), *signs.BIG_OPERATORS, r"\int", r"\sqrt", r"\neg"}


def items_of(latex: str) -> list[Item]:
    levels: list[list[Item]] = [[]]
    openings: list[Item] = []
    for item in lexed(latex):
        is_a_bar = item.word in _BARS
        if item.word in _CLOSINGS or (is_a_bar and item.font == "l"):
            openings.append(item)
            levels.append([])
            require_shallow(len(openings))
        elif any(item.word in x for x in _CLOSINGS.values()) or (is_a_bar and item.font == "r"):
            if not openings or item.word not in _CLOSINGS.get(
                openings[-1].word, [openings[-1].word]
            ):
                raise Refusal("closes a bracket that is not open.", *levels[-1][-3:], item)
            inside = levels.pop()
            levels[-1].append(_group(openings.pop(), inside, item))
        else:
            levels[-1].append(item)
    if openings:
        raise Refusal("opens a bracket that is not closed.", openings[-1], *levels[-1][:3])
    while levels[0] and levels[0][-1].word in (".", ",", "&", *signs.BREAKS):
        levels[0].pop()
    return _settled(levels[0])


def _group(opening: Item, inside: Items, closing: Item) -> Item:
    inside = _with_a_divider(inside) if opening.word == "(" else inside
    inside = _settled(inside, is_a_matrix=opening.word == r"\begin")
    return opening._replace(end=closing.end, font="", inside=tuple(inside), closing=closing.word)


def _with_a_divider(items: Items) -> Items:
    """In KL(p ‖ q), the bars are a comma."""
    bars = [at for at, item in enumerate(items) if item.word in _BARS and not item.closing]
    marks = [items[at].word for at in bars]
    is_one = marks == [r"\|"] or (marks == ["|", "|"] and bars[1] - bars[0] == 1)
    if not is_one or bars[0] == 0 or bars[-1] == len(items) - 1:
        return items
    return [*items[: bars[0]], items[bars[0]]._replace(word=","), *items[bars[-1] + 1 :]]


def _settled(items: Items, *, is_a_matrix: bool = False) -> list[Item]:
    items = _with_ellipses(items if is_a_matrix else [*_on_one_line([*_with_plain_links(items)])])
    parts = groupby(items, lambda item: item.word in {*signs.LINKS, *signs.JOINS, "&"})
    return [item for _, part in parts for item in _with_bars(_with_norms([*part]))]


def _with_plain_links(items: Items) -> Iterator[Item]:
    r"""What \overset puts on a relation may be a remark, or may change its meaning."""
    place = 0
    while place < len(items):
        item, *rest = items[place : place + 3]
        place += 1
        if item.word != r"\overset" or len(rest) < 2:
            yield item
            continue
        remark, (link, *more) = rest[0], rest[1].inside or rest[1:]
        said = "".join(x.word for x in _leaves(remark)).strip().replace(".", "").lower()
        is_a_remark = said.startswith("(") or (link.word == r"\sim" and said in ("iid", "ind"))
        if link.word == "=" and said in ("def", r"\delta"):
            link = link._replace(word=":=")
        elif more or link.word not in signs.LINKS or not is_a_remark:
            raise Refusal("is no relation that can be judged.", item, *rest)
        yield link._replace(start=item.start, end=rest[1].end)
        place += 2


def _leaves(item: Item) -> Iterator[Item]:
    yield from [item] * (item.word != "{")
    yield from (leaf for inner in item.inside for leaf in _leaves(inner))


def _on_one_line(items: Items) -> Iterator[Item]:
    """A break beside a sign is layout. Any other one parts two statements."""
    runs = [[*run] for _, run in groupby(items, lambda x: x.word in {*signs.BREAKS, "&"})]
    for before, run, after in zip([[], *runs], runs, [*runs[1:], []], strict=False):
        if run[0].word not in {*signs.BREAKS, "&"}:
            yield from run
        elif before and after and has(run, ["\\\\"]) and after[0].word not in _SIGNS:
            yield from [run[0]._replace(word="\\\\")] * (before[-1].word not in _SIGNS - {","})
        elif before and after and before[-1].word not in _SIGNS:
            if (
                after[0].word == "-"
                and has(after, signs.LINKS)
                and has(items[: items.index(run[0])], signs.LINKS)
            ):
                raise Refusal(
                    "may go on with the line before it, or not. Add a comma, or join them.", *after
                )
            yield from [run[0]._replace(word=r"\quad")] * (after[0].word not in _SIGNS)


def _with_ellipses(items: Items) -> list[Item]:
    r"""Makes 1, 2, \dots, n into 1..n."""
    found: list[Item] = []
    for before, item, after in zip([None, *items], items, [*items[1:], None], strict=False):
        if item.word == r"\dots" and has(filter(None, [before, after]), [","]):
            found = found[:-1] if found and found[-1].word == "," else found
            last, rest = cut(found[::-1], [","])
            if _is_the_next(rest[1 : len(last) + 1], last):
                del found[-len(last) - 1 :]
            found.append(item._replace(word=".."))
        elif not (item.word == "," and found and found[-1].word == ".."):
            found.append(item)
    return found


def _is_the_next(first: Items, second: Items) -> bool:
    one, other = ([x.word for item in own for x in _leaves(item)] for own in (first, second))
    changes = [(a, b) for a, b in zip(one, other, strict=False) if a != b]
    return len(one) == len(other) and changes in ([("0", "1")], [("1", "2")])


def _ends_a_value(items: Items) -> bool:
    r"""Not so \sum_i, which waits for one."""
    while len(items) > 2 and items[-2].word in ("_", "^"):
        items = items[:-2]
    if not items or items[-1].word in _SIGNS or items[-1].word in _TAKE_AN_OPERAND:
        return False
    return (items[-1].word, items[-1].font) != ("E", "bb")


def _is_loose(item: Item, bar: str) -> bool:
    return item.word == bar and not item.closing


def _with_norms(items: list[Item]) -> list[Item]:
    """Bars that all come two at a time are norms too."""
    bars = [at for at, item in enumerate(items) if _is_loose(item, "|")]
    seconds = bars[1::2]
    if len(bars) % 4 == 0 and all(x - 1 in bars[::2] and items[x].gap == GLUED for x in seconds):
        for at in reversed(seconds):
            items[at - 1 : at + 1] = [items[at - 1]._replace(word=r"\|", end=items[at].end)]
    levels: list[list[Item]] = [[]]
    for item in items:
        if not _is_loose(item, r"\|"):
            levels[-1].append(item)
        elif levels[1:] and _ends_a_value(levels[-1][1:]):
            opening, *inside = levels.pop()
            levels[-1].append(_group(opening, inside, item))
        else:
            levels.append([item])
            require_shallow(len(levels))
    if levels[1:]:
        raise Refusal("opens a norm that is not closed.", *levels[-1])
    return levels[0]


def _with_bars(items: list[Item]) -> list[Item]:
    """A bar that is left over means "given"."""
    bars = [at for at, item in enumerate(items) if _is_loose(item, "|")]
    if not bars:
        return items
    readings = [] if len(bars) % 2 else [_paired(items)]
    for at in bars * (len(bars) % 2):
        before, after = _paired(items[:at]), _paired(items[at + 1 :])
        if before and after and _ends_a_value(before):
            readings.append([*before, items[at]._replace(word=r"\mid"), *after])
    if len(readings) != 1 or not readings[0]:
        fault = r"has bars that do not pair up in just one way. Write \lvert x \rvert."
        raise Refusal(fault, *items[bars[0] : bars[-1] + 2])
    return readings[0]


def _paired(items: Items) -> list[Item]:
    """Nothing, unless they pair up in one way. Spaces are not printed, so they do not count."""

    def token(kind: str) -> Token:
        return Token(kind, "", start_pos=0, end_pos=0)

    def before(at: int) -> str:
        return "BAR" if at and _is_loose(items[at - 1], "|") else "NAME" * _ends_a_value(items[:at])

    def after(at: int) -> str:
        word = items[at + 1].word if items[at + 1 :] else "^"
        return "PLUS" if word in ("+", "-") else "NAME" * (word not in {*_SIGNS, *"^_!'"})

    bars = {at: token("BAR") for at, item in enumerate(items) if _is_loose(item, "|")}
    try:
        choose_roles([(token(before(at)), bar, token(after(at))) for at, bar in bars.items()])
    except InputError:
        return []
    levels: list[list[Item]] = [[]]
    for at, item in enumerate(items):
        if at not in bars:
            levels[-1].append(item)
        elif bars[at].type == "BAR":
            levels.append([item])
        else:
            opening, *inside = levels.pop()
            levels[-1].append(_group(opening, inside, item))
    return levels[0]
