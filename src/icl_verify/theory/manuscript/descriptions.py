"""Reads what a sentence says of a name in words, as in "let A be a symmetric d × d matrix"."""

import re
from collections.abc import Iterator

from icl_verify.theory.manuscript.sentences import MARK, Text

_FEATURES = {
    "psd": r"(?:symmetric )?positive[- ]semi-?definite|psd",
    "pd": r"(?:symmetric )?positive[- ]definite",
    "Sym": r"symmetric",
    "O": r"orthogonal",
    "matrix": rf"(?:{MARK} )?(?:(?:real|square|symmetric|positive|\S*definite) )*matri(?:x|ces)",
    "strongly convex": rf"({MARK})-strongly[- ]convex",
    "smooth": rf"({MARK})-smooth",
    "Lipschitz": rf"({MARK})-Lipschitz(?: continuous)?",
    "convex": r"(?<![\w-])convex",
    "subgaussian": rf"({MARK})-sub-?Gaussian",
    "centred": r"zero[- ]mean|mean[- ]zero|cent(?:e?re|ere)d",
    "rademacher": r"Rademacher",
    "normal": r"standard (?:normal|Gaussian)",
    "iid": r"iid|independent and identically distributed",
    "independent": r"independent",
    "random": r"random variables?",
    ">= 0": r"non-?negative",
    "> 0": r"positive",
    "integer": r"integers?",
    "natural": r"natural numbers?",
}
_FILLING = (
    r"an?|any|some|arbitrary|fixed|two|three|real(?:-valued|s)?|numbers?|scalars?|constants?|"
    r"vectors?|functions?|variables?|differentiable|parameters?"
)
_WORDS = "|".join([*_FEATURES.values(), _FILLING]).replace(f"({MARK})", MARK)
_WORD = rf"(?<![\w-])(?:{_WORDS})(?![\w-])"
DESCRIPTION = rf"{_WORD}(?:,? (?:and )?{_WORD}){{0,8}}"
_RELATION = re.compile(
    r"[<>=:]|\\([lg]eq?(slant)?|neq?|in|sim|lesssim|gtrsim|asymp|(prec|succ)(eq)?|to|rightarrow|"
    r"subset(eq)?|coloneqq|triangleq|overset|stackrel)(?![a-zA-Z])"
)


def is_a_relation(latex: str) -> bool:
    """A sign in braces, as under a sum, makes none."""
    count = 1
    while count:
        latex, count = re.subn(r"(?<!\\begin)(?<!\\end)\{[^{}]*\}", " ", latex)
    return bool(_RELATION.search(latex))


def described(subject: str, words: str, text: Text) -> list[tuple[str, str]] | None:
    """The lines, each with its key, that `words` add about the formula `subject`.

    None if they say anything else.
    """
    said: dict[str, str] = {}
    is_plural = bool(re.search(r"integers|numbers", words))
    for name, pattern in (_FEATURES | {"matrix": "(?:square )?matri(?:x|ces)"}).items():
        if found := re.search(pattern, words, re.IGNORECASE):
            said[name] = text[found[1]].latex if found.lastindex else ""
            words = words.replace(found[0], " ", 1)
    if size := re.search(MARK, words):
        said["matrix"], words = text[size[0]].latex, words.replace(size[0], "")
    if re.sub(rf"\b({_FILLING}|and)\b|,", "", words, flags=re.IGNORECASE).strip():
        return None
    try:
        lines = [*_lines(subject, said, is_plural)]
    except _UnclearError:
        return None
    return None if said else lines


class _UnclearError(Exception):
    pass


def _lines(subject: str, said: dict[str, str], is_plural: bool) -> Iterator[tuple[str, str]]:
    """Takes from `said` all that it uses."""
    names, *members = (x.strip() for x in re.split(r"\\in(?![a-z])", subject, maxsplit=1))
    is_bare = not is_a_relation(subject)
    first = re.split(r",\s*\\[lc]?dots", names)[0].split(",")[0]

    def take(*features: str) -> str:
        return next((x for x in features if said.pop(x, None) is not None), "")

    size = said.pop("matrix", "") or "".join(re.findall(r"\^\{(.*\\times.*)\}", "".join(members)))
    properties = [
        rf"{said.pop(x)}\text{{-{x}}}"
        for x in ("strongly convex", "smooth", "Lipschitz")
        if x in said
    ]
    properties += [r"\text{convex}"] * bool(take("convex"))
    scale = said.pop("subgaussian", "")
    laws = {"rademacher": r"\mathrm{Rad}", "normal": r"\mathcal{N}(0, 1)"}
    law = laws.get(take(*laws)) or (
        rf"\operatorname{{subgaussian}}({scale})" if scale and take("centred") else ""
    )
    is_random, is_iid, is_independent = take("random"), take("iid"), take("independent")
    is_one_law = is_iid or "," not in names or (law and is_independent)
    if (
        (scale and not law)
        or (properties and ":" not in subject)
        or ((law or is_random) and not is_one_law)
    ):
        raise _UnclearError
    if kind := take("psd", "pd", "Sym", "O"):
        sides = [x.strip() for x in size.split(r"\times")]
        if len(sides) != 2 or sides[0] != sides[1]:
            raise _UnclearError
        yield "let", rf"{names} \in \operatorname{{{kind}}}({sides[0]})"
    elif properties:
        yield "let", ", ".join([subject, *properties])
    elif (law or is_random or is_iid) and r"\sim" not in subject:
        is_bounded = not (is_bare or members)
        if is_bounded and not re.fullmatch(r"\\?[A-Za-z]+\s*([<>]|\\[lg]eq?)\s*-?[\d.]+", subject):
            raise _UnclearError
        first = re.split(r"[<>]|\\[lg]e", subject)[0].strip() if is_bounded else first
        yield "let", rf"{first if is_bounded else names} \sim {law or _any_law(members)}"
        yield from [("where", subject)] * is_bounded
        yield from [("where", rf"\mathbb{{E}}[{first}] = 0")] * bool(take("centred"))
    elif whole := take("integer", "natural"):
        sides = re.split(r"[<>]|\\[lg]eq?(?![a-z])", names)
        # In "integers n > k" both are whole, and in "an integer n > x" only the first.
        lettered = [
            x.strip() for x in sides if re.fullmatch(r"[\s,]*(\\?[a-zA-Z]+(_\w)?[\s,]*)+", x)
        ]
        if not lettered or (len(sides) > 2 and len(lettered) > 1 and not is_plural):
            raise _UnclearError
        letters = ", ".join(lettered if is_plural else lettered[:1])
        yield "let", rf"{letters} \in \mathbb{{{'Z' if whole == 'integer' else 'N'}}}"
        yield from [("where", subject)] * (not is_bare)
    elif size and is_bare:
        yield "let", rf"{subject} \in \mathbb{{R}}^{{{size}}}"
    elif not is_bare:
        yield "", subject
    if sign := take(">= 0", "> 0"):
        if not (is_bare or members):
            raise _UnclearError
        yield "where", f"{names} {sign}".replace(">=", r"\ge")


def _any_law(members: list[str]) -> str:
    is_the_line = not members or re.fullmatch(r"\\mathbb ?\{?R\}?", members[0])
    return r"\mathrm{any}" if is_the_line else rf"\mathrm{{any}}({members[0]})"
