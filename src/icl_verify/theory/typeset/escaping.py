"""Turns any text or name into LaTeX that prints it, in ASCII and with the standard fonts."""

import re
import unicodedata

from icl_verify.theory.letters import GREEK, spelled

_COMMANDS = {name: f"\\{name}" for name in GREEK.values()} | {"epsilon": r"\varepsilon"}
_MATHEMATICS = (
    {letter: _COMMANDS[name] for letter, name in GREEK.items()}
    | {
        sign: f"\\{command}"
        for sign, command in zip(
            "≤≥≲≳≍≠≈≪≫±×·→↦∞√∈∘∇∑∫⟨⟩‖⊥⊗ℓ∼∂",
            "le ge lesssim gtrsim asymp ne approx ll gg pm times cdot to mapsto infty surd in circ "  # noqa: SIM905
            "nabla sum int langle rangle | perp otimes ell sim partial".split(),
            strict=True,
        )
    }
    | {"−": "-", "′": "'", "ᵀ": r"{}^{\top}", "⁻": "{}^{-}"}
)
_TEXT = (
    {each: f"\\{each}" for each in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after \\ or \item these would be read as arguments
    | {"–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\dots{}"}
    | {"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "ł": r"\l{}", "Ł": r"\L{}"}
    | {sign: f"${command}$" for sign, command in _MATHEMATICS.items()}
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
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
        "".join(map(_script, re.split(r"([_^]\w*(?:(?<=[Θ^])\(.*?\))?)", each))) for each in words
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
    return r"\allowbreak{}".join("".join(map(_character, each)) for each in pieces)


def _character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if character.isascii() and character.isprintable():
        return character
    form, plain = unicodedata.decomposition(character), unicodedata.normalize("NFKD", character)
    if form.startswith(("<super>", "<sub>")):
        return f"\\text{form[1:].partition('>')[0]}script{{{escape(plain)}}}"
    if len(plain) == 2 and plain[0].isascii() and plain[1] in _ACCENTS:
        return f"\\{_ACCENTS[plain[1]]}{{{_character(plain[0])}}}"
    if form.startswith("<") and plain != character:
        return "".join(map(_character, plain))
    return rf"(U+{ord(character):04X})\allowbreak{{}}"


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
    return rf"\text{{{''.join(map(_character, name))}}}"
