"""Splits LaTeX into items. It settles fonts and text, and drops what is only layout."""

import re
from collections.abc import Iterator

from icl_verify.theory.language.latex import signs
from icl_verify.theory.language.latex.items import APART, GLUED, SPACED, Item, Refusal
from icl_verify.theory.language.tokens import require_shallow

MATRICES = ("pmatrix", "bmatrix")
DISPLAYS = ("equation", "align", "gather", "multline", "eqnarray", "displaymath", "flalign")
_INNER_DISPLAYS = ("aligned", "gathered", "split", "multlined", "math")

# A comma in 1{,}125 could be a decimal one, and in 1{,}000 it cannot.
_GROUPED = r"[1-9][0-9]{0,2}(?:(?:\\,[0-9]{3})+|(?:\{,\}[0-9]{3}){2,}|\{,\}000)(?![0-9])"
_TOKEN = re.compile(
    r"\\(?:begin|end)\s*\{[A-Za-z*]+\}|\\\\(?:\[[\d.-]+[a-z]{2}\])?|\\not\s*=|\\[A-Za-z]+|\\.|"
    rf"{_GROUPED}|"
    r"\.{2,3}|[0-9]+(?:\.[0-9]+)?|\.[0-9]+|:=|!=|%[^\n]*\n|.",
    re.DOTALL,
)
_THIN = re.compile(r"~|\\[,;:>\s]|\\(thin|med|thick|en)space")
_LAYOUT = re.compile(
    r"%.*\n|\\(!|(display|text|script)style|(no)?limits|nonumber|notag|allowbreak|qedhere|xspace|"
    r"mathstrut|ensuremath|boxed|substack|mathclap|smash|footnotemark|tiny|small)"
)
_LAYOUT_WITH_AN_ARGUMENT = re.compile(r"\\(label|tag|color|textcolor|[hv]?phantom|vspace)")
_SIZE = re.compile(r"\\(?:(l)eft|(r)ight|(m)iddle|[bB]igg?([lrm]?))")
_BRACKETS = {"(", ")", "[", "]", "|", "/"} | {r"\{", r"\}", r"\|"}
_BRACKETS |= {f"\\{side}{name}" for side in "lr" for name in ("angle", "floor", "ceil")}
_IN_A_NAME = re.compile(
    rf"(?:{'|'.join(map(re.escape, signs.UPRIGHT | signs.TEXT))})\b|\\[,!]|[{{}}]"
)
# As pasted from a string in double quotes, where TOML has taken these for its own escapes.
_EATEN = re.compile(
    r"[\b\f]|\t(au|heta|o|op|ext\w*|imes|ilde|anh?|frac)\b|\r(ho|ight|angle|[vV]ert)"
    r"|\n(u|eq?|abla)(?![A-Za-z])"
)


def lexed(latex: str) -> list[Item]:
    """A bar has the font "l" or "r" if the text says which end it is."""
    if eaten := _EATEN.search(latex):
        raise Refusal(
            "has lost a backslash. Put LaTeX in single quotes, as in: holds = '$\\tau > 0$'",
            Item("", eaten.start(), eaten.end() + 8),
        )
    return list(_Lexer(latex, 0, len(latex), 0).items())


class _Lexer:
    def __init__(self, latex: str, start: int, end: int, depth: int) -> None:
        require_shallow(depth)
        self._latex, self._at, self._end, self._depth = latex, start, end, depth

    def items(self) -> Iterator[Item]:
        gap = GLUED
        while token := self._token():
            if token.word.isspace() or _THIN.fullmatch(token.word):
                gap = max(gap, SPACED if token.word.isspace() else APART)
                continue
            for item in self._meant_by(token):
                yield item._replace(gap=max(gap, item.gap))
                gap = GLUED

    def _token(self) -> Item | None:
        found = _TOKEN.match(self._latex, self._at, self._end)
        self._at = found.end() if found else self._end
        return found and Item(found[0], *found.span())

    def _next(self, owner: Item) -> Item:
        while (token := self._token()) and token.word.isspace():
            pass
        if not token:
            raise Refusal("is not complete. Check its braces.", owner)
        return token

    def _argument(self, owner: Item) -> tuple[int, int]:
        if (first := self._next(owner)).word == "*":
            first = self._next(owner)
        if first.word == "{":
            return first.end, self._to_the_closing_brace(owner).start
        if first.word in signs.ACCENTS | signs.FONTS:
            self._depth += 1
            require_shallow(self._depth)
            self._argument(first)
            self._depth -= 1
        elif first.is_number:
            self._at = first.start + 1
        return first.start, self._at

    def _to_the_closing_brace(self, owner: Item) -> Item:
        depth = 1
        while depth:
            token = self._next(owner)
            depth += (token.word == "{") - (token.word == "}")
        return token

    def _within(self, start: int, end: int) -> list[Item]:
        return list(_Lexer(self._latex, start, end, self._depth + 1).items())

    def _meant_by(self, token: Item) -> Iterator[Item]:
        word = signs.SPELLINGS.get(token.word, token.word)
        if _LAYOUT.fullmatch(word):
            return
        if _LAYOUT_WITH_AN_ARGUMENT.fullmatch(word):
            self._argument(token)
        elif word == r"\hspace":
            self._argument(token)
            yield token._replace(word=r"\quad")
        elif size := _SIZE.fullmatch(word):
            yield from self._sized(token, "".join(size.groups("")))
        elif word in signs.FONTS or word in signs.UPRIGHT or word in signs.TEXT:
            yield from self._in_a_font(token)
        elif environment := re.fullmatch(r"\\(begin|end)\s*\{(.*?)\*?\}", word):
            if environment[2] in MATRICES:
                yield token._replace(word=f"\\{environment[1]}")
            elif environment[2] not in (*DISPLAYS, *_INNER_DISPLAYS):
                raise Refusal("cannot be read. Write a plain formula, or a pmatrix.", token)
        elif word in signs.OPERATORS:
            yield token._replace(word=signs.OPERATORS[word], font="rm")
        elif re.fullmatch(r"\\\\.*|\\not\s*=", word):
            yield token._replace(word="\\\\" if word[1] == "\\" else r"\ne")
        elif re.fullmatch(_GROUPED, word):
            yield token._replace(word=re.sub(r"\D", "", word))
        elif word == "!=":
            raise Refusal("has two readings. Write \\ne, or put a space after a factorial.", token)
        elif word[0] == "\\" and word not in signs.KNOWN and word not in _BRACKETS:
            unknown = "is no macro that can be read. Write out what it stands for."
            raise Refusal(signs.WHY_NOT.get(word, unknown), token)
        else:
            side = token.word[1] if re.fullmatch(r"\\[lr][vV]ert", token.word) else ""
            yield token._replace(word=word, font=side)

    def _sized(self, size: Item, side: str) -> Iterator[Item]:
        bracket = self._next(size)
        word = {"<": r"\langle", ">": r"\rangle"}.get(bracket.word, bracket.word)
        word = signs.SPELLINGS.get(word, word)
        if re.fullmatch(r"\\[lr][vV]ert", bracket.word):
            side = bracket.word[1]
        if word in ("|", r"\mid") and (side == "m" or word != "|"):
            yield Item(r"\mid", size.start, bracket.end)
        elif word in _BRACKETS:
            yield Item(word, size.start, bracket.end, side * (word in ("|", r"\|")))
        elif word != ".":
            raise Refusal("needs a bracket after it.", size)

    def _in_a_font(self, macro: Item) -> Iterator[Item]:
        if macro.word in (r"\rm", r"\bf", r"\cal"):  # these last to the end of their group
            start, end = self._at, self._to_the_closing_brace(macro).start
            self._at = end
        else:
            start, end = self._argument(macro)
        whole = macro._replace(end=self._at)
        if font := signs.FONTS.get(macro.word):
            for item in self._within(start, end):
                has_a_font = item.is_letter or item.is_number
                yield (
                    item._replace(font=font, start=whole.start, end=whole.end)
                    if has_a_font
                    else item
                )
        elif macro.word in signs.TEXT and not self._latex.startswith(tuple(signs.FONTS), start):
            for place, piece in enumerate(self._latex[start:end].split("$")):
                stop = start + len(piece)
                yield from self._within(start, stop) if place % 2 else _in_words(piece, whole)
                start = stop + 1
        else:
            name = "".join(_IN_A_NAME.sub("", self._latex[start:end]).replace("\\_", "_").split())
            is_a_name = re.fullmatch(r"[\w.]+", name) and not re.search(
                r"(?<!\\)_", self._latex[start:end]
            )
            yield from _in_words(name, whole) if is_a_name else self._within(start, end)


def _in_words(text: str, place: Item) -> Iterator[Item]:
    """Text that has a space at either end is a part of a sentence, and so no name."""
    text = re.sub(r"\\[ ,;]|~", " ", _IN_A_NAME.sub("", text)).replace("\\_", "_")
    if text.lstrip().startswith(","):
        yield place._replace(word=",")
    phrase = " ".join(text.split()).strip(" ,.")
    if phrase.startswith("and ") and phrase[4:] in signs.PHRASES:
        phrase = phrase[4:]
    if phrase in signs.PHRASES:
        yield place._replace(word=signs.PHRASES[phrase])
    elif phrase == text and phrase[:1] not in "-(" and (len(phrase) > 1 or phrase.isalnum()):
        yield place._replace(word=signs.FUNCTION_NAMES.get(phrase, phrase), font="rm")
    elif phrase:
        yield place._replace(word=f" {phrase}", font="prose")
