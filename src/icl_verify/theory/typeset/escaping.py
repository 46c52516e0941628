"""Turns any text or name into LaTeX that prints it, in ASCII and with the standard fonts."""

import re
import unicodedata
from collections.abc import Callable

from pylatexenc import latexencode

from icl_verify.theory.letters import GREEK, spelled

_COMMANDS = {name: f"\\{name}" for name in GREEK.values()} | {"epsilon": r"\varepsilon"}
# pylatexenc writes these with another font encoding or package than we load, or wrongly.
_LACKING = re.compile(
    "[«»‹›‚„ÐðÞþĐđŊŋĄąĘęĮįŲųĦħŦŧŰűŉƕƞəɛɸʔʞ˛ΐϒ⅓-⅞♩♭♮♯↜↝⇅⇵∟∯∰∱∻∾≆≋≌≙≛≭≸≹⊧⊨⊫⊶⊷⊹⊾⋘⋙⋨⋰⌆⌕⌖⦓⨏⨖"
    "ℋℐℒℛℬℰℱℳ\u0400-\u052f\u2060\U0001d400-\U0001d7ff"
    "¹²³⁰-ₜ]"  # it has these in two styles
)
_OURS = (
    {"[": "{[}", "]": "{]}", "*": "{*}"}  # after \\ or \item these would be read as arguments
    | {"|": r"\textbar", "ᵀ": r"${}^{\top}$", "′": "$'$", "√": r"$\surd$"}
    | {"φ": r"$\phi$"}  # as in the formulas
    # As text, these would come from a bitmap font.
    | {"×": r"$\times$", "·": r"$\cdot$", "→": r"$\to$", "µ": r"$\mu$"}
)
_ACCENTS = dict(zip("\u0302\u0303\u0304\u0307\u030b\u030c", "^~=.Hv", strict=True))
_LONGEST_WORD = 16


def escape(text: str) -> str:
    """A character that the fonts lack is written as its code point."""
    words = unicodedata.normalize("NFC", text).split()
    return " ".join(map(_word, words))


def with_scripts(text: str) -> str:
    """For a built-in paper's own prose, in which L_G, d^P and Phi are mathematics."""
    text = re.sub(r"\b(Phi|Theta)\b", lambda name: "Φ" if name[0] == "Phi" else "Θ", text)
    words = unicodedata.normalize("NFC", text).split()
    return " ".join(
        "".join(map(_script, re.split(r"((?:_|\^-?)[^\W²³]*(?:(?<=[Θ^])\(.*?\))?)", word)))
        for word in words
    )


def _script(piece: str) -> str:
    if not piece.startswith(("_", "^")):
        return escape(piece)
    return f"\\text{'sub' if piece[0] == '_' else 'super'}script{{{escape(piece[1:])}}}"


def _word(word: str) -> str:
    # TeX breaks no word that has a digit or a sign in it, and would run into the margin.
    is_long = len(word) > _LONGEST_WORD and not word.strip(".,:;()").replace("-", "").isalpha()
    step = 6 if is_long or len(word) > 2 * _LONGEST_WORD else len(word)
    pieces = (word[start : start + step] for start in range(0, len(word), step))
    return re.sub("-(?=-)", "-{}", r"\allowbreak{}".join(map(_encoded, pieces)))  # or it is a dash


def _unlisted(character: str) -> str:
    form, plain = unicodedata.decomposition(character), unicodedata.normalize("NFKD", character)
    if form.startswith(("<super>", "<sub>")):
        return f"\\text{form[1:].partition('>')[0]}script{{{escape(plain)}}}"
    if len(plain) == 2 and plain[0].isalpha() and plain[0].isascii() and plain[1] in _ACCENTS:
        return f"\\{_ACCENTS[plain[1]]}{{{plain[0]}}}"  # such as a mean, ȳ
    if form.startswith("<") and plain != character:
        return _encoded(plain)
    return rf"(U+{ord(character):04X})\allowbreak{{}}"


_TABLE = {
    code: latex
    for code, latex in latexencode.get_builtin_uni2latex_dict().items()
    if not _LACKING.match(chr(code))
}
_TABLE |= {ord(sign): latex for sign, latex in _OURS.items()}
_TABLE |= {ord(control): _unlisted(control) for control in "\t\n\r\x7f"}  # or they pass as ASCII
_encoded: Callable[[str], str] = latexencode.UnicodeToLatexEncoder(
    conversion_rules=[latexencode.UnicodeToLatexConversionRule(latexencode.RULE_DICT, _TABLE)],
    replacement_latex_protection="braces-after-macro",
    unknown_char_policy=_unlisted,
    unknown_char_warning=False,
).unicode_to_latex


def symbol_latex(name: str) -> str:
    """eps_1 and n_train get a subscript. Any longer name stays upright and whole."""
    parts = re.fullmatch(r"([A-Za-z]+?)(?:_([A-Za-z0-9]+)|([0-9]+))?", spelled(name))
    if parts and (len(parts[1]) == 1 or parts[1] in _COMMANDS):
        below = parts[2] or parts[3]
        if below and len(below) > 1 and not below.isdigit():
            below = _COMMANDS.get(below, rf"\mathrm{{{below}}}")
        return _COMMANDS.get(parts[1], parts[1]) + (f"_{{{below}}}" if below else "")
    if re.fullmatch(r"\w+", name, re.ASCII):
        return r"\mathrm{" + name.replace("_", r"\_") + "}"
    return rf"\text{{{_encoded(name)}}}"
