"""Greek letters and their spellings."""

import re
import unicodedata


def _spelling(letter: str) -> str:
    _, case, _, *_, word = unicodedata.name(letter).replace("LAMDA", "LAMBDA").split()
    return word.capitalize() if case == "CAPITAL" else word.lower()


GREEK = {letter: _spelling(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"}
_TO_WORDS = str.maketrans(GREEK)


def spelled(name: str) -> str:
    """The same for ε, eps, epsilon and `epsilon`."""
    name = unicodedata.normalize("NFKC", name.strip("`")).translate(_TO_WORDS)
    return re.sub(r"^(eps|varepsilon)(?![a-z])", "epsilon", name)
