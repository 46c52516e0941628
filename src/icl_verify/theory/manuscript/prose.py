"""Sorts a statement's formulas into hypotheses and conclusions, by the words around them.

It leans toward leaving a sentence unread. That costs the user a line, and a misreading costs more.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from icl_verify.theory.manuscript.descriptions import DESCRIPTION, described, is_a_relation
from icl_verify.theory.manuscript.sentences import MARK, Text

_CUES = {
    "holds": r"then|we (?:also )?(?:have|get|obtain)|it (?:holds|follows)|"
    r"the following (?:\w+ )?holds?",
    "let": r"let(?:ting)?|where|here|defin(?:e|ing|ed (?:by|as))|denote|set(?:ting)?|writ(?:e|ing)",
    "suppose": r"suppos(?:e|ing)|assum(?:e|ing)|if|when|given|fix|consider",
    "for": r"for",
    "where": r"such that|satisf(?:ying|y)|with|provided|whenever|as(?= $)",
}
_CUE = re.compile("|".join(rf"\b(?P<{role}_>{x})\b" for role, x in _CUES.items()), re.IGNORECASE)
_CONNECTIVES = re.compile(
    r"\b(that|and|all|any|every|each|holds?|this|also|further(more)?|moreover|almost surely)\b|"
    r"[•⊳,.;:\s]",
    re.IGNORECASE,
)
# With any of these, the formulas of a sentence are not simply claimed, or simply assumed.
_BLOCKS = re.compile(
    r"\b(there (exists?|is|are)|only if|iff|equivalent|probability|or|not?|unless|at least one|"
    r"sufficiently|enough|converges?|that is|for example|but|otherwise|most|infinitely|implies|"
    r"in expectation|approximately)\b",
    re.IGNORECASE,
)
_ABSOLUTE = r"(?:positive )?(?:absolute|universal|numerical)(?: positive)? constants?"
_PHRASES = (
    ("probability", rf"with probability (?:(?:of )?at least |no less than )?({MARK})"),
    (
        "exists",
        rf"(?:there (?:exists?|is|are)|for) (?:some |an? )?{_ABSOLUTE} ({MARK})(?: such that)?",
    ),
    ("exists", rf"({MARK}) (?:is|are) (?:an? |some )?{_ABSOLUTE}"),
    ("", r"the draws are independent()"),
    ("constants", rf"the constant may depend on ({MARK})"),
    ("", rf"({MARK}) is the standard normal distribution function"),
)
_AFTER_A_DESCRIPTION = r"$|[,.;:]| (?:and|with|such|satisfying|where|then|for|drawn|⊳)\b"
_NO_NEWS = re.compile(
    r" with (?:a )?finite (?:(?:mean|expectation|variance|second moment)(?: and )?)+(?=[,.])|"
    r" with respect to (?:the )?Euclidean (?:distance|norm)"
)
_MOMENT = re.compile(r" (?:with|and) (?:finite )?(mean|expectation|variance) ")
_MENTION = re.compile(
    rf"(?:({DESCRIPTION}) )?({MARK}(?:(?: \+ {MARK})+| and {MARK}(?= (?:be|are) ))?)(?!-)"
    rf"(?: (?:be|is|are) ({DESCRIPTION})(?={_AFTER_A_DESCRIPTION}))?",
    re.IGNORECASE,
)
_RANGE = re.compile(
    r"\\in\s*(\\left)?\[[^,]*\]|(=|\\in\s*(\\left)?\\\{)[^=]*dots|\\le.*[ijk].*\\le"
)
_DECLARES = re.compile(r"\\(in|subset(eq)?)\s*\\(math|operatorname)|\\sim(?![a-z])|:")
_WITHOUT_A_TYPE = re.compile(r"(?<![,<>=])\s*\\in\s*\\math.*")
_PREMISE = re.compile(r"•? ?(Let|Suppose|Assume|Fix|Define|Consider)\b")
_RIDER = re.compile(r"(where|Here|The constant may|The draws|This holds as|provided)\b")


@dataclass
class Line:
    key: str
    text: str
    sentence: str  # that it was read from


@dataclass
class Reading:
    """`doubted` are conclusions that the words around them may change."""

    lines: list[Line] = field(default_factory=list)
    doubted: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


class _Mention(NamedTuple):
    """A formula, with the words that describe it, and those up to its neighbours."""

    latex: str
    is_displayed: bool
    description: str
    before: str
    after: str

    @property
    def is_a_relation(self) -> bool:
        return is_a_relation(self.latex)


def read(latex: str) -> Reading:
    """Only up to the first conclusion, since a later one may have hypotheses of its own."""
    text, found = Text(latex), Reading()
    then = next((at for at, x in enumerate(text.sentences) if re.match(r"Then\b", x)), 0)
    for place, words in enumerate(text.sentences):
        is_late = bool(found.doubted) or any(line.key == "holds" for line in found.lines)
        is_apart = words.startswith("•") and place >= then
        sentence = _Sentence(words, text, may_conclude=not is_late and place >= then)
        concludes = any(line.key == "holds" for line in sentence.lines)
        if (is_late and not _RIDER.match(words)) or (is_apart and not concludes):
            found.unread.append(text.typed(words))
            continue
        found.lines += sentence.lines
        found.doubted += sentence.doubted
        found.unread += [text.typed(words)] * (not sentence.is_whole)
    found.unread += text.asides
    if not (found.doubted or any(line.key == "holds" for line in found.lines)):
        # Its conclusion may have been taken for a hypothesis.
        found.unread += (line.sentence for line in found.lines if not _PREMISE.match(line.sentence))
        found.lines = [line for line in found.lines if _PREMISE.match(line.sentence)]
    drawn = [line.text.partition(r"\sim")[0] for line in found.lines if r"\sim" in line.text]
    if (drawn[1:] or "," in "".join(drawn)) and not re.search(r"independent|i\.?i\.?d", latex):
        found.unread.append("The draws are taken to be independent, which the text does not say.")
    return found


class _Sentence:
    def __init__(self, words: str, text: Text, *, may_conclude: bool) -> None:
        self._text, self._typed = text, text.typed(words)
        self.lines: list[Line] = []
        self.doubted: list[str] = []
        self._waiting = ""  # quantifiers, for the next formula
        self._drawn = ""  # the last name that was given a law
        words, tightness, _ = words.partition(" with equality")
        words = self._with_lists(self._without_phrases(_NO_NEWS.sub("", words)))
        mentions = self._mentions(words)
        plain = _CUE.sub("", _MENTION.sub("", _MOMENT.sub(" ", words)))
        self.is_whole = not (tightness or _CONNECTIVES.sub("", re.sub(r"\bas\b", "", plain)))
        is_unclear = _has_unclear_scopes(mentions, roles := _roles(mentions, may_conclude))
        is_inside = False  # a supposition or a probability, whose "for all" is its own
        for mention, role in zip(mentions, roles, strict=True):
            is_inside = (is_inside and "then" not in mention.before.lower()) or bool(
                re.search(rf"⊳|\b({_CUES['suppose']})\b", mention.before, re.IGNORECASE)
            )
            if moment := _MOMENT.fullmatch(mention.before):
                self._give_a_moment(moment[1], mention)
            elif role == "holds":
                self._conclude(mention)
            elif role != "for" or not self._quantify(mention, is_inside):
                self._assume(mention, role)
        self.is_whole &= not self._waiting
        claims = [line.text for line in self.lines if line.key == "holds"]
        is_unclear |= bool(re.search(r"\bsome\b" if claims else r"\bwhenever\b", words))
        if is_unclear or _BLOCKS.search(words):
            self.lines, self.doubted, self.is_whole = [], claims, False

    def _add(self, key: str, text: str) -> None:
        self.lines.append(Line(key, text, self._typed))

    def _without_phrases(self, words: str) -> str:
        for key, pattern in _PHRASES:
            if not (found := re.search(pattern, words, re.IGNORECASE)):
                continue
            latex = self._text[found[1]].latex if found[1] else ""
            latex = re.sub(r"^\\geq?(?![a-z])|>\s*0$", "", latex)
            parts = [latex] if key == "probability" else latex.split(",")
            if not is_a_relation(latex):
                for part in parts * bool(key):
                    self._add(key, f"${part.strip()}$")
                words = words.replace(found[0], "⊳" * (key == "probability"), 1)
        return words

    def _with_lists(self, words: str) -> str:
        """Joins the names of "positive a, b and c" with a +, so that they share their words."""

        def join(found: re.Match[str]) -> str:
            left, right = (self._text[mark].latex for mark in found.groups())
            is_a_list = not is_a_relation(left) and not is_a_relation(
                _WITHOUT_A_TYPE.sub("", right)
            )
            return f"{found[1]} + " if is_a_list else found[0]

        return re.sub(rf"({MARK})(?:,? and|,) (?=({MARK})(?!-))", join, words)

    def _mentions(self, words: str) -> list[_Mention]:
        found = [*_MENTION.finditer(words)]
        starts, ends = [0, *(x.end() for x in found)], [*(x.start() for x in found), len(words)]
        gaps = [words[start:end] for start, end in zip(starts, ends, strict=True)]
        mentions = []
        for place, mention in enumerate(found):
            formulas = [self._text[mark] for mark in re.findall(MARK, mention[2])]
            latex = ", ".join(formula.latex for formula in formulas)
            description = " ".join(filter(None, [mention[1], mention[3]]))
            mentions.append(
                _Mention(latex, formulas[0].is_displayed, description, *gaps[place : place + 2])
            )
        return mentions

    def _give_a_moment(self, word: str, mention: _Mention) -> None:
        operator = r"\operatorname{Var}" if word == "variance" else r"\mathbb{E}"
        if self._drawn and not mention.is_a_relation:
            self._add("where", f"${operator}[{self._drawn}] = {mention.latex}$")
        self.is_whole &= bool(self._drawn) and not (mention.is_a_relation or mention.description)

    def _conclude(self, mention: _Mention) -> None:
        """In "the function $f(x) = x^2$ is convex", the formula is no claim."""
        lead = _CUE.split(mention.before)[-1].rpartition(",")[2]
        is_led = mention.is_displayed or not _CONNECTIVES.sub("", lead)
        is_closed = re.match(r"\s*($|[,.;:⊳]|and\b|holds\b|almost)", mention.after)
        is_closed = is_closed or _CUE.match(mention.after.lstrip())
        if mention.is_a_relation and is_led and is_closed and not mention.description:
            self._add("holds", f"${mention.latex}${self._waiting}")
            self._waiting = ""
        else:
            self.is_whole = False

    def _quantify(self, mention: _Mention, is_inside: bool) -> bool:
        """Gives a "for all" to its formula, unless it is as good as a hypothesis of its own."""
        last = self.lines[-1] if self.lines else None
        is_trailing = bool(last and re.fullmatch(r",? for (all |every |each )?", mention.before))
        is_of_a_hypothesis = bool(last and is_trailing and last.key in ("let", "where"))
        is_needed = _RANGE.search(mention.latex) or is_inside or is_of_a_hypothesis
        if not is_needed or "some" in f"{mention.before} {mention.description}":
            return False
        quantifier = f" for all ${mention.latex}$"
        if last and is_trailing and last.key in ("holds", "let", "where"):
            last.text += quantifier
        else:
            self._waiting += quantifier
        self.is_whole &= mention.description in ("", "any")
        return True

    def _assume(self, mention: _Mention, role: str) -> None:
        lines = described(mention.latex, mention.description, self._text)
        # In "positive a and b > c", the description may or may not reach b.
        may_reach = mention.description and not mention.is_a_relation and mention.after == " and "
        self.is_whole &= lines is not None and not may_reach
        for key, latex in [("", mention.latex)] * mention.is_a_relation if lines is None else lines:
            outer = re.sub(r"_\{[^{}]*\}", "", latex)
            is_declared = _DECLARES.search(outer) or (role == "let" and "=" in outer)
            self._add(key or ("let" if is_declared else "where"), f"${latex}${self._waiting}")
            self._drawn = (
                re.split(r",|\\sim", latex)[0].strip() if r"\sim" in latex else self._drawn
            )
        self._waiting *= not mention.is_a_relation


def _roles(mentions: Sequence[_Mention], may_conclude: bool) -> list[str]:
    """Each formula's is that of the last cue before it."""
    roles, role, is_supposing = [], "holds", False
    for mention in mentions:
        for cue in _CUE.finditer(mention.before):
            role = str(cue.lastgroup).rstrip("_")
            # In "suppose that we have", nothing is concluded.
            follows = cue[0].lower() == "then" or mention.before[: cue.start()].endswith(", ")
            role = "where" if role == "holds" and is_supposing and not follows else role
            role = "where" if cue[0] == "where" and is_supposing else role
            is_supposing = role == "suppose" or (is_supposing and role != "holds")
        roles.append(role if may_conclude or role != "holds" else "where")
    opening = mentions[0].before if mentions else ""
    if (
        may_conclude
        and "holds" not in roles
        and re.match(r"•? ?(If|For|When|Given|Then|⊳)", opening)
    ):
        for place in _after_a_comma(mentions):
            roles[place] = "holds"
            while mentions[place + 1 :] and not _CUE.search(mentions[place + 1].before):
                roles[place := place + 1] = "holds"
    return roles


def _has_unclear_scopes(mentions: Sequence[_Mention], roles: Sequence[str]) -> bool:
    """In "A for x > 0 and B for x > 1", B is no condition, and each has its own."""
    first = roles.index("holds") if "holds" in roles else len(roles)
    later = [(x, role) for x, role in zip(mentions, roles, strict=True)][first + 1 :]
    for (mention, role), (following, next_role) in pairwise([*later, *later[-1:]]):
        is_joined = role not in ("holds", "let") and not _CUE.search(mention.before)
        is_qualified = following is not mention and _CUE.search(following.before)
        is_simple = re.match(
            r"[-\d.\s]*(<|\\leq?)?\s*(\\?[a-zA-Z]+(_\w)?[\s,]*)+([<>]|\\(in|[lg]eq?|to)\b)",
            mention.latex,
        )
        if (role != "holds" and next_role == "holds") or (
            is_joined and (is_qualified or not is_simple)
        ):
            return True
    return False


def _after_a_comma(mentions: Sequence[_Mention]) -> list[int]:
    """In "For all x > 0, f(x) > 0", only the comma says where the conclusion begins."""
    bare = [
        place
        for place, x in enumerate(mentions)
        if place and x.is_a_relation and re.fullmatch(r"[,:⊳][\s,:⊳]*|\s*", x.before)
    ]
    if displayed := [place for place in bare if mentions[place].is_displayed]:
        return displayed
    return [place for place in bare if place + 1 not in bare][:1]
