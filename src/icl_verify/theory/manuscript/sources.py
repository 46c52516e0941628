"""A manuscript's files, as a stream of TeX's tokens."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from icl_verify.errors import InputError
from icl_verify.files import printable, read_text

_VERBATIM = "verbatim|Verbatim|lstlisting|minted|comment|filecontents"
_TOKEN = re.compile(
    rf"(%[^\n]*(?:\n[ \t]*)?|\\begin\{{({_VERBATIM})\*?\}}.*?\\end\{{\2\*?\}}|"
    r"\\verb\*?([^A-Za-z\s]).*?\3)"
    r"|\\(?:url|href)\{[^{}]*\}|\\[A-Za-z@]+|\\.|#+\d|\s+|[^\W\d_]+|.",
    re.DOTALL,
)
_MOST_FILES = 2000


class Token(NamedTuple):
    """`files` led to it, from the main one on, and `depth` counts the macros that made it."""

    text: str
    files: tuple[str, ...] = ()
    line: int = 0
    depth: int = 0
    is_frozen: bool = False  # it keeps TeX's own meaning, as after \let

    @property
    def place(self) -> str:
        return f"{self.files[-1]}, line {self.line}"


def tokens_of(text: str, files: tuple[str, ...] = ()) -> list[Token]:
    tokens, line = [], 1
    for found in _TOKEN.finditer("\n".join(text.splitlines())):
        if not found[1]:
            tokens.append(Token(" " if found[0].isspace() else found[0], files, line))
        line += found[0].count("\n")
    return tokens


def text_of(tokens: Iterable[Token]) -> str:
    """A macro's name must not run into the letter after it."""
    pieces = [""]
    for token in tokens:
        is_glued = token.text[:1].isalpha() and re.fullmatch(r"\\[A-Za-z@]+", pieces[-1])
        pieces += [" "] * bool(is_glued) + [token.text]
    return " ".join("".join(pieces).split())


class Stream:
    def __init__(self, tokens: Sequence[Token] = ()) -> None:
        self._left = list(reversed(tokens))

    def __bool__(self) -> bool:
        return bool(self._left)

    def take(self) -> Token:
        return self._left.pop() if self._left else Token("")

    def put_back(self, tokens: Sequence[Token]) -> None:
        self._left += reversed(tokens)

    def peek(self) -> Token:
        """The next one that is no space."""
        return next((x for x in reversed(self._left) if x.text != " "), Token(""))

    def skip(self, text: str) -> bool:
        if is_next := self.peek().text == text:
            while self.take().text == " ":
                pass
        return is_next

    def until(self, closing: str) -> list[Token]:
        """All before the first one that is in no braces."""
        found, depth = [], 0
        while self and ((token := self.take()).text != closing or depth > 0):
            depth += (token.text == "{") - (token.text == "}")
            found.append(token)
        return found

    def argument(self) -> list[Token]:
        if self.skip("{"):
            return self.until("}")
        while (token := self.take()).text == " ":
            pass
        if token.text[:1].isalpha() and token.text[1:]:
            self.put_back([token._replace(text=token.text[1:])])
            return [token._replace(text=token.text[0])]
        return [token]

    def option(self) -> list[Token] | None:
        return self.until("]") if self.skip("[") else None

    def word(self) -> str:
        return text_of(self.argument())


class Folder:
    """Only what lies inside it is read. `skipped` says what was not, and why."""

    def __init__(self, main: Path) -> None:
        self._root, self._count = main.resolve().parent, 0
        self.main = tokens_of(read_text(main), (printable(main.name),))
        self.skipped: list[str] = []

    def has(self, name: str) -> bool:
        path = self._resolved(self._root / name)
        return path is not None and path.is_relative_to(self._root) and path.is_file()

    def _resolved(self, path: Path) -> Path | None:
        try:
            path.exists()  # a name that is too long raises here
            return path.resolve()
        except (OSError, ValueError, RuntimeError):
            return None

    def tokens(self, name: str, asker: Token) -> list[Token]:
        names = (f"{name}.tex", name)
        beside = (str(Path(asker.files[-1]).parent / x) for x in names)
        if not (found := next(filter(self.has, (*names, *beside)), None)):
            paths = filter(None, (self._resolved(self._root / x) for x in names))
            is_outside = any(not path.is_relative_to(self._root) for path in paths)
            reason = "lies outside the paper's folder" if is_outside else "is missing"
            self.skipped.append(printable(f"{name} {reason}, and was not read ({asker.place})."))
            return []
        path = (self._root / found).resolve()
        own, self._count = printable(path.relative_to(self._root).as_posix()), self._count + 1
        if own in asker.files or self._count > _MOST_FILES:
            raise InputError(rf"{own} is read without end ({asker.place}). Remove that \input.")
        return [*tokens_of(read_text(path), (*asker.files, own)), asker._replace(text=" ")]
