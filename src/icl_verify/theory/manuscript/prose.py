"""Sorts a statement's formulas into hypotheses and conclusions, by the words around them.

It leans toward leaving a sentence unread. That costs the user a line, and a misreading costs more.
"""

import re
from dataclasses import dataclass, field

from icl_verify.theory.manuscript.descriptions import ADJECTIVES, described
from icl_verify.theory.manuscript.sentences import MARK, Text

_RELATION = re.compile(
    r"[<>=:]|\\([lg]eq?(slant)?|neq?|in|sim|lesssim|gtrsim|asymp|(prec|succ)(eq)?|to|subset(eq)?|"
    r"coloneqq|triangleq)(?![a-zA-Z])"
)
_NAMING = r"let(?:ting)?|where|here|defin(?:e|ing|ed (?:by|as))|denote|set(?:ting)?|writ(?:e|ing)"
_SUPPOSING = r"suppos(?:e|ing)|assum(?:e|ing)|if|when|given|fix|consider"
_QUALIFYING = r"such that|satisf(?:ying|ies|y)|with|provided|whenever|as long as|as|for"
_CONCLUDING = r"then|we (?:also )?(?:have|get|obtain)|it (?:holds|follows)|the following (?:\w+ )?holds?"
_CUE = re.compile(rf"\b(?:({_CONCLUDING})|({_NAMING})|({_SUPPOSING})|{_QUALIFYING})\b", re.I)
_CONNECTIVES = r"\b(that|and|all|any|every|each|holds?|this|also|further(more)?|moreover|almost surely|be|is|are)\b|[•,.;:]"
# With any of these, the formulas of a sentence are not simply claimed, or simply assumed.
_BLOCKS = re.compile(
    r"\b(there (exists?|is|are)|only if|iff|equivalent|high probability|probability|or|not|unless|"
    r"some|at least one|sufficiently|enough|converges?|whenever|that is|for example|but|otherwise|"
    r"most|infinitely|implies)\b",
    re.IGNORECASE,
)
_ABSOLUTE = r"(?:positive )?(?:absolute|universal|numerical)(?: positive)? constants?"
_FOR_ALL = r"for (?:all|any|every|each)"
_PHRASES = {
    "probability": rf"with probability (?:at least |no less than |of at least )?({MARK})",
    "exists": rf"(?:there (?:exists?|is|are)|for) (?:some |an? )?{_ABSOLUTE} ({MARK})(?: such that)?|"
    rf"({MARK}) (?:is|are) (?:an? |some )?{_ABSOLUTE}",
    "constants": rf"the constant may depend on ({MARK})",
    "": rf"({MARK}) is the standard normal distribution function",
}


@dataclass
class Line:
    key: str
    text: str
    sentence: str  # that it was read from


@dataclass
class Reading:
    """`doubted` are conclusions that the words around them change."""

    lines: list[Line] = field(default_factory=list)
    doubted: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def read(latex: str) -> Reading:
    text, found = Text(latex), Reading()
    thens = [at for at, x in enumerate(text.sentences) if re.match(r"Then\b", x)]
    for place, words in enumerate(text.sentences):
        is_late = found.doubted or any(line.key == "holds" for line in found.lines)
        is_a_rider = re.match(r"(where|Here|The constant may|This holds as|provided)\b", words)
        sentence = _Sentence(words, text, is_a_premise=bool(is_late or (thens and place < thens[0])))
        if is_late and not is_a_rider:
            found.unread.append(text.typed(words))
            continue
        found.lines += sentence.lines
        found.doubted += sentence.doubted
        found.unread += [text.typed(words)] * (not sentence.is_whole)
    found.unread += text.asides
    return found


class _Sentence:
    def __init__(self, words: str, text: Text, *, is_a_premise: bool) -> None:
        self._text, self._typed, self._is_a_premise = text, text.typed(words), is_a_premise
        self.lines: list[Line] = []
        self.doubted: list[str] = []
        self.is_whole = True
        self._pending: list[str] = []  # quantifiers that wait for their formula
        self._is_supposing = self._is_likely = False
        words = self._without_phrases(words)
        if not is_a_premise and not re.search(_CONCLUDING, words, re.I):
            words = re.sub(rf"^((?:If|For|When|Given|With|⊳).*(?:,|(?<=⟧))) ({MARK}(?:,? (?:where|for|with|provided).*|\.|$))", self._with_a_then, words)
        role, start = "premise" if is_a_premise else "holds", 0
        for cue in [*_CUE.finditer(words), None]:
            self._clause(words[start : cue.start() if cue else None], role)
            if cue:
                role, start = self._role(cue, role), cue.start()
        blocked = _BLOCKS.search(re.sub(r"(?i)for some (?=(?:constants? )?⟦)|whenever", "", words) if self._is_only_assumed else words)
        if blocked:
            self.doubted = [line.text for line in self.lines if line.key == "holds"]
            self.lines, self.is_whole = [], False
        self.is_whole &= not self._pending

    @property
    def _is_only_assumed(self) -> bool:
        return not any(line.key == "holds" for line in self.lines) and "whenever" not in self._typed

    def _with_a_then(self, found: re.Match[str]) -> str:
        """In "For all x > 0, f(x) > 0", only the comma says where the conclusion begins."""
        is_parted = found[1].endswith(",") or self._text[found[2].split("⟧")[0] + "⟧"].is_displayed
        return f"{found[1]} then {found[2]}" if is_parted else found[0]

    def _add(self, key: str, latex: str) -> None:
        self.lines.append(Line(key, latex, self._typed))

    def _without_phrases(self, words: str) -> str:
        for key, pattern in _PHRASES.items():
            if found := re.search(pattern, words, re.IGNORECASE):
                latex = self._text[found[found.lastindex or 0]].latex
                is_first = found[0].lower().startswith("for") or "universal" in found[0] or "absolute" in found[0] or "numerical" in found[0]
                if key == "probability":
                    self._add(key, "${}$".format(re.sub(r"^\\geq?(?![a-z])", "", latex).strip()))
                elif key and is_first or key == "constants":
                    names = re.sub(r">\s*0$", "", latex).split(",")
                    if any(map(_RELATION.search, names)):
                        continue
                    for name in names:
                        self._add(key, f"${name.strip()}$")
                words = words.replace(found[0], "⊳" * (key == "probability"), 1)
        return words

    def _role(self, cue: re.Match[str], role: str) -> str:
        if cue[1]:
            is_inside = self._is_supposing and cue[1].lower() != "then" and not cue.string[: cue.start()].endswith(", ")
            if self._is_a_premise or is_inside:
                return "premise"
            self._is_supposing = False
            return "holds"
        self._is_supposing |= bool(cue[3]) and not any(x.key == "holds" for x in self.lines)
        if cue[0].lower().startswith("satisfies") and role == "holds":
            return role
        return "let" if cue[2] else "for" if cue[0].lower() == "for" else "premise"

    def _clause(self, words: str, role: str) -> None:
        """Its words are those from one cue to the next."""
        words = _CUE.sub("", words, count=1)
        if "⊳" in words and role != "for":
            self._is_likely = True
        is_universal = role == "for" and not re.match(r"\s*some", words)
        for part in re.finditer(rf"({ADJECTIVES})?({MARK}(?: and {MARK}(?= (?:be|are) ))?)(?!-)(?: (?:be|is|are) ({ADJECTIVES})(?=[,.;]|and ⟦|$))?", words):
            before, after = words[: part.start()].strip(), words[part.end() :].strip()
            self._formula(part, role, is_universal, before, after)
        self._is_likely |= "⊳" in words
        rest = re.sub(rf"({ADJECTIVES})?{MARK}(?: (?:be|is|are) {ADJECTIVES})?|{_CONNECTIVES}|⊳", "", words)
        self.is_whole &= not rest.strip()

    def _formula(self, part: re.Match[str], role: str, is_universal: bool, before: str, after: str) -> None:
        formulas = [self._text[mark] for mark in re.findall(MARK, part[2])]
        latex, words = ", ".join(x.latex for x in formulas), f"{part[1] or ''} {part[3] or ''}"
        has_a_relation = bool(_RELATION.search(latex))
        if role == "holds" or (role == "for" and formulas[0].is_displayed and not self._is_supposing and not self._is_a_premise and before):
            is_led = formulas[0].is_displayed or re.fullmatch(rf"({_CONNECTIVES}|{MARK}|[\s⊳])*", before)
            is_closed = not part[3] and re.match(rf"$|[,.;:⊳]|and\b|holds\b|almost|{MARK}", after)
            if has_a_relation and is_led and is_closed:
                self._add("holds", f"${latex}$" + "".join(f" for all ${x}$" for x in self._pending))
                self._pending = []
            else:
                self.is_whole = False
            return
        last = self.lines[-1] if self.lines else Line("", "", "")
        is_a_range = bool(re.search(r"\\in\s*(\\left)?\[[^,]*\]|(=|\\in\s*(\\left)?\\\{)[^=]*dots", latex))
        if is_universal and (is_a_range or self._is_supposing or self._is_likely or not has_a_relation):
            if not self._quantified(latex, last, is_a_range, after, words):
                return
        lines = described(latex, words, self._text)
        self.is_whole &= lines is not None and (has_a_relation or not after[:1].isalpha() or after.startswith("and"))
        for key, text in lines if lines is not None else [("", latex)] * has_a_relation:
            is_declared = re.search(r"\\(in|subset(eq)?)\s*\\math|\\sim(?![a-z])|:", text) or (role == "let" and "=" in text)
            own = key or ("let" if is_declared else "where")
            self._add(own, f"${text}$" + "".join(f" for all ${x}$" for x in self._pending))
        self._pending = self._pending * (not lines)

    def _quantified(self, latex: str, last: Line, is_a_range: bool, after: str, words: str) -> bool:
        """Gives a quantifier to its formula. Is it still to be read as a hypothesis of its own?"""
        is_leading = after.startswith((",", "⟦")) and not after.strip(", ") == "" or not last.key or after == "," and last.key != "holds" and not self._is_supposing
        if not (is_a_range or self._is_supposing or self._is_likely):
            if not is_leading and last.key in ("let", "where"):
                last.text += f" for all ${latex}$"
                return False
            return True
        if is_leading or last.key not in ("holds", "let", "where"):
            self._pending.append(latex)
        else:
            last.text += f" for all ${latex}$"
        self.is_whole &= not re.sub(r"\b(all|any|and)\b|,", "", words).strip()
        return False
