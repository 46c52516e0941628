"""Splits a statement into sentences, in which each formula is a mark such as ⟦3⟧."""

import re
from typing import NamedTuple

from icl_verify.theory.language.latex.lexing import DISPLAYS
from icl_verify.theory.language.latex.stretches import closing_of
from icl_verify.theory.manuscript.sources import Stream, Token, text_of, tokens_of

MARK = r"⟦\d+⟧"

_OPENING = re.compile(rf"\\\\|\\\$|(\$\$?|\\\[|\\\(|\\begin ?\{{(?:{'|'.join(DISPLAYS)})\*?\}})")
_CLOSINGS = {r"\[": r"\]", r"\(": r"\)"}
_ABBREVIATIONS = {
    r"i\.i\.d\.?": "iid",
    r"s\.t\.": "such that",
    r"w\.h\.p\.?": "with high probability",
    r"w\.p\.": "with probability",
    r"a\.s\.": "almost surely",
    r"i\.e\.": "that is",
    r"e\.g\.": "for example",
    r"w\.r\.t\.?": "with respect to",
    r"resp\.": "respectively",
    r"r\.v\.": "random variable",
}
_STYLES = r"\\(emph|text(it|bf|up|rm|sc)|em|it|bf|rm|q?quad|noindent|[,; ])(?![a-z])|[{}~]"
_AT_ITS_END = re.compile(r"(?:\s|\\[,;! \\]|\\q?quad|\\nonumber|\\notag|(?<!\\right)([.,;]))*$")


class Formula(NamedTuple):
    latex: str
    is_displayed: bool


class Text:
    def __init__(self, latex: str) -> None:
        self._formulas: list[Formula] = []
        self.asides: list[str] = []  # footnotes
        text = self._marked(self._without_asides(latex).replace("⟦", "[").replace("⟧", "]"))
        for short, long in _ABBREVIATIONS.items():
            text = re.sub(rf"\b{short}", long, text)
        text = re.sub(r"\\(begin|end) ?\{(enumerate|itemize)\}(\[.*?\])?", " ", text)
        text = re.sub(r"\\item\b(\[.*?\])?", " • ", re.sub(_STYLES, " ", text))
        text = re.sub(r" ([,.;:-])", r"\1", " ".join(text.split()))
        self.sentences = [x for x in re.split(r"(?<=\.) (?![a-z])| ?(?=•)", text) if x.strip("•. ")]

    def __getitem__(self, mark: str) -> Formula:
        return self._formulas[int(mark[1:-1])]

    def typed(self, words: str) -> str:
        """With its formulas put back."""
        return re.sub(MARK, lambda mark: f"${self[mark[0]].latex}$", words).strip("• ")

    def _without_asides(self, latex: str) -> str:
        latex = re.sub(r"\\begin ?\{(figure|table).*?\\end ?\{\1\*?\}", "", latex)
        stream, kept = Stream(tokens_of(latex)), []
        while stream:
            token = stream.take()
            if token.text in (r"\footnote", r"\footnotetext"):
                self.asides.append(stream.word())
            elif token.text == r"\label":
                stream.argument()
            elif token.text == r"\intertext":
                kept += [Token(r"\\"), Token(r"\text{"), *stream.argument(), Token("}")]
            else:
                kept.append(token)
        return text_of(kept)

    def _marked(self, latex: str) -> str:
        text, start, at = "", 0, 0
        while opening := _OPENING.search(latex, at):
            at, mark = opening.end(), opening[1] or ""
            closing = _CLOSINGS.get(mark) or mark.replace("begin", "end")
            if mark and (end := closing_of(latex, at, closing)) >= 0:
                formula, ending = latex[at:end], _AT_ITS_END.search(latex, max(at, end - 40), end)
                assert ending
                self._formulas.append(
                    Formula(formula[: ending.start() - at].strip(), mark not in ("$", r"\("))
                )
                own = f"⟦{len(self._formulas) - 1}⟧{ending[1] or ''}"
                text += f"{latex[start : opening.start()]} {own} "
                start = at = end + len(closing)
        return text + latex[start:]
