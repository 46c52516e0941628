r"""Follows \input, takes the branches of conditions, and expands the authors' macros."""

import operator
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence

from icl_verify.errors import InputError
from icl_verify.theory.language.latex.lexing import DISPLAYS
from icl_verify.theory.manuscript.definitions import DEFINERS, Macro, parameters_at
from icl_verify.theory.manuscript.sources import Folder, Stream, Token, text_of

_DEEPEST = 200  # macros within macros
_MOST_TOKENS = 3_000_000  # that macros may make
# Whatever a style makes of these, their plain meaning is the one that a draft needs.
_STRUCTURE = re.compile(
    r"\\(begin|end|label|item|title|author|chapter|(sub)*section|appendix|input|include|footnote|"
    r"newtheorem|(eq|[cC]|auto)?ref|cite[a-z]*|emph|[][()])"
)
_TEX_CONDITIONS = "true false num x mmode defined dim odd case cat csname hmode vmode inner pdf"
_COMPARISONS = {"=": operator.eq, "<": operator.lt, ">": operator.gt}
_WRAPS = re.compile(r"\\begin ?\{(?!it\}|em\}|quot|center|trivlist|list)|\\\[")


def expanded(folder: Folder) -> list[Token]:
    return list(_Expander(folder).tokens())


class _Expander:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._stream = folder, Stream(folder.main)
        self._macros: ChainMap[str, Macro | None] = ChainMap()
        self._switches: dict[str, bool] = {
            rf"\if{x}": x != "false" for x in _TEX_CONDITIONS.split()
        }
        self._styles: set[str] = set()
        self._made, self._is_maths = 0, False

    def tokens(self) -> Iterator[Token]:
        while self._stream:
            token = self._stream.take()
            is_in_a_style = token.files[-1].endswith((".sty", ".cls"))
            if token.text == "$":
                is_double = self._stream.peek().text == "$" and self._is_next("$")
                self._is_maths = not self._is_maths
                yield from [token] * (1 + is_double) * (not is_in_a_style)
            elif not token.text.startswith("\\"):
                yield token
            elif (macro := self._macros.get(token.text)) and not (token.is_frozen or is_in_a_style):
                self._expand(macro, token)
            elif not self._obeyed(token):
                yield token

    def _is_next(self, text: str) -> bool:
        if (token := self._stream.take()).text != text:
            self._stream.put_back([token])
        return token.text == text

    def _expand(self, macro: Macro, call: Token) -> None:
        made = macro.applied(call, self._stream)
        self._made += len(made) + 1
        if call.depth > _DEEPEST or self._made > _MOST_TOKENS:
            raise InputError(
                f"The macro {call.text} expands without end ({call.place}). Correct its definition."
            )
        self._stream.put_back(made)

    def _obeyed(self, token: Token) -> bool:
        """Carries out a command that leaves no trace in the text."""
        stream, word = self._stream, token.text
        if word in DEFINERS:
            self._define(*DEFINERS[word](stream), word)
        elif word == r"\let":
            name, _, other = stream.word(), stream.skip("="), stream.argument()
            own = self._macros.get(text_of(other))
            self._define(name, own or Macro([x._replace(is_frozen=True) for x in other]), word)
        elif word in (r"\newenvironment", r"\renewenvironment"):
            self._define_an_environment()
        elif word in (r"\input", r"\include", r"\subfile", r"\import", r"\subimport"):
            name = stream.word() if stream.peek().text == "{" else self._bare_name()
            name = f"{name.rstrip('/')}/{stream.word()}" if "import" in word else name
            stream.put_back(self._folder.tokens(name.strip('"'), token))
        elif word in (r"\usepackage", r"\RequirePackage"):
            self._use_styles(token)
        elif word == r"\endinput":
            while stream and stream.peek().files[: len(token.files)] == token.files:
                stream.take()
        elif word == r"\ensuremath":
            marks = [token._replace(text="$")] * (not self._is_maths)
            stream.put_back([*marks, *stream.argument(), *marks, token._replace(text=" ")])
        elif word in (r"\begin", r"\end"):
            return self._at_an_environment(token)
        elif word in (r"\[", r"\(", r"\]", r"\)"):
            self._is_maths = word[1] in "[("
            return False
        elif word not in (r"\xspace", r"\protect", r"\relax", r"\global", r"\fi"):
            return self._branched(token)
        return True

    def _bare_name(self) -> str:
        self._is_next(" ")
        return text_of(self._stream.until(" "))

    def _define(self, name: str, macro: Macro | None, definer: str) -> None:
        is_internal = macro and any("@" in x.text and x.text[0] == "\\" for x in macro.body)
        is_taken = definer == r"\providecommand" and name in self._macros
        if not (_STRUCTURE.fullmatch(name) or is_taken):
            scope = self._macros.maps[-1 if definer in (r"\gdef", r"\xdef") else 0]
            scope[name] = None if is_internal else macro

    def _define_an_environment(self) -> None:
        """Only one that wraps another is opened. Any other is known by its name."""
        self._stream.skip("*")
        name, parameters = self._stream.word(), parameters_at(self._stream)
        opening, closing = self._stream.argument(), self._stream.argument()
        if _WRAPS.search(text := text_of(opening)) and "@" not in text and name != "proof":
            self._macros[rf"\begin {name}"] = Macro(opening, parameters)
            self._macros[rf"\end {name}"] = Macro(closing)

    def _at_an_environment(self, token: Token) -> bool:
        name = self._stream.argument()
        if macro := self._macros.get(f"{token.text} {text_of(name)}"):
            self._expand(macro, token)
            return True
        if text_of(name).rstrip("*") in DISPLAYS:
            self._is_maths = token.text == r"\begin"
        if token.text == r"\begin":
            self._macros = self._macros.new_child()
        elif self._macros.maps[1:]:
            self._macros = self._macros.parents
        self._stream.put_back([token._replace(text="{"), *name, token._replace(text="}")])
        return False

    def _use_styles(self, token: Token) -> None:
        """The authors' own styles lie beside the paper. Their definitions count, and no more."""
        self._stream.option()
        for name in reversed([f"{x.strip()}.sty" for x in self._stream.word().split(",")]):
            if self._folder.has(name) and name not in self._styles:
                self._styles.add(name)
                self._stream.put_back(self._folder.tokens(name, token))

    def _branched(self, token: Token) -> bool:
        stream, word = self._stream, token.text
        setting = re.fullmatch(r"\\(\w+?)(true|false)", word)
        if word == r"\newif":
            self._switches[stream.word()] = False
        elif word == r"\ifthenelse":
            test, branches = Stream(stream.argument()), (stream.argument(), stream.argument())
            stream.put_back(branches[not self._is_true(test)])
        elif word in self._switches:
            if not self._holds(word):
                self._skip_a_branch()
        elif word == r"\else" and not token.files[-1].endswith(".sty"):
            self._skip_a_branch()
        elif setting and rf"\if{setting[1]}" in self._switches:
            self._switches[rf"\if{setting[1]}"] = setting[2] == "true"
        else:
            return False
        return True

    def _value(self, tokens: Sequence[Token]) -> str:
        macro = self._macros.get(text := text_of(tokens))
        return text_of(macro.body) if macro else text

    def _is_true(self, test: Stream) -> bool:
        if test.skip(r"\equal"):
            return self._value(test.argument()) == self._value(test.argument())
        if test.skip(r"\boolean"):
            return self._switches.get(rf"\if{test.word()}", False)
        return not (test.skip(r"\isempty") and test.word())

    def _holds(self, word: str) -> bool:
        """A condition that cannot be decided here takes its first branch."""
        stream = self._stream
        if word == r"\ifdefined":
            return stream.word() in self._macros
        if word == r"\ifx":
            one, other = stream.word(), stream.word()
            return one == other or self._macros.get(one) == self._macros.get(other)
        if word == r"\ifnum":
            left, sign, right = (self._value(stream.argument()) for _ in range(3))
            if left.isdecimal() and right.isdecimal() and sign in _COMPARISONS:
                return bool(_COMPARISONS[sign](float(left), float(right)))
        return self._is_maths if word == r"\ifmmode" else self._switches[word]

    def _skip_a_branch(self) -> None:
        depth = 0
        while self._stream:
            word = self._stream.take().text
            if not depth and word in (r"\else", r"\fi"):
                return
            depth += (word in self._switches) - (word == r"\fi")
